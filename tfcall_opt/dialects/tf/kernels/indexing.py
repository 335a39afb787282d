"""Kernels that read or write at indices which an operand gives. An index out of range leaves the op."""

from __future__ import annotations

import math
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import normalize_axis, require, with_axis
from tfcall_opt.dialects.tf.kernels.base import (
    NUMBER,
    Array,
    Call,
    Floats,
    kernel,
    require_within,
    scalar,
    splat,
    vector,
    zero,
)


@kernel("Gather", "GatherV2")
def _gather(call: Call, x: Array, indices: Array, named: Array | None = None) -> Any:
    axis, batch = normalize_axis(0 if named is None else scalar(named), x.ndim), call.attr("batch_dims", 0)
    batch += indices.ndim * (batch < 0)
    require(0 <= batch <= min(axis, indices.ndim) and x.shape[:batch] == indices.shape[:batch])
    shape = call.reserve(x.shape[:axis] + indices.shape[batch:] + x.shape[axis + 1 :])
    require_within(indices, x.shape[axis])
    if not batch:
        return x.take(indices, axis)
    sizes = [*map(math.prod, (x.shape[:batch], x.shape[batch:axis], x.shape[axis + 1 :]))]
    rows = x.reshape(sizes[0], sizes[1], x.shape[axis], sizes[2])
    picks = indices.reshape(sizes[0], 1, math.prod(indices.shape[batch:]), 1)
    return numpy.take_along_axis(rows, picks, 2).reshape(shape)


def _coordinates(indices: Array, shape: tuple[int, ...]) -> tuple[tuple[Array, ...], tuple[int, ...]]:
    """numpy's index for rows of coordinates, and the shape of what it selects."""
    require(indices.ndim >= 1 and 1 <= indices.shape[-1] <= len(shape) and 0 not in shape)
    depth = indices.shape[-1]
    require_within(indices, shape[:depth])
    return tuple(numpy.moveaxis(indices, -1, 0)), indices.shape[:-1] + shape[depth:]


def _require_distinct(indices: Array) -> None:
    """Which of two writes to one place wins is not defined."""
    rows = indices.reshape(-1, indices.shape[-1])
    require(len(numpy.unique(rows, axis=0)) == len(rows))


@kernel("GatherNd")
def _gather_nd(call: Call, x: Array, indices: Array) -> Any:
    index, shape = _coordinates(indices, x.shape)
    call.reserve(shape)
    return x[index]


@kernel("TensorScatterAdd", "TensorScatterSub", floats=Floats.FINITE, kinds=NUMBER)
def _scatter_sum(call: Call, x: Array, indices: Array, updates: Array) -> Array:
    index, shape = _coordinates(indices, call.reserve(x.shape))
    require(updates.shape == shape and indices.ndim >= 2 and x.dtype.kind in NUMBER)
    result = x.copy()
    (numpy.subtract if call.name == "TensorScatterSub" else numpy.add).at(result, index, updates)
    return result


@kernel("ScatterNd", floats=Floats.FINITE)
def _scatter(call: Call, indices: Array, updates: Array, shape: Array) -> Any:
    return _scatter_sum(call, splat(zero(updates.dtype), vector(shape)), indices, updates)


@kernel("TensorScatterUpdate")
def _scatter_update(call: Call, x: Array, indices: Array, updates: Array) -> Array:
    index, shape = _coordinates(indices, call.reserve(x.shape))
    require(updates.shape == shape and indices.ndim >= 2)
    _require_distinct(indices)
    result = x.copy()
    result[index] = updates
    return result


@kernel("InplaceUpdate")
def _update_rows(call: Call, x: Array, rows: Array, updates: Array) -> Any:
    require(rows.ndim == 1)
    return _scatter_update(call, x, rows[:, None], updates)


@kernel("SparseToDense")
def _sparse_to_dense(call: Call, indices: Array, shape: Array, values: Array, default: Array) -> Any:
    require(indices.ndim <= 2 and default.ndim == 0)
    rows = indices if indices.ndim == 2 else indices.reshape(-1, 1)
    require(rows.shape[1] == len(vector(shape)) and values.shape in ((), rows.shape[:1]))
    require(not call.attr("validate_indices") or rows.tolist() == sorted(rows.tolist()))
    return _scatter_update(call, splat(default, vector(shape)), rows, splat(values, rows.shape[:1]))


@kernel("OneHot")
def _one_hot(call: Call, indices: Array, depth: Array, on: Array, off: Array) -> Array:
    """Here an index out of range is allowed, and turns nothing on."""
    axis = call.attr("axis")
    require(axis >= -1 and on.ndim == off.ndim == 0)
    shape = call.reserve(with_axis(indices.shape, axis, scalar(depth)))
    if 0 in shape:
        return splat(off, shape)
    return numpy.moveaxis(numpy.where(indices[..., None] == numpy.arange(scalar(depth)), on, off), -1, axis)


@kernel("DynamicStitch", "ParallelDynamicStitch")
def _stitch(call: Call, *operands: Array) -> Array:
    indices, parts = operands[: len(operands) // 2], operands[len(operands) // 2 :]
    row = parts[0].shape[indices[0].ndim :]
    require(all(part.shape == index.shape + row for index, part in zip(indices, parts, strict=True)))
    places = numpy.concatenate([index.ravel() for index in indices])
    shape = call.reserve((int(places.max(initial=-1)) + 1, *row))
    # The last write to a place wins, and a place without one would hold garbage.
    written, from_end = numpy.unique(places[::-1], return_index=True)
    require(len(written) == shape[0] and (places >= 0).all())
    require(call.name == "DynamicStitch" or len(places) == shape[0])
    rows = numpy.concatenate(
        [part.reshape(index.size, *row) for index, part in zip(indices, parts, strict=True)]
    )
    return rows[::-1].take(from_end, 0)


@kernel("InvertPermutation")
def _invert_permutation(call: Call, order: Array) -> Array:
    require(order.ndim == 1 and (numpy.sort(order) == numpy.arange(order.size)).all())
    return numpy.argsort(order)


@kernel("DataFormatVecPermute")
def _permute_layout(call: Call, x: Array) -> Array:
    source, target = call.attr("src_format"), call.attr("dst_format")
    require(len(source) in (4, 5) and sorted(source) == sorted(target) == sorted({*source}))
    require(x.shape in ((len(source),), (len(source), 2)))
    return x.take([*map(source.index, target)], 0)


@kernel("DataFormatDimMap")
def _map_axes(call: Call, axes: Array) -> Any:
    source, target = call.attr("src_format"), call.attr("dst_format")
    require(len(source) in (4, 5) and sorted(source) == sorted(target) == sorted({*source}))
    return numpy.array([*map(target.index, source)]).take(axes)
