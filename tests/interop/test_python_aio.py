"""`blockmove.aio.Client`, against real workers."""

import asyncio
import inspect
import itertools
import multiprocessing
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from functools import partial
from pathlib import Path

import grpc
import numpy as np
import pandas as pd
import pytest

import blockmove
from blockmove import Puzzle, SolveError
from blockmove.aio import Client
from harness import ARRAY, STANDARD, counts, wait_for


async def each(items):
    for item in items:
        yield item


async def one_and_no_more():
    yield STANDARD
    await asyncio.Event().wait()


async def collect(answers):
    return [answer async for answer in answers]


async def until(condition):
    await asyncio.to_thread(wait_for, condition)


def on_client(worker, test, **settings):
    async def main():
        async with Client(worker.address, **settings) as client:
            return await test(client)

    return asyncio.run(main(), debug=True)


@pytest.fixture(scope="module")
def mazes():
    """Hours of work, in the memory of one board."""
    maze = blockmove.generate_arrays("maze", size=1000).boards
    return np.broadcast_to(maze, (1_000_000, 1000, 1000))


def test_it_takes_what_client_takes():
    for name in ("__init__", "solve", "move_counts", "shortest_paths"):
        plain, asynchronous = (
            [
                (one.name, one.kind, one.default)
                for one in inspect.signature(call).parameters.values()
            ]
            for call in (getattr(blockmove.Client, name), getattr(Client, name))
        )
        assert plain == asynchronous


@pytest.mark.parametrize("count", [0, 1, 50, 40_000])
def test_every_call_answers_as_this_process_does(worker, count):
    made = blockmove.generate_arrays(size=12, count=max(count, 1), random_ends=True)
    boards, starts, goals = (array[:count] for array in made[:3])
    mixed = [*boards, None, Puzzle(STANDARD, id="a", attempt="down"), [[0, 2]]][: 2 * count]
    options = {"goal": (3, 3), "with_path": True}

    async def test(client):
        for given in [(boards, starts, goals), (made.boards[0], starts[:40, None], goals[:30])]:
            np.testing.assert_equal(await client.move_counts(*given), blockmove.move_counts(*given))
            np.testing.assert_equal(
                await client.shortest_paths(*given), blockmove.shortest_paths(*given)
            )
        expected = list(blockmove.solve(mixed, **options))
        for source in (mixed, iter(mixed), each(mixed), pd.Series(mixed, dtype=object)):
            assert await collect(client.solve(source, **options)) == expected
        for source in (iter(mixed[:60]), each(mixed[:60])):
            assert await collect(client.solve(source, **options, read_ahead=False)) == expected[:60]
        assert await collect(client.solve(boards)) == list(blockmove.solve(boards))

    on_client(worker, test)


def test_a_source_with_a_length_is_not_read_ahead_if_asked(worker):
    class Cursor:
        def __init__(self):
            self.threads = []

        def __len__(self):
            return 50

        def __iter__(self):
            for _ in range(50):
                self.threads.append(threading.current_thread())
                yield STANDARD

    async def test(client):
        cursor = Cursor()
        async with aclosing(client.solve(cursor, read_ahead=False)) as answers:
            assert (await anext(answers)).move_count == 7
        assert cursor.threads == [threading.current_thread()]

    on_client(worker, test)


def test_many_calls_share_one_client_and_a_few_threads(worker):
    async def test(client):
        # Nor do they need the loop's own threads, which a service may keep busy.
        asyncio.get_running_loop().set_default_executor(unusable := ThreadPoolExecutor())
        unusable.shutdown()

        async def call(width):
            board = np.zeros((1, 2 + width), bool)
            if width % 10 == 9:
                large = np.broadcast_to(board, (300_000 // width, *board.shape))
                return (await client.move_counts(large))[0]
            if width % 2:
                return (await client.move_counts(board))[0]
            return (await collect(client.solve(each([board]))))[0].move_count

        def threads():
            return len(list(Path("/proc/self/task").iterdir()))

        before = threads()
        worker.process.send_signal(signal.SIGSTOP)
        calls = asyncio.gather(*map(call, range(1000)))
        await asyncio.sleep(0.5)
        assert not calls.done() and threads() <= before + 40
        worker.process.send_signal(signal.SIGCONT)
        assert await calls == list(range(1000))

    on_client(worker, test, retry_for=60)


@pytest.mark.parametrize("call", ["move_counts", "shortest_paths", "array", "plain", "async"])
def test_cancelling_a_call_stops_its_work_and_no_other(worker, mazes, call):
    async def test(client):
        if source := {"array": lambda boards: boards, "plain": iter, "async": each}.get(call):
            task = asyncio.create_task(collect(client.solve(source(mazes))))
        else:
            task = asyncio.create_task(getattr(client, call)(mazes))
        await until(worker.answers)
        assert await client.move_counts(STANDARD) == [7]
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(task, 0.01)
        await until(lambda: worker.metric("open_streams") == worker.metric("busy_workers") == 0)
        answered = worker.answers()
        assert await client.move_counts(STANDARD) == [7]
        await asyncio.sleep(0.1)
        assert worker.answers() == answered + 1
        assert asyncio.all_tasks() == {asyncio.current_task()}

    on_client(worker, test)


def test_cancelling_ends_streams_that_are_still_being_searched(start_worker):
    worker = start_worker("--workers=1")
    maze = blockmove.generate_arrays("maze", size=2000).boards[0]
    cells = np.random.default_rng(0).permutation(np.argwhere(maze == 0))[:100_000]

    async def test(client):
        task = asyncio.create_task(client.shortest_paths(maze, goals=cells))
        await until(lambda: worker.metric("busy_workers"))
        task.cancel()
        await until(lambda: "status=cancelled" in worker.log.read_text())
        await until(lambda: worker.metric("open_streams") == worker.metric("busy_workers") == 0)

    on_client(worker, test)


@pytest.mark.parametrize("kind", [iter, each])
def test_a_paused_reader_pauses_its_source(worker, kind):
    distinct, taken = blockmove.generate_arrays(size=100, count=1000).boards, 0

    def boards():
        nonlocal taken
        for board in itertools.cycle(distinct):
            taken += 1
            yield board

    async def test(client):
        async with aclosing(client.solve(kind(boards()))) as answers:
            await anext(answers)
            earlier = -1
            while earlier != (earlier := taken):
                await asyncio.sleep(0.3)
                assert taken < 10_000
            assert [(await anext(answers)).index for _ in range(20_000)][-1] == 20_000
        await until(lambda: worker.metric("open_streams") == 0)

    on_client(worker, test)


def test_a_source_is_free_to_be_closed_once_its_answers_are(worker):
    async def test(client):
        async with aclosing(one_and_no_more()) as source, aclosing(client.solve(source)) as answers:
            assert (await anext(answers)).move_count == 7
        assert asyncio.all_tasks() == {asyncio.current_task()}

    on_client(worker, test)


def test_a_source_may_wait_for_the_answer_to_its_last_board(worker):
    async def test(client):
        loop, seen = asyncio.get_running_loop(), asyncio.Queue()

        async def awaiting():
            for _ in range(20):
                yield STANDARD
                await seen.get()

        def blocking():
            for _ in range(20):
                yield STANDARD
                # It would never come if this ran on the loop.
                asyncio.run_coroutine_threadsafe(seen.get(), loop).result()

        for source in (awaiting(), blocking()):
            async for answer in client.solve(source):
                seen.put_nowait(answer)
            assert (answer.index, answer.move_count) == (19, 7)

    on_client(worker, test)


def test_arguments_are_converted_off_the_loop_and_other_tasks_get_turns(worker):
    class Boards:
        def __array__(self, *_, **__):
            assert threading.current_thread() is not threading.main_thread()
            return ARRAY

    async def test(client):
        assert await client.move_counts(Boards()) == [7]
        turns = []
        async for answer in client.solve(np.zeros((60_000, 1, 2), bool)):
            if answer.index == 0:
                asyncio.get_running_loop().call_soon(turns.append, 1)
            if answer.index == 50_000:
                assert turns

    on_client(worker, test)


@pytest.mark.parametrize("error", [KeyError, asyncio.CancelledError])
@pytest.mark.parametrize("kind", [iter, each])
def test_a_sources_error_comes_after_the_answers_before_it(worker, kind, error):
    def boards():
        yield from [STANDARD] * 30_000
        raise error

    async def test(client):
        found = []
        with pytest.raises(error):
            async for answer in client.solve(kind(boards())):
                found.append(answer)
        assert counts(found) == [7] * 30_000

    on_client(worker, test)


def test_errors_are_those_of_client(start_worker):
    async def test(client):
        with pytest.raises(SolveError) as raised:
            await client.move_counts(STANDARD)
        assert raised.value.code == grpc.StatusCode.UNAUTHENTICATED
        with pytest.raises(SolveError) as raised:
            await collect(
                client.solve(one_and_no_more(), metadata={"authorization": "Bearer word"})
            )
        assert (raised.value.code, raised.value.answered) == (grpc.StatusCode.DEADLINE_EXCEEDED, 1)
        with pytest.raises(TypeError, match="many boards"):
            await collect(client.solve(ARRAY))
        with pytest.raises(TypeError, match="boards"):
            await client.move_counts(5)

    on_client(start_worker(env={"BLOCKMOVE_TOKEN": "word"}), test, timeout=2)


def test_closing_ends_its_calls_its_connections_and_its_threads(worker, mazes):
    async def test(client):
        idle = client.solve(one_and_no_more())
        await anext(idle)
        calls = [asyncio.ensure_future(call) for call in (client.move_counts(mazes), anext(idle))]
        await until(lambda: worker.answers() > 1)
        await client.close()
        for call in (*calls, client.move_counts(STANDARD), collect(client.solve(each([STANDARD])))):
            with pytest.raises(ValueError, match="closed"):
                await call

    before = set(threading.enumerate())
    on_client(worker, test)
    wait_for(lambda: worker.metric("open_connections") == 0)
    wait_for(lambda: set(threading.enumerate()) <= before)


def test_closing_at_any_moment_leaves_no_call_waiting(worker):
    async def test(pause, client):
        async def keep_calling(source):
            while True:
                await collect(client.solve(source([STANDARD] * 3)))

        calls = asyncio.gather(*map(keep_calling, [list, iter, each] * 3), return_exceptions=True)
        await asyncio.sleep(pause)
        await client.close()
        assert {str(error) for error in await calls} == {"the client is closed"}

    for pause in np.linspace(0, 0.03, 60):
        on_client(worker, partial(test, pause))


def test_one_client_serves_several_loops_a_pickle_and_a_fork(worker):
    def check(client):
        assert asyncio.run(client.move_counts(STANDARD)) == [7]

    client = Client(worker.address)
    for same in (client, client, pickle.loads(pickle.dumps(client))):
        check(same)
    child = multiprocessing.get_context("fork").Process(target=check, args=[client])
    child.start()
    child.join()
    assert child.exitcode == 0
    asyncio.run(same.close())
    asyncio.run(client.close())


def test_a_program_may_end_with_calls_under_way(worker):
    program = f"""
import asyncio, itertools, sys, blockmove
assert "blockmove.aio" not in sys.modules

async def forever():
    while True:
        yield ["000"]

async def main():
    global kept
    client = blockmove.aio.Client("{worker.address}")
    kept = [client.solve(forever()), client.solve(itertools.repeat(["000"]))]
    print([(await anext(answers)).move_count for answers in kept])

asyncio.run(main())
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "[1, 1]\n", "")
