"""nginx and HAProxy for real, with the configurations that are shipped."""

import json
import re
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

import blockmove
from blockmove import Client, SolveError
from blockmove.v1 import solver_pb2, solver_pb2_grpc
from harness import BINARY, STANDARD, free_port, generate, run, serving, wait_for


def test_with_no_worker_up_it_retries_and_then_names_the_status(start_proxy, start_worker):
    late, never = (f"127.0.0.1:{free_port()}" for _ in range(2))
    address = start_proxy(late, never)
    with Client(address, retry_for=0.5) as client, pytest.raises(SolveError) as raised:
        client.move_counts(STANDARD)
    assert raised.value.code == grpc.StatusCode.UNAVAILABLE
    assert re.search("HTTP 50[23]", raised.value.cause)

    job = ThreadPoolExecutor(1).submit(run, BINARY, "solve", "--server", address, input="[[0,0,0]]")
    time.sleep(1)
    start_worker(listen=late)
    assert json.loads(job.result())["move_count"] == 1


@pytest.mark.parametrize("freezes_after", [0, 1])
def test_a_frozen_worker_behind_it_does_not_hold_up_a_job(start_proxy, start_worker, freezes_after):
    frozen, healthy = start_worker("--workers=1"), start_worker("--workers=1")
    address = start_proxy(frozen.address, healthy.address, has_checks=False)
    boards = blockmove.generate_arrays("maze", size=300, count=400).boards.repeat(3, axis=0)
    with Client(address, timeout=20) as client:
        if not freezes_after:
            frozen.process.send_signal(signal.SIGSTOP)
        job = ThreadPoolExecutor(1).submit(client.move_counts, boards)
        if freezes_after:
            wait_for(lambda: frozen.answers() > 0)
            frozen.process.send_signal(signal.SIGSTOP)
        assert (job.result() == blockmove.move_counts(boards)).all()


def test_a_long_search_is_neither_failed_nor_sent_without_bound(start_proxy):
    class Slow(solver_pb2_grpc.SolverServiceServicer):
        """A stock gRPC server, which also drops a connection that sends too many pings."""

        def SolveStacks(self, requests, context):
            peers.append(context.peer())
            context.send_initial_metadata([])
            is_done.wait(9)
            is_done.set()
            yield solver_pb2.SolveStacksResponse(move_counts=np.int32(7).tobytes())

    server, peers, is_done = grpc.server(ThreadPoolExecutor(16)), [], threading.Event()
    solver_pb2_grpc.add_SolverServiceServicer_to_server(Slow(), server)
    own = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        with (
            Client(start_proxy(own, own), retry_for=0) as proxied,
            Client(own, retry_for=0) as direct,
        ):
            jobs = ThreadPoolExecutor(2).map(
                lambda one: one.move_counts(STANDARD), [proxied, direct]
            )
            assert [counts.tolist() for counts in jobs] == [[7], [7]]
    finally:
        server.stop(None)
    assert 2 <= len(peers) <= 4


def filled(name, filler):
    """One pair that takes all 15 KiB, of which HTTP/2 counts 32 bytes for the pair itself."""
    return [(name, filler * ((15 << 10) - 32 - len(name)))]


MOST_METADATA = {
    "one value": filled("x-long", "a"),
    # HTTP/2's Huffman code makes this character longer than any other.
    "a value that grows": filled("x-long", "\\"),
    "bytes": [("x-long-bin", bytes(range(256)) * 44)],
    "many pairs": [("a", "")] * 465,
    "many names": [(f"n{number}", "") for number in range(420)],
    "odd names": [("x_job", "1"), ("x.job", "2"), ("7", "3"), ("x" * 255, "4")],
}


@pytest.mark.parametrize("pairs", MOST_METADATA.values(), ids=MOST_METADATA)
def test_it_carries_all_the_metadata_that_a_client_allows(start_proxy, worker, pairs):
    class Listening(solver_pb2_grpc.SolverServiceServicer):
        def SolveStacks(self, requests, context):
            received.extend(context.invocation_metadata())
            next(requests)
            yield solver_pb2.SolveStacksResponse(move_counts=np.int32(7).tobytes())

    received = []
    with serving(Listening(), [("grpc.max_metadata_size", 1 << 16)]) as listening:
        for behind in (worker.address, listening):
            with Client(start_proxy(behind, behind), metadata=pairs, retry_for=0) as client:
                assert client.move_counts(STANDARD).tolist() == [7]
    assert [pair for pair in received if pair[0] in dict(pairs)] == pairs


def test_one_stream_through_a_proxy_may_pass_100_mb(balanced):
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
                    assert int(refused) < 10, "the proxy went on choosing the draining worker"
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
