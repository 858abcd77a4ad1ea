"""The client's settings and connections."""

import os
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path

import grpc
import numpy as np

from blockmove._batches import Batches
from blockmove._resend import Fleet, Worker
from blockmove._types import Answer, Board, Goal, Puzzle, Start
from blockmove._wire import Defaults, pack_all

Pem = bytes | str | os.PathLike[str]
"""PEM text as bytes, or the path of a file that holds it."""

_STREAMS_A_SERVER = 4
_CHANNEL_OPTIONS: list[tuple[str, int | str]] = [
    # One path can be far longer than gRPC's default of 4 MiB.
    ("grpc.max_receive_message_length", -1),
    # Find a hung worker, and a restarted one, within seconds.
    ("grpc.keepalive_time_ms", 5000),
    ("grpc.keepalive_timeout_ms", 5000),
    ("grpc.http2.ping_timeout_ms", 5000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),
    # Use every address of a name, such as a headless service's.
    ("grpc.lb_policy_name", "round_robin"),
]


def _read(pem: Pem | None) -> bytes | None:
    return pem if pem is None or isinstance(pem, bytes) else Path(pem).read_bytes()


class Client:
    """Solves boards on one or more workers, and resends what a broken stream left unanswered.

    Make it after any fork, since gRPC's channels do not survive one.

    Args:
        servers: Workers or load balancers, each `HOST:PORT`, `http://HOST:PORT`,
            `https://HOST:PORT` or `unix:PATH`.
        token: A bearer token.
        tls_ca: The authority to trust instead of gRPC's own roots.
        tls_cert: A client certificate, for mutual TLS.
        tls_key: Its private key.
        tls_name: The name to expect in a worker's certificate instead of the URL's host.
        gzip: Whether to compress requests and responses.
        streams: How many streams to keep under way; by default four for each server.
        retry_for: For how many seconds a batch may keep failing before `solve` gives up.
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
    ) -> None:
        urls = [servers] if isinstance(servers, str) else list(servers)
        self._streams = _STREAMS_A_SERVER * len(urls) if streams is None else streams
        if not urls or self._streams < 1:
            raise ValueError("give at least one server, and at least one stream")
        if (tls_cert is None) != (tls_key is None):
            raise ValueError("tls_cert and tls_key go together")
        token = None if token is None else token.strip()
        if token is not None and not (token.isascii() and token.isprintable()):
            raise ValueError("the token must be visible ASCII")
        wants_tls = any(option is not None for option in (tls_ca, tls_cert, tls_name))
        options = _CHANNEL_OPTIONS + (
            [("grpc.ssl_target_name_override", tls_name)] if tls_name else []
        )
        compression = grpc.Compression.Gzip if gzip else None

        def connect(url: str) -> grpc.Channel:
            target = url
            if url.startswith(("http://", "https://")):
                target = url.split("://", 1)[1].rstrip("/")
            if wants_tls and url.startswith("http://"):
                raise ValueError(f"TLS options need an https:// URL, not {url!r}")
            if not (wants_tls or url.startswith("https://")):
                return grpc.insecure_channel(target, options, compression)
            credentials = grpc.ssl_channel_credentials(
                _read(tls_ca), _read(tls_key), _read(tls_cert)
            )
            return grpc.secure_channel(target, credentials, options, compression)

        self._fleet = Fleet([Worker(url, connect(url)) for url in urls], token, retry_for)

    def solve(
        self,
        boards: Iterable[Board | Puzzle | None],
        *,
        start: Start | None = None,
        goal: Goal | None = None,
        with_path: bool = False,
    ) -> Generator[Answer, None, None]:
        """Lazily yields one answer for each board, in order and in bounded memory.

        `boards` is any iterable, or a 3-D array. It is read on another thread, a few batches
        ahead. A bad board gets an invalid answer, and the rest go on. Closing the generator
        cancels the work.

        Raises:
            SolveError: The workers refused the work, or none could be reached.
            BaseException: Whatever `boards` raised, after the answers to the boards before it.
        """
        if isinstance(boards, str | Puzzle) or (
            isinstance(boards, np.ndarray) and boards.ndim != 3 and boards.dtype.kind not in "OU"
        ):
            raise TypeError("solve takes many boards; put a single one in a list")
        packed = pack_all(boards, Defaults(start, goal, with_path))
        return Batches(self._fleet, self._streams).answers(packed)

    def close(self) -> None:
        for worker in self._fleet.workers:
            worker.channel.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
