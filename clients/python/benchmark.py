"""One round of the speed benchmark's part `python`, which runs this beside its baseline.

Prints each call's name and its CPU seconds a board, the worker's included.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import blockmove

SECONDS_PER_CALL = 0.3


def main(boards_file: str, counts_file: str, address: str, worker_id: str) -> None:
    boards, expected = np.load(boards_file), np.fromfile(counts_file, "<i4")
    column = pa.array(boards.ravel())
    for length in boards.shape[:0:-1]:
        column = pa.ListArray.from_arrays(np.arange(0, len(column) + 1, length), column)
    table = pa.table({"board": column})

    def cpu_seconds() -> float:
        threads = Path(f"/proc/{worker_id}/task").glob("*/schedstat")
        return time.process_time() + sum(int(one.read_text().split()[0]) for one in threads) / 1e9

    with blockmove.Client(address) as client:
        calls: dict[str, Callable[[], Any]] = {
            "move_counts": lambda: blockmove.move_counts(boards),
            "Client.move_counts": lambda: client.move_counts(boards),
            "solve": lambda: [answer.move_count for answer in blockmove.solve(boards)],
            "Client.solve": lambda: [answer.move_count for answer in client.solve(boards)],
            "add_answers": lambda: blockmove.add_answers(table)["move_count"],
        }
        for name, call in calls.items():
            assert np.array_equal(call(), expected), name
            began, before, passes = time.perf_counter(), cpu_seconds(), 0
            while time.perf_counter() - began < SECONDS_PER_CALL:
                call()
                passes += 1
            print(name, (cpu_seconds() - before) / passes / len(boards))


if __name__ == "__main__":
    main(*sys.argv[1:])
