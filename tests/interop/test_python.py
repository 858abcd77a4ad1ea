"""`solve`, in this process and through a real worker."""

import itertools
import queue
import time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from blockmove import Puzzle
from harness import ARRAY, LISTS, STANDARD, counts, generate


def test_every_form_of_board(solver):
    arrays = [ARRAY.astype(kind) for kind in (bool, "u1", "i1", ">i4", "f4", object)]
    drawing = "\n".join(STANDARD).replace("0", ".").replace("1", "#")
    others = [LISTS, STANDARD, drawing, list(ARRAY), np.asfortranarray(ARRAY), np.array(STANDARD)]
    boards = [*arrays, *others, [list(row) for row in STANDARD]]
    assert counts(solver.solve(boards)) == [7] * len(boards)
    assert counts(solver.solve(np.stack([ARRAY] * 3))) == [7] * 3
    assert counts(solver.solve([])) == counts(solver.solve(np.zeros((0, 5, 5)))) == []
    with pytest.raises(TypeError, match="single"):
        solver.solve(ARRAY)


@pytest.mark.parametrize(
    ("bad", "reason", "words"),
    [
        (None, "malformed", "missing"),
        ([], "malformed", "empty"),
        ([[0, 0], [0]], "malformed", "row 1 has 1 cells"),
        ([[0, 0], [0, 2]], "malformed", "row 1, column 1 holds 2"),
        ([[0, -1]], "malformed", "holds -1"),
        ([[0, 0.5]], "malformed", "holds 0.5"),
        ([[0, float("nan")]], "malformed", "holds nan"),
        ([[0, None]], "malformed", "holds None"),
        ([[0, 0], None], "malformed", "rectangle"),
        ([0, 0], "malformed", "two dimensions"),
        ("0000", "malformed", "list of rows"),
        (["00", "0x"], "malformed", "row 1, column 1"),
        (["10"], "start_blocked", "wall"),
        (np.zeros((8400, 8192), bool), "too_large", "8400x8192, past the limit"),
        (["0" * 8192] * 8400, "too_large", "8400x8192, past the limit"),
        ([[0] * 70_000] * 2, "too_large", "2x70000, past the limit"),
        (Puzzle(STANDARD, goal=(-1, 0)), "off_board", "goal"),
        (Puzzle(STANDARD, start=(0.5, 0)), "malformed", "start"),
    ],
)
def test_a_bad_board_is_answered_and_the_rest_go_on(solver, bad, reason, words):
    before, answer, after = solver.solve([STANDARD, bad, STANDARD])
    assert (before.move_count, after.move_count, after.index) == (7, 7, 2)
    assert (answer.outcome, answer.reason) == ("invalid", reason)
    assert words in answer.error


def test_one_bad_board_in_a_stack(solver):
    assert counts(solver.solve(np.stack([ARRAY, ARRAY * 2, ARRAY]))) == [7, None, 7]


def test_starts_goals_paths_and_attempts(solver):
    moved = Puzzle(STANDARD, id="a", start=(0, 2, True), goal=(4, 2), with_path=False)
    plain, own = solver.solve([STANDARD, moved], with_path=True)
    assert (len(plain.path), own.id, own.move_count, own.path) == (7, "a", 3, None)
    assert counts(solver.solve(np.stack([ARRAY] * 2), goal=(0, 0))) == [0, 0]

    attempts = [plain.path, [], ["right", "hop"], ["right", "right"]]
    verdicts = [a.verdict for a in solver.solve(Puzzle(STANDARD, attempt=m) for m in attempts)]
    assert [(v.legal, v.shortest, v.failed_move, v.fault) for v in verdicts] == [
        (True, True, None, None),
        (True, False, None, None),
        (False, False, 1, "unknown_move"),
        (False, False, 1, "wall"),
    ]


def test_an_answer_past_4_mib(solver, tmp_path):
    (expected,) = generate(tmp_path / "snake.npy", "snake", "--size=4096")
    (answer,) = solver.solve(np.load(tmp_path / "snake.npy"), with_path=True)
    assert len(answer.path) == expected > 4 << 20


def test_it_is_lazy_and_bounded(solver):
    taken = itertools.count()
    answers = solver.solve(STANDARD for _ in taken)
    assert next(answers).move_count == 7
    time.sleep(1.5)
    assert next(taken) < 30_000
    answers.close()


def test_a_source_may_wait_for_each_answer(solver):
    boards = queue.Queue()
    answers = solver.solve(iter(boards.get, None))
    for _ in range(5):
        boards.put(STANDARD)
        assert next(answers).move_count == 7
    boards.put(None)
    assert list(answers) == []


def test_an_exception_in_the_iterable_reaches_the_caller_after_the_earlier_answers(solver):
    def boards():
        yield from [STANDARD] * 5000
        raise KeyError("mine")

    answers = []
    with pytest.raises(KeyError, match="mine"):
        answers.extend(solver.solve(boards()))
    assert counts(answers) == [7] * 5000


def test_text_is_read_as_the_command_reads_it(solver):
    texts = ["0 0 0\n0 0 0", "0,0,0\r\n0,0,0\r\n", "000/000", "[[0, 0, 0], [0, 0, 0]]"]
    assert counts(solver.solve(texts)) == [2] * 4
    attempts = ["down, right", "['down', 'right']", [2, 4], ("MOVE_DOWN", "Right")]
    answers = solver.solve(Puzzle(texts[0], attempt=attempt) for attempt in attempts)
    assert [answer.verdict.shortest for answer in answers] == [True] * 4
    starts = [{"row": 0, "col": 2, "vertical": True}, [0, 2, "v"], "0,2,v", np.array([0, 2, 1])]
    puzzles = [Puzzle(STANDARD, start=start) for start in starts]
    assert counts(solver.solve(puzzles, goal={"row": 4, "col": 2})) == [3] * 4


@pytest.mark.parametrize("empty", [float("nan"), np.float32("nan"), pd.NA])
def test_an_empty_cell_costs_only_its_row(solver, empty):
    puzzles = [empty, Puzzle(STANDARD, attempt=empty, start=empty, goal=empty)]
    missing, plain = solver.solve(puzzles)
    assert (missing.reason, missing.error) == ("malformed", "the board is missing")
    assert (plain.move_count, plain.verdict) == (7, None)


@pytest.mark.parametrize("board", [LISTS, STANDARD, "\n".join(STANDARD)])
@pytest.mark.parametrize("column", [pa.array, pl.Series, pd.Series])
def test_a_column_of_boards(solver, column, board):
    assert counts(solver.solve(column([board, None, board]))) == [7, None, 7]


def test_partial_credit(solver):
    (answer,) = solver.solve([Puzzle(["0000", "0000"], attempt="right hop")])
    assert (answer.verdict.end, answer.verdict.moves_left) == ((0, 1, False), 2)
    assert '"hop"' in answer.verdict.error
