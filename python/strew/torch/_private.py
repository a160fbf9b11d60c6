"""Every private name of PyTorch's that strew uses. A new release can break only this file."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

F = TypeVar("F", bound=Callable[..., Any])

# The dispatch key at which torch.func's transforms first see an operator.
TRANSFORMS_KEY = "FuncTorchDynamicLayerFrontMode"

below_autograd = torch._C._AutoDispatchBelowAutograd
autocast_is_on = torch._C._is_any_autocast_enabled
transforms_are_on = torch._C._are_functorch_transforms_active
# A wrapper may outlive its transform, as in the function that torch.func.vjp returns.
is_wrapped = torch._C._functorch.is_functorch_wrapped_tensor

_Key, _KeySet = torch._C.DispatchKey, torch._C.DispatchKeySet
_included_keys = torch._C._dispatch_tls_local_include_set
_UNUSUAL_KEYS = ~(_KeySet(_Key.BackendSelect) | _KeySet(_Key.ADInplaceOrView)).raw_repr()


def is_watched() -> bool:
    """Whether a compiler, tracer, transform or dispatch mode must see this thread's operators."""
    return bool(
        is_dynamo_compiling()
        or _included_keys().raw_repr() & _UNUSUAL_KEYS
        or forward_ad._current_level >= 0
    )


def in_forward_mode() -> bool:
    return bool(forward_ad._current_level >= 0)


def forward_gradients() -> Any:
    """Turns on forward mode, which is off inside a jvp, so that an outer jvp sees the formula."""
    return forward_ad._set_fwd_grad_enabled(True)


def without_autocast() -> Any:
    return torch._C._DisableAutocast()


def is_view(tensor: torch.Tensor) -> bool:
    return bool(tensor._is_view())


def has_forward_hooks(module: torch.nn.Module) -> bool:
    shared = torch.nn.modules.module
    return bool(
        module._forward_hooks
        or module._forward_pre_hooks
        or shared._global_forward_hooks
        or shared._global_forward_pre_hooks
    )


def quick_apply(function: Any) -> Callable[..., Any]:
    """An autograd.Function's apply, without its Python checks for torch.func."""
    return cast(Callable[..., Any], super(torch.autograd.Function, function).apply)


def never_compiled(function: F) -> F:
    """As torch.compiler.disable, but the compiler is imported only at the first call."""
    return cast(F, torch._disable_dynamo(function))
