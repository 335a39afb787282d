"""Kernels that read an image at positions between its pixels."""

from __future__ import annotations

from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import Array, kernel, require_within, round_half_away, scalar, vector

_F32 = numpy.float32


def _new_size(size: Array) -> list[int]:
    require(size.shape == (2,) and (size > 0).all(), "needs a height and a width above zero")
    return vector(size)


def _read(images: Array, which: Array, y: Array, x: Array, filler: Any) -> Array:
    """At whole positions, which may be outside."""
    is_inside = (y >= 0) & (y < images.shape[1]) & (x >= 0) & (x < images.shape[2])
    rows, columns = (numpy.where(is_inside, places, 0).astype(numpy.intp) for places in (y, x))
    return numpy.where(is_inside[..., None], images[which, rows, columns], filler)


def _crop_positions(start: Array, stop: Array, size: int, count: int) -> Any:
    last = _F32(size - 1)
    if count == 1:
        return (_F32(0.5) * (start + stop) * last)[:, None]
    return (start * last)[:, None] + numpy.arange(count, dtype=_F32) * (
        (stop - start) * last / _F32(count - 1)
    )[:, None]


@kernel("CropAndResize")
def _crop_and_resize(
    images: Array, boxes: Array, which: Array, size: Array, *, method: str, extrapolation_value: float
) -> Any:
    require(
        images.ndim == 4
        and 0 not in images.shape[1:3]
        and (boxes.shape == (*which.shape, 4) or not boxes.size + which.size)
    )
    require(numpy.isfinite(boxes).all(), "needs finite boxes")
    require_within(which, len(images))
    boxes, which = boxes.reshape(-1, 4), which.reshape(-1, 1, 1)
    (height, width), (rows, columns) = images.shape[1:3], _new_size(size)
    y = _crop_positions(boxes[:, 0], boxes[:, 2], height, rows)[:, :, None]
    x = _crop_positions(boxes[:, 1], boxes[:, 3], width, columns)[:, None, :]

    def at(row: Array, column: Array) -> Any:
        row, column = numpy.clip(row, 0, height - 1), numpy.clip(column, 0, width - 1)
        return images[which, row.astype(numpy.intp), column.astype(numpy.intp)].astype(_F32, copy=False)

    def between(low: Array, high: Array, positions: Array) -> Any:
        return low + (high - low) * (positions - numpy.floor(positions))[..., None]

    if method == "nearest":
        crops = at(round_half_away(y), round_half_away(x))
    else:
        top, bottom = (
            between(at(row, numpy.floor(x)), at(row, numpy.ceil(x)), x)
            for row in (numpy.floor(y), numpy.ceil(y))
        )
        crops = between(top, bottom, y)
    crops[(y < 0) | (y > height - 1) | (x < 0) | (x > width - 1)] = extrapolation_value
    return crops


def _brought_inside(at: Array, size: int, mode: str) -> Any:
    if mode == "CONSTANT":
        return at
    moved = at
    if mode == "REFLECT":
        folded = abs(numpy.fmod(at, 2 * size))
        moved = numpy.where(
            at < 0,
            numpy.where(folded > size, 2 * size - folded, folded - 1),
            numpy.where(folded >= size, 2 * size - folded - 1, folded),
        )
    elif mode == "WRAP" and size > 1:
        # TensorFlow counts the turns by one size and undoes them by another.
        moved = at - size * (numpy.trunc(at / (size - 1)) - (at < 0))
    return numpy.clip(numpy.where((at < 0) | (at > size - 1), moved, at), 0, size - 1)


@kernel("ImageProjectiveTransformV2", "ImageProjectiveTransformV3")
def _project(
    images: Array,
    transforms: Array,
    size: Array,
    fill: Array | None = None,
    *,
    interpolation: str,
    fill_mode: str,
) -> Any:
    """A transform takes a pixel of the result to its place in the image."""
    require(images.ndim == 4 and transforms.shape in ((1, 8), (len(images), 8)))
    require(
        interpolation in ("NEAREST", "BILINEAR") and fill_mode in ("CONSTANT", "NEAREST", "REFLECT", "WRAP")
    )
    filler = numpy.array(0 if fill is None else scalar(fill)).astype(images.dtype)
    rows, columns = (numpy.arange(count, dtype=_F32) for count in _new_size(size))
    matrix = numpy.append(transforms, numpy.ones_like(transforms[:, :1]), 1).T.reshape(3, 3, -1, 1, 1)
    x, y, depth = (a * columns + b * rows[:, None] + c for a, b, c in matrix)
    y, x = (
        _brought_inside(y / depth, images.shape[1], fill_mode),
        _brought_inside(x / depth, images.shape[2], fill_mode),
    )
    which = numpy.arange(len(images)).reshape(-1, 1, 1)
    if interpolation == "NEAREST":
        result = _read(images, which, round_half_away(y), round_half_away(x), filler)
    else:
        top, left = numpy.floor(y), numpy.floor(x)

        def along(row: Array) -> Any:
            near, far = (
                _read(images, which, row, column, filler).astype(_F32) for column in (left, left + 1)
            )
            return (left + 1 - x)[..., None] * near + (x - left)[..., None] * far

        result = (top + 1 - y)[..., None] * along(top) + (y - top)[..., None] * along(top + 1)
    return numpy.where(depth[..., None] == 0, filler, result)


@kernel("ExtractGlimpseV2")
def _glimpse(
    images: Array,
    size: Array,
    offsets: Array,
    *,
    centered: bool,
    normalized: bool,
    noise: str,
    uniform_noise: bool,
) -> Array:
    require(images.ndim == 4 and offsets.shape == (len(images), 2))
    counts, whole = _new_size(size), numpy.array(images.shape[1:3], _F32)
    corners = offsets * whole if normalized else offsets
    if centered:
        corners = corners / 2 + whole / 2 - size.astype(_F32) / 2 if normalized else corners + whole / 2
    corners = numpy.trunc(corners)
    is_inside = (corners >= 0).all() and (corners + size <= whole).all()
    require(
        is_inside or (noise == "zero" and not uniform_noise),
        "would fill in noise, which only TensorFlow can do",
    )
    y, x = (corners[:, axis, None] + numpy.arange(count) for axis, count in enumerate(counts))
    return _read(images, numpy.arange(len(images))[:, None, None], y[:, :, None], x[:, None, :], _F32(0))
