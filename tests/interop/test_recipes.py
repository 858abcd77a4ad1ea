"""Runs the recipes of the docs' pages, as a reader would."""

import json
import os
import re
import subprocess

import duckdb
import polars as pl
import pytest

from harness import BINARY, ROOT, run


@pytest.mark.parametrize(
    ("page", "result"), [("python.md", "labelled.parquet"), ("data-sets.md", "whole.jsonl")]
)
def test_a_page_runs_from_top_to_bottom(page, result, worker, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(BINARY.parent), prepend=os.pathsep)
    text, names = (ROOT / "docs" / page).read_text().replace("127.0.0.1:50051", worker.address), {}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        if language == "sh":
            subprocess.run(["bash", "-e", "-c", code], check=True)
        else:
            exec(code, names)
    assert (tmp_path / result).stat().st_size > 0


def test_duckdb_and_polars_read_a_late_field_from_csv(tmp_path):
    late = {"rows": ["000"], "attempt": "up"}
    lines = "[[0, 0, 0]]\n" * 50_000 + json.dumps(late)
    (tmp_path / "answers.csv").write_text(run(BINARY, "solve", "--format=csv", input=lines))
    assert pl.read_csv(tmp_path / "answers.csv")["fault"][-1] == "off_board"
    table = duckdb.read_csv(str(tmp_path / "answers.csv"))
    assert table.filter("fault = 'off_board'").project("index").fetchall() == [(50_000,)]
