"""nginx for real. Of the container files, what can be checked with no container engine."""

import json
import re
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
import yaml

from blockmove import Client
from blockmove.v1 import solver_pb2, solver_pb2_grpc
from harness import BINARY, ROOT, STANDARD, free_port, generate, run, tool, wait_for


@pytest.fixture
def balanced(tmp_path, start_worker):
    workers, port = [start_worker(), start_worker()], free_port()
    addresses = {
        "50050": f"127.0.0.1:{port}",
        "50051": workers[0].address,
        "50052": workers[1].address,
    }
    shipped = (ROOT / "deploy/nginx.conf").read_text()
    config = tmp_path / "nginx.conf"
    config.write_text(re.sub(r"127\.0\.0\.1:(\d+)", lambda found: addresses[found[1]], shipped))

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([tool("nginx"), "-p", tmp_path, "-c", config]) as nginx:
        try:
            wait_for(is_listening)
            yield addresses["50050"], workers
        finally:
            nginx.terminate()


def test_one_stream_through_nginx_may_pass_100_mb(balanced):
    request = solver_pb2.SolveBatchRequest(puzzles=[{"rows": ["0" * 100] * 100}] * 100)
    with grpc.insecure_channel(balanced[0]) as channel:
        responses = solver_pb2_grpc.SolverServiceStub(channel).SolveBatch(iter([request] * 110))
        answers = [(a.index, a.move_count) for response in responses for a in response.answers]
    assert answers == [(index, 197) for index in range(11_000)]


@pytest.mark.parametrize("client", ["solve", "python"])
def test_a_rolling_restart_under_load_loses_no_answer(tmp_path, balanced, start_worker, client):
    address, workers = balanced
    boards = tmp_path / "boards.jsonl"
    expected = generate(boards, "--size=100", "--count=2000")
    restarted, sent = threading.Event(), 0

    def rounds():
        nonlocal sent
        # 100,000 bitmaps are 130 MB.
        while not restarted.is_set() or sent < 100_000:
            sent += len(expected)
            yield

    def restart():
        try:
            for index, worker in enumerate(workers):
                wait_for(lambda: all(worker.answers() > 1000 for worker in workers))
                # A long stream keeps the worker draining. The job must move on meanwhile.
                finish, other = threading.Event(), workers[1 - index]
                with grpc.insecure_channel(worker.address) as channel:
                    requests = (solver_pb2.SolveBatchRequest() for _ in iter(finish.wait, True))
                    long_stream = solver_pb2_grpc.SolverServiceStub(channel).SolveBatch(requests)
                    long_stream.initial_metadata()
                    worker.process.send_signal(signal.SIGTERM)
                    wanted = other.answers() + 20_000
                    wait_for(lambda other=other, wanted=wanted: other.answers() > wanted)
                    refused = re.search(r'status="unavailable"} (\d+)', worker.metrics())[1]
                    assert int(refused) < 10, "nginx went on choosing the draining worker"
                    finish.set()
                    assert list(long_stream) == [] and worker.process.wait() == 0
                time.sleep(0.3)
                workers[index] = start_worker(listen=worker.address)
            wait_for(lambda: all(worker.answers() > 1000 for worker in workers))
        finally:
            restarted.set()

    restarter = ThreadPoolExecutor(1).submit(restart)
    if client == "python":
        rows = [json.loads(line)["rows"] for line in boards.read_text().splitlines()]
        stack = (
            np.frombuffer("".join(map("".join, rows)).encode(), np.uint8).reshape(-1, 100, 100) & 1
        )
        with Client(address) as python:
            counts = [a.move_count for a in python.solve(b for _ in rounds() for b in stack)]
    else:
        with (tmp_path / "answers").open("w+") as out:
            command = [BINARY, "solve", "--server", address]
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out) as solve:
                for _ in rounds():
                    solve.stdin.write(boards.read_bytes())
            assert solve.returncode == 0
            out.seek(0)
            counts = [json.loads(line).get("move_count") for line in out]
    restarter.result()
    assert counts == expected * (sent // len(expected))
    assert all(worker.answers() > 1000 for worker in workers)


def test_the_manifest_is_valid_and_its_flags_start_a_worker(start_worker):
    run(tool("kubernetes-validate"), "--strict", "deploy/kubernetes.yaml")
    deployment, service = yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text())
    pod = deployment["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    flags = dict(arg.split("=") for arg in container["args"][1:])
    assert pod["terminationGracePeriodSeconds"] > int(flags["--drain-timeout"].removesuffix("s"))
    assert service["spec"]["clusterIP"] == "None"
    port = container["readinessProbe"]["grpc"]["port"]
    assert f"BLOCKMOVE_LISTEN=0.0.0.0:{port}" in (ROOT / "deploy/Dockerfile").read_text()

    del flags["--metrics-listen"]
    worker = start_worker(*map("=".join, flags.items()), env={container["env"][0]["name"]: "word"})
    with Client(worker.address, token="word") as client:
        assert next(client.solve([STANDARD])).move_count == 7


def test_the_dockerfile_copies_files_that_exist_and_drops_root():
    lines = [line.split() for line in (ROOT / "deploy/Dockerfile").read_text().splitlines() if line]
    copied = [
        name
        for line in lines
        if line[0] == "COPY" and "--from" not in line[1]
        for name in line[1:-1]
    ]
    assert {"Cargo.lock", "build.rs", "proto", "src"} <= set(copied)
    assert all((ROOT / name).exists() for name in copied)
    assert [line[1] for line in lines if line[0] == "USER"] == ["65532:65532"]
