"""Kernels that rearrange, repeat, cut or pad elements, without looking at them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy

from tfcall_opt.dialects.tf import geometry
from tfcall_opt.dialects.tf.geometry import Sizes, normalize_axis, require
from tfcall_opt.dialects.tf.kernels.base import (
    STRING,
    Array,
    Call,
    is_splat,
    kernel,
    mapped,
    pairs,
    scalar,
    splat,
    stored,
    vector,
    zero,
)
from tfcall_opt.dialects.tf.types import ShapeAttr
from tfcall_opt.ir.types import shapes_compatible


@kernel("IdentityN", "PreventGradient", "Snapshot", "StopGradient", keeps_splats=True)
def _unchanged(call: Call, *operands: Array) -> list[Array]:
    require([operand.dtype for operand in operands] == [*call.dtypes])
    return [*operands]


@kernel("EnsureShape", keeps_splats=True)
def _ensure_shape(call: Call, x: Array) -> Array:
    demanded = call.op.get("shape", ShapeAttr)
    require(demanded and shapes_compatible(x.shape, demanded.shape))
    return x


@kernel("Reshape", keeps_splats=True)
def _reshape(call: Call, x: Array, shape: Array) -> Array:
    return x.reshape(geometry.reshaped(x.shape, vector(shape)))


@kernel("ExpandDims", keeps_splats=True)
def _expand_dims(call: Call, x: Array, axis: Array) -> Array:
    return x.reshape(geometry.with_axis(x.shape, axis.item()))


@kernel("Squeeze", keeps_splats=True)
def _squeeze(call: Call, x: Array) -> Array:
    return x.reshape(geometry.squeezed(x.shape, call.attr("squeeze_dims")))


@kernel("Transpose", "ConjugateTranspose", keeps_splats=True)
def _transpose(call: Call, x: Array, order: Array) -> Array:
    require(sorted(vector(order)) == [*range(x.ndim)])
    if call.name == "ConjugateTranspose":
        require(x.dtype.kind != STRING)
        x = mapped(numpy.conj, x) if numpy.iscomplexobj(x) else x
    return x.transpose(vector(order))


@kernel("BroadcastTo", keeps_splats=True)
def _broadcast_to(call: Call, x: Array, shape: Array) -> Array:
    return splat(x, vector(shape))


@kernel("Fill", keeps_splats=True)
def _fill(call: Call, shape: Array, value: Array) -> Array:
    require(value.ndim == 0)
    return splat(value, vector(shape))


@kernel("ZerosLike", "OnesLike", keeps_splats=True)
def _filled_like(call: Call, x: Array) -> Array:
    return filled(call.op.name, x.shape, x.dtype)


def filled(name: str, shape: Sizes, dtype: numpy.dtype[Any]) -> Array:
    """The result of `tf.ZerosLike` or `tf.OnesLike`."""
    require(name == "tf.ZerosLike" or dtype.kind != STRING)
    return splat(zero(dtype) if name == "tf.ZerosLike" else numpy.ones((), dtype), shape)


@kernel("Tile", keeps_splats=True)
def _tile(call: Call, x: Array, counts: Array) -> Array:
    shape = geometry.tiled(x.shape, vector(counts))
    if is_splat(x) or 0 in shape:
        return splat(stored(x) if is_splat(x) else zero(x.dtype), shape)
    call.reserve(shape)
    return numpy.tile(x, vector(counts))


def _joined(call: Call, parts: Sequence[Array], axis: int) -> Array:
    shape = geometry.concatenated([part.shape for part in parts], axis)
    if all(map(is_splat, parts)) and len({stored(part).tobytes() for part in parts}) == 1:
        return splat(stored(parts[0]), shape)
    call.reserve(shape)
    return numpy.concatenate(parts, axis)


@kernel("Concat", "ConcatV2", keeps_splats=True)
def _concat(call: Call, *operands: Array) -> Array:
    axis, parts = (operands[0], operands[1:]) if call.name == "Concat" else (operands[-1], operands[:-1])
    require(axis.ndim <= (call.name == "ConcatV2"))
    return _joined(call, parts, axis.item())


@kernel("Pack", keeps_splats=True)
def _pack(call: Call, *parts: Array) -> Array:
    axis = call.attr("axis")
    return _joined(call, [part.reshape(geometry.with_axis(part.shape, axis)) for part in parts], axis)


def _pieces(x: Array, sizes: Sequence[int], axis: int) -> list[Array]:
    require(min(sizes) >= 0 and sum(sizes) == x.shape[axis])
    return numpy.split(x, [*accumulate(sizes[:-1])], axis)


@kernel("Unpack", keeps_splats=True)
def _unpack(call: Call, x: Array) -> list[Array]:
    axis = normalize_axis(call.attr("axis"), x.ndim)
    return [piece.squeeze(axis) for piece in _pieces(x, [1] * len(call.dtypes), axis)]


@kernel("Split", keeps_splats=True)
def _split(call: Call, named: Array, x: Array) -> list[Array]:
    axis, count = normalize_axis(scalar(named), x.ndim), len(call.dtypes)
    return _pieces(x, [x.shape[axis] // count] * count, axis)


@kernel("SplitV", keeps_splats=True)
def _split_unevenly(call: Call, x: Array, wanted: Array, named: Array) -> list[Array]:
    axis, sizes = normalize_axis(scalar(named), x.ndim), vector(wanted)
    if -1 in sizes:
        sizes[sizes.index(-1)] = x.shape[axis] - sum(sizes) - 1
    return _pieces(x, sizes, axis)


@kernel("Slice", keeps_splats=True)
def _slice(call: Call, x: Array, starts: Array, sizes: Array) -> Any:
    return x[geometry.slice_index(x.shape, vector(starts), vector(sizes))]


@kernel("StridedSlice", keeps_splats=True)
def _strided_slice(call: Call, x: Array, starts: Array, stops: Array, steps: Array) -> Any:
    return x[geometry.strided_index(call.op, x.shape, vector(starts), vector(stops), vector(steps))]


@kernel("ReverseV2", keeps_splats=True)
def _reverse(call: Call, x: Array, axes: Array) -> Any:
    return numpy.flip(x, geometry.distinct_axes(vector(axes), x.ndim))


@kernel("Roll")
def _roll(call: Call, x: Array, shifts: Array, axes: Array) -> Array:
    require(x.ndim >= 1 and shifts.shape == axes.shape and axes.ndim <= 1)
    return numpy.roll(x, vector(shifts.ravel()), vector(axes.ravel()))


def _padded_shape(x: Array, widths: Sequence[tuple[int, int]]) -> Sizes:
    return tuple([size + sum(width) for size, width in zip(x.shape, widths, strict=True)])


def padded(x: Array, widths: Sequence[tuple[int, int]], value: Array) -> Array:
    result = splat(value, _padded_shape(x, widths)).copy()
    inside = [slice(before, before + size) for size, (before, _) in zip(x.shape, widths, strict=True)]
    result[tuple(inside) or ...] = x
    return result


@kernel("Pad", "PadV2")
def _pad(call: Call, x: Array, paddings: Array, value: Array | None = None) -> Array:
    widths = pairs(paddings, x.ndim)
    require(value is None or value.ndim == 0)
    call.reserve(_padded_shape(x, widths))
    return padded(x, widths, zero(x.dtype) if value is None else value)


@kernel("MirrorPad")
def _mirror_pad(call: Call, x: Array, paddings: Array) -> Array:
    widths, skips_edge = pairs(paddings, x.ndim), call.attr("mode") == "REFLECT"
    require(all(max(width) <= size - skips_edge for size, width in zip(x.shape, widths, strict=True)))
    call.reserve(_padded_shape(x, widths))
    return numpy.pad(x, widths, "reflect" if skips_edge else "symmetric") if widths else x


@kernel("SpaceToDepth", "DepthToSpace", keeps_splats=True)
def _move_blocks(call: Call, x: Array) -> Array:
    block, layout = call.attr("block_size"), call.attr("data_format")
    require(x.ndim == 4 and block >= 2 and layout == "NHWC")
    batch, height, width, depth = x.shape
    if call.name == "SpaceToDepth":
        require(height % block == width % block == 0)
        split = batch, height // block, block, width // block, block, depth
        shape = batch, height // block, width // block, depth * block**2
    else:
        require(depth % block**2 == 0)
        split = batch, height, width, block, block, depth // block**2
        shape = batch, height * block, width * block, depth // block**2
    return x.reshape(split).swapaxes(2, 3).reshape(shape)


@kernel("SpaceToBatchND")
def _space_to_batch(call: Call, x: Array, block_shape: Array, paddings: Array) -> Array:
    blocks = vector(block_shape)
    count, rest = len(blocks), x.shape[1 + len(blocks) :]
    require(0 < count < x.ndim and min(blocks) >= 1)
    widths = [(0, 0), *pairs(paddings, count), *[(0, 0)] * len(rest)]
    spatial = call.reserve(_padded_shape(x, widths))[1 : 1 + count]
    require(not any(size % block for size, block in zip(spatial, blocks, strict=True)))
    outer = [size // block for size, block in zip(spatial, blocks, strict=True)]
    split = [len(x), *[size for both in zip(outer, blocks, strict=True) for size in both], *rest]
    moved = numpy.moveaxis(
        padded(x, widths, zero(x.dtype)).reshape(split), range(2, 2 * count + 1, 2), range(count)
    )
    return moved.reshape(len(x) * math.prod(blocks), *outer, *rest)


@kernel("BatchToSpaceND")
def _batch_to_space(call: Call, x: Array, block_shape: Array, crops: Array) -> Any:
    blocks = vector(block_shape)
    count, rest = len(blocks), x.shape[1 + len(blocks) :]
    require(0 < count < x.ndim and min(blocks) >= 1 and len(x) % math.prod(blocks) == 0)
    batch = len(x) // math.prod(blocks)
    moved = numpy.moveaxis(x.reshape(*blocks, batch, *x.shape[1:]), range(count), range(2, 2 * count + 1, 2))
    spatial = [size * block for size, block in zip(x.shape[1:], blocks, strict=False)]
    kept = [slice(start, size - end) for size, (start, end) in zip(spatial, pairs(crops, count), strict=True)]
    require(all(part.start <= part.stop for part in kept))
    return moved.reshape(batch, *spatial, *rest)[(slice(None), *kept)]
