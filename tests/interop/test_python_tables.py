"""`add_answers` on pandas, Polars and pyarrow."""

import datetime
import itertools
import tracemalloc
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest

import blockmove
from blockmove import add_answers
from harness import ARRAY, LISTS, STANDARD

KINDS = {
    "table": lambda table: table,
    "batch": lambda table: pa.RecordBatch.from_pylist(table.to_pylist(), table.schema),
    "polars": pl.DataFrame,
    "pandas": lambda table: table.to_pandas().set_axis(["same"] * len(table)),
    "pandas on arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
}


def rows_of(table):
    is_pandas = isinstance(table, pd.DataFrame)
    return (pa.table(table.reset_index(drop=True) if is_pandas else table)).to_pylist()


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_comes_back_with_its_answers(client, kind):
    columns = {
        "Board": [LISTS, LISTS, None, [[0, 0, 1]], [[0, 2]]],
        "a.start": [{"row": 0, "col": 2, "vertical": True}, None, None, None, None],
        "goal": [[4, 2], None, None, None, None],
        "attempt": ["down, down", None, "up", "hop", None],
    }
    table = KINDS[kind](pa.table(columns))
    options = {"start": "a.start", "goal": "goal", "attempt": "attempt", "with_path": True}
    labelled = add_answers(table, client, **options)
    assert type(labelled) is type(table)
    graded, plain, missing, unreachable, bad = rows_of(labelled)
    assert {name: graded[name] for name in list(graded)[4:]} == {
        "outcome": "solved",
        "move_count": 3,
        "reason": None,
        "error": None,
        "path": ["down"] * 3,
        "legal": True,
        "reaches_goal": False,
        "shortest": False,
        "failed_move": None,
        "fault": None,
        "end": {"row": 2, "col": 2, "vertical": True},
        "moves_left": 1,
    }
    assert (plain["move_count"], len(plain["path"]), plain["legal"]) == (7, 7, None)
    assert (missing["outcome"], missing["path"], missing["end"]) == ("invalid", None, None)
    assert (unreachable["outcome"], unreachable["fault"]) == ("unreachable", "unknown_move")
    assert "row 0, column 1 holds 2" in bad["error"]
    assert rows_of(add_answers(KINDS[kind](pa.table(columns)[:0]), client, **options)) == []


def nested(cell, outer=pa.list_, inner=pa.list_):
    return pa.array([None, LISTS, LISTS], outer(inner(pa.int64()))).cast(outer(inner(cell)))


@pytest.mark.parametrize(
    "boards",
    [
        *map(nested, [pa.bool_(), pa.uint8(), pa.float32(), pa.string()]),
        nested(pa.int8(), pa.large_list, pa.large_list),
        nested(pa.int8(), lambda row: pa.list_(row, 5), lambda cell: pa.list_(cell, 5)),
        pa.array([[[Decimal(cell) for cell in row] for row in LISTS]] * 3),
        pa.array([["1"], STANDARD, STANDARD]),
        pa.array(["", *["\n".join(STANDARD)] * 2]).dictionary_encode(),
        pa.FixedShapeTensorArray.from_numpy_ndarray(np.stack([ARRAY * 2, ARRAY, ARRAY])),
    ],
    ids=lambda boards: str(boards.type),
)
def test_every_type_of_board_column_in_slices_and_chunks(boards):
    table = pa.table({"board": pa.chunked_array([boards[1:], boards[2:]] * 5)})
    assert add_answers(table)["move_count"].to_pylist() == [7] * 15


def test_a_bad_row_costs_only_itself():
    boards = [[[0, 0], [0]], [[0, None]], [[0, 0], None], [], [[]], LISTS]
    assert add_answers(pa.table({"board": boards}))["move_count"].to_pylist() == [None] * 5 + [7]
    mixed = pd.DataFrame({"board": [ARRAY, STANDARD, np.nan, 3], "a": [np.nan, ["up"], "up", None]})
    labelled = add_answers(mixed, attempt="a")
    assert labelled.move_count.tolist() == [7, 7, pd.NA, pd.NA]
    assert labelled.legal.tolist() == [pd.NA, False, pd.NA, pd.NA]
    goals = pa.table({"board": [LISTS] * 8, "g": [[0, 0], [-1, 0], [4, 4, 4], [4, 4]] * 2})
    reasons = add_answers(goals, goal="g", threads=1)["reason"].to_pylist()
    assert reasons == [None, "off_board", "malformed", None] * 2


def test_names_that_are_missing_or_taken():
    table = pa.table({"board": [STANDARD], "attempt": ["up"], "end": ["soon"]})
    with pytest.raises(ValueError, match="no column 'grid'"):
        add_answers(table, board="grid")
    with pytest.raises(ValueError, match="prefix"):
        add_answers(add_answers(table))
    with pytest.warns(UserWarning, match="prefix"):
        assert add_answers(table, attempt="attempt")["end"] == table["end"]
    assert "new_end" in add_answers(table, attempt="attempt", prefix="new_").column_names
    with pytest.raises(TypeError, match="dict"):
        add_answers(table.to_pydict())


def test_arrow_data_makes_no_object_for_each_cell_or_row(client):
    count, random = 200_000, np.random.default_rng(4)
    stack, ends = random.random((count, 6, 6)) < 0.2, random.integers(0, 5, (2, count))
    stack[:, 0, :2] = False
    rows = pa.FixedSizeListArray.from_arrays(stack.ravel().view(np.uint8), 6)
    goals = pa.StructArray.from_arrays(list(ends), ["col", "row"])
    table = pa.table({"board": pa.FixedSizeListArray.from_arrays(rows, 6), "goal": goals})
    add_answers(table[:1], client)
    tracemalloc.start()
    labelled = add_answers(table, client, goal="goal", threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    expected = blockmove.move_counts(stack, goals=ends[::-1].T)
    assert labelled["move_count"].fill_null(-1).to_pylist() == expected.tolist()
    assert peak < 32 * count


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("start", [{"col": 2, "row": 0, "vertical": True}, [0, 2, 1], "0,2,v"])
def test_columns_named_start_and_goal_are_used_unless_declined(kind, start):
    def counts(columns, **options):
        table = KINDS[kind](pa.table({"board": [LISTS] * 2} | columns))
        return [row["move_count"] for row in rows_of(add_answers(table, **options))]

    ends = {"Start": [None, start], "goal": [[4, 2]] * 2}
    assert counts(ends) == [5, 3]
    assert counts(ends, start=None) == [5, 5] and counts(ends, start=None, goal=None) == [7, 7]
    assert counts({"start": [datetime.date(2020, 1, 2)] * 2, "goal": ["to win"] * 2}) == [7, 7]


def test_a_stream_is_labelled_as_it_is_read(client):
    batch, taken = (
        pa.record_batch({"board": [LISTS] * 100, "goal": [[4, 2]] * 100}),
        itertools.count(),
    )
    endless = pa.RecordBatchReader.from_batches(batch.schema, (batch for _ in taken))
    labelled = add_answers(endless, client)
    assert labelled.schema.names[2:4] == ["outcome", "move_count"] and next(taken) == 0
    assert labelled.read_next_batch()["move_count"].to_pylist() == [5] * 100 and next(taken) == 2

    table = pa.table(batch)
    dataset = pyarrow.dataset.dataset(table)
    for source in (duckdb.from_arrow(table), dataset, dataset.scanner()):
        assert add_answers(source, client).read_all()["move_count"].to_pylist() == [5] * 100


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_a_lazy_frame_stays_lazy(client, engine):
    frame = pl.LazyFrame({"n": [1, 2, 3], "board": [LISTS, [[0, 0, 0]], None]})
    labelled = add_answers(frame, client, with_path=True)
    short = labelled.filter(pl.col("move_count") < 5).select("n", "path").collect(engine=engine)
    assert short.to_dicts() == [{"n": 2, "path": ["right"]}]
    assert labelled.collect(engine=engine).equals(add_answers(frame.collect(), with_path=True))
