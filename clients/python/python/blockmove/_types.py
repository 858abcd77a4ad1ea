"""Puzzles and answers, with the same names as in `blockmove solve`'s JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

Board: TypeAlias = NDArray[Any] | Sequence[Sequence[float]] | Sequence[str] | str
"""A 2-D array or nested lists of 0 (free) and 1 (wall); or rows of `01` or `.#`, in a list or on
the lines of one string."""

Start: TypeAlias = Sequence[int | str] | Mapping[str, Any] | str
"""The row and column of the robot's top or left cell, and whether it is vertical: `(0, 1, True)`,
`{"row": 0, "col": 1, "vertical": True}` or `"0,1,v"`."""

Goal: TypeAlias = Sequence[int] | Mapping[str, Any] | str

Moves: TypeAlias = Sequence[str | int] | str
"""Moves named as in an answer's path, in a list or parted by spaces or commas. A number in a plain
list is the wire contract's, from 1. An array of numbers is refused: give it to `move_names`."""


@dataclass(frozen=True, slots=True)
class Unreadable:
    """Stands for the board of a record that `read` could not use. Its answer is invalid."""

    reason: str
    error: str


@dataclass(frozen=True, slots=True)
class Puzzle:
    """A board with settings of its own. What is left out comes from the call to `solve`."""

    board: Board | Unreadable | None
    _: KW_ONLY
    id: str = ""
    start: Start | None = None
    goal: Goal | None = None
    with_path: bool | None = None
    attempt: Moves | None = None
    """Moves to grade."""


@dataclass(frozen=True, slots=True, kw_only=True)
class LabelledPuzzle(Puzzle):
    """A puzzle from `generate(label=True)`. `move_count` is None when the goal is unreachable."""

    move_count: int | None = None
    path: list[str] | None = None


@dataclass(slots=True)
class Verdict:
    """How an attempt fared. `failed_move`, `fault` and `error` are set when it is not legal."""

    legal: bool
    reaches_goal: bool
    shortest: bool
    failed_move: int | None
    fault: str | None
    error: str | None
    end: tuple[int, int, bool] | None = None
    """The pose after the last legal move."""
    moves_left: int | None = None
    """The least moves from `end` to the goal, if it can be reached."""


@dataclass(slots=True)
class Answer:
    """What became of one puzzle. `reason` and `error` are set when it is invalid."""

    index: int
    id: str
    outcome: Literal["solved", "unreachable", "invalid"]
    move_count: int | None = None
    path: list[str] | None = None
    reason: str | None = None
    error: str | None = None
    verdict: Verdict | None = None
