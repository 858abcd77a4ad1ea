"""Moves as indices of `MOVES`, which is how arrays hold them."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from blockmove._engine import MOVES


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
