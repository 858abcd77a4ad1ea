"""The released contract, and programs that use every item of the released Python package.

Do not edit these to suit a change: add to them at the next release.
"""

import asyncio
import dataclasses
import inspect
import json
import pickle
from pathlib import Path

import grpc
import numpy as np
import pyarrow as pa
import pytest

import blockmove
from blockmove import Answer, Board, Client, Puzzle, SolveError, Verdict
from blockmove.spark import add_answers
from blockmove.v1 import solver_pb2, solver_pb2_grpc
from harness import ROOT, STANDARD, run, tool


def test_the_contract_breaks_nothing_released():
    """The latest release's contract contains every earlier one."""
    against = "tests/data/released/692459a/proto"
    assert run(tool("buf"), "breaking", "proto", "--against", against) == ""


def test_the_java_options_are_the_defaults_that_releases_had():
    contract = json.loads(run(tool("buf"), "build", "proto", "--output=-#format=json"))["file"][0]
    assert contract["options"] == {
        "goPackage": "blockmove/v1",
        "javaPackage": contract["package"],
        "javaOuterClassname": Path(contract["name"]).stem.title(),
    }


def test_the_client_and_its_types(start_worker):
    assert {"Answer", "Board", "Client", "Puzzle", "SolveError", "Verdict"} <= {*blockmove.__all__}
    worker = start_worker(env={"BLOCKMOVE_TOKEN": "word"})
    tls = {"tls_ca": None, "tls_cert": None, "tls_key": None, "tls_name": None}
    board: Board = np.zeros((2, 3))
    own = Puzzle(board, id="a", start=(0, 0, True), goal=(0, 1), with_path=False, attempt=[3])
    assert (own.id, own.start, own.goal, own.attempt) == ("a", (0, 0, True), (0, 1), [3])
    assert own.board is board and own.with_path is False
    with pytest.raises(dataclasses.FrozenInstanceError):
        own.id = "b"

    options = {"token": "word", "gzip": True, "streams": 2, "retry_for": 5.0, **tls}
    with Client(servers=[worker.address], **options) as client:
        boards = [own, ["0000"], "0001\n", None]
        answers = client.solve(boards=boards, start=(0, 1), goal=(0, 3), with_path=True)
        graded, solved, unreachable, invalid = answers
        answers.close()
    assert solved == Answer(1, "", "solved", 1, ["right"], None, None, None)
    assert unreachable == Answer(index=2, id="", outcome="unreachable")
    assert (invalid.outcome, invalid.reason, bool(invalid.error)) == ("invalid", "malformed", True)
    assert (graded.index, graded.id, graded.move_count, graded.path) == (0, "a", 1, None)
    verdict = graded.verdict
    assert dataclasses.astuple(verdict)[:6] == (False, False, False, 0, "off_board", verdict.error)
    made = Verdict(True, True, False, None, None, None)
    assert (made.legal, made.reaches_goal, made.shortest) == (True, True, False)
    assert (made.failed_move, made.fault, made.error) == (None, None, None)

    client = Client(worker.address)
    with pytest.raises(SolveError) as raised:
        list(client.solve([STANDARD]))
    client.close()
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.code, error.answered) == (grpc.StatusCode.UNAUTHENTICATED, 0)
    assert error.cause in str(SolveError(error.cause, error.code, answered=3))


def test_the_stubs(worker):
    puzzle = solver_pb2.Puzzle(
        bitmap=solver_pb2.Bitmap(height=1, width=3, walls=b"\0"),
        start=solver_pb2.Pose(),
        goal=solver_pb2.Cell(col=2),
        attempt=solver_pb2.Attempt(moves=[solver_pb2.MOVE_RIGHT]),
    )
    with grpc.insecure_channel(worker.address) as channel:
        stub = solver_pb2_grpc.SolverServiceStub(channel)
        single = stub.Solve(solver_pb2.SolveRequest(puzzle=puzzle))
        (batch,) = stub.SolveBatch(iter([solver_pb2.SolveBatchRequest(puzzles=[puzzle])]))
    assert batch == solver_pb2.SolveBatchResponse(answers=[single.answer])
    assert single.answer.outcome == solver_pb2.OUTCOME_SOLVED and single.answer.verdict.shortest
    assert callable(solver_pb2_grpc.add_SolverServiceServicer_to_server)
    assert callable(solver_pb2_grpc.SolverServiceServicer.SolveBatch)


def test_the_spark_helper_takes_its_arguments():
    """test_spark.py runs it."""
    columns = {"board": "b", "start": "s", "goal": "g", "attempt": "a"}
    given = {"with_path": True, "prefix": "p", "token": "word", **columns}
    bound = inspect.signature(add_answers).bind("frame", "server", **given)
    assert list(bound.arguments)[:2] == ["frame", "servers"]


def test_the_array_calls(worker):
    board, ends = np.zeros((2, 3)), {"starts": [(0, 0, True), (5, 5, False)], "goals": (1, 2)}
    counts = blockmove.move_counts(boards=board, **ends, threads=1)
    assert (counts.dtype, counts.tolist()) == (np.int32, [2, -2])
    with Client(worker.address) as client:
        assert client.move_counts(boards=board, **ends).tolist() == [2, -2]
    field = blockmove.distances(boards=board, goal=(0, 2), threads=1)
    best = blockmove.best_moves(boards=board, goal=(0, 2), threads=1)
    assert (field.shape, field[0, 0, 0], best.dtype) == ((2, 2, 3), 1, np.uint8)
    assert best[0, 0, 0] == 1 << blockmove.MOVES.index("right")
    turns = ("first_cw", "first_ccw", "second_cw", "second_ccw")
    assert ("up", "down", "left", "right", *turns) == blockmove.MOVES


def test_solving_reading_generating_and_drawing_in_process():
    stored = ROOT / "tests/data/released/e6f15ca/labelled.jsonl"
    read = list(blockmove.read(path=stored, invert=False))
    flags = dict.fromkeys(["random_ends", "balance", "unique", "label"], True)
    others = {"density": None, "solvable": False, "min_moves": None, "with_path": False}
    bounds = {"size": range(6, 10), "max_moves": 9, "skip": 3, "count": 9, "seed": 5}
    made = list(blockmove.generate(kind="scatter", **bounds, **flags, **others, threads=1))
    assert all(isinstance(one, blockmove.LabelledPuzzle) and one.path is None for one in made)
    assert [one.board.tolist() for one in made] == [one.board.tolist() for one in read]
    bad = Puzzle(blockmove.Unreadable(reason="too_large", error="why"))
    *answers, refused = blockmove.solve(
        boards=[*read, bad], start=None, goal=None, with_path=False, threads=1
    )
    assert [answer.move_count for answer in answers] == [one.move_count for one in made]
    assert (refused.reason, refused.error) == ("too_large", "why")

    picture = blockmove.draw(board=["000"], start=(0, 0), goal=(0, 2), attempt="right", steps=True)
    assert isinstance(picture, blockmove.Picture) and "right" in picture.text
    assert picture.svg == picture._repr_svg_()


def test_tables(worker):
    table = pa.table({"b": [["000"]], "s": [[0, 0]], "g": [[0, 2]], "a": ["right"]})
    columns = {"board": "b", "start": "s", "goal": "g", "attempt": "a"}
    with Client(worker.address) as client:
        labelled = blockmove.add_answers(
            table=table, client=client, **columns, with_path=True, prefix="p_", threads=None
        )
    names = "outcome move_count reason error path legal reaches_goal shortest failed_move fault"
    assert labelled.column_names[4:] == [f"p_{name}" for name in f"{names} end moves_left".split()]
    assert labelled["p_end"].to_pylist() == [{"row": 0, "col": 1, "vertical": False}]


def test_the_stubs_of_stacks(worker):
    stack = solver_pb2.SolveStacksRequest(count=2, height=1, width=3, walls=b"\0\4")
    with grpc.insecure_channel(worker.address) as channel:
        responses = solver_pb2_grpc.SolverServiceStub(channel).SolveStacks(iter([stack]))
        counts = b"".join(response.move_counts for response in responses)
    assert np.frombuffer(counts, "<i4").tolist() == [1, -1]


def test_paths_and_puzzles_as_arrays(worker):
    made = blockmove.generate_arrays(kind="maze", size=5, count=2, label=True, with_path=True)
    assert isinstance(made, blockmove.PuzzleArrays)
    assert made._fields == ("boards", "starts", "goals", "move_counts", "moves")
    given = {"boards": 1 - made.boards, "starts": made.starts, "goals": made.goals, "invert": True}
    paths = blockmove.shortest_paths(**given, threads=1)
    assert isinstance(paths, blockmove.Paths) and paths._fields == ("move_counts", "moves")
    assert (paths.moves.dtype, paths.move_counts.tolist()) == (np.int8, made.move_counts.tolist())
    with Client(worker.address, timeout=60.0) as client:
        assert client.shortest_paths(**given).moves.shape == made.moves.shape
    assert blockmove.move_names(indices=[3, 0, -1]) == ["right", "up"]


def test_the_calls_that_invert_boards_and_read_ahead():
    arrays = [blockmove.move_counts, blockmove.distances, blockmove.best_moves, Client.move_counts]
    others = [blockmove.solve, Client.solve, blockmove.add_answers, add_answers, blockmove.draw]
    for call in arrays + others:
        assert inspect.signature(call).parameters["invert"].default is False
    for call in [blockmove.solve, Client.solve]:
        assert inspect.signature(call).parameters["read_ahead"].default is True


def test_poses_the_version_and_metadata(worker):
    assert blockmove.poses(path=["right"], start=(1, 0)).tolist() == [[1, 0, 0], [1, 1, 0]]
    assert isinstance(blockmove.__version__, str)
    metadata = {"x-request-id": "job"}
    with Client(worker.address, metadata=metadata) as client:
        assert next(client.solve([STANDARD], metadata=metadata)).move_count == 7
        assert client.move_counts(np.zeros((1, 1, 3)), metadata=metadata).tolist() == [1]
        assert client.shortest_paths(np.zeros((1, 1, 3)), metadata=metadata).moves.shape == (1, 1)


def test_the_async_client(worker):
    shared = {"invert": False, "metadata": [("x-request-id", "job")]}
    arrays = {"boards": np.zeros((1, 1, 3)), "starts": None, "goals": None, **shared}
    each = {"start": None, "goal": None, "with_path": True, "read_ahead": True, **shared}

    async def call_each():
        async with blockmove.aio.Client(servers=[worker.address]) as client:
            assert (await client.move_counts(**arrays)).tolist() == [1]
            assert (await client.shortest_paths(**arrays)).move_counts.tolist() == [1]
            answers = client.solve(boards=[STANDARD], **each)
            assert [len(answer.path) async for answer in answers] == [7]
            await answers.aclose()
        await blockmove.aio.Client(worker.address).close()

    asyncio.run(call_each())
