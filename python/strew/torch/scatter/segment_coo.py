"""Reductions and a gather along the last axis of an index, which is fastest if sorted."""

from torch import Tensor

from strew.torch.scatter._scriptable import by_index, gather_by_index


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """As `scatter`, along axis index.dim() - 1 of `src`."""
    return by_index(src, index, index.dim() - 1, out, dim_size, reduce, False, "trunc")[0]


def segment_sum_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """Each group's sum."""
    return segment_coo(src, index, out, dim_size, "sum")


def segment_add_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """Another name for segment_sum_coo."""
    return segment_coo(src, index, out, dim_size, "add")


def segment_mean_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """Each group's mean, rounded toward zero for integers. An empty group gives 0."""
    return segment_coo(src, index, out, dim_size, "mean")


def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """Each group's minimum and its first position; for an empty group, 0 and the entry count."""
    values, arg = by_index(src, index, index.dim() - 1, out, dim_size, "min", True, "trunc")
    return values, arg


def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """Each group's maximum and its first position; for an empty group, 0 and the entry count."""
    values, arg = by_index(src, index, index.dim() - 1, out, dim_size, "max", True, "trunc")
    return values, arg


def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    """For each entry of `index`, its group's slice of `src`."""
    return gather_by_index(src, index, out)
