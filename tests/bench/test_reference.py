from dataclasses import replace

import numpy as np
import pytest

from bench.case import Case
from bench.entrants import promising_calls
from bench.lab import open_lab
from bench.libraries import PEERS, is_installed
from bench.race import Pace
from bench.session import Session
from bench.staging import stage
from bench.sweep_cases import sweep_case

ONE_TRY = Pace(turn_seconds=0, warm_below=0, min_rounds=1, max_rounds=1, seconds=0)
SMALL = [case for n in range(300) if (case := sweep_case(3, n)).operand_bytes < 100_000]
ADD = Case("", "scatter_nd_add", "float32", (5, 10), 3, 400, in_place=True)
MEAN = Case("", "sparse_segment_mean", "float32", (50,), 3, 400, segments=30, weighted=True)
KINDS = [
    ADD,
    replace(ADD, operator="scatter_nd", in_place=False, index_dtype="int32"),
    replace(ADD, operator="scatter_nd_max", dtype="int32", layout="stepped"),
    replace(ADD, operator="scatter_nd_update", count=20, pattern="unique", in_place=False),
    replace(ADD, operator="gather_nd", count=2000, axes=(4, 5, 6)),
    MEAN,
    replace(MEAN, operator="sparse_segment_sqrtn", sorted_segments=False, segments=300),
    replace(MEAN, weighted=False, sorted_segments=False, width=1),
]


def wrong_calls(session, cases, folder):
    wrong = []
    for case in cases:
        staged = stage(case, folder, checked_terms=10_000)
        calls = session.calls(staged)
        assert calls
        wrong += [(str(case), call) for call in calls if not session.try_out(staged, call)[1]]
    return wrong


def test_the_reference_agrees_with_numpy_on_every_kind_of_case(tmp_path):
    assert len({case.operator for case in SMALL}) >= 10
    assert not wrong_calls(Session("numpy", 1), SMALL + KINDS, tmp_path)


@pytest.mark.parametrize("peer", PEERS)
def test_every_call_of_a_peer_is_right_on_one_thread(peer, tmp_path):
    if not is_installed(peer):
        pytest.skip(f"{peer} is not installed")
    with open_lab([peer], threads=1) as lab:
        for case in KINDS:
            with lab.staged(case, checked_terms=10_000) as staged:
                calls = promising_calls(lab.peers, staged, ONE_TRY, lab.threads)
            assert calls
            assert not [(str(case), each.call, each.failure) for each in calls if each.failure]


@pytest.mark.parametrize("dtype", ["float16", "float32", "int8"])
def test_a_lost_update_is_noticed(dtype, tmp_path):
    inputs, expected = stage(replace(ADD, dtype=dtype), tmp_path, checked_terms=10_000).load()
    np.add.at(inputs.table, inputs.rows[1:], inputs.updates[1:])
    assert not expected.matches(inputs.table)
    expected.reset(inputs)
    np.add.at(inputs.table, inputs.rows, inputs.updates)
    assert expected.matches(inputs.table)


def test_a_long_sum_that_rounding_has_swamped_is_wrong(tmp_path):
    case = replace(ADD, dtype="bfloat16", axes=(1,), count=200_000)
    inputs, expected = stage(case, tmp_path, checked_terms=10**6).load()
    exact = inputs.table.astype(float) + inputs.updates.astype(float).sum(axis=0)
    assert expected.matches(exact.astype(case.value_dtype))
    assert not expected.matches((exact + 4).astype(case.value_dtype))
