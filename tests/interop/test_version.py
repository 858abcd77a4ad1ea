"""Cargo.toml states the version, and everything else shows it."""

import importlib.metadata
import os
import re
import shutil

import tomllib

import blockmove
from harness import BINARY, ROOT, run

VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]


def test_the_version_is_the_same_everywhere(worker):
    assert run(BINARY, "--version") == f"blockmove {VERSION}\n"
    assert worker.metric(f'build_info{{version="{VERSION}"}}') == 1
    assert f"version={VERSION} " in worker.log.read_text().splitlines()[0]
    assert blockmove.__version__ == importlib.metadata.version("blockmove") == VERSION
    assert f"image: blockmove:{VERSION}\n" in (ROOT / "deploy/kubernetes.yaml").read_text()
    assert re.search("(?m)^## (.*)", (ROOT / "CHANGELOG.md").read_text())[1] == VERSION


def test_the_readmes_line_is_all_that_a_rust_program_needs(tmp_path):
    (line,) = re.findall(r"```toml\n(.*)\n```", (ROOT / "README.md").read_text())
    program = tmp_path / "program"
    run("cargo", "new", "--vcs=none", program)
    (tmp_path / "blockmove").symlink_to(ROOT)
    shutil.copy(ROOT / "Cargo.lock", program)
    with (program / "Cargo.toml").open("a") as manifest:
        manifest.write(line)
    (program / "src/main.rs").write_text("fn main() { drop(blockmove::Solver::new()) }")
    settings = os.environ | {"CARGO_TARGET_DIR": str(tmp_path / "target")}
    run("cargo", "check", "--manifest-path", program / "Cargo.toml", env=settings)
