"""A write error that only fsync reports, as on NFS. strace injects it."""

import subprocess

import pytest

from harness import BINARY

COMMANDS = ["solve", "solve --resume", "generate", "ghz-data", "show", "show --format svg"]


def run_with_fsync_error(error, command, folder):
    strace = f"strace -f -o /dev/null -e inject=fsync,fdatasync:error={error}"
    line = f"echo '[[0,0,0]]' | {strace} {BINARY} {command}"
    return subprocess.run(line, shell=True, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    "command",
    [f"{command} --output out" for command in COMMANDS] + ["solve > out", "generate -o out.gz"],
)
def test_a_run_whose_output_was_not_stored_fails(command, tmp_path):
    ended = run_with_fsync_error("EDQUOT", command, tmp_path)
    assert ended.returncode == 2
    assert "could not be stored" in ended.stderr and "quota" in ended.stderr


@pytest.mark.parametrize(
    ("error", "command"),
    [("EINVAL", "solve --output out"), ("EIO", "solve"), ("EIO", "solve --output /dev/null")],
)
def test_what_cannot_be_synced_is_no_failure(error, command, tmp_path):
    ended = run_with_fsync_error(error, command, tmp_path)
    assert (ended.returncode, ended.stderr) == (0, "")
