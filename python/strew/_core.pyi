from collections.abc import Iterable
from contextvars import ContextVar
from types import ModuleType
from typing import (
    Any,
    Literal,
    Protocol,
    SupportsIndex,
    TypeAlias,
    TypeVar,
    final,
    overload,
    type_check_only,
)

import numpy as np
from numpy.typing import ArrayLike, NDArray

from strew._groups import Groups
from strew._libraries import Library

@type_check_only
class _SupportsDLPack(Protocol):
    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...

_Input: TypeAlias = ArrayLike | _SupportsDLPack
_Indices: TypeAlias = _Input | Groups
_Reduce: TypeAlias = Literal["update", "add", "sub", "mul", "max", "min"]
_Bounds: TypeAlias = Literal["raise", "wrap", "drop"]
_Shape: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
_Fill: TypeAlias = complex | np.generic
_Array = TypeVar("_Array", bound=_SupportsDLPack)
_Scalar = TypeVar("_Scalar", bound=np.generic)

__version__: str
STRATEGIES: tuple[str, ...]

# In each set of overloads the result is `out`, else a NumPy array for NumPy data, else an array
# of the type of `data`, else a NumPy array.

@overload
def scatter_nd(
    indices: _Indices, updates: NDArray[_Scalar], shape: _Shape, *, bounds: _Bounds = "raise"
) -> NDArray[_Scalar]: ...
@overload
def scatter_nd(
    indices: _Indices, updates: _Array, shape: _Shape, *, bounds: _Bounds = "raise"
) -> _Array: ...
@overload
def scatter_nd(
    indices: _Indices, updates: ArrayLike, shape: _Shape, *, bounds: _Bounds = "raise"
) -> NDArray[Any]: ...

@type_check_only
class _Scatter(Protocol):
    __name__: str
    @overload
    def __call__(
        self,
        data: _Input,
        indices: _Indices,
        updates: _Input,
        *,
        out: _Array,
        bounds: _Bounds = "raise",
        use_locking: bool = False,
    ) -> _Array: ...
    @overload
    def __call__(
        self,
        data: _Array,
        indices: _Indices,
        updates: _Input,
        *,
        out: None = None,
        bounds: _Bounds = "raise",
        use_locking: bool = False,
    ) -> _Array: ...
    @overload
    def __call__(
        self,
        data: ArrayLike,
        indices: _Indices,
        updates: _Input,
        *,
        out: None = None,
        bounds: _Bounds = "raise",
        use_locking: bool = False,
    ) -> NDArray[Any]: ...

scatter_nd_add: _Scatter
scatter_nd_sub: _Scatter
scatter_nd_mul: _Scatter
scatter_nd_update: _Scatter

@overload
def gather_nd(
    data: _Input,
    indices: _Indices,
    *,
    batch_dims: SupportsIndex = 0,
    out: _Array,
    bounds: _Bounds = "raise",
    fill: _Fill = 0,
) -> _Array: ...
@overload
def gather_nd(
    data: NDArray[_Scalar],
    indices: _Indices,
    *,
    batch_dims: SupportsIndex = 0,
    out: None = None,
    bounds: _Bounds = "raise",
    fill: _Fill = 0,
) -> NDArray[_Scalar]: ...
@overload
def gather_nd(
    data: _Array,
    indices: _Indices,
    *,
    batch_dims: SupportsIndex = 0,
    out: None = None,
    bounds: _Bounds = "raise",
    fill: _Fill = 0,
) -> _Array: ...
@overload
def gather_nd(
    data: ArrayLike,
    indices: _Indices,
    *,
    batch_dims: SupportsIndex = 0,
    out: None = None,
    bounds: _Bounds = "raise",
    fill: _Fill = 0,
) -> NDArray[Any]: ...

@type_check_only
class _SparseSegment(Protocol):
    __name__: str
    @overload
    def __call__(
        self,
        data: _Input,
        indices: _Indices,
        segment_ids: _Indices,
        num_segments: SupportsIndex | None = None,
        *,
        weights: _Input | None = None,
        out: _Array,
        bounds: _Bounds = "raise",
    ) -> _Array: ...
    @overload
    def __call__(
        self,
        data: NDArray[Any],
        indices: _Indices,
        segment_ids: _Indices,
        num_segments: SupportsIndex | None = None,
        *,
        weights: _Input | None = None,
        out: None = None,
        bounds: _Bounds = "raise",
    ) -> NDArray[Any]: ...
    @overload
    def __call__(
        self,
        data: _Array,
        indices: _Indices,
        segment_ids: _Indices,
        num_segments: SupportsIndex | None = None,
        *,
        weights: _Input | None = None,
        out: None = None,
        bounds: _Bounds = "raise",
    ) -> _Array: ...
    @overload
    def __call__(
        self,
        data: ArrayLike,
        indices: _Indices,
        segment_ids: _Indices,
        num_segments: SupportsIndex | None = None,
        *,
        weights: _Input | None = None,
        out: None = None,
        bounds: _Bounds = "raise",
    ) -> NDArray[Any]: ...

sparse_segment_sum: _SparseSegment
sparse_segment_mean: _SparseSegment
sparse_segment_sqrtn: _SparseSegment

@type_check_only
class _ScatterExtreme(Protocol):
    __name__: str
    @overload
    def __call__(
        self,
        data: _Input,
        indices: _Indices,
        updates: _Input,
        *,
        out: _Array,
        bounds: _Bounds = "raise",
        use_locking: bool = False,
        return_arg: Literal[False] = False,
    ) -> _Array: ...
    @overload
    def __call__(
        self,
        data: NDArray[Any],
        indices: _Indices,
        updates: _Input,
        *,
        out: None = None,
        bounds: _Bounds = "raise",
        use_locking: bool = False,
        return_arg: Literal[False] = False,
    ) -> NDArray[Any]: ...
    @overload
    def __call__(
        self,
        data: _Array,
        indices: _Indices,
        updates: _Input,
        *,
        out: None = None,
        bounds: _Bounds = "raise",
        use_locking: bool = False,
        return_arg: Literal[False] = False,
    ) -> _Array: ...
    @overload
    def __call__(
        self,
        data: ArrayLike,
        indices: _Indices,
        updates: _Input,
        *,
        out: None = None,
        bounds: _Bounds = "raise",
        use_locking: bool = False,
        return_arg: Literal[False] = False,
    ) -> NDArray[Any]: ...
    @overload
    def __call__(
        self,
        data: _Input,
        indices: _Indices,
        updates: _Input,
        *,
        out: _Input | None = None,
        bounds: _Bounds = "raise",
        use_locking: bool = False,
        return_arg: Literal[True],
    ) -> tuple[Any, Any]: ...
    @overload
    def __call__(
        self,
        data: _Input,
        indices: _Indices,
        updates: _Input,
        *,
        out: _Input | None = None,
        bounds: _Bounds = "raise",
        use_locking: bool = False,
        return_arg: bool,
    ) -> Any: ...

scatter_nd_max: _ScatterExtreme
scatter_nd_min: _ScatterExtreme

@type_check_only
class _ScatterElements(Protocol):
    __name__: str
    @overload
    def __call__(
        self,
        data: _Input,
        indices: _Indices,
        updates: _Input,
        *,
        axis: SupportsIndex = 0,
        reduce: _Reduce = "update",
        out: _Array,
        bounds: _Bounds = "raise",
        return_arg: Literal[False] = False,
    ) -> _Array: ...
    @overload
    def __call__(
        self,
        data: NDArray[Any],
        indices: _Indices,
        updates: _Input,
        *,
        axis: SupportsIndex = 0,
        reduce: _Reduce = "update",
        out: None = None,
        bounds: _Bounds = "raise",
        return_arg: Literal[False] = False,
    ) -> NDArray[Any]: ...
    @overload
    def __call__(
        self,
        data: _Array,
        indices: _Indices,
        updates: _Input,
        *,
        axis: SupportsIndex = 0,
        reduce: _Reduce = "update",
        out: None = None,
        bounds: _Bounds = "raise",
        return_arg: Literal[False] = False,
    ) -> _Array: ...
    @overload
    def __call__(
        self,
        data: ArrayLike,
        indices: _Indices,
        updates: _Input,
        *,
        axis: SupportsIndex = 0,
        reduce: _Reduce = "update",
        out: None = None,
        bounds: _Bounds = "raise",
        return_arg: Literal[False] = False,
    ) -> NDArray[Any]: ...
    @overload
    def __call__(
        self,
        data: _Input,
        indices: _Indices,
        updates: _Input,
        *,
        axis: SupportsIndex = 0,
        reduce: _Reduce = "update",
        out: _Input | None = None,
        bounds: _Bounds = "raise",
        return_arg: Literal[True],
    ) -> tuple[Any, Any]: ...
    @overload
    def __call__(
        self,
        data: _Input,
        indices: _Indices,
        updates: _Input,
        *,
        axis: SupportsIndex = 0,
        reduce: _Reduce = "update",
        out: _Input | None = None,
        bounds: _Bounds = "raise",
        return_arg: bool,
    ) -> Any: ...

scatter_elements: _ScatterElements

@type_check_only
class _Gather(Protocol):
    __name__: str
    @overload
    def __call__(
        self,
        data: _Input,
        indices: _Indices,
        *,
        axis: SupportsIndex = 0,
        out: _Array,
        bounds: _Bounds = "raise",
        fill: _Fill = 0,
    ) -> _Array: ...
    @overload
    def __call__(
        self,
        data: NDArray[Any],
        indices: _Indices,
        *,
        axis: SupportsIndex = 0,
        out: None = None,
        bounds: _Bounds = "raise",
        fill: _Fill = 0,
    ) -> NDArray[Any]: ...
    @overload
    def __call__(
        self,
        data: _Array,
        indices: _Indices,
        *,
        axis: SupportsIndex = 0,
        out: None = None,
        bounds: _Bounds = "raise",
        fill: _Fill = 0,
    ) -> _Array: ...
    @overload
    def __call__(
        self,
        data: ArrayLike,
        indices: _Indices,
        *,
        axis: SupportsIndex = 0,
        out: None = None,
        bounds: _Bounds = "raise",
        fill: _Fill = 0,
    ) -> NDArray[Any]: ...

gather: _Gather
gather_elements: _Gather

@type_check_only
class _GatherDot(Protocol):
    __name__: str
    @overload
    def __call__(
        self,
        a: NDArray[Any],
        a_indices: _Indices,
        b: _Input,
        b_indices: _Indices,
        *,
        bounds: _Bounds = "raise",
    ) -> NDArray[Any]: ...
    @overload
    def __call__(
        self,
        a: _Array,
        a_indices: _Indices,
        b: _Input,
        b_indices: _Indices,
        *,
        bounds: _Bounds = "raise",
    ) -> _Array: ...
    @overload
    def __call__(
        self,
        a: ArrayLike,
        a_indices: _Indices,
        b: _Input,
        b_indices: _Indices,
        *,
        bounds: _Bounds = "raise",
    ) -> NDArray[Any]: ...

gather_dot: _GatherDot

@type_check_only
class _Segment(Protocol):
    __name__: str
    @overload
    def __call__(
        self,
        data: _Input,
        segment_ids: _Indices,
        num_segments: SupportsIndex | None = None,
        *,
        axis: SupportsIndex = 0,
        out: _Array,
        bounds: _Bounds = "raise",
    ) -> _Array: ...
    @overload
    def __call__(
        self,
        data: NDArray[Any],
        segment_ids: _Indices,
        num_segments: SupportsIndex | None = None,
        *,
        axis: SupportsIndex = 0,
        out: None = None,
        bounds: _Bounds = "raise",
    ) -> NDArray[Any]: ...
    @overload
    def __call__(
        self,
        data: _Array,
        segment_ids: _Indices,
        num_segments: SupportsIndex | None = None,
        *,
        axis: SupportsIndex = 0,
        out: None = None,
        bounds: _Bounds = "raise",
    ) -> _Array: ...
    @overload
    def __call__(
        self,
        data: ArrayLike,
        segment_ids: _Indices,
        num_segments: SupportsIndex | None = None,
        *,
        axis: SupportsIndex = 0,
        out: None = None,
        bounds: _Bounds = "raise",
    ) -> NDArray[Any]: ...

segment_sum: _Segment
segment_mean: _Segment
segment_prod: _Segment
segment_softmax: _Segment
segment_logsumexp: _Segment

@type_check_only
class _SegmentExtreme(Protocol):
    __name__: str
    @overload
    def __call__(
        self,
        data: _Input,
        segment_ids: _Indices,
        num_segments: SupportsIndex | None = None,
        *,
        axis: SupportsIndex = 0,
        out: _Array,
        bounds: _Bounds = "raise",
        fill: _Fill = 0,
        return_arg: Literal[False] = False,
    ) -> _Array: ...
    @overload
    def __call__(
        self,
        data: NDArray[Any],
        segment_ids: _Indices,
        num_segments: SupportsIndex | None = None,
        *,
        axis: SupportsIndex = 0,
        out: None = None,
        bounds: _Bounds = "raise",
        fill: _Fill = 0,
        return_arg: Literal[False] = False,
    ) -> NDArray[Any]: ...
    @overload
    def __call__(
        self,
        data: _Array,
        segment_ids: _Indices,
        num_segments: SupportsIndex | None = None,
        *,
        axis: SupportsIndex = 0,
        out: None = None,
        bounds: _Bounds = "raise",
        fill: _Fill = 0,
        return_arg: Literal[False] = False,
    ) -> _Array: ...
    @overload
    def __call__(
        self,
        data: ArrayLike,
        segment_ids: _Indices,
        num_segments: SupportsIndex | None = None,
        *,
        axis: SupportsIndex = 0,
        out: None = None,
        bounds: _Bounds = "raise",
        fill: _Fill = 0,
        return_arg: Literal[False] = False,
    ) -> NDArray[Any]: ...
    @overload
    def __call__(
        self,
        data: _Input,
        segment_ids: _Indices,
        num_segments: SupportsIndex | None = None,
        *,
        axis: SupportsIndex = 0,
        out: _Input | None = None,
        bounds: _Bounds = "raise",
        fill: _Fill = 0,
        return_arg: Literal[True],
    ) -> tuple[Any, Any]: ...
    @overload
    def __call__(
        self,
        data: _Input,
        segment_ids: _Indices,
        num_segments: SupportsIndex | None = None,
        *,
        axis: SupportsIndex = 0,
        out: _Input | None = None,
        bounds: _Bounds = "raise",
        fill: _Fill = 0,
        return_arg: bool,
    ) -> Any: ...

segment_max: _SegmentExtreme
segment_min: _SegmentExtreme

@type_check_only
class _SparseSegmentExtreme(Protocol):
    __name__: str
    @overload
    def __call__(
        self,
        data: _Input,
        indices: _Indices,
        segment_ids: _Indices,
        num_segments: SupportsIndex | None = None,
        *,
        out: _Array,
        bounds: _Bounds = "raise",
        fill: _Fill = 0,
        return_arg: Literal[False] = False,
    ) -> _Array: ...
    @overload
    def __call__(
        self,
        data: NDArray[Any],
        indices: _Indices,
        segment_ids: _Indices,
        num_segments: SupportsIndex | None = None,
        *,
        out: None = None,
        bounds: _Bounds = "raise",
        fill: _Fill = 0,
        return_arg: Literal[False] = False,
    ) -> NDArray[Any]: ...
    @overload
    def __call__(
        self,
        data: _Array,
        indices: _Indices,
        segment_ids: _Indices,
        num_segments: SupportsIndex | None = None,
        *,
        out: None = None,
        bounds: _Bounds = "raise",
        fill: _Fill = 0,
        return_arg: Literal[False] = False,
    ) -> _Array: ...
    @overload
    def __call__(
        self,
        data: ArrayLike,
        indices: _Indices,
        segment_ids: _Indices,
        num_segments: SupportsIndex | None = None,
        *,
        out: None = None,
        bounds: _Bounds = "raise",
        fill: _Fill = 0,
        return_arg: Literal[False] = False,
    ) -> NDArray[Any]: ...
    @overload
    def __call__(
        self,
        data: _Input,
        indices: _Indices,
        segment_ids: _Indices,
        num_segments: SupportsIndex | None = None,
        *,
        out: _Input | None = None,
        bounds: _Bounds = "raise",
        fill: _Fill = 0,
        return_arg: Literal[True],
    ) -> tuple[Any, Any]: ...
    @overload
    def __call__(
        self,
        data: _Input,
        indices: _Indices,
        segment_ids: _Indices,
        num_segments: SupportsIndex | None = None,
        *,
        out: _Input | None = None,
        bounds: _Bounds = "raise",
        fill: _Fill = 0,
        return_arg: bool,
    ) -> Any: ...

sparse_segment_max: _SparseSegmentExtreme
sparse_segment_min: _SparseSegmentExtreme

# The same operators, which never hand a call on to strew.torch or strew.jax.
direct: ModuleType
# The custom call behind strew.jax, and its shape query.
xla: ModuleType

def get_num_threads() -> int: ...
def set_num_threads(n: int) -> None: ...
def get_isa() -> Literal["baseline", "avx2", "avx512"]: ...

@final
class NativeGroups:
    @staticmethod
    def set_wrapper(wrapper: type, /) -> None: ...
    @staticmethod
    def from_ids(
        ids: _Input, num_segments: SupportsIndex | None, compact: bool, bounds: _Bounds, /
    ) -> tuple[NativeGroups, Library]: ...
    @staticmethod
    def from_offsets(offsets: _Input, /) -> tuple[NativeGroups, Library]: ...
    @staticmethod
    def from_coords(
        indices: _Input, shape: _Shape, compact: bool, bounds: _Bounds, /
    ) -> tuple[NativeGroups, Library]: ...
    @staticmethod
    def from_parts(
        ids: _Input, shape: _Shape, keys: _Input | None, /
    ) -> tuple[NativeGroups, Library]: ...
    def sizes(self) -> tuple[int, int, tuple[int, ...], bool]: ...
    def ids(self, library: Library, /) -> Any: ...
    def share_ids(self) -> DeviceArray: ...
    def keys(self, library: Library, /) -> Any: ...
    def counts(self, library: Library, /) -> Any: ...
    def to(self, gpu: int | None, library: Library, /) -> NativeGroups: ...

@final
class DeviceArray:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> str: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...

@final
class Machine:
    def __init__(
        self,
        *,
        cores: int | None = None,
        l1_bytes: int | None = None,
        l2_bytes: int | None = None,
        l3_bytes: int | None = None,
        vector_bytes: int | None = None,
    ) -> None: ...
    @property
    def cores(self) -> int: ...
    @property
    def l1_bytes(self) -> int: ...
    @property
    def l2_bytes(self) -> int: ...
    @property
    def l3_bytes(self) -> int: ...
    @property
    def vector_bytes(self) -> int: ...

@final
class Tile:
    @property
    def worker(self) -> int: ...
    @property
    def entries(self) -> range: ...
    @property
    def rows(self) -> range: ...
    @property
    def columns(self) -> range: ...

@final
class Plan:
    @property
    def strategy(self) -> str: ...
    @property
    def rule(self) -> str: ...
    @property
    def sorts(self) -> bool: ...
    @property
    def workers(self) -> int: ...
    @property
    def entries(self) -> int: ...
    @property
    def rows(self) -> int: ...
    @property
    def columns(self) -> int: ...
    @property
    def row_parts(self) -> int: ...
    @property
    def column_parts(self) -> int: ...
    @property
    def tiles(self) -> list[Tile]: ...
    @property
    def scratch_bytes(self) -> int: ...
    def _repr_svg_(self) -> str: ...
    def _repr_html_(self) -> str: ...

@final
class Settings:
    def __init__(
        self, strategy: str | None = None, rules: str = "measured", isa: str | None = None
    ) -> None: ...
    def explaining(self, cores: int | None, machine: Machine | None) -> Settings: ...

settings: ContextVar[Settings]
