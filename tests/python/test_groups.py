"""Groups: what they hold, who owns it, and how they are stored."""

import copy
import ctypes
import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

import reference
import strew
from making import COUNTS, ROW_SHAPES, makers
from strew import Groups
from strew._libraries import Library, library_moved
from support import FLOATS, INTEGERS, assert_same_bits

# Written by version 0.2.0, from these. Later versions must go on reading the file.
STORED = Path(__file__).with_name("data") / "groups-0.2.0.pickle"
EXAMPLES = {
    "ids": lambda array: Groups(array([2, 0, 7, 2]), 4, bounds="drop"),
    "compact": lambda array: Groups(array([2**30, 5, 2**30]), compact=True),
    "offsets": lambda array: Groups.from_offsets(array([0, 2, 2, 3])),
    "grid": lambda array: Groups.from_coords(array([[1, 2], [0, 0], [1, 2]]), (2, 3)),
    "cells": lambda array: Groups.from_coords(array([[1, 2], [0, 9]]), (2**40, 10), compact=True),
    "empty": lambda array: Groups(array([0])[:0], compact=True),
}
# ids, shape, counts and keys.
CONTENTS = {
    "ids": ([2, 0, -1, 2], (4,), [1, 0, 2, 0], None),
    "compact": ([1, 0, 1], (2,), [1, 2], [5, 2**30]),
    "offsets": ([0, 0, 2], (3,), [2, 0, 1], None),
    "grid": ([5, 0, 5], (2, 3), [[1, 0, 0], [0, 0, 2]], None),
    "cells": ([1, 0], (2,), [1, 1], [[0, 9], [1, 2]]),
    "empty": ([], (0,), [], []),
}


def contents(groups):
    keys = groups.keys.tolist() if groups.compact else groups.keys
    return groups.ids.tolist(), groups.shape, groups.counts.tolist(), keys


@pytest.fixture(params=["numpy", "torch", "jax.numpy"])
def array(request):
    return pytest.importorskip(request.param).asarray


@pytest.mark.parametrize("name", EXAMPLES)
def test_contents_have_the_array_type_of_the_source(name, array):
    groups, sample = EXAMPLES[name](array), array([0])
    assert contents(groups) == CONTENTS[name]
    assert len(groups) == len(CONTENTS[name][0])
    assert groups.num_segments == np.size(CONTENTS[name][2])
    assert groups.device == getattr(sample, "device", "cpu")
    for handed_out in [groups.counts, *[groups.keys] * groups.compact]:
        assert type(handed_out) is type(groups.ids) is type(sample)
        assert str(handed_out.dtype).endswith("int64")


@pytest.mark.parametrize("name", EXAMPLES)
def test_pickles_keep_the_contents_and_the_array_type(name, array):
    groups = EXAMPLES[name](array)
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        loaded = pickle.loads(pickle.dumps(groups, protocol))
        assert contents(loaded) == CONTENTS[name]
        assert type(loaded.counts) is type(groups.counts)
        values = np.arange(len(groups), dtype=np.float32)
        assert_same_bits(strew.segment_sum(values, loaded), strew.segment_sum(values, groups))


def test_a_pickle_of_the_first_release_loads():
    stored = pickle.loads(STORED.read_bytes())
    assert {name: contents(groups) for name, groups in stored.items()} == CONTENTS
    assert strew.segment_sum([1, 2, 4], stored["grid"]).tolist() == [[2, 0, 0], [0, 0, 5]]


def test_wide_keys_outlive_a_pickle_in_jax():
    jax = pytest.importorskip("jax")
    with jax.enable_x64(True):
        groups = Groups(jax.numpy.array([2**40]), compact=True)
    assert np.asarray(pickle.loads(pickle.dumps(groups)).keys).tolist() == [2**40]


@pytest.mark.parametrize(
    "damage", [{0: np.array([0.5])}, {1: (-1,)}, {1: (3,)}, {2: np.zeros((2, 1, 1), int)}]
)
def test_a_damaged_pickle_is_refused(damage):
    restore, parts = EXAMPLES["compact"](np.array).__reduce__()
    with pytest.raises((TypeError, ValueError), match=r"^Groups"):
        restore(*(damage.get(i, part) for i, part in enumerate(parts)))


@given(make=makers)
def test_compact_groups_stand_for_the_ranks_of_their_keys(make):
    count, (distinct,) = make.pick(COUNTS), make.sizes(1)
    limit = make.pick([200, 70_000, 2**31 + 5, 2**62])
    low, high = (
        (0 if make.bounds == "raise" else -limit),
        limit + (make.bounds == "drop") * (limit // 4),
    )
    ids = make.rng.choice(make.rng.integers(low, high, distinct), count)
    rows = reference.rows_of(ids[:, None], [limit], make.bounds)
    keys, counts = np.unique(rows[rows >= 0], return_counts=True)
    ranks = np.where(rows < 0, -1, np.searchsorted(keys, rows))
    data = make.values((count, *make.pick(ROW_SHAPES)), make.pick(FLOATS))
    with make.planning():
        groups = Groups(*make.lay_out(ids), limit, compact=True, bounds=make.bounds)
        assert contents(groups) == (ranks.tolist(), keys.shape, counts.tolist(), keys.tolist())
        sums = strew.segment_sum(data, groups)
    assert_same_bits(sums, reference.segment("sum", data, ranks, len(keys), bounds="drop"))


@given(make=makers)
def test_offsets_stand_for_sorted_ids(make):
    lengths = make.rng.choice([0, 0, 1, 2, 7, 300], make.pick([0, 1, 5, 40]))
    offsets = np.append(0, lengths.cumsum()).astype(make.pick([INTEGERS[i] for i in (0, 1, 4, 6)]))
    ids = np.repeat(np.arange(len(lengths)), lengths)
    shape, axis = make.around(len(ids))
    data = make.tied_values(shape, make.pick(FLOATS))
    with make.planning():
        groups = Groups.from_offsets(*make.lay_out(offsets))
        means = strew.segment_mean(data, groups, axis=axis)
        extremes = strew.segment_min(data, groups, axis=axis, return_arg=True)
    assert_same_bits(means, reference.segment("mean", data, ids, len(lengths), axis))
    expected = reference.segment_extreme("min", data, ids, len(lengths), axis)
    for actual, wanted in zip(extremes, expected, strict=True):
        assert_same_bits(actual, wanted)


@pytest.mark.parametrize("axis", [1, -1])
def test_a_grid_without_axes_may_follow_the_last_axis(axis):
    groups = Groups.from_coords(np.zeros((3, 0), np.int64), ())
    sums = strew.segment_sum(np.array([[1.0, 2, 3], [4, 5, 6]]), groups, axis=axis)
    assert sums.tolist() == [6, 15]
    assert strew.gather(sums, groups, axis=axis).tolist() == [[6, 6, 6], [15, 15, 15]]


@given(make=makers)
def test_coordinates_give_results_in_the_shape_of_the_grid(make):
    grid, batch = make.sizes(make.pick([0, 1, 2, 3])), make.batch()
    indices = make.indices(batch, grid)
    ids = reference.rows_of(reference.as_tuples(indices), grid, make.bounds)
    shape, axis = make.around(len(ids))
    data = make.values(shape, make.pick(FLOATS))
    with make.planning():
        groups = Groups.from_coords(*make.lay_out(indices), grid, bounds=make.bounds)
        axis %= data.ndim
        sums = strew.segment_sum(data, groups, axis=axis)
        spread = strew.gather(sums, groups, axis=axis)
    flat = reference.segment("sum", data, ids, int(np.prod(grid)), axis, "drop")
    assert_same_bits(sums, flat.reshape(shape[:axis] + grid + shape[axis + 1 :]))
    assert_same_bits(spread, reference.gather(flat, ids, axis, "drop"))


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: Groups([0, 3, -1], 3), IndexError, r"Groups: ids\[1\] is 3, but num_segments"),
        (lambda: Groups([0, -1], compact=True), IndexError, r"Groups: ids\[1\] is -1"),
        (lambda: Groups([-4], 3, bounds="wrap"), IndexError, r"Groups: ids\[0\] is -4"),
        (lambda: Groups([0], bounds="wrap"), ValueError, "Groups: .*num_segments"),
        (lambda: Groups([0], bounds=None), ValueError, "Groups: bounds must be"),
        (lambda: Groups([0], -1), ValueError, "Groups: num_segments is -1"),
        (lambda: Groups([0], 2.0), TypeError, "Groups: num_segments must be an integer"),
        (lambda: Groups([0], 2**62).counts, ValueError, "too large"),
        (lambda: Groups([[0]]), ValueError, "Groups: ids .*1-D"),
        (lambda: Groups([0.0]), TypeError, r"Groups: ids\[0\] is 0.0"),
        (lambda: Groups(np.ones(2, bool)), TypeError, "Groups: ids .*bool"),
        (lambda: Groups(None), TypeError, "Groups: ids"),
        (lambda: Groups(np.ma.array([0])), TypeError, "Groups: ids is a masked array"),
        (lambda: Groups.from_offsets([]), ValueError, "from_offsets: offsets is empty"),
        (lambda: Groups.from_offsets([1, 2]), ValueError, r"from_offsets: offsets\[0\] is 1"),
        (lambda: Groups.from_offsets([0, -1]), ValueError, r"offsets\[1\] is -1"),
        (lambda: Groups.from_offsets([0, 2**70]), ValueError, rf"offsets\[1\] is {2**70}"),
        (lambda: Groups.from_offsets([0, 2**62]), ValueError, "too large"),
        (lambda: Groups.from_offsets(np.uint64([0, 2**63])), ValueError, "from_offsets: "),
        (lambda: Groups.from_offsets(np.zeros(2)), TypeError, "offsets .*float64"),
        (lambda: Groups.from_coords([[0, 4]], (2, 3)), IndexError, r"indices\[0, 1\] is 4"),
        (lambda: Groups.from_coords([[0]], (2, 3)), ValueError, "from_coords: indices has shape"),
        (lambda: Groups.from_coords([[0, 0]], (2, -3)), ValueError, "negative"),
        (lambda: Groups.from_coords([[0, 0]], (2**40, 2**40)), ValueError, "too large"),
        (lambda: Groups([0]).to("tpu"), ValueError, "Groups.to: device is 'tpu'"),
    ],
)
def test_bad_input(build, error, message):
    with pytest.raises(error, match=message):
        build()


def test_groups_on_the_cpu_are_refused_for_data_on_a_gpu():
    """The checks come before any use of the device, so a CPU array can pose as the data."""

    class OnGpu:
        def __dlpack_device__(self):
            return 2, 0

        def __dlpack__(self, **options):
            capsule = np.ones(2).__dlpack__()
            get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
            tensor = get(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
            ctypes.c_int32.from_address(tensor + 8).value = 2  # The device type.
            return capsule

    with pytest.raises(ValueError, match=r"segment_ids is on the CPU, but .* on GPU 0"):
        strew.segment_sum(OnGpu(), Groups([0, 1]))


@pytest.mark.parametrize(("device", "gpu"), [("cpu", None), ("cuda", 0), ("cuda:3", 3)])
def test_the_names_of_devices(device, gpu):
    assert library_moved(Library(), device, "").gpu == gpu
    torch = pytest.importorskip("torch")
    moved = library_moved(Library(), torch.device(device), "")
    assert moved.device == ("cpu" if gpu is None else torch.device("cuda", gpu))
    assert library_moved(moved, "cpu", "").device == ("cpu" if gpu is None else torch.device("cpu"))


def test_moving_to_a_missing_gpu_is_an_error():
    groups = Groups([0, 1])
    with pytest.raises((ValueError, RuntimeError), match=r"GPU|CUDA"):
        groups.to("cuda:63")
    assert groups.counts.tolist() == [1, 1]


def test_moving_to_the_same_device_is_free(array):
    groups = Groups(array([0, 1]))
    assert groups.to(groups.device) is groups


@pytest.mark.parametrize("library", ["numpy", "torch"])
@pytest.mark.parametrize("name", [name for name in EXAMPLES if name != "empty"])
def test_no_array_can_corrupt_them(name, library):
    asarray, sources = pytest.importorskip(library).asarray, []
    groups = EXAMPLES[name](lambda values: sources.append(asarray(values)) or sources[-1])
    values = np.arange(len(groups), dtype=np.float32)
    expected = strew.segment_sum(values, groups)
    for shared in [*sources, groups.ids, groups.counts, *[groups.keys] * groups.compact]:
        shared[...] = 2**30
    del shared, sources[:]
    gc.collect()
    assert contents(groups) == CONTENTS[name]
    assert_same_bits(strew.segment_sum(values, groups), expected)


def test_they_are_immutable_and_weakly_referenced():
    groups = Groups([0, 1, 1])
    for name in ("ids", "counts", "keys", "num_segments", "shape", "device", "compact"):
        with pytest.raises(AttributeError):
            setattr(groups, name, 0)
    assert copy.copy(groups) is copy.deepcopy(groups) is groups
    cache, counts = weakref.WeakKeyDictionary({groups: 1}), groups.counts
    del groups
    assert (len(cache), counts.tolist()) == (0, [1, 2])


def test_repr():
    assert (
        repr(Groups([0, 4], compact=True))
        == "<strew.Groups: entries=2, segments=2, compact, on cpu>"
    )
    assert (
        repr(Groups.from_coords([[0, 1]], (2, 3)))
        == "<strew.Groups: entries=1, shape=(2, 3), on cpu>"
    )


def test_many_threads_share_one():
    rng = np.random.default_rng(0)
    data = rng.standard_normal((300, 17), dtype=np.float32)
    indices, ids = rng.integers(300, size=(2, 20_000))
    sources, targets = Groups(indices, 300), Groups(ids, 300)
    forward = reference.sparse_segment("mean", data, indices, ids)
    _, backward = reference.sparse_segment_extreme("max", data, ids, indices)

    def use(_):
        assert_same_bits(strew.sparse_segment_mean(data, sources, targets), forward)
        assert_same_bits(
            strew.sparse_segment_max(data, targets, sources, return_arg=True)[1], backward
        )
        assert_same_bits(targets.counts, np.bincount(ids))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(use, range(32)))


@pytest.mark.parametrize("reduction", ["sum", "mean", "sqrtn"])
def test_gradients_of_a_lookup_in_a_table_of_enormous_height(reduction):
    """Nothing that grew with the height could be allocated, or would end."""
    rng = np.random.default_rng(0)
    bags, entries, heads, width, height = 20, 500, 2, 5, 2**50
    table = np.broadcast_to(rng.standard_normal((heads, width)), (height, heads, width))
    indices, ids = (
        rng.choice(rng.integers(height, size=60), entries),
        rng.integers(bags, size=entries),
    )
    weights, upstream = (
        rng.random((entries, heads)) + 0.5,
        rng.standard_normal((bags, heads, width)),
    )
    lookup = getattr(strew, f"sparse_segment_{reduction}")

    rows, by_bag = Groups(indices, height, compact=True), Groups(ids, bags)
    totals = strew.segment_sum(weights**2 if reduction == "sqrtn" else weights, by_bag)
    divisors = {"sum": np.ones_like(totals), "mean": totals, "sqrtn": np.sqrt(totals)}[reduction]
    scaled = upstream / divisors[..., None]
    row_gradient = strew.sparse_segment_sum(scaled, by_bag, rows, weights=weights)
    weight_gradient = strew.gather_dot(table, indices, scaled, by_bag)
    if reduction != "sum":  # The weights are in the divisor too.
        through_divisor = strew.gather_dot(
            lookup(table, indices, by_bag, weights=weights), ids, scaled, ids
        )
        weight_gradient -= through_divisor * (1 if reduction == "mean" else weights / divisors[ids])

    # The same in PyTorch, on the rows that are in use.
    torch = pytest.importorskip("torch")
    keys, ranks = np.unique(indices, return_inverse=True)
    used, factors = (
        torch.tensor(table[keys], requires_grad=True),
        torch.tensor(weights, requires_grad=True),
    )
    member = torch.tensor(ids == np.arange(bags)[:, None], dtype=torch.float64)
    result = torch.einsum("be,eh,ehw->bhw", member, factors, used[ranks])
    if reduction != "sum":
        result = (
            result
            / (member @ factors if reduction == "mean" else (member @ factors**2).sqrt())[..., None]
        )
    result.backward(torch.tensor(upstream))
    assert_same_bits(rows.keys, keys)
    np.testing.assert_allclose(row_gradient, used.grad, atol=1e-12)
    np.testing.assert_allclose(weight_gradient, factors.grad, atol=1e-12)


def test_groups_serve_beside_one_set_of_indices_after_another():
    rng = np.random.default_rng(0)
    data = rng.standard_normal((40, 5), dtype=np.float32)
    ids = rng.integers(0, 30, 5000)
    by_segment = strew.Groups(ids, 30)
    for _ in range(4):
        # The last Groups is freed, so the next may get its address.
        indices = rng.integers(0, 40, 5000)
        by_row = strew.Groups(indices, 40)
        expected = strew.sparse_segment_sum(data, indices, ids, 30)
        for _ in range(2):
            with strew.planning("grid"):
                result = strew.sparse_segment_sum(data, by_row, by_segment)
            assert result.tobytes() == expected.tobytes()
        del by_row
