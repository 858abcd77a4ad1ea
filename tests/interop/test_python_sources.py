"""`read`, `generate` and `draw` give what the command gives."""

import json
import os
import subprocess
import threading
from xml.etree import ElementTree

import pytest

import blockmove
from blockmove import Puzzle
from harness import BINARY, STANDARD, counts, run

FILES = {
    "records.jsonl": '{"id": "a", "rows": ["000"], "attempt": "right hop", "with_path": true}\n'
    '[[0, 2]]\n{"rows": ["10"]}\n{"rows": ["00", "00"], "start": [0, 1, "v"], "goal": [0, 0]}\n',
    "table.csv": 'id,board,goal\na,"[[0, 0, 1], [1, 0, 0]]","[0, 0]"\n',
    "room.scen": "version 1\n0 room.map 2 3 0 0 0 2 1\n0 room.map 2 3 1 0 0 2 1\n",
}


@pytest.mark.parametrize("name", FILES)
def test_read_then_solve(solver, tmp_path, name):
    (tmp_path / "room.map").write_text("type octile\nheight 3\nwidth 2\nmap\n.@\n.@\n..\n")
    (tmp_path / name).write_text(FILES[name])
    lines = subprocess.run([BINARY, "solve", tmp_path / name], capture_output=True).stdout
    answers = solver.solve(blockmove.read(tmp_path / name))
    for answer, expected in zip(answers, map(json.loads, lines.splitlines()), strict=True):
        for field in ("index", "id", "outcome", "move_count", "path", "reason"):
            assert getattr(answer, field) == expected.get(field)
        assert (answer.error or "") in expected.get("error", "")
        assert (answer.verdict and answer.verdict.error) == expected.get("verdict", {}).get("error")


def test_read_is_lazy_and_says_what_is_wrong(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    was_read = threading.Event()

    def write():
        with (tmp_path / "pipe").open("w") as pipe:
            print('{"rows": ["110"], "goal": {"row": 0, "col": 1, "z": 1}}', file=pipe, flush=True)
            was_read.wait()

    threading.Thread(target=write, daemon=True).start()
    with pytest.warns(UserWarning, match='pipe:1: the key "z"'):
        assert next(blockmove.read(tmp_path / "pipe", invert=True)).board.tolist() == [[0, 0, 1]]
    was_read.set()
    with pytest.raises(FileNotFoundError, match="missing"):
        blockmove.read(tmp_path / "missing")
    (tmp_path / "table").write_bytes(b"PAR1\x15\x04")
    with pytest.raises(ValueError, match="add_answers"):
        list(blockmove.read(tmp_path / "table"))


def test_generate():
    flags = "--size 6..9 --random-ends --max-moves 9 --balance --unique --label --path --skip 7"
    records = map(json.loads, run(BINARY, "generate", *flags.split(), "-n", "3000").splitlines())
    settings = dict.fromkeys(["random_ends", "balance", "unique", "label", "with_path"], True)
    puzzles = list(
        blockmove.generate(size=range(6, 10), max_moves=9, skip=7, count=3000, **settings)
    )
    for puzzle, record in zip(puzzles, records, strict=True):
        assert ["".join(map(str, row)) for row in puzzle.board] == record["rows"]
        assert (puzzle.id, puzzle.path) == (record["id"], record["path"])
        assert (puzzle.start, puzzle.goal) == tuple(
            (*record[end].values(),) for end in ("start", "goal")
        )
    assert counts(blockmove.solve(puzzles)) == counts(puzzles)

    with pytest.warns(UserWarning, match="2 distinct"):
        assert len(list(blockmove.generate("snake", size=(8, 9), count=50))) == 50
    with pytest.raises(ValueError, match="balance needs max_moves"):
        blockmove.generate(balance=True)
    with pytest.raises(ValueError, match="no more distinct"):
        list(blockmove.generate("snake", count=3, unique=True))


@pytest.mark.parametrize("flags", [[], ["--steps"], ["--attempt"]])
def test_draw(flags):
    record, attempt = {"rows": STANDARD, "attempt": "right right"}, "--attempt" in flags
    puzzle = Puzzle(STANDARD, attempt=record["attempt"] if attempt else None)
    picture = blockmove.draw(puzzle, steps="--steps" in flags)
    assert run(BINARY, "show", *flags, input=json.dumps(record)).endswith(str(picture))
    assert ElementTree.fromstring(picture._repr_svg_()).tag.endswith("svg")
    with pytest.raises(ValueError, match="wall"):
        blockmove.draw(["10"])


def test_generated_arrays_hold_the_same_puzzles():
    options = {"size": (7, 11), "count": 3000, "skip": 5, "seed": 9, "density": 0.3}
    options |= dict.fromkeys(["random_ends", "unique", "label", "with_path"], True)
    arrays = blockmove.generate_arrays(**options)
    for puzzle, *fields in zip(blockmove.generate(**options), *arrays, strict=True):
        board, start, goal, move_count, moves = (field.tolist() for field in fields)
        assert (board, (*start,), (*goal,)) == (puzzle.board.tolist(), puzzle.start, puzzle.goal)
        assert move_count == (-1 if puzzle.move_count is None else puzzle.move_count)
        assert blockmove.move_names(moves) == (puzzle.path or [])
    assert blockmove.generate_arrays("maze", count=0)[3:] == (None, None)
    with pytest.raises(ValueError, match="one size"):
        blockmove.generate_arrays(size=range(5, 9))
