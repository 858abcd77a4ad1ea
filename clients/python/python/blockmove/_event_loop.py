"""Runs a call, and reads an async source, without holding up the event loop."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from threading import Thread
from time import monotonic
from typing import Any

from blockmove._backend import Backend, Steps
from blockmove._engine import Answers, DueCallbacks, Inbox, Puzzles, callback_queue
from blockmove._solve import push
from blockmove._threads import Threads

_SECONDS_PER_TIME_SLICE = 0.002


class TimeSlice:
    """Lets other tasks run during a loop whose awaits may never suspend."""

    def __init__(self) -> None:
        self._end = monotonic() + _SECONDS_PER_TIME_SLICE

    def is_over(self) -> bool:
        return monotonic() > self._end

    async def renew(self) -> None:
        await asyncio.sleep(0)
        self._end = monotonic() + _SECONDS_PER_TIME_SLICE


def _call_each(callbacks: DueCallbacks) -> None:
    for callback in callbacks:
        # It fails once its loop is closed, and then nothing waits for it.
        with suppress(RuntimeError):
            callback()


class Stepper:
    """Runs each step of a call on one of a few threads, since a step may convert many boards. No
    step waits for a worker, so any number of calls can share them."""

    def __init__(self) -> None:
        self._threads = Threads("blockmove-aio")
        self._is_closed = False
        self._notifier, due = callback_queue()
        Thread(target=_call_each, args=[due], name="blockmove-aio-wake", daemon=True).start()

    async def run(
        self,
        backend: Backend,
        call: Callable[[Backend], Steps[None]],
        after_step: Callable[[], None] = lambda: None,
    ) -> AsyncGenerator[Answers, None]:
        """Takes a step only when asked for one. Closing or cancelling it cancels the call's job."""
        loop, is_due = asyncio.get_running_loop(), asyncio.Event()
        waker = self._notifier.waker(partial(loop.call_soon_threadsafe, is_due.set))

        def begin() -> Steps[None]:
            yield from call(replace(backend, waker=waker))

        steps = begin()
        step = self._start(steps)
        try:
            while (answers := await asyncio.wrap_future(step)) is not None:
                after_step()
                yield answers
                if not self._is_closed:
                    await is_due.wait()
                is_due.clear()
                step = self._start(steps)
        finally:
            # A generator cannot be closed while a thread is running it.
            step.add_done_callback(lambda _: steps.close())

    def _start(self, steps: Steps[None]) -> Future[Answers | None]:
        if self._is_closed:
            raise ValueError("the client is closed")
        return self._threads.submit(partial(next, steps, None))

    def close(self) -> None:
        """Close the connection first, which wakes the calls that are waiting. Each then raises."""
        self._is_closed = True
        self._threads.close()
        self._notifier.close()


class Feeder:
    """Reads an async source into a job's inbox, on a task of its own. Boards that are ready go
    together, none waits for more, and the reading pauses at a full batch that has no room."""

    def __init__(self, puzzles: Puzzles, source: AsyncIterable[Any]) -> None:
        self.inbox, self._puzzles = Inbox(), puzzles
        self._is_all_sent = asyncio.Event()
        self._is_all_sent.set()
        self._task = asyncio.create_task(self._read(source))
        self._task.add_done_callback(lambda _: self.offer())

    async def _read(self, source: AsyncIterable[Any]) -> None:
        time_slice = TimeSlice()
        async for item in source:
            has_room = push(self._puzzles, item)
            if self._is_all_sent.is_set():
                self._is_all_sent.clear()
                # It runs as soon as this task suspends.
                asyncio.get_running_loop().call_soon(self.offer)
            if not has_room:
                await self._is_all_sent.wait()
            elif time_slice.is_over():
                await time_slice.renew()

    def offer(self) -> None:
        """Sends the waiting puzzles if there is room. Call it after each of the job's steps too."""
        if self.inbox.offer(self._puzzles):
            self._is_all_sent.set()
            if self._task.done():
                self.inbox.close()

    async def __aenter__(self) -> "Feeder":
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """Stops the reading; or, after the last answer, raises what the source did."""
        if kind is None:
            await self._task
        else:
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)
