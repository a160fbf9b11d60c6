"""The public API of torch_scatter, computed by strew."""

import importlib
import sys

from strew.torch.scatter import composite, utils
from strew.torch.scatter.composite import (
    scatter_log_softmax,
    scatter_logsumexp,
    scatter_softmax,
    scatter_std,
)
from strew.torch.scatter.scatter import (
    scatter,
    scatter_add,
    scatter_max,
    scatter_mean,
    scatter_min,
    scatter_mul,
    scatter_sum,
)
from strew.torch.scatter.segment_coo import (
    gather_coo,
    segment_add_coo,
    segment_coo,
    segment_max_coo,
    segment_mean_coo,
    segment_min_coo,
    segment_sum_coo,
)
from strew.torch.scatter.segment_csr import (
    gather_csr,
    segment_add_csr,
    segment_csr,
    segment_max_csr,
    segment_mean_csr,
    segment_min_csr,
    segment_sum_csr,
)

# The release of torch_scatter whose API this is. Packages that use it look.
__version__ = "2.1.2"
__all__ = [
    "composite",
    "gather_coo",
    "gather_csr",
    "install",
    "scatter",
    "scatter_add",
    "scatter_log_softmax",
    "scatter_logsumexp",
    "scatter_max",
    "scatter_mean",
    "scatter_min",
    "scatter_mul",
    "scatter_softmax",
    "scatter_std",
    "scatter_sum",
    "segment_add_coo",
    "segment_add_csr",
    "segment_coo",
    "segment_csr",
    "segment_max_coo",
    "segment_max_csr",
    "segment_mean_coo",
    "segment_mean_csr",
    "segment_min_coo",
    "segment_min_csr",
    "segment_sum_coo",
    "segment_sum_csr",
    "utils",
]

_MODULES = ("composite", "scatter", "segment_coo", "segment_csr", "testing", "utils")


def install() -> None:
    """Make `import torch_scatter` give this package, for the rest of the process.

    Call it first: a module that has imported the real torch_scatter keeps what it got.
    """
    for name in [name for name in sys.modules if name.startswith("torch_scatter.")]:
        del sys.modules[name]
    sys.modules["torch_scatter"] = sys.modules[__name__]
    for name in _MODULES:
        sys.modules[f"torch_scatter.{name}"] = importlib.import_module(f"{__name__}.{name}")
    for name in ("logsumexp", "softmax", "std"):
        sys.modules[f"torch_scatter.composite.{name}"] = composite
