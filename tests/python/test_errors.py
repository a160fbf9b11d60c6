"""Bad input raises an error that names the operator and the argument, and changes nothing."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import strew
from support import threads

F32 = np.float32


def ones(*shape, dtype=F32):
    return np.ones(shape, dtype)


def read_only(array):
    array.flags.writeable = False
    return array


def valid_arguments(op):
    if op == "scatter_nd":
        return {"indices": np.array([[0], [2]]), "updates": ones(2, 4), "shape": (3, 4)}
    common = {"data": ones(3, 4), "out": np.full((3, 4), 7, F32)}
    if op == "gather_nd":
        return {**common, "indices": np.array([[0], [2], [1]])}
    if op == "gather":
        return {**common, "indices": np.array([0, 2, 1])}
    if op == "gather_dot":
        return {
            "a": ones(2, 4, 5),
            "a_indices": np.array([0, 1, 1]),
            "b": ones(3, 4, 5),
            "b_indices": np.array([2, 0, 1]),
        }
    if op == "gather_elements":
        return {**common, "indices": ones(3, 4, dtype=int)}
    if op == "scatter_elements":
        return {**common, "indices": ones(2, 4, dtype=int), "updates": ones(2, 4)}
    if op.startswith("segment"):
        return {**common, "segment_ids": np.array([0, 2, 0])}
    if op.startswith("scatter"):
        return {**common, "indices": np.array([[0], [2]]), "updates": ones(2, 4)}
    return {**common, "indices": np.array([0, 2]), "segment_ids": np.array([0, 1])}


def typed(dtype):
    return {"data": ones(3, 4, dtype=dtype), "out": None}


ADD, SUM = "scatter_nd_add", "sparse_segment_sum"
SEGMENT, ELEMENTS, DOT = "segment_sum", "scatter_elements", "gather_dot"
Groups = strew.Groups
BAD_CALLS = [
    # Indices.
    (ADD, {"indices": [[0], [3]]}, IndexError, r"indices\[1, 0\] is 3, but axis 0 of data has"),
    (ADD, {"indices": [[0], [-4]], "bounds": "wrap"}, IndexError, r"indices\[1, 0\] is -4"),
    (ADD, {"indices": np.uint64([[0], [2**64 - 1]])}, IndexError, "is 18446744073709551615"),
    (ADD, {"indices": [[0], [2**70]]}, IndexError, rf"indices\[1, 0\] is {2**70}"),
    (ADD, {"indices": ones(2, 1)}, TypeError, "indices.*float32"),
    (ADD, {"indices": ones(2, 1, dtype=bool)}, TypeError, "indices.*bool"),
    (ADD, {"indices": [[0], [1.0]]}, TypeError, r"indices\[1, 0\] is 1.0, which is not an integer"),
    (ADD, {"indices": [[0], [True]]}, TypeError, r"indices\[1, 0\] is True"),
    (ADD, {"indices": [[0], [1, 2]]}, ValueError, r"indices\[0\] is \[0\], but its neighbours"),
    (ADD, {"indices": None}, TypeError, "indices"),
    (ADD, {"indices": 1}, ValueError, "indices"),
    (ADD, {"indices": [[0, 0, 0]]}, ValueError, "indices"),
    ("gather_nd", {"indices": [[0], [1], [3]]}, IndexError, r"indices\[2, 0\] is 3"),
    ("scatter_nd", {"indices": [[0], [3]]}, IndexError, r"indices\[1, 0\] is 3"),
    (SUM, {"indices": [0, 3], "segment_ids": [9, 0]}, IndexError, r"indices\[1\] is 3"),
    (SUM, {"segment_ids": [0, 3]}, IndexError, r"segment_ids\[1\] is 3"),
    (SUM, {"segment_ids": [0, -1], "out": None}, IndexError, r"segment_ids\[1\] is -1"),
    (SUM, {"segment_ids": [0]}, ValueError, "segment_ids"),
    (SUM, {"indices": [[0, 1]]}, ValueError, "indices"),
    # Values.
    (ADD, {"updates": ones(2, 5)}, ValueError, r"updates.*\(2, 5\)"),
    (ADD, {"updates": ones(2, 4, dtype=float)}, TypeError, "updates.*float64"),
    (ADD, {"updates": np.float64(1)}, TypeError, "updates.*float64"),
    (ADD, {"updates": 1j}, ValueError, "updates is 1j, which float32 cannot hold"),
    (ADD, {"updates": [[1, 2, 3, "4"]] * 2}, TypeError, r"updates\[0, 3\] is '4'"),
    (ADD, {**typed("i4"), "updates": 1.5}, ValueError, "updates is 1.5, which int32 cannot hold"),
    (ADD, {**typed("u1"), "updates": 256}, ValueError, "updates is 256, which uint8 cannot hold"),
    (ADD, {**typed("i8"), "updates": -(2**63) - 1}, ValueError, "int64 cannot hold"),
    (ADD, {**typed(bool), "updates": 2}, ValueError, "bool cannot hold"),
    (ADD, typed(object), TypeError, "data has dtype object"),
    (ADD, typed("M8[s]"), TypeError, "data has dtype datetime64"),
    (ADD, typed(np.longdouble), TypeError, "data has dtype float128"),
    (ADD, {"data": "text"}, TypeError, "data has dtype"),
    (ADD, {"data": [[1], [2, 3]]}, ValueError, "data is not an array"),
    (ADD, {"data": ones(*[1] * 17)}, ValueError, "data has 17 axes"),
    (ADD, {"data": np.ma.masked_all((3, 4), F32)}, TypeError, "data is a masked array"),
    (ADD, {"indices": np.ma.array([[0], [1]])}, TypeError, "indices is a masked array"),
    (ADD, {"data": list(np.ma.masked_all((3, 4), F32))}, TypeError, "data holds a masked array"),
    (ADD, {"updates": [[1, 2, 3, np.ma.masked]] * 2}, TypeError, "updates holds a masked array"),
    ("gather_nd", {"fill": np.ma.masked_all(())}, TypeError, "fill is a masked array"),
    ("scatter_nd_sub", {**typed(bool), "updates": True}, TypeError, "bool"),
    ("scatter_nd_max", {**typed("c8"), "updates": 1}, TypeError, "complex64"),
    ("sparse_segment_sqrtn", typed("i4"), TypeError, "int32"),
    (SUM, {**typed("i4"), "weights": [0.5, 1]}, TypeError, "weights"),
    (SUM, {"weights": ones(3)}, ValueError, "weights"),
    (SUM, {"weights": ones(2, dtype=float)}, TypeError, "weights.*float64"),
    # Outputs.
    (ADD, {"out": ones(4, 3)}, ValueError, r"out.*\(4, 3\)"),
    (ADD, {"out": ones(3, 4, dtype=float)}, TypeError, "out.*float64"),
    (ADD, {"out": read_only(ones(3, 4))}, ValueError, "out is read-only"),
    (ADD, {"out": read_only(ones(3, 4, dtype=">f4"))}, ValueError, "out is read-only"),
    (ADD, {"out": as_strided(ones(12), (3, 4), (8, 4))}, ValueError, "out.*overlap"),
    (ADD, {"out": [[0] * 4] * 3}, TypeError, "out must be a writable array, not list"),
    (ADD, {"out": np.ma.zeros((3, 4), F32)}, TypeError, "out is a masked array"),
    (ADD, {"out": ones(3, 4, dtype=">f4"), "use_locking": True}, ValueError, "byte order"),
    # Options.
    (ADD, {"bounds": "clip"}, ValueError, "bounds must be 'raise', 'wrap' or 'drop', not 'clip'"),
    (SUM, {"num_segments": 2}, ValueError, "num_segments"),
    (SUM, {"num_segments": -1, "out": None}, ValueError, "num_segments"),
    (SUM, {"num_segments": 3.0}, TypeError, "num_segments must be an integer, not 3.0"),
    (SUM, {"num_segments": 2**64}, ValueError, "num_segments.*overflows"),
    (SUM, {"bounds": "wrap", "out": None}, ValueError, "num_segments"),
    ("gather_nd", {"batch_dims": 2}, ValueError, "batch_dims"),
    ("gather_nd", {"batch_dims": -1}, ValueError, "batch_dims"),
    ("gather_nd", {"batch_dims": 2**32}, ValueError, "batch_dims"),
    ("gather_nd", {"fill": "0"}, TypeError, "fill must be a number"),
    ("gather_nd", {**typed("u1"), "fill": -1, "bounds": "drop"}, ValueError, "fill"),
    ("scatter_nd", {"shape": (-3, 4)}, ValueError, "shape"),
    ("scatter_nd", {"shape": (2**62, 4)}, ValueError, "shape"),
    ("scatter_nd", {"shape": (3.0, 4)}, TypeError, "shape must be an integer"),
    ("scatter_nd", {"shape": [1] * 17}, ValueError, "shape has 17 axes"),
    # Segments along an axis.
    *[
        (
            f"segment_{name}",
            {"segment_ids": [0, 3, -1], "num_segments": 3},
            IndexError,
            r"segment_ids\[1\] is 3, but num_segments is 3",
        )
        for name in ("sum", "mean", "prod", "max", "min", "softmax", "logsumexp")
    ],
    (SEGMENT, {"segment_ids": [0, 1]}, ValueError, r"segment_ids has shape \(2,\)"),
    (SEGMENT, {"segment_ids": [[0, 1, 2]]}, ValueError, "segment_ids.*1-D"),
    (SEGMENT, {"segment_ids": ones(3)}, TypeError, "segment_ids.*float32"),
    (SEGMENT, {"axis": 1}, ValueError, "axis 1 of data"),
    (SEGMENT, {"axis": -3}, ValueError, "axis is -3"),
    (SEGMENT, {"axis": -(2**31)}, ValueError, "axis is -2147483648"),
    (SEGMENT, {"axis": 2**31 - 1}, ValueError, "axis is 2147483647"),
    (SEGMENT, {"axis": None}, TypeError, "axis must be an integer, not None"),
    (SEGMENT, {"data": F32(1)}, ValueError, r"data has shape \(\)"),
    (SEGMENT, {"num_segments": 2**62, "out": None}, ValueError, "too large"),
    (SEGMENT, {**typed("i4"), "out": ones(3, 4, dtype="i4")}, TypeError, "out.*int64"),
    ("segment_prod", typed("c8"), TypeError, "complex64"),
    ("segment_softmax", typed("i4"), TypeError, "real float"),
    ("segment_logsumexp", typed("c8"), TypeError, "real float"),
    ("segment_max", {**typed("u1"), "fill": -1}, ValueError, "fill"),
    ("segment_min", {"segment_ids": [0, 1, 3], "return_arg": True}, IndexError, "is 3"),
    ("sparse_segment_max", {"indices": [0, 3], "return_arg": True}, IndexError, "is 3"),
    ("sparse_segment_min", {"fill": None}, TypeError, "fill must be a number"),
    # Gathers and elements.
    ("gather", {"indices": [0, 1, 3]}, IndexError, r"indices\[2\] is 3, but axis 0 of data"),
    ("gather", {"indices": [0, 1, 2, 4], "axis": -1}, IndexError, "axis 1 of data has size 4"),
    ("gather", {"axis": 2}, ValueError, "axis is 2"),
    ("gather_elements", {"indices": [[0, 0, 0, 3]] * 3}, IndexError, r"indices\[0, 3\] is 3"),
    ("gather_elements", {"indices": [0]}, ValueError, "rank of data"),
    (ELEMENTS, {"indices": [[0] * 4, [0, 0, -1, 0]]}, IndexError, r"indices\[1, 2\] is -1"),
    (ELEMENTS, {"indices": [[0] * 5] * 2}, ValueError, "no larger"),
    (ELEMENTS, {"updates": ones(3, 4)}, ValueError, r"updates has shape \(3, 4\)"),
    (ELEMENTS, {"reduce": "sum"}, ValueError, "reduce must be 'update', 'add', .*, not 'sum'"),
    (ELEMENTS, {"reduce": None}, ValueError, "reduce must be"),
    (ELEMENTS, {"reduce": "add", "return_arg": True}, ValueError, "only a max or a min"),
    (DOT, {"a_indices": [0, 2, 0]}, IndexError, r"a_indices\[1\] is 2, but axis 0 of a has size 2"),
    (DOT, {"b_indices": [0, 2, 3]}, IndexError, r"b_indices\[2\] is 3"),
    (DOT, {"b_indices": [0]}, ValueError, "equally long"),
    (DOT, {"b": ones(3, 4, 6)}, ValueError, "one shape"),
    (DOT, {"b": ones(3, 4, 5, dtype=float)}, TypeError, "b has dtype float64"),
    (DOT, {"a": ones(2, 4, 5, dtype=int)}, TypeError, "real float"),
    # Groups that do not fit.
    (SEGMENT, {"segment_ids": Groups([0, 2])}, ValueError, r"segment_ids has shape \(2,\)"),
    (SEGMENT, {"segment_ids": Groups.from_offsets([0, 1, 1, 4])}, ValueError, r"shape \(4,\)"),
    (SEGMENT, {"segment_ids": Groups([0, 1, 1])}, ValueError, r"out has shape \(3, 4\)"),
    (SEGMENT, {"segment_ids": Groups([0, 1, 2]), "num_segments": 4}, ValueError, "num_segments"),
    (SUM, {"segment_ids": Groups([0, 1, 2])}, ValueError, "equally long"),
    (SUM, {"indices": Groups([0, 3])}, ValueError, "indices is a Groups"),
    ("gather", {"indices": Groups([0, 1, 0], compact=True)}, ValueError, "compact Groups"),
    (ADD, {"indices": Groups([0, 1, 2])}, ValueError, "updates has shape"),
    (ADD, {"indices": Groups.from_coords([[0, 0]], (3, 3))}, ValueError, "indices is a Groups"),
    (DOT, {"a_indices": Groups([0, 1, 2])}, ValueError, "a_indices is a Groups"),
    (ADD, {"updates": Groups([0, 1])}, TypeError, "updates"),
]


@pytest.mark.parametrize(("op", "changes", "error", "message"), BAD_CALLS)
def test_bad_call_changes_nothing(op, changes, error, message):
    function = getattr(strew, op)
    arguments = {**valid_arguments(op), **changes}
    arrays = [value for value in arguments.values() if isinstance(value, np.ndarray)]
    before = [array.tobytes() for array in arrays]
    with pytest.raises(error, match=f"^{op}: .*{message}"):
        function(**arguments)
    assert [array.tobytes() for array in arrays] == before
    assert function(**valid_arguments(op)).shape == (3, 4)


@pytest.mark.usefixtures("each_strategy")
@pytest.mark.parametrize("count", [1, 2, 7])
def test_the_lowest_bad_position_is_named(count):
    indices = np.zeros((200_000, 2), np.int32)
    indices[[41, 42, 199_999], [1, 0, 1]] = 900
    with threads(count), pytest.raises(IndexError) as raised:
        strew.scatter_nd_max(ones(8, 512), indices, 1)
    message = "scatter_nd_max: indices[41, 1] is 900, but axis 1 of data has size 512"
    assert str(raised.value) == message


def test_a_result_too_large_for_memory():
    with pytest.raises(MemoryError):
        strew.scatter_nd([[0]], [1.0], (2**55,))
    assert strew.scatter_nd([[0]], [1.0], (1,)) == [1]


def test_an_out_that_is_copied_back_may_not_overlap_itself():
    swapped = np.zeros(4, np.dtype(np.float32).newbyteorder())
    out = np.lib.stride_tricks.as_strided(swapped, (3, 2), (4, 4))
    with pytest.raises(ValueError, match=r"gather_nd: out.* may overlap itself"):
        strew.gather_nd(np.ones((3, 2), np.float32), [[0], [1], [2]], out=out)
    assert not swapped.any()
