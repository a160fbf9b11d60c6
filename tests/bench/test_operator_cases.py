"""The operator cases, shrunk: every call of every library must give the reference's answer."""

import os
from dataclasses import replace

import numpy as np
import pytest

from bench.entrants import promising_calls
from bench.lab import open_lab
from bench.libraries import FLOOR, OPERATOR_PEERS, STREW, is_installed
from bench.operators.cases import CASES, JOBS
from bench.race import Pace
from bench.session import Session
from bench.staging import stage
from bench.workloads import rescaled

ONE_TRY = Pace(turn_seconds=0, warm_below=0, min_rounds=1, max_rounds=1, seconds=0)


def shrunk(case):
    """With more segments than a few entries can fill, so that some are empty."""
    segments = 40 if case.segments else 0
    rows = min(case.rows, 30)
    return replace(case, axes=(rows,), count=120, segments=segments, outer=min(case.outer, 3))


SHRUNK = {name: shrunk(case) for name, case in CASES.items()}
# These compile each case, which is slow, so they get one for each of their formulas.
COMPILING = {
    "jax": "mean-middle-axis argmax-small softmax-small heads-small dot-small pick-small "
    "elements-max-first-axis groups-small",
    "groupies": "sum-middle-axis argmin-depth",
}
SLOW_TO_START = () if os.environ.get("STREW_TEST_FULL") == "1" else ("tensorflow", "groupies")
PEERS = [peer for peer in OPERATOR_PEERS if peer not in SLOW_TO_START]


@pytest.mark.parametrize("library", [STREW, FLOOR, *PEERS])
def test_every_call_is_right(library):
    if not is_installed(library):
        pytest.skip(f"{library} is not installed")
    failures, served = [], set()
    with open_lab([library], threads=1) as lab:
        for name in COMPILING.get(library, "").split() or SHRUNK:
            with lab.staged(SHRUNK[name], checked_terms=10_000) as staged:
                calls = promising_calls([lab.workers[library]], staged, ONE_TRY, lab.threads)
            failures += [(name, each.call, each.failure) for each in calls if each.failure]
            served |= {name for _ in calls}
            if name in JOBS and JOBS[name].library == library:
                assert any(each.call.startswith(JOBS[name].calls) for each in calls)
    assert not failures
    assert served
    if library in (STREW, "numpy", "pytorch"):
        assert served == set(CASES)


@pytest.mark.parametrize("name", CASES)
def test_the_answer_to_other_indices_is_wrong(name, tmp_path):
    staged = stage(SHRUNK[name], tmp_path, checked_terms=10_000)
    for file in ("rows.npy", "ids.npy"):
        indices = np.load(staged.folder / file)
        np.save(staged.folder / file, indices // 2)
    session = Session("numpy", 1)
    assert not session.try_out(staged, session.calls(staged)[0])[1]


def test_a_wrong_position_is_noticed(tmp_path):
    inputs, expected = stage(SHRUNK["argmin-depth"], tmp_path, checked_terms=10_000).load()
    (lane,) = expected.lanes
    values = lane.values.astype(inputs.updates.dtype)
    assert expected.matches(values, lane.positions)
    assert not expected.matches(values, lane.positions + 1)
    assert not expected.matches(values)


def test_every_operator_has_a_small_and_a_large_case():
    for operator in {case.operator for case in CASES.values()} - {"sparse_segment_mean"}:
        sizes = [each.count * each.outer for each in CASES.values() if each.operator == operator]
        assert min(sizes) <= 1000
        assert max(sizes) >= 100_000


def test_cases_move_with_the_seed():
    for case in CASES.values():
        assert rescaled(case, 1) == rescaled(case, 1) != rescaled(case, 2)
        assert rescaled(case, 1).count == pytest.approx(case.count, rel=0.045)
