"""A pool of threads for as long as its owner needs one. Python's own pool takes no more work once
the main thread has ended, although an event loop on another thread may go on."""

import os
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from threading import Semaphore, Thread
from typing import Any, TypeVar

Result = TypeVar("Result")
Tasks = SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]
"""None tells every thread to end."""

_MOST_THREADS = min(32, (os.cpu_count() or 1) + 4)


class Threads:
    def __init__(self, name: str) -> None:
        self._name, self._idle, self._unstarted = name, Semaphore(0), Semaphore(_MOST_THREADS)
        self._tasks: Tasks = SimpleQueue()
        self.close = weakref.finalize(self, self._tasks.put, None)
        """The threads end after the tasks that they have been given."""

    def submit(self, task: Callable[[], Result]) -> Future[Result]:
        if not self._idle.acquire(blocking=False) and self._unstarted.acquire(blocking=False):
            arguments = self._tasks, self._idle
            Thread(target=_work, args=arguments, name=self._name, daemon=True).start()
        future: Future[Result] = Future()
        self._tasks.put((future, task))
        return future


def _work(tasks: Tasks, idle: Semaphore) -> None:
    while _run(tasks.get()):
        idle.release()
    tasks.put(None)


def _run(item: tuple[Future[Any], Callable[[], Any]] | None) -> bool:
    """A function of its own, so that an idle thread keeps nothing of its last task alive."""
    if item is None:
        return False
    future, task = item
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(task())
        except BaseException as error:
            future.set_exception(error)
    return True
