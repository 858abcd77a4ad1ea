"""Reads Arrow arrays in place."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from blockmove._engine import MOVES


def joined(column: Any) -> Any:
    """One array of a column's plain type. It is copied only if it has several chunks."""
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return array.storage if isinstance(array, pa.ExtensionArray) else array


def is_list(kind: Any) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType) and (
        not pa.types.is_map(kind)
    )


def is_number(kind: Any) -> bool:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal)
    return any(is_kind(kind) for is_kind in kinds)


def is_text(kind: Any) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return str(kind) in ("string", "large_string", "string_view")


def flatten(lists: Any) -> tuple[Any, NDArray[np.int64]]:
    """The items, and where each list begins among them. A null list is empty."""
    if lists.null_count or not len(lists):
        offsets = np.zeros(len(lists) + 1, np.int64)
        np.cumsum(pc.list_value_length(lists).fill_null(0).to_numpy(), out=offsets[1:])
    elif isinstance(lists, pa.FixedSizeListArray):
        offsets = np.arange(len(lists) + 1, dtype=np.int64) * lists.type.list_size
    else:
        given = lists.offsets.to_numpy()
        offsets = np.subtract(given, given[0], dtype=np.int64)
    return lists.flatten(), offsets


def numbers(array: Any) -> NDArray[Any]:
    """The array as NumPy numbers, with NaN for each null."""
    if pa.types.is_boolean(array.type) and len(array) and not array.null_count:
        # Ten times as fast as pyarrow's own conversion.
        first, skipped = divmod(array.offset, 8)
        bits = np.frombuffer(array.buffers()[1], np.uint8, offset=first)
        return np.unpackbits(bits, count=skipped + len(array), bitorder="little")[skipped:]
    if pa.types.is_boolean(array.type) or pa.types.is_decimal(array.type):
        array = array.cast(pa.float64())
    return np.asarray(array.to_numpy(zero_copy_only=False))


def joined_moves(attempts: Any) -> Any:
    """Joins lists that hold only names of moves, which spares a Python object for each move."""
    kind = attempts.type
    is_joinable = pa.types.is_list(kind) or pa.types.is_large_list(kind)
    if is_joinable and kind.value_type in (pa.string(), pa.large_string()):
        is_move = pc.is_in(pc.list_flatten(attempts), pa.array(MOVES, kind.value_type))
        if pc.all(is_move).as_py():
            return pc.binary_join(attempts, pa.scalar(" ", kind.value_type))
    return attempts


def objects(column: Any) -> list[Any]:
    values: list[Any] = column.to_pylist()
    if pa.types.is_map(column.type):
        return [pairs and dict(pairs) for pairs in values]
    return values
