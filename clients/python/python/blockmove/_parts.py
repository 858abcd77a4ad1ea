"""Lines up boards, starts and goals as NumPy would, and cuts them into parts for the engine."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from blockmove._boards import Boards
from blockmove._ends import NO_ENDS, Ends
from blockmove._engine import Part, Rules, rows_per_part


@dataclass
class Columns:
    boards: Boards
    starts: Ends = NO_ENDS
    goals: Ends = NO_ENDS
    attempts: Any = ()
    """A list or an Arrow column."""
    rows: int | None = None
    """A table's length, which may be all that says how many puzzles there are."""

    def __post_init__(self) -> None:
        shapes = {
            "boards": () if self.boards.is_single else (len(self.boards),),
            "rows": () if self.rows is None else (self.rows,),
            self.starts.name: self.starts.shape,
            self.goals.name: self.goals.shape,
        }
        distinct = set(shapes.values()) - {()}
        try:
            self.shape = (
                np.broadcast_shapes(*distinct) if len(distinct) > 1 else max(shapes.values())
            )
        except ValueError:
            sizes = {name: "x".join(map(str, shape)) for name, shape in shapes.items() if shape}
            given = " and ".join(f"{size} {name}" for name, size in sizes.items())
            raise ValueError(f"give one for each puzzle or one for all, not {given}") from None
        self.count = math.prod(self.shape)

    def parts(self, rules: Rules, with_path: bool, most: int = sys.maxsize) -> Iterator[Part]:
        first = 0
        for count, boards in self._chunks(rules, most):
            rows, first = slice(first, first + count), first + count
            ends = self.starts.part(self.shape, rows), self.goals.part(self.shape, rows)
            yield Part(count, boards, *ends, _listed(self.attempts[rows]), bool(with_path))

    def _chunks(self, rules: Rules, most: int) -> Iterator[tuple[int, Any]]:
        """How many puzzles each part has, and their boards."""
        if len(self.boards) == 1:
            (board,), length = self.boards.chunks(rules, 1), min(most, rows_per_part(0, True))
            for first in range(0, self.count, length):
                yield min(length, self.count - first), board
            return
        # The boards lie along the last axis.
        for _ in range(self.count and self.count // len(self.boards)):
            yield from ((len(chunk), chunk) for chunk in self.boards.chunks(rules, most))


def _listed(attempts: Any) -> Any:
    """Arrow's lists of numbers stay as they are, so that the engine tells them from plain ones."""
    if not hasattr(attempts, "to_pylist"):
        return attempts
    from blockmove._arrow import is_number, joined_moves

    item_type = getattr(attempts.type, "value_type", attempts.type)
    return list(attempts) if is_number(item_type) else joined_moves(attempts).to_pylist()
