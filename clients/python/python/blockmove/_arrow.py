"""Solves columns of puzzles. Boards in Arrow's memory go to the engine as they lie."""

from collections.abc import Callable, Generator
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from blockmove._backend import Backend
from blockmove._cells import cell_bytes, push
from blockmove._engine import Answers, Batch, Stop
from blockmove._types import Puzzle

Column: TypeAlias = "pa.ChunkedArray | list[Any]"

_MOST_ROWS_PER_JOB = 8192
_ARROW_BYTES_PER_JOB = 4 << 20
_OBJECTS_PER_JOB = 1024


def column_of(values: Any) -> Column:
    """From a Series or an Arrow array. Python objects are left alone: they may mix types."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return pa.chunked_array([values]) if isinstance(values, pa.Array) else values
    if str(values.dtype).lower() == "object":
        return list(values.to_list())
    return column_of(values.to_arrow() if hasattr(values, "to_arrow") else pa.array(values))


def solve_columns(
    backend: Backend,
    new_batch: Callable[[], Batch],
    boards: Column,
    starts: "Column | None" = None,
    goals: "Column | None" = None,
    attempts: "Column | None" = None,
) -> Generator[Answers, None, None]:
    def work(part: slice, stop: Stop) -> Answers:
        batch = new_batch()
        columns = (_part(column, part) for column in (boards, starts, goals, attempts))
        _fill(batch, *columns)
        return batch.solve(backend.connection, stop)

    longest = _OBJECTS_PER_JOB
    if not isinstance(boards, list):
        longest = min(_MOST_ROWS_PER_JOB, _ARROW_BYTES_PER_JOB * len(boards) // (boards.nbytes + 1))
    return backend.map(work, backend.slices(len(boards), longest))


def _part(column: "Column | None", part: slice) -> Any:
    if column is None or isinstance(column, list):
        return column and column[part]
    chunks = column[part].chunks
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)


def _fill(batch: Batch, boards: Any, starts: Any, goals: Any, attempts: Any) -> None:
    if isinstance(boards, pa.FixedShapeTensorArray) and len(boards.type.shape) == 2:
        boards = _tensors_as_lists(boards)
    elif isinstance(boards, pa.ExtensionArray):
        boards = boards.storage
    if (nested := _nested(boards)) is not None:
        ends = _places(starts, ["row", "col", "vertical"]), _places(goals, ["row", "col"])
        return batch.extend(nested, *ends, _objects(attempts))
    columns = (_objects(one) or [None] * len(boards) for one in (boards, starts, goals, attempts))
    for board, start, goal, attempt in zip(*columns, strict=True):
        push(batch, Puzzle(board, start=start, goal=goal, attempt=attempt))


def _objects(column: Any) -> Any:
    return column.to_pylist() if isinstance(column, pa.Array) else column


def _tensors_as_lists(tensors: Any) -> Any:
    height, width = tensors.type.shape
    cells = tensors.storage.values[tensors.offset * height * width :]
    stack = cells[: len(tensors) * height * width].to_numpy(False).reshape(-1, height, width)
    if tensors.type.permutation == [1, 0]:
        stack = stack.transpose(0, 2, 1)
    rows = pa.FixedSizeListArray.from_arrays(pa.array(stack.ravel()), stack.shape[2])
    offsets = np.arange(len(stack) + 1) * stack.shape[1]
    return pa.LargeListArray.from_arrays(offsets, rows, mask=tensors.is_null())


def _is_list(array: Any) -> bool:
    return isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray)


def _flatten(lists: Any) -> tuple[Any, NDArray[np.int64]]:
    """The items, and where each list begins among them. A null list is empty."""
    offsets = np.zeros(len(lists) + 1, np.int64)
    np.cumsum(pc.list_value_length(lists).fill_null(0).to_numpy(), out=offsets[1:])
    return lists.flatten(), offsets


def _nested(boards: Any) -> tuple[Any, ...] | None:
    """Lists of text rows, or lists of lists of numbers. None for any other type."""
    if not _is_list(boards):
        return None
    rows, first_rows = _flatten(boards)
    missing = boards.is_null().to_numpy(False)
    if isinstance(rows, pa.StringArray | pa.LargeStringArray) and len(rows):
        rows = rows.cast(pa.large_string()).fill_null("")
        _, offsets, text = rows.buffers()
        first_cells = np.frombuffer(offsets, np.int64, len(rows) + 1, 8 * rows.offset)
        return np.frombuffer(text or b"", np.uint8), None, first_rows, first_cells, missing
    if not _is_list(rows):
        return None
    cells, first_cells = _flatten(rows)
    if pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.float64())
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
    if not any(is_kind(cells.type) for is_kind in kinds):
        return None
    numbers = cells.to_numpy(False)
    return cell_bytes(numbers), numbers, first_rows, first_cells, missing


def _places(column: Any, names: list[str]) -> Any:
    """Sound starts or goals as one array. Any others as objects, for the engine to judge."""
    fields = []
    if isinstance(column, pa.StructArray) and not column.null_count:
        given = [field.name.lower() for field in column.type]
        if sorted(given) == sorted(names[: len(given)]):
            fields = [column.flatten()[given.index(name)] for name in names[: len(given)]]
    elif _is_list(column) and not column.null_count:
        (length, *others) = pc.unique(pc.list_value_length(column)).to_pylist()
        if not others and length <= len(names):
            fields = [pc.list_element(column, index) for index in range(length)]
    arrays = [field.to_numpy(False) for field in fields]
    if len(arrays) >= 2 and all(array.dtype.kind in "bui" for array in arrays):
        numbers = np.stack(arrays, axis=1)
        if numbers.min() >= 0 and (numbers < [1 << 32, 1 << 32, 2][: len(arrays)]).all():
            return numbers.astype(np.uint32)
    return _objects(column)
