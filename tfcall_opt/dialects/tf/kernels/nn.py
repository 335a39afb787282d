"""Kernels of network layers: convolution, pooling, normalization and resizing."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import require, window_padding
from tfcall_opt.dialects.tf.kernels.arrays import padded
from tfcall_opt.dialects.tf.kernels.base import FLOAT, NUMBER, REAL, Array, Call, Floats, kernel, vector
from tfcall_opt.dialects.tf.kernels.elementwise import broadcasting
from tfcall_opt.dialects.tf.kernels.products import require_feasible
from tfcall_opt.dialects.tf.kernels.reductions import magnitude, require_stable_sum

# Each position in a window is a step in Python.
_MAX_WINDOW = 1 << 14
_MAX_PADDED_ELEMENTS = 1 << 24


@kernel("BiasAdd", "BiasAddV1", floats=Floats.ANY, kinds=NUMBER, keeps_splats=True)
def _bias_add(call: Call, x: Array, bias: Array) -> Array:
    require(x.ndim >= 2)
    channel = 1 if call.attr("data_format") == "NCHW" else x.ndim - 1
    require(bias.shape == (x.shape[channel],))
    return broadcasting(numpy.add, call, x, bias.reshape(bias.shape + (1,) * (x.ndim - 1 - channel)))


@kernel("Softmax", "LogSoftmax", floats=Floats.FINITE, kinds=FLOAT)
def _softmax(call: Call, x: Array) -> Any:
    require(x.ndim >= 1)
    require_stable_sum(call, call.reserve(x.shape)[-1], 1)
    shifted = x - x.max(-1, keepdims=True, initial=-math.inf)
    powers = numpy.exp(shifted)
    total = powers.sum(-1, keepdims=True)
    return powers / total if call.name == "Softmax" else shifted - numpy.log(total)


class _Windows:
    """The windows that slide over an image. They are taken with the channels last, whatever the layout."""

    def __init__(self, call: Call, x: Array, window: Sequence[int]) -> None:
        layout = call.attr("data_format")
        require(x.ndim == len(layout) == len(window) + 2 and x.size)
        self.channel = layout.index("C")
        self.image = numpy.moveaxis(x, self.channel, -1)
        self.window = window
        self.strides = _spatial(call.attr("strides"), layout, 1)
        self.dilations = _spatial(call.attr("dilations", [1] * x.ndim), layout, 1)
        require(min(*window, *self.strides, *self.dilations) >= 1 and math.prod(window) <= _MAX_WINDOW)
        spans = [(size - 1) * dilation + 1 for size, dilation in zip(window, self.dilations, strict=True)]
        sizes, padding = self.image.shape[1:-1], call.attr("padding")
        explicit = call.attr("explicit_paddings", [])
        if padding == "EXPLICIT":
            before, after = (_spatial(explicit[side::2], layout, 0) for side in (0, 1))
            self.widths = [*zip(before, after, strict=True)]
            require(min(explicit) >= 0)
        else:
            require(not explicit)
            is_same = padding == "SAME"
            self.widths = (
                [*map(window_padding, sizes, spans, self.strides)] if is_same else [(0, 0)] * len(sizes)
            )
        full = [size + sum(width) for size, width in zip(sizes, self.widths, strict=True)]
        require(len(x) * math.prod(full) * self.image.shape[-1] <= _MAX_PADDED_ELEMENTS)
        self.counts = [
            (size - span) // step + 1 for size, span, step in zip(full, spans, self.strides, strict=True)
        ]
        require(min(self.counts) >= 1)

    def shape(self, channels: int) -> tuple[int, ...]:
        return len(self.image), *self.counts, channels

    def taps(self, image: Array, filler: float) -> Iterator[tuple[tuple[int, ...], Array]]:
        """Each position within a window, with what all the windows hold there."""
        whole = padded(image, [(0, 0), *self.widths, (0, 0)], numpy.array(filler, image.dtype))
        for position in numpy.ndindex(*self.window):
            axes = zip(position, self.dilations, self.strides, self.counts, strict=True)
            cuts = [slice(at * gap, at * gap + count * step, step) for at, gap, step, count in axes]
            yield position, whole[(slice(None), *cuts)]

    def in_layout(self, result: Array) -> Array:
        return numpy.moveaxis(result, -1, self.channel)


def _spatial(values: Sequence[int], layout: str, neutral: int) -> list[int]:
    """Of one number for each axis, those of the image's own axes. The others must do nothing."""
    by_axis = dict(zip(layout, values, strict=True))
    require(by_axis.pop("N") == by_axis.pop("C") == neutral)
    return [*by_axis.values()]


@kernel("Conv2D", "Conv3D", "DepthwiseConv2dNative", floats=Floats.FINITE, kinds=REAL)
def _convolve(call: Call, x: Array, filter: Array) -> Array:
    require(filter.ndim == x.ndim >= 4 and filter.size)
    windows = _Windows(call, x, filter.shape[:-2])
    channels, (inputs, outputs) = windows.image.shape[-1], filter.shape[-2:]
    if call.name == "DepthwiseConv2dNative":
        # The CPU kernel ignores dilations, which others apply.
        require(inputs == channels and len({*windows.strides}) == 1 and {*windows.dilations} == {1})
        inputs, outputs = 1, channels * outputs
    groups = channels // inputs
    require(call.name != "Conv3D" or {groups, *windows.dilations} == {1})
    require(groups and channels % inputs == outputs % groups == 0)
    shape = call.reserve(windows.shape(outputs))
    require_feasible(call, x, filter, outputs=math.prod(shape), terms=math.prod(windows.window) * inputs)
    weights = filter.reshape(*windows.window, inputs, groups, outputs // groups)
    total = numpy.zeros((groups, math.prod(shape[:-1]), outputs // groups), x.dtype)
    for position, tap in windows.taps(windows.image, 0):
        total += tap.reshape(-1, groups, inputs).swapaxes(0, 1) @ weights[position].swapaxes(0, 1)
    return windows.in_layout(total.swapaxes(0, 1).reshape(shape))


@kernel("AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D", floats=Floats.FINITE, kinds=FLOAT)
def _pool(call: Call, x: Array) -> Array:
    """Padding takes no part, in an average either."""
    windows = _Windows(call, x, _spatial(call.attr("ksize"), call.attr("data_format"), 1))
    image = windows.image
    shape = call.reserve(windows.shape(image.shape[-1]))
    require(call.attr("padding") != "EXPLICIT")
    if call.name.startswith("Max"):
        result = numpy.full(shape, -math.inf, x.dtype)
        for _, tap in windows.taps(image, -math.inf):
            numpy.maximum(result, tap, out=result)
        return windows.in_layout(result)
    require_stable_sum(call, math.prod(windows.window), magnitude(x))
    total, count = (sum(tap for _, tap in windows.taps(part, 0)) for part in (image, numpy.ones_like(image)))
    return windows.in_layout(numpy.divide(total, count))


def _source_positions(call: Call, size: int, count: int, offset: float) -> Array:
    """Where each of `count` new pixels lies among the old ones, in float32 as TensorFlow has it."""
    is_aligned = call.attr("align_corners") and count > 1
    scale = numpy.float32(size - is_aligned) / numpy.float32(count - is_aligned)
    return numpy.asarray((numpy.arange(count, dtype=numpy.float32) + numpy.float32(offset)) * scale)


def _new_size(call: Call, x: Array, size: Array) -> list[int]:
    require(x.ndim == 4 and x.size and size.shape == (2,) and (size > 0).all())
    require(not (call.attr("align_corners") and call.attr("half_pixel_centers")))
    call.reserve((len(x), *vector(size), x.shape[3]))
    # One axis is resized at a time.
    require(x.size // x.shape[1] * vector(size)[0] <= _MAX_PADDED_ELEMENTS)
    return vector(size)


@kernel("ResizeNearestNeighbor")
def _resize_nearest(call: Call, x: Array, size: Array) -> Array:
    for axis, count in enumerate(_new_size(call, x, size), 1):
        positions = _source_positions(call, x.shape[axis], count, 0.5 * call.attr("half_pixel_centers"))
        nearest = numpy.floor(positions.astype(numpy.float64) + 0.5 * call.attr("align_corners"))
        x = x.take(nearest.astype(numpy.intp), axis, mode="clip")
    return x


@kernel("ResizeBilinear", floats=Floats.FINITE, kinds=REAL)
def _resize_bilinear(call: Call, x: Array, size: Array) -> Array:
    offset = 0.5 * call.attr("half_pixel_centers")
    for axis, count in enumerate(_new_size(call, x, size), 1):
        positions = _source_positions(call, x.shape[axis], count, offset) - numpy.float32(offset)
        low, high = (
            x.take(rounded.astype(numpy.intp), axis, mode="clip").astype(numpy.float32)
            for rounded in (numpy.floor(positions), numpy.ceil(positions))
        )
        x = low + (high - low) * (positions - numpy.floor(positions)).reshape(-1, *[1] * (3 - axis))
    return x
