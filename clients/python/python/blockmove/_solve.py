"""An `Answer` for each board."""

import threading
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from itertools import chain
from typing import Any

import numpy as np

from blockmove._backend import Backend, Steps, has_real_threads
from blockmove._board_arguments import board_column
from blockmove._boards import Boards
from blockmove._containers import axes_of, is_column
from blockmove._ends import Ends
from blockmove._engine import Inbox, Part, Puzzles
from blockmove._parts import Columns
from blockmove._types import Answer, Board, Goal, Puzzle, Start

# A source that blocks cannot be interrupted, and must not hang `close`.
_SECONDS_TO_AWAIT_THE_SOURCE = 1.0


def solve(
    boards: Iterable[Board | Puzzle | None],
    *,
    start: Start | None = None,
    goal: Goal | None = None,
    with_path: bool = False,
    invert: bool = False,
    read_ahead: bool = True,
    threads: int | None = None,
) -> Generator[Answer, None, None]:
    """Lazily yields one answer for each board, in order and in bounded memory. A bad board gets an
    invalid answer, and the rest go on. Closing the generator cancels the work.

    Args:
        boards: Any iterable, a 3-D array, or a column of pandas, Polars or Arrow.
        start: The start for every board, unless it is a `Puzzle` with its own.
        goal: The goal for every board, unless it is a `Puzzle` with its own.
        invert: 1 is free and 0 is a wall.
        read_ahead: Whether to read an iterator on another thread, a few batches ahead. If not, an
            item is taken on your thread when you ask for its answer, and is solved alone. Under
            gevent it is always off, since gevent's threads cannot run while this one waits.
        threads: How many search threads to use. The default is one for each core.

    Raises:
        BaseException: Whatever `boards` raised, after the answers to the boards before it.
    """
    steps = solve_on(Backend(threads), boards, start, goal, with_path, invert, read_ahead)
    return each_answer(steps)


def each_answer(steps: Steps[None]) -> Generator[Answer, None, None]:
    with closing(steps):
        yield from chain.from_iterable(steps)


def solve_on(
    backend: Backend,
    boards: Any,
    start: Any,
    goal: Any,
    with_path: bool,
    invert: bool,
    read_ahead: bool,
) -> Steps[None]:
    may_read_ahead = is_stream(boards) and read_ahead and has_real_threads()
    starts, goals = usual_ends(start, goal)
    rules, column = backend.rules(invert), board_column("boards", boards)
    puzzles = Puzzles(rules, starts.single(), goals.single(), bool(with_path))
    if isinstance(column, Boards):
        return answers_to(backend, Columns(column, starts, goals).parts(rules, with_path))
    boards = boards if column is None else column
    if isinstance(boards, list | tuple | np.ndarray):
        return answers_to(backend, _filled(puzzles, boards))
    if not isinstance(boards, Iterable) and not hasattr(boards, "__getitem__"):
        raise TypeError(f"boards cannot be a {type(boards).__name__}")
    return (_reading_ahead if may_read_ahead else _one_at_a_time)(backend, puzzles, boards)


def is_stream(boards: Any) -> bool:
    """Whether taking an item may run the caller's code, as it does not from a list or a column.

    Raises:
        TypeError: It is not many boards.
    """
    holds_objects = getattr(getattr(boards, "dtype", None), "kind", "") in ("O", "U", "T")
    is_cells = axes_of(boards) in (0, 2) or (isinstance(boards, np.ndarray) and boards.ndim != 3)
    if hasattr(boards, "columns"):
        raise TypeError("solve takes one column of boards; give a whole table to add_answers")
    if isinstance(boards, str | Puzzle | Mapping) or (is_cells and not holds_objects):
        raise TypeError("solve takes many boards; put a single one in a list")
    return not (isinstance(boards, list | tuple | np.ndarray) or is_column(boards))


def usual_ends(start: Any, goal: Any) -> tuple[Ends, Ends]:
    return Ends("start", start, are_starts=True), Ends("goal", goal, are_starts=False)


def push(puzzles: Puzzles, item: Any) -> bool:
    """Adds a board or a `Puzzle`. Returns whether more are wanted."""
    if not isinstance(item, Puzzle):
        return puzzles.push(item)
    ends = item.start, item.goal
    with_path = None if item.with_path is None else bool(item.with_path)
    return puzzles.push(item.board, str(item.id), *ends, item.attempt, with_path)


def _filled(puzzles: Puzzles, items: Iterable[Any]) -> Iterator[Puzzles]:
    """Pushes the items, and yields `puzzles` whenever they make a batch for the job to take."""
    try:
        yield from (puzzles for item in items if not push(puzzles, item))
    except Exception:
        yield puzzles
        raise
    yield puzzles


def answers_to(
    backend: Backend, source: Iterator[Part | Puzzles] | Inbox, first_index: int = 0
) -> Steps[None]:
    with backend.job(source, first_index) as job:
        yield from job


def _one_at_a_time(backend: Backend, puzzles: Puzzles, source: Iterable[Any]) -> Steps[None]:
    for index, item in enumerate(source):
        push(puzzles, item)
        yield from answers_to(backend, iter([puzzles]), index)


def _reading_ahead(backend: Backend, puzzles: Puzzles, source: Iterable[Any]) -> Steps[None]:
    errors: list[BaseException] = []

    def read() -> None:
        try:
            all(push(puzzles, item) for item in source)
        except BaseException as error:
            errors.append(error)
        finally:
            puzzles.close()

    reader = threading.Thread(target=read, name="blockmove-read-ahead", daemon=True)
    try:
        with backend.job(puzzles) as job:
            reader.start()
            yield from job
    finally:
        may_wait = backend.waker is None and reader is not threading.current_thread()
        if may_wait and reader.is_alive():
            reader.join(_SECONDS_TO_AWAIT_THE_SOURCE)
    if errors:
        raise errors[0]
