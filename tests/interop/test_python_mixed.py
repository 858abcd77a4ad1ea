"""The seeded streams that mix everything, against the oracle's move counts."""

import json

import numpy as np
import pytest

import blockmove
from harness import ROOT, run


@pytest.fixture(scope="module")
def mixed():
    """Each puzzle and its record. The Rust test has the oracle, and leaves their file."""
    run("cargo", "test", "--test=end_to_end", "--", "--exact", "mixed_streams::through_the_command")
    file = ROOT / "target/tmp/mixed.jsonl"
    records = [json.loads(line) for line in file.read_text().splitlines()]
    puzzles = list(blockmove.read(file))
    assert len(puzzles) == len(records) > 10_000
    return puzzles, records


def in_its_own_form(puzzle, record):
    board = record["rows"] or puzzle.board
    fields = {
        name: getattr(puzzle, name) for name in ("id", "start", "goal", "with_path", "attempt")
    }
    return blockmove.Puzzle(board, **fields)


def test_one_at_a_time(solver, mixed):
    answers = solver.solve(map(in_its_own_form, *mixed))
    for answer, record in zip(answers, mixed[1], strict=True):
        count = {"invalid": -2, "unreachable": -1}.get(answer.outcome, answer.move_count)
        assert (answer.id, count) == (record["id"] or "", record["oracle_count"])
        assert len(answer.path or []) == (max(count, 0) if record["with_path"] else 0)
        assert (answer.verdict is None) == (record["attempt"] is None or count == -2)


def test_as_arrays(solver, mixed):
    by_size = {}
    for puzzle, record in zip(*mixed, strict=True):
        if isinstance(puzzle.board, np.ndarray):
            height, width = puzzle.board.shape
            ends = record["start"] or (0, 0, False), record["goal"] or (height - 1, width - 1)
            by_size.setdefault((height, width), []).append(
                (puzzle.board, *ends, record["oracle_count"])
            )
    assert len(by_size) >= 20
    for rows in by_size.values():
        boards, starts, goals, expected = map(np.array, zip(*rows, strict=True))
        assert solver.move_counts(boards, starts, goals).tolist() == expected.tolist()
        assert (
            solver.shortest_paths(boards, starts, goals).move_counts.tolist() == expected.tolist()
        )
