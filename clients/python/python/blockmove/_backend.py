"""Where a call is solved: on threads that last as long as it does, or on workers."""

import _thread
import inspect
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from blockmove._engine import Answers, Connection, Inbox, Job, Part, Puzzles, Rules, Waker

if TYPE_CHECKING:
    from grpc import StatusCode

Result = TypeVar("Result")
Steps = Generator[Answers, None, Result]
"""A call, which yields each time that it has asked its job for answers. `finish` runs one on this
thread, and `blockmove.aio` runs the same one a step at a time."""


def finish(steps: Steps[Result]) -> Result:
    try:
        while True:
            next(steps)
    except StopIteration as end:
        result: Result = end.value
        return result
    finally:
        steps.close()


def has_real_threads() -> bool:
    """gevent and eventlet replace threads with greenlets, none of which runs while one waits for
    the engine."""
    return inspect.isbuiltin(_thread.get_ident)


class SolveError(Exception):
    """The workers could not finish. The first `answered` answers were yielded before it."""

    def __init__(self, cause: str, code: "StatusCode", answered: int = 0) -> None:
        super().__init__(cause, code, answered)
        self.cause, self.code, self.answered = cause, code, answered

    def __str__(self) -> str:
        return f"stopped after {self.answered} puzzles were answered: {self.cause}"


def solve_error(cause: str, code: int, answered: int) -> SolveError:
    """The engine calls this, with the number of gRPC's status."""
    # Only an error needs grpcio, which is slow to import.
    from grpc import StatusCode

    return SolveError(cause, {status.value[0]: status for status in StatusCode}[code], answered)


@dataclass(frozen=True)
class Backend:
    threads: int | None = None
    connection: Connection | None = None
    waker: Waker | None = None
    """If set, a job never blocks: its answers may be empty, and this says when to ask again."""

    def __post_init__(self) -> None:
        if self.threads is not None and self.threads < 1:
            raise ValueError("threads must be at least 1")

    def rules(self, invert: bool) -> Rules:
        return Rules(self.connection is not None, bool(invert))

    def job(
        self, source: Iterator[Part | Puzzles] | Puzzles | Inbox, first_index: int = 0
    ) -> "closing[Job]":
        return closing(Job(source, first_index, self.threads, self.connection, self.waker))
