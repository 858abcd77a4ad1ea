"""Converts boards for the engine. docs/python.md lists what it takes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blockmove import _engine
from blockmove._containers import as_array, as_column, axes_of, is_a, is_numeric
from blockmove._engine import Rules, is_board_text, is_missing, rows_per_part


def plain_cells(cells: NDArray[Any]) -> NDArray[Any]:
    """Numbers as the engine reads them, which most already are. A masked cell is refused as NaN."""
    if type(cells) is not np.ndarray and np.ma.is_masked(cells):
        cells = np.ma.filled(cells.astype(np.float32), np.nan)
    kind = cells.dtype
    if kind.kind == "f" and kind.itemsize != 4:
        kind = np.dtype(np.float64)
    if not (kind.isnative and cells.flags.aligned):
        return np.array(cells, kind.newbyteorder("="), order="C")
    return np.ascontiguousarray(cells, kind)


def one_board(board: Any) -> Any:
    """Turns any board into a plain array or Python's own objects. The engine calls it."""
    if isinstance(board, list | str | tuple):
        return board
    if not isinstance(board, np.ndarray):
        if is_a(board, "polars", "Series") or is_a(board, "pyarrow", "Array", "ChunkedArray"):
            rows = as_column("a board", board)
            return rows if isinstance(rows, list) else rows.to_pylist()
        if axes_of(board) != 0:
            board = as_array(board)
    return plain_cells(board) if is_numeric(board) and board.ndim == 2 else board


class Boards(ABC):
    """A sequence of boards."""

    is_single = False
    """Whether one board was given bare, and so adds no axis to the result."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def chunks(self, rules: Rules, most: int) -> Iterator[_engine.Boards]:
        """Yields the boards in chunks of at most `most`, each small enough for one batch."""

    def holds_lines(self) -> bool:
        """Whether they are all single lines of text, as the rows of one board are."""
        return False


class Stack(Boards):
    def __init__(self, stack: NDArray[Any], is_single: bool = False) -> None:
        self.stack, self.is_single = stack, is_single

    def __len__(self) -> int:
        return len(self.stack)

    def chunks(self, rules: Rules, most: int) -> Iterator[_engine.Boards]:
        count, height, width = self.stack.shape
        length = min(most, rows_per_part(height * -(-width // 8), False))
        for first in range(0, count, length):
            yield _engine.Boards.of_stack(plain_cells(self.stack[first : first + length]), rules)


class Objects(Boards):
    def __init__(self, boards: list[Any], is_single: bool = False) -> None:
        self._boards, self.is_single = boards, is_single

    def __len__(self) -> int:
        return len(self._boards)

    def chunks(self, rules: Rules, most: int) -> Iterator[_engine.Boards]:
        boards = iter(self._boards)
        while chunk := _engine.Boards.of_objects(boards, most, rules):
            yield chunk

    def holds_lines(self) -> bool:
        return are_lines(self._boards)


def are_lines(values: Iterable[Any]) -> bool:
    each = (isinstance(value, str) and not is_board_text(value) for value in values)
    return next(each, False) and all(each)


def depth_of(value: Any) -> int:
    """0 for a cell, 1 for a row and 2 for a board, by its first item; -1 if it is missing."""
    if type(value) is list and value and type(value[0]) is int:
        return 1
    if is_missing(value):
        return -1
    if isinstance(value, str):
        return 2 if is_board_text(value) else int(len(value) != 1)
    if isinstance(value, Number | np.bool_):
        return 0
    if is_numeric(value):
        return int(value.ndim)
    if isinstance(value, Sequence | np.ndarray):
        return 1 + (max(depth_of(value[0]), 0) if len(value) else 0)
    board = one_board(value)
    return 2 if board is value else depth_of(board)
