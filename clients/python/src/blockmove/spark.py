"""Adds answer columns to a Spark DataFrame. Needs the `spark` extra on the driver and executors."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import (
    ArrayType,
    BooleanType,
    DataType,
    IntegerType,
    StringType,
    StructField,
    StructType,
)

from blockmove import Board, Client, Puzzle

__all__ = ["add_answers"]

_Columns = dict[str, tuple[DataType, Any]]

_ANSWER: _Columns = {
    "outcome": (StringType(), pa.string()),
    "move_count": (IntegerType(), pa.int32()),
    "reason": (StringType(), pa.string()),
    "error": (StringType(), pa.string()),
}
_PATH: _Columns = {"path": (ArrayType(StringType()), pa.list_(pa.string()))}
_VERDICT: _Columns = {
    "legal": (BooleanType(), pa.bool_()),
    "reaches_goal": (BooleanType(), pa.bool_()),
    "shortest": (BooleanType(), pa.bool_()),
    "failed_move": (IntegerType(), pa.int32()),
    "fault": (StringType(), pa.string()),
}


def add_answers(
    frame: DataFrame,
    servers: str | Sequence[str],
    *,
    board: str = "board",
    start: str | None = None,
    goal: str | None = None,
    attempt: str | None = None,
    with_path: bool = False,
    prefix: str = "",
    **client_options: Any,
) -> DataFrame:
    """Returns `frame` with `outcome`, `move_count`, `reason` and `error` added to each row.

    A null or bad board gives an invalid row. Each partition uses one `Client`.

    Args:
        frame: Any DataFrame that Arrow can carry.
        servers: As for `Client`.
        board: A column of arrays of arrays of 0 and 1, arrays of text rows, or lines of text.
        start: A column of structs of `row`, `col` and perhaps `vertical`, or arrays of those.
        goal: A column of structs of `row` and `col`, or arrays of those.
        attempt: A column of arrays of moves. Adds `legal`, `reaches_goal`, `shortest`,
            `failed_move` and `fault`.
        with_path: Adds `path`.
        prefix: Put before the name of each new column.
        client_options: Passed to `Client`.
    """
    added = _ANSWER | (_PATH if with_path else {}) | (_VERDICT if attempt else {})
    if missing := [
        name for name in (board, start, goal, attempt) if name and name not in frame.columns
    ]:
        raise ValueError(f"the frame has no column {missing[0]!r}; it has {frame.columns}")
    if taken := {(prefix + name).lower() for name in added} & {
        name.lower() for name in frame.columns
    }:
        raise ValueError(
            f"the frame already has {sorted(taken)}; give a prefix for the new columns"
        )
    fields = [StructField(prefix + name, kind) for name, (kind, _) in added.items()]
    arrow_types = {name: kind for name, (_, kind) in added.items()}

    def label(batches: Iterable[Any]) -> Iterator[Any]:
        with Client(servers, **client_options) as client:
            for batch in batches:
                extras = [
                    batch.column(name).to_pylist() if name else [None] * len(batch)
                    for name in (start, goal, attempt)
                ]
                puzzles = (
                    Puzzle(_board(cells), start=_place(first), goal=_place(last), attempt=moves)
                    for cells, first, last, moves in zip(batch.column(board), *extras, strict=True)
                )
                answers = list(client.solve(puzzles, with_path=with_path))
                columns = [
                    pa.array(
                        [
                            getattr(a.verdict if name in _VERDICT else a, name, None)
                            for a in answers
                        ],
                        kind,
                    )
                    for name, kind in arrow_types.items()
                ]
                names = batch.schema.names + [prefix + name for name in arrow_types]
                yield pa.RecordBatch.from_arrays(batch.columns + columns, names=names)

    return frame.mapInArrow(label, StructType(frame.schema.fields + fields))


def _board(value: Any) -> Board | None:
    """A sound board of numbers stays in Arrow's memory. The client judges any other."""
    rows = getattr(value, "values", None)
    if isinstance(rows, pa.ListArray | pa.LargeListArray) and len(rows) and not rows.null_count:
        cells, widths = rows.flatten(), np.diff(rows.offsets.to_numpy())
        if (
            not cells.null_count
            and pa.types.is_primitive(cells.type)
            and (widths == widths[0]).all()
        ):
            return np.reshape(cells.to_numpy(zero_copy_only=False), (len(rows), widths[0]))
    board: Board | None = value.as_py()
    return board


def _place(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    fields = {name.lower(): field for name, field in value.items()}
    lie = [bool(fields["vertical"])] if "vertical" in fields else []
    return (fields.get("row"), fields.get("col"), *lie)
