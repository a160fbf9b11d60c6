"""explain, Plan, Machine and planning."""

from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest

import strew
from support import output_of, threads

IDS = np.random.default_rng(0).integers(500, size=20_000)
TABLE = np.zeros((500, 300), np.float32)
CALLS = [
    (strew.scatter_nd_max, TABLE, IDS[:, None], 1),
    (strew.sparse_segment_mean, TABLE, IDS, np.sort(IDS)),
    (strew.gather_nd, TABLE, IDS[:, None]),
    (strew.scatter_nd, IDS[:, None], np.float32(1), TABLE.shape),
]
SCATTER = CALLS[0]
each_call = pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0].__name__)


def test_explain_checks_the_indices_and_writes_nothing():
    data = np.zeros(3)
    plan = strew.explain(strew.scatter_nd_add, data, [[0], [2]], updates=1, out=data)
    assert (plan.entries, plan.rows, plan.columns, plan.workers) == (2, 3, 1, 1)
    with pytest.raises(IndexError, match=r"indices\[0, 0\] is 3"):
        strew.explain(strew.scatter_nd_add, data, [[3]], 1, out=data)
    assert not data.any()
    assert strew.scatter_nd_add(data, [[0]], 1).tolist() == [1, 0, 0]


@each_call
@pytest.mark.parametrize("cores", [1, 7, 64])
@pytest.mark.usefixtures("each_strategy")
def test_tiles_add_up_to_the_work(call, cores):
    plan = strew.explain(*call, cores=cores)
    assert plan.strategy in strew.STRATEGIES
    assert 1 <= plan.workers <= cores
    assert all(0 <= tile.worker < plan.workers for tile in plan.tiles)
    volume = sum(len(tile.entries) * len(tile.rows) * len(tile.columns) for tile in plan.tiles)
    assert volume == plan.entries * plan.rows * plan.columns > 0


@pytest.mark.parametrize("strategy", strew.STRATEGIES)
def test_each_strategy_can_be_forced(strategy):
    with strew.planning(strategy):
        assert strategy in [strew.explain(*call, cores=4).strategy for call in CALLS]


def test_where_the_worker_count_comes_from():
    with threads(3), strew.planning("split_by_index"):
        assert strew.explain(*SCATTER).workers == 3
        assert strew.explain(*SCATTER, machine=strew.Machine(cores=5)).workers == 5
        assert strew.explain(*SCATTER, cores=6, machine=strew.Machine(cores=5)).workers == 6


def test_published_rules_follow_the_described_cache():
    call = strew.sparse_segment_sum, TABLE, IDS, np.sort(IDS)
    small = strew.Machine(cores=4, l1_bytes=1024, l2_bytes=4096, l3_bytes=8192)
    large = strew.Machine(cores=4, l1_bytes=2**24, l2_bytes=2**25, l3_bytes=2**30)
    with strew.planning(rules="published"):
        assert strew.explain(*call, machine=large).strategy == "full_load"
        assert strew.explain(*call, machine=small).strategy == "grid"


def test_planning_nests_and_stays_in_its_thread():
    def rule():
        return strew.explain(*SCATTER, cores=2).rule

    with ThreadPoolExecutor(1) as pool:
        unforced = pool.submit(rule).result()
        with strew.planning("split_by_index"):
            forced = rule()
            with strew.planning():
                assert rule() == unforced
            assert rule() == forced != unforced
            assert pool.submit(rule).result() == unforced
    assert rule() == unforced


def test_machine():
    machine = strew.Machine(l2_bytes=np.int64(4096))
    assert (machine.cores, machine.l2_bytes) == (strew.get_num_threads(), 4096)
    assert repr(eval(repr(machine), vars(strew))) == repr(machine)


def test_the_environment_caps_the_instruction_set():
    assert output_of("import strew; print(strew.get_isa())", STREW_ISA="baseline") == "baseline"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: strew.planning("quick"), ValueError, "strategy must be one of .*'grid'"),
        (lambda: strew.planning(rules="mine"), ValueError, "rules must be one of"),
        (lambda: strew.planning(isa="sse"), ValueError, "isa must be one of"),
        (lambda: strew.Machine(cores=0), ValueError, "cores must be positive"),
        (lambda: strew.Machine(l1_bytes="32k"), TypeError, "l1_bytes must be an integer"),
        (lambda: strew.explain(*SCATTER, cores=-1), ValueError, "cores must be positive"),
        (lambda: strew.explain(*SCATTER, cores=2**40), ValueError, "overflows"),
        (lambda: strew.explain(*SCATTER, machine=64), TypeError, "must be a strew.Machine"),
        (lambda: strew.explain(np.add.at, TABLE, 0, 1), TypeError, "must be a strew operator"),
        (lambda: strew.explain(strew.set_num_threads, 1), TypeError, "must be a strew operator"),
    ],
)
def test_bad_settings(call, error, message):
    with pytest.raises(error, match=message):
        call()


@each_call
@pytest.mark.usefixtures("each_strategy")
def test_a_plan_prints_and_draws_itself(call):
    plan = strew.explain(*call, cores=6)
    assert plan.strategy in str(plan)
    assert plan.rule in str(plan)

    svg = ElementTree.fromstring(plan._repr_svg_())
    boxes = [rect.attrib for rect in svg.iter("{http://www.w3.org/2000/svg}rect")]
    assert len({(box["x"], box["y"]) for box in boxes}) == len(plan.tiles)
    assert ElementTree.fromstring(plan._repr_html_()).find("pre").text == str(plan)


def test_an_empty_plan_draws_itself():
    plan = strew.explain(strew.sparse_segment_sum, np.zeros((0, 0)), [], [])
    assert "0 entries" in plan._repr_svg_()


@pytest.mark.parametrize("rows", [1000, 1_000_000])
@pytest.mark.parametrize("entries", [20_000, 100_000, 1_000_000])
def test_many_cores_do_not_all_scan_the_indices_of_single_elements(rows, entries):
    table = np.zeros(rows, np.float32)
    indices = np.random.default_rng(0).integers(rows, size=(entries, 1))
    plan = strew.explain(strew.scatter_nd_add, table, indices, 1, out=table, cores=64)
    assert plan.workers == 1 or all(len(tile.entries) < entries for tile in plan.tiles)
