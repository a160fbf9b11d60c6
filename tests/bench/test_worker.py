import multiprocessing
import os
from contextlib import closing
from pathlib import Path

import pytest

from bench.session import Session
from bench.worker import CallError, Worker


def start():
    """A worker that has answered once, and its process."""
    before = set(multiprocessing.active_children())
    worker = Worker("numpy", threads=1)
    worker.ask(Session.version)
    (process,) = set(multiprocessing.active_children()) - before
    return worker, process


def test_a_worker_outlives_an_error_and_is_replaced_after_a_crash():
    worker, process = start()
    with closing(worker):
        version = worker.ask(Session.version)
        with pytest.raises(CallError, match="AttributeError"):
            worker.ask(Session.calls, None)
        assert process.is_alive()
        process.kill()
        with pytest.raises(CallError, match="crashed"):
            worker.ask(Session.version)
        assert worker.ask(Session.version) == version


def test_only_the_worker_whose_turn_it_is_runs():
    (first, idle), (second, busy) = start(), start()
    with closing(first), closing(second):
        assert os.WIFSTOPPED(os.waitpid(idle.pid, os.WUNTRACED)[1])
        assert "stopped" not in Path(f"/proc/{busy.pid}/status").read_text()
        assert first.ask(Session.version) == second.ask(Session.version)
    assert not idle.is_alive()
