"""Adds answer columns to a table, or to a stream of them."""

from typing import Any

from blockmove._backend import Backend
from blockmove._client import Client
from blockmove._containers import column_names, is_a, is_table
from blockmove._input_columns import IF_PRESENT, IfPresent, Wanted
from blockmove._types import Board


def add_answers(
    table: Any,
    client: Client | None = None,
    *,
    board: str | Board | IfPresent = IF_PRESENT,
    start: str | IfPresent | None = IF_PRESENT,
    goal: str | IfPresent | None = IF_PRESENT,
    attempt: str | None = None,
    with_path: bool = False,
    invert: bool = False,
    prefix: str = "",
    threads: int | None = None,
) -> Any:
    """Returns a table of the same kind, with `outcome`, `move_count`, `reason` and `error` added.

    A null or bad board gives an invalid row.

    Args:
        table: A pandas or Polars DataFrame, a Polars LazyFrame, or a pyarrow Table or RecordBatch.
            Any other Arrow stream, or a dataset, gives a lazy `pyarrow.RecordBatchReader`.
        client: If given, the boards are solved on its workers, and not in this process.
        board: A column of nested lists, tensors, lists of text rows, or lines of text. By default
            it is `board`, `bitmap` or `rows`. Or one board, as an array or a list of rows, on which
            every row is a query.
        start: A column of poses, or None for the usual start. By default it is `start`, or else
            `start_row`, `start_col` and `start_vertical`. Likewise `goal`, of cells.
        attempt: A column of moves. Adds `legal`, `reaches_goal`, `shortest`, `failed_move`,
            `fault`, `end` and `moves_left`.
        with_path: Adds `path`.
        invert: 1 is free and 0 is a wall.
        prefix: Put before the name of each new column.
        threads: How many search threads to use with no client. The default is one for each core.

    Raises:
        ValueError: A column that is not read could be the start or the goal: it holds cells, or
            has a name such as `gx`. Or the attempts are arrays of numbers.
    """
    # pyarrow is slow to import, and only tables need it.
    import pyarrow as pa

    from blockmove._answer_columns import AnswerColumns

    is_lazy_frame = is_a(table, "polars", "LazyFrame")
    if is_lazy_frame:
        names = table.collect_schema().names()
    elif is_table(table):
        names = column_names(table)
    else:
        table = _stream(table)
        names = table.schema.names
    wanted = Wanted(board, start, goal, attempt)
    added = AnswerColumns(names, wanted, bool(with_path), invert, prefix)
    in_process = Backend(threads)

    def labelled(rows: Any) -> Any:
        new = added.solve(in_process if client is None else client._backend(), rows)
        if is_a(rows, "pandas", "DataFrame"):
            return _join_pandas(rows, new)
        return (_join_polars if is_a(rows, "polars", "DataFrame") else join_arrow)(rows, new)

    if is_lazy_frame:
        empty = table.clear().collect()
        added.inputs.check_types(lambda at: empty.to_series(at).to_arrow().type)
        schema = _join_polars(empty, added.schema.empty_table()).schema
        # A filter or a choice of columns may name the new ones, so it must come afterwards.
        kept_after = {"predicate_pushdown": False, "projection_pushdown": False}
        return table.map_batches(labelled, schema=schema, streamable=True, **kept_after)
    if is_table(table):
        return labelled(table)
    added.inputs.check_types(table.schema.types.__getitem__)
    schema = pa.schema([*table.schema, *added.schema], table.schema.metadata)
    return pa.RecordBatchReader.from_batches(schema, map(labelled, table))


def _stream(source: Any) -> Any:
    import pyarrow as pa

    if is_a(source, "pyarrow.dataset", "Dataset"):
        source = source.scanner()
    if is_a(source, "pyarrow.dataset", "Scanner"):
        source = source.to_reader()
    if isinstance(source, pa.RecordBatchReader):
        return source
    if hasattr(source, "__arrow_c_stream__") and not hasattr(type(source), "dtype"):
        return pa.RecordBatchReader.from_stream(source)
    raise TypeError(
        "add_answers takes a table of pandas, Polars or pyarrow, or an Arrow stream of rows, "
        f"not a {type(source).__name__}"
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
