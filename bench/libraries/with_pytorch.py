"""PyTorch, on tensors that share the memory of the NumPy arrays."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from bench.case import Array, numpy_dtype
from bench.inputs import Inputs
from bench.libraries import TINY_DIVISOR, Run, Setup, after

STRIDED = True
REDUCE_NAMES = {"mul": "prod", "max": "amax", "min": "amin"}
TAKE_COORDINATES = ("a[i]", "index_put_")


def configure(threads: int) -> str:
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    warnings.simplefilter("ignore")  # Several of these calls announce that they are in beta.
    return str(torch.__version__)


def calls(inputs: Inputs) -> dict[str, Setup]:
    case = inputs.case
    ways: dict[str, Callable[[Inputs], Run]]
    if case.family == "gather":
        ways = {"index_select": _index_select, "gather": _gather, "a[i]": _index}
    elif case.family == "segment":
        ways = (
            {"embedding_bag": _embedding_bag, "sparse @": _sparse} if case.sorted_segments else {}
        )
        ways["index_select, index_add_"] = partial(_select_and_add, expand=False)
        ways["index_select, scatter_add_"] = partial(_select_and_add, expand=True)
    elif case.reduction == "update":
        ways = {"index_copy_": _index_copy, "index_put_": _index_put, "scatter_": _scatter_update}
    elif case.reduction == "sub":
        ways = {"index_add_": _index_add}
    elif case.reduction == "add":
        ways = {"index_add_": _index_add, "scatter_add_": _scatter_add, "index_put_": _index_put}
    else:
        ways = {"scatter_reduce_": _scatter_reduce, "index_reduce_": _index_reduce}
    setups: dict[str, Setup] = {label: partial(way, inputs) for label, way in ways.items()}
    if len(case.axes) == 1:
        return setups
    flatten = _flatten(inputs)
    return {
        label: setup if label in TAKE_COORDINATES else partial(after, flatten, setup)
        for label, setup in setups.items()
    }


def to_numpy(result: Tensor) -> Array:
    if result.dtype == torch.bfloat16:
        return np.asarray(result.view(torch.int16)).view(numpy_dtype("bfloat16"))
    return np.asarray(result)


def to_tensor(array: Array | Tensor) -> Tensor:
    """On PyTorch's default device. On the CPU it shares the array's memory."""
    if isinstance(array, Tensor):  # The inputs of bench.gpu.
        return array
    if array.dtype.name == "bfloat16":
        return torch.as_tensor(array.view("int16")).view(torch.bfloat16)
    return torch.as_tensor(array)


def _flatten(inputs: Inputs) -> Callable[[], None]:
    rows, (first, *others) = to_tensor(inputs.wide_rows), map(to_tensor, inputs.columns)

    def flatten() -> None:
        outer = first
        for size, column in zip(inputs.case.axes[1:], others, strict=True):
            outer = torch.add(column, outer, alpha=size, out=rows)

    return flatten


def _signed(tensor: Tensor) -> Tensor:
    """Few kernels take the wide unsigned types, but signed ones wrap to the same bits."""
    signed = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}
    return tensor.view(signed.get(tensor.dtype, tensor.dtype))


def _returning(run: Run, computed: torch.dtype, dtype: torch.dtype) -> Run:
    return run if computed == dtype else lambda: run().view(dtype)


def _expanded(ids: Array, inputs: Inputs) -> Tensor:
    return to_tensor(inputs.per_row(ids)).long().expand(-1, *inputs.case.row_shape)


def _scatter(
    inputs: Inputs, fold: Callable[[Tensor, Tensor], Tensor], shape: tuple[int, ...] = ()
) -> Run:
    case, given = inputs.case, to_tensor(inputs.updates)
    shape = shape or (case.rows, *case.row_shape)
    updates = given if case.reduction in ("max", "min") else _signed(given)
    run: Run
    if case.operator == "scatter_nd":
        zeros = partial(torch.zeros, shape, dtype=updates.dtype)
        run = lambda: fold(zeros(), updates)  # noqa: E731
    else:
        table = to_tensor(inputs.table.reshape(shape)).view(updates.dtype)
        run = (
            partial(fold, table, updates) if case.in_place else lambda: fold(table.clone(), updates)
        )
    return _returning(run, updates.dtype, given.dtype)


def _index_add(inputs: Inputs) -> Run:
    rows = to_tensor(inputs.wide_rows)
    if inputs.case.reduction == "sub":
        return _scatter(inputs, lambda table, updates: table.index_add_(0, rows, updates, alpha=-1))
    return _scatter(inputs, lambda table, updates: table.index_add_(0, rows, updates))


def _index_copy(inputs: Inputs) -> Run:
    rows = to_tensor(inputs.wide_rows)
    return _scatter(inputs, lambda table, updates: table.index_copy_(0, rows, updates))


def _index_put(inputs: Inputs) -> Run:
    case, columns = inputs.case, tuple(map(to_tensor, inputs.columns))
    adds = case.reduction == "add"
    return _scatter(
        inputs, lambda table, updates: table.index_put_(columns, updates, adds), case.shape
    )


def _index_reduce(inputs: Inputs) -> Run:
    rows, name = to_tensor(inputs.wide_rows), REDUCE_NAMES[inputs.case.reduction]
    return _scatter(inputs, lambda table, updates: table.index_reduce_(0, rows, updates, name))


def _scatter_update(inputs: Inputs) -> Run:
    index = _expanded(inputs.wide_rows, inputs)
    return _scatter(inputs, lambda table, updates: table.scatter_(0, index, updates))


def _scatter_add(inputs: Inputs) -> Run:
    index = _expanded(inputs.wide_rows, inputs)
    return _scatter(inputs, lambda table, updates: table.scatter_add_(0, index, updates))


def _scatter_reduce(inputs: Inputs) -> Run:
    index, name = _expanded(inputs.wide_rows, inputs), REDUCE_NAMES[inputs.case.reduction]
    return _scatter(inputs, lambda table, updates: table.scatter_reduce_(0, index, updates, name))


def _divided(inputs: Inputs, add_up: Callable[[], Tensor], shape: tuple[int, ...]) -> Run:
    case = inputs.case
    if case.reduction == "sum":
        return add_up
    if case.sorted_segments:
        divisors = to_tensor(inputs.divisors).reshape(shape)
        return lambda: add_up().div_(divisors)
    ids, shares = to_tensor(inputs.segment_ids).long(), to_tensor(inputs.shares)

    def run() -> Tensor:
        totals = shares.new_zeros(case.segments).scatter_add_(0, ids, shares)
        totals = totals.clamp_min_(TINY_DIVISOR).view(shape)
        return add_up().div_(totals.sqrt_() if case.reduction == "sqrtn" else totals)

    return run


def _embedding_bag(inputs: Inputs) -> Run:
    table = to_tensor(inputs.table).view(inputs.case.rows, -1)
    weights = to_tensor(inputs.weights) if inputs.case.weighted else None
    rows, offsets = to_tensor(inputs.rows), to_tensor(inputs.offsets)
    # What embedding_bag(mode="sum") comes to, without the checks that it makes in Python.
    bag = partial(torch.embedding_bag, table, rows, offsets, False, 0, False, weights, True)
    return _divided(inputs, lambda: bag()[0], (-1, 1))


def _sparse(inputs: Inputs) -> Run:
    case, table = inputs.case, to_tensor(inputs.table)
    if case.result_dtype != case.value_dtype or case.value_dtype.kind in "iu":
        raise TypeError("a sparse product takes floats")
    weights = to_tensor(inputs.weights) if case.weighted else table.new_ones(case.count)
    matrix = torch.sparse_csr_tensor(
        to_tensor(inputs.offsets), to_tensor(inputs.rows), weights, (case.segments, case.rows)
    )
    return _divided(inputs, lambda: matrix @ table, case.divisor_shape)


def _select_and_add(inputs: Inputs, expand: bool) -> Run:
    case, table, rows = inputs.case, to_tensor(inputs.table), to_tensor(inputs.rows)
    ids = _expanded(inputs.segment_ids, inputs) if expand else to_tensor(inputs.segment_ids).long()
    add = Tensor.scatter_add_ if expand else Tensor.index_add_
    weights = to_tensor(inputs.per_row(inputs.weights)) if case.weighted else None
    dtype = getattr(torch, case.result_dtype.name)
    summed = torch.int64 if dtype == torch.uint64 else dtype
    select = _returning(
        partial(_signed(table).index_select, 0, rows), _signed(table).dtype, table.dtype
    )

    def add_up() -> Tensor:
        terms = select().to(summed)
        if weights is not None:
            terms.mul_(weights)
        return add(terms.new_zeros((case.segments, *case.row_shape)), 0, ids, terms)

    return _returning(_divided(inputs, add_up, case.divisor_shape), summed, dtype)


def _select(inputs: Inputs, select: Callable[..., Tensor], index: Tensor) -> Run:
    given = to_tensor(inputs.table)
    table = _signed(given)
    out = {"out": _signed(to_tensor(inputs.out))} if inputs.case.in_place else {}
    return _returning(partial(select, table, 0, index, **out), table.dtype, given.dtype)


def _index_select(inputs: Inputs) -> Run:
    return _select(inputs, torch.index_select, to_tensor(inputs.wide_rows))


def _gather(inputs: Inputs) -> Run:
    return _select(inputs, torch.gather, _expanded(inputs.wide_rows, inputs))


def _index(inputs: Inputs) -> Run:
    data = to_tensor(inputs.table.reshape(inputs.case.shape))
    return partial(data.__getitem__, tuple(map(to_tensor, inputs.columns)))
