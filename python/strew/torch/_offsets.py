"""Groups from offsets or from masked ids, in eager code and in traced graphs alike."""

import contextlib
import math

import torch
from torch import Tensor

from strew import Groups
from strew.torch._call import is_eager
from strew.torch._indices import GroupIds, Index, ids_of
from strew.torch._private import never_compiled
from strew.torch._registration import LIBRARY


def group_by_offsets(offsets: Tensor, entries: int, label: str, whole: bool) -> Index:
    """Segment s has the entries from offsets[..., s] up to offsets[..., s + 1].

    Each row of `offsets` cuts up `entries` entries of its own, and rows follow one another. Unless
    they must span the `whole` row, the entries outside them are dropped. `label` leads errors.
    """
    if is_eager(offsets):
        return _group(offsets, entries, label, whole)
    ids = torch.ops.strew.ids_of_offsets(offsets, entries, label, whole)
    return GroupIds(ids, (math.prod(offsets.shape[:-1]) * max(offsets.shape[-1] - 1, 0),))


def drop_entries(index: Index, count: int, dropped: Tensor) -> Index:
    """The same `count` segments, without the entries where `dropped` is true."""
    ids = ids_of(index).masked_fill(dropped, -1)
    return Groups(ids, count, bounds="drop") if is_eager(ids) else GroupIds(ids, (count,))


def _group(offsets: Tensor, entries: int, label: str, whole: bool) -> Groups:
    if offsets.dtype.is_floating_point or offsets.dtype.is_complex or offsets.dtype == torch.bool:
        raise TypeError(f"{label} has dtype {offsets.dtype}, but must hold integers")
    if offsets.dim() == 1 and offsets.numel() and offsets[-1].item() == entries:
        # It refuses offsets that start later, which may be fine here, and bad ones, named below.
        with contextlib.suppress(ValueError):
            return Groups.from_offsets(offsets)
    offsets = offsets.long()
    _check(offsets, entries, label, whole)
    rows, count = math.prod(offsets.shape[:-1]), max(offsets.shape[-1] - 1, 0)
    positions = torch.arange(entries, device=offsets.device).repeat(rows, 1)
    bounds = offsets.reshape(rows, offsets.shape[-1]).contiguous()
    ids = torch.searchsorted(bounds, positions, right=True) - 1
    first = torch.arange(rows, device=offsets.device)[:, None] * count
    ids = torch.where((ids < 0) | (ids >= count), -1, ids + first)
    return Groups(ids.flatten(), rows * count, bounds="drop")


def _check(offsets: Tensor, entries: int, label: str, whole: bool) -> None:
    if offsets.numel() == 0:
        return
    bad = (offsets < 0) | (offsets > entries)
    bad[..., 1:] |= offsets[..., 1:] < offsets[..., :-1]
    if whole:
        bad[..., 0] |= offsets[..., 0] != 0
        bad[..., -1] |= offsets[..., -1] != entries
    if bad.any():
        position = bad.nonzero()[0].tolist()
        rule = "start at 0 and end at" if whole else "lie between 0 and"
        raise ValueError(
            f"{label}{position} is {int(offsets[tuple(position)])}, but offsets must never "
            f"decrease, and must {rule} {entries}, the number of entries"
        )


@never_compiled
def _ids(offsets: Tensor, entries: int, label: str, whole: bool) -> Tensor:
    return ids_of(_group(offsets, entries, label, whole)).to(torch.int64, copy=True)


def _fake_ids(offsets: Tensor, entries: int, label: str, whole: bool) -> Tensor:
    return offsets.new_empty(math.prod(offsets.shape[:-1]) * entries, dtype=torch.int64)


def _batched_ids(
    info: object, in_dims: tuple[int, ...], offsets: Tensor, *options: object
) -> tuple[Tensor, int]:
    samples = offsets.unbind(in_dims[0])
    return torch.stack([torch.ops.strew.ids_of_offsets(row, *options) for row in samples]), 0


LIBRARY.define(
    "ids_of_offsets(Tensor offsets, SymInt entries, str label, bool whole) -> Tensor",
    tags=[torch.Tag.pt2_compliant_tag],
)
LIBRARY.impl("ids_of_offsets", _ids, "CompositeExplicitAutograd")
torch.library.register_fake("strew::ids_of_offsets", _fake_ids, lib=LIBRARY)
torch.library.register_vmap("strew::ids_of_offsets", _batched_ids, lib=LIBRARY)
