#!/usr/bin/env python3
"""Runs a ghz profile, and judges it by ghz's report and by the workers' own counts of answers.

Exits with 1 on a failed call, an invalid answer or a missed threshold, and with 2 if it could not
run. Other arguments go to ghz: a HOST:PORT, --data-file=FILE, --rps=N and so on.
"""

import argparse
import json
import re
import subprocess
import sys
import urllib.request
from collections import Counter


def count_answers(addresses: list[str]) -> Counter[str]:
    """The answers that these workers have sent so far, by outcome."""
    answers: Counter[str] = Counter()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for address in addresses:
        try:
            with direct.open(f"http://{address}/metrics", timeout=10) as page:
                text = page.read().decode()
        except OSError as error:
            raise RuntimeError(f"no metrics at {address} (--metrics-listen): {error}") from error
        counts = re.findall(r'^blockmove_answers_total{outcome="(\w+)"} (\d+)', text, re.MULTILINE)
        if not counts:
            raise RuntimeError(f"the metrics at {address} are not a blockmove worker's")
        answers.update({outcome: int(count) for outcome, count in counts})
    return answers


def run(args: argparse.Namespace, for_ghz: list[str]) -> list[str]:
    """Prints the figures, and returns what was wrong."""
    before = count_answers(args.metrics)
    command = ["ghz", f"--config={args.profile}", "--format=json", *for_ghz]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    answers = count_answers(args.metrics) - before

    calls, boards = report["count"], answers["solved"] + answers["unreachable"]
    rate = boards / (report["total"] / 1e9)
    quantiles = report["latencyDistribution"] or []
    latency_ms = {point["percentage"]: point["latency"] / 1e6 for point in quantiles}
    p50, p99 = (latency_ms.get(percent, float("nan")) for percent in (50, 99))
    print(f"{rate:,.0f} boards a second: {boards:,} in {calls:,} calls")
    print(f"a call's latency: p50 {p50:.2f} ms, p99 {p99:.2f} ms")

    faults = [f"{count:,} calls: {error}" for error, count in report["errorDistribution"].items()]
    if answers["invalid"]:
        faults.append(f"{answers['invalid']:,} answers were invalid")
    if answers.total() < max(1, report["statusCodeDistribution"].get("OK", 0)):
        faults.append("some calls got no answer from the workers given by --metrics")
    if rate < args.min_boards_per_second:
        faults.append(f"under {args.min_boards_per_second:,.0f} boards a second")
    if p99 > args.max_p99_ms:
        faults.append(f"p99 is over {args.max_p99_ms:g} ms")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("profile", help="a ghz configuration, such as deploy/ghz/bulk.toml")
    parser.add_argument(
        "--metrics",
        action="append",
        required=True,
        metavar="HOST:PORT",
        help="a worker's --metrics-listen; repeat it for each worker behind a balancer",
    )
    parser.add_argument("--min-boards-per-second", type=float, default=0, metavar="N")
    parser.add_argument("--max-p99-ms", type=float, default=float("inf"), metavar="MS")
    try:
        faults = run(*parser.parse_known_args())
    except (OSError, RuntimeError, subprocess.CalledProcessError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    for fault in faults:
        print(f"failed: {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
