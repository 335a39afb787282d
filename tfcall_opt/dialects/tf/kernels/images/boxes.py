"""Non-maximum suppression: picking the best boxes that do not overlap."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import Array, DType, int64s, kernel, scalar

# How much one box overlaps each of some others, all by their indices.
Overlaps = Callable[[int, Array], Array]


def _overlaps(boxes: Array, one: int, others: Array) -> Any:
    """Intersection over union. Either corner of a box may come first."""
    corners = boxes[numpy.append(one, others)].astype(numpy.float32, copy=False)
    low, high = numpy.minimum(corners[:, :2], corners[:, 2:]), numpy.maximum(corners[:, :2], corners[:, 2:])
    areas = (high - low).prod(1)
    shared = numpy.maximum(numpy.minimum(high[0], high[1:]) - numpy.maximum(low[0], low[1:]), 0).prod(1)
    return numpy.where(
        (areas[0] <= 0) | (areas[1:] <= 0), numpy.float32(0), shared / (areas[0] + areas[1:] - shared)
    )


def _picked(
    overlaps: Overlaps, scores: Array, count: int, most: float, least: float, sigma: float = 0
) -> tuple[Array, Array]:
    """The indices and scores. With a `sigma`, an overlap lowers a score and does not drop the box."""
    left = numpy.flatnonzero(scores > least)
    current, picks, kept = scores[left], list[int](), list[float]()
    while len(left) and len(picks) < count:
        best = current.argmax()
        picks.append(left[best])
        kept.append(current[best])
        shares = overlaps(left[best], left)
        if sigma:
            current = current * numpy.exp(-0.5 / sigma * shares * shares)
        stays = current > least if sigma else ~(shares > most)
        stays[best] = False
        left, current = left[stays], current[stays]
    return int64s(picks), numpy.array(kept, scores.dtype)


def _filled(x: Array, length: int) -> Array:
    return numpy.concatenate([x, numpy.zeros((length - len(x), *x.shape[1:]), x.dtype)])


@kernel("NonMaxSuppression", *[f"NonMaxSuppressionV{version}" for version in (2, 3, 4, 5)])
def _suppress(
    boxes: Array,
    scores: Array,
    count: Array,
    *given: Array,
    dtypes: list[DType],
    iou_threshold: float = 0,
    pad_to_max_output_size: bool = False,
) -> list[Any]:
    thresholds = [*map(scalar, given), *[iou_threshold, -math.inf, 0][len(given) :]]
    most, least, sigma = thresholds
    require(scores.ndim == 1 and boxes.shape == (len(scores), 4))
    require(0 <= most <= 1 and sigma >= 0 and scalar(count) >= 0, "has a threshold or a size out of range")
    picks = _picked(partial(_overlaps, boxes), scores, scalar(count), most, least, sigma)
    indices, kept = (_filled(x, scalar(count)) if pad_to_max_output_size else x for x in picks)
    return [indices, *[kept, len(picks[0])][3 - len(dtypes) :]]


@kernel("NonMaxSuppressionWithOverlaps")
def _suppress_by_table(table: Array, scores: Array, count: Array, most: Array, least: Array) -> Array:
    require(scores.ndim == 1 and table.shape == scores.shape * 2)
    return _picked(lambda one, others: table[others, one], scores, *map(scalar, (count, most, least)))[0]


@kernel("CombinedNonMaxSuppression")
def _suppress_each_class(
    boxes: Array,
    scores: Array,
    per_class: Array,
    in_all: Array,
    most: Array,
    least: Array,
    *,
    pad_per_class: bool,
    clip_boxes: bool,
) -> list[Array]:
    batch, count, classes = scores.shape
    require(boxes.shape in ((batch, count, 1, 4), (batch, count, classes, 4)))
    require(
        scalar(per_class) > 0 and scalar(in_all) > 0 and 0 <= scalar(most) <= 1,
        "has a threshold or a size out of range",
    )
    length = min(scalar(in_all), scalar(per_class) * classes) if pad_per_class else scalar(in_all)
    boxes = numpy.broadcast_to(boxes, (batch, count, classes, 4))
    results = [
        numpy.zeros(shape, numpy.float32)
        for shape in ((batch, length, 4), (batch, length), (batch, length), batch)
    ]
    for image, (own, table) in enumerate(zip(boxes, scores, strict=True)):
        picks = [
            (at, kind)
            for kind in range(classes)
            for at in _picked(
                partial(_overlaps, own[:, kind]), table[:, kind], *map(scalar, (per_class, most, least))
            )[0]
        ]
        places, kinds = int64s(sorted(picks, key=lambda pick: -table[pick])[:length]).reshape(-1, 2).T
        corners = numpy.clip(own[places, kinds], 0, 1) if clip_boxes else own[places, kinds]
        for result, found in zip(results, (corners, table[places, kinds], kinds), strict=False):
            result[image] = _filled(found, length)
        results[3][image] = len(places)
    return results
