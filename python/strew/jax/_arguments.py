"""What users pass, as JAX arrays and static values. The native query checks how they fit."""

import numbers
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from strew._core import xla
from strew._groups import Groups
from strew.jax._primitive import BOUNDS, FILL, Op

_INT64 = np.iinfo(np.int64)


def _is_traced(array: Any) -> bool:
    return isinstance(array, jax.core.Tracer)


def _is_literal(value: Any) -> bool:
    literals = (int, float, complex, list, tuple, range)
    return isinstance(value, literals) and not isinstance(value, np.generic)


@dataclass(frozen=True)
class Arguments:
    """Reads those of one call."""

    operator: str
    bounds: str
    out: object = None

    def __post_init__(self) -> None:
        if self.bounds not in BOUNDS:
            raise ValueError(
                f"{self.operator}: bounds is {self.bounds!r}, but must be 'raise', 'wrap' or 'drop'"
            )
        if self.out is not None:
            raise ValueError(
                f"{self.operator}: JAX arrays are immutable; omit out and use the result. "
                "A scatter updates its table in place if that is donated"
            )

    def values(self, array: Any, name: str, like: Any = None) -> Any:
        """Python numbers, traced or not, take the dtype of `like`."""
        if like is not None and _is_literal(array):
            return jnp.asarray(xla.values(array, like.dtype, self.operator, name).view(like.dtype))
        array = jnp.asarray(array if isinstance(array, jax.Array) else self._on_host(array, name))
        if like is not None and array.weak_type and jnp.issubdtype(like.dtype, jnp.inexact):
            return array.astype(jnp.result_type(like, array))
        return array

    def indices(self, array: Any, name: str) -> Any:
        """As int32 or int64. An index is never cut down to one that is in bounds."""
        if _is_literal(array):
            array = xla.indices(array, self.bounds, self.operator, name)
        elif not isinstance(array, jax.Array):
            array = self._on_host(array, name)
        if not jnp.issubdtype(array.dtype, jnp.integer):
            raise TypeError(f"{self.operator}: {name} has dtype {array.dtype}, but must be integer")
        widest = jax.dtypes.canonicalize_dtype(np.int64)
        if np.can_cast(array.dtype, widest):
            return jnp.asarray(array, np.promote_types(array.dtype, np.int32))
        given, limits = np.iinfo(array.dtype), np.iinfo(widest)
        low, high = (array.dtype.type(each) for each in (max(given.min, limits.min), limits.max))
        if _is_traced(array):
            return array.clip(low, high).astype(widest)
        array = np.asarray(array)
        if self.bounds != "drop" and (beyond := np.argwhere((array < low) | (array > high))).size:
            place = beyond[0].tolist()
            raise IndexError(
                f"{self.operator}: {name}{place} is {array[tuple(place)]}, "
                f"which JAX's {widest} cannot hold"
            )
        return jnp.asarray(array.clip(low, high).astype(widest))

    def static(self, value: Any, name: str) -> int:
        try:
            number = operator.index(value)
        except TypeError as error:
            hint = ", since shapes are static in JAX" * _is_traced(value)
            message = f"{self.operator}: {name} must be a Python integer{hint}, not {value!r}"
            raise TypeError(message) from error
        if not _INT64.min <= number <= _INT64.max:
            raise ValueError(f"{self.operator}: {name} is {number}, which overflows")
        return number

    def shape(self, value: Any) -> tuple[int, ...]:
        has_axes = isinstance(value, Iterable) and getattr(value, "ndim", None) != 0
        sizes = value if has_axes else [value]
        shape = tuple(self.static(size, "shape") for size in sizes)
        if min(shape, default=0) < 0:
            raise ValueError(f"{self.operator}: shape is {shape}, but no size may be negative")
        return shape

    def axis(self, value: Any, data: Any) -> int:
        axis = self.static(value, "axis")
        if not -data.ndim <= axis < data.ndim:
            raise ValueError(f"{self.operator}: axis is {axis}, but data has shape {data.shape}")
        return int(axis % data.ndim)

    def fill(self, value: Any) -> bytes:
        if getattr(value, "ndim", None) == 0 and not _is_traced(value):
            value = value.item()
        if not isinstance(value, numbers.Complex):
            raise TypeError(f"{self.operator}: fill must be a Python number, not {value!r}")
        if isinstance(value, int) and _INT64.min <= value < 2**64:
            return FILL.pack(0, 0, min(value, 0), max(value, 0))
        return FILL.pack(value.real, value.imag, 0, 0)

    def segments(self, ids: Any, num_segments: Any) -> tuple[int, ...]:
        """The axes that the segments take up in the result."""
        count = None if num_segments is None else self.static(num_segments, "num_segments")
        if isinstance(ids, Groups):
            if count not in (None, ids.num_segments):
                raise ValueError(
                    f"{self.operator}: num_segments is {count}, but segment_ids is a Groups of "
                    f"{ids.num_segments} segments"
                )
            return ids.shape
        if count is not None:
            return (count,)
        if _is_traced(ids) or self.bounds == "wrap":
            reason = "segment_ids is traced" if _is_traced(ids) else "bounds is 'wrap'"
            raise ValueError(f"{self.operator}: num_segments must be given, since {reason}")
        known = np.asarray(ids)
        # Ids of any other dtype are refused where they are read.
        return (max(0, int(known.max()) + 1) if known.size and known.dtype.kind in "iu" else 0,)

    def ids(self, given: Any, name: str) -> Any:
        """Indices, or the segments of a Groups with -1 for each entry that it has dropped."""
        return self.indices(_ids_of(given) if isinstance(given, Groups) else given, name)

    def policy(self, *given: Any) -> str:
        """The bounds for a call with these indices: a Groups has applied its own already."""
        drops = any(isinstance(each, Groups) and (_ids_of(each) < 0).any() for each in given)
        return "drop" if drops else self.bounds

    def checked(self, given: Any, name: str, size: int, policy: str) -> Any:
        """Indices into `size` rows, that keep the call's bounds when it runs under `policy`."""
        indices = self.ids(given, name)
        if policy == self.bounds or isinstance(given, Groups):
            return indices
        return Op("gather", bounds=self.bounds)(jnp.arange(size), indices)

    def rows(self, table: Any, given: Any, axis: int = 0) -> Any:
        """The table, with the axes that a Groups indexes as one."""
        if not isinstance(given, Groups):
            return table
        self._check_fit(given, table.shape, axis)
        end = axis + len(given.shape)
        if end == axis + 1:
            return table
        return table.reshape(*table.shape[:axis], given.num_segments, *table.shape[end:])

    def coordinates(self, given: Any, shape: tuple[int, ...]) -> Any:
        if not isinstance(given, Groups):
            return self.indices(given, "indices")
        self._check_fit(given, shape, 0)
        ids = _ids_of(given)
        cells = np.full((len(ids), len(given.shape)), -1)
        cells[ids >= 0] = np.transpose(np.unravel_index(ids[ids >= 0], given.shape))
        return self.indices(cells, "indices")

    def _check_fit(self, groups: Groups, shape: tuple[int, ...], axis: int) -> None:
        sizes = shape[axis : axis + len(groups.shape)]
        may_be_shorter = len(sizes) == len(groups.shape) == 1 and not groups.compact
        if not (groups.shape <= sizes if may_be_shorter else groups.shape == sizes):
            raise ValueError(
                f"{self.operator}: a Groups whose segments have shape {groups.shape} cannot index "
                f"an array of shape {shape} from axis {axis}"
            )

    def _on_host(self, array: Any, name: str) -> Any:
        if isinstance(array, np.ma.MaskedArray):
            raise TypeError(f"{self.operator}: {name} is a masked array, whose mask would be lost")
        array = np.asarray(array)
        return array.astype(array.dtype.newbyteorder("="), copy=False)


def _ids_of(groups: Groups) -> Any:
    with jax.ensure_compile_time_eval():
        return np.asarray(groups.to("cpu").ids)
