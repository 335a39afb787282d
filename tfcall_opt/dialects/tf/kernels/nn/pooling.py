"""Kernels that take the largest or the mean of each window, or all of it. Padding takes no part."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import INTEGER, Array, DType, kernel, limits_of, sizes, vector
from tfcall_opt.dialects.tf.kernels.nn.windows import Windows, channels_last, in_layout, spatial
from tfcall_opt.dialects.tf.layout import Layout

_LAST = Layout.CHANNELS_LAST


def _lowest(x: Array) -> Any:
    return limits_of(x.dtype).min if x.dtype.kind in INTEGER else -math.inf


def _combined(function: numpy.ufunc, windows: Windows, x: Array, filler: float) -> Any:
    """One axis of the window at a time, which takes fewer steps than one position at a time."""
    view = windows.over(x, filler)
    for _ in windows.window:
        first, *rest = numpy.moveaxis(view, x.ndim - 1, 0)
        view = function(first, rest[0]) if rest else first
        for part in rest[1:]:
            function(view, part, out=view)
    return view


def _areas(windows: Windows, dtype: DType) -> Any:
    return _combined(numpy.add, windows, numpy.ones((1, *windows.shape[1:-1], 1), dtype), 0)


@kernel("MaxPool", "MaxPool3D", "MaxPoolV2")
def _max_pool(
    x: Array,
    *given: Array,
    layout: Layout,
    padding: str,
    ksize: Sequence[int] = (),
    strides: Sequence[int] = (),
    explicit_paddings: Sequence[int] = (),
) -> Any:
    ksize, strides = map(vector, given) if given else (ksize, strides)
    x, depth = channels_last(x, layout), ksize[layout.channel_axis()]
    if depth > 1:
        require(ksize == strides and math.prod(ksize) == depth and x.shape[-1] % depth == 0)
        return in_layout(x.reshape(*x.shape[:-1], x.shape[-1] // depth, depth).max(-1), layout)
    windows = Windows(x.shape, spatial(ksize, layout), layout, strides, padding, (), explicit_paddings)
    require(all(max(width) < size for width, size in zip(windows.widths, windows.window, strict=True)))
    return in_layout(_combined(numpy.maximum, windows, x, _lowest(x)), layout)


@kernel("AvgPool", "AvgPool3D")
def _average_pool(x: Array, *, layout: Layout, ksize: list[int], strides: list[int], padding: str) -> Array:
    x = channels_last(x, layout)
    windows = Windows(x.shape, spatial(ksize, layout), layout, strides, padding)
    return in_layout(_combined(numpy.add, windows, x, 0) / _areas(windows, x.dtype), layout)


@kernel("AvgPoolGrad", "AvgPool3DGrad")
def _average_gradient(
    wanted: Array, dy: Array, *, layout: Layout, ksize: list[int], strides: list[int], padding: str
) -> Array:
    dy, shape = channels_last(dy, layout), sizes(wanted)
    shape = (shape[0], *layout.spatial(shape), shape[layout.channel_axis()])
    windows = Windows(shape, spatial(ksize, layout), layout, strides, padding)
    require(dy.shape == windows.result_shape(shape[-1]))
    (result, view), shares = windows.blank(shape[-1], dy.dtype), dy / _areas(windows, dy.dtype)
    for _, tap in windows.taps(view):
        tap += shares
    return in_layout(result, layout)


def _winners(windows: Windows, x: Array) -> tuple[Array, Array]:
    """The largest element of each window, and the offset in `x` of the first that is as large."""
    best = numpy.full(windows.result_shape(x.shape[-1]), _lowest(x), x.dtype)
    places, offsets = numpy.full(best.shape, -1), windows.over(numpy.arange(x.size).reshape(x.shape), -1)
    for (_, tap), (_, offset) in zip(
        windows.taps(windows.over(x, _lowest(x))), windows.taps(offsets), strict=True
    ):
        wins = (tap > best) | (places < 0)
        best, places = numpy.where(wins, tap, best), numpy.where(wins, offset, places)
    return best, places


@kernel("MaxPoolWithArgmax")
def _max_pool_with_places(
    x: Array, *, ksize: list[int], strides: list[int], padding: str, include_batch_in_index: bool
) -> list[Array]:
    best, places = _winners(Windows(x.shape, spatial(ksize, _LAST), _LAST, strides, padding), x)
    return [best, places if include_batch_in_index else places % math.prod(x.shape[1:])]


@kernel("MaxPoolGrad")
def _max_gradient(
    x: Array,
    y: Array,
    dy: Array,
    *,
    layout: Layout,
    ksize: list[int],
    strides: list[int],
    padding: str,
    explicit_paddings: list[int],
) -> Array:
    x, dy = channels_last(x, layout), channels_last(dy, layout)
    _, places = _winners(
        Windows(x.shape, spatial(ksize, layout), layout, strides, padding, (), explicit_paddings), x
    )
    require(places.shape == dy.shape)
    result = numpy.zeros(x.size, x.dtype)
    numpy.add.at(result, places, dy)
    return in_layout(result.reshape(x.shape), layout)


@kernel("Dilation2D")
def _dilate(
    x: Array, filter: Array, *, dtype: DType, strides: list[int], rates: list[int], padding: str
) -> Array:
    require(filter.shape[2:] == x.shape[3:])
    windows = Windows(x.shape, filter.shape[:2], _LAST, strides, padding, rates)
    result = numpy.full(windows.result_shape(x.shape[-1]), limits_of(dtype).min, x.dtype)
    inside = windows.taps(windows.over(numpy.ones((1, *x.shape[1:3], 1), bool)))
    for (position, tap), (_, is_inside) in zip(windows.taps(windows.over(x)), inside, strict=True):
        numpy.fmax(result, tap + filter[position], out=result, where=is_inside)
    return result


@kernel("ExtractImagePatches", "ExtractVolumePatches", moves=True)
def _patches(
    x: Array, *, ksizes: list[int], strides: list[int], padding: str, rates: Sequence[int] = ()
) -> Array:
    windows = Windows(x.shape, spatial(ksizes, _LAST), _LAST, strides, padding, rates)
    return windows.over(x).reshape(windows.result_shape(math.prod(ksizes) * x.shape[-1]))
