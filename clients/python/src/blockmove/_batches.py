"""Cuts puzzles into batches, keeps a few under way, and yields their answers in order."""

import threading
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from blockmove._resend import Cancellation, Fleet, SolveError
from blockmove._types import Answer
from blockmove._wire import Encoded, Invalid, Packed, unpack
from blockmove.v1 import solver_pb2 as pb

_BATCH_BYTES = 512 << 10

_Batch = tuple[list[Encoded | Invalid], Future[tuple[list[pb.Answer], SolveError | None]]]


class Batches:
    """A thread fills the open batch and sends it when it is full. The caller sends it sooner when
    it has nothing else to wait for, so a slow source never holds an answer back."""

    def __init__(self, fleet: Fleet, streams: int) -> None:
        self._fleet, self._streams = fleet, streams
        self._senders = ThreadPoolExecutor(streams, "blockmove")
        self._cancellation = Cancellation()
        self._changed = threading.Condition()
        self._open: list[Encoded | Invalid] = []
        self._weight = 0
        self._under_way: deque[_Batch] = deque()
        self._exhausted = False
        self._source_error: BaseException | None = None

    def answers(self, source: Iterator[Packed]) -> Generator[Answer, None, None]:
        threading.Thread(target=self._fill, args=(source,), daemon=True).start()
        index = 0
        try:
            while batch := self._next_batch():
                puzzles, future = batch
                answers, error = future.result()
                received = iter(answers)
                for puzzle in puzzles:
                    if isinstance(puzzle, Invalid):
                        yield Answer(
                            index, puzzle.id, "invalid", reason=puzzle.reason, error=str(puzzle)
                        )
                    elif (answer := next(received, None)) is not None:
                        yield unpack(index, puzzle, answer)
                    else:
                        assert error is not None
                        raise SolveError(error.cause, error.code, index)
                    index += 1
            if self._source_error is not None:
                raise self._source_error
        finally:
            with self._changed:
                self._cancellation.cancel()
                self._changed.notify_all()
            self._senders.shutdown(wait=False, cancel_futures=True)

    def _next_batch(self) -> _Batch | None:
        with self._changed:
            self._changed.wait_for(lambda: self._under_way or self._open or self._exhausted)
            if not self._under_way and self._open:
                self._send()
            self._changed.notify_all()
            return self._under_way.popleft() if self._under_way else None

    def _fill(self, source: Iterator[Packed]) -> None:
        stopped = self._cancellation.requested.is_set
        try:
            for puzzles, weight in source:
                with self._changed:
                    self._open += puzzles
                    self._weight += weight
                    if len(self._open) == len(puzzles):
                        self._changed.notify_all()
                    while self._weight >= _BATCH_BYTES and not stopped():
                        if len(self._under_way) < self._streams:
                            self._send()
                        else:
                            self._changed.wait()
                if stopped():
                    return
        except BaseException as error:
            self._source_error = error
        finally:
            with self._changed:
                self._exhausted = True
                self._changed.notify_all()

    def _send(self) -> None:
        valid = [puzzle[0] for puzzle in self._open if not isinstance(puzzle, Invalid)]
        future = self._senders.submit(self._fleet.solve, valid, self._cancellation)
        self._under_way.append((self._open, future))
        self._open, self._weight = [], 0
