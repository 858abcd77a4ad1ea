"""Hands boards to the engine, which takes arrays as a byte a cell."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blockmove._engine import Batch
from blockmove._types import Puzzle, Unreadable


def is_numeric(array: object, *dimensions: int) -> bool:
    return isinstance(array, np.ndarray) and array.ndim in dimensions and array.dtype.kind in "buif"


def cell_bytes(cells: NDArray[Any]) -> NDArray[np.uint8]:
    """A value other than 0 or 1 stays one, so that the engine refuses its board."""
    if cells.itemsize > 1:
        cells = (cells != 0).view(np.uint8) << (cells != 1).view(np.uint8)
    return np.ascontiguousarray(cells).view(np.uint8)


def push(batch: Batch, item: Any) -> int:
    """Adds a board or a `Puzzle`, and returns the batch's weight."""
    if not isinstance(item, Puzzle):
        return batch.push(item, cell_bytes(item) if is_numeric(item, 2) else None)
    board: Any = item.board
    if isinstance(board, Unreadable):
        return batch.refuse(str(item.id), board.reason, board.error)
    cells = cell_bytes(board) if is_numeric(board, 2) else None
    with_path = None if item.with_path is None else bool(item.with_path)
    return batch.push(board, cells, str(item.id), item.start, item.goal, item.attempt, with_path)
