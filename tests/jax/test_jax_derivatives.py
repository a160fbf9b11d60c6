"""Derivatives, against finite differences of the plain operators and against known answers."""

import subprocess
import sys
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import strew
import strew.jax as sj
from jax_calls import CALLS, FULL, IDS, ROWS, assert_same_bits, normal, spoiled

STEP = 1e-5


def moved(values, direction, step):
    return {name: np.asarray(x + step * direction[name]) for name, x in values.items()}


def difference(function, values, direction):
    ends = (function(moved(values, direction, step)) for step in (STEP, -STEP))
    return jax.tree.map(lambda high, low: (high - low) / (2 * STEP), *ends)


def dot(first, second):
    return sum(np.vdot(first[name], second[name]) for name in first)


CASES = [(call, "drop", 99) for call in CALLS if FULL or not call.operator.endswith("_min")]
CASES += [(call, "wrap", -1) for call in CALLS if FULL or str(call) == "sparse_segment_max"]


@pytest.mark.parametrize(("call", "bounds", "index"), CASES, ids=str)
def test_first_and_second_derivatives(call, bounds, index):
    indices, values = spoiled(call, index), call.values

    def function(module, values):
        return call.on(module, indices | values, bounds=bounds)

    upstream = normal(*function(strew, values).shape)
    direction = {name: normal(*x.shape) for name, x in values.items()}

    def loss(values):
        return (jnp.sin(function(sj, values)) * upstream).sum()

    @partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})
    def derivatives(values):
        tangent = jax.jvp(partial(function, sj), (values,), (direction,))[1]
        gradient, forward = jax.jvp(jax.grad(loss), (values,), (direction,))
        (reverse,) = jax.vjp(jax.grad(loss), values)[1](direction)
        # With the other arguments constant, a rule takes other branches.
        singly = {
            name: jax.grad(lambda x, n=name: loss(values | {n: x}))(values[name])
            for name in values
            if len(values) > 1
        }
        return tangent, gradient, forward, reverse, singly

    tangent, gradient, forward, reverse, singly = derivatives(values)
    close = partial(np.testing.assert_allclose, rtol=1e-5, atol=1e-6)
    close(tangent, difference(partial(function, strew), values, direction))
    close(dot(gradient, direction), np.vdot(np.cos(function(strew, values)) * upstream, tangent))
    for name, alone in singly.items():
        close(alone, gradient[name])
    second = difference(lambda values: derivatives(values)[1], values, direction)
    jax.tree.map(close, forward, second)
    jax.tree.map(close, reverse, second)


def pullback(function, upstream, *arrays):
    arrays = [jnp.asarray(array, float) for array in arrays]
    return [each.tolist() for each in jax.vjp(function, *arrays)[1](jnp.asarray(upstream, float))]


def test_the_last_writer_gets_the_gradient():
    update = lambda data, updates: sj.scatter_nd_update(data, [[1], [1]], updates)  # noqa: E731
    assert pullback(update, [3, 5], [0, 0], [1, 2]) == [[3, 0], [0, 5]]


def test_the_first_winner_gets_the_gradient():
    ids = [0, 0, 0, 0]
    assert pullback(lambda x: sj.segment_max(x, ids, 2), [2, 7], [3, 9, 9, 9]) == [[0, 2, 0, 0]]
    sparse = lambda x: sj.sparse_segment_min(x, [2, 1, 0], [0, 0, 0])  # noqa: E731
    assert pullback(sparse, [2], [1, 1, 5]) == [[0, 2, 0]]
    scatter = lambda data, updates: sj.scatter_nd_max(data, [[0], [1], [1]], updates)  # noqa: E731
    assert pullback(scatter, [3, 5], [4, 0], [4, 6, 6]) == [[3, 0], [0, 5, 0]]


@pytest.mark.parametrize(
    ("factors", "gradient"),
    [([0, 4, 5], [20, 0, 0]), ([0, 0, 5], [0, 0, 0]), ([0, 0, 0], [0, 0, 0])],
)
def test_a_product_with_zeros(factors, gradient):
    a, b, c = factors
    hessian = [[0, c, b], [c, 0, a], [b, a, 0]]
    for product in (
        lambda x: sj.segment_prod(x, [0, 0, 0])[0],
        lambda x: sj.scatter_nd_mul(x[:1], [[0], [0]], x[1:])[0],
    ):
        both = jax.jit(lambda x, f=product: (jax.grad(f)(x), jax.hessian(f)(x)))
        assert [each.tolist() for each in both(jnp.array(factors, float))] == [gradient, hessian]


def test_a_dropped_entry_gets_no_gradient_whatever_it_holds():
    ids, drop = [0, 7, 1], {"num_segments": 2, "bounds": "drop"}
    for name in ("sum", "mean", "prod", "max", "logsumexp"):
        reduce = partial(getattr(sj, f"segment_{name}"), segment_ids=ids, **drop)
        assert pullback(reduce, [10, 20], [1, np.nan, 3]) == [[10, 0, 20]]
    for reduce in (sj.sparse_segment_mean, sj.sparse_segment_sqrtn):
        weighted = lambda x, w, f=reduce: f(x, [0, 1, 2], ids, weights=w, **drop)  # noqa: E731
        found = pullback(weighted, [10, 20], [1, np.nan, 3], [1, np.nan, 1])
        assert found == [[10, 0, 20], [0, 0, 0]]


def test_no_indices():
    add_up = lambda x: sj.sparse_segment_sum(x, [], [], 2)  # noqa: E731
    assert pullback(add_up, np.ones((2, 2)), np.ones((3, 2))) == [[[0, 0]] * 3]


def test_a_hessian_over_offsets():
    groups = strew.Groups.from_offsets([0, 2, 3])
    hessian = jax.hessian(lambda x: (strew.segment_sum(x, groups) ** 2).sum())
    assert hessian(jnp.array([1.0, 2, 3])).tolist() == [[2, 2, 0], [2, 2, 0], [0, 0, 2]]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("name", ["mean", "sqrtn"])
def test_the_gradient_of_a_mean_divides_and_then_folds(name, dtype):
    rng = np.random.default_rng(1)
    rows, ids = rng.integers(3, size=3000), rng.integers(7, size=3000)
    upstream = rng.normal(size=(7, 16)).astype(jnp.dtype(dtype))
    reduce = partial(getattr(sj, f"sparse_segment_{name}"), indices=rows, segment_ids=ids)
    (found,) = jax.jit(lambda up: jax.vjp(reduce, up[:3])[1](up))(upstream)
    counts = np.bincount(ids).astype("f")[:, None]
    shares = upstream.astype("f") / (counts if name == "mean" else np.sqrt(counts))
    assert_same_bits(found, strew.sparse_segment_sum(shares.astype(upstream.dtype), ids, rows))


def test_half_data_with_float32_weights():
    data, weights = normal(6, 3).astype(jnp.bfloat16), 1 + abs(normal(7)).astype("f")

    def loss(data, weights, reduce):
        return reduce(data, ROWS, IDS, weights=weights).sum().astype("f")

    for reduce in (sj.sparse_segment_sum, sj.sparse_segment_mean):
        gradient = jax.jit(jax.grad(partial(loss, reduce=reduce), (0, 1)))
        found, wanted = gradient(data, weights), gradient(data.astype("f"), weights)
        assert [each.dtype for each in found] == [data.dtype, weights.dtype]
        for narrow, wide in zip(found, wanted, strict=True):
            np.testing.assert_allclose(narrow.astype("f"), wide, rtol=0.02, atol=0.02)


def test_gradients_use_no_scatter_or_reduction_of_xlas():
    for call in CALLS:
        pull = jax.vjp(partial(call.on, sj), call.values)[1]
        program = str(jax.make_jaxpr(pull)(call.on(strew)))
        assert not any(f"= {name}" in program for name in ("scatter", "gather", "reduce_sum")), call


def test_per_example_gradients():
    data, ids = normal(3, 7), np.stack([IDS, IDS[::-1], ROWS % 5])
    gradient = jax.grad(lambda x, ids: (sj.segment_softmax(x, ids, 5) ** 2).sum())
    wanted = [gradient(*example) for example in zip(data, ids, strict=True)]
    np.testing.assert_allclose(jax.vmap(gradient)(data, ids), wanted, atol=1e-14)


SHARDED = """
import jax, numpy as np, strew, strew.jax
from jax.sharding import PartitionSpec as P
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 2)
mesh = jax.sharding.Mesh(jax.devices(), "x")
rng = np.random.default_rng(0)
table, rows, ids = rng.normal(size=(9, 4)).astype("f"), rng.integers(9, size=40), np.arange(40) % 5

def mean(table):
    return strew.jax.sparse_segment_mean(table, rows, ids, 5)

by_columns = jax.shard_map(mean, mesh=mesh, in_specs=P(None, "x"), out_specs=P(None, "x"))
sharded = jax.device_put(table, jax.NamedSharding(mesh, P(None, "x")))
for function in (mean, by_columns):
    assert np.array_equal(jax.jit(function)(sharded), strew.sparse_segment_mean(table, rows, ids))

def by_entries(table, rows, ids):
    return jax.lax.psum(strew.jax.sparse_segment_sum(table, rows, ids, 5), "x")

total = jax.shard_map(by_entries, mesh=mesh, in_specs=(P(), P("x"), P("x")), out_specs=P())
gradient = jax.jit(jax.grad(lambda table: total(table, rows, ids).sum()))(table)
assert np.array_equal(gradient[:, 0], np.bincount(rows, minlength=9))
"""


def test_on_two_devices():
    subprocess.run([sys.executable, "-c", SHARDED], check=True, timeout=120)
