"""What `Client` and `aio.Client` share: their settings, and a connection made from those."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from blockmove._backend import Backend
from blockmove._engine import Connection

Pem = bytes | str | os.PathLike[str]
"""PEM text as bytes, or the path of a file that holds it."""
Metadata = Mapping[str, str] | Mapping[str, bytes] | Iterable[tuple[str, str | bytes]] | None


def _read(pem: Pem) -> bytes:
    return pem if isinstance(pem, bytes) else Path(pem).read_bytes()


def _pairs(metadata: Any) -> list[tuple[str, bytes]]:
    pairs = []
    for pair in metadata.items() if hasattr(metadata, "items") else metadata or ():
        match pair:
            case (str(name), str(text)):
                pairs.append((name, text.encode()))
            case (str(name), bytes(value)):
                pairs.append((name, value))
            case _:
                raise TypeError("metadata is a dict or a list of pairs: names, and text or bytes")
    return pairs


class Connected:
    _metadata: Sequence[tuple[str, bytes]] = ()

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
        metadata: Metadata = None,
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
        self._metadata = _pairs(metadata)
        self._open()

    def _open(self) -> None:
        self._connection = self._connect().with_metadata(list(self._metadata))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_connection"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open()

    def _backend(self, metadata: Metadata = None) -> Backend:
        if not self._connection.is_ours():
            self._open()
        if pairs := _pairs(metadata):
            return Backend(connection=self._connection.with_metadata(pairs))
        return Backend(connection=self._connection)
