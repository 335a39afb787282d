"""Kernels that combine the elements along axes or within segments."""

from __future__ import annotations

import math
from typing import Any

import numpy

from tfcall_opt.dialects.tf import geometry
from tfcall_opt.dialects.tf.geometry import Sizes, normalize_axis, require
from tfcall_opt.dialects.tf.kernels.base import (
    BOOL,
    FLOAT,
    INEXACT,
    INTEGER,
    NUMBER,
    REAL,
    Array,
    Call,
    Floats,
    float_limits,
    is_half,
    kernel,
    scalar,
    vector,
)

# TensorFlow rounds each partial sum of 16-bit floats, so that a longer one drifts from the true sum.
_MAX_HALF_TERMS = 16


def require_stable_sum(call: Call, terms: int, largest: float) -> None:
    """Leave a sum of floats whose value would depend on the order of its terms by more than rounding."""
    require(not is_half(call.dtype) or terms <= _MAX_HALF_TERMS)
    require(terms * largest <= float(float_limits(call.dtype).max))


def magnitude(x: Array) -> float:
    return float(abs(x).max(initial=0))


def _axes(call: Call, x: Array, named: Array) -> tuple[Sizes, Sizes]:
    """The axes to reduce, and the result's shape."""
    require(named.ndim <= 1)
    axes = geometry.distinct_axes(vector(named.reshape(-1)), x.ndim)
    return axes, call.reserve(geometry.reduced(x.shape, axes, call.attr("keep_dims")))


def _sum(call: Call, x: Array, axes: Sizes) -> Any:
    terms = math.prod(x.shape[axis] for axis in axes)
    if terms == 1:
        return x.squeeze(axes)
    if x.dtype.kind in INTEGER:
        return x.sum(axes, x.dtype)
    require_stable_sum(call, terms, magnitude(x))
    return x.sum(axes, numpy.promote_types(x.dtype, numpy.float64))


def _require_stable_product(call: Call, x: Array, axes: Sizes) -> None:
    """In any order, no partial product may overflow or vanish."""
    if x.dtype.kind in INEXACT:
        require_stable_sum(call, math.prod(x.shape[axis] for axis in axes), 0)
        sizes, limits = abs(x).astype(numpy.float64), float_limits(call.dtype)
        require((sizes.prod(axes, where=sizes > 1) < float(limits.max)).all())
        require((sizes.prod(axes, where=(sizes < 1) & (sizes > 0)) >= float(limits.smallest_normal)).all())


@kernel("Sum", floats=Floats.FINITE, kinds=NUMBER)
def _total(call: Call, x: Array, named: Array) -> Any:
    axes, shape = _axes(call, x, named)
    return _sum(call, x, axes).reshape(shape)


@kernel("Mean", floats=Floats.FINITE, kinds=NUMBER)
def _mean(call: Call, x: Array, named: Array) -> Any:
    axes, shape = _axes(call, x, named)
    count = math.prod(x.shape[axis] for axis in axes)
    require(count)
    if x.dtype.kind in INEXACT:
        return (_sum(call, x, axes) / count).reshape(shape)
    require(count * max(magnitude(x.astype(numpy.float64)), 1) < numpy.iinfo(x.dtype).max)
    total = _sum(call, x, axes)
    return (numpy.sign(total) * (abs(total) // count)).reshape(shape)


@kernel("Prod", floats=Floats.FINITE, kinds=NUMBER)
def _product(call: Call, x: Array, named: Array) -> Any:
    axes, shape = _axes(call, x, named)
    _require_stable_product(call, x, axes)
    return x.prod(axes, x.dtype).reshape(shape)


@kernel("Max", "Min", "All", "Any", floats=Floats.ORDERED, kinds=REAL + BOOL)
def _extreme(call: Call, x: Array, named: Array) -> Any:
    axes, shape = _axes(call, x, named)
    return getattr(x, call.name.lower())(axes).reshape(shape)


@kernel("L2Loss", floats=Floats.FINITE, kinds=FLOAT)
def _l2_loss(call: Call, x: Array) -> Any:
    require_stable_sum(call, x.size, magnitude(x * x))
    return _sum(call, x * x, tuple(range(x.ndim))) / 2


@kernel("BiasAddGrad", floats=Floats.FINITE, kinds=NUMBER)
def _bias_gradient(call: Call, x: Array) -> Any:
    require(x.ndim >= 2)
    channel = 1 if call.attr("data_format") == "NCHW" else x.ndim - 1
    call.reserve([x.shape[channel]])
    return _sum(call, x, tuple([axis for axis in range(x.ndim) if axis != channel]))


@kernel("Cumsum", "Cumprod", floats=Floats.FINITE, kinds=NUMBER)
def _scan(call: Call, x: Array, named: Array) -> Array:
    """Each partial result is rounded to the dtype, in the one order that there is."""
    axis, step = normalize_axis(scalar(named), x.ndim), -1 if call.attr("reverse") else 1
    function: numpy.ufunc = numpy.add if call.name == "Cumsum" else numpy.multiply
    call.reserve(x.shape)
    rows = numpy.moveaxis(x.astype(call.dtype), axis, 0)[::step]
    if call.attr("exclusive"):
        rows = numpy.concatenate([numpy.full_like(rows[:1], function.identity), rows[:-1]])
    return numpy.moveaxis(function.accumulate(rows, 0, call.dtype)[::step], 0, axis)


_SEGMENTS: dict[str, numpy.ufunc] = {
    "UnsortedSegmentMax": numpy.maximum,
    "UnsortedSegmentMin": numpy.minimum,
    "UnsortedSegmentProd": numpy.multiply,
    "UnsortedSegmentSum": numpy.add,
}


@kernel(*_SEGMENTS, floats=Floats.FINITE, kinds=REAL)
def _segments(call: Call, x: Array, ids: Array, count: Array) -> Array:
    """A negative id drops its row. An empty segment of a maximum holds the lowest finite number."""
    function = _SEGMENTS[call.name]
    require(x.shape[: ids.ndim] == ids.shape and (ids.astype(numpy.int64) < scalar(count)).all())
    limits = numpy.iinfo(call.dtype) if x.dtype.kind in INTEGER else float_limits(call.dtype)
    start = {"Max": limits.min, "Min": limits.max}.get(call.name[-3:], function.identity)
    result = numpy.full(call.reserve((scalar(count), *x.shape[ids.ndim :])), start, call.dtype)
    function.at(result, ids[ids >= 0], x[ids >= 0].astype(call.dtype))
    return result


@kernel("Bincount", "DenseBincount", floats=Floats.FINITE, kinds=INTEGER)
def _bin_count(call: Call, values: Array, size: Array, weights: Array) -> Array:
    """A value past the last bin is dropped. Without weights, each counts as one."""
    require(values.ndim == 1 and (values >= 0).all() and (weights.shape == values.shape or not weights.size))
    require(not call.attr("binary_output"))
    result, is_kept = numpy.zeros(call.reserve([scalar(size)]), call.dtype), values < scalar(size)
    numpy.add.at(result, values[is_kept], weights[is_kept] if weights.size else 1)
    return result
