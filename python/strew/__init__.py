"""Scatter, gather and segment reductions, with the same bits on any thread count or device.

Each output element folds its contributions in input order. The operators take NumPy, PyTorch, JAX
and CuPy arrays, anything else that speaks DLPack, and lists.
"""

from strew._core import (
    STRATEGIES,
    DeviceArray,
    Machine,
    Plan,
    Tile,
    __version__,
    gather_nd,
    get_isa,
    get_num_threads,
    scatter_nd,
    scatter_nd_add,
    scatter_nd_max,
    scatter_nd_min,
    scatter_nd_mul,
    scatter_nd_sub,
    scatter_nd_update,
    set_num_threads,
    sparse_segment_mean,
    sparse_segment_sqrtn,
    sparse_segment_sum,
)
from strew._planning import explain, planning

__all__ = [
    "STRATEGIES",
    "DeviceArray",
    "Machine",
    "Plan",
    "Tile",
    "__version__",
    "explain",
    "gather_nd",
    "get_isa",
    "get_num_threads",
    "planning",
    "scatter_nd",
    "scatter_nd_add",
    "scatter_nd_max",
    "scatter_nd_min",
    "scatter_nd_mul",
    "scatter_nd_sub",
    "scatter_nd_update",
    "set_num_threads",
    "sparse_segment_mean",
    "sparse_segment_sqrtn",
    "sparse_segment_sum",
]
