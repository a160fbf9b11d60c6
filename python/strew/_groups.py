"""Indices that are checked and sorted once, for many calls."""

import weakref
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex, final

from strew import _core
from strew._libraries import Library, library_moved, library_of

if TYPE_CHECKING:
    from strew._core import _Input

_Bounds = Literal["raise", "wrap", "drop"]

_live: "weakref.WeakSet[Groups]" = weakref.WeakSet()
_watchers: "list[Callable[[Groups], None]]" = [_live.add]


def watch(watcher: "Callable[[Groups], None]") -> None:
    """Shows `watcher` every Groups that there is, and each later one as it is made."""
    _watchers.append(watcher)
    for groups in list(_live):
        watcher(groups)


@final
class Groups:
    """Assigns entries to segments. Every operator takes one in place of an array of indices.

    It is immutable and owns its data, so any thread may use it, and `ids` may change afterwards.
    The arrays that it hands out are copies, of the type and on the device of `ids`.

    Args:
        ids: The segment of each entry, in any order.
        num_segments: The ids lie below this. By default the largest id + 1.
        compact: Make one segment for each id that occurs. `keys` lists those ids in ascending
            order, and no cost depends on their range.
        bounds: What becomes of an id outside [0, num_segments): "raise", "wrap" or "drop". It is
            applied now, and calls do not check the ids again.
    """

    __module__ = "strew"

    _native: _core.NativeGroups  # The extension reads this.
    _library: Library
    # Plain values, which torch.compile can read.
    _size: int
    _count: int
    _shape: tuple[int, ...]
    _compact: bool
    _tensor: Any  # The ids, once strew.torch is imported.

    def __new__(
        cls,
        ids: "_Input",
        num_segments: SupportsIndex | None = None,
        *,
        compact: bool = False,
        bounds: _Bounds = "raise",
    ) -> "Groups":
        return cls._of(*_core.NativeGroups.from_ids(ids, num_segments, compact, bounds))

    @classmethod
    def from_offsets(cls, offsets: "_Input") -> "Groups":
        """Segment s has the entries from offsets[s] up to offsets[s + 1], as in a CSR matrix.

        The offsets start at 0, never decrease, and end at the number of entries.
        """
        return cls._of(*_core.NativeGroups.from_offsets(offsets))

    @classmethod
    def from_coords(
        cls,
        indices: "_Input",
        shape: SupportsIndex | Iterable[SupportsIndex],
        *,
        compact: bool = False,
        bounds: _Bounds = "raise",
    ) -> "Groups":
        """One segment for each cell of a grid, so that a reduction has shape `shape` + row.

        Args:
            indices: Of shape batch + (len(shape),). Entries count through it in row-major order.
            shape: The grid.
            compact: Make segments only of the cells that occur. `keys` has their coordinates.
            bounds: What becomes of a coordinate outside its axis: "raise", "wrap" or "drop".
        """
        return cls._of(*_core.NativeGroups.from_coords(indices, shape, compact, bounds))

    @classmethod
    def _from_parts(cls, ids: "_Input", shape: Iterable[int], keys: Any = None) -> "Groups":
        """The Groups that has these `ids`, `shape` and `keys`."""
        return cls._of(*_core.NativeGroups.from_parts(ids, shape, keys))

    @classmethod
    def _of(cls, native: _core.NativeGroups, library: Library) -> "Groups":
        self = object.__new__(cls)
        self._native, self._library = native, library
        self._size, self._count, self._shape, self._compact = native.sizes()
        for watcher in _watchers:
            watcher(self)
        return self

    def __len__(self) -> int:
        """The number of entries, dropped ones included."""
        return self._size

    @property
    def num_segments(self) -> int:
        """The number of segments, empty ones included."""
        return self._count

    @property
    def shape(self) -> tuple[int, ...]:
        """The axes that the segments take up in a result: (num_segments,), or a dense grid."""
        return self._shape

    @property
    def compact(self) -> bool:
        """Whether there are segments only for the ids that occur."""
        return self._compact

    @property
    def device(self) -> Any:
        """The device, as the arrays of its library give it."""
        return self._library.device

    @property
    def ids(self) -> Any:
        """The segment of each entry, or -1 if it was dropped: int32 if that holds them."""
        return self._native.ids(self._library)

    @property
    def counts(self) -> Any:
        """The int64 number of entries in each segment, of shape `shape`."""
        return self._native.counts(self._library)

    @property
    def keys(self) -> Any:
        """The int64 id of each segment, or a row of coordinates for each. None unless compact."""
        return self._native.keys(self._library)

    def _share_ids(self) -> _core.DeviceArray:
        """`ids` without a copy, through DLPack. The kernels trust them, so they must not change."""
        return self._native.share_ids()

    def to(self, device: Any) -> "Groups":
        """The same groups on "cpu", "cuda", "cuda:1", or a device of PyTorch, JAX or CuPy."""
        return self._in(library_moved(self._library, device, "Groups.to: device"))

    def _in(self, library: Library) -> "Groups":
        if library is self._library:
            return self
        native = self._native
        # Each copy between the CPU and a GPU goes on the stream of that GPU's library.
        if self._library.gpu is not None:
            native = native.to(None, self._library)
        if library.gpu is not None:
            native = native.to(library.gpu, library)
        return self._of(native, library)

    def __reduce__(self) -> tuple[Any, ...]:
        host = self._in(Library())
        return _unpickle, (host.ids, self._shape, host.keys, self._library.empty())

    def __copy__(self) -> "Groups":
        return self

    def __deepcopy__(self, memo: object) -> "Groups":
        return self

    def __repr__(self) -> str:
        segments = f"shape={self._shape}" if len(self._shape) != 1 else f"segments={self._count}"
        compact = ", compact" if self._compact else ""
        return f"<strew.Groups: entries={self._size}, {segments}{compact}, on {self.device}>"


def _unpickle(ids: Any, shape: tuple[int, ...], keys: Any, like: Any) -> Groups:
    """Pickles hold this name and these arguments, so both must stay.

    `like` carries the array type and the device. The others are NumPy arrays, because JAX would
    narrow 64-bit keys as it loads them.
    """
    return Groups._from_parts(ids, shape, keys)._in(library_of(like))


_core.NativeGroups.set_wrapper(Groups)
