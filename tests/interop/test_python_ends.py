"""An end that is given is used, or the puzzle is refused."""

import collections
import datetime
import json
import random
import subprocess

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_python_tables import KINDS, rows_of

import blockmove
from blockmove import Puzzle, add_answers, move_counts
from harness import BINARY

pytestmark = pytest.mark.filterwarnings("error")

# It takes 4 moves to the corner, 2 to row 0 and column 3, and 3 to the corner from a vertical start
# at row 1.
OPEN = [[0] * 4] * 3
Point = collections.namedtuple("Point", "x y")


class Place:
    def __init__(self):
        self.row, self.col = 0, 3


def counts(columns, kind="table", **options):
    rows = len(next(iter(columns.values())))
    table = KINDS[kind](pa.table({"board": [OPEN] * rows} | columns))
    return [row["move_count"] for row in rows_of(add_answers(table, **options))]


@pytest.mark.parametrize("kind", KINDS)
def test_flat_columns_are_used(kind):
    goals = {"goal_row": [0, None, 0], "Goal Col": [3, None, None]}
    assert counts(goals, kind) == [2, 4, None]
    starts = {"start_row": [1, None, None], "start_col": [0, None, None]}
    assert counts(starts | {"start_vertical": [True, False, None]}, kind) == [3, 4, 4]
    assert counts({"start": [[1, 0]] * 2, "start_vertical": ["v", "h"]}, kind) == [3, 3]
    assert counts({"start": [[0, 3]] * 2, "start_vertical": [True, False]}, kind) == [1, None]
    assert counts(goals | {"goal": [None, [0, 1], [0, 2]]}, kind) == [2, 0, 1]
    assert counts(goals, kind, goal=None) == [4] * 3


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"target": [[0, 3]]}, '"target"'),
        ({"end": [None] * 500 + ["(0, 3)"]}, '"end"'),
        ({"dest": ["none"] * 500 + ["0,3"]}, '"dest"'),
        ({"ziel": [[9, 9]] * 500 + [[0, 3]]}, '"ziel"'),
        ({"start": [[0, 0]], "目標": [{"i": 0, "j": 3}]}, "目標"),
        ({"row": [0], "col": [3]}, "row, col"),
        ({"gx": [3], "gy": [0]}, "gx.*rename x and y to row and col"),
        ({"goal_row": [0]}, "goal_col"),
        ({"task": [{"goal": [0, 3]}]}, "task.goal"),
        ({"goal": [{"x": 3, "y": 0}]}, "rename x and y to row and col"),
        ({"goal": [3]}, "'goal'"),
        ({"goal": ["D1"]}, "'goal'"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_column_that_is_not_read_is_refused_until_it_is_settled(kind, columns, words):
    with pytest.raises(ValueError, match=f"{words}.*goal=None"):
        counts(columns, kind)
    assert set(counts(columns, kind, goal=None)) == {4}


@pytest.mark.parametrize("kind", KINDS)
def test_what_cannot_be_an_end_is_left_alone(kind):
    for columns in [
        {"start": [datetime.datetime(2024, 1, 31)], "end": [datetime.date(2024, 1, 31)]},
        {"start": ["2024-01-31 09:30"], "goal": ["reach level 3"], "source": ["shard 1 of 2"]},
        {"start": [1706693400], "goal": [True], "end": [17], "target": [1], "tc": [4]},
        {"start": [0.0, 0.5], "target": [[0.25, 0.75]] * 2, "vertical": [False] * 2},
        {"size": [[3, 4]], "height": [3], "width": [4], "task": [{"name": "goal"}]},
        {"uid": ["x"], "range": [{"from": 1, "to": 2}], "pixels": [[1920, 1080]]},
    ]:
        assert set(counts(columns, kind)) == {4}, columns
    assert counts({"goal": [[0, 3]], "gx": [0]}, kind) == [2]
    assert counts({"goal": [[0, 3]], "start": [[0, 0]], "target": [[1, 1]]}, kind) == [2]
    assert counts({"goal": [[0, 3]], "ort": [[1, 1]]}, kind, start=None) == [2]
    assert counts({"goal": ["Row(row=0, col=3)"]}, kind) == [2]
    with pytest.raises(ValueError, match="anfang"):
        counts({"ziel": [[0, 3]], "anfang": [[1, 1]]}, kind, goal="ziel")
    assert counts({"target": [[0, 3]]}, kind, goal="target") == [2]
    assert counts({"goal": [[0, 3], None], "target": [None, [0, 3]]}, kind) == [2, None]
    graded = add_answers(pa.table({"board": [OPEN], "moves": ["up"]}), attempt="moves")
    assert add_answers(graded, prefix="again_")["again_move_count"].to_pylist() == [4]


def test_a_goal_column_is_never_ignored():
    tuples = duckdb.sql(f"select {OPEN} as board, (0, 3) as goal")
    for table in (tuples.to_arrow_table(), tuples.pl(), tuples.df()):
        assert list(map(int, np.asarray(add_answers(table)["move_count"]))) == [2]
    for names in (["_1", "_2"], ["", ""]):
        table = pa.table({"board": [OPEN], "goal": pa.StructArray.from_arrays([[0], [3]], names)})
        assert add_answers(table)["move_count"].to_pylist() == [2]
    assert counts({"goal": ["none"] * 2000 + ["0,3"]}, goal="goal")[-1] == 2
    with pytest.raises(ValueError, match="goal"):
        counts({"goal": [f"case {n}" for n in range(2000)] + ["0,3"]})
    assert add_answers(pd.DataFrame({"board": [OPEN], "goal": [Place()]}))["move_count"][0] == 2
    for goal in (Point(3, 0), {(0, 3)}):
        with pytest.raises(ValueError, match="goal"):
            add_answers(pd.DataFrame({"board": [OPEN], "goal": [goal]}))


def test_x_and_y_are_never_read_by_position():
    record = np.rec.fromarrays([[3], [0]], names="x,y")
    for goal in (Point(3, 0), pd.Series({"goal_y": 0, "goal_x": 3}), record[0]):
        for goals in (goal, [goal], record):
            with pytest.raises(ValueError, match="rename x and y to row and col"):
                move_counts(OPEN, goals=goals)
        (answer,) = blockmove.solve([Puzzle(OPEN, goal=goal)])
        assert "rename x and y to row and col" in answer.error


def test_a_stream_is_refused_before_it_is_read_and_then_loses_only_bad_rows():
    table = pa.table({"board": [OPEN], "gx": [3], "gy": [0]})
    for stream in (table.to_reader(), pl.DataFrame(table).lazy()):
        with pytest.raises(ValueError, match="gx"):
            add_answers(stream)
    texts = pa.table({"board": [OPEN] * 3, "goal": ["0,3", "soon", "3"]})
    labelled = add_answers(texts.to_reader(max_chunksize=1)).read_all()
    assert labelled["move_count"].to_pylist() == [2, None, None]


def test_a_board_in_text_does_not_lose_its_goal():
    texts = [json.dumps({"board": OPEN, "goal": [0, 3]}), f"goal = (0, 3)\nboard = {OPEN}"]
    texts += ["goal: 0 3\n0000\n0000\n0000", json.dumps({"board": OPEN, "goal": [2, 3]})]
    assert move_counts(texts).tolist() == [-2, -2, -2, 4]


@pytest.mark.parametrize("seed", range(4))
def test_whatever_spelling_an_end_has_python_and_the_command_use_it_or_refuse_it(seed):
    pick = random.Random(seed)
    words = {"start": ["start", "source", "origin", "robot"], "goal": ["goal", "end", "target"]}
    for _ in range(60):
        role, row, col = pick.choice(list(words)), pick.randrange(1, 3), pick.randrange(3)
        word, kind = pick.choice(words[role]), pick.choice(list(KINDS))
        values = [[row, col], f"{row},{col}", f"Row(row={row}, col={col})", [float(row), col]]
        values += [{"col": col, "row": row}, {"x": col, "y": row}, {"_1": row, "_2": col}]
        halves = [("@_row", "@_col"), ("@Row", "@Col"), ("@_y", "@_x"), ("row_@", "col_@")]
        halves += [(f"{role[0]}y", f"{role[0]}x"), (f"{role[0]}r", f"{role[0]}c")]
        whole = {pick.choice(["@", "@", "@_pos"]): pick.choice(values)}
        fields = pick.choice([whole, dict(zip(pick.choice(halves), (row, col), strict=True))])
        fields = {name.replace("@", word): value for name, value in fields.items()}

        (right,) = move_counts(OPEN, **{f"{role}s": (row, col)})
        line = json.dumps({"board": OPEN} | fields)
        ended = subprocess.run([BINARY, "solve"], input=line, text=True, capture_output=True)
        from_command = json.loads(ended.stdout).get("move_count")
        assert (from_command, ended.returncode) in [(right, 0), (None, 1)], line
        try:
            assert counts({name: [value] for name, value in fields.items()}, kind) == [right], line
        except ValueError as error:
            assert from_command is None and f"{role}=None" in str(error), line


def test_columns_that_are_no_ends_are_not_read():
    frame = pl.DataFrame({"board": [OPEN] * 2, "note": ["a", None], "source": [None, "b"]})
    frame = frame.with_columns(goal=pl.Series(["0,3", None]), task=pl.struct("source"))
    assert add_answers(pa.table(frame))["move_count"].to_pylist() == [2, 4]
    never = "'infinity'::date"
    dates = f"{never} as due, {never} as start, [{never}] as target, {{'on': {never}}} as \"end\""
    table = duckdb.sql(f"select {OPEN} as board, {dates}").to_arrow_table()
    assert add_answers(table)["move_count"].to_pylist() == [4]
    odd = {"start": pd.period_range("2024-01", periods=1, freq="M"), "source": [1j]}
    assert add_answers(pd.DataFrame({"board": [OPEN]} | odd))["move_count"].tolist() == [4]


def test_a_column_is_always_many_boards():
    table = pa.table({"board": pa.FixedShapeTensorArray.from_numpy_ndarray(np.zeros((5, 3, 4)))})
    flat = table.to_pandas()
    columns = [flat["board"], flat["board"].array, duckdb.from_arrow(table).to_arrow_table()[0]]
    for column in [*columns, pl.Series([[0] * 12] * 5), pd.Series(["000000000000"] * 5)]:
        with pytest.raises(ValueError, match="reshape"):
            move_counts(column)
    with pytest.raises(ValueError, match="reshape"):
        add_answers(flat)
    assert move_counts(np.stack(flat["board"].to_numpy()).reshape(-1, 3, 4)).tolist() == [4] * 5
    for kind in KINDS.values():
        sizes = {"height": [3, 3], "width": [4, 4]}
        with pytest.raises(ValueError, match=r"reshape.*height and width"):
            add_answers(kind(pa.table({"board": [None, ["000100000000"]]} | sizes)))


def test_a_tensor_of_variable_shape_keeps_its_permutation(tmp_path):
    kind = pa.struct({"data": pa.list_(pa.uint8()), "shape": pa.list_(pa.int32(), 2)})
    described = {
        "ARROW:extension:name": "arrow.variable_shape_tensor",
        "ARROW:extension:metadata": '{"permutation": [1, 0]}',
    }
    schema = pa.schema([pa.field("board", kind, metadata=described)])
    table = pa.table([[{"data": [0] * 4, "shape": [4, 1]}]], schema=schema)
    pq.write_table(table, tmp_path / "boards.parquet")
    stored = pq.read_table(tmp_path / "boards.parquet")
    for one in (table, stored):
        assert add_answers(one)["move_count"].to_pylist() == [2]
    assert move_counts(stored["board"]).tolist() == [2]


def test_any_byte_but_zero_is_true(solver):
    board = (np.array([[0, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]], np.uint8) * 255).view(bool)
    for boards in (board, board[None], [board], np.asfortranarray(board)):
        assert solver.move_counts(boards).tolist() == [4]
    assert [answer.move_count for answer in solver.solve([Puzzle(board)])] == [4]
    assert np.array_equal(blockmove.distances(board), blockmove.distances(board.tolist()))


def test_numpy_strings_and_columns_that_only_stream(solver):
    class Stream:
        def __init__(self, *chunks):
            self.__arrow_c_stream__ = pa.chunked_array(chunks).__arrow_c_stream__

    def strings(values):
        return np.array(values, np.dtypes.StringDType())

    rows = ["0000"] * 3
    for boards in (strings([rows] * 2), strings(["/".join(rows)] * 2), Stream([OPEN], [OPEN])):
        assert [answer.move_count for answer in solver.solve(boards)] == [4, 4]
        for goals in (strings(["0,3", "2,3"]), Stream([[0, 3]], [[2, 3]])):
            assert solver.move_counts(boards, goals=goals).tolist() == [2, 4]
    assert solver.move_counts(strings(rows)).tolist() == [4]
