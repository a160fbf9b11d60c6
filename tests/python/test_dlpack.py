"""Arrays that offer DLPack and nothing else."""

import numpy as np
import pytest

import strew
from support import BFLOAT16, DTYPES, assert_same_bits, random_values, with_layout


class Foreign:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Legacy(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@pytest.mark.parametrize("wrap", [Foreign, Legacy])
@pytest.mark.parametrize("layout", ["contiguous", "transposed", "reversed", "stepped"])
def test_every_dtype_is_read(wrap, layout):
    for dtype in [dtype for dtype in DTYPES if dtype != BFLOAT16]:
        data = with_layout(random_values(np.random.default_rng(0), (4, 3), dtype), layout)
        result = strew.gather_nd(wrap(data), wrap(np.array([[2], [0]])))
        assert type(result) is np.ndarray
        assert_same_bits(result, data[[2, 0]])


def test_out_is_written_in_place():
    data = Foreign(np.zeros(3))
    assert strew.scatter_nd_add(data, [[1]], 5, out=data) is data
    assert data.array.tolist() == [0, 5, 0]


def test_out_must_be_known_to_be_writable():
    data = np.zeros(3)
    with pytest.raises(ValueError, match="out may be read-only"):
        strew.scatter_nd_add(data, [[1]], 5, out=Legacy(data))
    data.flags.writeable = False
    with pytest.raises(ValueError, match="out is read-only"):
        strew.scatter_nd_add(data, [[1]], 5, out=Foreign(data))
    assert not data.any()


def test_an_array_that_cannot_be_exported():
    with pytest.raises(TypeError, match=r"^gather_nd: data cannot be read through DLPack"):
        strew.gather_nd(Foreign(np.zeros(3, "M8[s]")), [[0]])
