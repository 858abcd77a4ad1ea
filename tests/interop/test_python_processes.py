"""The engine among threads, signals and forks."""

import contextlib
import itertools
import multiprocessing
import os
import pickle
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from pathlib import Path

import datasets
import numpy as np
import pytest

import blockmove
from harness import ARRAY, LISTS, counts, run, wait_for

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


def search_threads():
    names = []
    for thread in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):
            names.append((thread / "comm").read_text())
    return names.count("search\n")


def test_the_thread_count_is_heeded_and_no_thread_outlives_a_call():
    wait_for(lambda: not search_threads())
    answers = blockmove.solve(BOARDS, threads=3)
    next(answers)
    wait_for(lambda: search_threads() == 3)
    assert counts(answers) == [7] * (len(BOARDS) - 1)
    wait_for(lambda: not search_threads())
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


def test_a_generator_raises_in_a_child_and_goes_on_in_its_parent(solver, tmp_path):
    (tmp_path / "boards").write_text("[[0, 0, 0]]\n" * 50_000)
    generators = [
        blockmove.read(tmp_path / "boards"),
        blockmove.generate(count=50_000),
        solver.solve(itertools.repeat(LISTS, 50_000)),
        solver.solve(np.stack([ARRAY] * 50_000)),
    ]

    def in_child():
        for generator in generators:
            with pytest.raises(RuntimeError, match="fork"):
                list(generator)

    assert all(map(next, generators))
    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()
    assert child.exitcode == 0
    assert [sum(1 for _ in generator) for generator in generators] == [49_999] * 4


def test_a_thread_may_outlive_the_main_one_and_a_generator_may_be_left_open():
    program = """
import itertools, threading, numpy as np, blockmove
boards = np.zeros((50_000, 4, 4))
left_open = [blockmove.solve(boards), blockmove.solve(itertools.cycle(boards))]
def late():
    threading.main_thread().join()
    print(len(list(blockmove.solve(boards))), len(list(blockmove.solve(iter(boards)))))
    list(map(next, left_open))
threading.Thread(target=late).start()
"""
    assert run(sys.executable, "-c", program) == "50000 50000\n"


def test_closing_ends_the_reading_ahead(solver):
    taken = []

    def slow():
        while True:
            time.sleep(0.05)
            taken.append(threading.current_thread())
            yield LISTS

    answers = solver.solve(slow())
    assert next(answers).move_count == 7
    answers.close()
    assert not taken[0].is_alive()


def test_without_reading_ahead_it_takes_each_item_on_this_thread_when_asked(solver):
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        rows = database.execute("values ('000/000'), ('x'), ('0000/0000'), ('last')")
        answers = solver.solve((board for (board,) in rows), read_ahead=False)
        found = [(answer.index, answer.move_count) for answer in itertools.islice(answers, 3)]
        answers.close()
        assert (found, rows.fetchall()) == ([(0, 2), (1, None), (2, 3)], [("last",)])


def test_a_client_pickles_as_its_settings(start_worker):
    worker = start_worker(env={"BLOCKMOVE_TOKEN": "word"})
    with blockmove.Client(worker.address, token="word") as client:
        saved = pickle.dumps(client)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            assert pool.apply(client.move_counts, [ARRAY]).tolist() == [7]
    with pickle.loads(saved) as again:
        assert again.move_counts(ARRAY).tolist() == [7]


# It leaves address space for a few dozen threads.
FEW_THREADS = """
import resource, numpy as np, blockmove
boards = np.zeros((100_000, 20, 20), np.uint8)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 300_000_000,) * 2)
try:
    blockmove.move_counts(boards, threads=512)
except OSError as error:
    print(error)
"""


def test_a_thread_that_the_system_refuses_raises():
    assert "cannot start search thread" in run(sys.executable, "-c", FEW_THREADS)
