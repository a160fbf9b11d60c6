"""The table of operators: their parameters, and the plain strew call that computes each.

An operator's arguments are always its values, which may have gradients, then its indices, then its
options. Operators with the same parameters make a family.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from strew._core import Settings, direct, settings
from strew._planning import _in_force
from strew.torch._indices import GroupIds, cells_of, ids_of, revive

Kernel = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Family:
    values: tuple[str, ...]
    indices: tuple[str, ...]
    options: tuple[str, ...]


SEGMENT = Family(("data",), ("segment_ids",), ("num_segments", "axis", "bounds", "fill"))
SPARSE = Family(("data", "weights"), ("indices", "segment_ids"), ("num_segments", "bounds", "fill"))
GATHER = Family(("data",), ("indices",), ("axis", "bounds", "fill"))
GATHER_ND = Family(("data",), ("indices",), ("batch_dims", "bounds", "fill"))
GATHER_ELEMENTS = Family(("data",), ("indices",), ("axis", "bounds", "fill"))
GATHER_DOT = Family(("a", "b"), ("a_indices", "b_indices"), ("bounds",))
INTO_ZEROS = Family(("updates",), ("indices",), ("shape", "bounds"))
SCATTER_ND = Family(("data", "updates"), ("indices",), ("bounds", "use_locking"))
SCATTER_ELEMENTS = Family(("data", "updates"), ("indices",), ("axis", "bounds"))


class Operator:
    """`kernel` takes the arguments in order, and then `out` if the plain operator has one."""

    # The operator that also returns positions, which the gradient of a max or a min needs.
    with_arg: Any = None
    # Set by _derivatives and _registration.
    derivative: Any
    registered: Any

    def __init__(
        self, name: str, family: Family, reduce: str, kernel: Kernel, returns_arg: bool = False
    ) -> None:
        self.name = name
        self.family = family
        self.reduce = reduce
        self.kernel = kernel
        self.returns_arg = returns_arg
        self.parameters = family.values + family.indices + family.options
        # The values are args[:values], and the indices args[values:arrays].
        self.values = len(family.values)
        self.arrays = self.values + len(family.indices)

    def check(self, args: Sequence[Any], out: Any = None) -> None:
        """Raises what the kernel would, and writes nothing."""
        with _in_force(settings.get(Settings()).explaining(None, None)):
            self.kernel(*args, out)

    def dispatch(self, args: Sequence[Any]) -> Any:
        """Calls the registered operator, whose arguments end with the cells of each Groups."""
        indices = args[self.values : self.arrays]
        ids, cells = [ids_of(index) for index in indices], [cells_of(index) for index in indices]
        return self.registered(*args[: self.values], *ids, *args[self.arrays :], *cells)

    def unflatten(self, flat: Sequence[Any]) -> tuple[Any, ...]:
        """The arguments that `dispatch` was given, with GroupIds for Groups."""
        end = len(self.parameters)
        pairs = zip(flat[self.values : self.arrays], flat[end:], strict=True)
        indices = [ids if cells is None else GroupIds(ids, tuple(cells)) for ids, cells in pairs]
        return (*flat[: self.values], *indices, *flat[self.arrays : end])

    def revived(self, args: Sequence[Any]) -> list[Any]:
        """The arguments with real Groups, as the kernel takes them."""
        return [revive(arg) if isinstance(arg, GroupIds) else arg for arg in args]

    def replace(self, args: Sequence[Any], **changes: Any) -> tuple[Any, ...]:
        return tuple([changes.get(name, args[i]) for i, name in enumerate(self.parameters)])

    def __repr__(self) -> str:
        return f"strew::{self.name}"


OPERATORS: list[Operator] = []


def _define(
    name: str, family: Family, reduce: str, bind: Callable[[str, bool], Kernel]
) -> Operator:
    operator = Operator(name, family, reduce, bind(reduce, False))
    OPERATORS.append(operator)
    if reduce in ("max", "min"):
        operator.with_arg = Operator(f"{name}_with_arg", family, reduce, bind(reduce, True), True)
        OPERATORS.append(operator.with_arg)
    return operator


# The kernels spell out their arguments, as *args and **kwargs would cost a tenth of a small call.


def _segment(reduce: str, return_arg: bool) -> Kernel:
    plain = getattr(direct, f"segment_{reduce}")
    if reduce in ("max", "min"):
        return lambda data, ids, count, axis, bounds, fill, out=None: plain(
            data, ids, count, axis=axis, out=out, bounds=bounds, fill=fill, return_arg=return_arg
        )
    return lambda data, ids, count, axis, bounds, fill, out=None: plain(
        data, ids, count, axis=axis, out=out, bounds=bounds
    )


def _sparse(reduce: str, return_arg: bool) -> Kernel:
    plain = getattr(direct, f"sparse_segment_{reduce}")
    if reduce in ("max", "min"):
        return lambda data, weights, indices, ids, count, bounds, fill, out=None: plain(
            data, indices, ids, count, out=out, bounds=bounds, fill=fill, return_arg=return_arg
        )
    return lambda data, weights, indices, ids, count, bounds, fill, out=None: plain(
        data, indices, ids, count, weights=weights, out=out, bounds=bounds
    )


def _scatter_nd(reduce: str, return_arg: bool) -> Kernel:
    plain = getattr(direct, f"scatter_nd_{reduce}")
    if return_arg:
        return lambda data, updates, indices, bounds, lock, out=None: plain(
            data, indices, updates, out=out, bounds=bounds, use_locking=lock, return_arg=True
        )
    return lambda data, updates, indices, bounds, lock, out=None: plain(
        data, indices, updates, out=out, bounds=bounds, use_locking=lock
    )


def _scatter_elements(reduce: str, arg: bool) -> Kernel:
    return lambda data, updates, indices, axis, bounds, out=None: direct.scatter_elements(
        data, indices, updates, axis=axis, reduce=reduce, out=out, bounds=bounds, return_arg=arg
    )


def _gather(plain: Kernel) -> Kernel:
    return lambda data, indices, axis, bounds, fill, out=None: plain(
        data, indices, axis=axis, out=out, bounds=bounds, fill=fill
    )


def _single(name: str, family: Family, reduce: str, kernel: Kernel) -> Operator:
    return _define(name, family, reduce, lambda *_: kernel)


_SCATTERS = ("add", "sub", "mul", "update", "max", "min")

segment = {
    reduce: _define(f"segment_{reduce}", SEGMENT, reduce, _segment)
    for reduce in ("sum", "mean", "prod", "max", "min", "softmax", "logsumexp")
}
sparse_segment = {
    reduce: _define(f"sparse_segment_{reduce}", SPARSE, reduce, _sparse)
    for reduce in ("sum", "mean", "sqrtn", "max", "min")
}
scatter_nd = {
    reduce: _define(f"scatter_nd_{reduce}", SCATTER_ND, reduce, _scatter_nd) for reduce in _SCATTERS
}
scatter_elements = {
    reduce: _define(f"scatter_elements_{reduce}", SCATTER_ELEMENTS, reduce, _scatter_elements)
    for reduce in _SCATTERS
}
into_zeros = _single(
    "scatter_nd",
    INTO_ZEROS,
    "sum",
    lambda updates, indices, shape, bounds, out=None: direct.scatter_nd(
        indices, updates, shape, bounds=bounds
    ),
)
gather = _single("gather", GATHER, "gather", _gather(direct.gather))
gather_elements = _single(
    "gather_elements", GATHER_ELEMENTS, "gather", _gather(direct.gather_elements)
)
gather_nd = _single(
    "gather_nd",
    GATHER_ND,
    "gather",
    lambda data, indices, batch_dims, bounds, fill, out=None: direct.gather_nd(
        data, indices, batch_dims=batch_dims, out=out, bounds=bounds, fill=fill
    ),
)
gather_dot = _single(
    "gather_dot",
    GATHER_DOT,
    "dot",
    lambda a, b, a_indices, b_indices, bounds, out=None: direct.gather_dot(
        a, a_indices, b, b_indices, bounds=bounds
    ),
)
