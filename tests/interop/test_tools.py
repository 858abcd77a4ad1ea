"""grpcurl, buf and promtool."""

import base64
import json
import re

import numpy as np

from harness import BINARY, STANDARD, generate, run, tool

SERVICE = "blockmove.v1.SolverService"


def grpcurl(worker, call, data):
    return run(tool("grpcurl"), "-plaintext", "-d", "@", worker.address, call, input=data)


def test_grpcurl_needs_no_proto_file(worker):
    reply = grpcurl(worker, f"{SERVICE}/Solve", json.dumps({"puzzle": {"rows": STANDARD}}))
    assert json.loads(reply)["answer"]["moveCount"] == 7
    assert json.loads(grpcurl(worker, "grpc.health.v1.Health/Check", "{}")) == {"status": "SERVING"}


def test_grpcurl_streams_generated_requests(worker):
    requests = run(BINARY, "generate", "maze", "--count=250", "--format=grpcurl")
    assert grpcurl(worker, f"{SERVICE}/SolveBatch", requests).count("OUTCOME_SOLVED") == 250


def test_grpcurl_streams_generated_stacks(worker, tmp_path):
    flags = ["--size=9x20", "--count=250", "--seed=3"]
    expected = generate(tmp_path / "boards.npy", *flags)
    requests = run(BINARY, "generate", *flags, "--format=grpcurl", "--stacks", "--per-request=100")
    replies = grpcurl(worker, f"{SERVICE}/SolveStacks", requests)
    counts = b"".join(map(base64.b64decode, re.findall(r'"moveCounts": "(.*)"', replies)))
    assert np.frombuffer(counts, "<i4").tolist() == [-1 if n is None else n for n in expected]


def test_the_contract_passes_buf_lint():
    assert run(tool("buf"), "lint", "proto") == ""


def test_the_metrics_pass_promtool(worker):
    grpcurl(worker, f"{SERVICE}/Solve", json.dumps({"puzzle": {"rows": STANDARD}}))
    assert worker.answers() == 1
    assert run(tool("promtool"), "check", "metrics", input=worker.metrics()) == ""
