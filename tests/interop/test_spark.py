"""Real PySpark, with two executor processes."""

import os
import runpy
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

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


def test_text_rows_starts_goals_paths_and_attempts(spark, worker):
    pose = "struct<row:int, col:int, vertical:boolean>"
    schema = f"rows array<string>, s {pose}, g array<int>, a array<string>"
    frame = spark.createDataFrame(
        [(STANDARD, (0, 2, True), [4, 2], ["down"] * 3), (STANDARD, None, None, None)], schema
    )
    options = {"board": "rows", "start": "s", "goal": "g", "attempt": "a", "with_path": True}
    labelled = add_answers(frame, worker.address, **options)
    first, second = labelled.collect()
    assert (first.path, first.shortest) == (["down"] * 3, True)
    assert (second.move_count, second.shortest) == (7, None)
    with pytest.raises(ValueError, match="prefix"):
        add_answers(labelled, worker.address, board="rows")
