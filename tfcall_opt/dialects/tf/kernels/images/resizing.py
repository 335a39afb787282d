"""Kernels that resize images. Positions are computed in float32, as TensorFlow has them."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import Array, int64s, kernel, round_half_away, vector
from tfcall_opt.dialects.tf.kernels.numeric.products import product

_F32 = numpy.float32
# Bicubic weights are those of the nearest of this many positions between two pixels.
_CUBIC_STEPS = 1024


def _new_sizes(
    x: Array, size: Array, is_aligned: bool = False, is_centered: bool = False
) -> list[tuple[int, int]]:
    """The axes of space, each with its new size."""
    require(x.ndim == 4 and 0 not in x.shape[1:] and size.shape == (2,) and (size > 0).all())
    require(not (is_aligned and is_centered), "cannot both align corners and center pixels")
    return [*enumerate(vector(size), 1)]


def _scale(size: int, count: int, is_aligned: bool) -> Any:
    ends = is_aligned and count > 1
    return _F32(size - ends) / _F32(count - ends)


def _positions(size: int, count: int, is_aligned: bool, is_centered: bool) -> Any:
    """Where each of `count` new pixels, or its center, lies among the old ones."""
    return (numpy.arange(count, dtype=_F32) + _F32(is_centered / 2)) * _scale(size, count, is_aligned)


def _picked(x: Array, places: Array, axis: int) -> Array:
    return x.take(places.astype(numpy.intp), axis, mode="clip")


def _weighted(x: Array, places: Array, weights: Array, axis: int) -> Any:
    """Each new pixel has a row of places along the axis, and of weights for them."""
    total: Any = 0
    for place, weight in zip(places.T, weights.T.astype(_F32), strict=True):
        total += _picked(x, place, axis).astype(_F32, copy=False) * weight.reshape(-1, *[1] * (3 - axis))
    return total


@kernel("ResizeNearestNeighbor", moves=True)
def _nearest(x: Array, size: Array, *, align_corners: bool, half_pixel_centers: bool) -> Array:
    for axis, count in _new_sizes(x, size, align_corners, half_pixel_centers):
        positions = _positions(x.shape[axis], count, align_corners, half_pixel_centers)
        x = _picked(x, round_half_away(positions) if align_corners else numpy.floor(positions), axis)
    return x


@kernel("ResizeBilinear")
def _bilinear(x: Array, size: Array, *, align_corners: bool, half_pixel_centers: bool) -> Array:
    axes = _new_sizes(x, size, align_corners, half_pixel_centers)
    for axis, count in reversed(axes) if x.shape[1:3] != tuple(vector(size)) else ():
        positions = _positions(x.shape[axis], count, align_corners, half_pixel_centers) - _F32(
            half_pixel_centers / 2
        )
        below = numpy.floor(positions)
        low, x = (
            _picked(x, places, axis).astype(_F32, copy=False) for places in (below, numpy.ceil(positions))
        )
        x -= low
        x *= (positions - below).reshape(-1, *[1] * (3 - axis))
        x += low
    return x


def _cubic(a: float, x: Array) -> Any:
    """Keys' family of cubics, at distances up to two."""
    return numpy.where(x < 1, ((a + 2) * x - (a + 3)) * x * x + 1, a * (((x - 5) * x + 8) * x - 4))


@kernel("ResizeBicubic")
def _bicubic(x: Array, size: Array, *, align_corners: bool, half_pixel_centers: bool) -> Array:
    """With centered pixels, places outside the image take no part. Otherwise they repeat the edge."""
    for axis, count in _new_sizes(x, size, align_corners, half_pixel_centers):
        positions = _positions(x.shape[axis], count, align_corners, half_pixel_centers) - _F32(
            half_pixel_centers / 2
        )
        below, offsets = numpy.floor(positions)[:, None], numpy.arange(-1, 3)
        fractions = numpy.rint((positions[:, None] - below) * _CUBIC_STEPS) / _CUBIC_STEPS
        places, weights = (
            below + offsets,
            _cubic(-0.5 if half_pixel_centers else -0.75, abs(fractions - offsets)),
        )
        if half_pixel_centers:
            weights = _normalized(weights * ((places >= 0) & (places < x.shape[axis])))
        x = _weighted(x, places, weights, axis)
    return x


def _normalized(weights: Array) -> Any:
    sums = weights.sum(1, keepdims=True)
    return numpy.where(abs(sums) >= 1000 * numpy.finfo(_F32).tiny, weights / sums, 0)


@kernel("ResizeArea")
def _area(x: Array, size: Array, *, align_corners: bool) -> Array:
    for axis, count in _new_sizes(x, size):
        scale = _scale(x.shape[axis], count, align_corners)
        edges = (numpy.arange(count + 1, dtype=_F32) * scale)[:, None]
        places = numpy.floor(edges[:-1]) + numpy.arange(math.ceil(scale) + 1)
        overlaps = numpy.minimum(places + 1, edges[1:]) - numpy.maximum(places, edges[:-1])
        x = _weighted(x, places, numpy.maximum(overlaps, 0) / scale if scale else overlaps == 0, axis)
    return x


def _lanczos(radius: int, x: Array) -> Any:
    return numpy.sinc(x) * numpy.sinc(x / radius)


def _mitchell(x: Array) -> Any:
    """Mitchell and Netravali's cubic, with both parameters a third."""
    return numpy.where(x < 1, (21 * x - 36) * x * x + 16, ((-7 * x + 36) * x - 60) * x + 32) / 18


# The radius of each, and its weight at a distance within that.
_FILTERS: dict[str, tuple[float, Callable[[Array], Any]]] = {
    "box": (1, lambda x: (x < 0.5) + 0.5 * (x == 0.5)),
    "gaussian": (1.5, lambda x: numpy.exp(-2 * x * x)),
    "keyscubic": (2, partial(_cubic, -0.5)),
    "lanczos1": (1, partial(_lanczos, 1)),
    "lanczos3": (3, partial(_lanczos, 3)),
    "lanczos5": (5, partial(_lanczos, 5)),
    "mitchellcubic": (2, _mitchell),
    "triangle": (1, lambda x: 1 - x),
}


@kernel("ScaleAndTranslate")
def _scale_and_translate(
    x: Array, size: Array, scales: Array, shifts: Array, *, kernel_type: str, antialias: bool
) -> Array:
    require(kernel_type.lower() in _FILTERS, "has no filter named {!r}", kernel_type)
    require(scales.shape == shifts.shape == (2,) and (scales > 0).all())
    radius, weigh = _FILTERS[kernel_type.lower()]
    for axis, count in _new_sizes(x, size):
        length, step = x.shape[axis], _F32(1) / scales[axis - 1]
        stretch = max(step, _F32(1)) if antialias else _F32(1)
        centers = ((numpy.arange(count, dtype=_F32) + _F32(0.5)) * step - step * shifts[axis - 1])[:, None]
        first = numpy.clip(numpy.ceil(centers - _F32(radius) * stretch - _F32(0.5)), 0, length - 1)
        places = first + numpy.arange(min(2 * math.ceil(radius * stretch) + 1, length), dtype=_F32)
        distances = abs((places + _F32(0.5) - centers) * (_F32(1) / stretch))
        takes_part = (distances < radius) & (places < length) & (centers >= 0) & (centers <= length)
        x = _weighted(x, places, _normalized(numpy.where(takes_part, weigh(distances), 0)), axis)
    return x


@kernel("ResizeBilinearGrad", "ResizeNearestNeighborGrad")
def _gradient(dy: Array, source: Array, *, name: str, align_corners: bool, half_pixel_centers: bool) -> Array:
    """Resizing is linear, so resizing an identity matrix tells what each old pixel adds to each new one."""
    resize, old = (_bilinear, source.shape[1:3]) if "Bilinear" in name else (_nearest, vector(source))
    for axis, size in enumerate(old, 1):
        identity, count = numpy.eye(size, dtype=dy.dtype)[None, :, None], int64s([dy.shape[axis], 1])
        shares = resize(identity, count, align_corners=align_corners, half_pixel_centers=half_pixel_centers)
        dy = numpy.moveaxis(product(numpy.moveaxis(dy, axis, -1), shares[0, :, 0]), -1, axis)
    return dy
