"""Kernels that read or write at indices which an operand gives."""

from __future__ import annotations

import math
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import Sizes, normalize_axis, require, with_axis
from tfcall_opt.dialects.tf.kernels.base import (
    Array,
    DType,
    kernel,
    require_within,
    scalar,
    sizes,
    splat,
    zero,
)

_SCATTERS: dict[str, numpy.ufunc] = {
    "ScatterNdNonAliasingAdd": numpy.add,
    "TensorScatterAdd": numpy.add,
    "TensorScatterMax": numpy.maximum,
    "TensorScatterMin": numpy.minimum,
    "TensorScatterSub": numpy.subtract,
}


@kernel("Gather", "GatherV2", moves=True)
def _gather(x: Array, indices: Array, named: Array | None = None, *, batch_dims: int = 0) -> Any:
    axis = normalize_axis(0 if named is None else scalar(named), x.ndim)
    batch = batch_dims + indices.ndim * (batch_dims < 0)
    require(0 <= batch <= min(axis, indices.ndim) and x.shape[:batch] == indices.shape[:batch])
    shape = x.shape[:axis] + indices.shape[batch:] + x.shape[axis + 1 :]
    if 0 in shape:
        return numpy.empty(shape, x.dtype)
    require_within(indices, x.shape[axis])
    if not batch:
        # Unlike `take`, this does not first copy a table that is transposed or unaligned.
        before: list[Any] = [slice(None)] * axis
        return x[*before, indices]
    outer, middle, inner = map(math.prod, (x.shape[:batch], x.shape[batch:axis], x.shape[axis + 1 :]))
    rows = x.reshape(outer, middle, x.shape[axis], inner)
    return rows[numpy.arange(outer)[:, None], :, indices.reshape(outer, -1)].swapaxes(1, 2).reshape(shape)


def _places(indices: Array, shape: Sizes, policy: str) -> tuple[Array, Any, Sizes]:
    """The valid rows of coordinates as offsets, which rows those are, and the shape that they index."""
    require(indices.ndim >= 1 and indices.shape[-1] <= len(shape))
    outer, count = shape[: indices.shape[-1]], math.prod(indices.shape[:-1])
    require(not count or 0 not in shape, "cannot index an empty tensor")
    rows = indices.reshape(count, len(outer))
    kept = ((rows >= 0) & (rows < outer)).all(1) if policy == "IGNORE" else slice(None)
    require_within(rows[kept], outer)
    strides = numpy.array([math.prod(outer[axis + 1 :]) for axis in range(len(outer))], numpy.int64)
    return rows[kept] @ strides, kept, (math.prod(outer), *shape[len(outer) :])


@kernel("GatherNd", moves=True)
def _gather_nd(x: Array, indices: Array, *, bad_indices_policy: str = "") -> Any:
    require(x.ndim >= 1)
    offsets, kept, shape = _places(indices, x.shape, bad_indices_policy)
    result = splat(zero(x.dtype), (math.prod(indices.shape[:-1]), *shape[1:])).copy()
    result[kept] = x.reshape(shape)[offsets]
    return result.reshape(indices.shape[:-1] + shape[1:])


def _scattered(
    x: Array, indices: Array, updates: Array, combine: numpy.ufunc | None, policy: str = ""
) -> Array:
    """Of two writes to one place, the later wins."""
    indices = indices[:, None] if indices.ndim == 1 else indices
    offsets, kept, shape = _places(indices, x.shape, policy)
    require(indices.shape[-1] and updates.shape == indices.shape[:-1] + shape[1:])
    result, rows = x.copy().reshape(shape), updates.reshape(math.prod(indices.shape[:-1]), *shape[1:])[kept]
    if combine is None:
        result[offsets] = rows
    else:
        combine.at(result, offsets, rows)
    return result.reshape(x.shape)


@kernel("TensorScatterUpdate", *_SCATTERS, moves=True)
def _scatter_into(
    x: Array, indices: Array, updates: Array, *, name: str, bad_indices_policy: str = ""
) -> Array:
    return _scattered(x, indices, updates, _SCATTERS.get(name), bad_indices_policy)


@kernel("ScatterNd", moves=True)
def _scatter(indices: Array, updates: Array, shape: Array, *, bad_indices_policy: str = "") -> Array:
    return _scattered(
        splat(zero(updates.dtype), sizes(shape)), indices, updates, numpy.add, bad_indices_policy
    )


@kernel("InplaceAdd", "InplaceSub", "InplaceUpdate", moves=True)
def _update_rows(x: Array, rows: Array, updates: Array, *, name: str) -> Array:
    """Rows are counted round and round."""
    require(rows.ndim == 1)
    return _scattered(x, rows % len(x), updates, _SCATTERS.get(name.replace("Inplace", "TensorScatter")))


@kernel("SparseToDense", moves=True)
def _sparse_to_dense(
    indices: Array, shape: Array, values: Array, default: Array, *, validate_indices: bool
) -> Array:
    require(indices.ndim <= 2 and default.ndim == 0)
    rows = indices if indices.ndim == 2 else indices.reshape(-1, 1)
    require(rows.shape[1] == len(sizes(shape)) and values.shape in ((), rows.shape[:1]))
    if validate_indices:
        offsets = _places(rows, sizes(shape), "")[0]
        require((offsets[:-1] < offsets[1:]).all(), "needs indices that are in order and do not repeat")
    return _scattered(splat(default, sizes(shape)), rows, splat(values, rows.shape[:1]), None)


@kernel("OneHot", moves=True)
def _one_hot(indices: Array, depth: Array, on: Array, off: Array, *, axis: int) -> Array:
    """Here an index out of range is allowed, and turns nothing on."""
    require(axis >= -1 and on.ndim == off.ndim == 0 and scalar(depth) >= 0)
    shape = with_axis(indices.shape, axis, scalar(depth))
    if 0 in shape:
        return splat(off, shape)
    return numpy.moveaxis(numpy.where(indices[..., None] == numpy.arange(scalar(depth)), on, off), -1, axis)


@kernel("DynamicStitch", "ParallelDynamicStitch", moves=True)
def _stitch(*operands: Array) -> Array:
    """The last write to a place wins. One without any holds zeros, where TensorFlow's holds garbage."""
    indices, parts = operands[: len(operands) // 2], operands[len(operands) // 2 :]
    row, length = parts[0].shape[indices[0].ndim :], 1 + max(int(index.max(initial=-1)) for index in indices)
    result = splat(zero(parts[0].dtype), (length, *row)).copy()
    for index, part in zip(indices, parts, strict=True):
        require(part.shape == index.shape + row)
        require_within(index, length)
        result[index.ravel()] = part.reshape(index.size, *row)
    return result


@kernel("DynamicPartition", moves=True)
def _partition(x: Array, places: Array, *, dtypes: list[DType]) -> list[Array]:
    require(x.shape[: places.ndim] == places.shape)
    require_within(places, len(dtypes))
    return [x[places == at] for at in range(len(dtypes))]


@kernel("InvertPermutation")
def _invert_permutation(order: Array) -> Array:
    require(order.ndim == 1 and (numpy.sort(order) == numpy.arange(order.size)).all(), "needs a permutation")
    return numpy.argsort(order)


@kernel("UnravelIndex")
def _unravel(indices: Array, shape: Array) -> Array:
    require(indices.ndim <= 1 and indices.size)
    require_within(indices, math.prod(sizes(shape)))
    return numpy.array(numpy.unravel_index(indices, sizes(shape)))


@kernel("DataFormatVecPermute", "DataFormatDimMap")
def _between_formats(x: Array, *, name: str, src_format: str, dst_format: str) -> Any:
    require(len(src_format) in (4, 5) and sorted(src_format) == sorted(dst_format) == sorted({*src_format}))
    if name == "DataFormatDimMap":
        return numpy.array([*map(dst_format.index, src_format)]).take(x)
    if len(x) == len(src_format) - 2:
        src_format, dst_format = (text.replace("N", "").replace("C", "") for text in (src_format, dst_format))
    require(x.shape in ((len(src_format),), (len(src_format), 2)))
    return x.take([*map(src_format.index, dst_format)], 0)
