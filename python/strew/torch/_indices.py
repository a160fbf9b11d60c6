"""The three forms of an index argument: a tensor, a Groups, and a Groups inside a traced graph."""

import weakref
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

from strew import Groups, _groups


class GroupIds(NamedTuple):
    """A Groups as registered operators carry it. An id of -1 marks a dropped entry."""

    ids: Tensor
    shape: Sequence[int]


Index: TypeAlias = Tensor | Groups | GroupIds

_by_address: "weakref.WeakValueDictionary[int, Groups]" = weakref.WeakValueDictionary()


def _adopt(groups: Groups) -> None:
    """Dynamo reads attributes but runs none of strew, so the tensor must be there beforehand."""
    if groups._library.gpu is not None and not torch.cuda.is_available():
        return
    with torch.inference_mode(False):
        groups._tensor = torch.from_dlpack(groups._share_ids())
    _by_address[groups._tensor.data_ptr()] = groups


_groups.watch(_adopt)


def ids_of(index: Index) -> Tensor:
    if isinstance(index, Groups):
        return index._tensor
    return index.ids if isinstance(index, GroupIds) else index


def cells_of(index: Index) -> tuple[int, ...] | None:
    """The shape of the segments of a Groups; None for a tensor."""
    return tuple(index.shape) if isinstance(index, (Groups, GroupIds)) else None


def axes_of(index: Index) -> int:
    """How many axes of a table an argument like `segment_ids` indexes."""
    return 1 if isinstance(index, Tensor) else len(index.shape)


def depth_of(index: Index) -> int:
    """How many axes of a table the `indices` of an ND operator index."""
    if not isinstance(index, Tensor):
        return len(index.shape)
    return index.shape[-1] if index.dim() else 0


def batch_of(index: Index) -> tuple[int, ...]:
    """The shape of the entries that the `indices` of an ND operator list."""
    return tuple(index.shape[:-1] if isinstance(index, Tensor) else ids_of(index).shape)


def revive(index: GroupIds) -> Groups:
    """The Groups that owns these ids. If it is gone, or they are a copy, they are sorted anew."""
    ids, shape = index.ids, tuple(index.shape)
    groups = _by_address.get(ids.data_ptr())
    if groups is not None and groups.shape == shape and _layout(ids) == _layout(groups._tensor):
        return groups
    return Groups._from_parts(ids, shape)


def _layout(ids: Tensor) -> tuple[object, ...]:
    return ids.device, ids.dtype, ids.shape, ids.stride()
