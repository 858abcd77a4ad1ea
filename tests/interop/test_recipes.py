"""Runs the recipes of the docs' pages, as a reader would."""

import json
import os
import re
import subprocess
from collections import Counter

import duckdb
import polars as pl
import pytest

from harness import BINARY, ROOT, free_port, run


@pytest.fixture
def command_on_path(monkeypatch):
    monkeypatch.setenv("PATH", str(BINARY.parent), prepend=os.pathsep)


@pytest.mark.parametrize(
    ("page", "result"), [("python.md", "labelled.parquet"), ("data-sets.md", "wrong.jsonl")]
)
def test_a_page_runs_from_top_to_bottom(
    page, result, worker, tmp_path, monkeypatch, command_on_path
):
    monkeypatch.chdir(tmp_path)
    text, names = (ROOT / "docs" / page).read_text().replace("127.0.0.1:50051", worker.address), {}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        if language == "sh":
            subprocess.run(["bash", "-e", "-c", code], check=True)
        else:
            exec(code, names)
    assert (tmp_path / result).stat().st_size > 0


def test_the_command_lines_examples_print_what_the_page_shows(command_on_path):
    text = (ROOT / "docs/cli.md").read_text()
    examples = re.findall(r"```sh\n([^`]*)```\s*```text\n([^`]*)```", text)
    assert examples and [(code, run("sh", "-c", code)) for code, _ in examples] == examples


def test_every_link_in_the_manual_leads_to_a_file_and_a_heading():
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
            headings = re.findall(r"(?m)^#+ (.*)", (page.parent / (path or page.name)).read_text())
            anchors = [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
            assert not anchor or anchor in anchors, f"{page.name} links to {path}#{anchor}"


def test_the_job_that_survives_a_kill(start_worker, tmp_path, command_on_path):
    text = (ROOT / "docs/pipelines.md").read_text().split("## A job that survives a kill")[1]
    workers = [start_worker(), start_worker()]
    for port, worker in zip((50051, 50052), workers, strict=True):
        text = text.replace(f"127.0.0.1:{port}", worker.address)
    make, kill, go_on = re.findall(r"```sh\n(.*?)```", text.split("\n## ")[0], re.DOTALL)
    script = f"""cd {tmp_path}; {make}{kill}cp answers.jsonl killed.jsonl
        {go_on}blockmove solve shards/* --keep site > unbroken.jsonl || true"""
    run("bash", "-e", "-o", "pipefail", "-c", script)

    killed, answers, unbroken, valid, invalid = (
        (tmp_path / f"{name}.jsonl").read_text()
        for name in ("killed", "answers", "unbroken", "valid", "invalid")
    )
    assert 0 < len(killed) < len(answers) and answers == unbroken
    sites = Counter(json.loads(line)["site"] for line in valid.splitlines())
    assert sites == {1: 40_000, 2: 40_000, 3: 40_000}
    assert json.loads(invalid)["site"] == 4


def test_csv_answers_join_their_boards_by_id(tmp_path):
    boards, answers = tmp_path / "boards.jsonl", tmp_path / "answers.csv.gz"
    run(BINARY, "generate", "--count=2000", "--label", "--output", boards)
    run(BINARY, "solve", boards, "--output", answers)
    joined = f"""select count(*) from '{boards}' as boards join '{answers}' as answers using (id)
        where boards.move_count is not distinct from answers.move_count"""
    assert duckdb.sql(joined).fetchall() == [(2000,)]


def test_the_readmes_commands_run_and_print_what_it_shows(tmp_path):
    port, metrics_port = free_port(), free_port()
    text = (ROOT / "README.md").read_text().replace(":50051", f":{port}")
    text = text.replace(":9090", f":{metrics_port}").replace("answers.jsonl", f"{tmp_path}/out")
    # What a terminal gets by default.
    text = text.replace("standard.json --path", "standard.json --path --format text")
    # .ci/run has already run that one.
    assert "```sh\ncargo test\n```" in text
    text = text.replace("```sh\ncargo test\n```", "")
    settings = {
        "BLOCKMOVE_LISTEN": f"127.0.0.1:{port}",
        "CARGO_INSTALL_ROOT": str(tmp_path),
        "PATH": f"{tmp_path}/bin{os.pathsep}{os.environ['PATH']}",
    }
    blocks = re.findall(r"```sh\n(.*?)```\s*(?:```text\n(.*?)```)?", text, re.DOTALL)
    # A reader takes a moment between blocks, in which the worker starts.
    script = "trap 'kill $(jobs -p)' EXIT\n" + "sleep 1\n".join(code for code, _ in blocks)
    printed = run("bash", "-e", "-o", "pipefail", "-c", script, env=os.environ | settings)
    assert sum(bool(shown) for _, shown in blocks) >= 2
    assert all(shown in printed for _, shown in blocks), printed
    assert re.search(r"\[OK\]\s+300 responses", printed)


def test_duckdb_and_polars_read_a_late_field_from_csv(tmp_path):
    late = {"rows": ["000"], "attempt": "up"}
    lines = "[[0, 0, 0]]\n" * 50_000 + json.dumps(late)
    (tmp_path / "answers.csv").write_text(run(BINARY, "solve", "--format=csv", input=lines))
    assert pl.read_csv(tmp_path / "answers.csv")["fault"][-1] == "off_board"
    table = duckdb.read_csv(str(tmp_path / "answers.csv"))
    assert table.filter("fault = 'off_board'").project("index").fetchall() == [(50_000,)]
