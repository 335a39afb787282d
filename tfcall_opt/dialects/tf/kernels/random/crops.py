"""Drawing a crop of an image that keeps enough of one of its objects."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import Array, vector
from tfcall_opt.dialects.tf.kernels.random.philox import Philox

# An attempt draws at most a ratio of the sides, a height and a corner.
WORDS_PER_ATTEMPT = 4
_F32 = numpy.float32


def _sides(words: Iterator[int], whole: Sequence[int], ratios: Array, areas: Array) -> tuple[int, int] | None:
    """The height is uniform among those that fit. Rounding may leave the area one row out of its range."""
    ratio = _F32(next(words) % 2**23 / 2**23) * (ratios[1] - ratios[0]) + ratios[0]

    def width(height: int) -> int:
        return round(float(_F32(height) * ratio))

    least, most = (round(numpy.sqrt(area / ratio)) for area in areas)
    if width(most) > whole[1]:
        most = math.floor((whole[1] + 0.5) / float(ratio))
        most -= width(most) > whole[1]
    most = min(most, whole[0])
    height = least + next(words) % (most - least + 1) if least < most else most
    height += bool(height * width(height) < areas[0])
    height -= bool(height * width(height) > areas[1])
    is_fit = 0 < height <= whole[0] and 0 < width(height) <= whole[1]
    return (height, width(height)) if is_fit and areas[0] <= height * width(height) <= areas[1] else None


def random_crop(
    generator: Philox,
    size: Array,
    boxes: Array,
    coverage: float,
    ratios: Sequence[float],
    shares: Sequence[float],
    attempts: int,
    allows_no_boxes: bool,
) -> list[Array]:
    """Its start, its size, and itself as a box. If no attempt succeeds, it is the whole image."""
    *whole, _ = vector(size)
    require(
        len(whole) == len(ratios) == len(shares) == 2 and min(*whole, *ratios, *shares) > 0 and coverage >= 0,
        "has a size or a range that is not above zero",
    )
    require(boxes.shape[-1:] == (4,) and ((boxes >= 0) & (boxes <= 1)).all(), "needs boxes within 0 and 1")
    require(boxes.size or allows_no_boxes, "needs at least one box")
    scale = numpy.array(whole, _F32)
    objects = numpy.trunc(
        (boxes if boxes.size else numpy.array([0, 0, 1, 1], _F32)).reshape(-1, 2, 2) * scale
    )
    areas = (objects[:, 1] - objects[:, 0]).prod(1)
    words, corners = (
        iter(generator.words(WORDS_PER_ATTEMPT * attempts).tolist()),
        numpy.array([[0, 0], whole]),
    )
    for _ in range(attempts):
        if sides := _sides(
            words, whole, numpy.array(ratios, _F32), numpy.array(shares, _F32) * scale[1] * scale[0]
        ):
            start = [
                next(words) % (full - side) if side < full else 0
                for full, side in zip(whole, sides, strict=True)
            ]
            crop = numpy.cumsum([start, sides], 0)
            inside = objects.clip(*crop.astype(_F32))
            if ((areas >= 1) & ((inside[:, 1] - inside[:, 0]).prod(1) / areas >= coverage)).any():
                corners = crop
                break
    box = (corners.astype(_F32) / scale).reshape(1, 1, 4)
    return [numpy.append(corners[0], 0), numpy.append(corners[1] - corners[0], -1), box]
