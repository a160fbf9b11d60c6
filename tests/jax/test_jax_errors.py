"""Shapes and dtypes are refused while tracing, and a bad index when the program runs."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import strew
import strew.jax as sj
from jax_calls import CALLS, IDS, one_of_each_family, spoiled

X = np.ones(7, np.float32)


def finish(function, *arrays):
    return jax.block_until_ready(jax.jit(function)(*arrays))


@pytest.mark.parametrize("call", one_of_each_family(CALLS), ids=str)
def test_a_bad_index_has_the_plain_message_and_the_next_call_works(call):
    bad, run = call.arrays | spoiled(call, 99), jax.jit(partial(call.on, sj))
    with pytest.raises(IndexError) as plain:
        call.on(strew, bad)
    with pytest.raises(jax.errors.JaxRuntimeError) as traced:
        jax.block_until_ready(run(bad))
    assert f"OUT_OF_RANGE: {plain.value}" in str(traced.value)
    np.testing.assert_array_equal(run(call.arrays), call.on(strew))


@pytest.mark.parametrize("bounds", ["raise", "wrap"])
def test_a_bad_index_is_noticed_under_each_transform(bounds):
    def total(x, ids):
        return sj.segment_sum(x, ids, 5, bounds=bounds).sum()

    bad = np.where(IDS == 1, -6, IDS)
    for run in (
        lambda: total(X, bad).block_until_ready(),
        lambda: finish(jax.grad(total), X, bad),
        lambda: finish(lambda x: jax.jvp(partial(total, ids=bad), (x,), (x,))[1], X),
        lambda: finish(jax.vmap(total, (None, 0)), X, np.stack([IDS, bad])),
    ):
        with pytest.raises(jax.errors.JaxRuntimeError, match=r"\[4\] is -6"):
            run()


def test_an_index_is_never_cut_to_32_bits():
    with jax.enable_x64(False):
        for wide in ([0, 2**32 + 1], np.array([0, 2**32 + 1]), np.uint64([0, 2**32 + 1])):
            with pytest.raises(IndexError, match=r"indices\[1\] is 4294967297"):
                sj.gather(X, wide)
            assert sj.gather(X, wide, bounds="drop").tolist() == [1, 0]
        with pytest.raises(jax.errors.JaxRuntimeError, match="OUT_OF_RANGE"):
            finish(partial(sj.gather, bounds="wrap"), X, np.uint32([2**32 - 1]))


def test_groups_that_drop_do_not_excuse_the_other_indices():
    groups = strew.Groups([0, 9], 1, bounds="drop")
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"indices\[0\] is 7"):
        finish(lambda x: sj.sparse_segment_sum(x, [7, 0], groups), X)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x, i: sj.segment_sum(x, i), ValueError, "num_segments must be given"),
        (lambda x, i: sj.segment_sum(x, IDS, bounds="wrap"), ValueError, "bounds is 'wrap'"),
        (lambda x, i: sj.segment_sum(x, i, i[0]), TypeError, "shapes are static"),
        (lambda x, i: sj.segment_sum(x, i, -1), ValueError, "num_segments is -1"),
        (lambda x, i: sj.segment_sum(x, i, 2**62), ValueError, "segment_sum"),
        (lambda x, i: sj.segment_sum(x, i, 2**70), ValueError, "overflows"),
        (lambda x, i: sj.segment_sum(x, i[:3], 5), ValueError, "segment_ids has shape"),
        (lambda x, i: sj.segment_sum(x, x, 5), TypeError, "segment_ids has dtype float32"),
        (lambda x, i: sj.segment_sum(x, [True] * 7, 5), TypeError, "segment_ids"),
        (lambda x, i: sj.segment_sum(x, i, 5, axis=2**32), ValueError, "axis is 4294967296"),
        (lambda x, i: sj.segment_sum(x, i, 5, bounds="clip"), ValueError, "bounds is 'clip'"),
        (lambda x, i: strew.segment_sum(x, i, 5, out=X), ValueError, "immutable"),
        (lambda x, i: sj.segment_sum(x, strew.Groups(IDS), 6), ValueError, "Groups of 5"),
        (lambda x, i: sj.gather(x[:4], strew.Groups(IDS)), ValueError, "cannot index"),
        (lambda x, i: sj.segment_softmax(i, i, 5), TypeError, "real float"),
        (lambda x, i: sj.segment_max(i, i, 5, fill=0.5), ValueError, "fill"),
        (lambda x, i: sj.segment_max(x, i, 5, fill=x[0]), TypeError, "fill must be"),
        (lambda x, i: sj.segment_sum(np.ma.ones(7), i, 5), TypeError, "masked"),
        (lambda x, i: sj.gather(x.astype(jnp.float8_e5m2), i), TypeError, "float8_e5m2"),
        (lambda x, i: sj.scatter_nd_add(x, i[:, None], i), TypeError, "updates has dtype"),
        (lambda x, i: sj.scatter_nd_add(i, i[:, None], 0.5), ValueError, "cannot hold"),
        (lambda x, i: sj.scatter_nd(i[:, None], x, (-1,)), ValueError, "negative"),
        (lambda x, i: sj.scatter_elements(x, i, x, reduce="mean"), ValueError, "reduce is"),
        (lambda x, i: sj.gather_nd(x, i[:, None], batch_dims=2**32), ValueError, "batch_dims"),
    ],
)
def test_bad_arguments_are_refused_while_tracing(call, error, message):
    with pytest.raises(error, match=message):
        jax.eval_shape(call, X, IDS)
