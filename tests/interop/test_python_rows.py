"""Boards that are read at once give what they would a cell at a time, and name the same faults."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import blockmove
from blockmove import Puzzle, add_answers, move_counts
from harness import STANDARD


def arrays_of_arrays(kind):
    return lambda board: np.fromiter(iter(board.astype(kind)), object)


FORMS = {
    "lists": lambda board: board.tolist(),
    "tuples": lambda board: tuple(map(tuple, board.tolist())),
    "floats": lambda board: board.astype(float).tolist(),
    "NumPy's numbers": lambda board: [list(row) for row in board],
    "text": lambda board: ["".join(map(str, row)) for row in board],
    "uint8 rows": arrays_of_arrays("uint8"),
    "int64 rows": arrays_of_arrays("int64"),
    "float32 rows": arrays_of_arrays("float32"),
    "rows with gaps": lambda board: list(np.asfortranarray(board)),
    "rows of two types": lambda board: [board[0].astype("int8"), *board[1:]],
    "big-endian": lambda board: board.astype(">i4"),
    "Fortran order": np.asfortranarray,
}


def boards_of(width):
    boards = (np.random.default_rng(width).random((20, 5, width)) < 0.1).astype(np.int64)
    boards[:, 0, :2] = 0
    return boards


@pytest.mark.parametrize("width", [2, 8, 17, 33, 64, 65, 130])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_stacks_answers_and_names_a_bad_cell(form, width):
    boards = boards_of(width)
    expected = move_counts(boards)
    boards[7, 4, width - 1], expected[7] = 2, -2
    given = [FORMS[form](board) for board in boards]
    assert move_counts(pd.Series(given, dtype=object)).tolist() == expected.tolist()
    assert f"row 4, column {width - 1} holds" in list(blockmove.solve(given))[7].error


def test_booleans_in_lists_and_in_rows():
    boards = boards_of(9)
    for form in (lambda board: board.astype(bool).tolist(), arrays_of_arrays(bool)):
        assert (move_counts([form(board) for board in boards]) == move_counts(boards)).all()


def test_a_short_row_and_a_masked_cell_are_refused():
    masked = [np.zeros(3, int), np.ma.array([0, 0, 0], mask=[0, 1, 0])]
    ragged = [[[0, 0, 0], [0, 0]], ["000", "00"], [np.zeros(3, int), np.zeros(2, int)]]
    errors = [answer.error for answer in blockmove.solve([masked, *ragged])]
    assert "row 1, column 1" in errors[0]
    assert all("row 1 has 2 cells" in error for error in errors[1:])


@pytest.mark.parametrize("kind", ["uint8", "int64"])
def test_bad_boards_anywhere_in_a_long_stack_cost_only_themselves(kind):
    boards = np.tile(boards_of(10).astype(kind), (500, 1, 1))
    expected = move_counts(boards)
    for bad in [0, 1, 327, 328, 3276, 3277, 9999]:
        boards[bad, 2, 3], expected[bad] = 7, -2
    assert (move_counts(boards) == expected).all()


def test_attempts_in_a_column_of_lists_are_graded_as_solve_grades_them():
    (solved,) = blockmove.solve([STANDARD], with_path=True)
    usual = [solved.path, solved.path[:3], ["up"], ["right", "right"], [], None]
    for attempts in (usual, [*usual, ["right down"]]):
        table = pa.table({"board": [STANDARD] * len(attempts), "moves": attempts})
        rows = add_answers(table, attempt="moves").to_pylist()
        answers = blockmove.solve([Puzzle(STANDARD, attempt=moves) for moves in attempts])
        for row, answer in zip(rows, answers, strict=True):
            row["end"] = row["end"] and tuple(row["end"].values())
            for name in ("legal", "shortest", "failed_move", "fault", "end", "moves_left"):
                assert row[name] == (answer.verdict and getattr(answer.verdict, name)), name
