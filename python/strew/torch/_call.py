"""Chooses a call's way: straight to plain strew, through autograd, or through the dispatcher."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, is_grad_enabled
from torch.fx import Proxy
from torch.nn import Parameter

from strew import Groups
from strew.torch import _operators as ops
from strew.torch import _sharding
from strew.torch._autocast import promote
from strew.torch._autograd import Eager, InPlace
from strew.torch._indices import GroupIds
from strew.torch._literals import as_tensors
from strew.torch._operators import Operator
from strew.torch._private import autocast_is_on, is_view, is_watched, is_wrapped, quick_apply
from strew.torch._shapes import as_shape, from_start

_record = quick_apply(Eager)
_record_in_place = quick_apply(InPlace)


def is_eager(*tensors: Tensor) -> bool:
    """Whether plain strew can read these tensors, with no one watching."""
    return not is_watched() and all(
        type(tensor) in (Tensor, Parameter) and not (tensor.is_meta or is_wrapped(tensor))
        for tensor in tensors
    )


def call(op: Operator, args: Sequence[Any], out: Any = None) -> Any:
    """The dispatcher would cost several small calls, so plain eager tensors go past it."""
    if is_watched():
        return _dispatch(op, args, out)
    needs_grad = foreign = False
    for array in args[: op.arrays] if out is None else (*args[: op.arrays], out):
        kind = type(array)
        if kind is Tensor or kind is Parameter:
            if array.is_meta or is_wrapped(array):
                return _dispatch(op, args, out)
            needs_grad |= array.requires_grad
        elif array is not None and kind is not Groups:
            if isinstance(array, (Tensor, GroupIds)):
                return _dispatch(op, args, out)
            if isinstance(array, Proxy):
                return _trace_symbolically(op, args, out)
            foreign = True
    if op.values > 1 and autocast_is_on():
        args = promote(op, args)
    if not (needs_grad and is_grad_enabled()):
        return op.kernel(*args, out)

    if foreign:
        args = as_tensors(op, args, eager=True)
    if out is None:
        return _record(op, *args) if op.with_arg is None else _record(op.with_arg, *args)[0]
    if _can_record_in_place(op, args, out):
        return _record_in_place(op, *args)
    op.check(args, out)
    return _copy_to(out, op, call(op, _for_copy(op, args, out)))


def _dispatch(op: Operator, args: Sequence[Any], out: Any) -> Any:
    args = as_tensors(op, args, eager=False)
    if op.family is ops.INTO_ZEROS:
        args = op.replace(args, shape=as_shape(args[op.arrays]))
    if out is not None:
        args = _for_copy(op, args, out)
    if _sharding.any_distributed((*args[: op.arrays], out)):
        result = _sharding.run_sharded(op, args, out, call)
    else:
        result = op.dispatch(args)
    return result if out is None or result is out else _copy_to(out, op, result)


def _trace_symbolically(op: Operator, args: Sequence[Any], out: Any) -> Any:
    if out is not None:
        raise TypeError(f"{op.name}: torch.fx cannot trace a call with out")
    return op.dispatch(args)


def _is_linear_scatter(op: Operator) -> bool:
    return op.reduce in ("add", "sub", "update")


def _can_record_in_place(op: Operator, args: Sequence[Any], out: Any) -> bool:
    """Autograd would refuse a leaf, or some views, only after the write."""
    if out is not args[0] or not _is_linear_scatter(op) or is_view(out):
        return False
    return not (out.is_leaf and out.requires_grad)


def _for_copy(op: Operator, args: Sequence[Any], out: Any) -> Sequence[Any]:
    """The arguments of the call whose result is then copied to `out`."""
    if not isinstance(out, Tensor):
        raise TypeError(f"{op.name}: out is a {type(out).__name__}, but must be a tensor here")
    if is_grad_enabled() and not _is_linear_scatter(op):
        # The backward pass may need the values that the copy overwrites.
        values = [value.clone() if value is out else value for value in args[: op.values]]
        args = (*values, *args[op.values :])
    if op.family in (ops.SEGMENT, ops.SPARSE) and op.reduce != "softmax":
        ids, count = args[op.arrays - 1], args[op.arrays]
        axis = from_start(args[op.arrays + 1], args[0].dim()) if op.family is ops.SEGMENT else 0
        if count is None and isinstance(ids, Tensor) and 0 <= axis < out.dim():
            return op.replace(args, num_segments=out.shape[axis])
    return args


def _copy_to(out: Tensor, op: Operator, result: Any) -> Any:
    values = result[0] if op.returns_arg else result
    # copy_ would cast and broadcast.
    if out.dtype != values.dtype:
        raise TypeError(f"{op.name}: out has dtype {out.dtype}, but the result {values.dtype}")
    if out.shape != values.shape:
        shapes = f"{tuple(out.shape)}, but the result {tuple(values.shape)}"
        raise ValueError(f"{op.name}: out has shape {shapes}")
    out.copy_(values)
    return (out, result[1]) if op.returns_arg else out
