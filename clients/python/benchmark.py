"""Python's side of the speed benchmark, which runs one of these functions for each round.

Each but `stream` prints a name and a figure on a line.
"""

import os
import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import grpc
import numpy as np
import pyarrow as pa

import blockmove

SECONDS_PER_CALL = 0.3


def cpu_seconds(call: Callable[[], Any], worker_id: str) -> float:
    """The CPU time of one call, including the worker's."""

    def so_far() -> float:
        threads = Path(f"/proc/{worker_id}/task").glob("*/schedstat")
        return time.process_time() + sum(int(one.read_text().split()[0]) for one in threads) / 1e9

    began, before, passes = time.perf_counter(), so_far(), 0
    while time.perf_counter() - began < SECONDS_PER_CALL:
        call()
        passes += 1
    return (so_far() - before) / passes


def _column(boards: Any) -> Any:
    column = pa.array(boards.ravel())
    for length in boards.shape[:0:-1]:
        column = pa.ListArray.from_arrays(np.arange(0, len(column) + 1, length), column)
    return column


def calls(boards_file: str, counts_file: str, address: str, worker_id: str) -> None:
    boards, expected = np.load(boards_file), np.fromfile(counts_file, "<i4")
    table = pa.table({"board": _column(boards)})
    with blockmove.Client(address) as client:
        named: dict[str, Callable[[], Any]] = {
            "move_counts": lambda: blockmove.move_counts(boards),
            "Client.move_counts": lambda: client.move_counts(boards),
            "solve": lambda: [answer.move_count for answer in blockmove.solve(boards)],
            "add_answers": lambda: blockmove.add_answers(table)["move_count"],
        }
        for name, call in named.items():
            assert np.array_equal(call(), expected), name
            print(name, cpu_seconds(call, worker_id) / len(boards))


def forms(seed: str, _address: str, worker_id: str) -> None:
    """Times boards in Python's own objects, beside the time that NumPy takes to convert them."""

    def compare(name: str, call: Callable[[], Any], reference: Callable[[], Any]) -> None:
        print(name, cpu_seconds(call, worker_id) / cpu_seconds(reference, worker_id))

    def join_each(column: Any) -> None:
        for board in column:
            np.concatenate(board)

    for side, count in [(20, 10_000), (100, 500)]:
        options: dict[str, Any] = {"size": side, "count": count, "seed": int(seed), "density": 0.2}
        boards = blockmove.generate_arrays(solvable=True, **options).boards
        lists = boards.tolist()
        given = {"nested lists, over `np.array`": (lists, partial(np.array, lists, np.uint8))}
        for kind in ("uint8", "int64"):
            # pandas reads Parquet into the same arrays of arrays.
            column = _column(boards.astype(kind)).to_pandas()
            name = f"a pandas column of {kind}, over `np.concatenate`"
            given[name] = column, partial(join_each, column)
        for name, (form, reference) in given.items():
            call = partial(blockmove.move_counts, form)
            assert np.array_equal(call(), blockmove.move_counts(boards)), name
            compare(f"Side {side}: `move_counts` of {name}", call, reference)
        fields = (partial(call, boards) for call in (blockmove.best_moves, blockmove.distances))
        compare(f"Side {side}: `best_moves`, over `distances`", *fields)


def all_pairs(scenario: str, address: str, worker_id: str) -> None:
    board: Any = next(blockmove.read(scenario)).board
    ends = np.loadtxt(scenario, int, skiprows=1, usecols=(5, 4, 7, 6))
    starts, goals = ends[:, :2], ends[:, 2:]
    distinct, which = np.unique(goals, axis=0, return_inverse=True)
    expected = blockmove.distances(board, distinct)[which.ravel(), 0, starts[:, 0], starts[:, 1]]
    fields = cpu_seconds(lambda: [blockmove.distances(board, g).size for g in distinct], worker_id)
    with blockmove.Client(address) as client:
        named: dict[str, Callable[[], Any]] = {
            "move_counts(threads=8)": lambda: blockmove.move_counts(
                board, starts, goals, threads=8
            ),
            "Client.move_counts": lambda: client.move_counts(board, starts, goals),
        }
        for name, call in named.items():
            assert np.array_equal(call(), expected), name
            print(f"The same: `{name}`", cpu_seconds(call, worker_id) / fields)


def one_goal(seed: str, _address: str, worker_id: str) -> None:
    board = blockmove.generate_arrays("maze", size=1024, seed=int(seed)).boards[0]
    field = blockmove.distances(board)[0]
    starts = np.random.default_rng(int(seed)).choice(np.argwhere(field >= 0), 600)
    assert np.array_equal(blockmove.move_counts(board, starts), field[tuple(starts.T)])
    queries = cpu_seconds(lambda: blockmove.move_counts(board, starts, threads=16), worker_id)
    name = "600 starts to one goal in a maze of side 1024: `move_counts(threads=16)`"
    print(name, queries / cpu_seconds(lambda: blockmove.distances(board), worker_id))


def _read_map(file: str) -> Any:
    return next(blockmove.read(file)).board


def _cpu_of_first_call(call: Callable[[], Any], expected: Any) -> float:
    """Times a call in a child process, whose cache of graphs is empty."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    if (child := os.fork()) == 0:
        os._exit(not np.array_equal(call(), expected))
    assert os.waitpid(child, 0)[1] == 0
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def short_calls(map_file: str, seed: str, _address: str, worker_id: str) -> None:
    board, random = _read_map(map_file), np.random.default_rng(int(seed))
    fits = np.argwhere((board[:, :-1] | board[:, 1:]) == 0)
    starts, goals = (random.choice(fits, 10_000) for _ in range(2))
    expected = blockmove.shortest_paths(board, starts, goals).move_counts

    def in_calls_of(length: int) -> Any:
        parts = [slice(first, first + length) for first in range(0, len(starts), length)]
        return np.concatenate([blockmove.move_counts(board, starts[p], goals[p]) for p in parts])

    calls = [partial(in_calls_of, length) for length in (len(starts), 100)]
    one, many = (_cpu_of_first_call(call, expected) for call in calls)
    print("Python, 10,000 on orz900d: CPU ms in one call", 1e3 * one)
    print("In calls of 100, over that", many / one)
    one, many = (cpu_seconds(call, worker_id) for call in calls)
    print("The same once the graph is built", many / one)


def shuffled(scenario: str, counts_file: str, *_worker: str) -> None:
    lines = [line.split() for line in Path(scenario).read_text().splitlines()[1:]]
    files, which = np.unique([line[1] for line in lines], return_inverse=True)
    maps, expected = [_read_map(file) for file in files], np.fromfile(counts_file, "<i4")
    ends = np.array([line[4:8] for line in lines], int)[:, [1, 0, 3, 2]]
    texts = pa.array([["".join(map(str, row)) for row in one] for one in maps])
    # A column holds a byte for each cell of each row's board, so it gets fewer rows.
    forms: dict[str, tuple[int, Callable[[Any], Any]]] = {
        "a list": (len(which), lambda picks: [maps[pick] for pick in picks]),
        "a column": (2000, texts.take),
    }
    for name, (count, boards_of) in forms.items():
        seconds = []
        for order in np.argsort(which[:count], kind="stable"), np.arange(count):
            starts, goals = np.hsplit(ends[order], 2)
            call = partial(blockmove.move_counts, boards_of(which[order]), starts, goals)
            seconds.append(_cpu_of_first_call(call, expected[order]))
        print(f"Python, {count:,} of those in {name}: CPU ms, sorted", 1e3 * seconds[0])
        print("Shuffled, over that", seconds[1] / seconds[0])


def distant(boards_file: str, address: str, *_worker: str) -> None:
    boards = np.load(boards_file)
    expected, began = blockmove.move_counts(boards), time.perf_counter()
    with blockmove.Client(address) as client:
        assert np.array_equal(client.move_counts(boards), expected)
    print("`Client.move_counts`, s", time.perf_counter() - began)


def stream() -> None:
    """For each line of input, sends a file's requests with grpcio and prints the seconds taken."""
    for line in sys.stdin:
        address, method, passes, file = line.strip().split(" ", 3)
        rest, requests = memoryview(Path(file).read_bytes()), []
        while rest:
            end = 5 + int.from_bytes(rest[1:5], "big")
            requests.append(bytes(rest[5:end]))
            rest = rest[end:]
        with grpc.insecure_channel(address) as channel:
            began = time.perf_counter()
            call: Any = channel.stream_stream(f"/blockmove.v1.SolverService/{method}")
            responses = list(call(iter(requests * int(passes))))
            took = time.perf_counter() - began
        Path(file).write_bytes(b"".join(len(one).to_bytes(4, "big") + one for one in responses))
        print(took, flush=True)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
