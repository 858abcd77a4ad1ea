"""Puzzles from a file, and puzzles from a seed."""

import os
import re
import warnings
from collections.abc import Generator
from contextlib import closing
from typing import Literal

from blockmove import _engine
from blockmove._backend import Backend
from blockmove._types import LabelledPuzzle, Puzzle, Unreadable


def read(path: str | os.PathLike[str], *, invert: bool = False) -> Generator[Puzzle, None, None]:
    """Lazily yields the puzzles of any file that `blockmove solve` reads, with uint8 boards.

    A bad record has an `Unreadable` for its board. What the command would warn of is a warning.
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
    settings = locals() | {"size": _size(size)}
    try:
        generator = _engine.Generator(settings)
    except (ValueError, OverflowError) as error:
        raise ValueError(_in_python_terms(str(error))) from None
    return _generated(generator, Backend.in_process(threads), label, with_path)


def _generated(
    generator: _engine.Generator, backend: Backend, label: bool, with_path: bool
) -> Generator[Puzzle, None, None]:
    with closing(backend.map(generator.draw, iter(generator.next_job, None))) as jobs:
        for drawn in jobs:
            puzzles, gave_up = generator.admit(drawn)
            for board, name, (start, goal), move_count, path in puzzles:
                if label:
                    yield LabelledPuzzle(
                        board, id=name, start=start, goal=goal, move_count=move_count, path=path
                    )
                else:
                    yield Puzzle(
                        board, id=name, start=start, goal=goal, with_path=with_path or None
                    )
            if gave_up:
                raise ValueError(_in_python_terms(gave_up))
    if repeats := generator.warning():
        warnings.warn(_in_python_terms(repeats), stacklevel=2)


def _size(size: object) -> str:
    if isinstance(size, tuple | list):
        return "x".join(map(_size, size))
    if isinstance(size, range) and size.step == 1:
        return f"{size.start}..{size.stop - 1}"
    return str(size)


def _in_python_terms(message: str) -> str:
    """The engine's messages name the command's flags."""
    return re.sub(r"--([a-z-]+)", lambda flag: flag[1].replace("-", "_"), message)
