"""Tells what a call's `boards` are: one board, a stack, a list or a column."""

from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from blockmove._boards import Boards, Objects, Stack, depth_of, plain_cells
from blockmove._containers import as_array, as_column, is_numeric, is_table
from blockmove._engine import is_missing
from blockmove._types import Puzzle


def board_column(name: str, given: Any, metadata: Any = None) -> Boards | list[Any] | None:
    """A stack or a column, in which each item is a board. None for any other value."""
    if is_numeric(given) and given.ndim == 3:
        return Stack(given)
    column = as_column(name, given)
    if column is None:
        return None
    if isinstance(column, list):
        if _holds_flat_lists(column):
            raise _flattened(name)
        return column
    # pyarrow is slow to import, and only columns need it.
    from blockmove._arrow_boards import ArrowBoards

    boards = ArrowBoards(name, column, metadata)
    if boards.is_flat and column.null_count < len(column):
        raise _flattened(name)
    return boards


def _holds_flat_lists(column: list[Any]) -> bool:
    """Whether the column has flat lists, and nothing else but missing values."""
    items = (item for item in column if not is_missing(item))
    are_flat = (
        not isinstance(item, str) and depth_of(item) == 1 and len(item) > 0 for item in items
    )
    return next(are_flat, False) and all(are_flat)


def _flattened(name: str) -> ValueError:
    return ValueError(
        f"{name} holds flat lists or numbers, but each item of a column is a board. pandas and "
        "DuckDB flatten tensors: use np.stack(column.to_numpy()).reshape(-1, height, width). If "
        "they are the rows of one board, give them in a list"
    )


def one_or_many_boards(given: Any) -> Boards:
    """The `boards` of a call that takes a single board too. Its depth says which it is."""
    if isinstance(given, str):
        return Objects([given], is_single=True)
    if is_table(given):
        given = np.asarray(given)
        if depth_of(given) != 2:
            raise TypeError("boards is a table; give one of its columns, or use add_answers")
    elif (column := board_column("boards", given)) is not None:
        boards = column if isinstance(column, Boards) else Objects(column)
        if boards.holds_lines():
            raise ValueError(
                "boards holds single lines of text, but each item of a column is a board. If they "
                "are the rows of one board, give them in a list; or else reshape each into rows"
            )
        return boards
    given = as_array(given)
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
