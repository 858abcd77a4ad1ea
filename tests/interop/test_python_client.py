"""What only the Python `Client` does, against real workers."""

import itertools
import pickle
import signal

import grpc
import numpy as np
import pytest

from blockmove import Client, SolveError
from blockmove.v1 import solver_pb2, solver_pb2_grpc
from harness import STANDARD, counts, free_port, generate, run, self_signed, serving, tool, wait_for


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_it_resumes_when_a_worker_is_lost(start_worker, tmp_path, how):
    expected = generate(tmp_path / "boards.npy", "maze", "--size=100", "--count=20000")
    workers = [start_worker("--drain-timeout=1ms") for _ in range(2)]
    with Client([worker.address for worker in workers]) as client:
        answers = client.solve(np.load(tmp_path / "boards.npy"))
        found = counts(itertools.islice(answers, 3000))
        assert all(worker.answers() > 0 for worker in workers)
        workers[0].stop(how)
        assert found + counts(answers) == expected


def test_with_every_worker_gone_it_says_how_far_it_got(worker):
    with Client(worker.address, retry_for=0.5) as client:
        answers = client.solve(itertools.repeat(STANDARD))
        found = [next(answers)]
        worker.stop(signal.SIGKILL)
        with pytest.raises(SolveError) as raised:
            found.extend(answers)
    assert (raised.value.answered, raised.value.code) == (len(found), grpc.StatusCode.UNAVAILABLE)


def test_mutual_tls_a_token_and_gzip(start_worker, tmp_path):
    (cert, key), token = self_signed(tmp_path), tmp_path / "token"
    token.write_text("word\n")
    worker = start_worker(
        "--tls-cert", cert, "--tls-key", key, "--tls-client-ca", cert, "--token-file", token
    )
    tls = {"tls_ca": cert, "tls_cert": cert.read_bytes(), "tls_key": str(key), "tls_name": "worker"}
    with Client(f"https://{worker.address}", token="word", gzip=True, **tls) as client:
        assert counts(client.solve([STANDARD] * 1000)) == [7] * 1000
    with (
        Client(worker.address, token="other", **tls) as client,
        pytest.raises(SolveError) as raised,
    ):
        list(client.solve([STANDARD]))
    assert raised.value.code == grpc.StatusCode.UNAUTHENTICATED


def test_arrays_go_as_stacks_and_a_refusal_keeps_its_status(start_worker):
    worker, boards = start_worker(env={"BLOCKMOVE_TOKEN": "word"}), np.zeros((50, 2, 2))
    with Client(worker.address, token="word") as client:
        assert client.move_counts(boards).tolist() == [1] * 50
    wait_for(lambda: 'call_seconds_count{method="SolveStacks"} 0' not in worker.metrics())
    assert 'call_seconds_count{method="SolveBatch"} 0' in worker.metrics()
    with Client(worker.address) as client, pytest.raises(SolveError) as raised:
        client.move_counts(boards)
    assert raised.value.code == grpc.StatusCode.UNAUTHENTICATED


def test_a_unix_socket_connects_and_a_proxy_setting_is_ignored(start_worker, tmp_path, monkeypatch):
    for name in ("http_proxy", "https_proxy", "grpc_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    for worker in (start_worker(), start_worker(listen=f"unix:{tmp_path}/socket")):
        with Client(worker.address, retry_for=0) as client:
            assert counts(client.solve([STANDARD])) == [7]


def test_closing_ends_its_calls_and_its_connections(worker):
    client = Client(worker.address)
    answers = client.solve(itertools.repeat(STANDARD))
    next(answers)
    client.close()
    with pytest.raises(ValueError, match="closed"):
        list(answers)
    wait_for(lambda: "blockmove_open_connections 0" in worker.metrics())


def test_the_stubs_can_serve_too():
    class Servicer(solver_pb2_grpc.SolverServiceServicer):
        def SolveBatch(self, requests, context):
            for request in requests:
                solved = {"outcome": solver_pb2.OUTCOME_SOLVED, "move_count": 3}
                answers = [solved | {"index": index} for index in range(len(request.puzzles))]
                yield solver_pb2.SolveBatchResponse(answers=answers)

    with serving(Servicer()) as address:
        # It lacks SolveStacks, as a released worker does.
        with Client(address) as client:
            assert client.move_counts(np.zeros((20, 2, 2))).tolist() == [3] * 20
        with pytest.raises(grpc.RpcError, match="not implemented"):
            solver_pb2_grpc.SolverService.Solve(solver_pb2.SolveRequest(), address, insecure=True)


def test_a_board_too_large_for_a_request_costs_only_itself(worker):
    with Client(worker.address) as client:
        huge, after = client.solve([np.zeros((16000, 17000), bool), STANDARD])
    assert (huge.reason, "bytes" in huge.error, after.move_count) == ("too_large", True, 7)


@pytest.mark.parametrize("names", [[], ["-addext", "subjectAltName=DNS:worker"]])
def test_a_self_signed_certificate_is_trusted_only_as_itself(start_worker, tmp_path, names):
    for name in ("own", "other"):
        files = ["-keyout", tmp_path / f"{name}.key", "-out", tmp_path / name]
        request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=worker"]
        run(tool("openssl"), *request, *names, *files)
    worker = start_worker("--tls-cert", tmp_path / "own", "--tls-key", tmp_path / "own.key")

    def solve(trusted, name):
        with Client(worker.address, tls_ca=tmp_path / trusted, tls_name=name) as client:
            return counts(client.solve([STANDARD]))

    assert solve("own", "worker") == [7]
    for trusted, name in [("other", "worker"), ("own", "stranger")][: 1 + bool(names)]:
        with pytest.raises(SolveError, match="certificate"):
            solve(trusted, name)


def test_a_bad_port_is_refused_and_a_timeout_keeps_the_answers_so_far(worker):
    with pytest.raises(ValueError, match="500511"):
        Client("127.0.0.1:500511")
    found = []
    with (
        Client(f"dns:///{worker.address}", timeout=1) as client,
        pytest.raises(SolveError) as raised,
    ):
        found.extend(client.solve(itertools.repeat(STANDARD)))
    assert raised.value.code == grpc.StatusCode.DEADLINE_EXCEEDED
    assert counts(found) == [7] * raised.value.answered and found


def test_metadata_goes_with_every_call_and_a_calls_own_replaces_the_clients(worker):
    def logged(request_id):
        line = f'request_id="{request_id}" traceparent="t"'
        return wait_for(lambda: line in worker.log.read_text())

    first = Client(worker.address, metadata={"X-Request-Id": "shared", "traceparent": "t"})
    with first, pickle.loads(pickle.dumps(first)) as client:
        for call in (client.move_counts, client.shortest_paths, client.solve):
            list(call([STANDARD], metadata=[("x-request-id", call.__name__), ("a-bin", b"\xff")]))
            logged(call.__name__)
        client.move_counts(STANDARD)
        logged("shared")
        assert "blockmove_open_connections 1" in worker.metrics()


def test_bad_metadata_and_a_url_with_a_path_are_refused():
    for metadata in ["a: b", ("ab", "cd"), {"a": 1}, {"a": None}, [("a", "b", "c")]]:
        with pytest.raises(TypeError, match="metadata"):
            Client(metadata=metadata)
    for metadata in [{"grpc-timeout": "1S"}, {"a": "é"}, {"a b": "c"}]:
        with pytest.raises(ValueError, match="metadata"):
            Client(metadata=metadata)
    with pytest.raises(ValueError, match='the path "/solver"'):
        Client("http://127.0.0.1:50051/solver")
