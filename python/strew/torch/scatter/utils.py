"""As torch_scatter.utils."""

from torch import Tensor


def broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    """`src` in the shape of `other`. A 1-D `src` runs along `dim`; any other gains last axes."""
    return align(src, other.dim(), dim).expand(other.size())


def align(index: Tensor, rank: int, dim: int) -> Tensor:
    """`index` with the axes of size 1 that broadcasting adds."""
    leading = (dim + rank if dim < 0 else dim) if index.dim() == 1 else 0
    trailing = max(rank - leading - index.dim(), 0)
    return index.view([1] * leading + list(index.size()) + [1] * trailing)
