"""Kernels that rearrange, cut, join or fill sparse tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy

from tfcall_opt.dialects.tf import geometry
from tfcall_opt.dialects.tf.geometry import normalize_axis, require
from tfcall_opt.dialects.tf.kernels.base import (
    Array,
    DType,
    int64s,
    kernel,
    require_within,
    scalar,
    sizes,
    splat,
    vector,
)
from tfcall_opt.dialects.tf.kernels.sparse.coordinates import checked_shape, row_major_order


@kernel("SparseReorder", moves=True)
def _reorder(indices: Array, values: Array, shape: Array) -> list[Array]:
    require(indices.shape == (*values.shape, *shape.shape))
    order = row_major_order(indices)
    return [indices[order], values[order]]


def _strides(shape: Sequence[int]) -> Array:
    return int64s([math.prod(shape[axis + 1 :]) for axis in range(len(shape))])


@kernel("SparseReshape")
def _reshape(indices: Array, shape: Array, wanted: Array) -> list[Array]:
    require(indices.shape[1:] == shape.shape)
    new = geometry.reshaped(sizes(shape), vector(wanted))
    if new == sizes(shape):
        return [indices, shape]
    moved = (indices @ _strides(sizes(shape)))[:, None] // _strides(new)
    moved[:, 1:] %= int64s(new[1:])
    return [moved, int64s(new)]


@kernel("SparseConcat", moves=True)
def _concat(*operands: Array, concat_dim: int) -> list[Array]:
    count = len(operands) // 3
    indices, values, shapes = (
        operands[:count],
        operands[count : 2 * count],
        [*map(sizes, operands[2 * count :])],
    )
    shape = geometry.concatenated(shapes, concat_dim)
    joined = numpy.concatenate(indices)
    joined[:, concat_dim] += numpy.repeat(
        numpy.cumsum([0, *[own[concat_dim] for own in shapes[:-1]]]), [*map(len, indices)]
    )
    return [*_reorder(joined, numpy.concatenate(values), int64s(shape)), int64s(shape)]


@kernel("SparseSlice", moves=True)
def _slice(indices: Array, values: Array, shape: Array, starts: Array, lengths: Array) -> list[Array]:
    require(indices.shape == (*values.shape, *shape.shape) and shape.shape == starts.shape == lengths.shape)
    is_kept = ((indices >= starts) & (indices - starts < lengths)).all(1)
    return [
        indices[is_kept] - starts,
        values[is_kept],
        numpy.maximum(numpy.minimum(lengths, shape - starts), 0),
    ]


@kernel("SparseSplit", moves=True)
def _split(named: Array, indices: Array, values: Array, shape: Array, *, dtypes: list[DType]) -> list[Array]:
    """The first parts take what does not divide evenly."""
    axis, count = normalize_axis(scalar(named), len(checked_shape(indices, values, shape))), len(dtypes) // 3
    require(count <= shape[axis], "cannot split a size of {} into {} parts", shape[axis], count)
    starts, lengths, parts = numpy.zeros_like(shape), shape.copy(), []
    for at in range(count):
        lengths[axis] = shape[axis] // count + (at < shape[axis] % count)
        parts.append(_slice(indices, values, shape, starts, lengths))
        starts[axis] += lengths[axis]
    return [x for same in zip(*parts, strict=True) for x in same]


def _filled_rows(indices: Array, values: Array, height: int, default: Array) -> list[Array]:
    """Also which rows were empty, and where each of the given values went."""
    require(indices.ndim == 2 and values.shape == indices.shape[:1] and default.ndim == 0)
    require_within(indices[:, 0], height)
    is_empty = numpy.bincount(indices[:, 0], minlength=height) == 0
    added = numpy.zeros((is_empty.sum(), indices.shape[1]), indices.dtype)
    added[:, 0] = numpy.flatnonzero(is_empty)
    indices, filled = (
        numpy.concatenate([indices, added]),
        numpy.concatenate([values, splat(default, [len(added)])]),
    )
    order = indices[:, 0].argsort(kind="stable")
    return [indices[order], filled[order], is_empty, order.argsort()[: len(values)]]


@kernel("SparseFillEmptyRows", moves=True)
def _fill_empty_rows(indices: Array, values: Array, shape: Array, default: Array) -> list[Array]:
    require(indices.shape[1:] == shape.shape)
    return _filled_rows(indices, values, sizes(shape)[0], default)


@kernel("RaggedFillEmptyRows", moves=True)
def _fill_empty_ragged_rows(rows: Array, values: Array, height: Array, default: Array) -> list[Array]:
    indices, *rest = _filled_rows(rows[:, None], values, scalar(height), default)
    return [indices[:, 0], *rest]
