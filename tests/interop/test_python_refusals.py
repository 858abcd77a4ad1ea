"""Where an input could be misunderstood, a call gives the right number or raises."""

import base64
import collections
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.json
import pytest
import scipy.sparse
import xarray
from test_python_tables import KINDS, rows_of

import blockmove
from blockmove import Puzzle, add_answers, move_counts
from harness import ARRAY, BINARY, STANDARD

pytestmark = pytest.mark.filterwarnings("error")

# It takes 4 moves to the corner, and 2 to row 0 and column 3.
OPEN = [[0] * 4] * 3


def python(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout.splitlines()


@pytest.mark.parametrize("call", [blockmove.distances, blockmove.best_moves])
def test_fields_of_boards_of_mixed_sizes_are_refused(call):
    for boards in ([ARRAY, OPEN], pa.array([OPEN, ARRAY.tolist()]), [ARRAY] * 30_000 + [OPEN]):
        with pytest.raises(
            ValueError, match=f"board {len(boards) - 1} is.*group the boards by size"
        ):
            call(boards)


def test_an_attempt_in_an_array_of_numbers_is_refused(solver):
    paths = blockmove.shortest_paths([STANDARD]).moves
    (path,) = paths
    arrays = [
        path,
        list(path),
        path.astype(float),
        pa.array(path),
        pd.Series(path),
        pl.Series(path),
    ]
    for attempt in [*arrays, pa.scalar(path.tolist()), {"moves": path}]:
        with pytest.raises(ValueError, match="move_names"):
            list(solver.solve([Puzzle(STANDARD, attempt=attempt)]))
    for kind in KINDS.values():
        with pytest.raises(ValueError, match="move_names"):
            add_answers(kind(pa.table({"board": [STANDARD], "a": paths.tolist()})), attempt="a")

    names, numbers = blockmove.move_names(path), (path + 1).tolist()
    for attempt in (names, np.array(names), pa.array(names), numbers, {"moves": tuple(numbers)}):
        (answer,) = solver.solve([Puzzle(STANDARD, attempt=attempt)])
        assert answer.verdict.shortest, attempt
    frame = pd.DataFrame({"board": [STANDARD], "a": [numbers]})
    assert add_answers(frame, attempt="a")["shortest"].all()


class Bare:
    def __init__(self, cells):
        self.__array__ = lambda *_, **__: cells


@pytest.mark.parametrize(
    "kind",
    [
        xarray.DataArray,
        scipy.sparse.csr_array,
        scipy.sparse.coo_matrix,
        scipy.sparse.dok_array,
        Bare,
    ],
)
def test_an_array_of_two_axes_is_one_board(solver, kind):
    board = kind(ARRAY)
    assert solver.move_counts(board).tolist() == [7]
    assert solver.move_counts([board, board]).tolist() == [7, 7]
    assert [answer.move_count for answer in solver.solve([board, Puzzle(board)])] == [7, 7]
    assert np.array_equal(blockmove.distances(board), blockmove.distances(ARRAY))
    with pytest.raises(TypeError, match="boards"):
        list(solver.solve(board))


def test_a_labelled_stack_is_many_boards(solver):
    stack, goals = xarray.DataArray(np.stack([OPEN] * 2)), xarray.DataArray([[0, 3], [2, 3]])
    assert solver.move_counts(stack, goals=goals).tolist() == [2, 4]
    assert [answer.move_count for answer in solver.solve(stack)] == [4, 4]


@pytest.mark.parametrize(
    "names",
    [("j", "i"), ("c", "r"), ("col", "row"), ("goal_column", "goalRow"), ("x", "y"), ("b", "a")],
)
def test_the_names_of_a_cells_fields_mean_the_same_in_every_form(names):
    fields = dict(zip(names, (3, 0), strict=True))
    line = json.dumps({"board": OPEN, "goal": fields})
    ended = subprocess.run([BINARY, "solve"], input=line, text=True, capture_output=True)
    from_command = json.loads(ended.stdout).get("move_count")
    assert from_command == (None if names[0] in "xb" else 2)

    records = np.rec.fromarrays([[3], [0]], names=",".join(names))
    ones = [collections.namedtuple("Cell", names)(3, 0), fields, pd.Series(fields), records[0]]
    many = [records, pd.DataFrame([fields]), pa.array([fields]), *([one] for one in ones)]
    many.append(type(ones[0])(np.array([3]), np.array([0])))
    for goals in ones + many:
        if from_command is None:
            with pytest.raises(ValueError, match=f'"{names[0]}"'):
                move_counts(OPEN, goals=goals)
        else:
            assert move_counts(OPEN, goals=goals).tolist() == [2], goals
    for goal in ones:
        (answer,) = blockmove.solve([Puzzle(OPEN, goal=goal)])
        assert answer.move_count == from_command, goal


def test_under_gevent_a_call_works_or_says_what_to_do(worker):
    script = """if True:
        from gevent import monkey
        monkey.patch_all()
        import sys, time, blockmove, blockmove.aio

        def boards():
            for width in (3, 4, 5):
                time.sleep(0.01)
                yield ["0" * width]

        with blockmove.Client(sys.argv[1]) as client:
            for solver in (blockmove, client):
                print([answer.move_count for answer in solver.solve(boards())])
        try:
            blockmove.aio.Client(sys.argv[1])
        except RuntimeError as error:
            print(error)
    """
    here, on_worker, error = python(script, worker.address)
    assert here == on_worker == "[1, 2, 3]" and "use blockmove.Client" in error


def test_an_event_loop_may_outlive_the_main_thread(worker):
    script = """if True:
        import asyncio, sys, threading, blockmove.aio

        async def main():
            async with blockmove.aio.Client(sys.argv[1]) as client:
                print(await client.move_counts(["000"]))
                is_used.set()
                threading.main_thread().join()
                print(await client.move_counts(["0000"]))

        is_used = threading.Event()
        threading.Thread(target=asyncio.run, args=[main()]).start()
        is_used.wait()
    """
    assert python(script, worker.address) == ["[1]", "[2]"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_boards_are_found_under_the_commands_names(kind, tmp_path):
    with (tmp_path / "set.jsonl").open("w") as file:
        flags = ["--count", "20", "--size", "5..9", "--random-ends", "--solvable", "--label"]
        subprocess.run([BINARY, "generate", *flags], stdout=file, check=True)
    table = pyarrow.json.read_json(tmp_path / "set.jsonl")
    labelled = rows_of(add_answers(KINDS[kind](table), prefix="our_"))
    assert [row["our_move_count"] for row in labelled] == table["move_count"].to_pylist()

    bitmap = {"height": 3, "width": 4, "walls": base64.b64encode(bytes(3)).decode()}
    for columns in ({"rows": [3], "Board": [OPEN]}, {"bitmap": [bitmap]}):
        assert rows_of(add_answers(KINDS[kind](pa.table(columns))))[0]["move_count"] == 4
