"""How arrays from other libraries enter a call, and how results go back.

The extension reads plain NumPy arrays and PyTorch tensors itself, and comes here for the rest. No
library is imported before the caller has done so.
"""

import importlib
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strew import _cuda_driver

# DLPack's device types for CUDA and for CUDA managed memory.
_GPU_DEVICE_TYPES = (2, 13)
# DLPack's names for "do not synchronise" and for the legacy default stream.
_NO_STREAM = -1
_DEFAULT_STREAM = 1

Commit = Callable[[], object] | None


def _is_a(array: object, module: str, name: str) -> bool:
    return isinstance(array, getattr(sys.modules.get(module), name, ()))


def _speaks_dlpack(array: object) -> bool:
    # TensorFlow's own conversion also copes with variables, and with tensors on other devices.
    return (
        hasattr(array, "__dlpack__")
        and not isinstance(array, np.ndarray)
        and not _is_a(array, "tensorflow", "Tensor")
    )


def _gpu_of(array: Any) -> int | None:
    device_type, index = array.__dlpack_device__()
    return int(index) if device_type in _GPU_DEVICE_TYPES else None


class Library:
    """The library of a call's `data`: it has the stream, and gives the result its type.

    This base serves data on the CPU whose result is a NumPy array.
    """

    #: Whether the library supplies the result's memory, and on a GPU the scratch too. If not,
    #: strew does, and `adopt` wraps the result.
    allocates = True
    #: The cudaStream_t of the call.
    stream = 0
    #: The device, as the library's own arrays give it.
    device: Any = "cpu"
    #: Its number, or None for the CPU.
    gpu: int | None = None

    def on(self, gpu: int | None) -> "Library | None":
        """The same library on another device, if it has arrays there."""
        return None

    def current_gpu(self) -> int:
        return 0

    def empty(self) -> Any:
        """An array without elements, which `library_of` maps back to this library and device."""
        return None

    def owns(self, array: object) -> bool:
        """Whether the array is already in step with `stream`."""
        return False

    def allocate(self, shape: tuple[int, ...], dtype: str, zeroed: bool) -> tuple[Any, int]:
        """A new GPU array, and its address."""
        raise NotImplementedError

    def upload(self, host: NDArray[Any], dtype: str, label: str) -> Any:
        """A list or a number on the GPU. For bfloat16, `host` holds the bits."""
        raise TypeError(f"{label} must be an array on the GPU, since data is one")

    def finish(self) -> None:
        """Called once the operator has returned."""

    def adopt(self, result: Any) -> Any:
        """The library's own array for a strew.DeviceArray."""
        return result


class UnknownGpuLibrary(Library):
    """DLPack alone names no current stream, so the call runs on the default one and waits."""

    allocates = False

    def __init__(self, gpu: int | None) -> None:
        self.gpu = gpu
        self.device = f"cuda:{gpu}"

    def finish(self) -> None:
        if self.gpu is not None:
            _cuda_driver.wait_for_default_stream(self.gpu)


class Jax(UnknownGpuLibrary):
    """JAX keeps its streams to itself, and narrows 64-bit types unless it is told not to."""

    def __init__(self, device: Any) -> None:
        super().__init__(device.local_hardware_id if device.platform == "gpu" else None)
        self._jax = sys.modules["jax"]
        self.device = device

    def on(self, gpu: int | None) -> Library:
        for device in self._jax.local_devices(backend="cpu" if gpu is None else "gpu"):
            if gpu in (None, device.local_hardware_id):
                return Jax(device)
        raise ValueError(f"JAX has no GPU {gpu}")

    def empty(self) -> Any:
        return self._jax.device_put(np.empty(0, np.int32), self.device)

    def upload(self, host: NDArray[Any], dtype: str, label: str) -> Any:
        with self._jax.enable_x64(True):
            return self._jax.device_put(host.view(self._jax.numpy.dtype(dtype)), self.device)

    def adopt(self, result: Any) -> Any:
        with self._jax.enable_x64(True):
            array = self._jax.dlpack.from_dlpack(result, device=self.device)
            # strew frees GPU memory in the order of its own stream, which JAX's kernels ignore.
            return array if self.gpu is None else array.copy().block_until_ready()


class Torch(Library):
    def __init__(self, device: Any) -> None:
        self._torch = sys.modules["torch"]
        self.device = device
        self.allocates = device.type == "cuda"
        self.gpu = device.index if self.allocates else None

    def on(self, gpu: int | None) -> Library:
        return Torch(self._torch.device("cpu" if gpu is None else f"cuda:{gpu}"))

    def current_gpu(self) -> int:
        return int(self._torch.cuda.current_device())

    def empty(self) -> Any:
        return self._torch.empty(0, device=self.device)

    @property
    def stream(self) -> int:  # type: ignore[override]
        return self._torch.cuda.current_stream(self.device).cuda_stream if self.allocates else 0

    def owns(self, array: object) -> bool:
        return isinstance(array, self._torch.Tensor)

    def allocate(self, shape: tuple[int, ...], dtype: str, zeroed: bool) -> tuple[Any, int]:
        torch = self._torch
        try:
            make = torch.zeros if zeroed else torch.empty
            tensor = make(shape, dtype=getattr(torch, dtype), device=self.device)
        except torch.OutOfMemoryError as error:
            raise MemoryError(str(error)) from error
        return tensor, tensor.data_ptr()

    def upload(self, host: NDArray[Any], dtype: str, label: str) -> Any:
        tensor = self._torch.from_numpy(host).view(getattr(self._torch, dtype))
        if tensor.ndim == 0:
            # Unlike a copy from the host, a fill can be captured in a CUDA graph.
            return self._torch.full((), tensor.item(), dtype=tensor.dtype, device=self.device)
        return tensor.to(self.device)

    def adopt(self, result: Any) -> Any:
        return self._torch.from_dlpack(result)


class CuPy(Library):
    def __init__(self, device: Any) -> None:
        self._cupy = sys.modules["cupy"]
        self.device = device
        self.gpu = device.id

    @property
    def stream(self) -> int:  # type: ignore[override]
        return int(self._cupy.cuda.get_current_stream(self.gpu).ptr)

    def on(self, gpu: int | None) -> Library | None:
        return None if gpu is None else CuPy(self._cupy.cuda.Device(gpu))

    def current_gpu(self) -> int:
        return int(self._cupy.cuda.get_device_id())

    def empty(self) -> Any:
        return self.allocate((0,), "int32", False)[0]

    def owns(self, array: object) -> bool:
        return isinstance(array, self._cupy.ndarray)

    def allocate(self, shape: tuple[int, ...], dtype: str, zeroed: bool) -> tuple[Any, int]:
        with self.device:
            array = (self._cupy.zeros if zeroed else self._cupy.empty)(shape, dtype)
        return array, array.data.ptr

    def upload(self, host: NDArray[Any], dtype: str, label: str) -> Any:
        with self.device:
            # Unlike a copy from the host, a fill can be captured in a CUDA graph.
            array = self._cupy.asarray(host) if host.ndim else self._cupy.full((), host, host.dtype)
        return array.view(dtype)


def library_of(data: Any) -> Library:
    if _is_a(data, "torch", "Tensor"):
        return Torch(data.device)
    if _is_a(data, "cupy", "ndarray"):
        return CuPy(data.device)
    if _is_a(data, "jax.core", "Tracer"):
        return Library()  # `share` refuses it.
    if _is_a(data, "jax", "Array"):
        return Jax(min(data.devices(), key=lambda device: device.id))
    gpu = _gpu_of(data) if _speaks_dlpack(data) else None
    return Library() if gpu is None else UnknownGpuLibrary(gpu)


def library_moved(library: Library, device: Any, label: str) -> Library:
    """`library` on another device. If it has no arrays there, the library that named the device."""
    if _is_a(device, "jax", "Device"):
        named: Library = Jax(device)
    elif _is_a(device, "cupy.cuda", "Device"):
        named = CuPy(device)
    elif not (match := re.fullmatch(r"cpu(?::0)?|(cuda)(?::(\d{1,9}))?", str(device))):
        raise ValueError(f"{label} is {device!r}, which is neither the CPU nor a CUDA GPU")
    else:
        gpu = None if not match[1] else int(match[2] or library.current_gpu())
        named = Library() if gpu is None else UnknownGpuLibrary(gpu)
        if gpu is not None and _is_a(device, "torch", "device"):
            named = Torch(device).on(gpu)
    return library if named.gpu == library.gpu else library.on(named.gpu) or named


def _is_wrapper(tensor: Any) -> bool:
    """Whether a tensor stands for values that are not in memory of its own, as a fake one does."""
    torch = sys.modules["torch"]
    return bool(
        type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
        or torch._C._functorch.is_functorch_wrapped_tensor(tensor)
        or torch._is_functional_tensor(tensor)
    )


def _is_followed(tensor: Any) -> bool:
    """Whether autograd, a transform or a tracer must see the operators that a tensor meets."""
    torch = sys.modules["torch"]
    return bool(
        (tensor.requires_grad and torch.is_grad_enabled())
        or (hasattr(torch._C, "_is_tracing") and torch._C._is_tracing())
        or torch._C._len_torch_dispatch_stack()
        or _is_wrapper(tensor)
        or torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None
    )


def front_end_for(array: Any, operator: str) -> Any:
    """The function of strew.torch or strew.jax that must take a call with this array, or None."""
    if (_is_a(array, "torch", "Tensor") and _is_followed(array)) or _is_a(
        array, "torch.fx", "Proxy"
    ):
        return getattr(importlib.import_module("strew.torch"), operator)
    if _is_a(array, "jax.core", "Tracer"):
        return getattr(importlib.import_module("strew.jax"), operator)
    return None


def _capsule(array: Any, label: str, library: Library) -> Any:
    """A DLPack capsule, with the array's pending work ordered before the call."""
    try:
        if _is_a(array, "torch", "Tensor") and array.is_cpu:
            return sys.modules["torch"].to_dlpack(array)  # Several times quicker than the method.
        stream = None
        if _gpu_of(array) is not None:
            stream = _NO_STREAM if library.owns(array) else library.stream or _DEFAULT_STREAM
        try:
            return array.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # How DLPack detects a producer from before version 1.
            return array.__dlpack__(stream=stream)
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"{label} cannot be read through DLPack: {error}") from error


def _resolve_tensor(tensor: Any, label: str) -> Any:
    """The tensor, or a copy of it if its memory does not hold the values that it shows."""
    if _is_wrapper(tensor):
        raise TypeError(f"{label} is a fake or wrapped tensor, whose values cannot be read here")
    if tensor.device.type not in ("cpu", "cuda"):
        raise ValueError(f"{label} is on {tensor.device}, which is neither the CPU nor a CUDA GPU")
    return (tensor.detach() if tensor.requires_grad else tensor).resolve_conj().resolve_neg()


def _to_numpy(array: Any, label: str) -> NDArray[Any]:
    try:
        plain = np.asarray(array)
    except ValueError as error:
        raise ValueError(f"{label} is not an array: {error}") from error
    if plain.dtype.isnative:
        return plain
    # An axis that is broadcast is converted once, and stays broadcast. In an empty array, a stride
    # of 0 means nothing.
    kept = (slice(None if stride or plain.size == 0 else 1) for stride in plain.strides)
    distinct = plain[(..., *kept)]
    native = distinct.astype(plain.dtype.newbyteorder("="))
    return native if native.shape == plain.shape else np.broadcast_to(native, plain.shape)


def share(array: Any, label: str, library: Library) -> Any:
    """An input, as a plain NumPy array or a DLPack capsule. `label` begins each error message."""
    if _is_a(array, "torch", "Tensor"):
        return _capsule(_resolve_tensor(array, label), label, library)
    if _is_a(array, "jax.core", "Tracer"):
        raise TypeError(f"{label} is a JAX tracer; make this call outside jit, grad and vmap")
    if _is_a(array, "jax", "Array") and next(iter(array.devices())).platform == "cpu":
        return _to_numpy(array, label)  # No copy either, and quicker than DLPack.
    return _capsule(array, label, library) if _speaks_dlpack(array) else _to_numpy(array, label)


def share_out(out: Any, label: str, library: Library, use_locking: bool) -> tuple[Any, Commit]:
    """`out` as `share` gives it, and what to call after a successful write, if anything."""

    def check_before_copying(reason: str, strides: Sequence[int], item_size: int) -> None:
        """The operator will see only a copy, whose layout is always sound."""
        if use_locking:
            raise ValueError(f"{label} {reason}, so use_locking cannot protect it")
        span = item_size
        for stride, size in sorted(zip(map(abs, strides), out.shape, strict=True)):
            if size > 1 and stride < span and 0 not in out.shape:
                raise ValueError(f"{label}, of shape {tuple(out.shape)}, may overlap itself")
            span += stride * (size - 1)

    if isinstance(out, np.ndarray):
        plain = _to_numpy(out, label)
        if not out.flags.writeable:
            raise ValueError(f"{label} is read-only")
        if out.dtype.isnative:
            return plain, None
        check_before_copying("is not in native byte order", out.strides, out.itemsize)
        return plain, lambda: np.copyto(out, plain)

    if _is_a(out, "torch", "Tensor"):
        resolved = _resolve_tensor(out, label)
        capsule = _capsule(resolved, label, library)
        if not (out.is_conj() or out.is_neg()):
            return capsule, lambda: sys.modules["torch"].autograd.graph.increment_version(out)
        check_before_copying("has its negative or conjugate bit set", out.stride(), 1)
        return capsule, lambda: out.copy_(resolved)

    if _is_a(out, "jax", "Array") or _is_a(out, "tensorflow", "Tensor"):
        raise ValueError(f"{label} is an immutable array; omit out and use the result")
    if not _speaks_dlpack(out):
        raise TypeError(f"{label} must be a writable array, not {type(out).__name__}")
    capsule = _capsule(out, label, library)
    if not _is_a(out, "cupy", "ndarray") and '"dltensor"' in repr(capsule):
        raise ValueError(f"{label} may be read-only: its DLPack version is too old to tell")
    return capsule, None
