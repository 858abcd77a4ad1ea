"""Arrays in and arrays out: move counts, paths, distance fields and best moves."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from blockmove._backend import Backend, Steps, finish
from blockmove._board_arguments import one_or_many_boards
from blockmove._boards import Boards, Stack
from blockmove._ends import NO_ENDS, Ends
from blockmove._engine import Part, Rules, fill_fields
from blockmove._moves import Paths, padded
from blockmove._parts import Columns
from blockmove._types import Board, Goal, Start

ManyBoards = ArrayLike | Board | Iterable[Board | None]
Starts = ArrayLike | Start | Iterable[Start | None] | None
Goals = ArrayLike | Goal | Iterable[Goal | None] | None
Value = TypeVar("Value", np.int32, np.uint8)

_CELLS_PER_FIELD_TASK = 1 << 19


def move_counts(
    boards: ManyBoards,
    starts: Starts = None,
    goals: Goals = None,
    *,
    invert: bool = False,
    threads: int | None = None,
) -> NDArray[np.int32]:
    """The least moves for each puzzle: -1 where the goal is unreachable, and -2 where the puzzle is
    invalid, for which `solve` gives the reason.

    The three arguments broadcast as NumPy's do, so `move_counts(board, starts[:, None],
    goals[None])` is the table of all pairs. The result has at least one axis.

    Args:
        boards: An array of (N, H, W), a list or a column; or one board that the queries share.
        starts: For each puzzle, a row, a column and optionally whether it is vertical.
        goals: For each puzzle, a row and a column.
        invert: 1 is free and 0 is a wall.
        threads: How many search threads to use. The default is one for each core.
    """
    return finish(move_counts_on(Backend(threads), boards, starts, goals, invert))


def shortest_paths(
    boards: ManyBoards,
    starts: Starts = None,
    goals: Goals = None,
    *,
    invert: bool = False,
    threads: int | None = None,
) -> Paths:
    """Like `move_counts`, with a shortest path for each puzzle. `move_names` names a path's moves,
    and `poses` gives its coordinates."""
    return finish(shortest_paths_on(Backend(threads), boards, starts, goals, invert))


def _columns(boards: Any, starts: Any, goals: Any) -> Columns:
    return Columns(one_or_many_boards(boards), _ends("starts", starts), _ends("goals", goals))


def _ends(name: str, given: Any) -> Ends:
    return NO_ENDS if given is None else Ends(name, given, name == "starts").understood()


def move_counts_on(
    backend: Backend, boards: Any, starts: Any, goals: Any, invert: bool
) -> Steps[NDArray[np.int32]]:
    columns = _columns(boards, starts, goals)
    counts, answered = np.empty(columns.count, np.int32), 0
    with backend.job(columns.parts(backend.rules(invert), with_path=False)) as job:
        for answers in job:
            found = answers.move_counts()
            counts[answered : answered + len(found)] = found
            answered += len(found)
            yield answers
    return counts.reshape(columns.shape or 1)


def shortest_paths_on(
    backend: Backend, boards: Any, starts: Any, goals: Any, invert: bool
) -> Steps[Paths]:
    columns, found = _columns(boards, starts, goals), []
    with backend.job(columns.parts(backend.rules(invert), with_path=True)) as job:
        for answers in job:
            found.append(answers.columns())
            yield answers
    counts = np.concatenate([np.empty(0, np.int32), *(some[0] for some in found)])
    counts = counts.reshape(columns.shape or 1)
    return Paths(counts, padded(counts, [some[1] for some in found]))


def distances(
    boards: ManyBoards, goal: Goals = None, *, invert: bool = False, threads: int | None = None
) -> NDArray[np.int32]:
    """The least moves to the goal from every pose, as `[vertical, row, col]`: -1 where the goal is
    unreachable, and -2 where the pose does not fit.

    One board gives (2, H, W). Boards of one size, or several goals on one, give (N, 2, H, W); the
    field of an invalid one is all -2, with a warning.

    Raises:
        ValueError: The one board or its goal is invalid, or the boards differ in size.
    """
    return _fields(boards, goal, Backend(threads), invert, np.int32)


def best_moves(
    boards: ManyBoards, goal: Goals = None, *, invert: bool = False, threads: int | None = None
) -> NDArray[np.uint8]:
    """For every pose, the set of moves that begin a shortest path: bit `i` stands for `MOVES[i]`.

    The result has the shape of `distances`. It is 0 at the goal, and wherever that is negative.
    """
    return _fields(boards, goal, Backend(threads), invert, np.uint8)


def _fields(
    boards: Any, goal: Any, backend: Backend, invert: bool, kind: type[Value]
) -> NDArray[Value]:
    goals, rules = _ends("goals", goal), backend.rules(invert)
    columns = Columns(one_or_many_boards(boards), goals=goals)
    height, width = _size(columns.boards, rules)
    fields = np.empty((columns.count, 2, height, width), kind)

    def inputs() -> Iterator[tuple[Part, int, NDArray[Value]]]:
        first = 0
        for part in columns.parts(rules, False, _CELLS_PER_FIELD_TASK // (height * width) + 1):
            yield part, first, fields[first : first + part.count]
            first += part.count

    if faults := fill_fields(inputs(), fields.size // 2, backend.threads):
        (index, error), count = faults[0], columns.count
        if not columns.shape:
            raise ValueError(error)
        message = f"{len(faults)} of {count} puzzles are invalid, such as number {index}: {error}"
        warnings.warn(message, stacklevel=3)
    return fields.reshape(*columns.shape, 2, height, width)


def _size(boards: Boards, rules: Rules) -> tuple[int, int]:
    """The size of a stack's boards, or of the first board that can be read."""
    if isinstance(boards, Stack):
        return rules.checked_size(*boards.stack.shape[1:])
    first_error = None
    for chunk in boards.chunks(rules, 1):
        (size,), error = chunk.sizes()
        if size is not None:
            return size
        first_error = first_error or error
    raise ValueError(first_error or "boards is empty, so the fields have no size")
