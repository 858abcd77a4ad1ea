"""Boards a second from a 3-D array, through a worker that this starts on loopback.

Usage: python clients/python/benchmark.py target/release/blockmove
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from blockmove import Client

COUNT, ROUNDS = 100_000, 5


def main(binary: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "boards.npy")
        generate = ["generate", "--size=100", f"--count={COUNT}", "--solvable", f"--output={path}"]
        subprocess.run([binary, *generate], check=True)
        lines = subprocess.check_output([binary, "solve", path]).splitlines()
        expected, boards = [json.loads(line)["move_count"] for line in lines], np.load(path)

    with tempfile.TemporaryFile("w+") as log:
        worker = subprocess.Popen([binary, "serve", "--listen=127.0.0.1:0"], stderr=log)
        try:
            time.sleep(0.5)
            log.seek(0)
            (address,) = re.findall(r"listening on (\S+)", log.read())
            rates = []
            with Client(address) as client:
                for _ in range(ROUNDS):
                    began = time.perf_counter()
                    counts = [answer.move_count for answer in client.solve(boards)]
                    rates.append(COUNT / (time.perf_counter() - began))
                    assert counts == expected
        finally:
            worker.terminate()
            worker.wait()
    print(f"{statistics.median(rates):,.0f} boards of 100x100 a second, every answer checked")


if __name__ == "__main__":
    main(sys.argv[1])
