#!/usr/bin/env python3
"""Runs a ghz profile, and judges it by ghz's report and by the workers' own counts of answers.

It exits with 1 on a failed call, an invalid answer, a wrong number of answers, a worker's restart,
or a threshold that was missed or not measured; and with 2 if it could not run. Other arguments
are ghz's: a HOST:PORT, --rps=N, --cacert=FILE and so on.
"""

import argparse
import json
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import urllib.request
from http.client import HTTPException
from importlib.util import find_spec
from pathlib import Path
from typing import Any

# This whole file is valid Python 3.6, so that an old Python reaches this check and can say so.
if not find_spec("tomllib"):
    print("error: this script needs Python 3.11 or later", file=sys.stderr)
    sys.exit(2)

import ghz_settings
from ghz_settings import CannotRunError, Settings

# One worker's metrics, by their names and labels.
Samples = dict[str, float]

STARTED = "process_start_time_seconds"
BUSY = "blockmove_busy_seconds_total"
ANSWERS = 'blockmove_answers_total{{outcome="{}"}}'


def run_ghz(settings: Settings) -> Any:
    """The settings go in a private file, since other users can read a process's arguments."""
    if not shutil.which("ghz"):
        raise CannotRunError("ghz is not on the PATH; `go install` puts it in ~/go/bin")
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.json")
        config.write_text(json.dumps(settings))
        ended = subprocess.run(["ghz", f"--config={config}"], stdout=subprocess.PIPE)
    if ended.returncode != 0:
        raise CannotRunError(f"ghz failed, with exit code {ended.returncode}")
    report = ghz_settings.read_json("ghz's report", ended.stdout)
    if report.get("endReason") == "cancel":
        raise CannotRunError("ghz was interrupted")
    if not report["count"] and ghz_settings.is_timed(settings):
        raise CannotRunError("ghz reported no call; raise the duration, or lower --skipFirst")
    return report


def scrape(address: str) -> Samples:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"http://{address}/metrics", timeout=10) as page:
            text = page.read().decode()
    except (OSError, HTTPException, ValueError) as error:
        raise CannotRunError(f"no metrics at {address} (--metrics-listen): {error!r}") from None
    samples = dict(re.findall(r"^(\w\S*) (\S+)$", text, re.MULTILINE))
    if not {ANSWERS.format("solved"), STARTED} <= samples.keys():
        raise CannotRunError(f"the metrics at {address} are not a blockmove worker's")
    return {name: float(value) for name, value in samples.items()}


def judge_calls(report: Any) -> list[str]:
    faults = [f"{count:,} calls: {error}" for error, count in report["errorDistribution"].items()]
    if "DeadlineExceeded" in report["statusCodeDistribution"]:
        faults.append("ghz's --timeout, 20s by default, covers a whole stream; 0 lifts it")
    return faults


def judge_workers(
    before: dict[str, Samples], report: Any, calls: int, due: int, least_rate: float
) -> list[str]:
    """Prints what the workers counted during the run, and returns what was wrong with it."""
    try:
        after = {address: scrape(address) for address in before}
    except CannotRunError as error:
        return [f"a worker went away during the run, so its answers cannot be counted: {error}"]
    restarted = [
        f"the worker at {address} restarted during the run, so its answers cannot be counted"
        for address in before
        if after[address][STARTED] != before[address][STARTED]
    ]
    if restarted:
        return restarted

    def growth(address: str, name: str) -> float:
        return after[address][name] - before[address][name]

    solved, unreachable, invalid = (
        int(sum(growth(address, ANSWERS.format(outcome)) for address in before))
        for outcome in ("solved", "unreachable", "invalid")
    )
    boards, seconds = solved + unreachable, report["total"] / 1e9
    print(f"{boards / seconds:,.0f} boards a second: {boards:,} in {calls:,} calls")
    print(f"{calls / seconds:,.1f} calls a second, for {seconds:,.2f} s")
    for address, samples in after.items():
        if BUSY in samples:
            share = growth(address, BUSY) / samples["blockmove_workers"] / seconds
            print(f"the search threads at {address} were busy {share:.0%} of the time")

    faults, sent = [], boards + invalid
    if invalid:
        faults.append(f"{invalid:,} answers were invalid")
    if sent != due:
        if sent > due:
            cause = "another client used them meanwhile"
        elif report["errorDistribution"]:
            cause = "calls failed"
        else:
            cause = "other workers answered, or the run ended before all of the data was sent"
        faults.append(f"the workers of --metrics sent {sent:,} answers, not {due:,}: {cause}")
    if not boards / seconds >= least_rate:
        faults.append(f"under {least_rate:,.0f} boards a second")
    return faults


def judge_latency(report: Any, skipped: int, most_p99_ms: float | None) -> list[str]:
    """Prints the latencies if ghz measured them to the end of the run, and judges them."""
    quantiles, kept = report["latencyDistribution"], len(report["details"] or [])
    if not quantiles:
        why_not = "every call was skipped or failed"
    elif kept < report["count"]:
        why_not = f"ghz kept the latencies of only the first {kept:,} calls"
    else:
        latency_ms = {point["percentage"]: point["latency"] / 1e6 for point in quantiles}
        p50, p99 = latency_ms[50], latency_ms[99]
        but = f", without the first {skipped:,} calls" if skipped else ""
        print(f"a call's latency: p50 {p50:.2f} ms, p99 {p99:.2f} ms{but}")
        is_met = most_p99_ms is None or p99 <= most_p99_ms
        return [] if is_met else [f"p99 is over {most_p99_ms:g} ms"]
    print(f"a call's latency: not measured, since {why_not}")
    return [] if most_p99_ms is None else [f"p99 was not measured, since {why_not}"]


def run(args: argparse.Namespace, others: list[str]) -> list[str]:
    flags = ghz_settings.read_flags(args, others)
    settings = ghz_settings.merge(ghz_settings.read_profile(args.profile), flags)
    if args.token_file:
        ghz_settings.add_token(settings, args.token_file)
    ghz_settings.make_compression_safe(settings)
    puzzles_by_request = ghz_settings.load_data(settings)
    ghz_settings.send_all_requests(settings, flags, len(puzzles_by_request))

    before = {address: scrape(address) for address in args.metrics}
    if len({samples[STARTED] for samples in before.values()}) < len(args.metrics):
        raise CannotRunError("--metrics names one worker twice")
    report = run_ghz(settings)
    # ghz's count leaves out the calls that it skips, but the workers answer those too.
    skipped = settings.get("skipFirst", 0)
    calls = report["count"] + skipped
    due = ghz_settings.answers_due(settings, puzzles_by_request, calls)
    return [
        *judge_workers(before, report, calls, due, args.min_boards_per_second),
        *judge_calls(report),
        *judge_latency(report, skipped, args.max_p99_ms),
    ]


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
    parser.add_argument("--max-p99-ms", type=float, metavar="MS")
    parser.add_argument(
        "--token-file", type=Path, metavar="FILE", help="send the first bearer token in this file"
    )
    ghz_settings.add_flags(parser)
    # A cancelled job then ends ghz, and removes the file that holds the token.
    for ending in (signal.SIGTERM, signal.SIGINT):
        signal.signal(ending, lambda *_: sys.exit(2))
    try:
        faults = run(*parser.parse_known_args())
    # A profile or a request may hold a value of any wrong type.
    except (CannotRunError, AttributeError, OSError, TypeError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    for fault in faults:
        print(f"failed: {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
