"""Thread counts, concurrent callers, the interpreter lock, and fork."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import reference
import strew
from support import assert_same_bits, output_of, threads


@pytest.mark.parametrize(
    ("bad", "error"),
    [(0, ValueError), (2**32 + 1, ValueError), (2.0, TypeError), (None, TypeError)],
)
def test_set_num_threads(bad, error):
    with threads(np.int64(100)):
        assert strew.get_num_threads() == 100
        with pytest.raises(error, match=r"^set_num_threads: "):
            strew.set_num_threads(bad)
        assert strew.get_num_threads() == 100


@pytest.mark.parametrize(
    ("ours", "openmp", "expected"),
    [("5", "3", 5), (None, "3", 3), (None, None, len(os.sched_getaffinity(0)))],
)
def test_the_environment_sets_the_first_count(ours, openmp, expected):
    script = "import strew; print(strew.get_num_threads())"
    assert output_of(script, STREW_NUM_THREADS=ours, OMP_NUM_THREADS=openmp) == str(expected)


@pytest.mark.parametrize(("entries", "calls"), [(8, 300), (20_000, 10)])
def test_eight_locked_callers_lose_no_update(entries, calls):
    table = np.zeros((4, 16), np.float32)
    indices = np.arange(entries)[:, None] % 4

    def add_and_look(_):
        for _ in range(calls):
            strew.scatter_nd_add(table, indices, 1, out=table, use_locking=True)
            seen = strew.scatter_nd_add(table, indices[:1], 0, use_locking=True)
            assert (seen == seen[0, 0]).all(), "a call was seen half done"

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_and_look, range(8)))
    assert (table == 8 * calls * entries // 4).all()


def test_concurrent_calls_share_inputs():
    rng = np.random.default_rng(0)
    data = rng.standard_normal((100, 33), dtype=np.float32)
    indices, ids = rng.integers(100, size=(2, 20_000))
    expected = reference.sparse_segment("mean", data, indices, ids)
    with ThreadPoolExecutor(8) as pool:
        for result in pool.map(lambda _: strew.sparse_segment_mean(data, indices, ids), range(32)):
            assert_same_bits(result, expected)


def lets_another_thread_run(call, attempts):
    """With a switch interval this long, a waiting thread runs only if a call lets it."""
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        for _ in range(attempts):
            if not ran:
                call()
        return bool(ran)
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_only_long_calls_release_the_interpreter_lock():
    table, few, many = np.zeros((9, 64)), np.zeros((8, 1), int), np.zeros((50_000, 1), int)
    assert lets_another_thread_run(lambda: strew.scatter_nd_add(table, many, 1, out=table), 2000)
    assert lets_another_thread_run(lambda: strew.gather_nd(table, many), 2000)
    assert lets_another_thread_run(lambda: strew.sparse_segment_sum(table, [0], [50_000]), 2000)
    ids, rows = many[:, 0], np.zeros((len(many), 2))
    assert lets_another_thread_run(lambda: strew.Groups(ids), 2000)
    groups = strew.Groups(ids)
    assert lets_another_thread_run(lambda: strew.segment_max(rows, groups, return_arg=True), 2000)
    assert lets_another_thread_run(lambda: strew.scatter_nd_add(table, groups, 1, out=table), 2000)
    assert lets_another_thread_run(lambda: strew.gather(table, groups), 2000)
    assert lets_another_thread_run(lambda: strew.gather_dot(table, ids, table, ids), 2000)
    assert lets_another_thread_run(lambda: strew.scatter_elements(table, many, 1), 2000)
    assert not lets_another_thread_run(lambda: strew.segment_sum(table, [0] * 9), 20_000)
    assert not lets_another_thread_run(lambda: strew.gather_nd(table, few), 20_000)


@pytest.mark.parametrize("strategy", [None, *strew.STRATEGIES])
def test_a_forked_child_can_call(strategy):
    script = f"""
import os, signal, numpy as np, strew
def call():
    ids = np.arange(200_000) % 1000
    with strew.planning({strategy!r}):
        table = strew.scatter_nd_add(np.zeros((1000, 16), "i4"), ids[:, None], 1, use_locking=True)
        return strew.sparse_segment_sum(table, ids, ids).sum()
expected = call()
if os.fork() == 0:
    signal.alarm(120)
    os._exit(int(call() != expected))
print(os.wait()[1])
"""
    assert output_of(script, STREW_NUM_THREADS="3") == "0"


@pytest.mark.parametrize("before_the_fork", ["import strew", ""])
def test_a_child_can_call_after_only_pytorch_used_its_threads(before_the_fork):
    pytest.importorskip("torch")
    script = f"""
import os, signal, numpy as np, torch
{before_the_fork}
torch.set_num_threads(3)
alone = len(os.listdir("/proc/self/task"))
torch.ones(1 << 22).exp()
assert len(os.listdir("/proc/self/task")) > alone, "PyTorch has started no threads"
if os.fork() == 0:
    signal.alarm(120)
    import reference, strew
    data, ids = np.random.default_rng(0).random((200_000, 8), "f4"), np.arange(200_000) % 50
    assert strew.explain(strew.segment_sum, data, ids).workers > 1
    expected = reference.segment("sum", data, ids).tobytes()
    same = [strew.segment_sum(data, by).tobytes() == expected for by in (ids, strew.Groups(ids))]
    runtimes = {{line.split()[-1] for line in open("/proc/self/maps") if "libgomp" in line}}
    print(same, len(runtimes), flush=True)
    os._exit(0)
print(os.wait()[1])
"""
    search_path = os.pathsep.join(sys.path)
    assert output_of(script, STREW_NUM_THREADS="3", PYTHONPATH=search_path) == "[True, True] 1\n0"


def test_python_exits_cleanly_while_a_daemon_thread_is_in_a_call():
    script = """
import threading, numpy as np, strew
table, indices, started = np.zeros((9, 16)), np.zeros((5000, 1), int), threading.Event()
def keep_calling():
    while True:
        strew.scatter_nd_add(table, indices, 1)
        started.set()
threading.Thread(target=keep_calling, daemon=True).start()
print(started.wait())
"""
    assert output_of(script) == "True"
