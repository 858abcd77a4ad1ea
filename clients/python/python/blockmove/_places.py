"""The starts or the goals of an array call: one for each puzzle, or one for all."""

from collections.abc import Mapping
from contextlib import suppress
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blockmove._cells import is_numeric
from blockmove._engine import read_places

_OFF_ANY_BOARD = (1 << 32) - 1


class Places:
    def __init__(self, name: str, given: Any) -> None:
        self.name = name
        if given is None or isinstance(given, str | Mapping):
            self.is_single = True
        else:
            # NumPy refuses a list that mixes spellings.
            with suppress(ValueError):
                given = array if is_numeric(array := np.asarray(given), 1, 2) else given
            given = given if isinstance(given, np.ndarray) else list(given)
            self.is_single = len(given) > 0 and isinstance(given[0], Number)
        self.rows: Any = given
        if self.is_single:
            self.rows = given[None] if isinstance(given, np.ndarray) else [given]
        widths = (2, 3) if name == "starts" else (2,)
        if is_numeric(self.rows, 2) and self.rows.shape[1] not in widths:
            numbers = " or ".join(map(str, widths))
            raise ValueError(f"{name} take {numbers} numbers each, not {self.rows.shape[1]}")

    def one(self, index: int) -> Any:
        return self.rows[index % len(self.rows)]

    def numbers(self, part: slice, height: int, width: int) -> NDArray[np.uint32] | None:
        rows = part_of(self.rows, part)
        if self.is_single and rows[0] is None:
            return None
        if is_numeric(rows, 2) and rows.dtype.kind in "ui":
            # A negative number wraps round to a huge one.
            return np.array(
                np.minimum(rows.astype(np.uint64), _OFF_ANY_BOARD), np.uint32, order="C"
            )
        are_starts = self.name == "starts"
        usual = (0, 0, 0) if are_starts else (max(height - 1, 0), max(width - 1, 0), 0)
        return np.array(read_places(list(rows), are_starts, usual), np.uint32)


def part_of(rows: Any, part: slice) -> Any:
    return rows if len(rows) == 1 else rows[part]


def puzzle_count(boards: int, *places: Places) -> int:
    lengths = {"boards": boards} | {one.name: len(one.rows) for one in places}
    several = {name: length for name, length in lengths.items() if length != 1}
    if len(set(several.values())) > 1:
        given = " and ".join(f"{length} {name}" for name, length in several.items())
        raise ValueError(f"give one for each puzzle or one for all, not {given}")
    return max(several.values(), default=1)
