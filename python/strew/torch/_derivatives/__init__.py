"""Gives each operator its derivative. Each formula is made of strew's differentiable operators."""

from strew.torch import _operators as ops
from strew.torch._derivatives import gathers, scatters, segments, sparse

_BY_FAMILY = {
    ops.SEGMENT: segments.BY_REDUCTION,
    ops.SPARSE: sparse.BY_REDUCTION,
    ops.SCATTER_ND: scatters.BY_REDUCTION,
    ops.SCATTER_ELEMENTS: scatters.BY_REDUCTION,
    ops.INTO_ZEROS: {"sum": scatters.INTO_ZEROS},
    ops.GATHER: {"gather": gathers.SLICES},
    ops.GATHER_ND: {"gather": gathers.TUPLES},
    ops.GATHER_ELEMENTS: {"gather": gathers.ELEMENTS},
    ops.GATHER_DOT: {"dot": sparse.DOT},
}

for _op in ops.OPERATORS:
    _op.derivative = _BY_FAMILY[_op.family][_op.reduce]
