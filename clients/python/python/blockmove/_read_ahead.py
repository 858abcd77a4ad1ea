"""Cuts an iterable into batches on a thread of its own, and keeps a few of them under way."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from blockmove._backend import Backend
from blockmove._cells import push
from blockmove._engine import BATCH_BYTES, Answers, Batch, Stop


def solve_iterable(
    backend: Backend, new_batch: Callable[[], Batch], source: Iterable[Any]
) -> Generator[Answers, None, None]:
    with backend.pool() as (threads, stop):
        yield from _ReadAhead(backend, new_batch, threads, stop).answers(source)


class _ReadAhead:
    """A thread fills the open batch and starts it when it is full. The caller starts it sooner when
    it has nothing else to wait for, so a slow source never holds an answer back."""

    def __init__(
        self,
        backend: Backend,
        new_batch: Callable[[], Batch],
        threads: ThreadPoolExecutor,
        stop: Stop,
    ) -> None:
        self._backend, self._new_batch = backend, new_batch
        self._threads, self._stop = threads, stop
        self._changed = threading.Condition()
        self._open = new_batch()
        self._under_way: deque[Future[Answers]] = deque()
        self._exhausted = False
        self._source_error: BaseException | None = None

    def answers(self, source: Iterable[Any]) -> Generator[Answers, None, None]:
        threading.Thread(target=self._fill, args=(source,), daemon=True).start()
        try:
            while batch := self._next_batch():
                yield batch.result()
            if self._source_error is not None:
                raise self._source_error
        finally:
            self._stop.set()
            with self._changed:
                self._changed.notify_all()

    def _next_batch(self) -> Future[Answers] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._under_way or self._open or self._exhausted)
            if not self._under_way and self._open:
                self._start()
            self._changed.notify_all()
            return self._under_way.popleft() if self._under_way else None

    def _fill(self, source: Iterable[Any]) -> None:
        try:
            for item in source:
                with self._changed:
                    batch = self._open
                    if not batch:
                        self._changed.notify_all()
                    is_full = push(batch, item) >= BATCH_BYTES
                    while is_full and batch is self._open and not self._stop.is_set():
                        if len(self._under_way) < self._backend.most_under_way():
                            self._start()
                        else:
                            self._changed.wait()
                if self._stop.is_set():
                    return
        except BaseException as error:
            self._source_error = error
        finally:
            with self._changed:
                self._exhausted = True
                self._changed.notify_all()

    def _start(self) -> None:
        batch, self._open = self._open, self._new_batch()
        solving = self._threads.submit(batch.solve, self._backend.connection, self._stop)
        self._under_way.append(solving)
