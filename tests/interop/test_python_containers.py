"""The same puzzles in every container give the same answers from every function."""

import collections
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import blockmove
from blockmove import Puzzle, add_answers, move_counts
from harness import ARRAY, BINARY, STANDARD, run


class RayTensor(pa.ExtensionType):
    """Laid out and described as Ray Data's own."""

    def __init__(self, shape):
        self.described = json.dumps(shape).encode()
        super().__init__(pa.large_list(pa.uint8()), "ray.data.arrow_tensor_v2")

    def __arrow_ext_serialize__(self):
        return self.described

    @classmethod
    def __arrow_ext_deserialize__(cls, storage, described):
        return cls(json.loads(described))


def text(stack):
    return [["".join(map(str, row)) for row in board] for board in stack]


def ray_tensors(stack):
    kind = RayTensor(stack.shape[1:])
    return kind.wrap_array(pa.array(list(stack.reshape(len(stack), -1)), kind.storage_type))


def transposed_tensors(stack):
    stored = np.ascontiguousarray(stack.transpose(0, 2, 1))
    return pa.FixedShapeTensorArray.from_numpy_ndarray(stored.transpose(0, 2, 1))


COLUMNS_OF_BOARDS = {
    "arrow": lambda stack: pa.array(stack.tolist()),
    "arrow bools, sliced": lambda stack: pa.array([[[True]], *stack.astype(bool).tolist()])[1:],
    "arrow chunks": lambda stack: pa.chunked_array([stack[:3].tolist(), stack[3:].tolist()]),
    "arrow rows": lambda stack: pa.array([["1"], *text(stack)])[1:],
    "arrow lines": lambda stack: pa.array(["\n".join(rows) + "\n" for rows in text(stack)]),
    "tensors": pa.FixedShapeTensorArray.from_numpy_ndarray,
    "transposed tensors": transposed_tensors,
    "ray tensors": ray_tensors,
    "polars lists": lambda stack: pl.Series(stack.tolist()),
    "polars arrays": pl.Series,
    "pandas objects": lambda stack: pd.Series(list(stack), index=range(len(stack), 0, -1)),
    "pandas on arrow": lambda stack: pd.Series(
        pd.arrays.ArrowExtensionArray(pa.array(stack.tolist()))
    ),
}
OTHER_BOARDS = {
    "big-endian, by columns": lambda stack: np.asfortranarray(stack.astype(">i2")),
    "half floats": lambda stack: stack.astype("f2"),
    "objects": lambda stack: stack.astype(object),
    "masked": np.ma.array,
    "lists": lambda stack: stack.tolist(),
    "rows": text,
    "arrays": tuple,
    "polars frames": lambda stack: [pl.DataFrame(board, orient="row") for board in stack],
    "pandas frames": lambda stack: [pd.DataFrame(board) for board in stack],
}


def backwards(ends):
    """Named fields, in the wrong order."""
    return dict(reversed(list(zip(["row", "col", "vertical"], ends.T, strict=False))))


def records(ends):
    return np.rec.fromarrays(list(backwards(ends).values()), names=list(backwards(ends)))


def named_tuples(ends):
    kind = collections.namedtuple("End", backwards(ends))
    return [kind(*end[::-1]) for end in ends.tolist()]


COLUMNS_OF_ENDS = {
    "arrow lists": lambda ends: pa.array(ends.tolist()),
    "arrow structs": lambda ends: pa.table(backwards(ends)).to_struct_array(),
    "arrow maps": lambda ends: pa.array(
        pa.table(backwards(ends)).to_pylist(), pa.map_(pa.string(), pa.int64())
    ),
    "polars structs": lambda ends: pl.DataFrame(backwards(ends)).to_struct(),
    "polars arrays": pl.Series,
    "pandas tuples": lambda ends: pd.Series(list(map(tuple, ends))),
    "pandas text": lambda ends: pd.Series([",".join(map(str, end)) for end in ends]),
}
OTHER_ENDS = {
    "floats": lambda ends: ends.astype(float),
    "objects": lambda ends: ends.astype(object),
    "lists": lambda ends: ends.tolist(),
    "dicts": lambda ends: pa.table(backwards(ends)).to_pylist(),
    "a dict of arrays": backwards,
    "records": records,
    "a list of records": lambda ends: list(records(ends)),
    "named tuples": named_tuples,
    "pandas rows": lambda ends: [row for _, row in pd.DataFrame(backwards(ends)).iterrows()],
    "a pandas frame": lambda ends: pd.DataFrame(backwards(ends)).add_prefix("start_"),
    "a frame with no names": pd.DataFrame,
    "a polars frame": lambda ends: pl.DataFrame(backwards(ends)),
    "an arrow table": lambda ends: pa.table(backwards(ends)),
}


def codes(answers):
    return [{"unreachable": -1, "invalid": -2}.get(a.outcome, a.move_count) for a in answers]


def labels(client, invert=False, **columns):
    """Through a table of the library that holds the columns."""
    if any(isinstance(column, pd.Series) for column in columns.values()):
        plain = {
            name: list(column) if isinstance(column, list) else column.array
            for name, column in columns.items()
        }
        table = pd.DataFrame(plain)
    else:
        is_polars = any(isinstance(column, pl.Series) for column in columns.values())
        table = (pl.DataFrame if is_polars else pa.table)(columns)
    labelled = add_answers(table, client, invert=invert)
    outcomes, counts = (pa.array(labelled[name]).to_pylist() for name in ("outcome", "move_count"))
    return [
        {"unreachable": -1, "invalid": -2}.get(a, b) for a, b in zip(outcomes, counts, strict=True)
    ]


def random_puzzles(seed):
    random = np.random.default_rng(seed)
    count, height, width = random.integers([5, 2, 3], [60, 12, 20])
    stack = (random.random((count, height, width)) < 0.15).astype(np.uint8)
    starts = random.integers([-1, 0, 0], [height, width, 2], (count, 3))
    return stack, starts, random.integers(0, [height, width], (count, 2))


def from_the_command(stack, starts, goals):

    records = zip(stack.tolist(), starts.tolist(), goals.tolist(), strict=True)
    lines = "\n".join(json.dumps({"board": b, "start": s, "goal": g}) for b, s, g in records)
    ended = subprocess.run([BINARY, "solve"], input=lines, text=True, capture_output=True)
    answers = map(json.loads, ended.stdout.splitlines())
    return [a.get("move_count", -1 if a["outcome"] == "unreachable" else -2) for a in answers]


@pytest.mark.parametrize("seed", range(4))
def test_every_container_of_boards(client, solver, seed):
    stack, starts, goals = random_puzzles(seed)
    expected, invert = from_the_command(stack, starts, goals), seed % 2 == 1
    corner_to_corner = move_counts(stack).tolist()
    fields, best = blockmove.distances(stack, goals), blockmove.best_moves(stack, goals)
    for name, make in (COLUMNS_OF_BOARDS | OTHER_BOARDS).items():
        boards, options = make(stack ^ invert), {"invert": invert}
        assert solver.move_counts(boards, starts, goals, **options).tolist() == expected, name
        assert solver.shortest_paths(boards, starts, goals, **options)[0].tolist() == expected, name
        assert codes(solver.solve(boards, **options)) == corner_to_corner, name
        assert np.array_equal(blockmove.distances(boards, goals, **options), fields), name
        assert np.array_equal(blockmove.best_moves(boards, goals, **options), best), name
        if name in COLUMNS_OF_BOARDS:
            assert labels(client, invert, board=boards) == corner_to_corner, name
        else:
            assert np.array_equal(blockmove.distances(boards[0], goals[0], **options), fields[0]), (
                name
            )
            puzzles = (
                Puzzle(b, start=s, goal=g) for b, s, g in zip(boards, starts, goals, strict=True)
            )
            assert codes(solver.solve(puzzles, **options)) == expected, name


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4, 8))
def test_every_container_of_ends(client, solver, seed):
    stack, starts, goals = random_puzzles(seed)
    expected, fields = from_the_command(stack, starts, goals), blockmove.distances(stack, goals)
    for name, make in (COLUMNS_OF_ENDS | OTHER_ENDS).items():
        ends = make(starts), make(goals)
        assert solver.move_counts(stack, *ends).tolist() == expected, name
        assert np.array_equal(blockmove.distances(stack, ends[1]), fields), name
        if name in COLUMNS_OF_ENDS:
            assert labels(client, board=stack.tolist(), start=ends[0], goal=ends[1]) == expected, (
                name
            )
        elif isinstance(ends[0], list):
            puzzles = [Puzzle(b, start=s, goal=g) for b, s, g in zip(stack, *ends, strict=True)]
            assert codes(solver.solve(puzzles)) == expected, name
            assert (
                codes(solver.solve(stack[:1], start=ends[0][0], goal=ends[1][0])) == expected[:1]
            ), name


def test_starts_goals_and_boards_broadcast(solver):
    stack, starts, goals = random_puzzles(8)
    table = [move_counts(stack[0], start, goals).tolist() for start in starts]
    assert solver.move_counts(stack[0], starts[:, None], goals[None]).tolist() == table
    assert solver.move_counts(stack[0], records(starts)[:, None], goals).tolist() == table
    each_goal = [move_counts(stack, starts, goal).tolist() for goal in goals[:3]]
    assert solver.move_counts(stack, starts, goals[:3, None]).tolist() == each_goal
    assert blockmove.distances(stack, goals[:3, None]).shape == (3, len(stack), 2, *stack.shape[1:])


def test_what_is_missing_or_masked_is_never_read_as_a_number(solver):
    masked = np.ma.masked_equal(ARRAY, 1)
    assert codes(solver.solve([masked, Puzzle(masked), list(masked)])) == [-2] * 3
    assert solver.move_counts(masked).tolist() == [-2]
    for boards in (np.ma.stack([masked, ARRAY]), [masked, ARRAY]):
        assert solver.move_counts(boards).tolist() == codes(solver.solve(boards)) == [-2, 7]
    goals = np.ma.array([[0, 0], [4, 2], [4, 2]], mask=[[1, 1], [0, 0], [1, 0]])
    assert solver.move_counts(ARRAY, goals=goals).tolist() == [7, 5, -2]
    for column in (
        pd.Series([np.nan, (4, 2)]),
        pl.Series([None, {"col": 2, "row": 4}]),
        [np.nan, (4, 2)],
    ):
        assert solver.move_counts(ARRAY, goals=column).tolist() == [7, 5]


@pytest.mark.parametrize(
    ("argument", "value"),
    [
        ("boards", {"board": STANDARD}),
        ("boards", {"000", "010"}),
        ("boards", pa.table({"board": [ARRAY.tolist()]})),
        ("boards", [Puzzle(STANDARD)]),
        ("boards", [[ARRAY.tolist()]]),
        ("boards", pa.array([0, 0, 0])),
        ("boards", pa.FixedShapeTensorArray.from_numpy_ndarray(np.zeros((2, 25)))),
        ("starts", pd.DataFrame({"x": [0], "y": [1]})),
        ("starts", {0, 1}),
        ("starts", [(0, 1, 0, 0)]),
        ("goals", 3),
        ("goals", "the corner"),
        ("goals", [{"x": 1, "y": 2}]),
        ("goals", np.array(["2020-01-02"], "M8[D]")),
        ("goals", {"row": [0, 1], "col": [0, 1, 2]}),
    ],
)
def test_what_is_not_understood_is_named(argument, value):
    with pytest.raises((TypeError, ValueError), match=argument):
        move_counts(**{"boards": ARRAY, argument: value})


def test_an_unsound_arrow_array_is_refused_and_the_interpreter_lives():
    program = """
import numpy as np, pyarrow as pa, blockmove
def spoiled(values, offset):
    lists = pa.array(values)
    offsets = np.frombuffer(lists.buffers()[1], np.int32).copy()
    buffers = [None, pa.py_buffer(offsets)]
    made = pa.Array.from_buffers(lists.type, len(lists), buffers, children=[lists.values])
    offsets[offset] = 1 << 28
    return made
board = [[0, 0, 0]]
for offset in (1, 2):
    boards, ends = spoiled([board] * 2, offset), spoiled([[0, 1]] * 2, offset)
    for call in [
        lambda: blockmove.move_counts(boards),
        lambda: blockmove.distances(board, ends),
        lambda: list(blockmove.solve(boards)),
        lambda: list(blockmove.solve([ends])),
        lambda: blockmove.add_answers(pa.table({"board": [board] * 2}).append_column("goal", ends)),
    ]:
        try:
            call()
        except ValueError:
            print(end="refused ")
"""
    assert run(sys.executable, "-c", program) == "refused " * 10


def test_paths_as_arrays_replay_as_attempts(solver):
    stack, starts, goals = random_puzzles(9)
    counts, moves = solver.shortest_paths(stack, starts, goals)
    assert moves.shape == (len(stack), counts.max()) and {-2, 3} <= {*counts}
    assert ((moves >= 0).sum(axis=1) == np.maximum(counts, 0)).all()
    graded = solver.solve(
        Puzzle(board, start=start, goal=goal, attempt=blockmove.move_names(path))
        for board, start, goal, path in zip(stack, starts, goals, moves, strict=True)
    )
    assert [bool(a.verdict and a.verdict.shortest) for a in graded] == (counts >= 0).tolist()
    with pytest.raises(ValueError, match="not 8"):
        blockmove.move_names([0, 8])
