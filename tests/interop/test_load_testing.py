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

from harness import BINARY, ROOT, run, self_signed, tool, wait_for

SCRIPT = str(ROOT / "deploy/ghz/load_test.py")
FEW = ["--total=4", "--concurrency=2"]
# It has what JSON and ghz's templates would act on.
TOKEN = 's3cret"{{s3cret\\'


def metrics_address(worker):
    return urlsplit(worker.metrics_url).netloc


def command(worker, profile, *flags, host=None):
    profile = ROOT / f"deploy/ghz/{profile}.toml" if isinstance(profile, str) else profile
    return [SCRIPT, profile, f"--metrics={metrics_address(worker)}", *flags, host or worker.address]


def load_test(*arguments, cwd=ROOT, **options):
    return subprocess.run(command(*arguments, **options), cwd=cwd, capture_output=True, text=True)


def start_load_test(worker, *arguments, env=None):
    """Returns once the worker has answered some of it."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    job = subprocess.Popen(command(worker, *arguments), env=env, **pipes)
    wait_for(worker.answers)
    return job


@pytest.mark.parametrize(
    ("profile", "boards_a_call"),
    [("unary", 1), ("small-streams", 10), ("bulk", 2000), ("stacks", 1000), ("fixed-rate", 50)],
)
def test_ghz_profile_from_any_folder(worker, tmp_path, profile, boards_a_call):
    thresholds = ["--min-boards-per-second=1", "--max-p99-ms=60000"]
    ended = load_test(worker, profile, *thresholds, cwd=tmp_path)
    assert ended.returncode == 0, ended.stderr
    counts = re.search(r"boards a second: (\d+) in (\d+) calls", ended.stdout.replace(",", ""))
    boards, calls = map(int, counts.groups())
    assert calls >= 300
    assert worker.answers() == boards == calls * boards_a_call
    assert 0 <= int(re.search(r"were busy (\d+)% of the time", ended.stdout)[1]) <= 100


def test_a_copied_profile_finds_its_data_and_other_paths_are_from_the_current_folder(
    worker, tmp_path
):
    text = (ROOT / "deploy/ghz/bulk.toml").read_text()
    (tmp_path / "copy.toml").write_text(text)
    (tmp_path / "own.toml").write_text(text.replace("deploy/ghz/bulk.json", "one.json"))
    (tmp_path / "one.json").write_text('\ufeff\r\n[{"puzzles": [{"rows": ["000"]}]}]')
    for name in ("copy.toml", "own.toml"):
        ended = load_test(worker, Path(name), *FEW, cwd=tmp_path)
        assert ended.returncode == 0, ended.stderr
    assert worker.answers() == 4 * 2000 + 4 * 40


@pytest.mark.parametrize(
    ("worker_flags", "flags", "cause"),
    [
        (["--max-cells=25"], [], "answers were invalid"),
        (["--max-puzzles=1"], [], "--max-puzzles"),
        ([], ["--min-boards-per-second=1e12"], "boards a second"),
        ([], ["--max-p99-ms=0.0001"], "p99 is over"),
        ([], ["--max-p99-ms=nan"], "p99 is over"),
        ([], ["--max-p99-ms=60000", "--skipFirst=4"], "p99 was not measured"),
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


@pytest.mark.parametrize(
    ("flags", "boards_a_call"),
    [
        (["--total=4", "--stream-call-count=0"], 1 + 0 + 3),
        (["--total=4", "--stream-call-count=7"], 2 * (1 + 0 + 3) + 1),
        (["--total=4", "--stream-call-count=3", "--skipFirst=3"], 1 + 0 + 3),
        (["--total=4", "--stream-call-count=3", "--skipFirst=4"], 1 + 0 + 3),
        (["-z", "1s", "--stream-call-count=5", "--stream-interval=70ms"], 1 + 0 + 3 + 1 + 0),
        (["-x", "1s", "--stream-call-count=3", "--async", "--rps=50"], 1 + 0 + 3),
    ],
)
@pytest.mark.parametrize("profile", ["bulk", "stacks"])
def test_it_knows_how_many_answers_are_due(worker, profile, flags, boards_a_call):
    def request(count):
        stack = {"count": str(count), "height": 1, "width": 3, "walls": "AA=="}
        return stack if profile == "stacks" else {"puzzles": [{"rows": ["000"]}] * count}

    data = json.dumps([request(1), request(0), request(3)])
    ended = load_test(worker, profile, "-d", data, *flags)
    assert ended.returncode == 0, ended.stderr
    method = "SolveStacks" if profile == "stacks" else "SolveBatch"
    calls = worker.metric(f'call_seconds_count{{method="{method}"}}')
    assert f"{calls * boards_a_call:,.0f} in {calls:,.0f} calls" in ended.stdout


def test_a_concurrency_schedule_may_have_more_connections_than_the_profiles_streams(worker):
    schedule = ["--concurrency-schedule=step", "--concurrency-step-duration=1h", "--connections=8"]
    steps = ["--concurrency-start=8", "--concurrency-step=8", "--concurrency-end=16"]
    ended = load_test(worker, "bulk", "--total=16", *schedule, *steps)
    assert (ended.returncode, worker.answers()) == (0, 16 * 2000), ended.stderr


def test_behind_a_balancer_every_worker_must_be_counted(balanced):
    address, (first, second) = balanced
    ended = load_test(first, "bulk", "--total=20", host=address)
    assert ended.returncode == 1
    assert f"sent {first.answers():,} answers, not 40,000: other workers" in ended.stderr
    other = f"--metrics={metrics_address(second)}"
    assert load_test(first, "bulk", "--total=20", other, host=address).returncode == 0


def test_another_clients_answers_fail_the_run(worker):
    with start_load_test(worker, "fixed-rate", "--rps=20", "--total=100") as job:
        run(BINARY, "solve", "--server", worker.address, input="[[0, 0, 0]]")
        said = job.stdout.read()
    assert job.returncode == 1 and "answers, not 5,000: another client" in said, said


def test_a_unary_run_that_ends_before_its_data_fails(worker):
    data = json.dumps([{"puzzle": {"rows": ["000"]}}] * 100)
    ended = load_test(worker, "unary", "-d", data, "--rps=20", "--duration=1s")
    assert (ended.returncode, "answers, not 100" in ended.stderr) == (1, True), ended.stderr


@pytest.mark.parametrize("comes_back", [True, False])
def test_a_worker_that_restarts_or_dies_is_named_as_the_cause(start_worker, comes_back):
    worker = start_worker()
    with start_load_test(worker, "fixed-rate", "--rps=20", "--total=100") as job:
        worker.stop(signal.SIGTERM)
        if comes_back:
            start_worker(listen=worker.address, metrics_listen=metrics_address(worker))
        said = job.stdout.read()
    assert job.returncode == 1 and "boards a second" not in said, said
    assert ("restarted during the run" if comes_back else "went away during the run") in said


def test_a_p99_is_not_taken_from_the_first_million_calls_alone(worker):
    many = ["--total=1000001", "--concurrency=100", "--disable-template-data"]
    ended = load_test(worker, "unary", *many, "--max-p99-ms=60000")
    assert ended.returncode == 1 and "1,000,001 in 1,000,001 calls" in ended.stdout
    assert ended.stderr == (
        "failed: p99 was not measured, since ghz kept the latencies of only the first "
        "1,000,000 calls\n"
    )


@pytest.mark.parametrize("flag", ["--enable-compression", "-e"])
def test_compression_takes_effect_with_a_token_too(start_worker, tmp_path, flag):
    (tmp_path / "token").write_text("word")
    worker = start_worker("--token-file", tmp_path / "token")
    data = json.dumps({"puzzle": {"rows": ["0" * 100] * 10}})
    flags = ["--token-file", tmp_path / "token", "-d", data, "-c", "50", "-n", "5000", flag]
    ended = load_test(worker, "unary", *flags)
    assert ended.returncode == 0, ended.stderr[:1000]
    assert worker.metric("received_bytes_total") < 5000 * 200


def test_metadata_replaces_a_profiles_metadata_file(worker, tmp_path):
    profile, stored = tmp_path / "own.toml", tmp_path / "metadata.json"
    stored.write_text('{"x-request-id": "from-the-file"}')
    text = (ROOT / "deploy/ghz/bulk.toml").read_text()
    profile.write_text(f'{text}metadata-file = "{stored}"\n')
    for flags, sent in [([], "from-the-file"), (["-m", '{"x-request-id": "flag"}'], "flag")]:
        assert load_test(worker, profile, *FEW, *flags).returncode == 0
        wait_for(lambda sent=sent: re.search(rf"request_id\W+{sent}\b", worker.log.read_text()))


def test_the_script_knows_each_of_ghzs_flags(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "deploy/ghz")
    import ghz_settings

    shown = subprocess.run([tool("ghz"), "--help"], capture_output=True, text=True).stderr
    flags = {
        name: (short, not value)
        for short, name, value in re.findall(r"(?m)^  (?:(-\w), | {4})--([\w-]+)(=?)", shown)
        if name not in ("help", "version", "config")
    }
    assert flags == {
        name: (ghz_settings.SHORT_FORMS.get(name, ""), name in ghz_settings.SWITCHES)
        for name in ghz_settings.FLAGS
    }


def test_the_scripts_own_errors_exit_2_with_a_message(worker, tmp_path):
    data, text, blank = own_data(tmp_path), tmp_path / "text", tmp_path / "blank"
    text.write_text("s3cret words")
    blank.write_text("\n")
    (tmp_path / "disabled").write_text("#s3cret\n")
    (tmp_path / "misspelt.toml").write_text("stream_call_count = 5")
    (tmp_path / "quoted.toml").write_text('total = "5"')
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
        ("bulk", ['-m={"authorization": "Bearer s3cret"}', "--timeout=soon"], "ghz failed"),
        ("bulk", ['--metdata={"authorization": "s3cret"}'], "the flag --metdata"),
        ("bulk", ["s3cret"], "only one HOST:PORT"),
        ("bulk", ["--config=other.toml"], "the flag --config"),
        ("bulk", ["--stream-call-duration=1s"], "no telling how many"),
        ("bulk", ["--stream-dynamic-messages"], "no telling how many"),
        ("bulk", ["-z", "1s", "--duration-stop=close"], "no telling how many"),
        ("bulk", ["-x", "1s", "--duration-stop=ignore"], "no telling how many"),
        ("bulk", ["-z", "1s", "--total=5"], "ignore --total"),
        ("bulk", ["--load-start=5"], "ignore --load-start"),
        ("bulk", ["--rps=5", "--load-schedule=step"], "ignore --rps"),
        ("bulk", ["--concurrency-schedule=steps"], "const, step or line"),
        ("bulk", ["--cname=worker"], "ignore --cname"),
        ("bulk", ["--cacert=ca.pem", "--insecure"], "ignore --cacert"),
        ("bulk", ["-D", data, "-d", "[{}]"], "ignore --data"),
        ("unary", ["--stream-call-count=5"], "ignore --stream-call-count"),
        ("bulk", ["-e", '-m={"a": "s3cret"}', "--disable-template-data"], "ghz crashes"),
        ("bulk", [f"--metrics={metrics_address(worker)}"], "one worker twice"),
        ("bulk", ["--duration-stop=close"], "ignore --duration-stop"),
        (tmp_path / "misspelt.toml", [], "'stream_call_count'"),
        (tmp_path / "quoted.toml", [], "total must be a whole number"),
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
    flags, env = ["--token-file", token, "--duration=10m"], os.environ | {"TMPDIR": str(temporary)}
    with start_load_test(worker, "fixed-rate", *flags, env=env) as job:
        try:
            ghz = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().strip()
            for name in ("cmdline", "environ"):
                assert b"s3cret" not in Path(f"/proc/{ghz}/{name}").read_bytes()
            assert [folder.stat().st_mode & 0o077 for folder in temporary.iterdir()] == [0]
        finally:
            job.send_signal(signal.SIGTERM)
    assert not any(temporary.iterdir()) and not Path(f"/proc/{ghz}").exists()
