"""The derivatives of scatter_nd, its reductions, and scatter_elements."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from strew.torch._addressing import Elements, Scatter, Tuples, constant
from strew.torch._arithmetic import add, product_of_others, total
from strew.torch._autograd import Call
from strew.torch._derivatives.common import Derivative, Gradients, keep_arg, same_call
from strew.torch._operators import SCATTER_ELEMENTS, Operator
from strew.torch._shapes import from_start

Formula = Callable[[Call, Scatter, Tensor], Tensor]


def _scatter(call: Call) -> Scatter:
    (index,), shape = call.indices, call.shapes[0]
    if call.op.family is SCATTER_ELEMENTS:
        return Elements(index, call.bounds, shape, from_start(call.options["axis"], len(shape)))
    return Tuples(index, call.bounds, shape)


def _for_updates(grad: Tensor, shape: Sequence[int]) -> Tensor:
    """A scalar served as every update."""
    return total(grad) if len(shape) < grad.dim() else grad


def _backward(of_data: Formula, of_updates: Formula) -> Callable[[Call, Tensor], Gradients]:
    def backward(call: Call, grad: Tensor) -> Gradients:
        at = _scatter(call)
        return (
            of_data(call, at, grad) if call.needs[0] else None,
            _for_updates(of_updates(call, at, grad), call.shapes[1]) if call.needs[1] else None,
        )

    return backward


def _linear_jvp(call: Call, data: Any, updates: Any) -> Tensor:
    data = constant(0, call.shapes[0], updates) if data is None else data
    return same_call(call, data, constant(0, call.shapes[1], data) if updates is None else updates)


def _unchanged(call: Call, at: Scatter, grad: Tensor) -> Tensor:
    return grad


def _taken(call: Call, at: Scatter, grad: Tensor) -> Tensor:
    return at.take(grad)


def _negated(call: Call, at: Scatter, grad: Tensor) -> Tensor:
    return -at.take(grad)


def _unwritten(call: Call, at: Scatter, grad: Tensor) -> Tensor:
    return at.fold("update", grad, constant(0, at.values_shape, grad))


def _last_writers(call: Call, at: Scatter, grad: Tensor) -> Tensor:
    return torch.where(at.is_last_writer(), at.take(grad), 0)


def _keep_factors(op: Operator, values: Sequence[Any], result: Any, needs: Sequence[bool]) -> Any:
    return (values[0] if needs[1] else None, values[1])


def _times_updates(call: Call, at: Scatter, change: Tensor) -> Tensor:
    return at.fold("mul", change, call.kept[1])


def _other_factors(call: Call, at: Scatter) -> Tensor:
    data, updates = call.kept
    return at.take(data) * product_of_others(at, updates.expand(at.values_shape))


def _factors(call: Call, at: Scatter, grad: Tensor) -> Tensor:
    return (at.take(grad) * _other_factors(call, at)).to(grad.dtype)


def _mul_jvp(call: Call, data: Any, updates: Any) -> Tensor:
    at = _scatter(call)
    if updates is not None:
        updates = at.reduce("sum", updates * _other_factors(call, at)).to(updates.dtype)
    return add(None if data is None else _times_updates(call, at, data), updates)


def _unbeaten(call: Call, at: Scatter, change: Tensor) -> Tensor:
    return torch.where(call.kept[0] < 0, change, 0)


def _winners(call: Call, at: Scatter, grad: Tensor) -> Tensor:
    return at.to_winners(grad, call.kept[0])


def _winner_jvp(call: Call, data: Any, updates: Any) -> Tensor:
    at = _scatter(call)
    if updates is not None:
        updates = at.from_winners(updates.expand(at.values_shape), call.kept[0])
    return add(None if data is None else _unbeaten(call, at, data), updates)


def _into_zeros(call: Call, grad: Tensor) -> Gradients:
    taken = Tuples(call.indices[0], call.bounds, grad.shape).take(grad)
    return (_for_updates(taken, call.shapes[0]),)


_WINNER = Derivative(_backward(_unbeaten, _winners), _winner_jvp, keep_arg)

INTO_ZEROS = Derivative(_into_zeros, same_call)
BY_REDUCTION = {
    "add": Derivative(_backward(_unchanged, _taken), _linear_jvp),
    "sub": Derivative(_backward(_unchanged, _negated), _linear_jvp),
    "update": Derivative(_backward(_unwritten, _last_writers), _linear_jvp),
    "mul": Derivative(_backward(_times_updates, _factors), _mul_jvp, _keep_factors),
    "max": _WINNER,
    "min": _WINNER,
}
