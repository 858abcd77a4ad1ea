"""An `Answer` for each board."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blockmove._backend import Backend, report
from blockmove._cells import cell_bytes, is_numeric
from blockmove._engine import Answers, Batch, Stop, stack_batch_length
from blockmove._read_ahead import solve_iterable
from blockmove._types import Answer, Board, Goal, Puzzle, Start

_MOST_PUZZLES_PER_JOB = 4096


def solve(
    boards: Iterable[Board | Puzzle | None],
    *,
    start: Start | None = None,
    goal: Goal | None = None,
    with_path: bool = False,
    threads: int | None = None,
) -> Generator[Answer, None, None]:
    """Lazily yields one answer for each board, in order and in bounded memory.

    `boards` is any iterable, a 3-D array, or a column of pandas, Polars or Arrow. It is read on
    another thread, a few batches ahead. A bad board gets an invalid answer, and the rest go on.
    Closing the generator cancels the work. `threads` is one for each core by default.

    Raises:
        BaseException: Whatever `boards` raised, after the answers to the boards before it.
    """
    return solve_on(Backend.in_process(threads), boards, start, goal, with_path)


def solve_on(
    backend: Backend, boards: Any, start: Start | None, goal: Goal | None, with_path: bool
) -> Generator[Answer, None, None]:
    if isinstance(boards, str | Puzzle) or (
        isinstance(boards, np.ndarray) and boards.ndim != 3 and boards.dtype.kind not in "OU"
    ):
        raise TypeError("solve takes many boards; put a single one in a list")
    if hasattr(boards, "columns"):
        raise TypeError("solve takes one column of boards; give a whole table to add_answers")
    new_batch = partial(Batch, start, goal, bool(with_path), backend.connection is not None)
    if is_numeric(boards, 3):
        return _one_by_one(_solve_stack(backend, new_batch, boards, bool(with_path)))
    if type(boards).__module__.startswith(("polars", "pyarrow")):
        from blockmove._arrow import column_of, solve_columns

        return _one_by_one(solve_columns(backend, new_batch, column_of(boards)))
    return _one_by_one(solve_iterable(backend, new_batch, boards))


def _solve_stack(
    backend: Backend, new_batch: Callable[[], Batch], stack: NDArray[Any], with_path: bool
) -> Generator[Answers, None, None]:
    def work(part: slice, stop: Stop) -> Answers:
        batch = new_batch()
        batch.extend((cell_bytes(stack[part]), stack[part]), None, None, None)
        return batch.solve(backend.connection, stop)

    count, height, width = stack.shape
    longest = min(_MOST_PUZZLES_PER_JOB, stack_batch_length(height, width, False, with_path))
    return backend.map(work, backend.slices(count, longest))


def _one_by_one(batches: Generator[Answers, None, None]) -> Generator[Answer, None, None]:
    index = 0
    with closing(batches):
        for answers in batches:
            answers.first_index = index
            yield from answers
            report(answers, index)
            index += answers.taken
