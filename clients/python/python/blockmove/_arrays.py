"""Arrays in and arrays out: move counts, distance fields and best moves."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from blockmove import _engine
from blockmove._backend import Backend, Result, raise_failure
from blockmove._cells import cell_bytes, is_numeric
from blockmove._engine import Stop
from blockmove._places import Places, part_of, puzzle_count
from blockmove._solve import solve_on
from blockmove._types import Board, Goal, Puzzle, Start

Starts = ArrayLike | Start | Iterable[Start | None] | None
Goals = ArrayLike | Goal | Iterable[Goal | None] | None
Value = TypeVar("Value", np.int32, np.uint8)

# Up to this many cells in all, a call is over too soon to be worth a thread or a Ctrl-C.
_CELLS_SOLVED_IN_PLACE = 1 << 18
_CELLS_PER_FIELD_JOB = 1 << 19


def move_counts(
    boards: ArrayLike | Iterable[Board | None],
    starts: Starts = None,
    goals: Goals = None,
    *,
    threads: int | None = None,
) -> NDArray[np.int32]:
    """The least moves for each puzzle: -1 where the goal is unreachable, and -2 where the puzzle is
    invalid, for which `solve` gives the reason.

    Args:
        boards: An array of (N, H, W), or one board of (H, W) that the queries share.
        starts: A row, a column and perhaps whether it is vertical: one each, or one for all.
        goals: A row and a column: one each, or one for all.
        threads: One for each core by default.
    """
    return move_counts_on(Backend.in_process(threads), boards, starts, goals)


def move_counts_on(backend: Backend, boards: Any, starts: Any, goals: Any) -> NDArray[np.int32]:
    starts, goals = Places("starts", starts), Places("goals", goals)
    array = _as_array(boards)
    if array is None:
        return _move_counts_of_any_boards(backend, list(boards), starts, goals)
    stack = array if array.ndim == 3 else array[None]
    count, (_, height, width) = puzzle_count(len(stack), starts, goals), stack.shape

    def work(part: slice, stop: Stop) -> tuple[NDArray[np.int32], tuple[str, int] | None]:
        cells, length = cell_bytes(part_of(stack, part)), part.stop - part.start
        ends = starts.numbers(part, height, width), goals.numbers(part, height, width)
        return _engine.move_counts(cells, length, *ends, backend.connection, stop)

    counts, answered = np.empty(count, np.int32), 0

    def store(result: tuple[NDArray[np.int32], tuple[str, int] | None]) -> None:
        nonlocal answered
        found, failure = result
        counts[answered : answered + len(found)] = found
        answered += len(found)
        raise_failure(failure, answered)

    longest = _engine.stack_batch_length(height, width, len(stack) == 1, False)
    _run(backend, work, store, count, height * width, longest)
    return counts


def distances(
    boards: ArrayLike | Board, goal: Goals = None, *, threads: int | None = None
) -> NDArray[np.int32]:
    """The least moves to the goal from every pose, as `[vertical, row, col]`: -1 where the goal is
    unreachable, and -2 where the pose does not fit.

    One board gives (2, H, W). A stack of boards, or several goals on one, gives (N, 2, H, W); the
    field of an invalid one is all -2, with a warning.

    Raises:
        ValueError: The one board or its goal is invalid.
    """
    return _fields(boards, goal, threads, np.int32)


def best_moves(
    boards: ArrayLike | Board, goal: Goals = None, *, threads: int | None = None
) -> NDArray[np.uint8]:
    """For every pose, the set of moves that begin a shortest path: bit `i` stands for `MOVES[i]`.

    It is empty at the goal and wherever `distances` is negative, and is shaped as that is.
    """
    return _fields(boards, goal, threads, np.uint8)


def _fields(boards: Any, goal: Any, threads: int | None, kind: type[Value]) -> NDArray[Value]:
    array, goals = _as_array(boards), Places("goals", goal)
    if array is None:
        array = np.stack([_engine.board_array(board) for board in boards])
    stack = array if array.ndim == 3 else array[None]
    count, (_, height, width) = puzzle_count(len(stack), goals), stack.shape
    fields = np.empty((count, 2, height, width), kind)

    def work(part: slice, stop: Stop) -> list[tuple[int, str]]:
        some, ends = part_of(stack, part), goals.numbers(part, height, width)
        found = _engine.fill_fields(cell_bytes(some), some, ends, fields[part], stop)
        return [(part.start + index, error) for index, error in found]

    faults: list[tuple[int, str]] = []
    longest = _CELLS_PER_FIELD_JOB // (height * width + 1)
    _run(Backend.in_process(threads), work, faults.extend, count, height * width, longest)
    if array.ndim == 2 and goals.is_single:
        if faults:
            raise ValueError(faults[0][1])
        return fields.reshape(2, height, width)
    if faults:
        index, error = faults[0]
        message = f"{len(faults)} of {count} puzzles are invalid, such as number {index}: {error}"
        warnings.warn(message, stacklevel=3)
    return fields


def _run(
    backend: Backend,
    work: Callable[[slice, Stop], Result],
    take: Callable[[Result], None],
    count: int,
    cells: int,
    longest: int,
) -> None:
    if count and backend.connection is None and count * cells <= _CELLS_SOLVED_IN_PLACE:
        return take(work(slice(0, count), Stop()))
    with closing(backend.map(work, backend.slices(count, longest))) as results:
        for result in results:
            take(result)


def _as_array(boards: Any) -> NDArray[Any] | None:
    """A stack of numbers, or one board in any form. None for any other collection of boards."""
    if isinstance(boards, str):
        return _engine.board_array(boards)
    if isinstance(boards, Iterator):
        raise TypeError("give the boards in an array or a list; solve takes any iterable")
    # NumPy refuses boards of several sizes.
    with suppress(ValueError):
        array = np.asarray(boards)
        if is_numeric(array, 2, 3):
            return array
        if array.ndim == 0 or (array.size and array.dtype.kind in "buif"):
            raise TypeError(f"boards have the shape (N, H, W) or (H, W), not {array.shape}")
        return _engine.board_array(boards)
    return None


def _move_counts_of_any_boards(
    backend: Backend, boards: list[Any], starts: Places, goals: Places
) -> NDArray[np.int32]:
    count = puzzle_count(len(boards), starts, goals)
    puzzles = (
        Puzzle(boards[index % len(boards)], start=starts.one(index), goal=goals.one(index))
        for index in range(count)
    )
    codes = {"unreachable": -1, "invalid": -2}
    answers = solve_on(backend, puzzles, None, None, False)
    return np.fromiter((codes.get(one.outcome, one.move_count) for one in answers), np.int32)
