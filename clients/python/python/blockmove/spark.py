"""Adds answer columns to a Spark DataFrame. Needs the `spark` extra on the driver and executors."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_type
from pyspark.sql.types import StructType

from blockmove._answer_columns import AnswerColumns
from blockmove._backend import Backend
from blockmove._client import Client
from blockmove._input_columns import IF_PRESENT, IfPresent, Wanted
from blockmove._tables import join_arrow
from blockmove._types import Board

__all__ = ["add_answers"]


def add_answers(
    frame: DataFrame,
    servers: str | Sequence[str] | None = None,
    *,
    board: str | Board | IfPresent = IF_PRESENT,
    start: str | IfPresent | None = IF_PRESENT,
    goal: str | IfPresent | None = IF_PRESENT,
    attempt: str | None = None,
    with_path: bool = False,
    invert: bool = False,
    prefix: str = "",
    **client_options: Any,
) -> DataFrame:
    """Like `blockmove.add_answers`, for any DataFrame that Arrow can carry.

    With no `servers` it solves inside the executors, on each task's share of the cores. With
    servers, each partition uses one `Client`, which is given the `client_options`.
    """
    if servers is None and client_options:
        raise TypeError(f"{sorted(client_options)} are for a client, but no servers were given")
    added = AnswerColumns(
        frame.columns, Wanted(board, start, goal, attempt), with_path, invert, prefix
    )
    added.inputs.check_types(lambda at: to_arrow_type(frame.schema[at].dataType))

    def label(batches: Iterable[Any]) -> Iterator[Any]:
        with ExitStack() as stack:
            if servers is None:
                task = TaskContext.get()
                backend = Backend(task.cpus() if task else None)
            else:
                backend = stack.enter_context(Client(servers, **client_options))._backend()
            for batch in batches:
                yield join_arrow(batch, added.solve(backend, batch))

    # Spark would read a dot in a name as a struct's field, so the columns travel under other names.
    plain = frame.toDF(*(f"_{position}" for position in range(len(frame.columns))))
    schema = StructType(plain.schema.fields + from_arrow_schema(added.schema).fields)
    return plain.mapInArrow(label, schema).toDF(*frame.columns, *added.schema.names)
