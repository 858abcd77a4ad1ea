import signal

import pytest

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
