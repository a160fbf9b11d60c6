"""Lists, numbers and other libraries' arrays become tensors, for autograd and the dispatcher."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from strew import Groups
from strew._core import direct
from strew.torch._indices import GroupIds
from strew.torch._operators import Operator

_PYTHON_TYPES = (list, tuple, range, bool, int, float, complex)


def as_tensors(op: Operator, args: Sequence[Any], eager: bool) -> Sequence[Any]:
    """In an `eager` call, plain strew judges the originals, and rounds the numbers."""
    arrays = list(args[: op.arrays])
    foreign = [
        i
        for i, array in enumerate(arrays)
        if array is not None and not isinstance(array, (Tensor, Groups, GroupIds))
    ]
    if not foreign:
        return args
    if eager:
        op.check(args)
    tensors = [array for array in arrays if isinstance(array, Tensor)]
    device = tensors[0].device if tensors else torch.device("cpu")
    for i in foreign:
        if not isinstance(arrays[i], _PYTHON_TYPES) or i == 0:
            arrays[i] = _copy(arrays[i])
        elif i >= op.values:
            indices = torch.tensor(arrays[i], device=device)
            arrays[i] = indices if indices.numel() else indices.long()
        elif eager:
            arrays[i] = _rounded_once(arrays[i], arrays[0].dtype).to(device)
        else:
            arrays[i] = torch.tensor(arrays[i], dtype=arrays[0].dtype, device=device)
    return (*arrays, *args[op.arrays :])


def _copy(array: Any) -> Tensor:
    """Autograd could not tell if the original changed before the backward pass."""
    if not isinstance(array, np.ndarray) and hasattr(array, "__dlpack__"):
        return torch.from_dlpack(array).clone()
    copy = np.array(array)
    if not torch.compiler.is_compiling() and copy.dtype.name == "bfloat16":
        return torch.from_numpy(copy.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(copy)


def _rounded_once(numbers: Any, dtype: torch.dtype) -> Tensor:
    """torch.tensor would round to float32 on the way to a half type."""
    blank = torch.empty(np.shape(numbers), dtype=dtype, device="cpu")
    return direct.scatter_nd_update(blank, np.empty(0, np.int64), numbers, out=blank)
