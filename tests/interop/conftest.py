import os
import re
import signal
import socket
import subprocess

import pytest

# grpcio's fork handler now and then aborts a child, such as PySpark's JVM, before it starts
# (grpc/grpc#43055). No child here uses grpcio. This must be set before it is imported.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"

import blockmove
from harness import ROOT, Worker, free_port, tool, wait_for


@pytest.fixture
def start_worker(tmp_path):
    started = []

    def start(*flags, **options):
        started.append(Worker(tmp_path / f"worker-{len(started)}.log", *flags, **options))
        return started[-1]

    yield start
    for worker in started:
        worker.stop(signal.SIGKILL)


@pytest.fixture
def worker(start_worker):
    return start_worker()


@pytest.fixture(params=["in process", "on a worker"])
def client(request):
    if request.param == "in process":
        yield None
    else:
        with blockmove.Client(request.getfixturevalue("worker").address) as client:
            yield client


@pytest.fixture
def solver(client):
    """Has `solve` and `move_counts`."""
    return client or blockmove


@pytest.fixture(params=["nginx", "haproxy"])
def start_proxy(request, tmp_path):
    started = []

    def start(*workers, has_checks=True):
        port, config = free_port(), tmp_path / "config"
        addresses = dict(
            zip(["50050", "50051", "50052"], [f"127.0.0.1:{port}", *workers], strict=True)
        )
        (shipped,) = (ROOT / "deploy").glob(f"{request.param}.*")
        text = re.sub(r"127\.0\.0\.1:(\d+)", lambda found: addresses[found[1]], shipped.read_text())
        config.write_text(text if has_checks else re.sub(" check inter.*", "", text))
        flags = ["-p", tmp_path, "-c"] if request.param == "nginx" else ["-f"]
        started.append(subprocess.Popen([tool(request.param), *flags, config]))

        def is_listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_for(is_listening)
        return addresses["50050"]

    yield start
    for proxy in started:
        proxy.terminate()
        proxy.wait()


@pytest.fixture
def balanced(start_proxy, start_worker):
    workers = [start_worker(), start_worker()]
    return start_proxy(*(worker.address for worker in workers)), workers
