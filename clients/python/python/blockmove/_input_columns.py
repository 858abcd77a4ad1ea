"""Which of a table's columns hold its puzzles."""

import enum
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from itertools import filterfalse, islice
from typing import Any, NamedTuple

from blockmove._board_arguments import board_column, one_or_many_boards
from blockmove._boards import Boards, Objects
from blockmove._containers import as_column, column_at, is_a
from blockmove._ends import NO_ENDS, SAMPLE, Ends, field_named, one_end
from blockmove._engine import is_missing, looks_like_end
from blockmove._parts import Columns

_HALF_OF_AN_END = re.compile(r"(start|goal|end|target)[_. -]?(row|col|column)", re.IGNORECASE)


class IfPresent(enum.Enum):
    IF_PRESENT = "the column of that name, if it holds poses or cells"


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
        self._has_warned = False

    def read(self, table: Any) -> Columns:
        positions = self._positions | self._usual_ends(table)
        if not self._has_warned and IF_PRESENT in (self._wanted.start, self._wanted.goal):
            self._warn_of_unused(table, set(positions.values()))
        names = {role: f"the column {self._names[at]!r}" for role, at in positions.items()}
        given = {role: column_at(table, at) for role, at in positions.items()}
        starts, goals = (
            Ends(names[role], given[role], role == "start", is_column=True)
            if role in given
            else NO_ENDS
            for role in ("start", "goal")
        )
        attempts = as_column(names["attempt"], given["attempt"]) if "attempt" in given else []
        if self._one_board is not None:
            return Columns(self._one_board, starts, goals, attempts, rows=len(table))
        is_arrow = is_a(table, "pyarrow", "Table", "RecordBatch")
        metadata = table.schema.field(positions["board"]).metadata if is_arrow else None
        boards = board_column(names["board"], given["board"], metadata)
        boards = boards if isinstance(boards, Boards) else Objects(boards or [])
        return Columns(boards, starts, goals, attempts)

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

    def _usual_ends(self, table: Any) -> dict[str, int]:
        return {
            role: self._position(role)
            for role in ("start", "goal")
            if getattr(self._wanted, role) is IF_PRESENT
            for at in self._matches(role)
            if at not in self._positions.values()
            and _holds_ends(role, column_at(table, at), SAMPLE)
        }

    def _warn_of_unused(self, table: Any, used: set[int]) -> None:
        declined = {role for role in ("start", "goal") if getattr(self._wanted, role) is None}
        for at, name in enumerate(self._names):
            if at in used or str(name).lower() in declined:
                continue
            # A column that cannot be read is no concern of ours.
            with suppress(ValueError, TypeError):
                if _HALF_OF_AN_END.fullmatch(str(name)) or _holds_ends(
                    name, _first_rows(column_at(table, at)), 1
                ):
                    self._has_warned = True
                    advice = "name the columns of ends with start= and goal=, or give None"
                    message = f"the column {name!r} looks like cells, but is not used; {advice}"
                    warnings.warn(message, stacklevel=6)


def _one_board(board: Any) -> Boards:
    boards = one_or_many_boards(board)
    if not boards.is_single:
        raise TypeError("board is a column's name or one board; put several boards in a column")
    return boards


def _first_rows(column: Any) -> Any:
    return column.head(SAMPLE) if hasattr(column, "head") else column[:SAMPLE]


def _holds_ends(name: Any, given: Any, sample: int) -> bool:
    """Whether any of the first few values that are there looks like a cell or a pose."""
    values = as_column(f"the column {name!r}", given)
    if not isinstance(values, list):
        from blockmove._arrow import objects

        values = objects((values.drop_null() if values.null_count else values)[:sample])
    for value in map(one_end, islice(filterfalse(is_missing, values), sample)):
        has_fields = isinstance(value, dict) and {"row", "col"} <= {*map(field_named, value)}
        if has_fields or looks_like_end(value):
            return True
    return False
