"""Runs the engine's jobs on threads, in order. The threads last for one call, so a fork is safe."""

import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from blockmove._engine import MOST_STREAMS, Answers, Connection, Stop, cores

if TYPE_CHECKING:
    from grpc import StatusCode

Job = TypeVar("Job")
Result = TypeVar("Result")


class SolveError(Exception):
    """The workers could not finish. The first `answered` answers were yielded before it."""

    def __init__(self, cause: str, code: "StatusCode", answered: int = 0) -> None:
        super().__init__(cause, code, answered)
        self.cause, self.code, self.answered = cause, code, answered

    def __str__(self) -> str:
        return f"stopped after {self.answered} puzzles were answered: {self.cause}"


def raise_failure(failure: tuple[str, int] | None, answered: int) -> None:
    if failure is not None:
        # Only an error needs grpcio, which is slow to import.
        from grpc import StatusCode

        cause, number = failure
        raise SolveError(cause, {code.value[0]: code for code in StatusCode}[number], answered)


def report(answers: Answers, first_index: int) -> None:
    """Passes on what went wrong in a batch, once its answers have been taken."""
    for note in answers.notes:
        warnings.warn(note, stacklevel=3)
    raise_failure(answers.failure, first_index + answers.taken)


@dataclass(frozen=True)
class Backend:
    """Where a call is solved: on threads of this process, or on workers."""

    threads: int
    connection: Connection | None = None

    @staticmethod
    def in_process(threads: int | None) -> "Backend":
        if threads is not None and threads < 1:
            raise ValueError("threads must be at least 1")
        return Backend(threads or cores())

    @staticmethod
    def on_workers(connection: Connection) -> "Backend":
        return Backend(MOST_STREAMS, connection)

    def most_under_way(self) -> int:
        """With workers it grows as their names are looked up."""
        return self.connection.streams() if self.connection else 2 * self.threads

    def slices(self, count: int, longest: int) -> Iterator[slice]:
        """Cuts `count` puzzles into jobs, enough of them for every thread."""
        length = max(1, min(longest, -(-count // self.most_under_way())))
        return (slice(first, min(first + length, count)) for first in range(0, count, length))

    @contextmanager
    def pool(self) -> Iterator[tuple[ThreadPoolExecutor, Stop]]:
        """An exception, such as Ctrl-C or a generator's closing, stops the jobs at once."""
        threads, stop = ThreadPoolExecutor(self.threads, "blockmove"), Stop()
        try:
            yield threads, stop
        except BaseException:
            stop.set()
            threads.shutdown(wait=False, cancel_futures=True)
            raise
        threads.shutdown()

    def map(
        self, work: Callable[[Job, Stop], Result], jobs: Iterable[Job]
    ) -> Generator[Result, None, None]:
        under_way: deque[Future[Result]] = deque()
        with self.pool() as (threads, stop):
            for job in jobs:
                under_way.append(threads.submit(work, job, stop))
                if len(under_way) >= self.most_under_way():
                    yield under_way.popleft().result()
            while under_way:
                yield under_way.popleft().result()
