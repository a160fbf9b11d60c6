"""Softmax and its kin over groups. `eps` is accepted, and not needed."""

from torch import Tensor

from strew.torch.scatter._scriptable import composite


def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    """The softmax of `src` within each group."""
    return composite(src, index, dim, None, dim_size, "softmax")


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    """The logarithm of scatter_softmax."""
    return composite(src, index, dim, None, dim_size, "log_softmax")


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """The logarithm of each group's sum of exponentials, `out` among them; 0 if it is empty."""
    return composite(src, index, dim, out, dim_size, "logsumexp")


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """Each group's standard deviation. `out` adds to the squared deviations, and is written."""
    return composite(src, index, dim, out, dim_size, "std" if unbiased else "biased_std")
