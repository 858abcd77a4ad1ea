import signal

import pytest

import blockmove
from harness import Worker


@pytest.fixture
def start_worker(tmp_path):
    started = []

    def start(*flags, **options):
        started.append(Worker(tmp_path / f"worker-{len(started)}.log", *flags, **options))
        return started[-1]

    yield start
    for worker in started:
        worker.stop(signal.SIGKILL)


@pytest.fixture
def worker(start_worker):
    return start_worker()


@pytest.fixture(params=["in process", "on a worker"])
def client(request):
    if request.param == "in process":
        yield None
    else:
        with blockmove.Client(request.getfixturevalue("worker").address) as client:
            yield client


@pytest.fixture
def solver(client):
    """Has `solve` and `move_counts`."""
    return client or blockmove
