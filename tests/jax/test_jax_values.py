"""Under jit and vmap, each operator gives the bits of the plain one."""

import inspect
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import strew
import strew.jax as sj
from jax_calls import CALLS, CELLS, IDS, ROWS, assert_same_bits, normal, one_of_each_family, spoiled


def same(found, wanted):
    jax.tree.map(assert_same_bits, found, wanted)


def test_every_operator_has_the_plain_signature():
    operators = [name for name in strew.__all__ if name.startswith(("scatter", "gather"))]
    operators += [name for name in strew.__all__ if "segment_" in name]
    assert set(sj.__all__) == set(operators) == {call.operator for call in CALLS}

    def parameters(function):
        found = inspect.signature(function).parameters.values()
        return [(each.name, each.kind, each.default) for each in found]

    for name in operators:
        assert parameters(getattr(sj, name)) == parameters(getattr(strew, name))


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_jit_under_each_bounds(call):
    selects = call.operator.endswith(("_max", "_min")) or call.note == "max"
    options = {"return_arg": True} if selects else {}
    cases = {"raise": {}, "wrap": spoiled(call, -1), "drop": spoiled(call, 99)}

    def run(module, arrays):
        return [call.on(module, arrays[bounds], bounds=bounds, **options) for bounds in cases]

    arrays = {bounds: call.arrays | indices for bounds, indices in cases.items()}
    # The plain functions hand tracers on.
    same(jax.jit(partial(run, strew))(arrays), run(strew, arrays))


@pytest.mark.parametrize("call", one_of_each_family(CALLS), ids=str)
def test_vmap_over_each_argument_and_over_all(call):
    def stacked(array):
        return np.stack([array, array[::-1] if array.ndim else -array], axis=-1)

    choices = [[name] for name in call.arrays] + [list(call.values), list(call.arrays)]
    batches = [{name: stacked(call.arrays[name]) for name in names} for names in choices]
    found = jax.jit(lambda: [jax.vmap(partial(call.on, sj), -1)(batch) for batch in batches])()
    for batch, result in zip(batches, found, strict=True):
        for number in range(2):
            arrays = {name: array[..., number] for name, array in batch.items()}
            assert_same_bits(result[number], call.on(strew, arrays))


def test_vmap_over_indices():
    add_up = jax.vmap(partial(sj.segment_sum, num_segments=2))
    assert add_up(jnp.array([[1.0, 2], [3, 4]]), jnp.array([[0, 0], [1, 0]])).tolist() == [
        [3, 0],
        [4, 3],
    ]


def test_vmap_keeps_positions():
    data = normal(3, 7, 2)
    dense = jax.vmap(lambda x: sj.segment_max(x, IDS, return_arg=True))(data)
    same(dense, strew.segment_max(data, IDS, axis=1, return_arg=True))
    sparse = jax.vmap(lambda x: sj.sparse_segment_min(x, ROWS, IDS, return_arg=True))(data)
    same(sparse, strew.segment_min(data[:, ROWS], IDS, axis=1, return_arg=True))


DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64"


def test_every_dtype():
    def run(module, data):
        return module.segment_sum(data, IDS), module.scatter_nd_add(data, IDS[:, None], data)

    tables = [
        (abs(normal(7, 3)) * 60).astype(jnp.dtype(name))
        for name in [*DTYPES.split(), "complex64", "complex128"]
    ]
    found = jax.jit(lambda tables: [run(sj, data) for data in tables])(tables)
    same(found, [run(strew, data) for data in tables])


def test_without_64_bit_types():
    with jax.enable_x64(False):
        sums = sj.segment_sum(np.int8([100, 100, 100]), [0, 0, 0])
        means = sj.segment_mean(np.int32([-7, 2]), [0, 0])
        _, positions = sj.segment_max(np.float32([3, 9, 9, 9]), [0, 0, 0, 0], 2, return_arg=True)
    same((sums, means, positions), (np.int32([300]), np.float32([-2.5]), np.int32([1, -1])))


def test_subnormals_survive_xlas_flush_to_zero():
    data = np.full((200_000, 8), 1e-44, np.float32)
    ids = np.arange(len(data)) % 1000
    wanted = strew.segment_sum(data, ids)
    assert wanted.all()
    assert_same_bits(jax.jit(partial(sj.segment_sum, num_segments=1000))(data, ids), wanted)


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_calls_that_share_xlas_threads(threads):
    """Several in one program, from several callers: more than the pool has threads for."""
    rng = np.random.default_rng(threads)
    data, ids = rng.normal(size=(100_000, 16)).astype("f"), np.int32(rng.zipf(1.3, 100_000) % 500)

    def run(module, data, ids):
        names = ("sum", "mean", "max", "softmax")
        return [getattr(module, f"segment_{name}")(data, ids, 500) for name in names]

    wanted, before = run(strew, data, ids), strew.get_num_threads()
    strew.set_num_threads(threads)
    try:
        compiled = jax.jit(partial(run, sj)).lower(data, ids).compile()
    finally:
        strew.set_num_threads(before)
    with ThreadPoolExecutor(3) as callers:
        for found in callers.map(lambda _: jax.block_until_ready(compiled(data, ids)), range(6)):
            same(found, wanted)


def test_a_donated_table_is_updated_in_place():
    table = jnp.zeros((1000, 4)) + 0
    address = table.unsafe_buffer_pointer()
    result = jax.jit(sj.scatter_nd_add, donate_argnums=0)(table, jnp.array([[7], [7]]), 1.5)
    assert result.unsafe_buffer_pointer() == address
    assert result[7].tolist() == [3] * 4


def test_a_table_that_is_still_needed_is_left_alone():
    table = jnp.ones(3)
    assert sj.scatter_nd_add(table, [[1]], 2).tolist() == [1, 3, 1]
    assert table.tolist() == [1, 1, 1]


@pytest.mark.parametrize("donated", [(), (0,)])
def test_the_source_may_be_the_destination(donated):
    add = jax.jit(lambda x: sj.scatter_nd_add(x, [[1], [2], [0]], x), donate_argnums=donated)
    assert add(jnp.array([1.0, 2, 3])).tolist() == [4, 3, 5]
    put = jax.jit(lambda x: sj.scatter_elements(x, x, 7), donate_argnums=donated)
    assert put(jnp.array([1, 2, 1])).tolist() == [1, 7, 7]
    rows = jax.jit(lambda x: sj.scatter_nd_add(x, x[:, None], 7), donate_argnums=donated)
    assert rows(jnp.array([1, 2, 1])).tolist() == [1, 16, 8]


def test_in_a_scan_and_without_jit():
    def step(table, row):
        return sj.scatter_nd_add(table, row[None, None], 1), None

    assert jax.lax.scan(step, jnp.zeros(5), IDS)[0].tolist() == [2, 1, 3, 0, 1]
    with jax.disable_jit():
        assert jax.lax.scan(step, jnp.zeros(5), IDS)[0].tolist() == [2, 1, 3, 0, 1]


def test_empty_arrays_and_depth_0():
    none = np.zeros(0, int)
    same(sj.sparse_segment_sum(np.ones((3, 2)), none, none, 2), np.zeros((2, 2)))
    same(sj.segment_max(np.ones((7, 0)), IDS), np.zeros((5, 0)))
    added = sj.scatter_nd_add([1.0, 2], np.zeros((2, 0), int), [[10, 20], [30, 40]])
    assert added.tolist() == [41, 62]


def test_python_numbers_take_the_dtype_of_data():
    data = np.zeros(2, jnp.bfloat16)
    wanted = strew.scatter_nd_add(data, [[1]], 0.3)
    same(sj.scatter_nd_add(data, [[1]], [0.3]), wanted)
    same(jax.jit(sj.scatter_nd_add)(data, np.uint8([[1]]), 0.3), wanted)


@pytest.mark.parametrize("fill", [0.0, -0.0, np.nan, np.float32(2.5), -3, 2**63, jnp.array(4)])
def test_fill(fill):
    same(sj.segment_max(np.ones(7), IDS, fill=fill), strew.segment_max(np.ones(7), IDS, fill=fill))


@pytest.mark.parametrize("dropped", [False, True])
def test_groups(dropped):
    ids = strew.Groups(jnp.asarray(np.where(dropped & (IDS == 1), 9, IDS)), 5, bounds="drop")
    grid = strew.Groups.from_coords(CELLS + dropped, (4, 3), bounds="drop")

    def run(module, x, table):
        return (
            module.segment_mean(x, ids),
            module.segment_max(x[:6], grid, return_arg=True),
            module.segment_softmax(x[:6], grid),
            module.sparse_segment_sum(x, ROWS - 3, ids, bounds="wrap"),
            module.sparse_segment_sum(table, grid, IDS[:6]),
            module.gather(table, grid, axis=-2, fill=5),
            module.gather(x, ids),
            module.gather_nd(table, grid),
            module.gather_dot(x, ids, x, ROWS),
            module.scatter_nd_max(table, grid, x[:6]),
            module.scatter_nd(ids, x, (5, 2)),
        )

    arrays = normal(7, 2), normal(4, 3, 2)
    same(jax.jit(partial(run, sj))(*arrays), run(strew, *arrays))
