"""As torch_scatter.testing: what its tests, and those of projects that use it, run over."""

from typing import Any

import torch

reductions = ["sum", "add", "mean", "min", "max"]
grad_dtypes = [torch.float32, torch.float64]
dtypes = [torch.float16, torch.bfloat16, *grad_dtypes, torch.int32, torch.int64]
devices = [torch.device(name) for name in ("cpu", "cuda:0")[: 1 + torch.cuda.is_available()]]


def tensor(x: Any, dtype: torch.dtype, device: torch.device) -> torch.Tensor | None:
    """`x` cast to `dtype`, which truncates fractions for an integer type. None stays None."""
    return None if x is None else torch.as_tensor(x).to(device, dtype, copy=True)
