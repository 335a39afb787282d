"""Kernels on ragged tensors: flat values, and for each ragged axis where its rows split."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import Array, int64s, kernel, require_within, scalar, splat, vector
from tfcall_opt.dialects.tf.kernels.numeric.segments import bin_counts
from tfcall_opt.dialects.tf.kernels.sparse.coordinates import places_in_rows, require_splits, splits_of
from tfcall_opt.dialects.tf.kernels.tensors.sequences import range_length


@kernel("RaggedRange")
def _ranges(*bounds: Array) -> list[Array]:
    """Unlike a `tf.Range`, a row that runs the wrong way is empty."""
    require(len({x.shape for x in bounds} - {()}) <= 1 and max(x.ndim for x in bounds) <= 1)
    starts, limits, steps = numpy.broadcast_arrays(*map(numpy.atleast_1d, bounds))
    require(steps.all(), "needs steps other than zero")
    limits = numpy.where(steps > 0, numpy.maximum(starts, limits), numpy.minimum(starts, limits))
    splits = splits_of([*map(range_length, starts, limits, steps)])
    rows, columns = places_in_rows(splits)
    return [splits, starts[rows] + columns.astype(steps.dtype) * steps[rows]]


@kernel("RaggedGather", moves=True)
def _gather(*operands: Array) -> list[Array]:
    *nested, values, indices = operands
    picks = indices.ravel()
    results = [
        numpy.arange(numpy.prod(indices.shape[:axis]) + 1) * indices.shape[axis]
        for axis in range(1, indices.ndim)
    ]
    for splits in nested:
        require_within(picks, len(splits) - 1)
        results.append(splits_of(splits[picks + 1] - splits[picks]))
        rows, columns = places_in_rows(results[-1])
        picks = splits[picks][rows] + columns
    require_within(picks, len(values))
    return [*results[not indices.ndim :], values[picks]]


def _coordinates(nested: Sequence[Array], count: int) -> tuple[Array, list[int]]:
    """A row of them for each of `count` values, and the smallest dense shape that holds all."""
    shape = [len(nested[0]) - 1]
    indices = numpy.arange(shape[0])[:, None]
    for splits, length in zip(nested, [*[len(inner) - 1 for inner in nested[1:]], count], strict=True):
        require_splits(splits, length)
        rows, columns = places_in_rows(splits)
        indices = numpy.column_stack([indices[rows], columns])
        shape.append(int(columns.max(initial=-1)) + 1)
    return indices, shape


@kernel("RaggedTensorToSparse", moves=True)
def _to_sparse(*operands: Array) -> list[Array]:
    *nested, values = operands
    outer, shape = _coordinates(nested, len(values))
    places = numpy.argwhere(numpy.ones(values.shape, bool))
    return [
        numpy.column_stack([outer[places[:, 0]], places[:, 1:]]),
        values.ravel(),
        int64s([*shape, *values.shape[1:]]),
    ]


def _as_splits(partitions: Sequence[Array], kinds: Sequence[str]) -> list[Array]:
    nested, height = [], None
    for partition, kind in zip(partitions, kinds, strict=True):
        if kind == "FIRST_DIM_SIZE":
            height = scalar(partition)
            continue
        if kind != "ROW_SPLITS":
            require(kind == "VALUE_ROWIDS" and height is not None, "cannot take rows by {}", kind)
            require_within(partition, height or 0)
            require((partition[:-1] <= partition[1:]).all(), "needs row ids in ascending order")
            partition = splits_of(numpy.bincount(partition, minlength=height or 0))
        nested.append(partition)
        height = int(partition[-1])
    return nested


@kernel("RaggedTensorToTensor", moves=True)
def _to_dense(
    wanted: Array, values: Array, default: Array, *partitions: Array, row_partition_types: list[str]
) -> Array:
    """A size of -1, or a scalar for the shape, stands for what holds all values. Others cut or pad."""
    nested = _as_splits(partitions, row_partition_types)
    # Values beyond the last row are left out.
    values = values[: nested[-1][-1]]
    indices, outer = _coordinates(nested, len(values))
    full = [*outer, *values.shape[1:]]
    shape = (
        [own if size < 0 else size for own, size in zip(full, vector(wanted), strict=True)]
        if wanted.ndim
        else full
    )
    require(shape[len(outer) :] == full[len(outer) :])
    result, is_kept = (
        splat(splat(default, values.shape[1:]), shape).copy(),
        (indices < shape[: len(outer)]).all(1),
    )
    result[*indices[is_kept].T] = values[is_kept]
    return result


@kernel("RaggedBincount")
def _bin_count(splits: Array, values: Array, size: Array, weights: Array, *, binary_output: bool) -> Any:
    require_splits(splits, values.size)
    return bin_counts(
        places_in_rows(splits)[0], len(splits) - 1, values.ravel(), size, weights.ravel(), binary_output
    )
