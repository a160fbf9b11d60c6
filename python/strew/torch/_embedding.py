"""embedding_bag and EmbeddingBag: a sparse segment reduction, with PyTorch's signatures."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from strew import Groups
from strew.torch import _operators as ops
from strew.torch import _private
from strew.torch._addressing import count_entries, may_drop
from strew.torch._arithmetic import accumulator, divide
from strew.torch._autocast import promote
from strew.torch._autograd import Call, Eager, pad_gradients
from strew.torch._call import call, is_eager
from strew.torch._indices import Index, ids_of
from strew.torch._offsets import drop_entries, group_by_offsets
from strew.torch._sharding import whole


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """The "sum", "mean" or "max" of each bag of rows, as torch.nn.functional.embedding_bag.

    With `sparse=True` the gradient of `weight` is a coalesced sparse tensor, with one row for each
    index that occurs.
    """
    _check(input, weight, mode, per_sample_weights, padding_idx)
    if sparse and scale_grad_by_freq:
        raise ValueError("embedding_bag: scale_grad_by_freq needs a dense gradient")
    indices, weights, bags = _read_bags(
        whole(input), whole(offsets), per_sample_weights, include_last_offset
    )
    if padding_idx is not None:
        bags = drop_entries(bags, bags.shape[0], indices.long() == padding_idx % weight.shape[0])

    op = ops.sparse_segment[mode]
    if max_norm is not None:
        # A bad index must stop the call before any row is changed.
        call(
            ops.sparse_segment["sum"],
            (weight.detach()[:, :1], None, indices, bags, None, "raise", 0),
        )
        torch.embedding_renorm_(weight.detach(), indices, max_norm, norm_type)
    learns = weight.requires_grad and torch.is_grad_enabled()
    if learns and scale_grad_by_freq:
        weight = _DividedByFrequency.apply(weight, indices)
    args = (weight, weights, indices, bags, None, "raise", 0)
    if learns and sparse and not _private.transforms_are_on():
        return _with_sparse_gradient(op, args)
    return call(op, args)


class EmbeddingBag(torch.nn.EmbeddingBag):  # type: ignore[misc]
    """torch.nn.EmbeddingBag, with its arguments and its state, computed by strew."""

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        return embedding_bag(
            input,
            self.weight,
            offsets,
            self.max_norm,
            self.norm_type,
            self.scale_grad_by_freq,
            self.mode,
            self.sparse,
            per_sample_weights,
            self.include_last_offset,
            self.padding_idx,
        )


def _check(
    input: Tensor, weight: Tensor, mode: str, weights: Tensor | None, padding_idx: int | None
) -> None:
    problem = None
    if weight.dim() != 2:
        problem = f"weight has shape {tuple(weight.shape)}, but must be 2-D"
    elif input.dim() not in (1, 2):
        problem = f"input has shape {tuple(input.shape)}, but must be 1-D or 2-D"
    elif mode not in ("sum", "mean", "max"):
        problem = f"mode is {mode!r}, but must be 'sum', 'mean' or 'max'"
    elif padding_idx is not None and not -weight.shape[0] <= padding_idx < weight.shape[0]:
        problem = f"padding_idx is {padding_idx}, but weight has {weight.shape[0]} rows"
    elif weights is not None and mode != "sum":
        problem = f"per_sample_weights need mode 'sum', not {mode!r}"
    elif weights is not None and weights.shape != input.shape:
        shapes = f"{tuple(weights.shape)}, but input {tuple(input.shape)}"
        problem = f"per_sample_weights has shape {shapes}"
    if problem is not None:
        raise ValueError(f"embedding_bag: {problem}")


def _read_bags(
    input: Tensor, offsets: Tensor | None, weights: Tensor | None, include_last_offset: bool
) -> tuple[Tensor, Tensor | None, Any]:
    """The indices and the weights as 1-D tensors, and the bag of each."""
    if (offsets is None) != (input.dim() == 2) or (offsets is not None and offsets.dim() != 1):
        raise ValueError("embedding_bag: a 1-D input needs 1-D offsets, and a 2-D input takes none")
    if input.is_nested:
        offsets, input = input.offsets(), input.values()
        weights = None if weights is None else weights.values()
    elif offsets is None:
        offsets = torch.arange(input.shape[0] + 1, device=input.device) * input.shape[1]
        input, weights = input.flatten(), None if weights is None else weights.flatten()
    elif not include_last_offset:
        offsets = torch.cat([offsets, offsets.new_full((1,), input.shape[0])])
    bags: Index = group_by_offsets(offsets, input.shape[0], "embedding_bag: offsets", whole=True)
    return input, weights, bags


class _DividedByFrequency(torch.autograd.Function):  # type: ignore[misc]
    """The table itself. Each row's gradient is divided by how often `indices` has the row."""

    generate_vmap_rule = True

    @staticmethod
    def forward(table: Tensor, indices: Tensor) -> Tensor:
        return table.view_as(table)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
        ctx.save_for_backward(inputs[1])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        counts = count_entries(ctx.saved_tensors[0], grad.shape[0], "raise")
        return divide(grad, counts.clamp(min=1).to(accumulator(grad))), None


class _RowSparse(Eager):
    """Differentiates as if the table had only the rows that the call read."""

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, *_: Any) -> tuple[Any, ...]:
        record = Call(ctx, ctx.saved_tensors)
        op, (indices, bags), shape = record.op, record.indices, record.shapes[0]
        if grad is None:
            return pad_gradients(op, ())
        record.needs = (False, record.needs[1])
        of_weights = op.derivative.backward(record, grad)[1] if record.needs[1] else None

        read = ids_of(indices)
        if may_drop(bags, "raise"):
            read = torch.where(ids_of(bags) < 0, -1, read.long())
        rows = Groups(read, shape[0], compact=True, bounds="drop")
        record.indices, record.needs = [rows, bags], (True, False)
        record.shapes = [(rows.num_segments, shape[1]), *record.shapes[1:]]
        values = op.derivative.backward(record, grad)[0]
        of_table = torch.sparse_coo_tensor(
            rows.keys[None], values, shape, is_coalesced=True, check_invariants=False
        )
        return pad_gradients(op, (of_table, of_weights))


# torch.compile has no sparse gradients.
@_private.never_compiled
def _with_sparse_gradient(op: ops.Operator, args: Sequence[Any]) -> Tensor:
    if not is_eager(args[0], args[2]):
        return call(op, args)
    args = op.revived(promote(op, args))
    if op.with_arg is None:
        return _RowSparse.apply(op, *args)
    return _RowSparse.apply(op.with_arg, *args)[0]
