from collections.abc import Iterable
from contextvars import ContextVar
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

@type_check_only
class _SupportsDLPack(Protocol):
    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...

_Input: TypeAlias = ArrayLike | _SupportsDLPack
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
    indices: _Input, updates: NDArray[_Scalar], shape: _Shape, *, bounds: _Bounds = "raise"
) -> NDArray[_Scalar]: ...
@overload
def scatter_nd(
    indices: _Input, updates: _Array, shape: _Shape, *, bounds: _Bounds = "raise"
) -> _Array: ...
@overload
def scatter_nd(
    indices: _Input, updates: ArrayLike, shape: _Shape, *, bounds: _Bounds = "raise"
) -> NDArray[Any]: ...

@type_check_only
class _Scatter(Protocol):
    __name__: str
    @overload
    def __call__(
        self,
        data: _Input,
        indices: _Input,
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
        indices: _Input,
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
        indices: _Input,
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
scatter_nd_max: _Scatter
scatter_nd_min: _Scatter

@overload
def gather_nd(
    data: _Input,
    indices: _Input,
    *,
    batch_dims: SupportsIndex = 0,
    out: _Array,
    bounds: _Bounds = "raise",
    fill: _Fill = 0,
) -> _Array: ...
@overload
def gather_nd(
    data: NDArray[_Scalar],
    indices: _Input,
    *,
    batch_dims: SupportsIndex = 0,
    out: None = None,
    bounds: _Bounds = "raise",
    fill: _Fill = 0,
) -> NDArray[_Scalar]: ...
@overload
def gather_nd(
    data: _Array,
    indices: _Input,
    *,
    batch_dims: SupportsIndex = 0,
    out: None = None,
    bounds: _Bounds = "raise",
    fill: _Fill = 0,
) -> _Array: ...
@overload
def gather_nd(
    data: ArrayLike,
    indices: _Input,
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
        indices: _Input,
        segment_ids: _Input,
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
        indices: _Input,
        segment_ids: _Input,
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
        indices: _Input,
        segment_ids: _Input,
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
        indices: _Input,
        segment_ids: _Input,
        num_segments: SupportsIndex | None = None,
        *,
        weights: _Input | None = None,
        out: None = None,
        bounds: _Bounds = "raise",
    ) -> NDArray[Any]: ...

sparse_segment_sum: _SparseSegment
sparse_segment_mean: _SparseSegment
sparse_segment_sqrtn: _SparseSegment

def get_num_threads() -> int: ...
def set_num_threads(n: int) -> None: ...
def get_isa() -> Literal["baseline", "avx2", "avx512"]: ...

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
