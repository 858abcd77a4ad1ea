"""The answer columns of a table: which there are, and how they are filled."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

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
        verdicts = _verdict_columns(*answers.verdicts()) if "legal" in self._kinds else {}
        counts, moves, refusals = answers.columns()
        outcomes = pa.array(["solved", "unreachable", "invalid"]).take(np.maximum(-counts, 0))
        arrays = {"outcome": outcomes, "move_count": pa.array(counts, mask=counts < 0)}
        if self._with_path:
            offsets = np.concatenate([[0], np.maximum(counts, 0).cumsum()])
            names, unsolved = pa.array(MOVES).take(moves), pa.array(counts < 0)
            arrays["path"] = pa.ListArray.from_arrays(offsets, names, mask=unsolved)
        arrays |= verdicts | _refusal_columns(len(counts), refusals)
        return pa.record_batch([arrays[name] for name in self._kinds], schema=self.schema)


def _refusal_columns(length: int, rows: Sequence[tuple[int, tuple[str, str]]]) -> dict[str, Any]:
    indices = np.full(length, -1, np.int32)
    indices[[position for position, _ in rows]] = np.arange(len(rows))
    picks = pa.array(indices, mask=indices < 0)
    return {
        name: pa.array([fields[field] for _, fields in rows], pa.string()).take(picks)
        for field, name in enumerate(["reason", "error"])
    }


def _verdict_columns(numbers: NDArray[np.int32], faults: list[str]) -> dict[str, Any]:
    names = [*_VERDICT, *(field.name for field in _POSE), "moves_left"]
    given = dict(zip(names, numbers.reshape(-1, len(names)).T, strict=True))
    arrays = {name: pa.array(values, mask=values < 0) for name, values in given.items()}
    for name in ("legal", "reaches_goal", "shortest", "vertical"):
        arrays[name] = arrays[name].cast(pa.bool_())
    arrays["fault"] = pa.array(faults, pa.string()).take(arrays["fault"])
    parts = [arrays[field.name] for field in _POSE]
    arrays["end"] = pa.StructArray.from_arrays(parts, fields=list(_POSE), mask=parts[0].is_null())
    return arrays
