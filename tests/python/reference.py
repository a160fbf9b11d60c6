"""docs/semantics.md in plain NumPy, for valid input. It shares no code with strew."""

import math

import numpy as np

RUN = 256


def is_half(dtype):
    return np.dtype(dtype).name in ("float16", "bfloat16")


def is_real_float(dtype):
    return is_half(dtype) or np.dtype(dtype).kind == "f"


def accumulator(dtype):
    return np.dtype(np.float32 if is_half(dtype) else dtype)


def fold_in_runs(ufunc, start, terms):
    """The run rule. `accumulate`, unlike `reduce`, works strictly left to right."""

    def fold(run):
        return ufunc.accumulate(run, dtype=terms.dtype)[-1]

    first = np.concatenate([np.asarray(start, terms.dtype)[None], terms[:RUN]])
    totals = [fold(first)] + [fold(terms[i : i + RUN]) for i in range(RUN, len(terms), RUN)]
    while len(totals) > 1:
        totals = [fold(np.stack(totals[i : i + RUN])) for i in range(0, len(totals), RUN)]
    return totals[0]


def extreme(reduction, values):
    """IEEE 754-2019 maximum or minimum along axis 0."""
    result = values.max(axis=0) if reduction == "max" else values.min(axis=0)
    if values.dtype.kind != "f":
        return result
    negative = np.signbit(values) | (values != 0) if reduction == "max" else np.signbit(values)
    negative_zero = negative.all(axis=0) if reduction == "max" else negative.any(axis=0)
    return np.where(result == 0, np.where(negative_zero, -0.0, 0.0), result)


def fold_row(reduction, start, terms):
    if reduction == "update":
        return terms[-1]
    start, terms = start.astype(accumulator(start.dtype)), terms.astype(accumulator(terms.dtype))
    if reduction in ("max", "min"):
        return extreme(reduction, np.concatenate([start[None], terms]))
    ufunc = np.multiply if reduction == "mul" else np.add
    return fold_in_runs(ufunc, start, -terms if reduction == "sub" else terms)


def rows_of(tuples, sizes, bounds):
    """The flat row that each index tuple names, or -1 if it is dropped."""
    rows = np.zeros(len(tuples), np.int64)
    valid = np.ones(len(tuples), bool)
    for coordinates, size in zip(tuples.astype(np.int64).T, sizes, strict=True):
        if bounds == "wrap":
            coordinates = np.where(coordinates < 0, coordinates + size, coordinates)
        valid &= (coordinates >= 0) & (coordinates < size)
        rows = rows * size + coordinates
    assert bounds == "drop" or valid.all()
    return np.where(valid, rows, -1)


def groups_of(rows):
    """Each row that occurs, with its entries in input order."""
    order = np.argsort(rows, kind="stable")
    keys, starts = np.unique(rows[order], return_index=True)
    pairs = zip(keys, np.split(order, starts[1:]), strict=False)
    return [(row, entries) for row, entries in pairs if row >= 0]


def as_tuples(indices):
    return indices.reshape(math.prod(indices.shape[:-1]), indices.shape[-1])


@np.errstate(all="ignore")
def scatter(reduction, data, indices, updates, bounds="raise"):
    depth = indices.shape[-1]
    rows = rows_of(as_tuples(indices), data.shape[:depth], bounds)
    width = math.prod(data.shape[depth:])
    table = data.reshape(math.prod(data.shape[:depth]), width).copy()
    updates = np.broadcast_to(updates, indices.shape[:-1] + data.shape[depth:])
    updates = updates.reshape(len(rows), width)
    for row, entries in groups_of(rows):
        table[row] = fold_row(reduction, table[row], updates[entries])
    return table.reshape(data.shape)


def gather_nd(data, indices, batch_dims=0, bounds="raise", fill=0):
    indexed = batch_dims + indices.shape[-1]
    result = np.full(indices.shape[:-1] + data.shape[indexed:], fill, data.dtype)
    for entry in np.ndindex(indices.shape[:-1]):
        if rows_of(indices[entry][None], data.shape[batch_dims:indexed], bounds)[0] >= 0:
            result[entry] = data[entry[:batch_dims] + tuple(int(i) for i in indices[entry])]
    return result


def segment_dtype(reduction, dtype):
    if is_real_float(dtype) or dtype.kind == "c":
        return dtype
    if reduction == "mean":
        return np.dtype(np.float64)
    return np.dtype(np.uint64 if dtype.kind == "u" else np.int64)


@np.errstate(all="ignore")
def sparse_segment(reduction, data, indices, ids, num_segments=None, weights=None, bounds="raise"):
    if num_segments is None:
        num_segments = max([-1, *ids.tolist()]) + 1
    sources = rows_of(indices[:, None], [len(data)], bounds)
    targets = np.where(sources < 0, -1, rows_of(ids[:, None], [num_segments], bounds))
    result = np.zeros((num_segments, *data.shape[1:]), segment_dtype(reduction, data.dtype))
    wide = accumulator(result.dtype)

    def total(terms):
        return fold_in_runs(np.add, np.zeros(terms.shape[1:], wide), terms)

    for segment, entries in groups_of(targets):
        terms = data[sources[entries]].astype(wide)
        divisor = wide.type(len(entries))
        if weights is not None:
            factors = weights[entries].astype(wide)
            factors = factors.reshape(factors.shape + (1,) * (data.ndim - weights.ndim))
            terms = terms * factors
            divisor = total(factors * factors if reduction == "sqrtn" else factors)
        if reduction == "sum":
            result[segment] = total(terms)
        else:
            divisor = np.sqrt(divisor) if reduction == "sqrtn" else divisor
            result[segment] = np.where(divisor == 0, wide.type(0), total(terms) / divisor)
    return result
