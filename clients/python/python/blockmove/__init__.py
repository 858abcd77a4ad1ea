"""Solves the block-moving puzzle in bulk: in this process, or on workers through a `Client`.

>>> [answer.move_count for answer in solve([["00011", "00010", "01011", "11001", "00000"]])]
[7]
"""

from importlib import import_module
from typing import TYPE_CHECKING

from blockmove._arrays import best_moves, distances, move_counts, shortest_paths
from blockmove._backend import SolveError
from blockmove._client import Client
from blockmove._draw import Picture, draw
from blockmove._engine import MOVES, __version__
from blockmove._moves import Paths, move_names, poses
from blockmove._solve import solve
from blockmove._sources import PuzzleArrays, generate, generate_arrays, read
from blockmove._tables import add_answers
from blockmove._types import Answer, Board, LabelledPuzzle, Puzzle, Unreadable, Verdict

__all__ = [
    "MOVES",
    "Answer",
    "Board",
    "Client",
    "LabelledPuzzle",
    "Paths",
    "Picture",
    "Puzzle",
    "PuzzleArrays",
    "SolveError",
    "Unreadable",
    "Verdict",
    "__version__",
    "add_answers",
    "best_moves",
    "distances",
    "draw",
    "generate",
    "generate_arrays",
    "move_counts",
    "move_names",
    "poses",
    "read",
    "shortest_paths",
    "solve",
]

if TYPE_CHECKING:
    from blockmove import aio as aio
else:

    def __getattr__(name: str) -> object:
        # asyncio is slow to import, and only `aio` needs it.
        if name == "aio":
            return import_module("blockmove.aio")
        raise AttributeError(f"module 'blockmove' has no attribute {name!r}")
