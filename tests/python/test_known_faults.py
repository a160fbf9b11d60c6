"""Kinds of input that other libraries get wrong, at every scale and under every strategy."""

import itertools

import numpy as np
import pytest

import strew
from support import (
    BFLOAT16,
    COMPLEX,
    FLOATS,
    FULL,
    REALS,
    assert_same_bits,
    scatter_op,
    segment_op,
    threads,
)

pytestmark = pytest.mark.usefixtures("each_strategy")

NAN, INF = np.nan, np.inf
NUMBERS = REALS + COMPLEX


class Padding:
    """Blows a small case up: `copies` of it side by side, with rows of `width` equal columns."""

    def __init__(self, entries, width):
        self.entries, self.width = entries, width

    def copies_for(self, ids):
        return max(1, self.entries // len(ids))

    def rows(self, values, dtype, copies):
        column = np.tile(np.array(values).astype(dtype), copies)
        return np.repeat(column[:, None], self.width, axis=1)

    def ids(self, ids, size, copies):
        """Each copy has rows of its own. An id outside [0, size) stays outside."""
        ids, copy = np.array(ids), np.arange(copies)[:, None]
        below = ids - size * (copies - 1 - copy)
        above = ids + size * (copies - 1)
        return np.select([ids < 0, ids >= size], [below, above], ids + size * copy).ravel()

    def scatter_arguments(self, dtype, data, ids, updates):
        copies = self.copies_for(ids)
        indices = self.ids(ids, len(data), copies)[:, None]
        return self.rows(data, dtype, copies), indices, self.rows(updates, dtype, copies)

    def check_scatter(self, reduction, dtype, data, ids, updates, expected, **options):
        result = scatter_op(reduction)(
            *self.scatter_arguments(dtype, data, ids, updates), **options
        )
        assert_same_bits(result, self.rows(expected, dtype, self.copies_for(ids)))

    def check_segment(self, reduction, values, expected, ids=None, **options):
        """Reduces `values`, by default into one segment."""
        ids = [0] * len(values) if ids is None else ids
        copies = self.copies_for(ids)
        data = self.rows(values, values.dtype, copies)
        arguments = data, np.arange(len(data)), self.ids(ids, 1, copies), copies
        result = segment_op(reduction)(*arguments, **options)
        assert_same_bits(result, self.rows([expected], expected.dtype, copies))
        for result in self.segment_results(reduction, values, ids, 1, **options):
            assert_same_bits(result, self.rows([expected], expected.dtype, copies))

    def segment_results(self, reduction, values, ids, size, bounds="raise", **options):
        """Those of the dense operator: by ids, by Groups, and along the last axis."""
        copies, function = self.copies_for(ids), getattr(strew, f"segment_{reduction}")
        data, ids = self.rows(values, values.dtype, copies), self.ids(ids, size, copies)
        yield function(data, ids, size * copies, bounds=bounds, **options)
        yield function(data, strew.Groups(ids, size * copies, bounds=bounds), **options)
        turned = function(data.T.copy(), ids, size * copies, axis=1, bounds=bounds, **options)
        yield tuple(array.T for array in turned) if isinstance(turned, tuple) else turned.T

    def check_segments(self, reduction, dtype, values, ids, expected):
        values = np.array(values).astype(dtype)
        for result in self.segment_results(reduction, values, ids, len(expected)):
            assert_same_bits(result, self.rows(expected, dtype, self.copies_for(ids)))


@pytest.fixture(
    params=[(1, 1), (70_000, 1), (3000, 17), (1, 1100), *[(70_000, 65), (64, 9000)] * FULL],
    ids=lambda size: f"{size[0]}x{size[1]}",
)
def padded(request):
    return Padding(*request.param)


def test_narrow_accumulator(padded):
    for dtype in FLOATS:
        padded.check_segment("mean", np.array([1] * 750 + [0] * 250, dtype), dtype.type(0.75))


def test_narrow_count(padded):
    for dtype in FLOATS:
        padded.check_segment("mean", np.array([100] * 3 + [0] * 297, dtype), dtype.type(1))


def test_stalled_sum():
    indices = np.broadcast_to(np.int32(0), (20_000_000, 1))
    assert strew.scatter_nd(indices, np.float32(1), (1,)) == [20_000_000]
    assert strew.segment_sum(np.broadcast_to(np.float32(1), len(indices)), indices[:, 0]) == [
        20_000_000
    ]


def test_integer_group_by(padded):
    for dtype in (np.int8, np.int16, np.int32, np.int64):
        padded.check_segment("mean", np.array([-7, 2], dtype), np.float64(-2.5))
    padded.check_segment("sum", np.array([100] * 3, np.int8), np.int64(300))
    padded.check_segment("sum", np.array([100] * 3, np.uint8), np.uint64(300))
    padded.check_segment("sum", np.array([True] * 3), np.int64(3))


@pytest.mark.parametrize(("ones", "total"), [(256, 16777216), (257, 16777218)])
def test_dropped_entry_does_not_shift_the_runs(padded, ones, total):
    values, ids = [2**24, 5] + [1] * ones, [0, 1] + [0] * ones
    padded.check_scatter("add", np.float32, [0], ids, values, [total], bounds="drop")
    padded.check_segment("sum", np.float32(values), np.float32(total), ids, bounds="drop")


def test_nan_wins_in_any_position(padded):
    orderings = np.ravel(list(itertools.permutations([-2, NAN, 8])))
    ids = np.repeat(range(6), 3)
    for dtype, reduction in itertools.product(FLOATS, ["min", "max"]):
        padded.check_scatter(reduction, dtype, [0] * 6, ids, orderings, [NAN] * 6)
        padded.check_segments(reduction, dtype, orderings, ids, [NAN] * 6)


def test_nan_and_minus_infinity_are_not_taken_for_empty(padded):
    for dtype in FLOATS:
        padded.check_scatter("max", dtype, [0, -INF, -INF], [1, 2], [NAN, -INF], [0, NAN, -INF])
        padded.check_segments("max", dtype, [NAN, -INF], [1, 2], [0, NAN, -INF])


def test_logsumexp_of_minus_infinity(padded):
    values, ids = [-INF, 3, -INF, -INF], [0, 0, 1, 1]
    for dtype in FLOATS:
        padded.check_segments("logsumexp", dtype, values, ids, [3, -INF, -INF])
        for result in padded.segment_results("softmax", np.array(values, dtype), ids, 3):
            assert_same_bits(result, padded.rows([0, 1, 0, 0], dtype, padded.copies_for(ids)))


def test_the_first_of_a_tie_wins(padded):
    copies = padded.copies_for([0] * 4)
    expected = np.repeat(np.arange(copies)[:, None] * 4 + 1, padded.width, axis=1)
    for dtype in REALS:
        values = np.array([3, 9, 9, 9], dtype)
        for _, positions in padded.segment_results("max", values, [0] * 4, 1, return_arg=True):
            assert_same_bits(positions, expected)
        arguments = padded.scatter_arguments(dtype, [0], [0] * 4, values)
        assert_same_bits(strew.scatter_nd_max(*arguments, return_arg=True)[1], expected)


@pytest.mark.parametrize("width", [1, 7, 8, 17])
@pytest.mark.parametrize("entries", [1, 20_000])
def test_signed_zero_at_any_width(entries, width):
    padded, ids, zeros = Padding(entries, width), [0, 0, 1, 1], [-0.0, 0.0, 0.0, -0.0]
    for dtype in FLOATS:
        padded.check_scatter("max", dtype, [-1, -1], ids, zeros, [0.0, 0.0])
        padded.check_scatter("min", dtype, [1, 1], ids, zeros, [-0.0, -0.0])
        padded.check_segments("max", dtype, zeros, ids, [0.0, 0.0])
        padded.check_segments("min", dtype, zeros, ids, [-0.0, -0.0])


def test_last_duplicate_wins(padded):
    for dtype in NUMBERS:
        padded.check_scatter("update", dtype, [0, 0, 0], [2, 0, 2, 2], [5, 6, 7, 8], [6, 0, 8])


@pytest.mark.parametrize("count", [1, 2, 7])
def test_no_update_is_lost(count):
    indices = np.zeros((100_000, 1), np.int64)
    with threads(count):
        for dtype in (np.float32, np.float64, np.int32, np.uint64, np.complex64):
            assert strew.scatter_nd(indices, np.ones(100_000, dtype), (1,)) == [100_000]


def test_negative_index(padded):
    case = [0, 0, 0], [0, -1, 1], [10, 20, 30]
    for dtype in NUMBERS:
        padded.check_scatter("add", dtype, *case, [10, 30, 20], bounds="wrap")
        padded.check_scatter("add", dtype, *case, [10, 30, 0], bounds="drop")
        with pytest.raises(IndexError, match=r"indices\[1, 0\] is -"):
            strew.scatter_nd_add(*padded.scatter_arguments(dtype, *case))


def test_bad_coordinate_with_a_valid_flat_offset(padded):
    indices = np.zeros((padded.entries, 2), np.int64)
    indices[-1] = 0, 4
    data = np.zeros((2, 3, padded.width), np.float32)
    with pytest.raises(IndexError, match="is 4, but axis 1 of data has size 3"):
        strew.scatter_nd_add(data, indices, 1)
    with pytest.raises(IndexError, match="is 4, but axis 1 of data has size 3"):
        strew.gather_nd(data, indices)


@pytest.mark.parametrize("bad", [9, 2**32 + 1], ids=["half-written output", "cut to 32 bits"])
def test_bad_index_leaves_the_output_untouched(padded, bad):
    indices = np.array([0] * padded.entries + [bad, 1])[:, None]
    for dtype in NUMBERS:
        data = np.zeros((3, padded.width), dtype)
        with pytest.raises(IndexError, match=rf"indices\[{padded.entries}, 0\] is {bad},"):
            strew.scatter_nd_add(
                data, indices, np.ones((len(indices), padded.width), dtype), out=data
            )
        assert not data.any()


@pytest.mark.parametrize("entries", [1, 70_000])
def test_offsets_pass_32_bits(entries):
    # Pages that are never touched cost no memory, so look only where a cut offset would land.
    data = np.zeros((3, 32768, 32768), np.uint8)
    indices = np.tile(np.int32([2, 0, 5]), (entries, 1))
    strew.scatter_nd_update(data, indices, 7, out=data)
    assert data.reshape(-1)[2_147_483_653] == 7
    assert np.count_nonzero(data[:, [0, -1]]) == 1
    assert (strew.gather_nd(data, indices) == 7).all()


def test_strided_table(padded):
    segments = padded.copies_for([0, 1])
    indices, ids = np.tile([0, 1], segments), np.repeat(range(segments), 2)
    for dtype in NUMBERS:
        table = np.tile(np.array([[1, 9, 2, 9], [3, 9, 4, 9]], dtype), padded.width)[:, ::2]
        result = strew.sparse_segment_sum(table, indices, ids)
        assert (result == np.tile([4, 6], padded.width)).all()


def test_source_is_destination(padded):
    for dtype in NUMBERS:
        x, indices, _ = padded.scatter_arguments(dtype, [1, 2, 3], [1, 2, 0], [])
        strew.scatter_nd_add(x, indices, x, out=x)
        assert_same_bits(x, padded.rows([4, 3, 5], dtype, len(x) // 3))


def test_depth_zero(padded):
    indices = np.zeros((2, 0), np.int64)
    repeats = max(padded.entries, padded.width)
    for dtype in NUMBERS:
        data = np.tile(np.array([1, 2], dtype), repeats)
        updates = np.tile(np.array([[10, 20], [30, 40]], dtype), repeats)
        assert (strew.scatter_nd_add(data, indices, updates) == np.tile([41, 62], repeats)).all()
        assert (strew.scatter_nd_update(data, indices, updates) == updates[1]).all()


@pytest.mark.parametrize("reduction", ["sum", "mean", "sqrtn", "max", "min"])
def test_no_indices(padded, reduction):
    shape = (1 + padded.entries, 1 + padded.width)
    for dtype in (np.float32, np.float64, np.float16, BFLOAT16):
        result = segment_op(reduction)(np.ones((3, shape[1]), dtype), [], [], shape[0])
        assert_same_bits(result, np.zeros(shape, dtype))


@pytest.mark.parametrize("before", [0, 70_000])
def test_bad_middle_offset(before):
    with pytest.raises(ValueError, match=rf"offsets\[{before + 2}\] is 2"):
        strew.Groups.from_offsets(np.array([0] * before + [0, 9, 2]))


def test_size_overflow():
    for dtype in NUMBERS:
        with pytest.raises(ValueError, match="sparse_segment_sum"):
            strew.sparse_segment_sum(np.ones((1, 4), dtype), [0], [0], 2**62)
