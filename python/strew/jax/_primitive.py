"""The JAX primitive behind every operator: its types, its custom call, and vmap."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, get_args

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import ShapedArray
from jax.extend.core import Primitive
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters import batching, mlir
from jax.sharding import NamedSharding, PartitionSpec

from strew._core import get_num_threads, xla

# A name's place in each of these is its number in the native code.
Family = Literal[
    "scatter_nd",
    "scatter_nd_reduce",
    "scatter_elements",
    "gather_nd",
    "gather",
    "gather_elements",
    "gather_dot",
    "segment",
    "sparse_segment",
]
REDUCTIONS = ("update", "sum", "sub", "prod", "max", "min", "mean", "sqrtn", "softmax", "logsumexp")
BOUNDS = ("raise", "wrap", "drop")

SCATTERS = ("scatter_nd_reduce", "scatter_elements")
# StrewScalar. As bytes, -0.0 differs from 0.0 and NaN equals itself, as jit's cache needs.
FILL = struct.Struct("ddqQ")
_TARGET = "strew_v1"


@dataclass(frozen=True)
class Op:
    """All of a call but its arrays, which come in the order of the C API with any weights last."""

    family: Family
    reduce: str = "sum"
    bounds: str = "raise"
    axis: int = 0  # Or batch_dims.
    num_segments: int = 0
    shape: tuple[int, ...] = ()  # Of scatter_nd.
    fill: bytes = bytes(FILL.size)
    return_arg: bool = False

    def __call__(self, *arrays: Any) -> Any:
        results = primitive.bind(*_varying_alike(arrays), op=self)
        return tuple(results) if self.return_arg else results[0]

    def __repr__(self) -> str:
        """As a jaxpr shows it."""
        return self.family if "gather" in self.family else f"{self.family}:{self.reduce}"

    def settings(self) -> bytes:
        numbers = (
            get_args(Family).index(self.family),
            REDUCTIONS.index(self.reduce),
            BOUNDS.index(self.bounds),
            self.axis,
            self.num_segments,
            get_num_threads(),
        )
        return struct.pack("6q", *numbers) + self.fill


def _varying_axes(array: Any) -> frozenset[Any]:
    kind = jax.typeof(array)
    # JAX has renamed this, and the cast below.
    return frozenset(
        kind.manual_axis_type.varying if hasattr(kind, "manual_axis_type") else kind.vma
    )


def _varying_alike(arrays: Sequence[Any]) -> list[Any]:
    """Under shard_map a result varies over each mesh axis that an input does, as in jax.lax."""
    vary = partial(jax.lax.pcast, to="varying") if hasattr(jax.lax, "pcast") else jax.lax.pvary
    axes = frozenset().union(*map(_varying_axes, arrays))
    return [vary(x, tuple(lacking)) if (lacking := axes - _varying_axes(x)) else x for x in arrays]


def _query(
    op: Op, settings: bytes, inputs: Sequence[Any], on_gpu: bool
) -> tuple[list[ShapedArray], int]:
    """The results as strew writes them, and the bytes of workspace."""
    out = jax.ShapeDtypeStruct(op.shape, inputs[1].dtype) if op.family == "scatter_nd" else None
    shape, dtype, workspace = xla.query(settings, list(inputs), out, op.return_arg, on_gpu)
    dtypes = [dtype] + ["int64"] * op.return_arg
    return [ShapedArray(shape, jnp.dtype(each)) for each in dtypes], workspace


def _result_types(*inputs: Any, op: Op) -> list[Any]:
    whole = NamedSharding(inputs[0].sharding.mesh, PartitionSpec())
    return [
        inputs[0].update(
            shape=result.shape,
            dtype=jax.dtypes.canonicalize_dtype(result.dtype),
            weak_type=False,
            sharding=whole,
        )
        for result in _query(op, op.settings(), inputs, on_gpu=False)[0]
    ]


def _lower(context: Any, *operands: Any, op: Op, on_gpu: bool) -> list[Any]:
    settings = op.settings()
    results, workspace = _query(op, settings, context.avals_in, on_gpu)
    # XLA updates a table in place if nothing else needs it, and else hands over a copy.
    aliases = {0: 0} if op.family in SCATTERS else {}
    call = jax.ffi.ffi_lowering(_TARGET, operand_output_aliases=aliases)
    written = context.replace(avals_out=[*results, ShapedArray((workspace,), np.dtype("uint8"))])
    values = call(written, *operands, settings=np.frombuffer(settings, np.int64))
    # Without jax_enable_x64, JAX has no 64-bit types.
    return [
        value if wide.dtype == wanted.dtype else stablehlo.convert(_ir_type(wanted), value)
        for value, wide, wanted in zip(values, results, context.avals_out, strict=False)
    ]


def _ir_type(array: ShapedArray) -> Any:
    return ir.RankedTensorType.get(array.shape, mlir.dtype_to_ir_type(array.dtype))


@partial(jax.jit, static_argnames="op")
def _compiled(*arrays: Any, op: Op) -> Any:
    return primitive.bind(*arrays, op=op)


def _run_eagerly(*arrays: Any, op: Op) -> Any:
    with jax.disable_jit(False):
        return _compiled(*arrays, op=op)


def _value_operands(op: Op) -> tuple[int, ...]:
    """The operands whose rows can take the batch as one more axis."""
    if op.family in ("segment", "sparse_segment", "gather", "gather_nd"):
        return (0,)
    return {"scatter_nd": (1,), "scatter_nd_reduce": (0, 2)}.get(op.family, ())


def _batch(arrays: Sequence[Any], axes: Sequence[int | None], *, op: Op) -> tuple[Any, list[int]]:
    """Each element depends only on its own contributions, so every way gives the same bits."""
    mapped = [number for number, axis in enumerate(axes) if axis is not None]
    fronted = [
        x if axis is None else jnp.moveaxis(x, axis, 0)
        for x, axis in zip(arrays, axes, strict=True)
    ]
    size, count = len(fronted[mapped[0]]), 1 + op.return_arg
    values = _value_operands(op)
    is_scalar = op.family.startswith("scatter") and arrays[-1].ndim == (axes[-1] is not None)

    if set(mapped) <= set(values) and op.family in ("segment", "gather"):
        return primitive.bind(*fronted, op=replace(op, axis=op.axis + 1)), [0] * count

    if set(mapped) <= set(values) and not is_scalar:
        for number in values:
            rows = batching.bdim_at_front(arrays[number], axes[number], size)
            fronted[number] = jnp.moveaxis(rows, 0, -1)
        shape = (*op.shape, size) if op.family == "scatter_nd" else ()
        results = primitive.bind(*_varying_alike(fronted), op=replace(op, shape=shape))
        return results, [results[0].ndim - 1] * count

    def one(slices: list[Any]) -> Any:
        given = dict(enumerate(fronted)) | dict(zip(mapped, slices, strict=True))
        return primitive.bind(*given.values(), op=op)

    return jax.lax.map(one, [fronted[number] for number in mapped]), [0] * count


primitive = Primitive("strew")
primitive.multiple_results = True
primitive.def_impl(_run_eagerly)
primitive.def_abstract_eval(_result_types)
batching.primitive_batchers[primitive] = _batch
mlir.register_lowering(primitive, partial(_lower, on_gpu=False), platform="cpu")
mlir.register_lowering(primitive, partial(_lower, on_gpu=True), platform="cuda")
jax.ffi.register_ffi_target(_TARGET, xla.cpu_handler, platform="cpu")
jax.ffi.register_ffi_target(_TARGET, xla.cuda_handler, platform="CUDA")
