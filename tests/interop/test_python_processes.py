"""The engine among threads, signals and forks."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading

import datasets
import numpy as np
import pytest

import blockmove
from harness import ARRAY, LISTS, counts

BOARDS = np.stack([ARRAY] * 30_000)

# Each call would take hours. The timer's thread can print only if the call releases the GIL.
ENDLESS = """
import itertools, threading, numpy as np, blockmove
board = next(blockmove.generate("maze", size=2048)).board
goals = np.random.default_rng(0).integers(0, 2048, (2_000_000, 2))
threading.Timer(0.5, print, ["running"], {"flush": True}).start()
"""


@pytest.mark.parametrize(
    "call",
    [
        "blockmove.move_counts(board, goals=goals)",
        "sum(1 for _ in blockmove.solve(itertools.repeat(board)))",
        "sum(1 for _ in blockmove.generate(size=999, density=0.6, solvable=True, count=1 << 30))",
        "blockmove.Client('{address}').move_counts(board, goals=goals)",
    ],
)
def test_the_gil_is_released_and_ctrl_c_stops_it(worker, call):
    command = [sys.executable, "-c", ENDLESS + call.format(address=worker.address)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as python:
        try:
            assert python.stdout.readline() == b"running\n"
            python.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in python.communicate(timeout=20)[1]
        finally:
            python.kill()


def test_the_thread_count_is_heeded_and_no_thread_outlives_a_call():
    before, answers = set(threading.enumerate()), blockmove.solve(BOARDS, threads=1)
    next(answers)
    assert len(set(threading.enumerate()) - before) == 1
    assert counts(answers) == [7] * (len(BOARDS) - 1) and set(threading.enumerate()) <= before
    with pytest.raises(ValueError, match="threads"):
        blockmove.move_counts(BOARDS, threads=0)


def test_it_works_on_both_sides_of_a_fork(solver):
    def works():
        return (solver.move_counts(BOARDS) == 7).all() and counts(solver.solve([LISTS])) == [7]

    assert works()
    child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(not works()))
    child.start()
    child.join()
    assert child.exitcode == 0 and works()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(method):
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert (np.array(pool.map(blockmove.move_counts, [BOARDS] * 4)) == 7).all()


def test_hugging_face_datasets():
    data = datasets.Dataset.from_dict({"board": [LISTS, [[0, 0, 0]]] * 50})
    moves = data.map(
        lambda rows: {"n": blockmove.move_counts(rows["board"])}, batched=True, num_proc=2
    )
    assert list(moves["n"]) == [7, 1] * 50
    labelled = data.with_format("arrow").map(blockmove.add_answers, batched=True, num_proc=2)
    assert list(labelled.with_format(None)["move_count"]) == [7, 1] * 50
