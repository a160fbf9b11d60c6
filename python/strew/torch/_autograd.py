"""The autograd Functions. They differ in how they run an operator, and share its formulas."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from strew import Groups
from strew.torch import _private
from strew.torch._batching import run_batched
from strew.torch._indices import GroupIds, Index
from strew.torch._operators import Operator


class Call:
    """What a formula knows of the call that it differentiates."""

    def __init__(self, ctx: Any, saved: Sequence[Any]) -> None:
        op, shapes, groups, options = ctx.call
        self.op: Operator = op
        self.shapes: list[Any] = shapes
        self.needs: Sequence[bool] = ctx.needs_input_grad[1 : 1 + op.values]
        self.options: dict[str, Any] = dict(zip(op.family.options, options, strict=True))
        self.bounds: str = self.options["bounds"]
        self.indices: list[Index] = [
            group if ids is None else ids if group is None else GroupIds(ids, group)
            for group, ids in zip(groups, saved, strict=False)
        ]
        # The tensors that the derivative's `keep` chose.
        self.kept: Sequence[Any] = saved[len(groups) :]


def _remember(ctx: Any, op: Operator, args: Sequence[Any], result: Any, jvp: bool = False) -> None:
    values = args[: op.values]
    saved: list[Any] = []
    groups: list[Any] = []
    for index in args[op.values : op.arrays]:
        if type(index) is GroupIds:
            saved.append(index.ids)
            groups.append(index.shape)
        elif isinstance(index, Groups):
            saved.append(None)
            groups.append(index)
        else:
            saved.append(index)
            groups.append(None)
    shapes = [None if value is None else value.shape for value in values]
    ctx.call = op, shapes, groups, args[op.arrays :]

    keep = op.derivative.keep
    if jvp:
        ctx.save_for_forward(*saved, *(keep(op, values, result, (True, True)) if keep else ()))
    if keep:
        saved += keep(op, values, result, ctx.needs_input_grad[1:])
    ctx.save_for_backward(*saved)
    if jvp or op.returns_arg:
        ctx.set_materialize_grads(False)


def pad_gradients(op: Operator, gradients: Sequence[Any]) -> tuple[Any, ...]:
    """One for the operator, and one for each of its arguments."""
    return (None, *gradients, *[None] * (len(op.parameters) - len(gradients)))


class Eager(torch.autograd.Function):  # type: ignore[misc]
    """Calls plain strew, past the dispatcher."""

    @staticmethod
    def forward(ctx: Any, op: Operator, *args: Any) -> Any:
        result = op.kernel(*args)
        _remember(ctx, op, args, result)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, *_: Any) -> tuple[Any, ...]:
        op = ctx.call[0]
        if grad is None:
            return pad_gradients(op, ())
        return pad_gradients(op, op.derivative.backward(Call(ctx, ctx.saved_tensors), grad))


class InPlace(Eager):
    """The same, writing to the first value."""

    @staticmethod
    def forward(ctx: Any, op: Operator, *args: Any) -> Any:
        result = op.kernel(*args, args[0])
        ctx.mark_dirty(args[0])
        _remember(ctx, op, args, result)
        return result


class Dispatched(Eager):
    """The registered operator's autograd kernel."""

    @staticmethod
    def forward(ctx: Any, op: Operator, *args: Any) -> Any:
        with _private.below_autograd():
            result = op.dispatch(args)
        _remember(ctx, op, args, result, jvp=True)
        return result

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Tensor | None) -> Any:
        op = ctx.call[0]
        saved = [None if t is None else unpack_dual(t).primal for t in ctx.saved_tensors]
        with _private.forward_gradients():
            tangent = op.derivative.jvp(Call(ctx, saved), *tangents[: op.values])
        return (tangent, None) if op.returns_arg else tangent


class Transformed(Dispatched):
    """The registered operator under torch.func, which has unwrapped the tensors by `forward`."""

    @staticmethod
    def forward(op: Operator, *args: Any) -> Any:  # type: ignore[override]
        return op.dispatch(args)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        _remember(ctx, inputs[0], inputs[1:], output, jvp=True)

    @staticmethod
    def vmap(info: Any, in_dims: Sequence[Any], op: Operator, *args: Any) -> tuple[Any, Any]:
        result, axis = run_batched(op, args, in_dims[1:], info.batch_size)
        return result, (axis, axis) if op.returns_arg else axis
