"""Puzzles and answers, with the same names as in `blockmove solve`'s JSON."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

Board: TypeAlias = NDArray[Any] | Sequence[Sequence[float]] | Sequence[str] | str
"""A 2-D array or nested lists of 0 (free) and 1 (wall); or rows of `01` or `.#`, in a list or on
the lines of one string."""

Start: TypeAlias = tuple[int, int] | tuple[int, int, bool]
"""The row and column of the robot's top or left cell, and whether it is vertical."""

Goal: TypeAlias = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Puzzle:
    """A board with settings of its own. What is left out comes from the call to `solve`."""

    board: Board | None
    _: KW_ONLY
    id: str = ""
    start: Start | None = None
    goal: Goal | None = None
    with_path: bool | None = None
    attempt: Sequence[str | int] | None = None
    """Moves to grade, named as in an answer's path."""


@dataclass(slots=True)
class Verdict:
    """How an attempt fared. The last three fields are set when it is not legal."""

    legal: bool
    reaches_goal: bool
    shortest: bool
    failed_move: int | None
    fault: str | None
    error: str | None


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
