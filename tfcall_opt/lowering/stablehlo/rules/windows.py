"""Convolutions and pooling, in the layout that they have."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tfcall_opt.dialects.tf.layout import Layout, layout_of
from tfcall_opt.ir.core import Value
from tfcall_opt.ir.types import element_of
from tfcall_opt.lowering.stablehlo.formulas import Dim, Dims, ceiling, maximum, product, quotient
from tfcall_opt.lowering.stablehlo.operators import Hlo, are_fixed, lower
from tfcall_opt.lowering.stablehlo.rules.reductions import widened
from tfcall_opt.lowering.stablehlo.rules.shapes import result_dims
from tfcall_opt.rewrite.expressions import need

Edges = list[tuple[Dim, Dim]]


class Sliding(NamedTuple):
    """How windows slide along each of some axes."""

    axes: Sequence[int]
    spans: Sequence[Dim]
    strides: Sequence[int]
    dilations: Sequence[int]
    edges: Edges
    counts: Sequence[Dim]


def count_of(size: Dim, span: Dim, stride: int, edge: tuple[Dim, Dim]) -> Dim:
    count = quotient(size + edge[0] + edge[1] - span, stride) + 1
    return max(count, 0) if isinstance(count, int) else count


def _sliding(
    hlo: Hlo, dims: Dims, axes: Sequence[int], window: Sequence[Dim], strides: Sequence[int]
) -> Sliding:
    """By the source's padding and dilations. `window` has a size for each of `axes`."""
    op, rank = hlo.source, len(dims)
    dilations, explicit = (
        op.attribute("dilations") or [1] * rank,
        op.attribute("explicit_paddings") or [0] * 2 * rank,
    )
    need(
        len(strides) == len(dilations) == len(explicit) // 2 == rank, "its attributes do not fit its operand"
    )
    need(len(window) == len(axes) and min(*strides, *dilations) > 0, "its window does not fit its operand")
    for axis in {*range(rank)} - {*axes}:
        is_still = strides[axis] == dilations[axis] == 1 and not any(explicit[2 * axis : 2 * axis + 2])
        need(is_still, "it slides along the batch or the channels")
    spans = [(size - 1) * dilations[axis] + 1 for axis, size in zip(axes, window, strict=True)]
    edges: Edges = []
    counts = []
    for axis, span in zip(axes, spans, strict=True):
        size, stride = dims[axis], strides[axis]
        if op.attribute("padding") == "SAME":
            counts.append(ceiling(size, stride))
            total = maximum((counts[-1] - 1) * stride + span - size, 0)
            edges.append((total // 2, total - total // 2))
        else:
            edges.append((explicit[2 * axis], explicit[2 * axis + 1]))
            counts.append(count_of(size, span, stride, edges[-1]))
    return Sliding(axes, spans, [strides[at] for at in axes], [dilations[at] for at in axes], edges, counts)


def _layout(hlo: Hlo) -> Layout:
    return need(layout_of(hlo.source), "its data format is not known")


def _padded(hlo: Hlo, x: Value, filler: object, sliding: Sliding) -> tuple[Value, Edges]:
    """A window op takes only fixed paddings. Gives those that are left to it."""
    if are_fixed(*sliding.edges):
        return x, sliding.edges
    return hlo.pad(x, filler, dict(zip(sliding.axes, sliding.edges, strict=True))), [(0, 0)] * len(
        sliding.axes
    )


def _convolved(
    hlo: Hlo, dims: Sequence[Dim], x: Value, weights: Value, labels: str, groups: int = 1, **window: Any
) -> Value:
    """`labels` has those of the image, the weights and the result: for each the two that are not of space."""
    layout, space = _layout(hlo), [*map(str, range(len(dims) - 2))]
    image, kernel, result = labels.split()
    parts = [
        layout.arranged(image[0], space, image[1]),
        (*space, *kernel),
        layout.arranged(result[0], space, result[1]),
    ]
    stated = {
        name: values for name, values in window.items() if any(each not in (1, (0, 0)) for each in values)
    }
    return hlo.made(
        *("convolution", dims, x, weights),
        dimension_numbers="[{}]x[{}]->[{}]".format(*map(", ".join, parts)),
        feature_group_count=groups,
        batch_group_count=1,
        **stated,
    )


def _image_sliding(hlo: Hlo, dims: Dims, window: Sequence[Dim]) -> Sliding:
    need(len(dims) == len(window) + 2, "its operands differ in rank")
    return _sliding(
        hlo, dims, _layout(hlo).spatial(range(len(dims))), window, hlo.source.attribute("strides")
    )


def _grouped(hlo: Hlo, weights: Value, channels: Dim) -> tuple[Value, int]:
    """The count of groups must be fixed. Where it is open, the filter is filled up with zeros."""
    *window, each, filters = hlo.shape(weights)
    need(each != 0 and channels != 0, "it has no channels")
    groups = quotient(channels, each)
    if isinstance(groups, int):
        hlo.same(channels, groups * each)
        return weights, groups
    dims, at = [*window, groups, each, filters], len(window)
    spread = hlo.broadcast(weights, dims, [*range(at), at + 1, at + 2])
    owners = hlo.divide(hlo.iota(dims, at + 2), maximum(quotient(filters, groups), 1))
    kept = hlo.select(hlo.compare("EQ", hlo.iota(dims, at), owners), spread, 0)
    return hlo.reshape(kept, [*window, channels, filters]), 1


def _forward(hlo: Hlo, x: Value, weights: Value, groups: int) -> Value:
    dims, (*window, _, filters) = hlo.shape(x), hlo.shape(weights)
    sliding = _image_sliding(hlo, dims, window)
    x, edges = _padded(hlo, x, 0, sliding)
    return _convolved(
        *(hlo, _layout(hlo).arranged(dims[0], sliding.counts, filters), x, weights, "bf io bf", groups),
        window_strides=sliding.strides,
        padding=edges,
        rhs_dilation=sliding.dilations,
    )


@lower("Conv2D Conv3D")
def convolution(hlo: Hlo, x: Value, weights: Value) -> Value:
    need(hlo.rank(x) == hlo.rank(weights) > 2, "its operands differ in rank")
    return _forward(hlo, x, *_grouped(hlo, weights, hlo.shape(x)[_layout(hlo).channel_axis()]))


def _depthwise_channels(hlo: Hlo, dims: Sequence[Dim], weights: Value) -> int:
    need(len(dims) == hlo.rank(weights) == 4, "its operands are not of rank 4")
    channels = hlo.same(dims[_layout(hlo).channel_axis()], hlo.shape(weights)[2])
    need(isinstance(channels, int), "its count of channels is not fixed")
    assert isinstance(channels, int)
    return channels


@lower("DepthwiseConv2dNative")
def depthwise(hlo: Hlo, x: Value, weights: Value) -> Value:
    channels = _depthwise_channels(hlo, hlo.shape(x), weights)
    *window, _, copies = hlo.shape(weights)
    return _forward(hlo, x, hlo.reshape(weights, [*window, 1, channels * copies]), channels)


def _backward(hlo: Hlo, dims: Sequence[Dim], weights: Value, x: Value, groups: int) -> Value:
    """Spreads `x` by the strides, and slides the mirrored filter over it."""
    layout, window = _layout(hlo), hlo.shape(weights)[:-2]
    sliding, given = _image_sliding(hlo, tuple(dims), window), hlo.shape(x)
    need(len(given) == len(dims), "its operands differ in rank")
    edges = []
    for axis, span, stride, _, (before, _), count in zip(*sliding, strict=True):
        spread = (hlo.same(given[axis], count) - 1) * stride + 1
        edges.append((span - 1 - before, dims[axis] + before - spread))
    steps = sliding.strides
    if not are_fixed(*edges):
        gaps = {axis: stride - 1 for axis, stride in zip(sliding.axes, steps, strict=True)}
        x, edges, steps = hlo.pad(x, 0, dict(zip(sliding.axes, edges, strict=True)), gaps), [], []
    result = layout.arranged(hlo.same(given[0], dims[0]), layout.spatial(dims), hlo.shape(weights)[-2])
    return _convolved(
        *(hlo, result, x, hlo.reverse(weights, range(len(window))), "bf oi bf", groups),
        padding=edges,
        lhs_dilation=steps,
        rhs_dilation=sliding.dilations,
    )


@lower("Conv2DBackpropInput Conv3DBackpropInputV2")
def transposed(hlo: Hlo, shape: Value, weights: Value, x: Value) -> Value:
    """The shape may be that of space alone."""
    layout = _layout(hlo)
    need(hlo.rank(x) == hlo.rank(weights) > 2, "its operands differ in rank")
    *window, each, filters = hlo.shape(weights)
    if shape.type.shape == (len(window),):
        return _backward(hlo, layout.arranged(hlo.shape(x)[0], hlo.dims(shape, "shape"), each), weights, x, 1)
    dims = result_dims(hlo, shape)
    need(len(dims) == hlo.rank(x), "its shape does not fit its operands")
    weights, groups = _grouped(hlo, weights, dims[layout.channel_axis()])
    if groups > 1:
        *space, channel, group, member = range(len(window) + 3)
        parted = hlo.reshape(weights, [*window, each, groups, filters // groups])
        moved = hlo.transpose(parted, [*space, group, channel, member])
        weights = hlo.reshape(moved, [*window, groups * each, filters // groups])
    return _backward(hlo, dims, weights, x, groups)


@lower("DepthwiseConv2dNativeBackpropInput")
def depthwise_transposed(hlo: Hlo, shape: Value, weights: Value, x: Value) -> Value:
    dims = result_dims(hlo, shape)
    return _backward(hlo, dims, weights, x, _depthwise_channels(hlo, dims, weights))


def _pooling(hlo: Hlo, x: Value, ksize: Sequence[int], strides: Sequence[int]) -> Sliding:
    return _sliding(hlo, hlo.shape(x), range(hlo.rank(x)), ksize, strides)


def _pooled(
    hlo: Hlo, operands: Sequence[Value], starts: Sequence[Value], region: Hlo, sliding: Sliding
) -> list[Value]:
    padded = [_padded(hlo, x, start, sliding) for x, start in zip(operands, starts, strict=True)]
    return hlo.several(
        *("reduce_window", [(sliding.counts, element_of(x.type)) for x in operands]),
        *[x for x, _ in padded],
        *starts,
        regions=[region],
        window_dimensions=sliding.spans,
        window_strides=sliding.strides,
        padding=padded[0][1] if any(map(any, padded[0][1])) else None,
    )


def _combined(hlo: Hlo, name: str, x: Value, sliding: Sliding) -> Value:
    element = element_of(x.type)
    return _pooled(hlo, [x], [hlo.neutral(name, element)], hlo.combiner(name, element), sliding)[0]


@lower("MaxPool MaxPool3D")
def max_pool(hlo: Hlo, x: Value, *, ksize: Sequence[int], strides: Sequence[int]) -> Value:
    return _combined(hlo, "maximum", x, _pooling(hlo, x, ksize, strides))


@lower("MaxPoolV2")
def max_pool_by_operands(hlo: Hlo, x: Value, ksize: Value, strides: Value) -> Value:
    return max_pool(hlo, x, ksize=hlo.integers(ksize, "window"), strides=hlo.integers(strides, "stride"))


@lower("AvgPool AvgPool3D")
def average_pool(hlo: Hlo, x: Value, *, ksize: Sequence[int], strides: Sequence[int]) -> Value:
    """The padding is not counted."""
    sliding = _pooling(hlo, x, ksize, strides)
    totals = _combined(hlo, "add", widened(hlo, x), sliding)
    counts: Value | Dim = product(ksize)
    if any(map(any, sliding.edges)):
        dims = tuple([dim if any(edge) else 1 for dim, edge in zip(hlo.shape(x), sliding.edges, strict=True)])
        window = [size if any(edge) else 1 for size, edge in zip(ksize, sliding.edges, strict=True)]
        ones = hlo.filled(dims, 1, element_of(totals.type))
        inside = _combined(hlo, "add", ones, _pooling(hlo, ones, window, strides))
        counts = inside if window == [*ksize] else hlo.multiply(inside, product(ksize) // product(window))
    return hlo.cast(hlo.divide(totals, counts), hlo.element)


@lower("MaxPoolWithArgmax")
def max_pool_with_positions(
    hlo: Hlo, x: Value, *, ksize: Sequence[int], strides: Sequence[int], include_batch_in_index: bool
) -> list[Value]:
    """The first of equals."""
    (dims, element), index = hlo.form(x), element_of(hlo.source.results[1].type)
    counted = dims[not include_batch_in_index :]
    positions = hlo.broadcast(hlo.reshape(hlo.iota([product(counted)], 0, index), counted), dims)
    region = hlo.body(*[((), each) for each in (element, index) * 2])
    first, here, second, there = region.arguments
    is_earlier = region.elementwise(
        "and", region.compare("EQ", first, second), region.compare("LT", here, there)
    )
    wins = region.elementwise("or", region.compare("GT", first, second), is_earlier)
    region.give(region.select(wins, first, second), region.select(wins, here, there))
    starts = [hlo.neutral("maximum", element), hlo.neutral("minimum", index)]
    return _pooled(hlo, [x, positions], starts, region, _pooling(hlo, x, ksize, strides))
