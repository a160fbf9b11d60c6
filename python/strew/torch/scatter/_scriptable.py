"""The calls into _compute. TorchScript cannot compile that, and reaches it as operators."""

# TorchScript has no typing.cast.
# mypy: disable-error-code="no-any-return"

import torch
from torch import Tensor

from strew.torch.scatter import _compute


def by_index(
    src: Tensor,
    index: Tensor,
    dim: int,
    out: Tensor | None,
    dim_size: int | None,
    reduce: str,
    with_arg: bool,
    rounding: str,
) -> list[Tensor]:
    if torch.jit.is_scripting():
        return torch.ops.strew.scatter_by_index(
            src, index, dim, out, dim_size, reduce, with_arg, rounding
        )
    return _compute.by_index(src, index, dim, out, dim_size, reduce, with_arg, rounding)


def by_offsets(
    src: Tensor, indptr: Tensor, out: Tensor | None, reduce: str, with_arg: bool
) -> list[Tensor]:
    if torch.jit.is_scripting():
        return torch.ops.strew.scatter_by_offsets(src, indptr, out, reduce, with_arg)
    return _compute.by_offsets(src, indptr, out, reduce, with_arg)


def composite(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None, name: str
) -> Tensor:
    if torch.jit.is_scripting():
        return torch.ops.strew.scatter_composite(src, index, dim, out, dim_size, name)
    return _compute.composite(src, index, dim, out, dim_size, name)


def gather_by_index(src: Tensor, index: Tensor, out: Tensor | None) -> Tensor:
    if torch.jit.is_scripting():
        return torch.ops.strew.gather_by_index(src, index, out)
    return _compute.gather_by_index(src, index, out)


def gather_by_offsets(src: Tensor, indptr: Tensor, out: Tensor | None) -> Tensor:
    if torch.jit.is_scripting():
        return torch.ops.strew.gather_by_offsets(src, indptr, out)
    return _compute.gather_by_offsets(src, indptr, out)
