"""grpcurl, buf, promtool and ghz."""

import base64
import json
import re
import subprocess
from urllib.parse import urlsplit

import numpy as np
import pytest

from harness import BINARY, ROOT, STANDARD, generate, run, tool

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


def load_test(worker, profile, *flags):
    metrics = f"--metrics={urlsplit(worker.metrics_url).netloc}"
    command = ["deploy/ghz/load_test.py", f"deploy/ghz/{profile}.toml", metrics, *flags]
    return subprocess.run([*command, worker.address], cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("profile", "boards_a_call"),
    [("unary", 1), ("small-streams", 10), ("bulk", 2000), ("stacks", 1000), ("fixed-rate", 50)],
)
def test_ghz_profile(worker, profile, boards_a_call):
    ended = load_test(worker, profile, "--min-boards-per-second=1", "--max-p99-ms=60000")
    assert ended.returncode == 0, ended.stderr
    counts = re.search(r"boards a second: (\d+) in (\d+) calls", ended.stdout.replace(",", ""))
    boards, calls = map(int, counts.groups())
    assert calls >= 300
    assert worker.answers() == boards == calls * boards_a_call


@pytest.mark.parametrize(
    ("worker_flags", "flags", "cause"),
    [
        (["--max-cells=25"], [], "answers were invalid"),
        (["--max-puzzles=1"], [], "--max-puzzles"),
        ([], ["--min-boards-per-second=1e12"], "boards a second"),
        ([], ["--max-p99-ms=0.0001"], "p99"),
    ],
)
def test_a_load_test_fails_and_says_why(start_worker, worker_flags, flags, cause):
    few = ["--total=4", "--concurrency=2"]
    ended = load_test(start_worker(*worker_flags), "fixed-rate", *few, *flags)
    assert (ended.returncode, cause in ended.stderr) == (1, True), ended.stderr


def test_ghz_sends_a_users_own_boards(worker, tmp_path):
    table = 'id,board,goal,attempt\n{{.x}},000/000,"0,2",right\nb,001/111,,\nc,00/00,,\n'
    data = tmp_path / "requests.json"
    run(BINARY, "ghz-data", "--per-request=2", f"--output={data}", input=table)
    assert [len(request["puzzles"]) for request in json.loads(data.read_text())] == [2, 1]
    ended = load_test(worker, "fixed-rate", "--total=4", "--concurrency=2", f"--data-file={data}")
    assert ended.returncode == 0, ended.stderr
    assert (worker.answers(), worker.answers("unreachable")) == (8, 4)
