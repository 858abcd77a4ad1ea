"""The picture of `blockmove show`."""

from dataclasses import dataclass, replace

from blockmove._backend import Backend
from blockmove._engine import Puzzles
from blockmove._solve import push
from blockmove._types import Board, Goal, Moves, Puzzle, Start


@dataclass(frozen=True, repr=False)
class Picture:
    """A notebook displays the SVG, and `print` gives the text."""

    text: str
    svg: str

    def __repr__(self) -> str:
        return self.text

    def _repr_svg_(self) -> str:
        return self.svg


def draw(
    board: Board | Puzzle,
    *,
    start: Start | None = None,
    goal: Goal | None = None,
    attempt: Moves | None = None,
    steps: bool = False,
    invert: bool = False,
) -> Picture:
    """Draws a board with a shortest path, or with an attempt up to where it fails.

    With `steps` it is drawn move by move. With `invert`, 1 is free and 0 is a wall.

    Raises:
        ValueError: The puzzle is invalid.
    """
    puzzle = board if isinstance(board, Puzzle) else Puzzle(board)
    attempt = puzzle.attempt if attempt is None else attempt
    puzzles = Puzzles(Backend().rules(invert), start, goal, True)
    push(puzzles, replace(puzzle, attempt=attempt, with_path=True))
    return Picture(*puzzles.draw(steps))
