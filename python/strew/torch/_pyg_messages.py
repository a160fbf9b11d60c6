"""Fuses a common layer's gather, scaling and scatter, so that no array has a row for each edge."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from strew.torch import _operators as ops
from strew.torch._call import call
from strew.torch._private import has_forward_hooks

# These only scale the gathered rows. The number is the rank of the features that are gathered.
_LAYERS = {"GCNConv": 2, "GINConv": 2, "GraphConv": 2, "SAGEConv": 2, "GATConv": 3}
_AGGREGATIONS = ("SumAggregation", "MeanAggregation", "MaxAggregation", "MinAggregation")
_HOOKS = (
    "_message_forward_pre_hooks",
    "_message_forward_hooks",
    "_aggregate_forward_pre_hooks",
    "_aggregate_forward_hooks",
)
_PRODUCTS = (Tensor.mul, Tensor.__mul__)


def can_defer(layer: Any, src: Tensor) -> bool:
    """Whether none but PyTorch Geometric's own code would see the layer's messages."""
    aggregation = layer.aggr_module
    return (
        _LAYERS.get(type(layer).__name__) == src.dim()
        and type(aggregation).__name__ in _AGGREGATIONS
        and all(type(m).__module__.startswith("torch_geometric.") for m in (layer, aggregation))
        and layer.node_dim in (0, -src.dim())
        and src.is_floating_point()
        and not layer.explain
        and vars(layer).keys().isdisjoint(("message", "aggregate"))
        and not any(getattr(layer, hooks) for hooks in _HOOKS)
        and not has_forward_hooks(aggregation)
    )


class Messages:
    """Stands for weights * table[index]. Any use but a reduction computes it, with `select`."""

    def __init__(
        self, table: Tensor, index: Tensor, select: Callable[[], Tensor], weights: Any = None
    ) -> None:
        self._table = table
        self._index = index
        self._select = select
        self._weights = weights

    def dim(self) -> int:
        return int(self._table.dim())

    def tensor(self) -> Tensor:
        return self._select() if self._weights is None else self._weights * self._select()

    def reduce(self, kind: str | None, ids: Tensor, dim: int, count: int | None) -> Tensor | None:
        """None if no single operator does that."""
        kinds = ("sum", "mean", "max", "min") if self._weights is None else ("sum",)
        if kind is None or kind not in kinds or dim not in (0, -self.dim()):
            return None
        weights = None if self._weights is None else self._weights.squeeze(-1)
        args = (self._table, weights, self._index, ids, count, "raise", 0)
        return call(ops.sparse_segment[kind], args)

    def _takes(self, weights: Any) -> bool:
        return (
            self._weights is None
            and isinstance(weights, Tensor)
            and weights.dtype == self._table.dtype
            and weights.shape == (*self._index.shape, *self._table.shape[1:-1], 1)
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self.tensor(), name)

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any, kwargs: Any = None) -> Any:
        if function in _PRODUCTS and isinstance(args[1], cls) and args[1]._takes(args[0]):
            return cls(args[1]._table, args[1]._index, args[1]._select, args[0])
        return function(*[computed(arg) for arg in args], **(kwargs or {}))


def computed(src: Any) -> Any:
    return src.tensor() if isinstance(src, Messages) else src
