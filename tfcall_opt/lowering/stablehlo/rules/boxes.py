"""Non-maximum suppression, in the forms that pad their results to a known length."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from tfcall_opt.ir.core import Value
from tfcall_opt.ir.types import F32, I32
from tfcall_opt.lowering.stablehlo.formulas import Dim, minimum
from tfcall_opt.lowering.stablehlo.operators import Hlo, lower
from tfcall_opt.lowering.stablehlo.rules.indexing import take
from tfcall_opt.lowering.stablehlo.rules.reductions import first_extreme, repeated, sort
from tfcall_opt.lowering.stablehlo.rules.shapes import DEPENDS_ON_DATA
from tfcall_opt.rewrite.expressions import need


class _Picks(NamedTuple):
    indices: Value
    # Minus infinity where no box was left.
    scores: Value


def _overlaps(hlo: Hlo, sides: Sequence[Value], is_best: Value) -> Value:
    """Of each box with the best one, as intersection over union. `sides` are top, left, bottom and right."""
    *batch, _ = hlo.shape(is_best)
    best = [
        hlo.reshape(hlo.reduce("add", hlo.select(is_best, side, 0), [len(batch)]), [*batch, 1])
        for side in sides
    ]

    def area(top: Value, left: Value, bottom: Value, right: Value) -> Value:
        return hlo.multiply(
            hlo.maximum(hlo.subtract(bottom, top), 0), hlo.maximum(hlo.subtract(right, left), 0)
        )

    shared = area(*map(hlo.maximum, sides[:2], best[:2]), *map(hlo.minimum, sides[2:], best[2:]))
    union = hlo.subtract(hlo.add(area(*best), area(*sides)), shared)
    return hlo.select(hlo.compare("GT", shared, 0), hlo.divide(shared, union), 0)


def _picked(hlo: Hlo, boxes: Value, scores: Value, count: Dim, most: Value, least: Value) -> _Picks:
    """Along the last axis of `scores`, each round picks the best box and drops those that overlap it."""
    *batch, total = hlo.shape(scores)
    boxes, scores, most, least = (hlo.cast(x, F32) for x in (boxes, scores, most, least))
    last = hlo.rank(boxes) - 1
    need(last == len(batch) + 1, "its boxes do not fit its scores")
    corners = [hlo.reshape(hlo.slice(boxes, {last: (at, at + 1)}), hlo.shape(boxes)[:-1]) for at in range(4)]
    sides = [*map(hlo.minimum, corners[:2], corners[2:]), *map(hlo.maximum, corners[:2], corners[2:])]

    def step(inner: Hlo, at: Value, left: Value, indices: Value, kept: Value) -> list[Value]:
        best = inner.reshape(first_extreme(inner, "maximum", left, len(batch)), [*batch, 1])
        score = inner.reshape(inner.reduce("maximum", left, [len(batch)]), [*batch, 1])
        is_best = inner.compare("EQ", inner.iota([*batch, total], len(batch)), best)
        goes = inner.elementwise("or", is_best, inner.compare("GT", _overlaps(inner, sides, is_best), most))
        place: list[Dim | Value] = [*[0] * len(batch), at]
        index = inner.select(inner.compare("GT", score, -inf), best, 0)
        return [
            inner.select(goes, -inf, left),
            inner.update(indices, index, place),
            inner.update(kept, score, place),
        ]

    blanks = hlo.filled([*batch, count], 0, I32), hlo.filled([*batch, count], -inf, F32)
    if count == 0:
        return _Picks(*blanks)
    return _Picks(
        *repeated(hlo, count, step, hlo.select(hlo.compare("GT", scores, least), scores, -inf), *blanks)[1:]
    )


def _counted(hlo: Hlo, is_found: Value) -> Value:
    return hlo.reduce("add", hlo.cast(is_found, I32), [hlo.rank(is_found) - 1])


@lower("NonMaxSuppressionV4 NonMaxSuppressionV5")
def suppress(
    hlo: Hlo, boxes: Value, scores: Value, count: Value, *limits: Value, pad_to_max_output_size: bool
) -> list[Value]:
    most, least, *sigma = limits
    need(pad_to_max_output_size, DEPENDS_ON_DATA)
    need(not sigma or sigma[0].constant() == 0, "it lowers scores in place of dropping boxes")
    indices, kept = _picked(hlo, boxes, scores, hlo.dim(count, "count of boxes"), most, least)
    is_found = hlo.compare("GT", kept, -inf)
    found = [hlo.cast(hlo.select(is_found, kept, 0), hlo.form(scores)[1])] if sigma else []
    return [indices, *found, _counted(hlo, is_found)]


@lower("CombinedNonMaxSuppression")
def suppress_each_class(
    hlo: Hlo,
    boxes: Value,
    scores: Value,
    per_class: Value,
    in_all: Value,
    *limits: Value,
    pad_per_class: bool,
    clip_boxes: bool,
) -> list[Value]:
    need((hlo.rank(boxes), hlo.rank(scores)) == (4, 3), "its operands have the wrong ranks")
    (batch, total, classes), kinds = hlo.shape(scores), hlo.shape(boxes)[2]
    each, length = hlo.dim(per_class, "count for a class"), hlo.dim(in_all, "count of boxes")
    need(total != 0, "it has no boxes")
    length = minimum(length, each * classes) if pad_per_class else length
    by_class = hlo.transpose(boxes, [0, 2, 1, 3])
    picks = _picked(hlo, by_class, hlo.transpose(scores, [0, 2, 1]), minimum(each, total), *limits)
    rows = [picks.scores, picks.indices, hlo.iota(hlo.shape(picks.scores), 1)]
    count = classes * minimum(each, total)
    rows = sort(hlo, [hlo.reshape(row, [batch, count]) for row in rows], 1, "GT")
    kept, places, labels = (
        hlo.pad(row, filler, {1: (0, length - count)}) for row, filler in zip(rows, (-inf, 0, 0), strict=True)
    )
    places = hlo.add(hlo.multiply(places, kinds), hlo.minimum(labels, kinds - 1))
    corners = take(hlo, hlo.reshape(boxes, [batch, total * kinds, 4]), places, 1, 1)
    corners = hlo.minimum(hlo.maximum(corners, 0), 1) if clip_boxes else corners
    is_found = hlo.compare("GT", kept, -inf)
    return [
        hlo.select(hlo.reshape(is_found, [batch, length, 1]), corners, 0),
        *[hlo.select(is_found, hlo.cast(row, F32), 0) for row in (kept, labels)],
        _counted(hlo, is_found),
    ]
