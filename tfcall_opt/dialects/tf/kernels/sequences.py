"""Kernels that count, search, sort or measure."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy

from tfcall_opt.dialects.tf import geometry
from tfcall_opt.dialects.tf.geometry import normalize_axis, require
from tfcall_opt.dialects.tf.kernels.base import (
    BOOL,
    FLOAT,
    INTEGER,
    REAL,
    STRING,
    Array,
    Call,
    Floats,
    is_half,
    kernel,
    scalar,
    vector,
)
from tfcall_opt.ir.types import element_of


def _counts(values: Any, dtype: numpy.dtype[Any]) -> Array:
    """Sizes or positions, which must not wrap around."""
    array = numpy.asarray(values, numpy.int64)
    require(array.max(initial=0) <= numpy.iinfo(dtype).max)
    return array


@kernel("Shape", "ShapeN", keeps_splats=True)
def _shapes(call: Call, *operands: Array) -> list[Array]:
    return [_counts(operand.shape, call.dtype) for operand in operands]


@kernel("Size", "Rank", keeps_splats=True)
def _count(call: Call, x: Array) -> Array:
    return _counts(x.size if call.name == "Size" else x.ndim, call.dtype)


@kernel("BroadcastArgs")
def _broadcast_args(call: Call, first: Array, second: Array) -> Array:
    return _counts(geometry.broadcast_sizes(tuple(vector(first)), tuple(vector(second))), call.dtype)


@kernel("ConcatOffset")
def _concat_offsets(call: Call, named: Array, *operands: Array) -> list[Array]:
    shapes = [tuple(vector(operand)) for operand in operands]
    rank = len(geometry.concatenated(shapes, scalar(named)))
    axis = normalize_axis(scalar(named), rank)
    starts = accumulate([shape[axis] for shape in shapes[:-1]], initial=0)
    return [_counts([start * (at == axis) for at in range(rank)], call.dtype) for start in starts]


@kernel("Range", floats=Floats.FINITE, kinds=REAL)
def _range(call: Call, start: Array, limit: Array, step: Array) -> Any:
    first, last, delta = map(scalar, (start, limit, step))
    require(call.dtype.itemsize >= 4 and (first <= last if delta > 0 else delta < 0 and first >= last))
    if start.dtype.kind in INTEGER:
        count = len(geometry.integer_range(first, last, delta))
        require(abs(last - first) + abs(delta) <= numpy.iinfo(start.dtype).max)
    else:
        # The quotient is rounded to the dtype first, which decides whether one more element is made.
        count = math.ceil(abs((limit - start) / step))
    return start + numpy.arange(*call.reserve([count])).astype(start.dtype) * step


@kernel("LinSpace", floats=Floats.FINITE, kinds=FLOAT)
def _lin_space(call: Call, start: Array, stop: Array, number: Array) -> Array:
    [count] = call.reserve([scalar(number)])
    require(count > 0 and start.ndim == stop.ndim == 0 and call.dtype.itemsize >= 4)
    if count == 1:
        return start[None]
    step = (stop - start) / start.dtype.type(count - 1)
    return numpy.append(start + numpy.arange(count - 1).astype(start.dtype) * step, stop)


@kernel("Where", floats=Floats.ANY, kinds=REAL + BOOL)
def _where(call: Call, x: Array) -> Array:
    require(x.ndim >= 1)
    call.reserve((int(numpy.count_nonzero(x)), x.ndim))
    return numpy.argwhere(x)


@kernel("ArgMax", "ArgMin", floats=Floats.FINITE, kinds=REAL + BOOL)
def _extreme_position(call: Call, x: Array, named: Array) -> Array:
    axis = normalize_axis(scalar(named), x.ndim)
    return _counts(x.argmax(axis) if call.name == "ArgMax" else x.argmin(axis), call.dtype)


@kernel("TopKV2", floats=Floats.ORDERED, kinds=REAL)
def _top_k(call: Call, x: Array, k: Array) -> list[Array]:
    require(x.ndim >= 1 and 0 <= scalar(k) <= x.shape[-1] and call.attr("sorted"))
    # A stable sort of the reversed row, reversed again, descends with the first of equal elements first.
    order = x.shape[-1] - 1 - numpy.argsort(x[..., ::-1], kind="stable")[..., ::-1][..., : scalar(k)]
    return [numpy.take_along_axis(x, order, -1), _counts(order, call.dtypes[1])]


@kernel("Unique", floats=Floats.ORDERED, kinds=INTEGER + BOOL + STRING)
def _unique(call: Call, x: Array) -> list[Array]:
    require(x.ndim == 1)
    _, firsts, positions = numpy.unique(x, return_index=True, return_inverse=True)
    return [x[numpy.sort(firsts)], _counts(firsts.argsort().argsort()[positions], call.dtypes[1])]


@kernel("ListDiff", floats=Floats.ORDERED, kinds=INTEGER + STRING)
def _list_difference(call: Call, x: Array, removed: Array) -> list[Array]:
    require(x.ndim == removed.ndim == 1)
    unwanted = {*removed.tolist()}
    kept = _counts([at for at, item in enumerate(x.tolist()) if item not in unwanted], call.dtypes[1])
    return [x[kept], kept]


def _is_sorted(values: Array | Sequence[float]) -> bool:
    array = numpy.asarray(values)
    return bool((array[..., :-1] <= array[..., 1:]).all())


@kernel("Bucketize", floats=Floats.ORDERED, kinds=REAL)
def _bucketize(call: Call, x: Array) -> Any:
    boundaries = numpy.array(call.attr("boundaries"), numpy.float32)
    require(_is_sorted(boundaries) and not numpy.isnan(boundaries).any())
    # C compares an integer with a float as two floats.
    return numpy.searchsorted(boundaries, x.astype(numpy.float32) if x.dtype.kind in INTEGER else x, "right")


@kernel("LowerBound", "UpperBound", floats=Floats.ORDERED, kinds=REAL)
def _bound(call: Call, rows: Array, values: Array) -> Array:
    require(rows.ndim == values.ndim == 2 and rows.size and len(rows) == len(values) and _is_sorted(rows))
    call.reserve(values.shape)
    return numpy.array(
        [
            row.searchsorted(wanted, "left" if call.name == "LowerBound" else "right")
            for row, wanted in zip(rows, values, strict=True)
        ]
    )


@kernel("ToBool", floats=Floats.ANY, kinds=REAL + BOOL + STRING, keeps_splats=True)
def _to_bool(call: Call, x: Array) -> Array:
    """As the condition of a `tf.If`: any tensor but a scalar is true unless it is empty."""
    given = element_of(call.op.operands[0].type).dtype
    require(x.ndim or not (is_half(given) or (given.kind == "u" and given.itemsize > 1)))
    return numpy.array(bool(x.size if x.ndim else x.item()))
