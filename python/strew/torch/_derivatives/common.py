"""What a derivative consists of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from strew.torch._autograd import Call
from strew.torch._call import call as run
from strew.torch._operators import Operator

Gradients = Sequence[Tensor | None]


@dataclass(frozen=True, slots=True)
class Derivative:
    # From the result's gradient, one for each value that `call.needs`.
    backward: Callable[[Call, Tensor], Gradients]
    # From a tangent or None for each value, the result's tangent.
    jvp: Callable[..., Tensor]
    # From the operator, its values, its result and which values need gradients: `call.kept`.
    # A kept tensor cannot be changed in place before the backward pass, so few are.
    keep: Callable[[Operator, Sequence[Any], Any, Sequence[bool]], Sequence[Any]] | None = None


def keep_values(op: Operator, values: Sequence[Any], result: Any, needs: Sequence[bool]) -> Any:
    return values


def keep_result(op: Operator, values: Sequence[Any], result: Any, needs: Sequence[bool]) -> Any:
    return (result,)


def keep_arg(op: Operator, values: Sequence[Any], result: Any, needs: Sequence[bool]) -> Any:
    return (result[1],)


def same_call(call: Call, *values: Tensor | None) -> Tensor:
    """The call with other values: the jvp of an operator that is linear in them."""
    options = [0 if name == "fill" else option for name, option in call.options.items()]
    return run(call.op, (*values, *call.indices, *options))
