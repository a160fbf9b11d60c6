"""Reductions and a gather over ranges that offsets mark."""

from torch import Tensor

from strew.torch.scatter._scriptable import by_offsets, gather_by_offsets


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """Reduce the entries from indptr[..., s] up to indptr[..., s + 1] into group s.

    The entries run along axis indptr.dim() - 1 of `src`. `out` is overwritten.
    """
    return by_offsets(src, indptr, out, reduce, False)[0]


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Each group's sum."""
    return segment_csr(src, indptr, out, "sum")


def segment_add_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Another name for segment_sum_csr."""
    return segment_csr(src, indptr, out, "add")


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Each group's mean, rounded toward zero for integers. An empty group gives 0."""
    return segment_csr(src, indptr, out, "mean")


def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Each group's minimum and its first position; for an empty group, 0 and the entry count."""
    values, arg = by_offsets(src, indptr, out, "min", True)
    return values, arg


def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Each group's maximum and its first position; for an empty group, 0 and the entry count."""
    values, arg = by_offsets(src, indptr, out, "max", True)
    return values, arg


def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Slice s of `src`, repeated from indptr[..., s] up to indptr[..., s + 1]."""
    return gather_by_offsets(src, indptr, out)
