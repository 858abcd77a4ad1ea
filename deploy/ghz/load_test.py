#!/usr/bin/env python3
"""Runs a ghz profile, and judges it by ghz's report and by the workers' own counts of answers.

All of the data is sent, or the run says why not. It exits with 1 on a failed call, an invalid or
missing answer or a missed threshold, and with 2 if it could not run. Other arguments go to ghz: a
HOST:PORT, --rps=N, --cacert=FILE and so on.
"""

import argparse
import json
import re
import signal
import subprocess
import sys
import tempfile
import urllib.request
from collections import Counter
from http.client import HTTPException
from pathlib import Path
from typing import Any

# All of this file parses in Python 3.6, so that an old one gets as far as this.
try:
    import tomllib
except ImportError:
    print("error: this script needs Python 3.11 or later", file=sys.stderr)
    sys.exit(2)

# A ghz configuration, by the names of its flags; or a request.
Table = dict[str, Any]

# The field that each call's requests have.
REQUEST_FIELDS = {"Solve": "puzzle", "SolveBatch": "puzzles", "SolveStacks": "count"}
# The flags of ghz's that this script reads too, with their short forms.
SHARED_FLAGS = {
    "call": [],
    "data": ["-d"],
    "data-file": ["-D"],
    "total": ["-n"],
    "stream-call-count": [],
    "metadata": ["-m"],
    "metadata-file": ["-M"],
    "reflect-metadata": [],
    "output": ["-o"],
    "format": ["-O"],
    "binary-file": ["-B"],
}
GHZ_DEFAULT_TOTAL = 200


class CannotRunError(Exception):
    pass


def read_json(source: str, text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise CannotRunError(f"{source} is not JSON: {error}") from None


def read_settings(profile: Path, flags: Table) -> Table:
    """The profile, with the flags that were given in place of its own values."""
    parse = json.loads if profile.suffix.lower() == ".json" else tomllib.loads
    try:
        settings = dict(parse(profile.read_text("utf-8-sig")))
    except (TypeError, ValueError) as error:
        raise CannotRunError(f"{profile} is no ghz profile in TOML or JSON: {error}") from None
    if "data" in flags:
        settings.pop("data-file", None)
    for name, value in flags.items():
        is_json = name in ("data", "metadata", "reflect-metadata")
        settings[name] = read_json(f"--{name}", value) if is_json else value
    if settings.get("output") or flags.get("format", "json") != "json":
        raise CannotRunError("this script reads ghz's report, so leave out --output and --format")
    # The longest path takes 16 MiB.
    return {"max-recv-message-size": "32MiB", **settings, "format": "json"}


def add_token(settings: Table, token_file: Path) -> None:
    """Reflection ignores the calls' metadata, so it gets its own."""
    tokens = token_file.read_text("utf-8-sig", errors="replace").strip().splitlines()
    if not tokens or not re.fullmatch(r"(?!#)[!-~]+", tokens[0].strip()):
        raise CannotRunError(
            f"{token_file} must begin with a token: one word of visible ASCII, with no # first"
        )
    if settings.get("metadata-file"):
        path = settings.pop("metadata-file")
        settings["metadata"] = read_json(path, Path(path).read_bytes())
    bearer = f"Bearer {tokens[0].strip()}"
    # ghz runs the calls' metadata as a Go template, and quotes it when that fails.
    values = {"metadata": bearer.replace("{{", "{{`{{`}}"), "reflect-metadata": bearer}
    for name, value in values.items():
        settings[name] = {**settings.get(name, {}), "authorization": value}


def count_data(settings: Table, call: str) -> tuple[int, int]:
    """How many requests the data holds, and how many puzzles."""
    source = settings.get("data-file")
    data = read_json(source, Path(source).read_bytes()) if source else settings.get("data")
    requests, field = data if isinstance(data, list) else [data], REQUEST_FIELDS[call]
    values = [request.get(field) for request in requests if isinstance(request, dict)]
    puzzles = sum(
        1 if call == "Solve" else len(value) if call == "SolveBatch" else int(value)
        for value in values
        if value
    )
    if not puzzles:
        raise CannotRunError(
            f"{source or 'the data'} has no puzzle for {call}, whose requests have `{field}`; "
            "what --stacks writes needs stacks.toml, and the rest a profile of SolveBatch"
        )
    return len(requests), puzzles


def send_whole(settings: Table, flags: Table, call: str, requests: int) -> None:
    """Each stream starts at the first request and stops at its count; a unary run, at its total."""
    name, default = ("total", GHZ_DEFAULT_TOTAL) if call == "Solve" else ("stream-call-count", 0)
    limit = settings.get(name, default)
    if not 0 < limit < requests:
        return
    if name in flags:
        raise CannotRunError(f"--{name}={limit} would send only part of the {requests:,} requests")
    settings[name] = requests
    print(
        f"note: {name} is raised from {limit:,} to {requests:,}, so that all of the data is sent",
        file=sys.stderr,
    )


def run_ghz(settings: Table, arguments: list[str]) -> Any:
    """The settings go in a private file, since other users can read a process's arguments."""
    if any(argument.startswith(("--cacert", "--cert", "--skipTLS")) for argument in arguments):
        settings["insecure"] = False
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.json")
        config.write_text(json.dumps(settings))
        ended = subprocess.run(["ghz", f"--config={config}", *arguments], stdout=subprocess.PIPE)
    if ended.returncode != 0:
        raise CannotRunError(f"ghz failed, with exit code {ended.returncode}")
    return read_json("ghz's report", ended.stdout)


def count_answers(addresses: list[str]) -> Counter[str]:
    """The answers that these workers have sent so far, by outcome."""
    answers: Counter[str] = Counter()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for address in addresses:
        try:
            with direct.open(f"http://{address}/metrics", timeout=10) as page:
                text = page.read().decode()
        except (OSError, HTTPException, ValueError) as error:
            raise CannotRunError(f"no metrics at {address} (--metrics-listen): {error!r}") from None
        counts = re.findall(r'^blockmove_answers_total{outcome="(\w+)"} (\d+)', text, re.MULTILINE)
        if not counts:
            raise CannotRunError(f"the metrics at {address} are not a blockmove worker's")
        answers.update({outcome: int(count) for outcome, count in counts})
    return answers


def judge(args: argparse.Namespace, report: Any, answers: Counter[str], due: int) -> list[str]:
    """Prints the figures, and returns what was wrong."""
    calls, boards = report["count"], answers["solved"] + answers["unreachable"]
    rate = boards / (report["total"] / 1e9)
    quantiles = report["latencyDistribution"] or []
    latency_ms = {point["percentage"]: point["latency"] / 1e6 for point in quantiles}
    p50, p99 = (latency_ms.get(percent, float("nan")) for percent in (50, 99))
    print(f"{rate:,.0f} boards a second: {boards:,} in {calls:,} calls")
    print(f"a call's latency: p50 {p50:.2f} ms, p99 {p99:.2f} ms")

    faults = [f"{count:,} calls: {error}" for error, count in report["errorDistribution"].items()]
    if "DeadlineExceeded" in report["statusCodeDistribution"]:
        faults.append("ghz's --timeout, 20s by default, covers a whole stream; 0 lifts it")
    if answers["invalid"]:
        faults.append(f"{answers['invalid']:,} answers were invalid")
    if answers.total() < due:
        faults.append(
            f"the workers given by --metrics sent {answers.total():,} answers, but all of the data "
            f"takes {due:,}: ghz stopped short, or other workers answered"
        )
    if rate < args.min_boards_per_second:
        faults.append(f"under {args.min_boards_per_second:,.0f} boards a second")
    if p99 > args.max_p99_ms:
        faults.append(f"p99 is over {args.max_p99_ms:g} ms")
    return faults


def run(args: argparse.Namespace, for_ghz: list[str]) -> list[str]:
    flags = {name: vars(args)[name] for name in SHARED_FLAGS if vars(args)[name] is not None}
    settings = read_settings(args.profile, flags)
    if settings.get("binary-file") or {"-b", "--binary"} & {*for_ghz}:
        raise CannotRunError("the puzzles of binary data cannot be counted; give --data-file")
    if args.token_file:
        add_token(settings, args.token_file)
    call = re.split("[./]", settings.get("call", ""))[-1]
    if call not in REQUEST_FIELDS:
        raise CannotRunError(f"the call must be one of {', '.join(REQUEST_FIELDS)}")
    requests, puzzles = count_data(settings, call)
    send_whole(settings, flags, call, requests)

    before = count_answers(args.metrics)
    report = run_ghz(settings, for_ghz)
    answers = count_answers(args.metrics) - before
    good_calls = report["statusCodeDistribution"].get("OK", 0)
    due = max(puzzles, good_calls * (1 if call == "Solve" else puzzles))
    return judge(args, report, answers, due)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("profile", type=Path, help="for ghz, such as deploy/ghz/bulk.toml")
    parser.add_argument(
        "--metrics",
        action="append",
        required=True,
        metavar="HOST:PORT",
        help="a worker's --metrics-listen; repeat it for each worker behind a balancer",
    )
    parser.add_argument("--min-boards-per-second", type=float, default=0, metavar="N")
    parser.add_argument("--max-p99-ms", type=float, default=float("inf"), metavar="MS")
    parser.add_argument(
        "--token-file", type=Path, metavar="FILE", help="send the first bearer token in this file"
    )
    for name, short in SHARED_FLAGS.items():
        kind = int if name in ("total", "stream-call-count") else str
        parser.add_argument(f"--{name}", *short, dest=name, type=kind, help=argparse.SUPPRESS)
    # A cancelled job then ends ghz, and removes the file that holds the token.
    for ending in (signal.SIGTERM, signal.SIGINT):
        signal.signal(ending, lambda *_: sys.exit(2))
    try:
        faults = run(*parser.parse_known_args())
    # A profile or a request may hold a value of any wrong type.
    except (CannotRunError, OSError, TypeError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    for fault in faults:
        print(f"failed: {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
