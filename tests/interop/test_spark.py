"""Real PySpark, with two executor processes."""

import os
import runpy
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
import pytest
from pyspark.sql import SparkSession

from blockmove.spark import add_answers
from harness import ROOT, STANDARD, generate, tool, wait_for


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    tool("java")
    os.environ.update(
        PYSPARK_PYTHON=sys.executable,
        SPARK_HOME=os.path.dirname(pyspark.__file__),
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_SCALA_VERSION="2.13",
    )
    session = (
        SparkSession.builder.master("local-cluster[2,1,1024]")
        .config("spark.ui.enabled", "false")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.sql.warehouse.dir", tmp_path_factory.mktemp("warehouse"))
        .config("spark.sql.execution.arrow.maxRecordsPerBatch", "1000")
        # Spark's own retries must not be what saves the rows.
        .config("spark.task.maxFailures", "1")
        .getOrCreate()
    )
    tracker = session.sparkContext._jsc.sc().statusTracker()
    wait_for(lambda: len(tracker.getExecutorInfos()) == 3)
    yield session
    session.stop()


def test_the_example_loses_and_doubles_no_row_when_a_worker_is_killed(
    spark, start_worker, tmp_path, monkeypatch
):
    expected = generate(tmp_path / "boards.npy", "--size=30", "--count=60000")
    cells = pa.array(np.load(tmp_path / "boards.npy").astype(np.int8).ravel())
    rows = pa.ListArray.from_arrays(np.arange(0, len(cells) + 1, 30), cells)
    table = pa.table(
        {
            "key": np.arange(60_000),
            "board": pa.ListArray.from_arrays(np.arange(0, len(rows) + 1, 30), rows),
        }
    )
    bad = [None, [[0, 0], [0]], [[0, 2]], [[0, None]], [[0, 0], None], [], [[]]]
    (tmp_path / "in").mkdir()
    for part in range(6):
        pq.write_table(table.slice(part * 10_000, 10_000), tmp_path / f"in/{part}.parquet")
    pq.write_table(
        pa.table([range(-len(bad), 0), bad], schema=table.schema), tmp_path / "in/bad.parquet"
    )

    workers = [start_worker(), start_worker()]
    paths = [str(tmp_path / "in"), str(tmp_path / "out")]
    monkeypatch.setattr(sys, "argv", ["label", *paths, *(worker.address for worker in workers)])
    with ThreadPoolExecutor() as threads:
        job = threads.submit(
            runpy.run_path, str(ROOT / "examples/label_parquet.py"), run_name="__main__"
        )
        wait_for(lambda: job.done() or all(worker.answers() > 1000 for worker in workers))
        before = workers[1].answers()
        workers[0].stop(signal.SIGKILL)
        job.result()
    assert workers[1].answers() > before + 10_000

    labelled = pq.read_table(tmp_path / "out", columns=["key", "outcome", "move_count"]).sort_by(
        "key"
    )
    assert labelled["key"].to_pylist() == list(range(-len(bad), 60_000))
    assert labelled["move_count"].to_pylist() == [None] * len(bad) + expected
    assert labelled["outcome"].to_pylist()[: len(bad)] == ["invalid"] * len(bad)


@pytest.fixture(params=["in the executors", "on a worker"])
def servers(request):
    return request.getfixturevalue("worker").address if request.param == "on a worker" else None


def test_text_rows_starts_goals_paths_and_attempts(spark, servers):
    pose = "struct<row:int, col:int, vertical:boolean>"
    schema = f"rows array<string>, s {pose}, g array<int>, a array<string>"
    frame = spark.createDataFrame(
        [(STANDARD, (0, 2, True), [4, 2], ["down"] * 3), (STANDARD, None, None, None)], schema
    )
    options = {"board": "rows", "start": "s", "goal": "g", "attempt": "a", "with_path": True}
    labelled = add_answers(frame, servers, **options)
    first, second = labelled.collect()
    assert (first.path, first.shortest) == (["down"] * 3, True)
    assert (first.end, first.moves_left) == ((3, 2, True), 0)
    assert (second.move_count, second.shortest) == (7, None)
    with pytest.raises(ValueError, match="prefix"):
        add_answers(labelled, servers, board="rows")


def test_names_in_any_case_or_with_dots_and_decimal_cells(spark, servers):
    cells = [[Decimal(cell) for cell in row] for row in STANDARD]
    schema = "`My.Board` array<array<decimal(3, 1)>>, `a.b` int, GOAL array<decimal(9, 0)>"
    frame = spark.createDataFrame([(cells, 5, None), (cells, 6, [Decimal(0)] * 2)], schema)
    labelled = add_answers(frame, servers, board="my.board", goal="goal", prefix="x.")
    assert labelled.columns[:4] == ["My.Board", "a.b", "GOAL", "x.outcome"]
    assert [(row["a.b"], row["x.move_count"]) for row in labelled.collect()] == [(5, 7), (6, 0)]


def test_the_example_needs_no_worker(spark, tmp_path, monkeypatch):
    expected = generate(tmp_path / "boards.jsonl", "--size=12", "--count=20000")
    boards = spark.read.json(str(tmp_path / "boards.jsonl")).withColumnRenamed("rows", "board")
    boards.repartition(4).write.parquet(str(tmp_path / "in"))
    monkeypatch.setattr(sys, "argv", ["label", str(tmp_path / "in"), str(tmp_path / "out")])
    runpy.run_path(str(ROOT / "examples/label_parquet.py"), run_name="__main__")
    rows = pq.read_table(tmp_path / "out").to_pylist()
    assert sorted((int(row["id"]), row["move_count"]) for row in rows) == [*enumerate(expected)]


def test_flat_ends_are_used_and_x_and_y_are_refused_on_the_driver(spark):
    row = [([[0] * 4] * 3, 0, 3)]
    flat = spark.createDataFrame(row, ["board", "goal_row", "goal_col"])
    assert add_answers(flat).first().move_count == 2
    with pytest.raises(ValueError, match="gx"):
        add_answers(spark.createDataFrame(row, ["board", "gy", "gx"]))
