"""Paths in arrays: as indices of `MOVES`, and as poses."""

import operator
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from blockmove import _engine
from blockmove._ends import Ends
from blockmove._engine import MOVES, is_missing
from blockmove._types import Start


class Paths(NamedTuple):
    move_counts: NDArray[np.int32]
    """-1 where the goal is unreachable, and -2 where the puzzle is invalid."""
    moves: NDArray[np.int8]
    """Indices of `MOVES`, along one more axis. Each path is padded with -1 to the longest."""


def padded(move_counts: NDArray[np.int32], moves: Sequence[NDArray[Any]]) -> NDArray[np.int8]:
    """Lays out paths that are back to back."""
    is_move = np.arange(move_counts.max(initial=0), dtype=np.int32) < move_counts[..., None]
    paths = np.full(is_move.shape, -1, np.int8)
    paths[is_move] = np.concatenate([np.empty(0, np.int8), *moves])
    return paths


def move_names(indices: Iterable[SupportsIndex]) -> list[str]:
    """Names the moves at some indices of `MOVES`, to be given as an attempt. It drops the -1s that
    pad a path.

    An attempt must not hold the indices themselves: its numbers are the wire contract's, from 1.

    Raises:
        ValueError: An index is none of `MOVES`.
    """
    numbers = [operator.index(index) for index in indices]
    while numbers and numbers[-1] == -1:
        numbers.pop()
    if wrong := [number for number in numbers if not 0 <= number < len(MOVES)]:
        raise ValueError(f"indices of MOVES are from 0 to {len(MOVES) - 1}, not {wrong[0]}")
    return [MOVES[number] for number in numbers]


def poses(
    path: Iterable[str] | Iterable[SupportsIndex], start: Start | None = None
) -> NDArray[np.int32]:
    """The start and the pose after each move, as an array of (moves + 1, 3): the row and the column
    of the robot's top or left cell, and 1 if it is vertical.

    Args:
        path: Names of moves, in a list or in one string; or indices of `MOVES`, as in a row of
            `shortest_paths(...).moves`. A row that is all padding gives the start alone, so check
            its move count first.
        start: The puzzle's; by default horizontal at the top left.

    Raises:
        ValueError: A move is unknown, or leaves the top or the left of the board.
    """
    moves = _listed(path)
    if not all(isinstance(move, str) for move in moves):
        try:
            moves = move_names(moves)
        except TypeError:
            raise TypeError("give one path: all names of moves, or all indices of MOVES") from None
    return _engine.poses(moves, Ends("start", start, are_starts=True).single())


def _listed(path: Any) -> list[Any]:
    if isinstance(path, bytes | bytearray) or type(path).__module__.startswith("google."):
        raise TypeError("path holds the contract's numbers, from 1; subtract 1 to index MOVES")
    # Arrow's scalars and arrays, and NumPy's arrays.
    for method in ("as_py", "to_pylist", "tolist"):
        if hasattr(path, method):
            path = getattr(path, method)()
    if is_missing(path):
        raise TypeError("path is missing: only a solved puzzle has one, and only if asked for")
    if isinstance(path, Mapping | Set) or not isinstance(path, Iterable):
        raise TypeError(f"path cannot be a {type(path).__name__}")
    return path.replace(",", " ").split() if isinstance(path, str) else list(path)
