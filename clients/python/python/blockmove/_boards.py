"""The one conversion of boards. docs/python.md lists what it takes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blockmove import _engine
from blockmove._containers import as_column, is_a, is_numeric, is_table
from blockmove._engine import Rules, is_board_text, is_missing, rows_per_part
from blockmove._types import Puzzle


def plain_cells(cells: NDArray[Any]) -> NDArray[Any]:
    """Numbers as the engine reads them, which most already are. A masked cell is refused as NaN."""
    if type(cells) is not np.ndarray and np.ma.is_masked(cells):
        cells = np.ma.filled(cells.astype(np.float32), np.nan)
    kind = cells.dtype
    if kind.kind == "b":
        return np.ascontiguousarray(cells).view(np.uint8)
    if kind.kind == "f" and kind.itemsize != 4:
        kind = np.dtype(np.float64)
    if not (kind.isnative and cells.flags.aligned):
        return np.array(cells, kind.newbyteorder("="), order="C")
    return np.ascontiguousarray(cells, kind)


def one_board(board: Any) -> Any:
    """A board as the engine takes one: a plain array, or Python's own objects."""
    if isinstance(board, list | str | tuple):
        return board
    if not isinstance(board, np.ndarray):
        if is_a(board, "polars", "Series") or is_a(board, "pyarrow", "Array", "ChunkedArray"):
            rows = as_column("a board", board)
            return rows if isinstance(rows, list) else rows.to_pylist()
        if hasattr(board, "__array__") and len(getattr(board, "shape", ())) > 0:
            board = np.asarray(board)
    return plain_cells(board) if is_numeric(board) and board.ndim == 2 else board


class Boards(ABC):
    """Some boards in a row."""

    is_single = False
    """Whether one board was given bare, and so adds no axis to the result."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def chunks(self, rules: Rules, most: int) -> Iterator[_engine.Boards]:
        """All of them, in chunks that each make a batch and have at most `most`."""

    def as_rows(self) -> list[Any] | None:
        """Its items, if they may be the rows of one board."""
        return None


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
        boards = map(one_board, self._boards)
        while chunk := _engine.Boards.of_objects(boards, most, rules):
            yield chunk


def board_column(name: str, given: Any, metadata: Any = None) -> Boards | list[Any] | None:
    """A stack or a column, in which each item is a board. None for any other value."""
    if is_numeric(given) and given.ndim == 3:
        return Stack(given)
    column = as_column(name, given)
    if column is None or isinstance(column, list):
        return column
    from blockmove._arrow_boards import ArrowBoards

    return ArrowBoards(name, column, metadata)


def one_or_many_boards(given: Any) -> Boards:
    """The `boards` of a call that takes a single board too. Its depth says which it is."""
    if isinstance(given, str):
        return Objects([given], is_single=True)
    if is_table(given):
        given = np.asarray(given)
        if depth_of(given) != 2:
            raise TypeError("boards is a table; give one of its columns, or use add_answers")
    elif (column := board_column("boards", given)) is not None:
        given = column if isinstance(column, list) else column.as_rows()
        if given is None and isinstance(column, Boards):
            return column
    elif hasattr(given, "__array__"):
        given = np.asanyarray(given)
    if is_numeric(given) and given.ndim in (2, 3):
        is_single = given.ndim == 2
        return Stack(plain_cells(given)[None] if is_single else given, is_single)
    if is_numeric(given) and given.shape != (0,):
        raise TypeError(f"boards have the shape (N, H, W) or (H, W), not {given.shape}")
    if isinstance(given, Iterator):
        raise TypeError("give the boards in an array or a list; solve takes any iterable")
    if isinstance(given, Mapping | Set | bytes) or not isinstance(given, Iterable):
        raise TypeError(f"boards cannot be a {type(given).__name__}")

    items, depth = list(given), -1
    for item in items:
        if isinstance(item, Puzzle):
            raise TypeError("boards holds a Puzzle; give those to solve")
        if (depth := max(depth, depth_of(item))) >= 2:
            break
    if depth > 2 or (depth == 0 and not isinstance(items[0], str)):
        raise TypeError(f"boards have the shape (N, H, W) or (H, W), but this has {depth + 1} axes")
    return Objects([items], is_single=True) if depth in (0, 1) else Objects(items)


def depth_of(value: Any) -> int:
    """0 for a cell, 1 for a row and 2 for a board, by its first item; -1 if it is missing."""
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
