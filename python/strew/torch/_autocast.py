"""Under autocast, values of different float types are widened to one, as for torch.index_put."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from strew.torch._operators import SPARSE, Operator


def promote(op: Operator, args: Sequence[Any]) -> Sequence[Any]:
    if op.values < 2 or not (_is_castable(args[0]) and _is_castable(args[1])):
        return args
    first, second = args[:2]
    if op.family is SPARSE and second.dtype == torch.float32:
        return args  # Weights may have the accumulator's type.
    dtype = torch.promote_types(first.dtype, second.dtype)
    return (first.to(dtype), second.to(dtype), *args[2:])


def _is_castable(value: Any) -> bool:
    return (
        isinstance(value, Tensor)
        and value.dtype in (torch.float16, torch.bfloat16, torch.float32)
        and value.device.type in ("cpu", "cuda")
        and torch.is_autocast_enabled(value.device.type)
    )
