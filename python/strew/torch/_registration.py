"""Registers each operator as torch.ops.strew.<name>, from Python: nothing links to libtorch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from strew.torch import _autocast, _private
from strew.torch._autograd import Dispatched, Transformed
from strew.torch._operators import OPERATORS, Operator
from strew.torch._shapes import result_dtype, result_shape

LIBRARY = torch.library.Library("strew", "DEF")

# Of every parameter but the plain tensors.
_TYPES = {
    "weights": "Tensor?",
    "num_segments": "SymInt?",
    "shape": "SymInt[]",
    "axis": "int",
    "batch_dims": "int",
    "bounds": "str",
    "fill": "Scalar",
    "use_locking": "bool",
}


def _schema(op: Operator) -> str:
    parameters = [f"{_TYPES.get(name, 'Tensor')} {name}" for name in op.parameters]
    parameters += [f"SymInt[]? {name}_cells" for name in op.family.indices]
    returns = "(Tensor, Tensor)" if op.returns_arg else "Tensor"
    return f"{op.name}({', '.join(parameters)}) -> {returns}"


# After a graph break, Dynamo would try to compile the kernels themselves.
@_private.never_compiled
def _compute(op: Operator, *flat: Any) -> Any:
    return op.kernel(*op.revived(op.unflatten(flat)))


def _fake(op: Operator, *flat: Any) -> Any:
    shape = result_shape(op, op.unflatten(flat), lambda: torch.library.get_ctx().new_dynamic_size())
    result = flat[0].new_empty(shape, dtype=result_dtype(op, flat[0].dtype))
    return (result, flat[0].new_empty(shape, dtype=torch.int64)) if op.returns_arg else result


def _record(function: Any, op: Operator, *flat: Any) -> Any:
    if op.with_arg is not None:
        return function.apply(op.with_arg, *op.unflatten(flat))[0]
    return function.apply(op, *op.unflatten(flat))


@_private.never_compiled
def _autograd(op: Operator, *flat: Any) -> Any:
    needed = any(value is not None and value.requires_grad for value in flat[: op.values])
    if (needed and torch.is_grad_enabled()) or _private.in_forward_mode():
        return _record(Dispatched, op, *flat)
    with _private.below_autograd():
        return op.registered(*flat)


@_private.never_compiled
def _transformed(op: Operator, *flat: Any) -> Any:
    # This key comes before autocast's, whose casts the transforms must see.
    return _record(Transformed, op, *_autocast.promote(op, flat))


@_private.never_compiled
def _promoted(op: Operator, *flat: Any) -> Any:
    promoted = _autocast.promote(op, flat)
    with _private.without_autocast():
        return op.registered(*promoted)


def _register(op: Operator) -> None:
    LIBRARY.define(_schema(op), tags=[torch.Tag.pt2_compliant_tag])
    op.registered = getattr(torch.ops.strew, op.name).default
    LIBRARY.impl(op.name, partial(_compute, op), "CompositeExplicitAutograd")
    LIBRARY.impl(op.name, partial(_autograd, op), "Autograd")
    # torch.library.register_autograd has no forward mode, and fails under torch.func.grad.
    LIBRARY.impl(op.name, partial(_transformed, op), _private.TRANSFORMS_KEY)
    torch.library.register_fake(op.registered, partial(_fake, op), lib=LIBRARY)
    if op.values > 1:
        for key in ("AutocastCPU", "AutocastCUDA"):
            LIBRARY.impl(op.name, partial(_promoted, op), key)


def register_for_script(name: str, signature: str, function: Callable[..., Any]) -> None:
    """Lets TorchScript call a Python function that is made of other operators."""
    # Conservative analysis keeps a call whose only effect is a write to `out`.
    LIBRARY.define(name + signature, alias_analysis="CONSERVATIVE")
    LIBRARY.impl(name, function, "CompositeImplicitAutograd")


for _op in OPERATORS:
    _register(_op)
