"""Workers on loopback, and the tools around them."""

import json
import re
import shutil
import socket
import subprocess
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import grpc
import numpy as np
import pytest

from blockmove.v1 import solver_pb2_grpc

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


def self_signed(folder):
    """A certificate for the name `worker`, which is its own authority, and its key."""
    cert, key = folder / "cert.pem", folder / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=worker -addext subjectAltName=DNS:worker"
    leaf = ["-addext", "basicConstraints=critical,CA:FALSE"]
    run(tool("openssl"), *request.split(), *leaf, "-keyout", key, "-out", cert)
    return cert, key


@contextmanager
def serving(servicer, options=()):
    """Serves a test's own servicer on loopback, and gives its address."""
    server = grpc.server(ThreadPoolExecutor(2), options=options)
    solver_pb2_grpc.add_SolverServiceServicer_to_server(servicer, server)
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        yield address
    finally:
        server.stop(None)


class Worker:
    def __init__(self, log, *flags, listen="127.0.0.1:0", metrics_listen="127.0.0.1:0", env=None):
        command = [BINARY, "serve", "--listen", listen, "--metrics-listen", metrics_listen, *flags]
        self.log = log
        with log.open("w") as stderr:
            self.process = subprocess.Popen(command, stderr=stderr, env=env)
        self.metrics_url = wait_for(lambda: re.search(r"metrics on (\S+)", log.read_text()))[1]
        self.address = re.search(r"listening on (\S+)", log.read_text())[1]

    def metrics(self):
        with urllib.request.urlopen(self.metrics_url) as page:
            return page.read().decode()

    def metric(self, name):
        """One sample, by its name after `blockmove_`."""
        return float(re.search(rf"(?m)^blockmove_{re.escape(name)} (\S+)", self.metrics())[1])

    def answers(self, outcome="solved"):
        return int(self.metric(f'answers_total{{outcome="{outcome}"}}'))

    def stop(self, signal):
        self.process.send_signal(signal)
        return self.process.wait()
