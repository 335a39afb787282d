"""Resizing, cropping and warping images, as gathers. Positions are float32, and round as TensorFlow's do."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import pi

from tfcall_opt.dialects.tf.expressions import Extent, Tf
from tfcall_opt.ir.core import Value
from tfcall_opt.rewrite.expressions import need
from tfcall_opt.transforms.decompose.table import decompose

# Bicubic weights are those of the nearest of this many positions between two pixels.
_CUBIC_STEPS = 1024


def _floats(tf: Tf, x: Extent) -> Value:
    return tf.constant(x, "float32") if isinstance(x, int) else tf.cast(x, "float32")


def _counted(tf: Tf, count: Extent) -> Value:
    return _floats(tf, tf.Range(0, count, 1))


def _axes(tf: Tf, x: Value, size: Value) -> Iterator[tuple[int, Extent, Extent]]:
    """Each axis of space, with its old and its new size."""
    known = size.constant()
    for axis in (1, 2):
        yield (
            axis,
            tf.size(x, axis),
            tf.GatherV2(size, axis - 1, 0) if known is None else int(known[axis - 1]),
        )


def _scale(tf: Tf, old: Extent, new: Extent) -> Value:
    before, after = _floats(tf, old), _floats(tf, new)
    if not tf.source.attribute("align_corners"):
        return tf.RealDiv(before, after)
    ends = _floats(tf, tf.Greater(after, 1))
    return tf.RealDiv(tf.Sub(before, ends), tf.Sub(after, ends))


def _centers(tf: Tf, old: Extent, new: Extent) -> Value:
    steps = _counted(tf, new)
    steps = tf.AddV2(steps, 0.5) if tf.source.attribute("half_pixel_centers") else steps
    return tf.Mul(steps, _scale(tf, old, new))


def _positions(tf: Tf, old: Extent, new: Extent) -> Value:
    """Where each new pixel lies among the old ones."""
    centers = _centers(tf, old, new)
    return tf.Sub(centers, 0.5) if tf.source.attribute("half_pixel_centers") else centers


def _inside(tf: Tf, places: Value, size: Extent) -> Value:
    """As indices, the nearest that there are."""
    return tf.cast(tf.Maximum(tf.Minimum(places, tf.Sub(_floats(tf, size), 1)), 0), "int32")


def _nearest(tf: Tf, positions: Value) -> Value:
    """Halves go away from zero. Adding a half first would round."""
    size = tf.Abs(positions)
    below = tf.Floor(size)
    return tf.Mul(tf.Sign(positions), tf.AddV2(below, _floats(tf, tf.GreaterEqual(tf.Sub(size, below), 0.5))))


def _between(tf: Tf, low: Value, high: Value, share: Value) -> Value:
    return tf.AddV2(low, tf.Mul(tf.Sub(high, low), share))


def _trailing(tf: Tf, x: Value, count: int) -> Value:
    for _ in range(count):
        x = tf.ExpandDims(x, -1)
    return x


def _weighted(tf: Tf, x: Value, places: Value, weights: Value, axis: int) -> Value:
    """Each new pixel has a row of places along the axis, and of weights for them."""
    taps = tf.GatherV2(_floats(tf, x), _inside(tf, places, tf.size(x, axis)), axis)
    return tf.Sum(tf.Mul(taps, _trailing(tf, weights, 3 - axis)), [axis + 1])


def _normalized(tf: Tf, weights: Value) -> Value:
    return tf.DivNoNan(weights, tf.Sum(weights, [1], keep_dims=True))


@decompose("ResizeNearestNeighbor")
def resize_to_nearest(tf: Tf, x: Value, size: Value, *, align_corners: bool) -> Value:
    for axis, old, new in [*_axes(tf, x, size)]:
        centers = _centers(tf, old, new)
        x = tf.GatherV2(x, _inside(tf, _nearest(tf, centers) if align_corners else centers, old), axis)
    return x


@decompose("ResizeBilinear")
def resize_linearly(tf: Tf, x: Value, size: Value) -> Value:
    for axis, old, new in [*_axes(tf, x, size)][::-1]:
        positions = _positions(tf, old, new)
        below = tf.Floor(positions)
        low, high = (tf.GatherV2(x, _inside(tf, at, old), axis) for at in (below, tf.Ceil(positions)))
        x = _between(
            tf, _floats(tf, low), _floats(tf, high), _trailing(tf, tf.Sub(positions, below), 3 - axis)
        )
    return x


def _polynomial(tf: Tf, x: Value, first: float, *coefficients: float) -> Value:
    total = tf.like(first, x)
    for coefficient in coefficients:
        total = tf.AddV2(tf.Mul(total, x), coefficient)
    return total


def _cubic(a: float, tf: Tf, x: Value) -> Value:
    """Keys' family, at distances up to two."""
    near, far = _polynomial(tf, x, a + 2, -a - 3, 0, 1), _polynomial(tf, x, a, -5 * a, 8 * a, -4 * a)
    return tf.SelectV2(tf.Less(x, 1), near, far)


@decompose("ResizeBicubic")
def resize_cubically(tf: Tf, x: Value, size: Value, *, half_pixel_centers: bool) -> Value:
    """With centered pixels, places outside the image take no part. Otherwise they repeat the edge."""
    for axis, old, new in [*_axes(tf, x, size)]:
        positions = tf.ExpandDims(_positions(tf, old, new), 1)
        below, offsets = tf.Floor(positions), [-1, 0, 1, 2]
        share = tf.RealDiv(tf.Round(tf.Mul(tf.Sub(positions, below), _CUBIC_STEPS)), _CUBIC_STEPS)
        places = tf.AddV2(below, offsets)
        weights = _cubic(-0.5 if half_pixel_centers else -0.75, tf, tf.Abs(tf.Sub(share, offsets)))
        if half_pixel_centers:
            weights = _normalized(tf, tf.SelectV2(_is_within(tf, places, old), weights, 0))
        x = _weighted(tf, x, places, weights, axis)
    return x


def _is_within(tf: Tf, places: Value, size: Extent) -> Value:
    return tf.LogicalAnd(tf.GreaterEqual(places, 0), tf.LessEqual(places, tf.Sub(_floats(tf, size), 1)))


def _taps(tf: Tf, first: Value, reach: Value) -> Value:
    """Enough places from each first one to cover this distance."""
    return tf.AddV2(first, _counted(tf, tf.AddV2(tf.cast(tf.Ceil(reach), "int32"), 1)))


@decompose("ResizeArea")
def resize_by_area(tf: Tf, x: Value, size: Value) -> Value:
    for axis, old, new in [*_axes(tf, x, size)]:
        scale, steps = _scale(tf, old, new), tf.ExpandDims(_counted(tf, new), 1)
        start, end = tf.Mul(steps, scale), tf.Mul(tf.AddV2(steps, 1), scale)
        places = _taps(tf, tf.Floor(start), scale)
        overlaps = tf.Sub(tf.Minimum(tf.AddV2(places, 1), end), tf.Maximum(places, start))
        shares = tf.RealDiv(tf.Maximum(overlaps, 0), scale)
        # Aligning the corners of a single pixel gives a scale of zero.
        shares = tf.SelectV2(tf.Equal(scale, 0), tf.cast(tf.Equal(overlaps, 0), shares), shares)
        x = _weighted(tf, x, places, shares, axis)
    return x


def _lanczos(radius: int, tf: Tf, x: Value) -> Value:
    angle = tf.Mul(x, pi)
    waves = tf.Mul(tf.Mul(tf.Sin(angle), tf.Sin(tf.RealDiv(angle, radius))), radius)
    return tf.SelectV2(tf.LessEqual(x, 1e-3), 1, tf.RealDiv(waves, tf.Square(angle)))


def _mitchell(tf: Tf, x: Value) -> Value:
    """Eighteen times as large, which normalizing undoes."""
    return tf.SelectV2(tf.Less(x, 1), _polynomial(tf, x, 21, -36, 0, 16), _polynomial(tf, x, -7, 36, -60, 32))


# The radius of each, and its weight at a distance within that.
_FILTERS: dict[str, tuple[float, Callable[[Tf, Value], Value]]] = {
    "box": (1, lambda tf, x: tf.Sub(1, tf.Sign(tf.Sub(x, 0.5)))),
    "gaussian": (1.5, lambda tf, x: tf.Exp(tf.Mul(tf.Square(x), -2))),
    "keyscubic": (2, partial(_cubic, -0.5)),
    **{f"lanczos{radius}": (radius, partial(_lanczos, radius)) for radius in (1, 3, 5)},
    "mitchellcubic": (2, _mitchell),
    "triangle": (1, lambda tf, x: tf.Sub(1, x)),
}


@decompose("ScaleAndTranslate")
def scale_and_translate(
    tf: Tf, x: Value, size: Value, scales: Value, shifts: Value, *, kernel_type: str, antialias: bool
) -> Value:
    radius, weigh = need(_FILTERS.get(kernel_type.lower()), "its filter is not known")
    for axis, old, new in [*_axes(tf, x, size)]:
        step = tf.Reciprocal(tf.GatherV2(scales, axis - 1, 0))
        stretch = tf.Maximum(step, 1) if antialias else tf.like(1, step)
        shift, reach = tf.Mul(step, tf.GatherV2(shifts, axis - 1, 0)), tf.Mul(stretch, radius)
        centers = tf.ExpandDims(tf.Sub(tf.Mul(tf.AddV2(_counted(tf, new), 0.5), step), shift), 1)
        places = _taps(tf, tf.Ceil(tf.Sub(tf.Sub(centers, reach), 0.5)), tf.Mul(reach, 2))
        distances = tf.Abs(tf.Mul(tf.Sub(tf.AddV2(places, 0.5), centers), tf.Reciprocal(stretch)))
        is_shown = tf.LogicalAnd(tf.GreaterEqual(centers, 0), tf.LessEqual(centers, _floats(tf, old)))
        is_near = tf.LogicalAnd(tf.Less(distances, radius), _is_within(tf, places, old))
        weights = tf.SelectV2(tf.LogicalAnd(is_shown, is_near), weigh(tf, distances), 0)
        x = _weighted(tf, x, places, _normalized(tf, weights), axis)
    return x


def _pixels(tf: Tf, images: Value, which: Value) -> Callable[[Value, Value], Value]:
    """Reads the pixels that are nearest to whole rows and columns, of the images that `which` names."""
    count, height, width, channels = (tf.size(images, axis) for axis in range(4))
    flat = tf.Reshape(images, [tf.product([count, height, width]), channels])
    first = tf.Mul(_trailing(tf, which, 2), height)

    def read(y: Value, x: Value) -> Value:
        starts = tf.Mul(tf.AddV2(first, _inside(tf, y, height)), width)
        return tf.GatherV2(flat, tf.AddV2(starts, _inside(tf, x, width)), 0)

    return read


def _interpolated(tf: Tf, read: Callable[[Value, Value], Value], y: Value, x: Value) -> Value:
    (top, bottom), (left, right) = ((tf.Floor(at), tf.Ceil(at)) for at in (y, x))
    down, across = tf.ExpandDims(tf.Sub(y, top), -1), tf.ExpandDims(tf.Sub(x, left), -1)
    upper, lower = (
        _between(tf, _floats(tf, read(row, left)), _floats(tf, read(row, right)), across)
        for row in (top, bottom)
    )
    return _between(tf, upper, lower, down)


def _is_in_image(tf: Tf, images: Value, y: Value, x: Value) -> Value:
    rows, columns = _is_within(tf, y, tf.size(images, 1)), _is_within(tf, x, tf.size(images, 2))
    return tf.ExpandDims(tf.LogicalAnd(rows, columns), -1)


def _across_box(tf: Tf, start: Value, stop: Value, old: Extent, new: Extent) -> Value:
    """A single pixel lies in the middle."""
    last, gaps = tf.Sub(_floats(tf, old), 1), tf.Sub(_floats(tf, new), 1)
    step = tf.RealDiv(tf.Mul(tf.Sub(stop, start), last), gaps)
    spread = tf.AddV2(tf.Mul(start, last), tf.Mul(_counted(tf, new), step))
    if isinstance(new, int) and new > 1:
        return spread
    return tf.SelectV2(tf.Greater(gaps, 0), spread, tf.Mul(tf.Mul(tf.AddV2(start, stop), 0.5), last))


@decompose("CropAndResize")
def crop_and_resize(
    tf: Tf, images: Value, boxes: Value, which: Value, size: Value, *, method: str, extrapolation_value: float
) -> Value:
    corners = tf.op("Split", 1, tf.Reshape(boxes, [-1, 4]), num_split=4)
    y, x = (
        tf.ExpandDims(_across_box(tf, corners[axis - 1], corners[axis + 1], old, new), 3 - axis)
        for axis, old, new in _axes(tf, images, size)
    )
    read = _pixels(tf, images, which)
    if method == "nearest":
        crops = _floats(tf, read(_nearest(tf, y), _nearest(tf, x)))
    else:
        crops = _interpolated(tf, read, y, x)
    return tf.SelectV2(_is_in_image(tf, images, y, x), crops, extrapolation_value)


def _brought_inside(tf: Tf, at: Value, size: Extent, mode: str) -> Value:
    if mode == "CONSTANT":
        return at
    length, moved = _floats(tf, size), at
    last, is_before = tf.Sub(length, 1), tf.Less(at, 0)
    if mode == "REFLECT":
        period = tf.Mul(length, 2)
        folded = tf.Abs(tf.TruncateMod(at, period))
        back = tf.Sub(period, folded)
        before = tf.SelectV2(tf.Greater(folded, length), back, tf.Sub(folded, 1))
        moved = tf.SelectV2(is_before, before, tf.SelectV2(tf.Less(folded, length), folded, tf.Sub(back, 1)))
    elif mode == "WRAP":
        turns = tf.Sub(tf.TruncateDiv(at, tf.Maximum(last, 1)), _floats(tf, is_before))
        moved = tf.Sub(at, tf.Mul(length, turns))
    return tf.Maximum(tf.Minimum(tf.SelectV2(_is_within(tf, at, size), at, moved), last), 0)


@decompose("ImageProjectiveTransformV2 ImageProjectiveTransformV3")
def project(
    tf: Tf, images: Value, transforms: Value, size: Value, *fill: Value, interpolation: str, fill_mode: str
) -> Value:
    """A transform takes a pixel of the result to its place in the image."""
    (_, height, rows), (_, width, columns) = _axes(tf, images, size)
    row, column = tf.ExpandDims(_counted(tf, rows), 1), _counted(tf, columns)
    matrix = [*tf.op("Split", 1, tf.ExpandDims(transforms, 2), num_split=8), tf.like(1, transforms)]
    x, y, depth = (
        tf.AddV2(tf.AddV2(tf.Mul(matrix[at], column), tf.Mul(matrix[at + 1], row)), matrix[at + 2])
        for at in (0, 3, 6)
    )
    is_finite = tf.NotEqual(depth, 0)
    y, x = (
        _brought_inside(tf, tf.DivNoNan(at, depth), length, fill_mode)
        for at, length in ((y, height), (x, width))
    )
    pixels = _pixels(tf, images, tf.Range(0, tf.size(images, 0), 1))
    filler = tf.cast(fill[0], images) if fill else tf.like(0, images)

    def read(y: Value, x: Value) -> Value:
        return tf.SelectV2(_is_in_image(tf, images, y, x), pixels(y, x), filler)

    if interpolation == "NEAREST":
        result = read(_nearest(tf, y), _nearest(tf, x))
    else:
        result = tf.cast(_interpolated(tf, read, y, x), images)
    return tf.SelectV2(tf.ExpandDims(is_finite, -1), result, filler)


@decompose("ExtractImagePatches ExtractVolumePatches")
def patches(
    tf: Tf, x: Value, *, ksizes: list[int], strides: list[int], padding: str, rates: Sequence[int] = ()
) -> Value:
    """Each axis of space becomes two: the windows, and the places in one."""
    count, margins = len(ksizes) - 2, list[Sequence[Extent]]()
    places, counts = [], []
    for axis in range(1, count + 1):
        rate, size, stride = rates[axis] if rates else 1, tf.size(x, axis), strides[axis]
        span = (ksizes[axis] - 1) * rate + 1
        counts.append(tf.FloorDiv(tf.AddV2(size, stride - (1 if padding == "SAME" else span)), stride))
        starts = tf.Mul(tf.Range(0, counts[-1], 1), stride)
        places.append(tf.AddV2(tf.ExpandDims(starts, 1), [*range(0, span, rate)]))
        total = tf.Maximum(tf.Sub(tf.AddV2(tf.Mul(counts[-1], stride), span - stride), size), 0)
        margins.append([before := tf.TruncateDiv(total, 2), tf.Sub(total, before)])
    picked = tf.Pad(x, [[0, 0], *margins, [0, 0]]) if padding == "SAME" else x
    for axis in range(count, 0, -1):
        picked = tf.GatherV2(picked, places[axis - 1], axis)
    moved = tf.Transpose(picked, [0, *range(1, 2 * count, 2), *range(2, 2 * count + 1, 2), 2 * count + 1])
    return tf.Reshape(moved, [tf.size(x, 0), *counts, tf.product([*ksizes, tf.size(x, count + 1)])])
