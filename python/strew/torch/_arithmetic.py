"""Arithmetic that several formulas share.

Every sum is strew's. PyTorch only adds, multiplies and divides by element, which IEEE 754 defines
to the bit, so a gradient is as reproducible as a result.
"""

import torch
from torch import Tensor

from strew.torch._addressing import Addressing, constant
from strew.torch._functions import segment_sum


def accumulator(tensor: Tensor) -> torch.dtype:
    """The type that folds of its floats accumulate in."""
    return torch.promote_types(tensor.dtype, torch.float32)


def wide(tensor: Tensor) -> Tensor:
    return tensor.to(accumulator(tensor))


def square_root(tensor: Tensor) -> Tensor:
    """PyTorch's float32 root comes from a vendor's library, which may miss the last bit."""
    return tensor.double().sqrt().to(tensor.dtype)


def as_rows(leading: Tensor, rows: Tensor) -> Tensor:
    """`leading` has the first axes of `rows`, and is made to broadcast along the others."""
    return leading[(..., *[None] * (rows.dim() - leading.dim()))]


def divide(rows: Tensor, divisors: Tensor) -> Tensor:
    """`divisors` have the first axes of `rows`, and the accumulator's type."""
    return (rows / as_rows(divisors, rows)).to(rows.dtype)


def total(tensor: Tensor) -> Tensor:
    flat = tensor.reshape(tensor.numel())
    return segment_sum(flat, constant(0, flat.shape, flat, torch.int32), 1).reshape(())


def add(first: Tensor | None, second: Tensor | None) -> Tensor:
    """The sum of the terms that are there."""
    if first is None or second is None:
        return second if first is None else first
    return first + second


def product_of_others(at: Addressing, values: Tensor) -> Tensor:
    """For each value, the product of the others that go to its element; 0 if it is dropped.

    It is float64, so that a whole product rarely leaves the range that its factors are in.
    """
    values = values.double()
    is_zero = values == 0
    other_zeros = at.reduce("sum", is_zero.double())
    factors = at.where_kept(torch.where(is_zero, 1.0, values), other_zeros.shape, 1.0)
    other_zeros = at.take(other_zeros) - is_zero.double()
    # A single other zero enters as itself, and not as a constant: its derivative counts.
    zeros = torch.where(is_zero, values, 0.0)
    other_zero = torch.where(other_zeros == 1, at.take(at.reduce("sum", zeros)) - zeros, 0.0)
    nonzero = at.take(at.reduce("prod", factors)) / factors
    return nonzero * torch.where(other_zeros == 0, 1.0, other_zero)
