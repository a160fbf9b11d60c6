"""Routes PyTorch Geometric's scatter, segment and softmax, and its gathers, through strew."""

import sys
from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from strew.torch._addressing import constant
from strew.torch._call import is_eager
from strew.torch._functions import gather, scatter_elements, segment_softmax
from strew.torch._offsets import group_by_offsets
from strew.torch._pyg_messages import Messages, can_defer, computed
from strew.torch._registration import register_for_script
from strew.torch.scatter import _compute
from strew.torch.scatter._layout import Layout, size_for
from strew.torch.scatter.utils import broadcast

_REDUCTIONS = {name: name for name in ("sum", "mean", "mul", "max", "min", "any")}
_REDUCTIONS |= {"add": "sum", "amax": "max", "amin": "min"}

# PyTorch Geometric's own functions. They still serve other devices, ONNX export, and its errors.
_originals: dict[str, Any] = {}


def patch_pyg() -> None:
    """Make PyTorch Geometric aggregate with strew, in modules imported before or after this."""
    from torch_geometric import is_in_onnx_export, utils
    from torch_geometric.nn import MessagePassing

    if not _originals:
        _originals.update({ours.__name__: getattr(utils, ours.__name__) for ours in _STAND_INS})
        _originals["select"] = MessagePassing._index_select_safe
        _originals["exports"] = is_in_onnx_export
    _rebind([(_originals[ours.__name__], ours) for ours in _STAND_INS])
    MessagePassing._index_select_safe = _select


def unpatch_pyg() -> None:
    """Undo patch_pyg."""
    if _originals:
        from torch_geometric.nn import MessagePassing

        _rebind([(ours, _originals[ours.__name__]) for ours in _STAND_INS])
        MessagePassing._index_select_safe = _originals["select"]


def _rebind(pairs: list[tuple[Any, Any]]) -> None:
    """Modules import these functions by name, so each holds a reference of its own."""
    replacements = {id(old): new for old, new in pairs}
    for module in list(sys.modules.values()):
        # A lazy module would load on any ordinary attribute access.
        if issubclass(type(module), ModuleType) and module is not sys.modules[__name__]:
            names = object.__getattribute__(module, "__dict__")
            for name, value in list(names.items()):
                if id(value) in replacements:
                    names[name] = replacements[id(value)]


def _serves(src: Any, index: Any) -> bool:
    if not (isinstance(src, Tensor) and isinstance(index, Tensor)):
        return False
    if not (src.is_cpu or src.is_cuda) or src.layout != torch.strided or src.is_complex():
        return False
    return is_eager() or not _originals["exports"]()


def _plain(index: Tensor) -> Tensor:
    """The tensor inside PyTorch Geometric's Index, which spares the dispatcher."""
    return index.as_tensor() if hasattr(index, "as_tensor") else index


def _scatter(src: Tensor, index: Tensor, dim: int, dim_size: int | None, reduce: str) -> Tensor:
    if isinstance(src, Messages):
        fused = src.reduce(_REDUCTIONS.get(reduce), _plain(index), dim, dim_size)
        if fused is not None:
            return fused
        src = src.tensor()
    fits = _serves(src, index) and index.dim() == 1 and -src.dim() <= dim < src.dim()
    if not fits or reduce not in _REDUCTIONS:
        return _originals["scatter"](src, index, dim, dim_size, reduce)
    index, reduce = _plain(index), _REDUCTIONS[reduce]
    if reduce == "any":
        shape = list(src.shape)
        shape[dim] = size_for(index, dim_size)
        return scatter_elements(constant(0, shape, src), broadcast(index, src, dim), src, axis=dim)
    if reduce == "mean" and not src.is_floating_point():
        layout = Layout.of_index(src, index, dim, dim_size)
        return layout.reduce("sum", src) / layout.counts(src).clamp(min=1)
    return _compute.by_index(src, index, dim, None, dim_size, reduce)[0]


def _segment(src: Tensor, ptr: Tensor, reduce: str) -> Tensor:
    src = computed(src)
    if not _serves(src, ptr) or _REDUCTIONS.get(reduce, "any") == "any":
        return _originals["segment"](src, ptr, reduce)
    return _compute.by_offsets(src, _plain(ptr), None, _REDUCTIONS[reduce])[0]


def _softmax(
    src: Tensor, index: Tensor | None, ptr: Tensor | None, num_nodes: int | None, dim: int
) -> Tensor:
    if not _serves(src, ptr if index is None else index) or not src.is_floating_point():
        return _originals["softmax"](src, index, ptr, num_nodes, dim)
    if index is not None:
        return segment_softmax(src, _plain(index), num_nodes, axis=dim)
    groups = group_by_offsets(_plain(ptr).flatten(), src.shape[dim], "softmax: ptr", whole=True)
    return segment_softmax(src, groups, axis=dim)


def _select(layer: Any, src: Tensor, index: Tensor) -> Any:
    if _serves(src, index) and is_eager(src) and can_defer(layer, src):
        # A bad index must raise here, as it would have: an aggregation rewords its errors.
        with suppress(IndexError):
            gather(constant(True, src.shape[:1], src, torch.bool), _plain(index))
            return Messages(src, _plain(index), partial(_gather, layer, src, index))
    return _gather(layer, src, index)


def _gather(layer: Any, src: Tensor, index: Tensor) -> Tensor:
    """The gradient of this gather is the other half of a layer's scatters."""
    if _serves(src, index) and is_eager(src):
        with suppress(IndexError):  # PyTorch Geometric's own message speaks of edge_index.
            return gather(src, _plain(index), axis=layer.node_dim)
    return _originals["select"](layer, src, index)


# These three have PyTorch Geometric's signatures, and can be scripted as its own can.


def scatter(
    src: Tensor, index: Tensor, dim: int = 0, dim_size: int | None = None, reduce: str = "sum"
) -> Tensor:
    if torch.jit.is_scripting():
        return torch.ops.strew.pyg_scatter(src, index, dim, dim_size, reduce)
    return _scatter(src, index, dim, dim_size, reduce)


def segment(src: Tensor, ptr: Tensor, reduce: str = "sum") -> Tensor:
    if torch.jit.is_scripting():
        return torch.ops.strew.pyg_segment(src, ptr, reduce)
    return _segment(src, ptr, reduce)


def softmax(
    src: Tensor,
    index: Tensor | None = None,
    ptr: Tensor | None = None,
    num_nodes: int | None = None,
    dim: int = 0,
) -> Tensor:
    if torch.jit.is_scripting():
        return torch.ops.strew.pyg_softmax(src, index, ptr, num_nodes, dim)
    return _softmax(src, index, ptr, num_nodes, dim)


_STAND_INS: tuple[Any, ...] = (scatter, segment, softmax)

register_for_script(
    "pyg_scatter",
    "(Tensor src, Tensor index, int dim, int? dim_size, str reduce) -> Tensor",
    _scatter,
)
register_for_script("pyg_segment", "(Tensor src, Tensor ptr, str reduce) -> Tensor", _segment)
register_for_script(
    "pyg_softmax",
    "(Tensor src, Tensor? index, Tensor? ptr, int? num_nodes, int dim) -> Tensor",
    _softmax,
)
