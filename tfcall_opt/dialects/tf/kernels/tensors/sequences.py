"""Kernels that count, search, sort or measure."""

from __future__ import annotations

import math
from itertools import accumulate
from typing import Any

import numpy

from tfcall_opt.dialects.tf import geometry
from tfcall_opt.dialects.tf.geometry import normalize_axis, require
from tfcall_opt.dialects.tf.kernels.base import FLOAT, INTEGER, Array, DType, int64s, kernel, scalar, vector


def _counts(values: Any, dtype: DType) -> Array:
    """Sizes or positions, which must not wrap around."""
    array = int64s(values)
    require(array.max(initial=0) <= numpy.iinfo(dtype).max, "has a result that {} cannot hold", dtype)
    return array


@kernel("Shape", "ShapeN", moves=True)
def _shapes(*operands: Array, dtype: DType) -> list[Array]:
    if dtype.itemsize < 8:
        require(
            all(size < 1 << 31 for x in operands for size in x.shape), "has a result that int32 cannot hold"
        )
    return [numpy.array(operand.shape, dtype) for operand in operands]


@kernel("Size", "Rank", moves=True)
def _count(x: Array, *, name: str, dtype: DType) -> Array:
    return _counts(x.size if name == "Size" else x.ndim, dtype)


@kernel("BroadcastArgs")
def _broadcast_args(first: Array, second: Array) -> Array:
    return int64s(geometry.broadcast_sizes(tuple(vector(first)), tuple(vector(second))))


@kernel("BroadcastGradientArgs")
def _broadcast_axes(first: Array, second: Array) -> list[Array]:
    """The axes along which each shape has a size of one, unless the two are the same."""
    shapes = vector(first), vector(second)
    rank = len(_broadcast_args(first, second)) if shapes[0] != shapes[1] else 0
    return [numpy.flatnonzero(int64s([1] * (rank - len(shape)) + shape)[:rank] == 1) for shape in shapes]


@kernel("ConcatOffset")
def _concat_offsets(named: Array, *operands: Array, dtype: DType) -> list[Array]:
    shapes = [tuple(vector(operand)) for operand in operands]
    rank = len(geometry.concatenated(shapes, scalar(named)))
    axis = normalize_axis(scalar(named), rank)
    starts = accumulate([shape[axis] for shape in shapes[:-1]], initial=0)
    return [_counts([start * (at == axis) for at in range(rank)], dtype) for start in starts]


def range_length(start: Array, limit: Array, step: Array) -> int:
    first, last, delta = start.item(), limit.item(), step.item()
    is_ordered = first <= last if delta > 0 else delta < 0 and first >= last
    require(is_ordered, "cannot go from {} to {} in steps of {}", first, last, delta)
    # The quotient of floats is rounded to the dtype first, which decides whether one more element is made.
    return (
        len(range(first, last, delta))
        if start.dtype.kind in INTEGER
        else math.ceil(abs((limit - start) / step).item())
    )


@kernel("Range")
def _range(start: Array, limit: Array, step: Array) -> Any:
    require(max(start.ndim, limit.ndim, step.ndim) <= 1)
    return start + numpy.arange(range_length(start, limit, step)).astype(start.dtype) * step


@kernel("LinSpace")
def _lin_space(start: Array, stop: Array, number: Array) -> Array:
    count = scalar(number)
    require(count > 0 and start.ndim == stop.ndim == 0)
    if count == 1:
        return start[None]
    step = (stop - start) / start.dtype.type(count - 1)
    return numpy.append(start + numpy.arange(count - 1).astype(start.dtype) * step, stop)


@kernel("Where")
def _where(x: Array) -> Array:
    require(x.ndim >= 1)
    return numpy.argwhere(x)


@kernel("ArgMax", "ArgMin")
def _extreme_position(x: Array, named: Array, *, name: str, dtype: DType) -> Array:
    """NaN never wins, and nor does an infinity on the losing side, unless it comes first."""
    axis = normalize_axis(scalar(named), x.ndim)
    if x.dtype.kind == FLOAT and not numpy.isfinite(x).all():
        limits = numpy.finfo(x.dtype)
        x = numpy.fmax(x, limits.min) if name == "ArgMax" else numpy.fmin(x, limits.max)
    return _counts(x.argmax(axis) if name == "ArgMax" else x.argmin(axis), dtype)


def _largest_first(x: Array, count: int) -> Array:
    """The positions of the largest elements of each row. Of equal ones, the first comes first."""
    require(
        x.ndim >= 1 and 0 <= count <= x.shape[-1], "cannot take {} elements of shape {}", count, [*x.shape]
    )
    keys = ~x if x.dtype.kind in INTEGER else -x
    if 0 < 8 * count < x.shape[-1]:
        # Unless there is a tie at the threshold, only the chosen ones need sorting.
        is_chosen = keys <= numpy.partition(keys, count - 1)[..., count - 1, None]
        if (is_chosen.sum(-1) == count).all():
            chosen = numpy.nonzero(is_chosen)[-1].reshape(*x.shape[:-1], count)
            return numpy.take_along_axis(
                chosen, numpy.take_along_axis(keys, chosen, -1).argsort(kind="stable"), -1
            )
    return keys.argsort(kind="stable")[..., :count]


@kernel("TopKV2")
def _top_k(x: Array, count: Array, *, dtypes: list[DType]) -> list[Array]:
    order = _largest_first(x, scalar(count))
    return [numpy.take_along_axis(x, order, -1), _counts(order, dtypes[1])]


@kernel("InTopK", "InTopKV2")
def _in_top_k(scores: Array, targets: Array, count: Array | None = None, *, k: int = 0) -> Any:
    """A row with a target out of range, or a score that is not finite, is a miss."""
    require(scores.ndim == 2 and targets.shape == scores.shape[:1])
    is_valid = (targets >= 0) & (targets < scores.shape[1]) & numpy.isfinite(scores).all(1)
    own = scores[numpy.arange(len(scores)), targets * is_valid]
    return is_valid & ((scores > own[:, None]).sum(1) < (k if count is None else scalar(count)))


@kernel("NthElement")
def _nth_element(x: Array, position: Array, *, reverse: bool) -> Any:
    require(0 <= scalar(position) < x.shape[-1])
    at = -1 - scalar(position) if reverse else scalar(position)
    return numpy.partition(x, at)[..., at]


@kernel("Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2")
def _unique(x: Array, named: Array | None = None, *, dtypes: list[DType]) -> list[Array]:
    """In the order in which they first appear."""
    axes = [] if named is None else vector(named)
    require(len(axes) == 1 or (not axes and x.ndim == 1))
    axis, seen = normalize_axis(axes[0], x.ndim) if axes else 0, dict[Any, int]()
    keys = x.tolist() if x.ndim == 1 else [tuple(row.ravel().tolist()) for row in numpy.moveaxis(x, axis, 0)]
    positions = _counts([seen.setdefault(key, len(seen)) for key in keys], dtypes[1])
    _, firsts, counts = numpy.unique(positions, return_index=True, return_counts=True)
    return [x.take(firsts, axis), positions, counts][: len(dtypes)]


@kernel("ListDiff")
def _list_difference(x: Array, removed: Array, *, dtypes: list[DType]) -> list[Array]:
    require(x.ndim == removed.ndim == 1)
    unwanted = {*removed.tolist()}
    kept = _counts([at for at, item in enumerate(x.tolist()) if item not in unwanted], dtypes[1])
    return [x[kept], kept]


@kernel("Bucketize")
def _bucketize(x: Array, *, boundaries: list[float]) -> Any:
    edges = numpy.array(boundaries, numpy.float32)
    require((edges[:-1] <= edges[1:]).all() and not numpy.isnan(edges).any(), "needs sorted boundaries")
    # C compares an integer with a float as two floats.
    return numpy.searchsorted(edges, x.astype(numpy.float32) if x.dtype.kind in INTEGER else x, "right")


@kernel("LowerBound", "UpperBound")
def _bound(rows: Array, values: Array, *, name: str) -> Array:
    require(rows.ndim == values.ndim == 2)
    found = [
        row.searchsorted(wanted, "left" if name == "LowerBound" else "right")
        for row, wanted in zip(rows, values, strict=True)
    ]
    return int64s(found).reshape(values.shape)


@kernel("ToBool")
def _to_bool(x: Array) -> bool:
    """As the condition of a `tf.If`: any tensor but a scalar is true unless it is empty."""
    return bool(x.size if x.ndim else x.item())
