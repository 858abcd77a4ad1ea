"""Many queries on one board: in a table, in many calls, and across a fork."""

import os
import signal
import threading

import numpy as np
import pyarrow as pa
import pytest
from test_python_tables import KINDS, rows_of

import blockmove
from blockmove import add_answers
from harness import ARRAY, LISTS, STANDARD

QUERIES = {
    "start": [[0, 0], [0, 3], None, [0, 0], [0, 0, 0, 0, 0]],
    "goal": [[4, 0], [4, 0], None, [1, 4], [4, 0]],
    "moves": [["right"], [], None, ["jump"], ["right"]],
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("columns", [["start", "goal", "moves"], ["goal"], []])
def test_one_board_answers_as_a_column_of_it_does(client, kind, columns):
    table = pa.table({"id": range(5)} | {name: QUERIES[name] for name in columns})
    options = {"with_path": True, "attempt": "moves" if "moves" in columns else None}
    with_boards = table.append_column("board", pa.array([LISTS] * 5))
    expected = rows_of(add_answers(KINDS[kind](with_boards), client, **options))
    expected = [{name: row[name] for name in row if name != "board"} for row in expected]
    assert expected[2]["move_count"] == 7
    for board in ARRAY, ARRAY.astype(bool), LISTS, STANDARD, tuple(STANDARD):
        assert rows_of(add_answers(KINDS[kind](table), client, board=board, **options)) == expected


def test_one_board_with_a_stream_with_no_rows_and_with_several_boards():
    table = pa.table({"goal": [[4, 4], [0, 2], [4, 4]]})
    stream = add_answers(table.to_reader(max_chunksize=2), board=ARRAY)
    assert stream.read_all()["move_count"].to_pylist() == [7, 1, 7]
    assert len(add_answers(table[:0], board=ARRAY)) == 0
    with pytest.raises(TypeError, match="a column's name or one board"):
        add_answers(table, board=np.stack([ARRAY] * 3))


def test_a_board_of_64_million_cells():
    board = np.zeros((8000, 8000), bool)
    answered = add_answers(pa.table({"goal": [[0, 9], [7999, 7999]]}), board=board)
    assert answered["move_count"].to_pylist() == [8, 15997]


def mazes_and_queries(count):
    """Their answers come from distance fields, which use no graph."""
    mazes = blockmove.generate_arrays("maze", size=200, count=count).boards
    fields, random = blockmove.distances(mazes)[:, 0], np.random.default_rng(0)
    starts = [random.choice(np.argwhere(field >= 0), 100) for field in fields]
    return [(m, s, f[tuple(s.T)]) for m, s, f in zip(mazes, starts, fields, strict=True)]


def test_a_board_that_changes_between_calls_is_another_board():
    ((maze, starts, _),) = mazes_and_queries(1)
    for row, col in np.argwhere(maze)[::500]:
        expected = blockmove.distances(maze)[0][tuple(starts.T)]
        assert [blockmove.move_counts(maze, start)[0] for start in starts] == expected.tolist()
        maze[row, col] = 0


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_solves_while_its_parent_was_building_graphs():
    cases, done = mazes_and_queries(40), threading.Event()

    def are_right(some):
        return all(
            np.array_equal(blockmove.move_counts(maze, starts[few]), least[few])
            for maze, starts, least in some
            for few in np.split(np.arange(99), 33)
        )

    def keep_building():
        while not done.is_set() and are_right(cases):
            pass

    parent = threading.Thread(target=keep_building)
    parent.start()
    try:
        for first in range(0, 40, 2):
            if (child := os.fork()) == 0:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(60)
                try:
                    os._exit(not are_right(cases[first : first + 2]))
                finally:
                    os._exit(2)
            assert os.waitpid(child, 0)[1] == 0
        assert parent.is_alive()
    finally:
        done.set()
        parent.join()
