"""Which of a table's columns hold its puzzles."""

import enum
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from blockmove._board_arguments import board_column, one_or_many_boards
from blockmove._boards import Boards, Objects
from blockmove._containers import as_column, column_at, is_a
from blockmove._end_columns import Candidate, EndColumns, fields_of
from blockmove._ends import NO_ENDS, SAMPLE, Ends
from blockmove._engine import Rules, ends_named, names_a_side, why_flattened
from blockmove._parts import Columns

_ROLES = ("start", "goal")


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
        self._names, self._wanted = list(names), wanted
        named = wanted._asdict()
        self._one_board = None if self._is_name(wanted.board) else _one_board(named.pop("board"))
        self._positions = {
            role: self._position(name)
            for role, name in named.items()
            if name is not None and name is not IF_PRESENT
        }
        self._found = {role: EndColumns(role) for role in _ROLES if named[role] is IF_PRESENT}
        self._others = [at for at in range(len(names)) if at not in self._positions.values()]
        self._sides = [at for at in self._others if names_a_side(str(self._names[at]))]

    def check_types(self, type_at: Callable[[int], Any]) -> None:
        """Refuses a stream whose Arrow types show that it gives an end which is not read."""
        for role, candidates in self._candidates(type_at).items():
            self._found[role].check_types(candidates)

    def read(self, table: Any) -> Columns:
        positions = self._positions
        names = {role: f"the column {self._names[at]!r}" for role, at in positions.items()}
        given = {role: column_at(table, at) for role, at in positions.items()}
        ends = {
            role: Ends(names[role], given[role], role == "start", is_column=True)
            for role in _ROLES
            if role in given
        }
        for role, candidates in self._candidates(lambda at: column_at(table, at)).items():
            ends[role] = self._found[role].read(candidates)
        starts, goals = (ends.get(role, NO_ENDS) for role in _ROLES)
        attempts = as_column(names["attempt"], given["attempt"]) if "attempt" in given else []
        if self._one_board is not None:
            return Columns(self._one_board, starts, goals, attempts, rows=len(table))
        is_arrow = is_a(table, "pyarrow", "Table", "RecordBatch")
        metadata = table.schema.field(positions["board"]).metadata if is_arrow else None
        boards = board_column(names["board"], given["board"], metadata)
        boards = boards if isinstance(boards, Boards) else Objects(boards or [])
        if self._sides:
            self._check_sizes(table, names["board"], boards)
        return Columns(boards, starts, goals, attempts)

    def _candidates(self, column_at: Callable[[int], Any]) -> dict[str, list[Candidate]]:
        """For each end that is to be found, the columns and fields that are named after it."""
        found: dict[str, list[Candidate]] = {role: [] for role in self._found}
        named = [(str(self._names[at]), column_at(at)) for at in self._others] if found else []
        # The fields of a struct come after the columns, and may be structs too.
        for name, column in named:
            if ends_named([name]) == [None]:
                named.extend((f"{name}.{key}", field) for key, field in fields_of(column))
        meanings = ends_named([name for name, _ in named])
        for (name, column), meaning in zip(named, meanings, strict=True):
            if meaning and meaning[0] in found:
                found[meaning[0]].append(Candidate(name, *meaning[1:], column))
        return found

    def _check_sizes(self, table: Any, name: str, boards: Boards) -> None:
        """A column is flattened as a whole, so its first board tells."""
        sizes = (chunk.first_size()[0] for chunk in boards.chunks(Rules(True, False), 1))
        readable = ((row, size) for row, size in enumerate(islice(sizes, SAMPLE)) if size)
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
        """A name that is spelled just so, or else in any case."""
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


def _item(column: Any, row: int) -> Any:
    return column.iloc[row] if is_a(column, "pandas", "Series") else column[row]
