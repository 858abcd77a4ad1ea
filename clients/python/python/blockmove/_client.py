"""Solves on workers, through the Rust client."""

import os
from collections.abc import Generator, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blockmove._arrays import Goals, ManyBoards, Starts, move_counts_on, shortest_paths_on
from blockmove._backend import Backend
from blockmove._engine import Connection
from blockmove._moves import Paths
from blockmove._solve import solve_on
from blockmove._types import Answer, Board, Goal, Puzzle, Start

Pem = bytes | str | os.PathLike[str]
"""PEM text as bytes, or the path of a file that holds it."""


def _read(pem: Pem) -> bytes:
    return pem if isinstance(pem, bytes) else Path(pem).read_bytes()


class Client:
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
    """

    def __init__(
        self,
        servers: str | Sequence[str] = "127.0.0.1:50051",
        *,
        token: str | None = None,
        tls_ca: Pem | None = None,
        tls_cert: Pem | None = None,
        tls_key: Pem | None = None,
        tls_name: str | None = None,
        gzip: bool = False,
        streams: int | None = None,
        retry_for: float = 10.0,
        timeout: float | None = None,
    ) -> None:
        urls = [servers] if isinstance(servers, str) else list(servers)
        if not urls or (streams is not None and streams < 1):
            raise ValueError("give at least one server, and at least one stream")
        if (tls_cert is None) != (tls_key is None):
            raise ValueError("tls_cert and tls_key go together")
        token = None if token is None else token.strip()
        self._connect = partial(
            Connection,
            urls,
            token=token,
            tls_ca=None if tls_ca is None else _read(tls_ca),
            tls_identity=(_read(tls_cert), _read(tls_key)) if tls_cert and tls_key else None,
            tls_name=tls_name,
            gzip=bool(gzip),
            streams=streams,
            retry_for=retry_for,
            timeout=timeout,
        )
        self._connection = self._connect()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_connection"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._connection = self._connect()

    def _backend(self) -> Backend:
        if not self._connection.is_ours():
            self._connection = self._connect()
        return Backend(connection=self._connection)

    def solve(
        self,
        boards: Iterable[Board | Puzzle | None],
        *,
        start: Start | None = None,
        goal: Goal | None = None,
        with_path: bool = False,
        invert: bool = False,
        read_ahead: bool = True,
    ) -> Generator[Answer, None, None]:
        """As `blockmove.solve`, on the workers.

        Raises:
            SolveError: The workers refused the work, or none could be reached.
            BaseException: Whatever `boards` raised, after the answers to the boards before it.
        """
        return solve_on(self._backend(), boards, start, goal, with_path, invert, read_ahead)

    def move_counts(
        self,
        boards: ManyBoards,
        starts: Starts = None,
        goals: Goals = None,
        *,
        invert: bool = False,
    ) -> NDArray[np.int32]:
        """As `blockmove.move_counts`, on the workers.

        Raises:
            SolveError: The workers refused the work, or none could be reached.
        """
        return move_counts_on(self._backend(), boards, starts, goals, invert)

    def shortest_paths(
        self,
        boards: ManyBoards,
        starts: Starts = None,
        goals: Goals = None,
        *,
        invert: bool = False,
    ) -> Paths:
        """As `blockmove.shortest_paths`, on the workers. It raises as `move_counts` does."""
        return shortest_paths_on(self._backend(), boards, starts, goals, invert)

    def close(self) -> None:
        """Ends the calls that are under way, and the connections."""
        self._connection.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
