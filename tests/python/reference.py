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


def first_attaining(values, result):
    """Along axis 0, the first place that has the bits of the result, or is NaN like it."""
    values, result = (np.asarray(x).astype(accumulator(x.dtype)) for x in (values, result))
    same = values == result
    if values.dtype.kind == "f":
        same = np.where(
            np.isnan(result), np.isnan(values), same & (np.signbit(values) == np.signbit(result))
        )
    return same.argmax(axis=0)


@np.errstate(all="ignore")
def scatter_positions(reduction, data, indices, updates, bounds="raise"):
    depth = indices.shape[-1]
    rows = rows_of(as_tuples(indices), data.shape[:depth], bounds)
    shape = math.prod(data.shape[:depth]), math.prod(data.shape[depth:])
    table, result = data.reshape(shape), scatter(reduction, data, indices, updates, bounds)
    updates = np.broadcast_to(updates, indices.shape[:-1] + data.shape[depth:])
    updates = updates.reshape(len(rows), shape[1])
    positions = np.full(shape, -1)
    for row, entries in groups_of(rows):
        candidates = np.concatenate([table[row][None], updates[entries]])
        positions[row] = np.append(-1, entries)[
            first_attaining(candidates, result.reshape(shape)[row])
        ]
    return positions.reshape(data.shape)


def element_tuples(indices, axis):
    """The ND indices that element indices stand for."""
    coordinates = list(np.indices(indices.shape))
    coordinates[axis] = indices.astype(np.int64)
    return np.stack(coordinates, axis=-1)


def scatter_elements(reduction, data, indices, updates, axis=0, bounds="raise"):
    return scatter(reduction, data, element_tuples(indices, axis), updates, bounds)


def scatter_elements_positions(reduction, data, indices, updates, axis=0, bounds="raise"):
    flat = scatter_positions(reduction, data, element_tuples(indices, axis), updates, bounds)
    return np.append(np.indices(indices.shape)[axis].ravel(), -1)[flat]


def gather_elements(data, indices, axis=0, bounds="raise", fill=0):
    rows = rows_of(as_tuples(element_tuples(indices, axis)), data.shape, bounds)
    return np.append(data.ravel(), np.array([fill], data.dtype))[rows].reshape(indices.shape)


def gather(data, indices, axis=0, bounds="raise", fill=0):
    rows = rows_of(indices.reshape(-1, 1), [data.shape[axis]], bounds)
    shape = list(data.shape)
    shape[axis] = 1
    padded = np.concatenate([data, np.full(shape, fill, data.dtype)], axis)
    return np.take(padded, rows.reshape(indices.shape), axis)


@np.errstate(all="ignore")
def gather_dot(a, a_indices, b, b_indices, bounds="raise"):
    in_a, in_b = (
        rows_of(a_indices[:, None], [len(a)], bounds),
        rows_of(b_indices[:, None], [len(b)], bounds),
    )
    kept, wide = (in_a >= 0) & (in_b >= 0), accumulator(a.dtype)
    products = a[in_a[kept]].astype(wide) * b[in_b[kept]].astype(wide)
    partials = np.zeros((*products.shape[:-1], 32), wide)
    for column in range(a.shape[-1]):
        partials[..., column % 32] += products[..., column]
    while partials.shape[-1] > 1:
        partials = np.add(*np.split(partials, 2, axis=-1))
    result = np.zeros((len(kept), *a.shape[1:-1]), a.dtype)
    result[kept] = partials[..., 0]
    return result


def segment_dtype(reduction, dtype):
    if is_real_float(dtype) or dtype.kind == "c":
        return dtype
    if reduction == "mean":
        return np.dtype(np.float64)
    return np.dtype(np.uint64 if dtype.kind == "u" else np.int64)


@np.errstate(all="ignore")
def sparse_segment(reduction, data, indices, ids, num_segments=None, weights=None, bounds="raise"):
    sources = rows_of(indices[:, None], [len(data)], bounds)
    targets, num_segments = segment_rows(ids, num_segments, bounds)
    targets = np.where(sources < 0, -1, targets)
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


def segment_rows(ids, num_segments, bounds):
    if num_segments is None:
        num_segments = max([-1, *ids.tolist()]) + 1
    return rows_of(ids[:, None], [num_segments], bounds), num_segments


@np.errstate(all="ignore")
def sparse_segment_extreme(
    reduction, data, indices, ids, num_segments=None, bounds="raise", fill=0
):
    """The values, and their positions."""
    sources = rows_of(indices[:, None], [len(data)], bounds)
    targets, num_segments = segment_rows(ids, num_segments, bounds)
    values = np.full((num_segments, *data.shape[1:]), fill, data.dtype)
    positions = np.full(values.shape, -1)
    for segment, entries in groups_of(np.where(sources < 0, -1, targets)):
        terms = data[sources[entries]]
        values[segment] = extreme(reduction, terms.astype(accumulator(data.dtype)))
        positions[segment] = entries[first_attaining(terms, values[segment, ...])]
    return values, positions


def segment_extreme(reduction, data, ids, num_segments=None, axis=0, bounds="raise", fill=0):
    rows = np.moveaxis(data, axis, 0)
    pair = sparse_segment_extreme(
        reduction, rows, np.arange(len(ids)), ids, num_segments, bounds, fill
    )
    return tuple(np.moveaxis(array, 0, axis) for array in pair)


@np.errstate(all="ignore")
def segment(reduction, data, ids, num_segments=None, axis=0, bounds="raise"):
    """A sum, a mean or a product."""
    rows = np.moveaxis(data, axis, 0)
    if reduction != "prod":
        result = sparse_segment(
            reduction, rows, np.arange(len(ids)), ids, num_segments, None, bounds
        )
        return np.moveaxis(result, 0, axis)
    targets, num_segments = segment_rows(ids, num_segments, bounds)
    result = np.ones((num_segments, *rows.shape[1:]), segment_dtype(reduction, data.dtype))
    wide = accumulator(result.dtype)
    for row, entries in groups_of(targets):
        result[row] = fold_in_runs(
            np.multiply, np.ones(rows.shape[1:], wide), rows[entries].astype(wide)
        )
    return np.moveaxis(result, 0, axis)


@np.errstate(all="ignore")
def softmax_and_logsumexp(data, ids, num_segments=None, axis=0, bounds="raise"):
    """In long double. The last bits of strew's depend on its own exp and log."""
    rows = np.moveaxis(data, axis, 0).astype(np.float64).astype(np.longdouble)
    targets, num_segments = segment_rows(ids, num_segments, bounds)
    shares, logs = (
        np.zeros_like(rows),
        np.full((num_segments, *rows.shape[1:]), -np.inf, rows.dtype),
    )
    for row, entries in groups_of(targets):
        top = rows[entries].max(axis=0)
        terms = np.exp(rows[entries] - top)
        finite = np.isfinite(top)
        shares[entries] = np.where(finite, terms / terms.sum(axis=0), np.where(top < 0, 0, np.nan))
        logs[row] = np.where(finite, top + np.log(terms.sum(axis=0)), top)
    return np.moveaxis(shares, 0, axis), np.moveaxis(logs, 0, axis)
