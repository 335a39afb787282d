"""Kernels that rearrange, repeat, cut or pad elements, without looking at them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy

from tfcall_opt.dialects.tf import geometry
from tfcall_opt.dialects.tf.geometry import Sizes, normalize_axis, require
from tfcall_opt.dialects.tf.kernels.base import (
    COMPLEX,
    STRING,
    Array,
    DType,
    kernel,
    mapped,
    pairs,
    require_within,
    scalar,
    sizes,
    splat,
    vector,
    zero,
)
from tfcall_opt.dialects.tf.layout import Layout
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.types import Shape, shapes_compatible


@kernel("DeepCopy", "IdentityN", "PreventGradient", "Snapshot", "StopGradient", moves=True)
def _unchanged(*operands: Array, dtypes: list[DType]) -> list[Array]:
    require([operand.dtype for operand in operands] == dtypes)
    return [*operands]


@kernel("EnsureShape", moves=True)
def _ensure_shape(x: Array, *, shape: Shape | None) -> Array:
    require(shapes_compatible(x.shape, shape), "needs shape {}, not {}", [*(shape or ())], [*x.shape])
    return x


@kernel("Reshape", moves=True)
def _reshape(x: Array, shape: Array) -> Array:
    """A scalar stands for a vector of one size."""
    return x.reshape(geometry.reshaped(x.shape, vector(shape if shape.ndim else shape[None])))


@kernel("ExpandDims", moves=True)
def _expand_dims(x: Array, axis: Array) -> Array:
    return x.reshape(geometry.with_axis(x.shape, axis.item()))


@kernel("Squeeze", moves=True)
def _squeeze(x: Array, *, squeeze_dims: list[int]) -> Array:
    return x.reshape(geometry.squeezed(x.shape, squeeze_dims))


@kernel("Transpose", "ConjugateTranspose", moves=True)
def _transpose(x: Array, order: Array, *, name: str) -> Array:
    if name == "ConjugateTranspose":
        require(x.dtype.kind != STRING)
        x = mapped(numpy.conj, x) if x.dtype.kind == COMPLEX else x
    return x.transpose(vector(order))


@kernel("BroadcastTo", moves=True)
def _broadcast_to(x: Array, shape: Array) -> Array:
    return splat(x, sizes(shape))


@kernel("Fill", moves=True)
def _fill(shape: Array, value: Array) -> Array:
    require(value.shape in ((), (1,)))
    return splat(value.reshape(()), sizes(shape if shape.ndim else shape[None]))


@kernel("Empty", moves=True)
def _empty(shape: Array, *, dtype: DType) -> Array:
    return splat(zero(dtype), sizes(shape))


@kernel("ZerosLike", "OnesLike", moves=True)
def _filled_like(x: Array, *, name: str) -> Array:
    require(name == "ZerosLike" or x.dtype.kind != STRING)
    return splat(zero(x.dtype) if name == "ZerosLike" else numpy.ones((), x.dtype), x.shape)


@kernel("Tile", moves=True)
def _tile(x: Array, counts: Array) -> Array:
    shape = geometry.tiled(x.shape, vector(counts))
    return numpy.empty(shape, x.dtype) if 0 in shape else numpy.tile(x, vector(counts))


@kernel("Concat", "ConcatV2", moves=True)
def _concat(*operands: Array, name: str) -> Array:
    axis, parts = (operands[0], operands[1:]) if name == "Concat" else (operands[-1], operands[:-1])
    require(axis.ndim <= (name == "ConcatV2"))
    return numpy.concatenate(parts, axis.item())


@kernel("Pack", moves=True)
def _pack(*parts: Array, axis: int) -> Array:
    return numpy.stack(parts, axis)


def _pieces(x: Array, lengths: Sequence[int], axis: int) -> list[Array]:
    size = x.shape[axis]
    require(min(lengths) >= 0 and sum(lengths) == size, "cannot split a size of {} into {}", size, lengths)
    before = (slice(None),) * axis
    return [x[(*before, slice(start, stop))] for start, stop in pairwise(accumulate(lengths, initial=0))]


@kernel("Unpack", moves=True)
def _unpack(x: Array, *, axis: int, dtypes: list[DType]) -> list[Array]:
    axis = normalize_axis(axis, x.ndim)
    return [piece.squeeze(axis) for piece in _pieces(x, [1] * len(dtypes), axis)]


@kernel("Split", moves=True)
def _split(named: Array, x: Array, *, dtypes: list[DType]) -> list[Array]:
    axis = normalize_axis(scalar(named), x.ndim)
    return _pieces(x, [x.shape[axis] // len(dtypes)] * len(dtypes), axis)


@kernel("SplitV", moves=True)
def _split_unevenly(x: Array, wanted: Array, named: Array) -> list[Array]:
    axis, lengths = normalize_axis(named.item(), x.ndim), vector(wanted)
    if -1 in lengths:
        lengths[lengths.index(-1)] = x.shape[axis] - sum(lengths) - 1
    return _pieces(x, lengths, axis)


@kernel("Slice", moves=True)
def _slice(x: Array, starts: Array, lengths: Array) -> Any:
    return x[geometry.slice_index(x.shape, vector(starts), vector(lengths))]


@kernel("StridedSlice", moves=True)
def _strided_slice(x: Array, starts: Array, stops: Array, steps: Array, *, op: Operation) -> Any:
    return x[geometry.strided_index(op, x.shape, vector(starts), vector(stops), vector(steps))]


@kernel("TensorStridedSliceUpdate", moves=True)
def _update_slice(
    x: Array, starts: Array, stops: Array, steps: Array, value: Array, *, op: Operation
) -> Array:
    result = x.copy()
    index = geometry.strided_index(op, x.shape, vector(starts), vector(stops), vector(steps))
    result[(*index, ...)] = value
    return result


@kernel("StridedSliceGrad", moves=True)
def _slice_gradient(
    shape: Array, starts: Array, stops: Array, steps: Array, dy: Array, *, op: Operation
) -> Array:
    return _update_slice(splat(zero(dy.dtype), sizes(shape)), starts, stops, steps, dy, op=op)


def _clamped_window(x: Array, starts: Array, lengths: Sequence[int]) -> tuple[Any, ...]:
    """XLA moves a window back until it fits."""
    firsts = [min(max(at, 0), size - n) for at, size, n in zip(vector(starts), x.shape, lengths, strict=True)]
    return (*geometry.slice_index(x.shape, firsts, lengths), ...)


@kernel("XlaDynamicSlice", moves=True)
def _dynamic_slice(x: Array, starts: Array, lengths: Array) -> Any:
    return x[_clamped_window(x, starts, sizes(lengths))]


@kernel("XlaDynamicUpdateSlice", moves=True)
def _update_dynamic_slice(x: Array, update: Array, starts: Array) -> Array:
    result = x.copy()
    result[_clamped_window(x, starts, update.shape)] = update
    return result


@kernel("ReverseV2", moves=True)
def _reverse(x: Array, axes: Array) -> Any:
    return numpy.flip(x, geometry.distinct_axes(vector(axes), x.ndim))


@kernel("Reverse", moves=True)
def _reverse_by_mask(x: Array, mask: Array) -> Any:
    require(mask.shape == (x.ndim,))
    return _reverse(x, numpy.flatnonzero(mask))


@kernel("ReverseSequence", moves=True)
def _reverse_sequences(x: Array, lengths: Array, *, seq_dim: int, batch_dim: int) -> Array:
    require(min(seq_dim, batch_dim) >= 0 and lengths.shape == (x.shape[batch_dim],))
    require_within(lengths, x.shape[seq_dim] + 1)
    rows = numpy.moveaxis(x, (batch_dim, seq_dim), (0, 1))
    steps, ends = numpy.arange(rows.shape[1]), lengths[:, None]
    picked = rows[numpy.arange(len(rows))[:, None], numpy.where(steps < ends, ends - 1 - steps, steps)]
    return numpy.moveaxis(picked, (0, 1), (batch_dim, seq_dim))


@kernel("Roll", moves=True)
def _roll(x: Array, shifts: Array, axes: Array) -> Array:
    require(x.ndim >= 1 and shifts.shape == axes.shape and axes.ndim <= 1)
    return numpy.roll(x, vector(shifts.ravel()), vector(axes.ravel()))


def padded(x: Array, widths: Sequence[tuple[int, int]], value: Array) -> Array:
    """A new array. Each of its elements is written once, but for the corners."""
    result = numpy.empty([size + sum(width) for size, width in zip(x.shape, widths, strict=True)], x.dtype)
    inside: list[Any] = [
        slice(before, before + size) for size, (before, _) in zip(x.shape, widths, strict=True)
    ]
    result[(*inside, ...)] = x
    for axis, part in enumerate(inside):
        for edge in (slice(part.start), slice(part.stop, None)) if any(widths[axis]) else ():
            result.swapaxes(0, axis)[edge] = value
    return result


@kernel("Pad", "PadV2", moves=True)
def _pad(x: Array, paddings: Array, value: Array | None = None) -> Array:
    require(value is None or value.ndim == 0)
    return padded(x, pairs(paddings, x.ndim), zero(x.dtype) if value is None else value)


@kernel("MirrorPad", moves=True)
def _mirror_pad(x: Array, paddings: Array, *, mode: str) -> Array:
    widths, skips_edge = pairs(paddings, x.ndim), mode == "REFLECT"
    require(
        all(
            max(width) <= size - skips_edge
            for size, width in zip(x.shape, widths, strict=True)
            if size or any(width)
        )
    )
    return numpy.pad(x, widths, "reflect" if skips_edge else "symmetric") if widths else x


@kernel("MirrorPadGrad")
def _mirror_gradient(dy: Array, paddings: Array, *, mode: str) -> Array:
    shape = [size - sum(width) for size, width in zip(dy.shape, pairs(paddings, dy.ndim), strict=True)]
    result = numpy.zeros(shape, dy.dtype)
    sources = _mirror_pad(numpy.arange(result.size).reshape(shape), paddings, mode=mode)
    numpy.add.at(result.reshape(-1), sources, dy)
    return result


@kernel("SpaceToDepth", "DepthToSpace", moves=True)
def _move_blocks(x: Array, *, name: str, layout: Layout, block_size: int) -> Array:
    require(x.ndim == 4 and block_size >= 2)
    x, block = x.transpose(layout.permutation_to(Layout.CHANNELS_LAST, 4)), block_size
    batch, height, width, depth = x.shape
    if name == "SpaceToDepth":
        require(height % block == width % block == 0)
        split = batch, height // block, block, width // block, block, depth
        shape = batch, height // block, width // block, depth * block**2
    else:
        require(depth % block**2 == 0)
        split = batch, height, width, block, block, depth // block**2
        shape = batch, height * block, width * block, depth // block**2
    moved = x.reshape(split).swapaxes(2, 3).reshape(shape)
    return moved.transpose(Layout.CHANNELS_LAST.permutation_to(layout, 4))


def _blocks(x: Array, named: Array | None, block_size: int) -> tuple[list[int], Sizes]:
    """The size of a block along each axis of space, and the sizes of the axes after those."""
    blocks = [block_size] * 2 if named is None else vector(named)
    require(0 < len(blocks) < x.ndim and min(blocks) >= 1 and (named is not None or x.ndim == 4))
    return blocks, x.shape[1 + len(blocks) :]


@kernel("SpaceToBatch", "SpaceToBatchND", moves=True)
def _space_to_batch(x: Array, *operands: Array, block_size: int = 0) -> Array:
    blocks, rest = _blocks(x, None if block_size else operands[0], block_size)
    count = len(blocks)
    whole = padded(x, [(0, 0), *pairs(operands[-1], count), *[(0, 0)] * len(rest)], zero(x.dtype))
    spatial = whole.shape[1 : 1 + count]
    require(not any(size % block for size, block in zip(spatial, blocks, strict=True)))
    outer = [size // block for size, block in zip(spatial, blocks, strict=True)]
    split = [len(x), *[size for both in zip(outer, blocks, strict=True) for size in both], *rest]
    moved = numpy.moveaxis(whole.reshape(split), range(2, 2 * count + 1, 2), range(count))
    return moved.reshape(len(x) * math.prod(blocks), *outer, *rest)


@kernel("BatchToSpace", "BatchToSpaceND", moves=True)
def _batch_to_space(x: Array, *operands: Array, block_size: int = 0) -> Any:
    blocks, rest = _blocks(x, None if block_size else operands[0], block_size)
    count, crops = len(blocks), pairs(operands[-1], len(blocks))
    require(len(x) % math.prod(blocks) == 0)
    batch = len(x) // math.prod(blocks)
    moved = numpy.moveaxis(x.reshape(*blocks, batch, *x.shape[1:]), range(count), range(2, 2 * count + 1, 2))
    spatial = [size * block for size, block in zip(x.shape[1:], blocks, strict=False)]
    kept = [slice(start, size - end) for size, (start, end) in zip(spatial, crops, strict=True)]
    require(all(part.start <= part.stop for part in kept))
    return moved.reshape(batch, *spatial, *rest)[(slice(None), *kept)]
