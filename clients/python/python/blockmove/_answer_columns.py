"""The answer columns of a table: which there are, and how they are filled."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from blockmove._backend import Backend
from blockmove._engine import MOVES, Answers
from blockmove._input_columns import InputColumns, Wanted

_POSE = pa.struct({"row": pa.int32(), "col": pa.int32(), "vertical": pa.bool_()})
_ANSWER = {
    "outcome": pa.string(),
    "move_count": pa.int32(),
    "reason": pa.string(),
    "error": pa.string(),
}
_PATH = {"path": pa.list_(pa.string())}
_VERDICT = {
    "legal": pa.bool_(),
    "reaches_goal": pa.bool_(),
    "shortest": pa.bool_(),
    "failed_move": pa.int32(),
    "fault": pa.string(),
}
_PARTIAL_CREDIT = {"end": _POSE, "moves_left": pa.int32()}


class AnswerColumns:
    """Checks a table's column names, and works out the columns to add."""

    def __init__(
        self,
        names: Sequence[Any],
        wanted: Wanted,
        with_path: bool,
        invert: bool,
        prefix: str,
    ) -> None:
        self.inputs = InputColumns(names, wanted)
        self._with_path, self._invert = with_path, invert
        has_attempts = wanted.attempt is not None
        kinds = _ANSWER | (_PATH if with_path else {})
        kinds |= _VERDICT | _PARTIAL_CREDIT if has_attempts else {}
        known = {str(name).lower() for name in names}
        taken = [name for name in kinds if (prefix + name).lower() in known]
        advice = f"the table already has {sorted(prefix + name for name in taken)}; give a prefix"
        if set(taken) - set(_PARTIAL_CREDIT):
            raise ValueError(f"{advice} for the new columns")
        if taken:
            # A table may well have an `end` of its own, and is still graded.
            warnings.warn(f"{advice} to have the verdict's too", stacklevel=3)
        self._kinds = {name: kind for name, kind in kinds.items() if name not in taken}
        self.schema = pa.schema({prefix + name: kind for name, kind in self._kinds.items()})

    def solve(self, backend: Backend, table: Any) -> Any:
        """An Arrow table of the new columns."""
        parts = self.inputs.read(table).parts(backend.rules(self._invert), self._with_path)
        with backend.job(parts) as job:
            batches = [self._record_batch(answers) for answers in job]
        return pa.Table.from_batches(batches, self.schema)

    def _record_batch(self, answers: Answers) -> Any:
        counts, moves, refusals, verdicts = answers.columns()
        outcomes = pa.array(["solved", "unreachable", "invalid"]).take(np.maximum(-counts, 0))
        arrays = {"outcome": outcomes, "move_count": pa.array(counts, mask=counts < 0)}
        if self._with_path:
            offsets = np.concatenate([[0], np.maximum(counts, 0).cumsum()])
            names, unsolved = pa.array(MOVES).take(moves), pa.array(counts < 0)
            arrays["path"] = pa.ListArray.from_arrays(offsets, names, mask=unsolved)
        # The fields of each tuple, after its position. A verdict's own error has no column.
        arrays |= self._sparse(len(counts), refusals, ["reason", "error"])
        arrays |= self._sparse(len(counts), verdicts, [*_VERDICT, "", *_PARTIAL_CREDIT])
        return pa.record_batch([arrays[name] for name in self._kinds], schema=self.schema)

    def _sparse(
        self, length: int, rows: Sequence[tuple[int, tuple[Any, ...]]], names: list[str]
    ) -> dict[str, Any]:
        indices = np.full(length, -1, np.int32)
        indices[[position for position, _ in rows]] = np.arange(len(rows))
        picks = pa.array(indices, mask=indices < 0)
        return {
            name: pa.array([fields[field] for _, fields in rows], self._kinds[name]).take(picks)
            for field, name in enumerate(names)
            if name in self._kinds
        }
