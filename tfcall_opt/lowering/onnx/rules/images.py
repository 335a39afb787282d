"""Resizing images, and picking the best boxes that do not overlap."""

from __future__ import annotations

from math import inf

from tfcall_opt.ir.core import Value
from tfcall_opt.ir.types import TensorType, element_of
from tfcall_opt.lowering.onnx.extents import (
    Extent,
    are_same,
    combined,
    extent_of,
    extents_of,
    filled,
    index_scalar,
    index_vector,
    product,
    reshaped,
    size,
    vector,
)
from tfcall_opt.lowering.onnx.operators import Onnx, lower, made_by
from tfcall_opt.lowering.onnx.subgraphs import until_done


def _factor(old: Extent, new: Extent) -> int | None:
    """The whole number of new pixels for each old one."""
    if isinstance(old, int) and isinstance(new, int):
        return new // old if old and not new % old else None
    scaling = made_by(new, "onnx.Mul") if isinstance(new, Value) else None
    for own, times in (scaling.operands, scaling.operands[::-1]) if scaling else ():
        if are_same(own, old) and (number := times.constant()) is not None:
            return int(number.item())
    return 1 if are_same(old, new) else None


def _factors(onnx: Onnx, x: Value, lengths: list[Extent]) -> list[int] | None:
    factors = [_factor(size(onnx, x, axis), length) for axis, length in enumerate(lengths, 1)]
    return [factor for factor in factors if factor] if all(factors) else None


def _resized(onnx: Onnx, x: Value, lengths: list[Extent], **how: str) -> Value:
    first = onnx.transposed(x, [0, 3, 1, 2])
    if factors := _factors(onnx, x, lengths):
        y = onnx.Resize(first, scales=[1.0, 1.0, *factors], **how)
    else:
        y = onnx.Resize(first, sizes=vector(onnx, size(onnx, x, 0), size(onnx, x, 3), *lengths), **how)
    count, *space, channels = onnx.type.shape or (None,) * 4
    y.type = TensorType((count, channels, *space), element_of(y.type))
    return onnx.transposed(y, [0, 2, 3, 1])


@lower("ResizeBilinear")
def resize_linearly(
    onnx: Onnx, x: Value, wanted: Value, *, align_corners: bool, half_pixel_centers: bool
) -> Value:
    mode = "align_corners" if align_corners else "half_pixel" if half_pixel_centers else "asymmetric"
    lengths = extents_of(onnx, wanted, 2)
    return _resized(
        onnx, onnx.cast(x, "float32"), lengths, mode="linear", coordinate_transformation_mode=mode
    )


@lower("ResizeNearestNeighbor")
def resize_to_nearest(onnx: Onnx, x: Value, wanted: Value, *, align_corners: bool) -> Value | None:
    """For other sizes, runtimes round some positions the other way, and pick another pixel."""
    lengths = extents_of(onnx, wanted, 2)
    if align_corners or x.type.dtype.name not in ("float16", "float32") or not _factors(onnx, x, lengths):
        return None
    how = {"mode": "nearest", "nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
    return _resized(onnx, x, lengths, **how)


def _suppressed(onnx: Onnx, boxes: Value, scores: Value, count: Value, *thresholds: Value) -> Value:
    """For each box that is kept, a row of its image, its class and its index."""
    floats = [onnx.cast(x, "float32") for x in (boxes, scores, *thresholds)]
    limits = [onnx.Reshape(x, [1]) for x in floats[2:]]
    kept = onnx.NonMaxSuppression(*floats[:2], index_vector(onnx, count), *limits)
    kept.type = TensorType((None, 3), element_of(kept.type))
    return kept


@lower("NonMaxSuppression", *[f"NonMaxSuppressionV{version}" for version in (2, 3, 4, 5)])
def suppress(onnx: Onnx, boxes: Value, scores: Value, count: Value, *given: Value) -> list[Value]:
    op = onnx.source
    if len(given) == 3 and given[2].constant() != 0:
        indices, kept = _softly_suppressed(onnx, boxes, scores, count, *given)
    else:
        thresholds = given[:2] or [onnx.constant(op.attribute("iou_threshold"), "float32")]
        rows = _suppressed(
            onnx, onnx.Unsqueeze(boxes, [0]), onnx.Unsqueeze(scores, [0, 1]), count, *thresholds
        )
        indices = onnx.Gather(rows, 2, axis=1)
        kept = onnx.Gather(scores, indices)
    found = onnx.cast(onnx.Size(indices), "int32")
    if op.attribute("pad_to_max_output_size"):
        margins = vector(onnx, 0, onnx.Sub(index_vector(onnx, count), onnx.Shape(indices)))
        indices, kept = onnx.Pad(indices, margins), onnx.Pad(kept, margins)
    return [onnx.cast(indices, "int32"), *[kept, found][3 - len(op.results) :]]


def _softly_suppressed(
    onnx: Onnx, boxes: Value, scores: Value, count: Value, most: Value, least: Value, sigma: Value
) -> list[Value]:
    """Each round takes the best box, and lowers the scores of those that it overlaps."""
    corners = onnx.op("Split", boxes, [2, 2], axis=1, count=2)
    low, high = onnx.Min(*corners), onnx.Max(*corners)

    def area(ops: Onnx, start: Value, end: Value) -> Value:
        return ops.ReduceProd(ops.Relu(ops.Sub(end, start)), axes=[1], keepdims=False)

    def has_more(ops: Onnx, current: Value) -> Value:
        return ops.Greater(ops.ReduceMax(current, keepdims=False), least)

    def take(body: Onnx, current: Value) -> list[Value]:
        best = body.ArgMax(current, keepdims=False)
        shared = area(body, body.Max(low, body.Gather(low, best)), body.Min(high, body.Gather(high, best)))
        union = body.Sub(body.Add(areas, body.Gather(areas, best)), shared)
        overlap = body.Where(body.Greater(shared, 0), body.Div(shared, union), 0)
        softened = body.Mul(current, body.Exp(body.Mul(body.Mul(overlap, overlap), body.Div(-0.5, sigma))))
        hard = body.Where(body.Greater(overlap, most), -inf, current)
        lowered = body.Where(body.Greater(sigma, 0), softened, hard)
        stays = body.And(body.Greater(current, least), body.Not(body.Equal(places, best)))
        rest = body.Where(stays, lowered, -inf)
        return [has_more(body, rest), rest, best, body.Gather(current, best)]

    areas, places = area(onnx, low, high), onnx.Range(0, onnx.Size(scores), 1)
    return until_done(onnx, index_scalar(onnx, count), has_more(onnx, scores), [scores], take)[1:]


@lower("CombinedNonMaxSuppression")
def suppress_each_class(
    onnx: Onnx,
    boxes: Value,
    scores: Value,
    per_class: Value,
    in_all: Value,
    *thresholds: Value,
    pad_per_class: bool,
    clip_boxes: bool,
) -> list[Value]:
    """The scores that are kept go in a table of all classes and boxes, whose best are then taken."""
    images, count, classes = (size(onnx, scores, axis) for axis in range(3))
    table, length = onnx.transposed(scores, [0, 2, 1]), extent_of(onnx, in_all)
    if is_shared := size(onnx, boxes, 2) == 1:
        boxes = onnx.Squeeze(boxes, [2])
    else:
        boxes = onnx.transposed(onnx.Expand(boxes, vector(onnx, 1, 1, classes, 1)), [0, 2, 1, 3])
        each = product(onnx, [images, classes])
        boxes, table = reshaped(onnx, boxes, each, count, 4), reshaped(onnx, table, each, 1, count)
    if pad_per_class:
        length = combined(onnx, "Min", length, product(onnx, [extent_of(onnx, per_class), classes]))
    kept, width = _suppressed(onnx, boxes, table, per_class, *thresholds), product(onnx, [classes, count])
    lowest = onnx.constant(-inf, "float32")
    marked = onnx.ScatterND(filled(onnx, onnx.Shape(table), lowest), kept, onnx.GatherND(table, kept))
    padded = onnx.Pad(reshaped(onnx, marked, images, width), vector(onnx, 0, 0, 0, length), lowest)
    best, places = onnx.op("TopK", padded, vector(onnx, length), count=2)
    is_found = onnx.Greater(best, lowest)
    places, divisor = onnx.Where(is_found, places, 0), vector(onnx, count)
    rows = onnx.Mod(places, divisor) if is_shared else places
    listed = boxes if is_shared else reshaped(onnx, boxes, images, width, 4)
    corners = onnx.GatherND(listed, onnx.Unsqueeze(rows, [2]), batch_dims=1)
    return [
        onnx.Where(onnx.Unsqueeze(is_found, [2]), onnx.Clip(corners, 0, 1) if clip_boxes else corners, 0),
        onnx.Where(is_found, best, 0),
        onnx.cast(onnx.Div(places, divisor), "float32"),
        onnx.cast(onnx.ReduceSum(onnx.cast(is_found, "int64"), [1], keepdims=False), "int32"),
    ]
