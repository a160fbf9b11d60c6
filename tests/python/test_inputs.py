"""NumPy arrays in any form, Python numbers and lists, and other array-likes."""

import array

import numpy as np
import pytest

import strew
from support import BFLOAT16, DTYPES, assert_same_bits, numpy_bytes_taken, output_of


def converted(number, dtype):
    return strew.scatter_nd_update(np.zeros(1, dtype), [[0]], number)[0]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("updates", [1, 1.0, True, 1 + 0j, [1, 1.0], (True, np.int8(1))])
def test_numbers_take_the_dtype_of_data(dtype, updates):
    result = strew.scatter_nd_update(np.zeros(3, dtype), [[0], [2]], updates)
    assert_same_bits(result, np.array([1, 0, 1], dtype))


@pytest.mark.parametrize(
    ("number", "dtype", "expected"),
    [
        # Each lies just past a tie, and goes the wrong way if it is rounded twice.
        (1 + 2**-8 + 2**-40, BFLOAT16, 1 + 2**-7),
        (1 + 2**-11 + 2**-40, np.float16, 1 + 2**-10),
        (2**60 + 2**36 + 1, np.float32, 2**60 + 2**37),
        (2**100 + 2**76 + 1, np.float32, 2**100 + 2**77),
        (-(2**100) - 2**76 - 1, np.float32, -(2**100) - 2**77),
        (2**100 + 1, np.float64, 2**100),
        (1e6, np.float16, np.inf),
        (-(10**400), np.float64, -np.inf),
    ],
    ids=range(8),
)
def test_numbers_round_once(number, dtype, expected):
    assert float(converted(number, dtype)) == expected


def test_integers_keep_all_64_bits():
    assert converted(2**64 - 1, np.uint64) == 2**64 - 1
    assert converted([2**63 - 1], np.int64) == 2**63 - 1
    assert converted(-(2**63), np.int64) == -(2**63)


def test_everything_as_lists():
    assert strew.scatter_nd_add([1, 2], [[0], [0]], [10, 20]).tolist() == [31, 2]
    assert strew.sparse_segment_sum([1.0, 2.0], range(2), (0, 0), weights=[2, 0.5]).tolist() == [3]
    mixed = [np.array([1, 0]), [np.uint8(0), 1]]
    assert strew.gather_nd([[1, 2], [3, 4]], mixed).tolist() == [3, 2]


def test_a_huge_index_in_a_list_is_dropped():
    assert strew.gather_nd([5], [[2**70], [0]], bounds="drop", fill=-1).tolist() == [-1, 5]


@pytest.mark.parametrize("fill", [2.5, np.float16(2.5), np.array(2.5)])
def test_forms_of_fill(fill):
    assert strew.gather_nd(np.ones(1, BFLOAT16), [[1]], bounds="drop", fill=fill) == [2.5]


@pytest.mark.parametrize("shape", [3, np.int32(3), [3], np.array([3])])
def test_forms_of_shape(shape):
    assert strew.scatter_nd([[1]], [2.0], shape).tolist() == [0, 2, 0]


def test_other_spellings_of_a_dtype():
    indices = np.array([[1]], np.longlong)
    result = strew.scatter_nd_add(np.zeros(2, np.ulonglong), indices, np.ones(1, np.uint64))
    assert result.tolist() == [0, 1]


def test_buffers():
    assert strew.gather_nd(array.array("f", [1, 2]), [[1]]).dtype == np.float32


def test_a_memory_map_is_updated_in_place(tmp_path):
    table = np.memmap(tmp_path / "table", np.float32, "w+", shape=(3,))
    assert strew.scatter_nd_add(table, [[1]], 2, out=table) is table
    table.flush()
    assert np.fromfile(tmp_path / "table", np.float32).tolist() == [0, 2, 0]


def test_pandas():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"x": [1.0, 2.0, 4.0], "y": [3.0, 5.0, 7.0]}, index=[9, 8, 7])
    ids = pd.Series([1, 0, 1], dtype="Int64")
    result = strew.sparse_segment_mean(frame, pd.RangeIndex(3), ids)
    assert type(result) is np.ndarray
    assert result.tolist() == [[2, 5], [2.5, 5]]
    with pytest.raises(TypeError, match="segment_ids"):
        strew.sparse_segment_mean(frame, range(3), pd.Series([1, None, 1], dtype="Int64"))
    with pytest.raises(TypeError, match="out must be a writable array, not Series"):
        strew.scatter_nd_add(frame.x, [[0]], 1, out=frame.x)


@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
def test_a_broadcast_table_is_not_copied(dtype):
    table = np.broadcast_to(np.array([1, 2], dtype), (2**50, 2))
    assert strew.gather_nd(table, [[2**50 - 1]]).tolist() == [[1, 2]]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("index_dtype", [np.int32, np.int64])
def test_arrays_are_read_without_a_copy(dtype, index_dtype):
    table, updates = np.ones((2, 1_000_000), dtype)
    indices = np.zeros((1_000_000, 1), index_dtype)
    assert numpy_bytes_taken(strew.scatter_nd_update, table, indices, updates, out=table) < 10_000


def test_an_empty_out_in_the_other_byte_order():
    out = np.zeros((3, 0), ">f4")
    assert strew.scatter_nd_add(out, [[1]], 1, out=out) is out


def test_out_may_overlap_the_indices_and_data():
    x = np.array([2, 0, 1, 9])
    strew.gather_nd(x[:3], x[:3, None], out=x[1:])
    assert x.tolist() == [2, 1, 2, 0]


def test_a_result_is_an_ordinary_array():
    result = strew.scatter_nd_add(np.ones((3, 2)).T, [[0]], 1)
    assert type(result) is np.ndarray
    assert result.flags.owndata
    assert result.flags.c_contiguous
    assert result.flags.writeable


@pytest.mark.parametrize("mebibytes", [1, 40, 80])
def test_results_never_share_memory_or_show_an_earlier_one(mebibytes):
    shape = (mebibytes << 10, 256)
    ones = np.broadcast_to(np.float32(1), shape)
    kept = strew.scatter_nd_add(ones, [[0]], 1)[1:]
    for _ in range(2):
        assert strew.scatter_nd_mul(ones, [[0]], 5).sum(dtype=float) == ones.size + 4 * 256
        zeros = strew.scatter_nd([[7]], np.float32(3), shape)
        assert np.count_nonzero(zeros) == 256
        zeros[...] = 9
        del zeros
    assert (kept == 1).all()


def test_numpy_is_the_only_requirement():
    script = """
import sys, strew
strew.scatter_nd_add([1.0], [[0]], 2)
print(sorted({"torch", "jax", "cupy", "tensorflow", "ml_dtypes", "pandas"} & set(sys.modules)))
"""
    assert output_of(script) == "[]"
