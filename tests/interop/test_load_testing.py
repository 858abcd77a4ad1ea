"""deploy/ghz: its profiles and its script, with the real ghz."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from harness import BINARY, ROOT, run, self_signed, wait_for

SCRIPT = "deploy/ghz/load_test.py"
FEW = ["--total=4", "--concurrency=2"]
# It has what JSON and ghz's templates would act on.
TOKEN = 's3cret"{{s3cret\\'


def command(worker, profile, *flags):
    metrics = f"--metrics={urlsplit(worker.metrics_url).netloc}"
    profile = f"deploy/ghz/{profile}.toml" if isinstance(profile, str) else profile
    return [SCRIPT, profile, metrics, *flags, worker.address]


def load_test(*arguments):
    return subprocess.run(command(*arguments), cwd=ROOT, capture_output=True, text=True)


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
    ended = load_test(start_worker(*worker_flags), "fixed-rate", *FEW, *flags)
    assert (ended.returncode, cause in ended.stderr) == (1, True), ended.stderr


def test_ghz_sends_a_users_own_boards(worker, tmp_path):
    table = 'id,board,goal,attempt\n{{.x}},000/000,"0,2",right\nb,001/111,,\nc,00/00,,\n'
    data = tmp_path / "requests.json"
    run(BINARY, "ghz-data", "--per-request=2", f"--output={data}", input=table)
    assert [len(request["puzzles"]) for request in json.loads(data.read_text())] == [2, 1]
    ended = load_test(worker, "fixed-rate", *FEW, f"--data-file={data}")
    assert ended.returncode == 0, ended.stderr
    assert (worker.answers(), worker.answers("unreachable")) == (8, 4)


def own_data(folder, *flags, last="[[0, 0, 1]]"):
    """2,000 boards that are solved, and then 3,000 others."""
    boards = "[[0, 0, 0]]\n" * 2000 + f"{last}\n" * 3000
    run(BINARY, "ghz-data", "--per-request=50", *flags, "-o", folder / "own.json", input=boards)
    return folder / "own.json"


@pytest.mark.parametrize("profile", ["bulk", "small-streams", "fixed-rate", "stacks"])
def test_every_call_sends_all_of_a_users_file(worker, tmp_path, profile):
    data = own_data(tmp_path, *["--stacks", "--path"] * (profile == "stacks"))
    ended = load_test(worker, profile, *FEW, "-D", data)
    assert ended.returncode == 0, ended.stderr
    assert (worker.answers(), worker.answers("unreachable")) == (4 * 2000, 4 * 3000)
    assert ("to 100, so that all" in ended.stderr) == (profile != "fixed-rate")


def test_a_bad_board_late_in_the_file_of_a_profile_fails_the_gate(start_worker, tmp_path):
    data, profile = own_data(tmp_path, last="[[0, 0, 0, 0]]"), tmp_path / "own.toml"
    text = (ROOT / "deploy/ghz/bulk.toml").read_text()
    profile.write_text(text.replace("deploy/ghz/bulk.json", str(data)))
    ended = load_test(start_worker("--max-cells=3"), profile, *FEW)
    assert (ended.returncode, "12,000 answers were invalid" in ended.stderr) == (1, True)


def test_unary_calls_go_through_all_of_the_data(worker, tmp_path):
    data = [{"puzzle": {"rows": [rows]}} for rows in ["000"] * 200 + ["001"] * 50]
    settings = {"call": "blockmove.v1.SolverService/Solve", "insecure": True, "data": data}
    (tmp_path / "own.json").write_text(json.dumps(settings))
    assert load_test(worker, tmp_path / "own.json").returncode == 0
    assert (worker.answers(), worker.answers("unreachable")) == (200, 50)


def test_a_run_that_stops_short_of_the_files_end_fails(worker, tmp_path):
    brief = ["--stream-interval=100ms", "--stream-call-duration=150ms"]
    ended = load_test(worker, "bulk", *FEW, *brief, "-D", own_data(tmp_path))
    assert (ended.returncode, "all of the data takes 20,000" in ended.stderr) == (1, True)


def test_the_scripts_own_errors_exit_2_with_a_message(worker, tmp_path):
    data, text, blank = own_data(tmp_path), tmp_path / "text", tmp_path / "blank"
    text.write_text("s3cret words")
    blank.write_text("\n")
    (tmp_path / "disabled").write_text("#s3cret\n")
    for profile, flags, cause in [
        ("bulk", ["-D", data, "--stream-call-count=99"], "only part of the 100 requests"),
        ("stacks", ["-D", data], "no puzzle for SolveStacks"),
        ("bulk", ["-D", text], "text is not JSON"),
        ("bulk", ["-D", tmp_path / "missing"], "missing"),
        ("bulk", ["-B", data], "binary data"),
        ("bulk", ["--output=report"], "--output"),
        ("bulk", ["-O", "html"], "--format"),
        ("bulk", ["--call=grpc.health.v1.Health.Check"], "the call must be"),
        ("bulk", ["--token-file", text], "one word"),
        ("bulk", ["--token-file", blank], "must begin with a token"),
        ("bulk", ["--token-file", tmp_path / "disabled"], "no # first"),
        ("bulk", ["--metadata={'authorization': 's3cret'}"], "--metadata is not JSON"),
        ("bulk", ['-m={"authorization": "Bearer s3cret"}', "--no-such-flag"], "ghz failed"),
        ("bulk", [f"--metrics={worker.address}"], "no metrics at"),
        (text, [], "no ghz profile"),
    ]:
        ended = load_test(worker, profile, *flags)
        said = ended.stdout + ended.stderr
        assert ended.returncode == 2 and cause in said, said
        assert "Traceback" not in said and "s3cret" not in said, said
    assert worker.answers() == 0


def test_a_python_without_tomllib_is_told_to_upgrade():
    code = f"import runpy, sys; sys.modules['tomllib'] = None; runpy.run_path({SCRIPT!r})"
    ended = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert (ended.returncode, "Python 3.11" in ended.stderr) == (2, True)


@pytest.mark.parametrize("is_right", [True, False])
def test_a_token_and_mutual_tls(start_worker, tmp_path, is_right):
    (cert, key), token = self_signed(tmp_path), tmp_path / "token"
    token.write_text(f"\ufeff{TOKEN}\r\nother\r\n")
    tls = ["--tls-cert", cert, "--tls-key", key, "--tls-client-ca", cert]
    worker = start_worker(*tls, env={"BLOCKMOVE_TOKEN": TOKEN if is_right else "word"})
    flags = [f"--cacert={cert}", f"--cert={cert}", f"--key={key}", "--cname=worker", *FEW]
    metadata = '--metadata={"x-request-id": "job-7"}'
    ended = load_test(worker, "bulk", "--token-file", token, metadata, *flags)
    assert ended.returncode == (0 if is_right else 2), ended.stderr
    assert "s3cret" not in ended.stdout + ended.stderr
    assert wait_for(lambda: "job-7" in worker.log.read_text() or "token is wrong" in ended.stderr)


def test_the_token_is_in_no_processs_arguments_and_its_file_goes_with_the_job(
    start_worker, tmp_path
):
    token, temporary = tmp_path / "token", tmp_path / "temporary"
    token.write_text(TOKEN)
    temporary.mkdir()
    worker = start_worker("--token-file", token)
    arguments = command(worker, "fixed-rate", "--token-file", token, "--duration=10m")
    with subprocess.Popen(arguments, cwd=ROOT, env=os.environ | {"TMPDIR": str(temporary)}) as job:
        try:
            wait_for(worker.answers)
            ghz = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().strip()
            for name in ("cmdline", "environ"):
                assert b"s3cret" not in Path(f"/proc/{ghz}/{name}").read_bytes()
            assert [folder.stat().st_mode & 0o077 for folder in temporary.iterdir()] == [0]
        finally:
            job.send_signal(signal.SIGTERM)
    assert not any(temporary.iterdir()) and not Path(f"/proc/{ghz}").exists()
