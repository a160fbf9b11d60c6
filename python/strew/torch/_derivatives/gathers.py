"""A gather's gradient is the sum over the same indices."""

import torch
from torch import Tensor

from strew.torch._addressing import Elements, Tuples, count_for, merge_axes, pad_to
from strew.torch._autograd import Call
from strew.torch._derivatives.common import Derivative, Gradients, same_call
from strew.torch._functions import segment_sum
from strew.torch._shapes import first_gathered_axis, from_start


def _slices(call: Call, grad: Tensor) -> Gradients:
    (index,), (shape,) = call.indices, call.shapes
    axis = first_gathered_axis(index, call.options["axis"], len(shape))
    if isinstance(index, Tensor) and index.dim() != 1:
        grad, index = merge_axes(grad, axis, index.dim()), index.reshape(index.numel())
    sums = segment_sum(grad, index, count_for(index, shape, axis), axis=axis, bounds=call.bounds)
    return (pad_to(sums, shape),)


def _tuples(call: Call, grad: Tensor) -> Gradients:
    (index,), (shape,) = call.indices, call.shapes
    if paired := call.options["batch_dims"]:
        index = _with_batch_coordinates(index, paired)
    return (Tuples(index, call.bounds, shape).reduce("sum", grad),)


def _with_batch_coordinates(indices: Tensor, paired: int) -> Tensor:
    batch = indices.shape[:-1]
    columns = [
        torch.arange(batch[axis], device=indices.device)
        .reshape(batch[axis], *[1] * (len(batch) - axis))
        .expand(*batch, 1)
        for axis in range(paired)
    ]
    return torch.cat([*columns, indices.long()], dim=-1)


def _elements(call: Call, grad: Tensor) -> Gradients:
    (index,), (shape,) = call.indices, call.shapes
    axis = from_start(call.options["axis"], len(shape))
    return (Elements(index, call.bounds, shape, axis).reduce("sum", grad),)


SLICES = Derivative(_slices, same_call)
TUPLES = Derivative(_tuples, same_call)
ELEMENTS = Derivative(_elements, same_call)
