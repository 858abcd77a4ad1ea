"""`move_counts`, `distances` and `best_moves`."""

import tracemalloc

import numpy as np
import polars as pl
import pytest

import blockmove
from blockmove import Puzzle
from harness import ARRAY, LISTS, STANDARD, generate


def codes(answers):
    return [{"unreachable": -1, "invalid": -2}.get(a.outcome, a.move_count) for a in answers]


def random_ends(count, side):
    random = np.random.default_rng(1)
    starts = random.integers([-1, 0, 0], [side, side, 2], (count, 3))
    return starts, random.integers(0, side + 1, (count, 2))


def test_any_layout_gives_the_commands_counts(solver, tmp_path):
    expected = generate(tmp_path / "boards.npy", "--size=9x13", "--count=40000", "--density=0.25")
    expected = [-1 if moves is None else moves for moves in expected]
    boards = np.load(tmp_path / "boards.npy", mmap_mode="r")
    found = solver.move_counts(boards)
    assert (found.dtype, found.tolist()) == (np.int32, expected)
    for other in (np.asfortranarray(boards), boards.astype(">f4"), boards.astype(bool)):
        assert solver.move_counts(other[::-3]).tolist() == expected[::-3]
    assert solver.move_counts(boards[:0]).shape == (0,)


@pytest.mark.parametrize("is_shared", [False, True])
def test_starts_and_goals_are_one_each_or_one_for_all(solver, is_shared):
    stack = np.random.default_rng(2).random((3000, 12, 12)) < 0.2
    stack[0, 0, :2] = stack[0, 5:8, 5:8] = False
    boards, (starts, goals) = stack[0] if is_shared else stack, random_ends(3000, 12)
    for ends in [(starts, goals), (starts[:, :2], (6, 6)), ((5, 5, True), goals), (None, goals)]:
        each = [[one] * 3000 if np.ndim(one) < 2 else one for one in ends]
        puzzles = [
            Puzzle(stack[0 if is_shared else index], start=start, goal=goal)
            for index, (start, goal) in enumerate(zip(*each, strict=True))
        ]
        expected = codes(blockmove.solve(puzzles))
        assert {-2, -1, 5} <= set(expected)
        assert solver.move_counts(boards, *ends).tolist() == expected


def test_a_bad_puzzle_is_minus_two(solver):
    bad = [ARRAY * 2, -ARRAY, ARRAY * 256, ARRAY / 2, ARRAY * np.nan]
    assert solver.move_counts(np.stack([ARRAY, *bad, ARRAY])).tolist() == [7, *[-2] * 5, 7]
    starts = [(0, 0, 0), (0, 0, 2), (1 << 32, 0, 0), (0, 3, 0)]
    assert solver.move_counts(ARRAY, starts).tolist() == [7, -2, -2, -2]
    assert solver.move_counts(ARRAY, goals=[(0, 0.5), (0.0, 1.0)]).tolist() == [-2, 0]
    assert solver.move_counts(ARRAY * 2, goals=[(0, 0), (0, 1)]).tolist() == [-2, -2]
    assert solver.move_counts(np.zeros((2, 0, 3))).tolist() == [-2, -2]


def test_other_spellings_and_wrong_shapes(solver):
    starts = [{"row": 0, "col": 2, "vertical": True}, None, (0, 2, "v"), (0, 0)]
    assert solver.move_counts(STANDARD, starts).tolist() == [5, 7, 5, 7]
    assert solver.move_counts(LISTS, (0, 2, "v"), "4,2").tolist() == [3]
    for boards in ([STANDARD, ["00"], None], pl.Series([LISTS, [[0, 0]], None])):
        assert solver.move_counts(boards).tolist() == [7, 0, -2]
    with pytest.raises(ValueError, match="3 boards and 2 starts"):
        solver.move_counts(np.stack([ARRAY] * 3), [(0, 0), (0, 1)])
    with pytest.raises(ValueError, match="goals take 2 numbers"):
        solver.move_counts(ARRAY, goals=(0, 0, 0))
    with pytest.raises(TypeError, match="shape"):
        solver.move_counts(np.zeros((2, 2, 2, 2)))


@pytest.mark.parametrize("kind", ["u1", "f4"])
def test_a_mapped_array_is_not_copied_whole(tmp_path, kind):
    boards = np.lib.format.open_memmap(tmp_path / "boards.npy", "w+", kind, (20_000, 100, 100))
    tracemalloc.start()
    found = blockmove.move_counts(boards, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found == 197).all() and peak < boards.size / 4


def test_a_field_holds_each_poses_count_and_its_best_moves():
    boards = np.random.default_rng(3).random((5, 7, 10)) < 0.2
    goals = random_ends(5, 6)[1]
    fields, best = blockmove.distances(boards, goals), blockmove.best_moves(boards, goals)
    assert (fields.dtype, fields.shape, best.shape) == (np.int32, (5, 2, 7, 10), fields.shape)
    poses = [(row, col, vertical) for vertical, row, col in np.ndindex(2, 7, 10)]
    for board, goal, field, moves in zip(boards, goals, fields, best, strict=True):
        assert (blockmove.distances(board, goal) == field).all()
        assert blockmove.move_counts(board, poses, goal).tolist() == field.ravel().tolist()
        for bit, move in enumerate(blockmove.MOVES):
            puzzles = (Puzzle(board, start=pose, goal=goal, attempt=[move]) for pose in poses)
            gains = [
                bool(a.move_count) and a.verdict.legal and a.verdict.moves_left < a.move_count
                for a in blockmove.solve(puzzles)
            ]
            assert (moves.ravel() >> bit & 1).tolist() == gains


def test_fields_of_stacks_of_text_and_of_bad_boards():
    field = blockmove.distances(STANDARD)
    assert (field.shape, field[0, 0, 0]) == ((2, 5, 5), 7)
    assert (blockmove.distances(np.stack([ARRAY] * 30_000), threads=3) == field).all()
    assert blockmove.distances(ARRAY, [(0, 0), (4, 4)])[:, 0, 0, 0].tolist() == [0, 7]
    with pytest.raises(ValueError, match="goal"):
        blockmove.distances(ARRAY, (5, 0))
    with pytest.warns(UserWarning, match="number 1: row 0, column 3 holds 2"):
        assert (blockmove.distances([ARRAY, ARRAY * 2])[1] == -2).all()
