"""Convolutions and pools. ONNX has them only with the channels first."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from operator import add
from typing import Any, NamedTuple

import numpy

from tfcall_opt.dialects.tf.geometry import window_padding
from tfcall_opt.dialects.tf.layout import Layout, layout_of
from tfcall_opt.dialects.tf.shapes.sizes import UNKNOWN, known
from tfcall_opt.ir.core import Value
from tfcall_opt.lowering.onnx.extents import (
    Extent,
    combined,
    extents_of,
    product,
    reshaped,
    size,
    vector,
)
from tfcall_opt.lowering.onnx.operators import Onnx, lower
from tfcall_opt.rewrite.expressions import need

FIRST = Layout.CHANNELS_FIRST


def _layout(onnx: Onnx) -> Layout:
    return need(layout_of(onnx.source), "its data format is not known")


def channels_first(onnx: Onnx, x: Value, rank: int = 4) -> Value:
    """An operand, from the layout of the op. `lowering.layout` decides later where transposes are needed."""
    return onnx.transposed(x, _layout(onnx).permutation_to(FIRST, rank))


def restored(onnx: Onnx, y: Value, rank: int = 4) -> Value:
    """A result, in the layout of the op."""
    return onnx.transposed(y, FIRST.permutation_to(_layout(onnx), rank))


def _spatial(onnx: Onnx, per_axis: Sequence[int] | None, rank: int) -> list[int]:
    listed = per_axis or [1] * rank
    spatial = [*_layout(onnx).spatial(listed)]
    need(listed == [*_layout(onnx).arranged(1, spatial, 1)], "it steps over the batch or the channels")
    return spatial


class _Window(NamedTuple):
    kernel: Sequence[int | None]
    strides: list[int]
    dilations: list[int]

    @property
    def spans(self) -> list[int]:
        known = [need(length, "the size of its window is not known") for length in self.kernel]
        return [(length - 1) * step + 1 for length, step in zip(known, self.dilations, strict=True)]

    def attributes(self) -> dict[str, Any]:
        stated = {"kernel_shape": None if None in self.kernel else [*self.kernel], "strides": self.strides}
        return {**stated, "dilations": self.dilations if max(self.dilations) > 1 else None}


def _window(onnx: Onnx, kernel: Sequence[int | None], strides: Sequence[int] | None = None) -> _Window:
    op, rank = onnx.source, len(kernel) + 2
    steps = _spatial(onnx, strides or op.attribute("strides"), rank)
    return _Window(kernel, steps, _spatial(onnx, op.attribute("dilations"), rank))


def _fixed_padding(onnx: Onnx, lengths: Sequence[Extent | None], window: _Window) -> list[int] | None:
    """What comes before each axis, and then what comes after. None if that depends on an open size."""
    op = onnx.source
    if op.attribute("padding") == "VALID":
        return [0, 0] * len(lengths)
    if op.attribute("padding") == "EXPLICIT":
        stated = op.attribute("explicit_paddings")
        return [*_layout(onnx).spatial(stated[::2]), *_layout(onnx).spatial(stated[1::2])]
    if None in window.kernel:
        return None
    margins = []
    for length, span, stride in zip(lengths, window.spans, window.strides, strict=True):
        if not isinstance(length, int) and stride > 1 < span:
            return None
        margins.append(window_padding(length if isinstance(length, int) else stride, span, stride))
    return [margin[side] for side in (0, 1) for margin in margins]


def _padding(onnx: Onnx, x: Value, window: _Window) -> dict[str, Any] | None:
    """As attributes. The runtime's SAME takes no dilation, and shifts a window shorter than its stride."""
    lengths = (x.type.shape or (None,) * (len(window.kernel) + 2))[2:]
    if (fixed := _fixed_padding(onnx, lengths, window)) is not None:
        return {"pads": fixed if any(fixed) else None}
    is_covered = all(
        (length or 1) >= stride - 1 for length, stride in zip(window.kernel, window.strides, strict=True)
    )
    return {"auto_pad": "SAME_UPPER"} if is_covered and max(window.dilations) == 1 else None


def _padded(onnx: Onnx, x: Value, window: _Window, element: float = 0, spans: Value | None = None) -> Value:
    lengths = onnx.Shape(x, start=2)
    last_step = onnx.Add(onnx.Mod(onnx.Sub(lengths, 1), window.strides), 1)
    total = onnx.Max(onnx.Sub(spans or window.spans, last_step), 0)
    before = onnx.Div(total, 2)
    return onnx.Pad(x, vector(onnx, 0, 0, before, 0, 0, onnx.Sub(total, before)), element or None)


def _rank(onnx: Onnx) -> int:
    return len(onnx.source.attribute("strides"))


def _outputs_first(onnx: Onnx, filter: Value) -> Value:
    *space, inputs, outputs = range(_rank(onnx))
    return onnx.transposed(filter, [outputs, inputs, *space])


def _convolved(onnx: Onnx, x: Value, weights: Value, groups: int) -> Value:
    rank = _rank(onnx)
    x, window = channels_first(onnx, x, rank), _window(onnx, (weights.type.shape or ())[2:])
    if None in window.kernel:
        return restored(onnx, _with_open_window(onnx, x, weights, window, groups), rank)
    if (padding := _padding(onnx, x, window)) is None:
        x, padding = _padded(onnx, x, window), {}
    return restored(onnx, onnx.Conv(x, weights, group=groups, **window.attributes(), **padding), rank)


def _spans(onnx: Onnx, weights: Value, window: _Window) -> list[Extent]:
    return [
        combined(onnx, "Sub", combined(onnx, "Mul", size(onnx, weights, axis), step), step - 1)
        for axis, step in enumerate(window.dilations, 2)
    ]


def _with_open_window(onnx: Onnx, x: Value, weights: Value, window: _Window, groups: int) -> Value:
    """It may not fit even once, which the runtime refuses. So it takes one more step, which is dropped."""
    count = len(window.kernel)
    if (pads := _fixed_padding(onnx, [None] * count, window)) is None:
        x, pads = _padded(onnx, x, window, spans=vector(onnx, *_spans(onnx, weights, window))), [0, 0] * count
    pads[count:] = map(add, pads[count:], window.strides)
    whole = onnx.Conv(x, weights, group=groups, pads=pads, **window.attributes())
    return onnx.Slice(whole, [0] * count, [-1] * count, [*range(2, count + 2)])


def _channels(onnx: Onnx, x: Value) -> int | None:
    return None if x.type.shape is None else x.type.shape[_layout(onnx).channel_axis()]


@lower("Conv2D Conv3D")
def convolution(onnx: Onnx, x: Value, filter: Value) -> Value:
    """Where the channels are open, there is taken to be one group. The runtime checks that."""
    channels, each = _channels(onnx, x), filter.type.shape and filter.type.shape[-2]
    return _convolved(onnx, x, _outputs_first(onnx, filter), channels // each if channels and each else 1)


def _depthwise_weights(onnx: Onnx, filter: Value, channels: int | None) -> tuple[Value, int]:
    rows, columns, inputs, multiplier = (size(onnx, filter, axis) for axis in range(4))
    groups = need(inputs if isinstance(inputs, int) else channels, "the number of its channels is not known")
    outputs = product(onnx, [groups, multiplier])
    return _outputs_first(onnx, reshaped(onnx, filter, rows, columns, 1, outputs)), groups


@lower("DepthwiseConv2dNative")
def depthwise(onnx: Onnx, x: Value, filter: Value) -> Value:
    return _convolved(onnx, x, *_depthwise_weights(onnx, filter, _channels(onnx, x)))


def _transposed(onnx: Onnx, shape: Value, weights: Value, y: Value, groups: int) -> Value:
    """Cuts what the forward convolution had padded from the full result, and adds what it had not reached."""
    rank = _rank(onnx)
    y, window = channels_first(onnx, y, rank), _window(onnx, (weights.type.shape or ())[2:])
    wanted = extents_of(onnx, shape, (shape.type.shape or (None,))[0] or rank)
    lengths = [*(_layout(onnx).spatial(wanted) if len(wanted) == rank else wanted)]
    steps = [size(onnx, y, axis) for axis in range(2, rank)]
    full = [
        combined(onnx, "Add", combined(onnx, "Mul", count, stride), combined(onnx, "Sub", span, stride))
        for count, stride, span in zip(steps, window.strides, _spans(onnx, weights, window), strict=True)
    ]
    spare = [combined(onnx, "Sub", *pair) for pair in zip(full, lengths, strict=True)]
    fixed = _fixed_padding(onnx, lengths, window)
    before = (
        fixed[: rank - 2] if fixed else [combined(onnx, "Div", combined(onnx, "Max", n, 0), 2) for n in spare]
    )
    after = [combined(onnx, "Sub", *pair) for pair in zip(spare, before, strict=True)]
    stated = {"group": groups, **window.attributes()}
    if (cut := known([n if isinstance(n, int) else UNKNOWN for n in (*before, *after)])) is not None:
        unreached = [max(-n, 0) for n in cut[rank - 2 :]]
        pads = [max(n, 0) for n in cut]
        return restored(
            onnx, onnx.ConvTranspose(y, weights, pads=pads, output_padding=unreached, **stated), rank
        )
    whole = onnx.ConvTranspose(y, weights, output_padding=[stride - 1 for stride in window.strides], **stated)
    ends = [combined(onnx, "Add", *pair) for pair in zip(before, lengths, strict=True)]
    return restored(
        onnx, onnx.Slice(whole, vector(onnx, *before), vector(onnx, *ends), [*range(2, rank)]), rank
    )


@lower("Conv2DBackpropInput Conv3DBackpropInputV2")
def transposed_convolution(onnx: Onnx, shape: Value, filter: Value, y: Value) -> Value:
    channels, each = _channels(onnx, onnx.source.result), filter.type.shape and filter.type.shape[-2]
    return _transposed(
        onnx, shape, _outputs_first(onnx, filter), y, channels // each if channels and each else 1
    )


@lower("DepthwiseConv2dNativeBackpropInput")
def transposed_depthwise(onnx: Onnx, shape: Value, filter: Value, y: Value) -> Value:
    weights, groups = _depthwise_weights(onnx, filter, _channels(onnx, onnx.source.result))
    return _transposed(onnx, shape, weights, y, groups)


@lower("Conv2DBackpropFilter Conv3DBackpropFilterV2")
def filter_gradient(onnx: Onnx, x: Value, shape: Value, y: Value) -> Value:
    """A convolution in which the batch and the channels trade places, and so do strides and dilations."""
    rank = _rank(onnx)
    *kernel, inputs, _ = onnx.need_integers(shape, "filter size")
    need(_channels(onnx, x) in (None, inputs), "it has groups")
    x, y, window = channels_first(onnx, x, rank), channels_first(onnx, y, rank), _window(onnx, kernel)
    space = [*range(2, rank)]
    if (pads := _fixed_padding(onnx, (x.type.shape or (None,) * rank)[2:], window)) is None:
        x = _padded(onnx, x, window)
    x, y = (onnx.transposed(z, [1, 0, *space]) for z in (x, y))
    whole = onnx.Conv(x, y, pads=pads, strides=window.dilations, dilations=window.strides)
    return onnx.transposed(onnx.Slice(whole, [0] * len(kernel), kernel, space), [*space, 0, 1])


def _pooled(onnx: Onnx, x: Value, kernel: Sequence[int], strides: Sequence[int]) -> Value:
    rank = len(kernel)
    x, window = channels_first(onnx, x, rank), _window(onnx, _spatial(onnx, kernel, rank), strides)
    name = "AveragePool" if "Avg" in onnx.source.name else "MaxPool"
    if (padding := _padding(onnx, x, window)) is not None:
        return restored(onnx, onnx.op(name, x, **window.attributes(), **padding)[0], rank)
    if name == "MaxPool":
        lowest = -inf if x.type.dtype.kind not in "iu" else numpy.iinfo(x.type.dtype).min
        return restored(onnx, onnx.MaxPool(_padded(onnx, x, window, lowest), **window.attributes()), rank)
    ones = onnx.Expand(onnx.like(1, x), vector(onnx, 1, 1, onnx.Shape(x, start=2)))
    total, share = (onnx.AveragePool(_padded(onnx, z, window), **window.attributes()) for z in (x, ones))
    return restored(onnx, onnx.Div(total, share), rank)


@lower("MaxPool MaxPool3D AvgPool AvgPool3D")
def pool(onnx: Onnx, x: Value, *, ksize: list[int], strides: list[int]) -> Value:
    return _pooled(onnx, x, ksize, strides)


@lower("MaxPool")
def pool_channels(onnx: Onnx, x: Value, *, ksize: list[int], strides: list[int]) -> Value | None:
    if ksize != strides or ksize[:3] != [1, 1, 1] or _layout(onnx) is FIRST:
        return None
    groups = combined(onnx, "Div", size(onnx, x, 3), ksize[3])
    parts = reshaped(onnx, x, *[size(onnx, x, axis) for axis in range(3)], groups, ksize[3])
    return onnx.ReduceMax(parts, axes=[4], keepdims=False)


@lower("MaxPoolV2")
def pool_by_operands(onnx: Onnx, x: Value, kernel: Value, strides: Value) -> Value:
    return _pooled(onnx, x, onnx.need_integers(kernel, "window"), onnx.need_integers(strides, "stride"))


@lower("MaxPoolWithArgmax")
def pool_with_places(onnx: Onnx, x: Value, *, ksize: list[int], include_batch_in_index: bool) -> list[Value]:
    """Each counts elements in its own layout."""
    first, window = channels_first(onnx, x), _window(onnx, _spatial(onnx, ksize, 4))
    padding = need(
        _padding(onnx, first, window), "its window is shorter than its stride, and its size is open"
    )
    values, places = onnx.op("MaxPool", first, count=2, **window.attributes(), **padding)
    area = vector(onnx, product(onnx, [size(onnx, x, 1), size(onnx, x, 2)]))
    channels = vector(onnx, size(onnx, x, 3))
    plane, pixel = onnx.Div(places, area), onnx.Mod(places, area)
    if include_batch_in_index:
        pixel = onnx.Add(pixel, onnx.Mul(onnx.Div(plane, channels), area))
    places = onnx.Add(onnx.Mul(pixel, channels), onnx.Mod(plane, channels))
    return [restored(onnx, values), restored(onnx, onnx.cast(places, onnx.source.results[1]))]


@lower("LRN")
def local_response(
    onnx: Onnx, x: Value, *, depth_radius: int, bias: float, alpha: float, beta: float
) -> Value | None:
    if min(alpha, beta) <= 0:
        return None
    count = 2 * depth_radius + 1
    return restored(
        onnx, onnx.LRN(channels_first(onnx, x), size=count, alpha=alpha * count, beta=beta, bias=bias)
    )


@lower("DepthToSpace SpaceToDepth")
def blocks(onnx: Onnx, x: Value, *, block_size: int) -> Value | None:
    if x.type.dtype.kind != "f":
        return None
    name = onnx.source.name.removeprefix("tf.")
    return restored(onnx, onnx.op(name, channels_first(onnx, x), blocksize=block_size)[0])
