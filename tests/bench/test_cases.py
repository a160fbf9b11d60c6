import numpy as np
import pytest

from bench import sweep_cases
from bench.case import Case
from bench.inputs import Inputs
from bench.sweep_cases import sweep_case
from bench.values import table_values
from bench.workloads import WORKLOADS, workload

CASES = [sweep_case(0, number) for number in range(500)]


def test_a_case_depends_on_its_seed_and_number():
    assert sweep_case(0, 17) == CASES[17]
    assert sweep_case(1, 17) != CASES[17]


def test_the_sweep_covers_every_kind_of_call():
    def seen(field):
        return {getattr(case, field) for case in CASES}

    assert len(seen("operator")) == 11
    assert len(seen("dtype")) == 15
    assert seen("pattern") == set(sweep_cases.PATTERNS)
    assert seen("layout") == set(sweep_cases.LAYOUTS)
    assert seen("index_dtype") == {"int32", "int64"}
    assert seen("in_place") == seen("weighted") == seen("sorted_segments") == {False, True}
    assert {len(case.axes) for case in CASES} == {1, 2, 3, 4}


@pytest.mark.parametrize(("size", "top"), [("width", 10**5), ("count", 10**7), ("rows", 10**8)])
def test_the_sweep_spans_each_range(size, top):
    sizes = [getattr(case, size) for case in CASES]
    assert min(sizes) == 1
    assert top / 2 < max(sizes) <= top * 1.01


def test_no_case_passes_a_gibibyte():
    assert 2**29 < max(case.operand_bytes for case in CASES) <= 2**30


def test_workloads_move_by_a_few_percent():
    assert len(WORKLOADS) == 25
    for name, nominal in WORKLOADS.items():
        assert workload(name, 1) == workload(name, 1) != workload(name, 2)
        assert workload(name, 1).count == pytest.approx(nominal.count, rel=0.045)


def test_patterns_are_what_they_say():
    def counts(pattern):
        inputs = Inputs(Case("", "gather_nd", "int8", (30, 7, 50), 2, 10_000, pattern))
        flat = np.ravel_multi_index(tuple(inputs.coordinates.T), (30, 7, 50))
        np.testing.assert_array_equal(flat, inputs.rows)
        assert np.all(np.diff(flat) >= 0) == (pattern in ("sorted", "one_hot"))
        return np.bincount(flat)

    assert counts("unique").max() == 1
    assert counts("uniform").max() < 12
    assert counts("sorted").max() < 12
    assert 700 < counts("zipf").max() < 1200
    assert 6800 < counts("hot").max() < 7200
    assert counts("one_hot").max() == 10_000


@pytest.mark.parametrize("layout", sweep_cases.LAYOUTS)
def test_values_can_be_sampled_without_the_array(layout):
    case = Case("", "scatter_nd_add", "bfloat16", (90, 100), 7, 5, in_place=True, layout=layout)
    rows, columns = np.array([0, 4321, 8999]), np.array([0, 6])
    (data, _, _), _ = (inputs := Inputs(case)).arguments()
    assert np.shares_memory(data, inputs.table)
    assert data.flags.c_contiguous == (layout == "contiguous")
    assert np.all(inputs.table[rows][:, columns] == table_values(case).take(rows, columns).T)
