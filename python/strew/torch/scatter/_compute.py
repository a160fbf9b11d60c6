"""What the public functions compute. They stay thin, so that TorchScript can compile them."""

import torch
from torch import Tensor

from strew.torch._arithmetic import accumulator, square_root, wide
from strew.torch._functions import gather_elements, scatter_elements
from strew.torch._registration import register_for_script
from strew.torch.scatter._layout import Layout, find_dim
from strew.torch.scatter.utils import align, broadcast

_KINDS = {"sum": "sum", "add": "sum", "mul": "prod", "mean": "mean", "max": "max", "min": "min"}


def _kind(reduce: str) -> str:
    if reduce not in _KINDS:
        raise ValueError(f"reduce is {reduce!r}, but must be one of {', '.join(_KINDS)}")
    return _KINDS[reduce]


def _reduce(layout: Layout, src: Tensor, kind: str, with_arg: bool, rounding: str) -> list[Tensor]:
    if with_arg:
        return layout.select(kind, src)
    if src.is_floating_point():
        return [layout.reduce(kind, src)]
    if kind == "mean":
        return [_divide(layout.reduce("sum", src), layout.counts(src), rounding).to(src.dtype)]
    return [layout.reduce(kind, src).to(src.dtype)]


def _divide(sums: Tensor, counts: Tensor, rounding: str) -> Tensor:
    if sums.is_floating_point() or sums.is_complex():
        return sums / counts.clamp(min=1).to(accumulator(sums.real))
    return sums.div(counts.clamp(min=1), rounding_mode=rounding)


def _like(result: Tensor, out: Tensor) -> Tensor:
    """`out` in the dtype of `result`, whose shape it must have."""
    if out.shape != result.shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but the result {tuple(result.shape)}")
    return out.to(result.dtype)


def _write(out: Tensor | None, result: Tensor) -> Tensor:
    if out is None:
        return result
    if out.dtype != result.dtype:
        raise TypeError(f"out has dtype {out.dtype}, but src has {result.dtype}")
    _like(result, out)
    return out.copy_(result)


def _size(out: Tensor | None, dim: int, dim_size: int | None) -> int | None:
    return dim_size if out is None else out.shape[dim]


def by_index(
    src: Tensor,
    index: Tensor,
    dim: int,
    out: Tensor | None,
    dim_size: int | None,
    reduce: str,
    with_arg: bool = False,
    rounding: str = "floor",
) -> list[Tensor]:
    """The values, and their positions if asked. `rounding` is that of an integer mean."""
    kind = _kind(reduce)
    if out is None:
        return _reduce(Layout.of_index(src, index, dim, dim_size), src, kind, with_arg, rounding)

    dim = find_dim(src, dim)
    fold = {"sum": "add", "mean": "add", "prod": "mul"}.get(kind, kind)
    if kind == "mean":
        counts = Layout.of_index(src, index, dim, out.shape[dim]).counts(src)
        sums = scatter_elements(out, broadcast(index, src, dim), src, axis=dim, reduce=fold)
        return [out.copy_(_divide(sums, counts, rounding))]
    result = scatter_elements(
        out, broadcast(index, src, dim), src, axis=dim, reduce=fold, out=out, return_arg=with_arg
    )
    return [out, result[1].masked_fill(result[1] < 0, src.shape[dim])] if with_arg else [out]


def by_offsets(
    src: Tensor, indptr: Tensor, out: Tensor | None, reduce: str, with_arg: bool = False
) -> list[Tensor]:
    layout = Layout.of_offsets(src.shape, indptr, "segment_csr: indptr")
    values, *arg = _reduce(layout, src, _kind(reduce), with_arg, "trunc")
    return [_write(out, values), *arg]


def gather_by_index(src: Tensor, index: Tensor, out: Tensor | None) -> Tensor:
    dim = find_dim(src, index.dim() - 1)
    shape = (*src.shape[:dim], index.shape[-1], *src.shape[dim + 1 :])
    return gather_elements(src, align(index, src.dim(), dim).expand(shape), axis=dim, out=out)


def gather_by_offsets(src: Tensor, indptr: Tensor, out: Tensor | None) -> Tensor:
    dim = find_dim(src, indptr.dim() - 1)
    if max(indptr.shape[-1] - 1, 0) != src.shape[dim]:
        shapes = f"{tuple(indptr.shape)}, but src {tuple(src.shape)}"
        raise ValueError(f"gather_csr: indptr has shape {shapes}")
    if out is not None:
        entries = out.shape[dim]
    else:
        entries = indptr[..., -1].max().clamp(min=0).item() if indptr.numel() else 0
    shape = (*src.shape[:dim], entries, *src.shape[dim + 1 :])
    layout = Layout.of_offsets(shape, indptr, "gather_csr: indptr")
    if out is None:
        return layout.take(src)
    covered = layout.take(torch.ones((), dtype=torch.bool, device=src.device).expand(src.shape))
    taken = layout.take(src)
    return _write(out, torch.where(covered, taken, _like(taken, out)))


def composite(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None, name: str
) -> Tensor:
    if not src.is_floating_point():
        raise ValueError(f"scatter_{name}: src has dtype {src.dtype}, but must be a real float")
    layout = Layout.of_index(src, index, dim, _size(out, dim, dim_size))
    if name == "softmax":
        return layout.reduce("softmax", src)
    if name == "log_softmax":
        return _log_softmax(layout, wide(src)).to(src.dtype)
    if name == "logsumexp":
        return _write(out, _logsumexp(layout, src, out))
    return _write(out, _std(layout, wide(src), out, name == "std").to(src.dtype))


def _log_softmax(layout: Layout, src: Tensor) -> Tensor:
    """Shifting first keeps the digits that a large logsumexp would round away."""

    def finite(table: Tensor) -> Tensor:
        return layout.take(table.masked_fill(table == -torch.inf, 0))

    shifted = src - finite(layout.reduce("max", src.detach()))
    return shifted - finite(layout.reduce("logsumexp", shifted))


def _logsumexp(layout: Layout, src: Tensor, out: Tensor | None) -> Tensor:
    sums = layout.reduce("logsumexp", src)
    if out is None:
        return sums.masked_fill(layout.counts(src) == 0, 0)
    pairs = torch.stack([_like(sums, out), sums])
    both = torch.zeros(2, dtype=torch.int64, device=src.device)
    return Layout(0, both, 1).reduce("logsumexp", pairs)[0]


def _std(layout: Layout, src: Tensor, out: Tensor | None, unbiased: bool) -> Tensor:
    deviations = src - layout.take(layout.reduce("mean", src))
    squares = layout.reduce("sum", deviations * deviations)
    if out is not None:
        squares = _like(squares, out) + squares
    variances = _divide(squares, layout.counts(src) - int(unbiased), "floor")
    # The root has no derivative at 0, where every group of one lies.
    is_zero = variances == 0
    return square_root(variances.masked_fill(is_zero, 1)).masked_fill(is_zero, 0)


_BY_INDEX = "Tensor src, Tensor index, int dim, Tensor? out, int? dim_size"
register_for_script(
    "scatter_by_index",
    f"({_BY_INDEX}, str reduce, bool with_arg, str rounding) -> Tensor[]",
    by_index,
)
register_for_script(
    "scatter_by_offsets",
    "(Tensor src, Tensor indptr, Tensor? out, str reduce, bool with_arg) -> Tensor[]",
    by_offsets,
)
register_for_script("scatter_composite", f"({_BY_INDEX}, str name) -> Tensor", composite)
register_for_script(
    "gather_by_index", "(Tensor src, Tensor index, Tensor? out) -> Tensor", gather_by_index
)
register_for_script(
    "gather_by_offsets", "(Tensor src, Tensor indptr, Tensor? out) -> Tensor", gather_by_offsets
)
