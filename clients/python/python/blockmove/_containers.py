"""Tells other libraries' containers apart, without importing those libraries."""

import sys
from typing import Any

import numpy as np


def is_a(value: object, module: str, *names: str) -> bool:
    found = sys.modules.get(module)
    return found is not None and isinstance(value, tuple(getattr(found, name) for name in names))


def is_numeric(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "buif"


def is_table(value: object) -> bool:
    return (
        is_a(value, "pandas", "DataFrame")
        or is_a(value, "polars", "DataFrame")
        or is_a(value, "pyarrow", "Table", "RecordBatch")
    )


def column_names(table: Any) -> list[Any]:
    return list(table.schema.names if hasattr(table, "num_rows") else table.columns)


def column_at(table: Any, position: int) -> Any:
    if is_a(table, "pandas", "DataFrame"):
        return table.iloc[:, position]
    return table.to_series(position) if is_a(table, "polars", "DataFrame") else table[position]


def axes_of(value: Any) -> int | None:
    """How many axes an array of any library has. None for any other value."""
    shape = getattr(value, "shape", None)
    is_array = hasattr(value, "__array__") or _is_sparse(value)
    return len(shape) if is_array and isinstance(shape, tuple) else None


def as_array(value: Any) -> Any:
    """An array of any library as NumPy's. Any other value is left as it is."""
    if _is_sparse(value):
        return np.asarray(value.todense())
    return np.asanyarray(value) if hasattr(value, "__array__") else value


def _is_sparse(value: object) -> bool:
    return hasattr(value, "todense")


def is_column(value: Any) -> bool:
    """Whether it is a Series or an Arrow array. An array with more axes may export one too."""
    return (
        not is_table(value)
        and (axes_of(value) or 1) == 1
        and (
            _is_series(value)
            or is_a(value, "pandas.api.extensions", "ExtensionArray")
            or is_a(value, "pyarrow", "Array", "ChunkedArray")
            or hasattr(value, "__arrow_c_array__")
            or (hasattr(value, "__arrow_c_stream__") and not _is_stream_of_rows(value))
        )
    )


def as_column(name: str, value: Any) -> Any:
    """A column as a list of objects or a checked `pyarrow.ChunkedArray`; otherwise None."""
    if not is_column(value):
        return None
    if is_a(value, "pandas.api.extensions", "ExtensionArray"):
        value = sys.modules["pandas"].Series(value)
    if _is_series(value) and str(value.dtype).lower() == "object":
        # Python's objects may mix types, which Arrow would refuse.
        return value.to_list()
    return _checked(name, value)


def _checked(name: str, column: Any) -> Any:
    """Converts and validates a column. Arrow trusts offsets, and a wrong one would crash Python."""
    # pyarrow is slow to import, and only columns need it.
    import pyarrow as pa

    try:
        if hasattr(column, "to_arrow"):
            column = column.to_arrow()
        elif hasattr(column, "__arrow_c_array__") or is_a(column, "pandas", "Series"):
            column = pa.array(column)
        elif not isinstance(column, pa.ChunkedArray):
            column = pa.chunked_array(column)
        column.validate(full=True)
    except pa.ArrowException as error:
        raise ValueError(f"{name} is no sound Arrow array: {error}") from None
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def _is_series(value: object) -> bool:
    return is_a(value, "pandas", "Series") or is_a(value, "polars", "Series")


def _is_stream_of_rows(value: object) -> bool:
    return hasattr(value, "columns") or is_a(value, "pyarrow", "RecordBatchReader")
