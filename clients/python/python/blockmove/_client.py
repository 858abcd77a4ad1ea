"""Solves on workers, through the Rust client."""

from collections.abc import Generator, Iterable

import numpy as np
from numpy.typing import NDArray

from blockmove._arrays import Goals, ManyBoards, Starts, move_counts_on, shortest_paths_on
from blockmove._backend import finish
from blockmove._connected import Connected, Metadata
from blockmove._moves import Paths
from blockmove._solve import each_answer, solve_on
from blockmove._types import Answer, Board, Goal, Puzzle, Start


class Client(Connected):
    """Solves boards on one or more workers, and resends what a broken stream left unanswered.

    After a fork it connects anew. It pickles as its settings, which include any token and key.

    Args:
        servers: Workers or load balancers, each `HOST:PORT`, `http://HOST:PORT`,
            `https://HOST:PORT`, `dns:///HOST:PORT` or `unix:PATH`.
        token: A bearer token.
        tls_ca: The authority to trust instead of the system's.
        tls_cert: A client certificate, for mutual TLS.
        tls_key: Its private key.
        tls_name: The name to expect in a worker's certificate instead of the URL's host.
        gzip: Whether to compress requests and responses.
        streams: How many streams to keep under way; by default four for each worker, and more
            for one that is far away or has many cores.
        retry_for: For how many seconds a batch may keep failing before `solve` gives up.
        timeout: For how many seconds one call may run before it raises `SolveError`.
        metadata: Sent with every call, such as `{"x-request-id": "job-7"}`; a dict or pairs. A
            call's own `metadata` is added to it, and replaces any of the same name.
    """

    def solve(
        self,
        boards: Iterable[Board | Puzzle | None],
        *,
        start: Start | None = None,
        goal: Goal | None = None,
        with_path: bool = False,
        invert: bool = False,
        read_ahead: bool = True,
        metadata: Metadata = None,
    ) -> Generator[Answer, None, None]:
        """Like `blockmove.solve`, on the workers.

        Raises:
            SolveError: The workers refused the work, or none could be reached.
            BaseException: Whatever `boards` raised, after the answers to the boards before it.
        """
        backend = self._backend(metadata)
        return each_answer(solve_on(backend, boards, start, goal, with_path, invert, read_ahead))

    def move_counts(
        self,
        boards: ManyBoards,
        starts: Starts = None,
        goals: Goals = None,
        *,
        invert: bool = False,
        metadata: Metadata = None,
    ) -> NDArray[np.int32]:
        """Like `blockmove.move_counts`, on the workers.

        Raises:
            SolveError: The workers refused the work, or none could be reached.
        """
        return finish(move_counts_on(self._backend(metadata), boards, starts, goals, invert))

    def shortest_paths(
        self,
        boards: ManyBoards,
        starts: Starts = None,
        goals: Goals = None,
        *,
        invert: bool = False,
        metadata: Metadata = None,
    ) -> Paths:
        """Like `blockmove.shortest_paths`, on the workers. It raises as `move_counts` does."""
        return finish(shortest_paths_on(self._backend(metadata), boards, starts, goals, invert))

    def close(self) -> None:
        """Ends the calls that are under way, and the connections."""
        self._connection.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
