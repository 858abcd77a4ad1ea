"""Adds answer columns to a pandas, Polars or pyarrow table."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

from blockmove._backend import Backend
from blockmove._client import Client

Table = TypeVar("Table")


def add_answers(
    table: Table,
    client: Client | None = None,
    *,
    board: str = "board",
    start: str | None = None,
    goal: str | None = None,
    attempt: str | None = None,
    with_path: bool = False,
    prefix: str = "",
    threads: int | None = None,
) -> Table:
    """Returns a table of the same kind, with `outcome`, `move_count`, `reason` and `error` added.

    A null or bad board gives an invalid row.

    Args:
        table: A pandas or Polars DataFrame, or a pyarrow Table or RecordBatch.
        client: Solves on its workers, not in this process.
        board: A column of lists of lists of 0 and 1, lists of text rows, or lines of text.
        start: A column of structs of `row`, `col` and perhaps `vertical`, or lists of those.
        goal: A column of structs of `row` and `col`, or lists of those.
        attempt: A column of moves. Adds `legal`, `reaches_goal`, `shortest`, `failed_move`,
            `fault`, `end` and `moves_left`.
        with_path: Adds `path`.
        prefix: Put before the name of each new column.
        threads: In this process; one for each core by default.
    """
    # pyarrow is slow to import, and only tables need it.
    from blockmove._answer_columns import AnswerColumns
    from blockmove._arrow import column_of

    names, column_at, join = _adapt(table)
    added = AnswerColumns(names, (board, start, goal, attempt), bool(with_path), prefix)
    backend = Backend.in_process(threads) if client is None else client._backend()
    columns = [None if at is None else column_of(column_at(at)) for at in added.positions]
    joined: Table = join(table, added.solve(backend, columns))
    return joined


def _adapt(table: Any) -> tuple[list[Any], Callable[[int], Any], Callable[[Any, Any], Any]]:
    """A table's column names, how to take a column, and how to add an Arrow table's to it."""

    def is_a(module: str, name: str) -> bool:
        return isinstance(table, getattr(sys.modules.get(module), name, ()))

    if is_a("pyarrow", "Table") or is_a("pyarrow", "RecordBatch"):
        return table.schema.names, table.column, join_arrow
    if is_a("polars", "DataFrame"):
        return table.columns, table.to_series, _join_polars
    if is_a("pandas", "DataFrame"):
        return list(table.columns), lambda position: table.iloc[:, position], _join_pandas
    raise TypeError(
        "add_answers takes a pandas or Polars DataFrame, or a pyarrow Table or RecordBatch, "
        f"not a {type(table).__name__}"
    )


def join_arrow(table: Any, added: Any) -> Any:
    import pyarrow as pa

    columns = added.columns
    if isinstance(table, pa.RecordBatch):
        columns = [column.combine_chunks() for column in columns]
    schema = pa.schema([*table.schema, *added.schema], table.schema.metadata)
    return type(table).from_arrays(table.columns + columns, schema=schema)


def _join_polars(table: Any, added: Any) -> Any:
    import polars as pl

    return table.hstack(pl.DataFrame(added))


def _join_pandas(table: Any, added: Any) -> Any:
    import pandas as pd

    # With NumPy's types, one null would turn the counts into floats.
    nullable = {"int32": pd.Int32Dtype(), "bool": pd.BooleanDtype()}
    frame = added.to_pandas(
        types_mapper=lambda kind: nullable.get(str(kind)), integer_object_nulls=True
    )
    return table.assign(**{name: frame[name].array for name in frame})
