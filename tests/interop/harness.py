"""Workers on loopback, and the tools around them."""

import json
import re
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
BINARY = ROOT / "target/release/blockmove"
STANDARD = ["00011", "00010", "01011", "11001", "00000"]
LISTS = [[int(cell) for cell in row] for row in STANDARD]
ARRAY = np.array(LISTS)


def counts(answers):
    return [answer.move_count for answer in answers]


def tool(name):
    return shutil.which(name) or pytest.fail(f"cannot run this check: {name} is not installed")


def run(*command, **options):
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, **options)
    assert ended.returncode == 0, ended.stdout[-2000:] + ended.stderr[-4000:]
    return ended.stdout


def wait_for(found):
    deadline = time.monotonic() + 120
    while not (result := found()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def generate(path, *flags):
    """Writes boards, and returns their move counts from an in-process run."""
    run(BINARY, "generate", *flags, "--output", path)
    return [json.loads(line).get("move_count") for line in run(BINARY, "solve", path).splitlines()]


class Worker:
    def __init__(self, log, *flags, listen="127.0.0.1:0", env=None):
        command = [BINARY, "serve", "--listen", listen, "--metrics-listen=127.0.0.1:0", *flags]
        self.log = log
        with log.open("w") as stderr:
            self.process = subprocess.Popen(command, stderr=stderr, env=env)
        self.metrics_url = wait_for(lambda: re.search(r"metrics on (\S+)", log.read_text()))[1]
        self.address = re.search(r"listening on (\S+)", log.read_text())[1]

    def metrics(self):
        with urllib.request.urlopen(self.metrics_url) as page:
            return page.read().decode()

    def answers(self, outcome="solved"):
        return int(re.search(rf'answers_total{{outcome="{outcome}"}} (\d+)', self.metrics())[1])

    def stop(self, signal):
        self.process.send_signal(signal)
        return self.process.wait()
