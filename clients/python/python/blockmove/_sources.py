"""Puzzles from a file, and puzzles from a seed."""

import inspect
import os
import re
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blockmove import _engine
from blockmove._backend import Backend
from blockmove._moves import padded
from blockmove._types import LabelledPuzzle, Puzzle, Unreadable


def read(path: str | os.PathLike[str], *, invert: bool = False) -> Generator[Puzzle, None, None]:
    """Lazily yields the puzzles of any file that `blockmove solve` reads, with uint8 boards.

    A bad record has an `Unreadable` for its board. It gives the warnings that the command would.
    With `invert`, 1 is free and 0 is a wall.

    Raises:
        OSError: The file cannot be read.
        ValueError: It is no kind of file that holds puzzles.
    """
    return _puzzles(_engine.Records(path, invert))


def _puzzles(records: _engine.Records) -> Generator[Puzzle, None, None]:
    for group in records:
        for item in group:
            if isinstance(item, str):
                warnings.warn(item, stacklevel=2)
                continue
            board, name, start, goal, with_path, attempt = item
            yield Puzzle(
                Unreadable(*board) if isinstance(board, tuple) else board,
                id=name,
                start=start,
                goal=goal,
                with_path=with_path or None,
                attempt=attempt,
            )


def generate(
    kind: Literal["scatter", "maze", "rooms", "snake"] = "scatter",
    *,
    size: int | range | tuple[int | range, int | range] | str = 10,
    count: int = 1,
    seed: int = 0,
    skip: int = 0,
    density: float | None = None,
    solvable: bool = False,
    min_moves: int | None = None,
    max_moves: int | None = None,
    balance: bool = False,
    random_ends: bool = False,
    unique: bool = False,
    label: bool = False,
    with_path: bool = False,
    threads: int | None = None,
) -> Generator[Puzzle, None, None]:
    """Lazily yields the puzzles that `blockmove generate` writes with the same flags.

    `size` is a side, a height and a width, or text as the flag takes it. A side may be a `range`.
    With `label` each is a `LabelledPuzzle`.

    Raises:
        ValueError: The settings contradict each other; or, after the puzzles that could be made,
            they have no more.
    """
    return _generated(_generator(locals()), label, with_path)


def _generated(
    generator: _engine.Generator, label: bool, with_path: bool
) -> Generator[Puzzle, None, None]:
    for puzzles in _drawn(generator, generator.next_objects):
        for board, name, (start, goal), move_count, path in puzzles:
            if label:
                yield LabelledPuzzle(
                    board, id=name, start=start, goal=goal, move_count=move_count, path=path
                )
            else:
                yield Puzzle(board, id=name, start=start, goal=goal, with_path=with_path or None)


class PuzzleArrays(NamedTuple):
    boards: NDArray[np.uint8]
    """(N, H, W)."""
    starts: NDArray[np.int32]
    """(N, 3): the row, the column, and 1 if it is vertical."""
    goals: NDArray[np.int32]
    """(N, 2)."""
    move_counts: NDArray[np.int32] | None
    """With `label`: -1 where the goal is unreachable."""
    moves: NDArray[np.int8] | None
    """With `label` and `with_path`: the paths, as `shortest_paths` lays them out."""


def generate_arrays(kind: str = "scatter", **options: Any) -> PuzzleArrays:
    """The puzzles that `generate` yields for the same arguments, all at once and much sooner.

    Raises:
        ValueError: As `generate` does, or `size` is a range.
    """
    arguments = inspect.signature(generate).bind(kind, **options)
    arguments.apply_defaults()
    settings = arguments.arguments
    generator = _generator(settings)
    if (size := generator.size()) is None:
        raise ValueError("an array holds boards of one size; give a size that is no range")
    count, label = settings["count"], settings["label"]
    boards, ends = np.empty((count, *size), np.uint8), np.empty((count, 5), np.int32)
    counts, paths, made = np.empty(count, np.int32), [], 0
    for cells, some_ends, some_counts, moves in _drawn(generator, generator.next_arrays):
        rows = slice(made, made := made + len(some_ends) // 5)
        boards[rows], ends[rows] = cells.reshape(-1, *size), some_ends.reshape(-1, 5)
        counts[rows] = some_counts if label else 0
        paths.append(moves)
    moves = padded(counts, paths) if label and settings["with_path"] else None
    return PuzzleArrays(boards, ends[:, :3], ends[:, 3:], counts if label else None, moves)


def _generator(settings: dict[str, Any]) -> _engine.Generator:
    threads = Backend(settings["threads"]).threads
    with _in_python_terms():
        return _engine.Generator(settings | {"size": _size(settings["size"])}, threads)


def _drawn(generator: _engine.Generator, take: Callable[[], Any]) -> Iterator[Any]:
    with closing(generator), _in_python_terms():
        while (drawn := take()) is not None:
            yield drawn
        if repeats := generator.warning():
            warnings.warn(_without_dashes(repeats), stacklevel=3)


def _size(size: object) -> str:
    if isinstance(size, tuple | list):
        return "x".join(map(_size, size))
    if isinstance(size, range) and size.step == 1:
        return f"{size.start}..{size.stop - 1}"
    return str(size)


@contextmanager
def _in_python_terms() -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError) as error:
        raise ValueError(_without_dashes(str(error))) from None


def _without_dashes(message: str) -> str:
    """The engine's messages name the command's flags."""
    return re.sub(r"--([a-z-]+)", lambda flag: flag[1].replace("-", "_"), message)
