"""The Python package, against real workers."""

import itertools
import queue
import signal
import sys
import time

import grpc
import numpy as np
import pytest

from blockmove import Client, Puzzle, SolveError
from harness import ROOT, STANDARD, generate, run, tool

LISTS = [[int(cell) for cell in row] for row in STANDARD]
ARRAY = np.array(LISTS)


@pytest.fixture
def client(worker):
    with Client(worker.address) as client:
        yield client


def counts(answers):
    return [answer.move_count for answer in answers]


def test_every_form_of_board(client):
    arrays = [ARRAY.astype(kind) for kind in (bool, "u1", "i1", ">i4", "f4", object)]
    drawing = "\n".join(STANDARD).replace("0", ".").replace("1", "#")
    others = [LISTS, STANDARD, drawing, list(ARRAY), np.asfortranarray(ARRAY), np.array(STANDARD)]
    boards = [*arrays, *others, [list(row) for row in STANDARD]]
    assert counts(client.solve(boards)) == [7] * len(boards)
    assert counts(client.solve(np.stack([ARRAY] * 3))) == [7] * 3
    assert counts(client.solve([])) == counts(client.solve(np.zeros((0, 5, 5)))) == []
    with pytest.raises(TypeError, match="single"):
        client.solve(ARRAY)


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
        (np.zeros((5000, 5000), bool), "too_large", "cells"),
        (np.zeros((16000, 17000), bool), "too_large", "bytes"),
        (Puzzle(STANDARD, goal=(-1, 0)), "off_board", "goal"),
        (Puzzle(STANDARD, start=(0.5, 0)), "malformed", "start"),
    ],
)
def test_a_bad_board_is_answered_and_the_rest_go_on(client, bad, reason, words):
    before, answer, after = client.solve([STANDARD, bad, STANDARD])
    assert (before.move_count, after.move_count, after.index) == (7, 7, 2)
    assert (answer.outcome, answer.reason) == ("invalid", reason)
    assert words in answer.error


def test_one_bad_board_in_a_stack(client):
    assert counts(client.solve(np.stack([ARRAY, ARRAY * 2, ARRAY]))) == [7, None, 7]


def test_starts_goals_paths_and_attempts(client):
    moved = Puzzle(STANDARD, id="a", start=(0, 2, True), goal=(4, 2), with_path=False)
    plain, own = client.solve([STANDARD, moved], with_path=True)
    assert (len(plain.path), own.id, own.move_count, own.path) == (7, "a", 3, None)
    assert counts(client.solve(np.stack([ARRAY] * 2), goal=(0, 0))) == [0, 0]

    attempts = [plain.path, [], ["right", "hop"], ["right", "right"]]
    verdicts = [a.verdict for a in client.solve(Puzzle(STANDARD, attempt=m) for m in attempts)]
    assert [(v.legal, v.shortest, v.failed_move, v.fault) for v in verdicts] == [
        (True, True, None, None),
        (True, False, None, None),
        (False, False, 1, "unknown_move"),
        (False, False, 1, "wall"),
    ]


def test_an_answer_past_4_mib(client, tmp_path):
    (expected,) = generate(tmp_path / "snake.npy", "snake", "--size=4096")
    (answer,) = client.solve(np.load(tmp_path / "snake.npy"), with_path=True)
    assert len(answer.path) == expected > 4 << 20


def test_it_is_lazy_and_bounded(client):
    taken = itertools.count()
    answers = client.solve(STANDARD for _ in taken)
    assert next(answers).move_count == 7
    time.sleep(1.5)
    assert next(taken) < 30_000
    answers.close()


def test_a_source_may_wait_for_each_answer(client):
    boards = queue.Queue()
    answers = client.solve(iter(boards.get, None))
    for _ in range(5):
        boards.put(STANDARD)
        assert next(answers).move_count == 7
    boards.put(None)
    assert list(answers) == []


def test_an_exception_in_the_iterable_reaches_the_caller_after_the_earlier_answers(client):
    def boards():
        yield from [STANDARD] * 5000
        raise KeyError("mine")

    answers = []
    with pytest.raises(KeyError, match="mine"):
        answers.extend(client.solve(boards()))
    assert counts(answers) == [7] * 5000


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_it_resumes_when_a_worker_is_lost(start_worker, tmp_path, how):
    expected = generate(tmp_path / "boards.npy", "maze", "--size=100", "--count=20000")
    workers = [start_worker("--drain-timeout=1ms") for _ in range(2)]
    with Client([worker.address for worker in workers]) as client:
        answers = client.solve(np.load(tmp_path / "boards.npy"))
        found = counts(itertools.islice(answers, 3000))
        assert all(worker.answers() > 0 for worker in workers)
        workers[0].stop(how)
        assert found + counts(answers) == expected


def test_with_every_worker_gone_it_says_how_far_it_got(worker):
    with Client(worker.address, retry_for=0.5) as client:
        answers = client.solve(itertools.repeat(STANDARD))
        found = [next(answers)]
        worker.stop(signal.SIGKILL)
        with pytest.raises(SolveError) as raised:
            found.extend(answers)
    assert (raised.value.answered, raised.value.code) == (len(found), grpc.StatusCode.UNAVAILABLE)


def test_mutual_tls_a_token_and_gzip(start_worker, tmp_path):
    cert, key, token = tmp_path / "cert.pem", tmp_path / "key.pem", tmp_path / "token"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=worker -addext subjectAltName=DNS:worker"
    leaf = ["-addext", "basicConstraints=critical,CA:FALSE"]
    run(tool("openssl"), *request.split(), *leaf, "-keyout", key, "-out", cert)
    token.write_text("word\n")
    worker = start_worker(
        "--tls-cert", cert, "--tls-key", key, "--tls-client-ca", cert, "--token-file", token
    )
    tls = {"tls_ca": cert, "tls_cert": cert.read_bytes(), "tls_key": str(key), "tls_name": "worker"}
    with Client(f"https://{worker.address}", token="word", gzip=True, **tls) as client:
        assert counts(client.solve([STANDARD] * 1000)) == [7] * 1000
    with (
        Client(worker.address, token="other", **tls) as client,
        pytest.raises(SolveError) as raised,
    ):
        list(client.solve([STANDARD]))
    assert raised.value.code == grpc.StatusCode.UNAUTHENTICATED


def test_it_installs_from_a_git_url(tmp_path):
    source = f"git+file://{ROOT}#subdirectory=clients/python"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path, source)
    assert (tmp_path / "blockmove/v1/solver_pb2.py").exists()
    assert (tmp_path / "blockmove/py.typed").exists()
