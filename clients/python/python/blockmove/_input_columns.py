"""Which of a table's columns hold its puzzles."""

import enum
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from blockmove._board_arguments import board_column, one_or_many_boards
from blockmove._boards import Boards, Objects
from blockmove._containers import as_column, column_at, is_a
from blockmove._end_columns import ROLES, EndColumns, Sizes
from blockmove._ends import NO_ENDS, SAMPLE, Ends
from blockmove._engine import Rules, board_column_among, names_a_side, why_flattened
from blockmove._parts import Columns


class IfPresent(enum.Enum):
    IF_PRESENT = "the column or columns that give it, if any do"


IF_PRESENT = IfPresent.IF_PRESENT


class Wanted(NamedTuple):
    board: Any
    """A column's name, or the one board of every row."""
    start: str | IfPresent | None
    goal: str | IfPresent | None
    attempt: str | None


class InputColumns:
    def __init__(self, names: Sequence[Any], wanted: Wanted) -> None:
        self._names, named = list(names), wanted._asdict()
        if wanted.board is IF_PRESENT:
            position = board_column_among([str(name) for name in names])
            named["board"] = "board" if position is None else self._names[position]
        self._one_board = None if self._is_name(named["board"]) else _one_board(named.pop("board"))
        self._positions = {
            role: self._position(name)
            for role, name in named.items()
            if name is not None and name is not IF_PRESENT
        }
        sought = {role for role in ROLES if named[role] is IF_PRESENT}
        self._end_columns = EndColumns(sought, elsewhere=set(self._positions))
        self._others = [at for at in range(len(names)) if at not in self._positions.values()]
        self._sides = [at for at in self._others if names_a_side(str(self._names[at]))]

    def check_types(self, type_at: Callable[[int], Any]) -> None:
        """Refuses a stream whose Arrow types show that it gives an end which is not read."""
        self._end_columns.check_types(self._other_columns(type_at))

    def read(self, table: Any) -> Columns:
        positions = self._positions
        names = {role: f"the column {self._names[at]!r}" for role, at in positions.items()}
        given = {role: column_at(table, at) for role, at in positions.items()}
        ends = {
            role: Ends(names[role], given[role], role == "start", is_column=True)
            for role in ROLES
            if role in given
        }
        attempts = as_column(names["attempt"], given["attempt"]) if "attempt" in given else []
        boards = self._one_board
        if boards is None:
            is_arrow = is_a(table, "pyarrow", "Table", "RecordBatch")
            metadata = table.schema.field(positions["board"]).metadata if is_arrow else None
            column = board_column(names["board"], given["board"], metadata)
            boards = column if isinstance(column, Boards) else Objects(column or [])
            if self._sides:
                self._check_sizes(table, names["board"], boards)
        others = self._other_columns(lambda at: column_at(table, at))
        ends |= self._end_columns.read(others, lambda: _sizes(boards, len(table)))
        starts, goals = (ends.get(role, NO_ENDS) for role in ROLES)
        return Columns(boards, starts, goals, attempts, rows=len(table))

    def _other_columns(self, column_at: Callable[[int], Any]) -> list[tuple[str, Any]]:
        return [(str(self._names[at]), column_at(at)) for at in self._others]

    def _check_sizes(self, table: Any, name: str, boards: Boards) -> None:
        """Raises if the boards were flattened. That happens to a whole column, so one is enough."""
        sizes = islice(_each_size(boards, at_once=1), SAMPLE)
        readable = ((row, size) for row, size in enumerate(sizes) if size)
        for row, size in islice(readable, 1):
            sides = [(str(self._names[at]), _item(column_at(table, at), row)) for at in self._sides]
            if fault := why_flattened(size, sides):
                raise ValueError(f"{name} is flattened, so reshape it: in row {row}, {fault}")

    def _is_name(self, board: Any) -> bool:
        """pandas also names columns by numbers and by tuples."""
        if isinstance(board, tuple):
            return any(isinstance(name, tuple) and name == board for name in self._names)
        return isinstance(board, str) or not hasattr(board, "__len__")

    def _matches(self, wanted: Any) -> list[int]:
        """The columns with exactly this name, or else with this name in any case."""
        names = list(enumerate(self._names))
        return [at for at, name in names if name == wanted] or [
            at for at, name in names if str(name).lower() == str(wanted).lower()
        ]

    def _position(self, wanted: Any) -> int:
        found = self._matches(wanted)
        if len(found) != 1:
            how_many = "more than one" if found else "no"
            raise ValueError(f"the table has {how_many} column {wanted!r}; it has {self._names}")
        return found[0]


def _one_board(board: Any) -> Boards:
    boards = one_or_many_boards(board)
    if not boards.is_single:
        raise TypeError("board is a column's name or one board; put several boards in a column")
    return boards


def _each_size(boards: Boards, at_once: int) -> Iterator[tuple[int, int] | None]:
    for chunk in boards.chunks(Rules(True, False), at_once):
        yield from chunk.sizes()[0]


def _sizes(boards: Boards, rows: int) -> Sizes:
    sizes = list(_each_size(boards, sys.maxsize))
    return sizes * rows if boards.is_single else sizes


def _item(column: Any, row: int) -> Any:
    return column.iloc[row] if is_a(column, "pandas", "Series") else column[row]
