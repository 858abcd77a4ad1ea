"""The Go and Java examples, against real workers and ones that misbehave."""

import os
import signal
import subprocess
import threading
import time

import grpc
import pytest

import blockmove
from blockmove.v1 import solver_pb2, solver_pb2_grpc
from harness import ROOT, STANDARD, free_port, run, serving, tool


@pytest.fixture(scope="module", params=["go", "java"])
def example(request, tmp_path_factory):
    """The command that runs an example, without the worker's address."""
    if request.param == "java":
        run(tool("mvn"), "-q", "-B", "-f", "examples/java", "package")
        return [tool("java"), "-jar", ROOT / "examples/java/target/example.jar"]
    program = tmp_path_factory.mktemp("go") / "example"
    run("bash", "-c", f"cd examples/go && {tool('buf')} generate")
    run(tool("go"), "build", "-C", "examples/go", "-o", program)
    assert run(tool("gofmt"), "-l", "examples/go/main.go") == ""
    return [program]


def lines_and_answers(**options):
    puzzles = list(blockmove.generate(**options, label=True))
    lines = [b"/".join(map(bytes, one.board + ord("0"))).decode() + "\n" for one in puzzles]
    counts = (
        "OUTCOME_UNREACHABLE " if one.move_count is None else one.move_count for one in puzzles
    )
    return lines, [f"{index} {count}\n" for index, count in enumerate(counts)]


def test_it_packs_every_width_and_a_bad_line_costs_only_itself(example, worker):
    lines, expected = lines_and_answers(size=range(2, 35), count=5000)
    assert run(*example, worker.address, input="".join(lines)) == "".join(expected)

    odd = [
        "/".join(STANDARD),
        "..#/###\r",
        "000/00",
        "0x0",
        "",
        "0é0",
        "\udcff0",
        *["00"] * 300_000,
    ]
    found = run(
        *example, worker.address, input="\n".join(odd), errors="surrogateescape"
    ).splitlines()
    assert found[:2] == ["0 7", "1 OUTCOME_UNREACHABLE "] and "ragged" in found[2]
    assert all("OUTCOME_INVALID" in line for line in found[2:7])
    assert found[7:] == [f"{index} 0" for index in range(7, 300_007)]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_it_loses_nothing_across_a_restart(example, start_worker, tmp_path, how):
    lines, expected = lines_and_answers(kind="maze", size=100, count=6000)
    address = f"127.0.0.1:{free_port()}"
    first = start_worker("--drain-timeout=1ms", "--workers=1", listen=address)
    pipes = {"stdin": subprocess.PIPE, "stdout": (tmp_path / "out").open("w"), "text": True}
    with subprocess.Popen([*example, address], **pipes) as client:
        # This returns once it has read them, with its last few batches under way.
        client.stdin.writelines(lines[:3000])
        assert first.answers() > 0
        first.stop(how)
        client.stdin.writelines(lines[3000:3200])
        second = start_worker(listen=address)
        client.stdin.writelines(lines[3200:])
    assert (client.returncode, (tmp_path / "out").read_text()) == (0, "".join(expected))
    assert 3000 <= second.answers() < 6000


def test_it_finds_a_worker_that_returns_late_in_its_30_seconds(example, start_worker):
    # gRPC's own backoff is random, so one client might be lucky.
    address, pipes = f"127.0.0.1:{free_port()}", {"stdout": subprocess.PIPE, "text": True}
    command = ["sh", "-c", 'echo 000 | "$@"', "sh", *example, address]
    clients = [subprocess.Popen(command, **pipes) for _ in range(4)]
    time.sleep(28)
    start_worker(listen=address)
    assert [client.communicate()[0] for client in clients] == ["0 1\n"] * 4


def test_it_resends_only_the_unanswered_rest_and_only_on_unavailable(example):
    sent, endings = [], [grpc.StatusCode.UNAVAILABLE] * 2 + [grpc.StatusCode.INTERNAL]

    class Servicer(solver_pb2_grpc.SolverServiceServicer):
        def SolveBatch(self, requests, context):
            sent.append([puzzle.bitmap.width for puzzle in next(requests).puzzles])
            answer = {"outcome": solver_pb2.OUTCOME_SOLVED, "move_count": sent[-1][0]}
            yield solver_pb2.SolveBatchResponse(answers=[answer])
            context.abort(endings.pop(0), "it broke")

    with serving(Servicer()) as address:
        boards = "00\n000\n0000\n00000\n"
        ended = subprocess.run([*example, address], input=boards, capture_output=True, text=True)
    assert sent == [[2, 3, 4, 5], [3, 4, 5], [4, 5]]
    assert (ended.returncode, ended.stdout) == (1, "0 2\n1 3\n2 4\n")
    assert "after 3 answers" in ended.stderr and "it broke" in ended.stderr


def test_it_stops_reading_its_input_while_the_worker_does_not_answer(example, tmp_path):
    may_answer, line, count = threading.Event(), "0" * 9999 + "\n", 4000

    class Servicer(solver_pb2_grpc.SolverServiceServicer):
        def SolveBatch(self, requests, context):
            may_answer.wait()
            for request in requests:
                answers = [{"outcome": solver_pb2.OUTCOME_SOLVED}] * len(request.puzzles)
                yield solver_pb2.SolveBatchResponse(answers=answers)

    (tmp_path / "boards").write_text(line * count)
    with serving(Servicer()) as address, (tmp_path / "boards").open() as boards:
        client = subprocess.Popen([*example, address], stdin=boards, stdout=subprocess.PIPE)
        time.sleep(3)
        # The client shares this file's offset.
        bytes_read = os.lseek(boards.fileno(), 0, os.SEEK_CUR)
        may_answer.set()
        answers = client.communicate()[0].splitlines()
    assert bytes_read < 16 << 20
    assert (client.returncode, len(answers)) == (0, count)
