"""Merges a profile and ghz's flags into one configuration, and works out what ghz will send.

ghz ignores some flags beside --config, and some settings beside others, without saying so. It
therefore gets no flag but --config, and a flag that it would ignore is refused here. The rules
are those of ghz 0.121, from `runner/options.go` and `runner/data.go` in its source.
"""

import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any

import tomllib

# A ghz configuration, by the names of its flags.
Settings = dict[str, Any]

# All of ghz's flags, by the kind of value that they take. A profile has the same names, and `host`.
TEXT_FLAGS = """
    authority binary-file cacert call cert cname concurrency-max-duration concurrency-schedule
    concurrency-step-duration connect-timeout data-file debug duration duration-stop format
    import-paths keepalive key lb-strategy load-max-duration load-schedule load-step-duration
    max-duration max-recv-message-size max-send-message-size metadata-file name output proto
    protoset stream-call-duration stream-interval timeout""".split()  # noqa: SIM905
NUMBER_FLAGS = """
    concurrency concurrency-end concurrency-start concurrency-step connections cpus load-end
    load-start load-step rps skipFirst stream-call-count total""".split()  # noqa: SIM905
SWITCHES = """
    async binary count-errors disable-template-data disable-template-functions enable-compression
    insecure skipTLS stream-dynamic-messages""".split()  # noqa: SIM905
JSON_FLAGS = ["data", "metadata", "reflect-metadata", "tags"]
FLAGS = TEXT_FLAGS + NUMBER_FLAGS + SWITCHES + JSON_FLAGS
SHORT_FORMS = {
    "binary": "-b",
    "binary-file": "-B",
    "concurrency": "-c",
    "data": "-d",
    "data-file": "-D",
    "duration": "-z",
    "enable-compression": "-e",
    "format": "-O",
    "import-paths": "-i",
    "max-duration": "-x",
    "metadata": "-m",
    "metadata-file": "-M",
    "output": "-o",
    "rps": "-r",
    "timeout": "-t",
    "total": "-n",
}
GHZ_DEFAULT_TOTAL = 200

# The field that each call's requests have.
REQUEST_FIELDS = {"Solve": "puzzle", "SolveBatch": "puzzles", "SolveStacks": "count"}
# The profiles give their data's path from the project's root, so that plain ghz can run them there.
SHIPPED_DATA = {f"deploy/ghz/{path.name}": path for path in Path(__file__).parent.glob("*.json")}


class CannotRunError(Exception):
    pass


def add_flags(parser: argparse.ArgumentParser) -> None:
    for name in FLAGS:
        forms = [f"--{name}", *SHORT_FORMS.get(name, "").split()]
        kind: dict[str, Any] = {"type": int if name in NUMBER_FLAGS else str}
        if name in SWITCHES:
            kind = {"action": argparse.BooleanOptionalAction}
        parser.add_argument(*forms, dest=name, help=argparse.SUPPRESS, **kind)


def read_flags(args: argparse.Namespace, others: list[str]) -> Settings:
    """The flags of ghz's that were given. `others` are the arguments that the parser left."""
    flags = {name: vars(args)[name] for name in FLAGS if vars(args)[name] is not None}
    # No error quotes a value, which may be a secret.
    for other in others:
        if other.startswith("-"):
            raise CannotRunError(f"this script cannot give ghz the flag {other.split('=')[0]}")
        if "host" in flags:
            raise CannotRunError("give only one HOST:PORT")
        flags["host"] = other
    for name in flags.keys() & JSON_FLAGS:
        flags[name] = read_json(f"--{name}", flags[name])
    if "import-paths" in flags:
        flags["import-paths"] = flags["import-paths"].split(",")
    return flags


def read_json(source: str, text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise CannotRunError(f"{source} is not JSON: {error}") from None


def read_profile(path: Path) -> Settings:
    parse = json.loads if path.suffix.lower() == ".json" else tomllib.loads
    try:
        profile = dict(parse(path.read_text("utf-8-sig")))
    except (TypeError, ValueError) as error:
        raise CannotRunError(f"{path} is no ghz profile in TOML or JSON: {error}") from None
    for key, value in profile.items():
        if key not in (*FLAGS, "host"):
            raise CannotRunError(f"{path} has the key {key!r}, which is no setting of ghz's")
        if key in NUMBER_FLAGS and not isinstance(value, int):
            raise CannotRunError(f"in {path}, {key} must be a whole number, without quotes")
    if profile.get("data-file") in SHIPPED_DATA:
        profile["data-file"] = str(SHIPPED_DATA[profile["data-file"]])
    return profile


def merge(profile: Settings, flags: Settings) -> Settings:
    """The profile, with the flags in place of its own values."""
    # The longest path takes 16 MiB. Wait for the last calls to finish, since a call that is cut off
    # would get an unknown number of answers.
    settings = {"max-recv-message-size": "32MiB", "duration-stop": "wait", **profile}
    for name in flags.keys() & {"data", "metadata"}:
        settings.pop(f"{name}-file", None)
    if any(flags.get(name) for name in ("cacert", "cert", "skipTLS")):
        settings["insecure"] = False
    settings.update(flags)
    if settings.get("concurrency-schedule", "const").lower() != "const":
        # The schedule replaces the concurrency, but ghz still allows no more connections than that.
        settings["concurrency"] = settings.get("connections") or 1
    if call_name(settings) not in REQUEST_FIELDS:
        raise CannotRunError(f"the call must be one of {', '.join(REQUEST_FIELDS)}")
    if settings.get("output") or flags.get("tags") or flags.get("format", "json") != "json":
        raise CannotRunError("this script reads ghz's report: leave out --output, --format, --tags")
    refuse_ignored_flags(settings, flags)
    refuse_uncountable_runs(settings)
    return {**settings, "format": "json"}


def call_name(settings: Settings) -> str:
    return re.split("[./]", settings.get("call", ""))[-1]


def has_time(settings: Settings, name: str) -> bool:
    """ghz takes a time of zero, such as 0s, for none."""
    return re.search("[1-9]", str(settings.get(name, ""))) is not None


def is_timed(settings: Settings) -> bool:
    return has_time(settings, "duration") or has_time(settings, "max-duration")


def refuse_ignored_flags(settings: Settings, flags: Settings) -> None:
    has = settings.get
    # Each rule has its condition, the flags that ghz then ignores, and the words for the error.
    rules = [
        (call_name(settings) == "Solve", "stream-call-count stream-interval", "on a unary call"),
        (is_timed(settings), "total", "beside a duration or a max-duration"),
        (not is_timed(settings), "duration-stop", "without a duration"),
        (has_time(settings, "max-duration"), "duration", "beside a max-duration"),
        (has("data-file"), "data", "beside --data-file"),
        (has("metadata-file"), "metadata", "beside --metadata-file"),
        (has("insecure"), "cacert cert key cname skipTLS", "without TLS; give --no-insecure"),
        (has("skipTLS"), "cacert", "beside skipTLS"),
        (not has("cert"), "key", "without --cert"),
        (has("proto"), "protoset", "beside a proto"),
        (not has("proto"), "import-paths", "without --proto"),
        (has("proto") or has("protoset"), "reflect-metadata", "beside a proto or a protoset"),
    ]
    for kind, constant in [("load", "rps"), ("concurrency", "concurrency")]:
        schedule = has(f"{kind}-schedule", "const").lower()
        if schedule not in ("const", "step", "line"):
            raise CannotRunError(f"--{kind}-schedule must be const, step or line")
        parts = ("start", "end", "step", "step-duration", "max-duration")
        of_a_schedule = " ".join(f"{kind}-{part}" for part in parts)
        rules += [
            (schedule == "const", of_a_schedule, f"without --{kind}-schedule"),
            (schedule == "line", f"{kind}-step-duration", "in a line schedule"),
            (schedule != "const", constant, f"in a {schedule} schedule"),
        ]
    for applies, names, where in rules:
        for name in names.split():
            if applies and flags.get(name):
                raise CannotRunError(f"ghz would ignore --{name} {where}")


def refuse_uncountable_runs(settings: Settings) -> None:
    causes = {
        "binary data": settings.get("binary") or settings.get("binary-file"),
        "stream-call-duration": has_time(settings, "stream-call-duration"),
        "stream-dynamic-messages": settings.get("stream-dynamic-messages"),
        "a duration-stop other than wait": (
            is_timed(settings) and settings["duration-stop"].lower() != "wait"
        ),
    }
    for cause, applies in causes.items():
        if applies:
            raise CannotRunError(f"with {cause}, there is no telling how many answers are due")


def load_file(settings: Settings, name: str) -> None:
    """Replaces `data-file` or `metadata-file` with what the file holds."""
    path = settings.pop(f"{name}-file", None)
    if path:
        settings[name] = read_json(path, Path(path).read_bytes())


def add_token(settings: Settings, token_file: Path) -> None:
    """Reflection ignores the calls' metadata, so it gets its own."""
    tokens = token_file.read_text("utf-8-sig", errors="replace").strip().splitlines()
    if not tokens or not re.fullmatch(r"(?!#)[!-~]+", tokens[0].strip()):
        raise CannotRunError(
            f"{token_file} must begin with a token: one word of visible ASCII, with no # first"
        )
    load_file(settings, "metadata")
    bearer = f"Bearer {tokens[0].strip()}"
    # ghz runs the calls' metadata as a Go template, and quotes it when that fails.
    escaped = bearer if settings.get("disable-template-data") else bearer.replace("{{", "{{`{{`}}")
    for name, value in {"metadata": escaped, "reflect-metadata": bearer}.items():
        settings[name] = {**settings.get(name, {}), "authorization": value}


def make_compression_safe(settings: Settings) -> None:
    """With compression, ghz's calls all write to the metadata that they share, and it crashes.

    It makes the metadata anew for each call if that is a template, so an empty action is added.
    """
    if not settings.get("enable-compression"):
        return
    load_file(settings, "metadata")
    if settings.get("metadata"):
        if settings.get("disable-template-data"):
            raise CannotRunError("ghz crashes on compression with metadata and no template data")
        settings["metadata"][next(iter(settings["metadata"]))] += "{{``}}"


def load_data(settings: Settings) -> list[int]:
    """Puts the data itself in the settings, and returns how many puzzles each request has."""
    source, call = settings.get("data-file") or "the data", call_name(settings)
    load_file(settings, "data")
    data, field = settings.get("data"), REQUEST_FIELDS[call]
    requests = data if isinstance(data, list) else [data]
    values = [request.get(field) if isinstance(request, dict) else None for request in requests]
    if not any(values):
        raise CannotRunError(
            f"{source} has no puzzle for {call}, whose requests have `{field}`; "
            "what --stacks writes needs stacks.toml, and the rest a profile of SolveBatch"
        )
    if call == "SolveBatch":
        return [len(puzzles or []) for puzzles in values]
    return [1 if call == "Solve" else int(count or 0) for count in values]


def send_all_requests(settings: Settings, flags: Settings, requests: int) -> None:
    """Each stream starts at the first request and stops at its count; a unary run, at its total."""
    if call_name(settings) != "Solve":
        name, limit = "stream-call-count", settings.get("stream-call-count", 0)
    else:
        name, limit = "total", 0 if is_timed(settings) else settings.get("total", GHZ_DEFAULT_TOTAL)
    if not 0 < limit < requests:
        return
    if name in flags:
        raise CannotRunError(f"--{name}={limit} would send only part of the {requests:,} requests")
    settings[name] = requests
    print(
        f"note: {name} is raised from {limit:,} to {requests:,}, so that all of the data is sent",
        file=sys.stderr,
    )


def answers_due(settings: Settings, puzzles_by_request: list[int], calls: int) -> int:
    requests = len(puzzles_by_request)
    if call_name(settings) == "Solve":
        return max(calls, requests)
    # A stream goes round the data until it has sent its count.
    sent: int = settings.get("stream-call-count") or requests
    rounds, rest = divmod(sent, requests)
    return max(calls, 1) * (rounds * sum(puzzles_by_request) + sum(puzzles_by_request[:rest]))
