"""Random valid calls give the reference's bits, however they are laid out and planned."""

import math

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given

import reference
import strew
from making import COUNTS, ISAS, ROW_SHAPES, check, makers
from support import (
    DTYPES,
    FLOATS,
    SCATTER_DTYPES,
    SEGMENT_DTYPES,
    assert_same_bits,
    scatter_op,
    segment_op,
    threads,
)


def scatter_inputs(make, dtype):
    sizes, row, batch = make.sizes(make.pick([0, 1, 1, 2, 3])), make.pick(ROW_SHAPES), make.batch()
    scalar = batch != () and make.pick([False] * 5 + [True])
    updates = make.values(() if scalar else batch + row, dtype)
    return make.values(sizes + row, dtype), make.indices(batch, sizes), updates


@pytest.mark.parametrize("reduction", SCATTER_DTYPES)
@given(make=makers)
def test_scatter(reduction, make):
    inputs = scatter_inputs(make, make.pick(SCATTER_DTYPES[reduction]))
    expected = reference.scatter(reduction, *inputs, make.bounds)
    arrays = make.lay_out(*inputs)
    out = make.pick([arrays[0], make.out_like(expected)])
    with make.planning():
        check(scatter_op(reduction)(*arrays, out=out, bounds=make.bounds), out, expected)
    for array, original in zip(arrays, inputs, strict=True):
        if array is not out:
            assert_same_bits(array, original)


@given(make=makers)
def test_scatter_into_zeros(make):
    data, indices, updates = scatter_inputs(make, make.pick(DTYPES))
    expected = reference.scatter("add", np.zeros_like(data), indices, updates, make.bounds)
    with make.planning():
        result = strew.scatter_nd(*make.lay_out(indices, updates), data.shape, bounds=make.bounds)
    assert_same_bits(result, expected)


@pytest.mark.parametrize("batch_dims", [0, 1, 2])
@given(make=makers)
def test_gather_nd(batch_dims, make):
    paired, sizes = (2, 3)[:batch_dims], make.sizes(make.pick([0, 1, 1, 2, 3]))
    data = make.values(paired + sizes + make.pick(ROW_SHAPES), make.pick(DTYPES))
    indices = make.indices(paired + make.pick([(), (0,), (1,), (33,), (4, 9)]), sizes)
    options = {"batch_dims": batch_dims, "bounds": make.bounds, "fill": make.pick([0, 1])}
    expected = reference.gather_nd(data, indices, **options)
    out = make.out_like(expected)
    with make.planning():
        check(strew.gather_nd(*make.lay_out(data, indices), out=out, **options), out, expected)


@pytest.mark.parametrize("reduction", SEGMENT_DTYPES)
@pytest.mark.parametrize("weighted", [False, True])
@given(make=makers)
def test_sparse_segment(reduction, weighted, make):
    dtype = make.pick(SEGMENT_DTYPES["sqrtn" if weighted else reduction])
    (rows,), (segments,), count = make.sizes(1), make.sizes(1), make.pick(COUNTS)
    data = make.values((rows, *make.pick(ROW_SHAPES)), dtype)
    indices, ids = make.ids(count, rows), make.ids(count, segments)
    num_segments = make.num_segments(segments)
    weights = None
    if weighted:
        heads = data.shape[1 : make.pick(range(1, data.ndim + 1))]
        weights = make.values((count, *heads), make.pick([dtype, reference.accumulator(dtype)]))

    expected = reference.sparse_segment(
        reduction, data, indices, ids, num_segments, weights, make.bounds
    )
    out = make.out_like(expected)
    options = {"weights": make.lay_out(weights)[0] if weighted else None, "bounds": make.bounds}
    with make.planning():
        arrays = (
            *make.lay_out(data),
            make.maybe_groups(indices, rows),
            make.maybe_groups(ids, num_segments),
        )
        check(segment_op(reduction)(*arrays, num_segments, out=out, **options), out, expected)


def check_pair(result, out, expected):
    assert isinstance(result, tuple)
    check(result[0], out, expected[0])
    assert_same_bits(result[1], expected[1])


@given(make=makers)
def test_nd_operators_with_groups(make):
    reduction = make.pick(list(SCATTER_DTYPES))
    dtype, sizes = make.pick(SCATTER_DTYPES[reduction]), make.sizes(make.pick([0, 1, 1, 2, 3]))
    row, count = make.pick(ROW_SHAPES), make.pick(COUNTS)
    data, updates = make.values(sizes + row, dtype), make.values((count, *row), dtype)
    indices = make.indices((count,), sizes)
    with make.planning():
        groups = strew.Groups.from_coords(*make.lay_out(indices), sizes, bounds=make.bounds)
        scattered = scatter_op(reduction)(data, groups, updates)
        gathered = strew.gather_nd(data, groups, fill=1)
        added = strew.scatter_nd(groups, updates, data.shape)
    assert_same_bits(scattered, reference.scatter(reduction, data, indices, updates, make.bounds))
    assert_same_bits(gathered, strew.gather_nd(data, indices, bounds=make.bounds, fill=1))
    assert_same_bits(
        added, reference.scatter("add", np.zeros_like(data), indices, updates, make.bounds)
    )


@pytest.mark.parametrize("reduction", ["max", "min"])
@given(make=makers)
def test_scatter_positions(reduction, make):
    dtype = make.pick(SCATTER_DTYPES[reduction])
    data, indices, updates = scatter_inputs(make, dtype)
    both = make.tied_values((data.size + updates.size,), dtype)
    data, updates = both[: data.size].reshape(data.shape), both[data.size :].reshape(updates.shape)
    inputs = reduction, data, indices, updates, make.bounds
    expected = reference.scatter(*inputs), reference.scatter_positions(*inputs)
    data, updates = make.lay_out(data, updates)
    out = make.pick([data, make.out_like(expected[0])])
    with make.planning():
        indices = make.maybe_coords(indices, data.shape[: indices.shape[-1]])
        options = {"out": out, "bounds": make.bounds, "return_arg": True}
        check_pair(scatter_op(reduction)(data, indices, updates, **options), out, expected)


def segment_inputs(make, dtypes):
    """data, ids, num_segments and axis."""
    (segments,), count = make.sizes(1), make.pick(COUNTS)
    shape, axis = make.around(count)
    data = make.tied_values(shape, make.pick(dtypes))
    return data, make.ids(count, segments), make.num_segments(segments), axis


def call_segment(make, reduction, data, ids, num_segments, axis, **options):
    with make.planning():
        arguments = *make.lay_out(data), make.maybe_groups(ids, num_segments), num_segments
        return getattr(strew, f"segment_{reduction}")(
            *arguments, axis=axis, bounds=make.bounds, **options
        )


@pytest.mark.parametrize("reduction", ["sum", "mean", "prod"])
@given(make=makers)
def test_segment(reduction, make):
    inputs = segment_inputs(make, SEGMENT_DTYPES["sum" if reduction == "sum" else "mean"])
    expected = reference.segment(reduction, *inputs, make.bounds)
    out = make.out_like(expected)
    check(call_segment(make, reduction, *inputs, out=out), out, expected)


@pytest.mark.parametrize("reduction", ["max", "min"])
@given(make=makers)
def test_segment_extreme(reduction, make):
    inputs, fill = segment_inputs(make, SCATTER_DTYPES[reduction]), make.pick([0, 1])
    expected = reference.segment_extreme(reduction, *inputs, make.bounds, fill)
    out = make.out_like(expected[0])
    check(call_segment(make, reduction, *inputs, out=out, fill=fill), out, expected[0])
    out = make.out_like(expected[0])
    check_pair(
        call_segment(make, reduction, *inputs, out=out, fill=fill, return_arg=True), out, expected
    )


@pytest.mark.parametrize("reduction", ["softmax", "logsumexp"])
@given(make=makers)
def test_softmax(reduction, make):
    data, ids, num_segments, axis = inputs = segment_inputs(make, FLOATS)
    exact = reference.softmax_and_logsumexp(*inputs, make.bounds)[reduction == "logsumexp"]
    with threads(1), strew.planning(isa=ISAS[0]):
        plain = getattr(strew, f"segment_{reduction}")(
            data, ids, num_segments, axis=axis, bounds=make.bounds
        )
    # One rounding to the dtype, and up to a run's worth in the accumulator.
    narrow, wide = ml_dtypes.finfo(data.dtype), np.finfo(reference.accumulator(data.dtype))
    error = float(narrow.eps) + 160 * float(wide.eps)
    floor = error if reduction == "logsumexp" else float(narrow.smallest_subnormal)
    np.testing.assert_allclose(plain.astype(np.float64), exact.astype(np.float64), error, floor)
    out = make.out_like(plain)
    check(call_segment(make, reduction, *inputs, out=out), out, plain)


@pytest.mark.parametrize("reduction", ["max", "min"])
@given(make=makers)
def test_sparse_segment_extreme(reduction, make):
    (rows,), (segments,), count = make.sizes(1), make.sizes(1), make.pick(COUNTS)
    data = make.tied_values((rows, *make.pick(ROW_SHAPES)), make.pick(SCATTER_DTYPES[reduction]))
    indices, ids = make.ids(count, rows), make.ids(count, segments)
    options = {
        "num_segments": make.num_segments(segments),
        "bounds": make.bounds,
        "fill": make.pick([0, 1]),
    }
    expected = reference.sparse_segment_extreme(reduction, data, indices, ids, **options)
    out = make.out_like(expected[0])
    with make.planning():
        arrays = (
            *make.lay_out(data),
            make.maybe_groups(indices, rows),
            make.maybe_groups(ids, options["num_segments"]),
        )
        assert_same_bits(segment_op(reduction)(*arrays, **options), expected[0])
        check_pair(
            segment_op(reduction)(*arrays, out=out, return_arg=True, **options), out, expected
        )


@given(make=makers)
def test_gather(make):
    (size,) = make.sizes(1)
    shape, axis = make.around(size)
    data, indices = (
        make.values(shape, make.pick(DTYPES)),
        make.indices(make.batch(), [size])[..., 0],
    )
    options = {"axis": axis, "bounds": make.bounds, "fill": make.pick([0, 1])}
    expected = reference.gather(data, indices, **options)
    out = make.out_like(expected)
    with make.planning():
        indices = make.maybe_groups(indices, size) if indices.ndim == 1 else indices
        check(strew.gather(*make.lay_out(data), indices, out=out, **options), out, expected)


def element_inputs(make, dtype):
    """data, indices and axis. The indices may be broadcast, or smaller than data."""
    (size,) = make.sizes(1)
    shape, axis = make.around(size)
    wanted = [make.pick([length, length, (length + 1) // 2]) for length in shape]
    stored = [make.pick([length, min(length, 1)]) for length in wanted]
    wanted[axis] = stored[axis] = make.pick(
        COUNTS[: 9 if math.prod(wanted) < 20 * wanted[axis] else 5]
    )
    (indices,) = make.lay_out(make.indices(stored, [size])[..., 0])
    return make.tied_values(shape, dtype), np.broadcast_to(indices, wanted), axis


@given(make=makers)
def test_gather_elements(make):
    data, indices, axis = element_inputs(make, make.pick(DTYPES))
    options = {"axis": axis, "bounds": make.bounds, "fill": make.pick([0, 1])}
    expected = reference.gather_elements(data, indices, **options)
    out = make.out_like(expected)
    with make.planning():
        indices = make.maybe_groups(indices, len(data)) if data.ndim == 1 else indices
        check(
            strew.gather_elements(*make.lay_out(data), indices, out=out, **options), out, expected
        )


@pytest.mark.parametrize("reduction", SCATTER_DTYPES)
@given(make=makers)
def test_scatter_elements(reduction, make):
    data, indices, axis = element_inputs(make, make.pick(SCATTER_DTYPES[reduction]))
    updates = make.tied_values(make.pick([indices.shape] * 5 + [()]), data.dtype)
    inputs = reduction, data, indices, updates, axis, make.bounds
    expected = reference.scatter_elements(*inputs)
    data, updates = make.lay_out(data, updates)
    out = make.pick([data, make.out_like(expected)])
    return_arg = reduction in ("max", "min") and make.pick([False, True])
    options = {"axis": axis, "reduce": reduction, "bounds": make.bounds, "return_arg": return_arg}
    with make.planning():
        indices = make.maybe_groups(indices, len(data)) if data.ndim == 1 else indices
        result = strew.scatter_elements(data, indices, updates, out=out, **options)
    if return_arg:
        check_pair(result, out, (expected, reference.scatter_elements_positions(*inputs)))
    else:
        check(result, out, expected)


@given(make=makers)
def test_gather_dot(make):
    dtype, count = make.pick(FLOATS), make.pick(COUNTS)
    row = (
        *make.pick([(), (), (1,), (3,), (2, 2)]),
        make.pick([0, 1, 3, 16, 31, 32, 33, 64, 100, 300]),
    )
    a, b = (make.values(make.sizes(1) + row, dtype) for _ in range(2))
    in_a, in_b = make.ids(count, len(a)), make.ids(count, len(b))
    expected = reference.gather_dot(a, in_a, b, in_b, make.bounds)
    with make.planning():
        (a, b), in_a, in_b = (
            make.lay_out(a, b),
            make.maybe_groups(in_a, len(a)),
            make.maybe_groups(in_b, len(b)),
        )
        assert_same_bits(strew.gather_dot(a, in_a, b, in_b, bounds=make.bounds), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(make=makers)
def test_up_to_one_run_equals_numpy_add_at(dtype, make):
    data, updates = make.values((3, 5), dtype), make.values((256, 5), dtype)
    rows = make.rng.integers(make.pick([1, 3]), size=256)
    result = strew.scatter_nd_add(data, rows[:, None], updates)
    with np.errstate(all="ignore"):
        np.add.at(data, rows, updates)
    assert_same_bits(result, data)


@pytest.mark.parametrize(
    ("terms", "total"),
    [
        ([2**24] + [1] * 255, 16777216),
        ([2**24] + [1] * 511, 16777472),
        ([2**24] + [0] * 65535 + ([1] + [0] * 255) * 2, 16777218),
    ],
    ids=["one run", "two runs", "three levels"],
)
def test_worked_examples_of_the_run_rule(terms, total):
    updates, indices = np.array(terms, np.float32), np.zeros((len(terms), 1), np.int64)
    assert reference.scatter("add", np.zeros(1, np.float32), indices, updates) == [total]
    assert strew.scatter_nd(indices, updates, (1,)) == [total]
