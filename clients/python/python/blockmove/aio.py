"""`Client`, for asyncio."""

from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable
from contextlib import AsyncExitStack, aclosing
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blockmove._arrays import Goals, ManyBoards, Starts, move_counts_on, shortest_paths_on
from blockmove._backend import Backend, Result, Steps, has_real_threads
from blockmove._connected import Connected, Metadata
from blockmove._engine import Answers, Puzzles
from blockmove._event_loop import Feeder, Stepper, TimeSlice
from blockmove._moves import Paths
from blockmove._solve import answers_to, is_stream, push, solve_on, usual_ends
from blockmove._types import Answer, Board, Goal, Puzzle, Start

__all__ = ["Client"]


class Client(Connected):
    """Like `blockmove.Client`, with the same settings and errors. Any number of calls may share it.
    They do not block the event loop, and cancelling one stops its work on the workers.

    Boards are read while a call runs, so do not change an array until its call is over.
    """

    def _open(self) -> None:
        if not has_real_threads():
            raise RuntimeError(
                "aio.Client needs real threads, and gevent or eventlet has replaced them; use "
                "blockmove.Client, or monkey.patch_all(thread=False)"
            )
        super()._open()
        self._stepper = Stepper()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_stepper"}

    async def move_counts(
        self,
        boards: ManyBoards,
        starts: Starts = None,
        goals: Goals = None,
        *,
        invert: bool = False,
        metadata: Metadata = None,
    ) -> NDArray[np.int32]:
        """Like `blockmove.move_counts`, on the workers."""
        return await self._finish(metadata, move_counts_on, boards, starts, goals, invert)

    async def shortest_paths(
        self,
        boards: ManyBoards,
        starts: Starts = None,
        goals: Goals = None,
        *,
        invert: bool = False,
        metadata: Metadata = None,
    ) -> Paths:
        """Like `blockmove.shortest_paths`, on the workers."""
        return await self._finish(metadata, shortest_paths_on, boards, starts, goals, invert)

    async def solve(
        self,
        boards: Iterable[Board | Puzzle | None] | AsyncIterable[Board | Puzzle | None],
        *,
        start: Start | None = None,
        goal: Goal | None = None,
        with_path: bool = False,
        invert: bool = False,
        read_ahead: bool = True,
        metadata: Metadata = None,
    ) -> AsyncGenerator[Answer, None]:
        """Like `blockmove.solve`, on the workers, for `async for`. `aclose` cancels the work.

        It reads a few batches ahead: an async iterable on a task of its own, and a plain iterator
        on a thread, so that may block. With `read_ahead=False` an item of either is taken in your
        task when you ask for its answer, and is solved alone.
        """
        backend, time_slice = self._backend(metadata), TimeSlice()

        def empty_batch() -> Puzzles:
            starts, goals = usual_ends(start, goal)
            return Puzzles(backend.rules(invert), starts.single(), goals.single(), bool(with_path))

        async with AsyncExitStack() as stack:
            if is_stream(boards) and not read_ahead:
                pieces = self._one_at_a_time(backend, empty_batch(), boards)
            elif isinstance(boards, AsyncIterable):
                feeder = await stack.enter_async_context(Feeder(empty_batch(), boards))
                call = partial(answers_to, source=feeder.inbox)
                pieces = self._stepper.run(backend, call, after_step=feeder.offer)
            else:
                pieces = self._stepper.run(
                    backend, lambda on: solve_on(on, boards, start, goal, with_path, invert, True)
                )
            stack.push_async_callback(pieces.aclose)
            async for answers in pieces:
                for answer in answers:
                    yield answer
                    if time_slice.is_over():
                        await time_slice.renew()

    async def close(self) -> None:
        """Ends the calls that are under way, and the connections."""
        self._connection.close()
        self._stepper.close()

    async def __aenter__(self) -> "Client":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _finish(
        self, metadata: Metadata, call: Callable[..., Steps[Result]], *arguments: Any
    ) -> Result:
        backend, results = self._backend(metadata), []

        def keep_result(on: Backend) -> Steps[None]:
            results.append((yield from call(on, *arguments)))

        async for _ in self._stepper.run(backend, keep_result):
            pass
        return results[0]

    async def _one_at_a_time(
        self, backend: Backend, puzzles: Puzzles, source: Iterable[Any] | AsyncIterable[Any]
    ) -> AsyncGenerator[Answers, None]:
        index = 0
        async for item in source if isinstance(source, AsyncIterable) else _as_async(source):
            push(puzzles, item)
            call = partial(answers_to, source=iter([puzzles]), first_index=index)
            async with aclosing(self._stepper.run(backend, call)) as pieces:
                async for answers in pieces:
                    yield answers
            index += 1


async def _as_async(items: Iterable[Any]) -> AsyncGenerator[Any, None]:
    for item in items:
        yield item
