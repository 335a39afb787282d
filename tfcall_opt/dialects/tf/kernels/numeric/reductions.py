"""Kernels that combine the elements along axes."""

from __future__ import annotations

import math
from typing import Any

import numpy

from tfcall_opt.dialects.tf import geometry
from tfcall_opt.dialects.tf.geometry import Sizes, normalize_axis, require
from tfcall_opt.dialects.tf.kernels.base import INTEGER, Array, DType, kernel, limits_of, scalar, vector

# Along any axis but the one that is contiguous, numpy adds term by term, so that a long sum drifts.
_MAX_TERMS_IN_SEQUENCE = 256


def reduction_axes(x: Array, named: Array) -> Sizes:
    require(named.ndim <= 1)
    return geometry.distinct_axes(vector(named.reshape(-1)), x.ndim)


def term_count(x: Array, axes: Sizes) -> int:
    return math.prod([x.shape[axis] for axis in axes])


def total(x: Array, axes: Sizes, keep_dims: bool = False) -> Any:
    terms = term_count(x, axes)
    if terms == 1:
        return x if keep_dims else x.squeeze(axes)
    is_pairwise = x.flags.c_contiguous and axes[0] == x.ndim - len(axes)
    is_accurate = x.dtype.kind in INTEGER or is_pairwise or terms <= _MAX_TERMS_IN_SEQUENCE
    working = x.dtype if is_accurate else numpy.promote_types(x.dtype, numpy.float64)
    return x.sum(axes, working, keepdims=keep_dims).astype(x.dtype, copy=False)


@kernel("Sum")
def _sum(x: Array, named: Array, *, keep_dims: bool) -> Any:
    return total(x, reduction_axes(x, named), keep_dims)


@kernel("Mean")
def _mean(x: Array, named: Array, *, keep_dims: bool) -> Any:
    axes = reduction_axes(x, named)
    count = term_count(x, axes)
    if x.dtype.kind not in INTEGER:
        return total(x, axes, keep_dims) / x.dtype.type(count)
    sums = total(x.astype(f"{x.dtype.kind}8"), axes, keep_dims)
    divisor = sums.dtype.type(count or 1)
    return (sums - numpy.fmod(sums, divisor)) // divisor


@kernel("Prod")
def _product(x: Array, named: Array, *, keep_dims: bool) -> Any:
    return x.prod(reduction_axes(x, named), x.dtype, keepdims=keep_dims)


@kernel("Max", "Min")
def _extreme(x: Array, named: Array, *, name: str, keep_dims: bool) -> Any:
    low, high = (
        (limits_of(x.dtype).min, limits_of(x.dtype).max) if x.dtype.kind in INTEGER else (-math.inf, math.inf)
    )
    extreme, start = (x.max, low) if name == "Max" else (x.min, high)
    return extreme(reduction_axes(x, named), keepdims=keep_dims, initial=start)


@kernel("All", "Any")
def _logical(x: Array, named: Array, *, name: str, keep_dims: bool) -> Any:
    return (x.all if name == "All" else x.any)(reduction_axes(x, named), keepdims=keep_dims)


@kernel("EuclideanNorm")
def _norm(x: Array, named: Array, *, keep_dims: bool) -> Any:
    return numpy.sqrt(total(numpy.asarray(x * x.conj()), reduction_axes(x, named), keep_dims))


@kernel("L2Loss")
def _l2_loss(x: Array, *, dtype: DType) -> Any:
    return total(numpy.asarray(x * x), tuple(range(x.ndim))).astype(dtype) / 2


_SCANS: dict[str, tuple[numpy.ufunc, float]] = {
    "Cumprod": (numpy.multiply, 1),
    "Cumsum": (numpy.add, 0),
    "CumulativeLogsumexp": (numpy.logaddexp, -math.inf),
}


@kernel(*_SCANS)
def _scan(x: Array, named: Array, *, name: str, dtype: DType, exclusive: bool, reverse: bool) -> Array:
    """Each partial result is rounded to the dtype, in the one order that there is."""
    axis, step = normalize_axis(scalar(named), x.ndim), -1 if reverse else 1
    function, start = _SCANS[name]
    rows = numpy.moveaxis(x.astype(dtype, copy=False), axis, 0)[::step]
    if exclusive:
        rows = numpy.concatenate([numpy.full_like(rows[:1], start), rows[:-1]])
    return numpy.moveaxis(function.accumulate(rows, 0, dtype)[::step], 0, axis)
