"""Arithmetic on sparse tensors."""

from __future__ import annotations

from typing import Any

import numpy

from tfcall_opt.dialects.tf import geometry
from tfcall_opt.dialects.tf.geometry import Sizes, normalize_axis, require
from tfcall_opt.dialects.tf.kernels.base import Array, int64s, kernel, scalar, sizes, vector
from tfcall_opt.dialects.tf.kernels.numeric.elementwise import ELEMENTWISE
from tfcall_opt.dialects.tf.kernels.numeric.products import adjoint
from tfcall_opt.dialects.tf.kernels.numeric.segments import bin_counts
from tfcall_opt.dialects.tf.kernels.sparse.coordinates import (
    checked_shape,
    distinct_rows,
    places_in_rows,
    require_splits,
)


def _by_group(function: numpy.ufunc, values: Array, groups: Array) -> Array:
    """Groups are numbered from zero, and none is empty."""
    order = groups.argsort(kind="stable")
    return function.reduceat(
        values[order], numpy.unique(groups[order], return_index=True)[1], 0, values.dtype
    )


@kernel("SparseReduceMax", "SparseReduceMaxSparse", "SparseReduceSum", "SparseReduceSumSparse")
def _reduce(indices: Array, values: Array, shape: Array, named: Array, *, name: str, keep_dims: bool) -> Any:
    """Only the values that are there take part. Where there is none, the result is zero."""
    dense = checked_shape(indices, values, shape)
    axes = tuple({normalize_axis(axis, len(dense)) for axis in vector(named.reshape(-1))})
    is_kept = numpy.array([axis not in axes for axis in range(len(dense))], bool)
    places, groups = distinct_rows(indices * is_kept if keep_dims else indices[:, is_kept])
    combined = _by_group(numpy.maximum if "Max" in name else numpy.add, values, groups)
    reduced = geometry.reduced(dense, axes, keep_dims)
    if name.endswith("Sparse"):
        return [places, combined, int64s(reduced)]
    return _add_to_dense(places, combined, int64s(reduced), numpy.zeros(reduced, values.dtype))


@kernel("SparseTensorDenseAdd")
def _add_to_dense(indices: Array, values: Array, shape: Array, dense: Array) -> Array:
    require(checked_shape(indices, values, shape) == dense.shape)
    result = dense.copy()
    numpy.add.at(result[None], (numpy.zeros(len(values), int), *indices.T), values)
    return result


@kernel("SparseDenseCwiseAdd", "SparseDenseCwiseDiv", "SparseDenseCwiseMul")
def _with_dense(indices: Array, values: Array, shape: Array, dense: Array, *, name: str) -> Any:
    spread = numpy.broadcast_to(dense, checked_shape(indices, values, shape))
    return ELEMENTWISE[name[-3:]](values, spread[*indices.T])


def _aligned(*operands: Array) -> tuple[Array, Array, Array, Array]:
    """The indices of either of two tensors, the values of each there, and whether both have one."""
    require(checked_shape(*operands[:3]) == checked_shape(*operands[3:]))
    indices, places = distinct_rows(numpy.concatenate(operands[::3]))
    first, second = numpy.zeros((2, len(indices)), operands[1].dtype)
    first[places[: len(operands[1])]], second[places[len(operands[1]) :]] = operands[1::3]
    return indices, first, second, numpy.bincount(places, minlength=len(indices)) > 1


@kernel("SparseAdd")
def _add(*operands: Array) -> list[Array]:
    """A sum of two values is dropped if it is smaller than the threshold."""
    indices, first, second, is_sum = _aligned(*operands[:6])
    is_kept = ~is_sum | (abs((first + second).astype(complex)) >= scalar(operands[6]))
    return [indices[is_kept], (first + second)[is_kept], operands[2]]


@kernel("SparseSparseMaximum", "SparseSparseMinimum")
def _extreme(*operands: Array, name: str) -> list[Array]:
    indices, first, second, _ = _aligned(*operands)
    return [indices, ELEMENTWISE[name.removeprefix("SparseSparse")](first, second)]


@kernel("SparseSoftmax")
def _softmax(indices: Array, values: Array, shape: Array) -> Any:
    require(len(checked_shape(indices, values, shape)) >= 2)
    _, groups = distinct_rows(indices[:, :-1])
    powers = numpy.exp(values - _by_group(numpy.maximum, values, groups)[groups])
    return powers / _by_group(numpy.add, powers, groups)[groups]


@kernel("SparseTensorDenseMatMul")
def _product(
    indices: Array, values: Array, shape: Array, b: Array, *, adjoint_a: bool, adjoint_b: bool
) -> Array:
    step = -1 if adjoint_a else 1
    (height, width), (rows, columns) = checked_shape(indices, values, shape)[::step], indices.T[::step]
    b = adjoint(b) if adjoint_b else b
    require(b.ndim == 2 and len(b) == width)
    result = numpy.zeros((height, b.shape[1]), b.dtype)
    numpy.add.at(result, rows, (values.conj() if adjoint_a else values)[:, None] * b[columns])
    return result


@kernel("SparseBincount")
def _bin_count(
    indices: Array, values: Array, shape: Array, size: Array, weights: Array, *, binary_output: bool
) -> Any:
    if len(checked_shape(indices, values, shape)) == 1:
        return bin_counts(numpy.array(0), 1, values, size, weights, binary_output)[0]
    return bin_counts(indices[:, 0], sizes(shape)[0], values, size, weights, binary_output)


def _counts(
    rows: Array, outer: Sizes, values: Array, weights: Array, is_binary: bool, least: int, most: int
) -> list[Array]:
    """As a sparse tensor. `outer` has the number of rows, or nothing for a vector."""
    require((values >= 0).all(), "cannot count negative values")
    require(weights.size in (0, values.size))
    is_kept = values < most if most >= 0 else values >= 0
    indices, groups = distinct_rows(numpy.column_stack([rows, values])[is_kept])
    terms = weights[is_kept] if weights.size else numpy.ones(len(groups), weights.dtype)
    counts = numpy.ones(len(indices)) if is_binary else _by_group(numpy.add, terms, groups)
    width = most if most >= 0 else max(int(indices[:, 1].max(initial=0)) + 1, least)
    return [indices[:, not outer :], counts, int64s([*outer, width])]


@kernel("DenseCountSparseOutput", "RaggedCountSparseOutput", "SparseCountSparseOutput")
def _count(*operands: Array, name: str, binary_output: bool, minlength: int, maxlength: int) -> list[Array]:
    if name.startswith("Ragged"):
        splits, values, weights = operands
        require_splits(splits, len(values))
        rows, outer = places_in_rows(splits)[0], (len(splits) - 1,)
    else:
        if name.startswith("Dense"):
            (values, weights), shape = operands, operands[0].shape
            indices = numpy.argwhere(numpy.ones(shape, bool))
        else:
            (indices, values, _, weights), shape = operands, checked_shape(*operands[:3])
        require(len(shape) in (1, 2))
        rows, outer = indices[:, 0] * (len(shape) - 1), shape[:-1]
    return _counts(rows, outer, values.ravel(), weights.ravel(), binary_output, minlength, maxlength)
