"""PyTorch, on tensors that share the memory of the NumPy arrays."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.libraries import Run, Setup
from bench.libraries.with_pytorch import REDUCE_NAMES, to_tensor
from bench.operators.case import OperatorCase
from bench.operators.inputs import OperatorInputs
from bench.operators.peers.formulas import Fold, Kit, Operands, eager, start_value

BAG_MODES = {"sum": 0, "mean": 0, "max": 2}


def calls(inputs: OperatorInputs) -> dict[str, Setup]:
    return {label: partial(way, inputs) for label, way in _ways(inputs.case).items()}


def _ways(case: OperatorCase) -> dict[str, Callable[[OperatorInputs], Run]]:
    ways: dict[str, Callable[[OperatorInputs], Run]] = {}
    if case.kind == "groups":
        return {"sort": _sort}
    if case.kind == "scatter":
        return {"scatter": _put}
    if case.kind == "gather":
        return {"gather": _gather} | ({} if case.full_index else {"index_select": _index_select})
    if case.kind == "dot":
        if case.grouped and case.sorted_segments and not case.heads:
            ways["sampled_addmm"] = _sampled_product
        return ways | {"index_select, mul_, sum": partial(_folded, _index)}

    floats = "float" in case.dtype
    has_matrix = floats and case.outer == 1
    has_matrix &= case.grouped or (case.sorted_segments and not case.heads)
    if has_matrix and case.reduction in BAG_MODES and not case.return_arg:
        ways["embedding_bag"] = _embedding_bag
    if has_matrix and case.reduction in ("sum", "mean", "max", "min"):
        ways["sparse.mm, reduce"] = partial(_sparse_product, reduce=True)
    if (
        has_matrix
        and case.grouped
        and case.reduction in ("sum", "mean")
        and case.dtype == "float32"
    ):
        ways["sparse.mm"] = partial(_sparse_product, reduce=False)
    if floats and case.sorted_segments:
        ways["segment_reduce"] = _segment_reduce
    ways["scatter, expanded"] = partial(_folded, _scatter)
    return ways | {"index_add_, index_reduce_": partial(_folded, _index)}


def _kit(case: OperatorCase, fold: Callable[[str], Fold]) -> Kit:
    axis = case.axis
    return Kit(
        fold,
        count=lambda a: torch.bincount(a["ids"], None, case.segments).view(case.along_axis),
        take=lambda data, rows: data.index_select(axis, rows),
        dot=lambda a, b: a.mul_(b).sum(-1),
        exp=torch.exp_,
        log=torch.log,
        where=torch.where,
    )


def _folded(fold: Callable[[OperatorInputs, str], Fold], inputs: OperatorInputs) -> Run:
    return eager(_kit(inputs.case, partial(fold, inputs)), inputs, to_tensor)


def _expanded(inputs: OperatorInputs, indices: Any) -> Tensor:
    case = inputs.case
    if case.full_index:
        return to_tensor(inputs.element_indices)
    return to_tensor(indices).view(case.along_axis).expand(case.shape_of(case.count))


def _into_start(
    inputs: OperatorInputs, reduction: str, index: Tensor, add: Any, reduce: Any
) -> Fold:
    case = inputs.case
    shape, axis = case.shape_of(case.segments), case.axis
    if reduction == "sum":
        return lambda data, _: add(data.new_zeros(shape), axis, index, data)
    start, name = start_value(reduction, case.value_dtype), REDUCE_NAMES.get(reduction, reduction)
    return lambda data, _: reduce(data.new_full(shape, start), axis, index, data, name)


def _scatter(inputs: OperatorInputs, reduction: str) -> Fold:
    index = _expanded(inputs, inputs.segment_ids)
    return _into_start(inputs, reduction, index, Tensor.scatter_add_, Tensor.scatter_reduce_)


def _index(inputs: OperatorInputs, reduction: str) -> Fold:
    index = to_tensor(inputs.segment_ids)
    return _into_start(inputs, reduction, index, Tensor.index_add_, Tensor.index_reduce_)


def _find_offsets(case: OperatorCase) -> Callable[[Tensor], Tensor]:
    return partial(torch.searchsorted, input=torch.arange(case.segments + 1))


def _segment_reduce(inputs: OperatorInputs) -> Run:
    case = inputs.case

    def fold(reduction: str, data: Tensor, a: Operands) -> Tensor:
        offsets = a["offsets"].expand(case.outer, -1) if case.axis else a["offsets"]
        return torch.segment_reduce(data, reduction, offsets=offsets, axis=case.axis, unsafe=True)

    kit = replace(_kit(case, lambda reduction: partial(fold, reduction)), native=("mean",))
    return eager(kit, inputs, to_tensor, _find_offsets(case))


def _source(inputs: OperatorInputs) -> Tensor:
    """The rows that the columns of the CSR matrix name."""
    case = inputs.case
    rows = to_tensor(inputs.updates if case.kind == "segment" else inputs.table)
    return rows.view(-1, case.width // (case.heads or 1))


def _offsets(inputs: OperatorInputs) -> Callable[[], Tensor]:
    if inputs.case.grouped:
        offsets = to_tensor(inputs.csr.offsets)
        return lambda: offsets
    return partial(_find_offsets(inputs.case), to_tensor(inputs.segment_ids))


def _ordered_weights(inputs: OperatorInputs, out: Tensor) -> Callable[[], Tensor]:
    """Attention weights are new on each call, so putting them in the matrix's order is timed."""
    weights, order = to_tensor(inputs.weights).view(-1), to_tensor(inputs.csr.order)
    return partial(torch.gather, weights, 0, order, out=out)


def _embedding_bag(inputs: OperatorInputs) -> Run:
    case, find_offsets = inputs.case, _offsets(inputs)
    source, columns, mode = (
        _source(inputs),
        to_tensor(inputs.csr.columns),
        BAG_MODES[case.reduction],
    )
    weights = _ordered_weights(inputs, source.new_empty(len(columns))) if case.weighted else None

    def run() -> Tensor:
        offsets, scales = find_offsets(), weights and weights()
        bags = torch.embedding_bag(source, columns, offsets, False, mode, False, scales, True)[0]
        return bags.div_(offsets.diff().unsqueeze_(1)) if case.reduction == "mean" else bags

    return run


def _sparse_product(inputs: OperatorInputs, reduce: bool) -> Run:
    case, csr, source = inputs.case, inputs.csr, _source(inputs)
    # MKL takes 32-bit indices, and would be handed a copy of any others on each call.
    index_type = np.int64 if reduce else np.int32
    offsets, columns = (to_tensor(each.astype(index_type)) for each in (csr.offsets, csr.columns))
    values = source.new_ones(len(columns)) if reduce else to_tensor(inputs.csr_values)
    matrix = torch.sparse_csr_tensor(offsets, columns, values, (len(offsets) - 1, len(source)))
    name = REDUCE_NAMES.get(case.reduction, case.reduction)
    product = partial(torch.sparse.mm, matrix, source, *[name] * reduce)
    if case.return_arg:
        # What sparse.mm runs. It records positions only for a backward pass.
        kernel = torch.ops.aten._sparse_mm_reduce_impl
        product = partial(torch.enable_grad()(kernel), matrix, source.requires_grad_(), name)
    steps = [_ordered_weights(inputs, values)] if case.weighted else []
    steps += [] if case.grouped else [_offsets(inputs)]

    def run() -> Any:
        for step in steps:
            step()
        result = product()
        return (result[0].detach(), result[1]) if case.return_arg else result

    return run


def _sampled_product(inputs: OperatorInputs) -> Run:
    case, a, b = inputs.case, to_tensor(inputs.table), to_tensor(inputs.other_table)
    entries = (to_tensor(inputs.offsets), to_tensor(inputs.rows), a.new_zeros(case.count))
    pattern = torch.sparse_csr_tensor(*entries, (case.segments, case.rows))
    return lambda: torch.sparse.sampled_addmm(pattern, b, a.T, beta=0).values()


def _select(inputs: OperatorInputs, select: Callable[..., Tensor], index: Tensor) -> Run:
    out = {"out": to_tensor(inputs.out)} if inputs.case.in_place else {}
    return partial(select, to_tensor(inputs.table), inputs.case.axis, index, **out)


def _gather(inputs: OperatorInputs) -> Run:
    return _select(inputs, torch.gather, _expanded(inputs, inputs.rows))


def _index_select(inputs: OperatorInputs) -> Run:
    return _select(inputs, torch.index_select, to_tensor(inputs.rows))


def _put(inputs: OperatorInputs) -> Run:
    case, table = inputs.case, to_tensor(inputs.table)
    entries = (case.axis, _expanded(inputs, inputs.rows), to_tensor(inputs.updates))
    if case.reduce in REDUCE_NAMES:
        return partial(table.scatter_reduce_, *entries, REDUCE_NAMES[case.reduce])
    return partial(table.scatter_ if case.reduce == "update" else table.scatter_add_, *entries)


def _sort(inputs: OperatorInputs) -> Run:
    case, ids = inputs.case, to_tensor(inputs.segment_ids.astype(np.int32))

    def run() -> tuple[Tensor, Tensor]:
        keys, order = ids.sort(stable=True)
        if case.compact:
            return keys.unique_consecutive(return_counts=True)[1], order
        return torch.bincount(keys, None, case.segments), order

    return run
