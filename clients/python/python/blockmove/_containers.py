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


def as_column(name: str, value: Any) -> Any:
    """A Series or an Arrow array, as a list of objects or a checked `pyarrow.ChunkedArray`. None
    for any other value."""
    if is_a(value, "pandas.api.extensions", "ExtensionArray"):
        value = sys.modules["pandas"].Series(value)
    is_series = is_a(value, "pandas", "Series") or is_a(value, "polars", "Series")
    if is_series and str(value.dtype).lower() == "object":
        # Python's objects may mix types, which Arrow would refuse.
        return value.to_list()
    if not is_table(value) and (
        is_series
        or is_a(value, "pyarrow", "Array", "ChunkedArray")
        or hasattr(value, "__arrow_c_array__")
        or (hasattr(value, "__arrow_c_stream__") and not _is_stream_of_rows(value))
    ):
        # pyarrow is slow to import, and only columns need it.
        from blockmove._arrow import checked

        return checked(name, value)
    return None


def _is_stream_of_rows(value: object) -> bool:
    return hasattr(value, "columns") or is_a(value, "pyarrow", "RecordBatchReader")
