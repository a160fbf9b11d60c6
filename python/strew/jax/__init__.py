"""strew's operators for JAX: under jit, grad, jvp and vmap, with the bits of the plain ones.

Each has the signature of the function of the same name in `strew`, which documents the arguments.
"""

from strew.jax import _tangents  # noqa: F401 (registers the derivatives)
from strew.jax._operators import (
    gather,
    gather_dot,
    gather_elements,
    gather_nd,
    scatter_elements,
    scatter_nd,
    scatter_nd_add,
    scatter_nd_max,
    scatter_nd_min,
    scatter_nd_mul,
    scatter_nd_sub,
    scatter_nd_update,
    segment_logsumexp,
    segment_max,
    segment_mean,
    segment_min,
    segment_prod,
    segment_softmax,
    segment_sum,
    sparse_segment_max,
    sparse_segment_mean,
    sparse_segment_min,
    sparse_segment_sqrtn,
    sparse_segment_sum,
)

__all__ = [
    "gather",
    "gather_dot",
    "gather_elements",
    "gather_nd",
    "scatter_elements",
    "scatter_nd",
    "scatter_nd_add",
    "scatter_nd_max",
    "scatter_nd_min",
    "scatter_nd_mul",
    "scatter_nd_sub",
    "scatter_nd_update",
    "segment_logsumexp",
    "segment_max",
    "segment_mean",
    "segment_min",
    "segment_prod",
    "segment_softmax",
    "segment_sum",
    "sparse_segment_max",
    "sparse_segment_mean",
    "sparse_segment_min",
    "sparse_segment_sqrtn",
    "sparse_segment_sum",
]
