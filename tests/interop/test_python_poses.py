"""Paths as coordinates, and the docs' recipes that need no call of their own."""

import json
import re

import numpy as np
import pyarrow as pa
import pytest

import blockmove
from blockmove import MOVES, poses
from blockmove.v1 import solver_pb2
from harness import BINARY, ROOT, run


def neighbours(board, robot):
    """The legal moves from a pair of cells, straight from the rules."""

    def are_free(*cells):
        height, width = board.shape
        return all(0 <= r < height and 0 <= c < width and not board[r, c] for r, c in cells)

    for name, (rows, cols) in zip(MOVES, [(-1, 0), (1, 0), (0, -1), (0, 1)], strict=False):
        if are_free(*(moved := [(row + rows, col + cols) for row, col in robot])):
            yield name, tuple(moved)
    for which, (pivot, arm) in [("first", robot), ("second", robot[::-1])]:
        rows, cols = arm[0] - pivot[0], arm[1] - pivot[1]
        for sense, swing in [("cw", (cols, -rows)), ("ccw", (-cols, rows))]:
            landed, swept = [(row + swing[0], col + swing[1]) for row, col in (pivot, arm)]
            if are_free(landed, swept):
                yield f"{which}_{sense}", tuple(sorted([pivot, landed]))


def robot_at(pose):
    row, col, vertical = map(int, pose)
    return (row, col), (row + vertical, col + 1 - vertical)


def least_moves_to_each_pose(board, start):
    least, queue = {robot_at(start): 0}, [robot_at(start)]
    for robot in queue:
        for _, moved in neighbours(board, robot):
            if moved not in least:
                least[moved] = least[robot] + 1
                queue.append(moved)
    return least


def test_names_indices_and_the_command_give_the_poses_of_the_rules():
    made = blockmove.generate_arrays(size=9, count=300, random_ends=True, solvable=True)
    paths = blockmove.shortest_paths(*made[:3])
    lines = run(BINARY, "generate", "--size=9", "--count=300", "--random-ends", "--solvable")
    answers = map(json.loads, run(BINARY, "solve", "--poses", input=lines).splitlines())
    for board, start, row, answer in zip(*made[:2], paths.moves, answers, strict=True):
        found, expected = poses(row, start), [robot_at(start)]
        for name in answer["path"]:
            expected.append(dict(neighbours(board, expected[-1]))[name])
        assert (found.dtype, list(map(robot_at, found))) == (np.int32, expected)
        assert found.tolist() == [list(pose.values()) for pose in answer["poses"]]
        assert (poses(answer["path"], answer["poses"][0]) == found).all()


def test_a_path_may_be_in_any_container():
    names = ["second_ccw", "down"]
    indices = np.array([7, 1, -1], np.int8)
    for path in [
        *(names, tuple(names), iter(names), np.array(names), pa.array(names), pa.scalar(names)),
        *("second_ccw down", "MOVE_SECOND_CCW, Down", indices, indices.tolist(), list(indices)),
    ]:
        assert poses(path).tolist() == [[0, 0, 0], [0, 1, 1], [1, 1, 1]]
    for nothing in ([], "", indices[2:]):
        assert poses(nothing, start="2,3,v").tolist() == [[2, 3, 1]]


@pytest.mark.parametrize(
    ("path", "start", "words"),
    [
        (None, None, "missing"),
        (["down", "jump"], None, r'move 1 \("jump"\) is unknown'),
        ("3 1", None, "unknown"),
        (["down", 1], None, "one path"),
        (np.zeros((2, 2), np.int8), None, "one path"),
        ([1.0], None, "one path"),
        ([8], None, "not 8"),
        ([1, -1, 1], None, "not -1"),
        ({"down"}, None, "set"),
        (b"\2", None, "from 1"),
        (solver_pb2.Answer(path=[2]).path, None, "from 1"),
        (["up"], None, "leaves the board"),
        ([], {"x": 1, "y": 2}, "x"),
        ([], (-1, 0), "start"),
        ([], (2**31, 0), "start"),
        ([], [(0, 0), (1, 1)], "start"),
    ],
)
def test_what_is_no_path_or_no_start_is_refused(path, start, words):
    with pytest.raises((TypeError, ValueError), match=words):
        poses(path, start)


def recipe(name):
    """The docs' block that sets this name, without its example's own goals and result."""
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    (code,) = (block for block in blocks if f"\n{name} = " in block)
    return re.sub(r"(?m)^(assert|goals =).*", "", code)


def test_the_recipes_agree_with_a_plain_search():
    boards, starts = blockmove.generate_arrays(size=5, density=0.35, count=500, random_ends=True)[
        :2
    ]
    all_goals = np.random.default_rng(1).integers(5, size=(500, 3, 2))
    code, overstated = recipe("nearest") + recipe("can_reach"), 0
    for board, start, goals in zip(boards, starts, all_goals, strict=True):
        names = {"np": np, "blockmove": blockmove, "board": board, "start": start, "goals": goals}
        exec(code, names)
        to_pose, to_cell = least_moves_to_each_pose(board, start), {}
        for robot, moves in to_pose.items():
            to_cell = dict.fromkeys(robot, moves) | to_cell
        assert set(map(tuple, np.argwhere(names["can_reach"]))) == set(to_cell)
        least = min((to_cell[goal] for goal in map(tuple, goals) if goal in to_cell), default=None)
        assert least == (None if names["nearest"] is None else to_cell[tuple(names["nearest"])])

        in_one_search = np.argwhere(blockmove.distances(board, start[:2]) >= 0)[:, [1, 2, 0]]
        is_exact = set(map(robot_at, in_one_search)) == set(to_pose)
        assert is_exact or not any("_" in name for name, _ in neighbours(board, robot_at(start)))
        overstated += not is_exact
    assert overstated > 0
