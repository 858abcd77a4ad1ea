"""The Rust engine. Its source, in `clients/python/src`, describes each call."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from blockmove._types import Answer

DESCRIPTORS: bytes
MOVES: tuple[str, ...]

_Ends: TypeAlias = NDArray[np.float64] | list[Any]
_Offsets: TypeAlias = NDArray[np.int64]
_Sparse: TypeAlias = list[tuple[int, tuple[Any, ...]]]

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
        timeout: float | None,
    ) -> Connection: ...
    def is_ours(self) -> bool: ...
    def close(self) -> None: ...

class Rules:
    def __new__(cls, is_for_workers: bool, invert: bool) -> Rules: ...
    def checked_size(self, height: int, width: int) -> tuple[int, int]: ...

class Boards:
    @staticmethod
    def of_objects(objects: Iterator[Any], most: int, rules: Rules) -> Boards: ...
    @staticmethod
    def of_stack(stack: NDArray[Any], rules: Rules) -> Boards: ...
    @staticmethod
    def of_lists(
        cells: NDArray[Any],
        is_text: bool,
        first_rows: _Offsets,
        first_cells: _Offsets,
        missing: list[int],
        rules: Rules,
    ) -> Boards: ...
    def __len__(self) -> int: ...
    def first_size(self) -> tuple[tuple[int, int] | None, str | None]: ...

class Part:
    count: int
    def __new__(
        cls,
        count: int,
        boards: Boards,
        starts: _Ends,
        goals: _Ends,
        attempts: Sequence[Any],
        with_path: bool,
    ) -> Part: ...

class Puzzles:
    def __new__(cls, rules: Rules, start: object, goal: object, with_path: bool) -> Puzzles: ...
    def push(
        self,
        board: object,
        id: str = "",
        start: object = None,
        goal: object = None,
        attempt: object = None,
        with_path: bool | None = None,
    ) -> bool: ...
    def close(self) -> None: ...
    def draw(self, in_steps: bool) -> tuple[str, str]: ...

class Answers(Iterator[Answer]):
    def __next__(self) -> Answer: ...
    def columns(self) -> tuple[NDArray[np.int32], NDArray[np.int8], _Sparse, _Sparse]: ...
    def move_counts(self) -> NDArray[np.int32]: ...

class Job(Iterator[Answers]):
    def __new__(
        cls,
        source: Iterator[Part | Puzzles] | Puzzles,
        first_index: int,
        threads: int | None,
        connection: Connection | None,
    ) -> Job: ...
    def __next__(self) -> Answers: ...
    def close(self) -> None: ...

class Records(Iterator[list[str | tuple[Any, ...]]]):
    def __new__(cls, path: str | os.PathLike[str], invert: bool) -> Records: ...
    def __next__(self) -> list[str | tuple[Any, ...]]: ...

class Generator:
    def __new__(cls, arguments: dict[str, Any], threads: int | None) -> Generator: ...
    def size(self) -> list[int] | None: ...
    def next_objects(self) -> list[tuple[Any, ...]] | None: ...
    def next_arrays(self) -> tuple[NDArray[Any], ...] | None: ...
    def warning(self) -> str | None: ...
    def close(self) -> None: ...

def fill_fields(
    inputs: Iterator[tuple[Part, int, NDArray[Any]]], cells: int, threads: int | None
) -> list[tuple[int, str]]: ...
def is_board_text(text: str) -> bool: ...
def is_missing(value: object) -> bool: ...
def looks_like_end(value: object) -> bool: ...
def rows_per_part(board_bytes: int, shares_board: bool) -> int: ...
def why_malformed(value: object, is_start: bool) -> str | None: ...
