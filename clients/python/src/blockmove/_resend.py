"""Sees one batch through: picks a worker, and resends what a broken stream left unanswered."""

import itertools
import math
import random
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import grpc

from blockmove.v1 import solver_pb2 as pb

_METHOD = f"/{pb.DESCRIPTOR.services_by_name['SolverService'].full_name}/SolveBatch"
_FIRST_PAUSE, _LONGEST_PAUSE, _AVOID_FOR = 0.02, 1.0, 5.0
# A generator of its own, so that retries do not disturb a caller's seeded `random`.
_JITTER = random.Random()
# Proxies turn a lost worker into any of these.
_WORTH_RESENDING = {
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.UNKNOWN,
    grpc.StatusCode.ABORTED,
}


class SolveError(Exception):
    """The workers could not finish. The first `answered` answers were yielded before it."""

    def __init__(self, cause: str, code: grpc.StatusCode, answered: int = 0) -> None:
        super().__init__(cause, code, answered)
        self.cause, self.code, self.answered = cause, code, answered

    def __str__(self) -> str:
        return f"stopped after {self.answered} puzzles were answered: {self.cause}"


class Cancellation:
    """Stops the streams of one `solve`."""

    def __init__(self) -> None:
        self.requested = threading.Event()
        self.calls: set[Any] = set()

    def cancel(self) -> None:
        self.requested.set()
        for call in self.calls.copy():
            call.cancel()


@dataclass
class Worker:
    url: str
    channel: grpc.Channel
    failed_at: float = -math.inf


class Fleet:
    def __init__(self, workers: list[Worker], token: str | None, retry_for: float) -> None:
        self.workers = workers
        self._metadata = None if token is None else (("authorization", f"Bearer {token}"),)
        self._retry_for = retry_for
        self._turns = itertools.count()

    def _pick(self) -> Worker:
        """The next worker in turn that has not failed lately, or else the one that failed first."""
        first, long_ago = next(self._turns) % len(self.workers), time.monotonic() - _AVOID_FOR
        in_turn = self.workers[first:] + self.workers[:first]
        return min(in_turn, key=lambda worker: max(worker.failed_at, long_ago))

    def solve(
        self, puzzles: Sequence[bytes], cancellation: Cancellation
    ) -> tuple[list[pb.Answer], SolveError | None]:
        """All the answers, or a gapless run of them and the reason for the rest."""
        answers: list[pb.Answer] = []
        tries, internals, failing_since = 0, 0, 0.0
        while len(answers) < len(puzzles) and not cancellation.requested.is_set():
            worker, before = self._pick(), len(answers)
            code, details = self._stream(worker, puzzles[before:], answers, cancellation)
            if len(answers) == len(puzzles):
                worker.failed_at = -math.inf
                break
            worker.failed_at = time.monotonic()
            if len(answers) > before or tries == 0:
                tries, internals, failing_since = 0, 0, worker.failed_at
            tries += 1

            # grpcio reports a proxy's reset as INTERNAL, but it is no fault of the puzzles.
            is_broken = code in _WORTH_RESENDING or "RST_STREAM" in details
            internals += code == grpc.StatusCode.INTERNAL and not is_broken
            cause = f"{worker.url}: {code.name}: {details}"
            if not (is_broken or (code == grpc.StatusCode.INTERNAL and internals == 1)):
                return answers, SolveError(cause, code)
            if worker.failed_at - failing_since >= self._retry_for and tries >= len(self.workers):
                return answers, SolveError(f"no worker could be reached; last, {cause}", code)
            pause = min(_FIRST_PAUSE * 2 ** min(tries - 1, 8), _LONGEST_PAUSE)
            cancellation.requested.wait(pause * _JITTER.uniform(0.5, 1))
        return answers, None

    def _stream(
        self,
        worker: Worker,
        puzzles: Sequence[bytes],
        answers: list[pb.Answer],
        cancellation: Cancellation,
    ) -> tuple[grpc.StatusCode, str]:
        """Adds to `answers`. Returns why any are still missing."""
        # The generated stub would take only messages, and the request is encoded already. A
        # stream of one request is a unary request on the wire, and that needs no extra thread.
        method: Any = worker.channel.unary_stream(
            _METHOD, response_deserializer=pb.SolveBatchResponse.FromString
        )
        call, first = method(b"".join(puzzles), metadata=self._metadata), len(answers)
        cancellation.calls.add(call)
        try:
            for response in call:
                group = response.answers
                if group and group[-1].index != len(answers) - first + len(group) - 1:
                    call.cancel()
                    return grpc.StatusCode.DATA_LOSS, "an answer is out of order"
                answers.extend(group)
        except grpc.RpcError as error:
            return error.code(), error.details() or ""
        finally:
            cancellation.calls.discard(call)
        return grpc.StatusCode.UNAVAILABLE, "the stream ended with answers still owed"
