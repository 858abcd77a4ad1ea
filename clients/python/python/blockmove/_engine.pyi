"""The Rust engine. Its source, in `clients/python/src`, describes each call."""

import os
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from blockmove._types import Answer

BATCH_BYTES: int
DESCRIPTORS: bytes
MOST_STREAMS: int
MOVES: tuple[str, ...]

_Bytes: TypeAlias = NDArray[np.uint8]
_Places: TypeAlias = NDArray[np.uint32] | None
_Failure: TypeAlias = tuple[str, int] | None
_Sparse: TypeAlias = list[tuple[int, tuple[Any, ...]]]

class Stop:
    def set(self) -> None: ...
    def is_set(self) -> bool: ...

class Connection:
    def __new__(
        cls,
        urls: list[str],
        *,
        token: str | None,
        tls_ca: bytes | None,
        tls_identity: tuple[bytes, bytes] | None,
        tls_name: str | None,
        gzip: bool,
        streams: int | None,
        retry_for: float,
    ) -> Connection: ...
    def is_ours(self) -> bool: ...
    def streams(self) -> int: ...
    def close(self) -> None: ...

class Answers(Iterator[Answer]):
    first_index: int
    taken: int
    notes: set[str]
    failure: _Failure
    def __next__(self) -> Answer: ...
    def columns(self) -> tuple[NDArray[np.int32], _Bytes, _Sparse, _Sparse]: ...

class Batch:
    def __new__(
        cls, start: object, goal: object, with_path: bool, is_for_workers: bool
    ) -> Batch: ...
    def __len__(self) -> int: ...
    def push(
        self,
        board: object,
        cells: _Bytes | None,
        id: str = "",
        start: object = None,
        goal: object = None,
        attempt: object = None,
        with_path: bool | None = None,
    ) -> int: ...
    def refuse(self, id: str, reason: str, error: str) -> int: ...
    def extend(
        self,
        boards: tuple[Any, ...],
        starts: _Places | list[Any],
        goals: _Places | list[Any],
        attempts: list[Any] | None,
    ) -> None: ...
    def solve(self, connection: Connection | None, stop: Stop) -> Answers: ...
    def draw(self, in_steps: bool) -> tuple[str, str]: ...

class Records(Iterator[list[str | tuple[Any, ...]]]):
    def __new__(cls, path: str | os.PathLike[str], invert: bool) -> Records: ...
    def __next__(self) -> list[str | tuple[Any, ...]]: ...

class Generated: ...

class Generator:
    def __new__(cls, arguments: dict[str, Any]) -> Generator: ...
    def next_job(self) -> tuple[int, int] | None: ...
    def draw(self, job: tuple[int, int], stop: Stop) -> Generated: ...
    def admit(self, generated: Generated) -> tuple[list[tuple[Any, ...]], str | None]: ...
    def warning(self) -> str | None: ...

def cores() -> int: ...
def board_array(board: object) -> _Bytes: ...
def read_places(
    items: list[Any], are_starts: bool, usual: tuple[int, int, int]
) -> list[list[int]]: ...
def stack_batch_length(height: int, width: int, is_shared: bool, with_path: bool) -> int: ...
def move_counts(
    boards: _Bytes,
    count: int,
    starts: _Places,
    goals: _Places,
    connection: Connection | None,
    stop: Stop,
) -> tuple[NDArray[np.int32], _Failure]: ...
def fill_fields(
    boards: _Bytes, original: object, goals: _Places, out: NDArray[Any], stop: Stop
) -> list[tuple[int, str]]: ...
