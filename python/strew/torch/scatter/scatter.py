"""Reductions over an index in any order."""

from torch import Tensor

from strew.torch.scatter._scriptable import by_index


def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduce the entries of `src` along `dim` into the groups that `index` names.

    Args:
        index: Broadcasts to `src`. A 1-D index runs along `dim`.
        out: Is folded into, and returned.
        dim_size: The number of groups, unless `out` is given. By default the largest index + 1.
        reduce: "sum", "add", "mul", "mean", "min" or "max".
    """
    return by_index(src, index, dim, out, dim_size, reduce, False, "floor")[0]


def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Each group's sum."""
    return scatter(src, index, dim, out, dim_size, "sum")


def scatter_add(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Another name for scatter_sum."""
    return scatter(src, index, dim, out, dim_size, "add")


def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Each group's mean, rounded down for integers. An empty group gives 0."""
    return scatter(src, index, dim, out, dim_size, "mean")


def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Each group's minimum and its first position; for an empty group, 0 and src.size(dim)."""
    values, arg = by_index(src, index, dim, out, dim_size, "min", True, "floor")
    return values, arg


def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Each group's maximum and its first position; for an empty group, 0 and src.size(dim)."""
    values, arg = by_index(src, index, dim, out, dim_size, "max", True, "floor")
    return values, arg


def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Each group's product. An empty group gives 1."""
    return scatter(src, index, dim, out, dim_size, "mul")
