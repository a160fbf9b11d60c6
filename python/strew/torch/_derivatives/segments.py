"""The derivatives of segment_sum and its kin."""

from torch import Tensor

from strew.torch._addressing import Slices, count_entries, count_for
from strew.torch._arithmetic import accumulator, divide, product_of_others, wide
from strew.torch._autograd import Call
from strew.torch._derivatives.common import (
    Derivative,
    Gradients,
    keep_arg,
    keep_result,
    keep_values,
    same_call,
)
from strew.torch._shapes import from_start


def _slices(call: Call, table: Tensor | None = None) -> Slices:
    """A `table` spares another search for the largest id."""
    (index,), (shape,) = call.indices, call.shapes
    axis = from_start(call.options["axis"], len(shape))
    count = call.options["num_segments"] if table is None else count_for(index, table.shape, axis)
    return Slices(index, call.bounds, shape, axis, count)


def _sum(call: Call, grad: Tensor) -> Gradients:
    return (_slices(call).take(grad),)


def _mean(call: Call, grad: Tensor) -> Gradients:
    at = _slices(call, grad)
    counts = count_entries(at.index, at.count, at.bounds).clamp(min=1).to(accumulator(grad))
    return (at.take(divide(grad, counts[(None,) * at.axis])),)


def _prod(call: Call, grad: Tensor) -> Gradients:
    at = _slices(call, grad)
    return ((at.take(grad) * product_of_others(at, call.kept[0])).to(grad.dtype),)


def _prod_jvp(call: Call, tangent: Tensor) -> Tensor:
    at = _slices(call)
    return at.reduce("sum", tangent * product_of_others(at, call.kept[0])).to(tangent.dtype)


def _winner(call: Call, grad: Tensor) -> Gradients:
    return (_slices(call).to_winners(grad, call.kept[0]),)


def _winner_jvp(call: Call, tangent: Tensor) -> Tensor:
    return _slices(call).from_winners(tangent, call.kept[0])


def _softmax(call: Call, change: Tensor) -> Tensor:
    """Its Jacobian is symmetric, so this is the gradient and the tangent."""
    at, shares = _slices(call), wide(call.kept[0])
    means = at.reduce("sum", shares * change)
    return (shares * at.where_kept(change - at.take(means), means.shape, 0.0)).to(change.dtype)


def _logsumexp(call: Call, grad: Tensor) -> Gradients:
    at = _slices(call, grad)
    return ((at.take(grad) * at.reduce("softmax", wide(call.kept[0]))).to(grad.dtype),)


def _logsumexp_jvp(call: Call, tangent: Tensor) -> Tensor:
    at = _slices(call)
    return at.reduce("sum", tangent * at.reduce("softmax", wide(call.kept[0]))).to(tangent.dtype)


_WINNER = Derivative(_winner, _winner_jvp, keep_arg)

BY_REDUCTION = {
    "sum": Derivative(_sum, same_call),
    "mean": Derivative(_mean, same_call),
    "prod": Derivative(_prod, _prod_jvp, keep_values),
    "max": _WINNER,
    "min": _WINNER,
    "softmax": Derivative(lambda call, grad: (_softmax(call, grad),), _softmax, keep_result),
    "logsumexp": Derivative(_logsumexp, _logsumexp_jvp, keep_values),
}
