"""Convolutions and their transposes, as matrix products."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import Sizes, require
from tfcall_opt.dialects.tf.kernels.base import Array, kernel, sizes
from tfcall_opt.dialects.tf.kernels.nn.windows import Windows, channels_last, in_layout
from tfcall_opt.dialects.tf.kernels.numeric.products import product
from tfcall_opt.dialects.tf.layout import Layout

# Windows are copied out for a product in pieces of about this size.
_SCRATCH_BYTES = 1 << 22


def _grouped(filter: Array, channels: int, is_depthwise: bool) -> Array:
    """With axes for the window, the inputs of a group, the groups, and the outputs of a group."""
    *window, inputs, outputs = filter.shape
    require(
        filter.size and (channels == inputs if is_depthwise else channels and channels % inputs == 0),
        "cannot apply a filter of shape {} to {} channels",
        [*filter.shape],
        channels,
    )
    if is_depthwise:
        return filter.reshape(*window, 1, inputs, outputs)
    groups = channels // inputs
    require(outputs % groups == 0, "cannot share {} outputs among {} groups", outputs, groups)
    return filter.reshape(*window, inputs, groups, outputs // groups)


def _pieces(shape: Sizes, allowed: int) -> Iterator[tuple[Any, ...]]:
    """Indices that cut a tensor into consecutive pieces of at most `allowed` elements, or of one."""
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= max(allowed, 1))
    step = max(allowed // math.prod(shape[axis + 1 :]), 1)
    for outer in numpy.ndindex(*shape[:axis]):
        for start in range(0, shape[axis], step):
            yield *outer, slice(start, start + step)


def _depthwise(view: Array, weights: Array) -> Any:
    """Each channel has weights of its own, so BLAS is no use. numpy is fastest on long rows."""
    rank = weights.ndim - 1
    if view.strides[rank] == view.shape[-1] * view.itemsize:
        rows = numpy.moveaxis(view, rank, -2)
        view, weights = rows.reshape(*rows.shape[:-2], -1), numpy.tile(weights, view.shape[rank])
    within = [*range(rank + 1)]
    return numpy.einsum(view, [..., *within], weights, within, [..., rank])


def _convolved(x: Array, weights: Array, windows: Windows) -> Any:
    inputs, groups, outputs = weights.shape[-3:]
    shape, terms = windows.result_shape(groups * outputs), math.prod(windows.window) * inputs
    if 0 in shape:
        return numpy.zeros(shape, x.dtype)
    view = windows.over(x)
    if inputs == 1 < groups:
        parts = [
            _depthwise(view, weights[..., 0, :, at]).reshape(*shape[:-1], groups) for at in range(outputs)
        ]
        return numpy.stack(parts, -1).reshape(shape) if outputs > 1 else parts[0]
    if groups == 1 and terms == inputs:
        return product(view.reshape(-1, inputs), weights.reshape(inputs, outputs)).reshape(shape)
    matrices = numpy.require(weights.reshape(terms, groups, outputs).swapaxes(0, 1), requirements=["C", "A"])
    result = numpy.empty(shape, x.dtype)
    for piece in _pieces(shape[:-1], _SCRATCH_BYTES // (terms * groups * x.itemsize)):
        patches = view[piece].reshape((*view[piece].shape[:-1], groups, inputs))
        rows = numpy.ascontiguousarray(numpy.moveaxis(patches, -2, 0)).reshape(groups, -1, terms)
        numpy.matmul(rows, matrices, out=result[piece].reshape(-1, groups, outputs).swapaxes(0, 1))
    return result


@kernel("Conv2D", "Conv3D", "DepthwiseConv2dNative")
def convolve(
    x: Array,
    filter: Array,
    *,
    name: str,
    layout: Layout,
    strides: list[int],
    padding: str,
    dilations: list[int],
    explicit_paddings: Sequence[int] = (),
) -> Array:
    require(filter.ndim == x.ndim == (5 if name == "Conv3D" else 4))
    x = channels_last(x, layout)
    windows = Windows(x.shape, filter.shape[:-2], layout, strides, padding, dilations, explicit_paddings)
    return in_layout(_convolved(x, _grouped(filter, x.shape[-1], "Depthwise" in name), windows), layout)


@kernel("Conv")
def _convolve_any_rank(
    x: Array,
    filter: Array,
    *,
    layout: Layout,
    strides: list[int],
    padding: str,
    dilations: list[int],
    explicit_paddings: list[int],
    batch_dims: int,
) -> Array:
    batch = x.shape[:batch_dims]
    x = channels_last(x.reshape(math.prod(batch), *x.shape[batch_dims:]), layout)
    windows = Windows(x.shape, filter.shape[:-2], layout, strides, padding, dilations, explicit_paddings)
    result = in_layout(_convolved(x, _grouped(filter, x.shape[-1], False), windows), layout)
    return result.reshape(batch + result.shape[1:])


def _by_group(x: Array, groups: int) -> Array:
    return x.reshape(math.prod(x.shape[:-1]), groups, x.shape[-1] // groups).swapaxes(0, 1)


@kernel("Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput")
def _transposed(
    wanted: Array,
    filter: Array,
    dy: Array,
    *,
    name: str,
    layout: Layout,
    strides: list[int],
    padding: str,
    dilations: list[int],
    explicit_paddings: Sequence[int] = (),
) -> Array:
    require(filter.ndim == dy.ndim)
    dy, shape = channels_last(dy, layout), sizes(wanted)
    if len(shape) == 2:
        shape = layout.arranged(len(dy), shape, filter.shape[-2])
    channels = shape[layout.channel_axis()]
    shape = (shape[0], *layout.spatial(shape), channels)
    windows = Windows(shape, filter.shape[:-2], layout, strides, padding, dilations, explicit_paddings)
    weights = _grouped(filter, channels, "Depthwise" in name)
    groups, outputs = weights.shape[-2:]
    require(dy.shape == windows.result_shape(groups * outputs))
    (result, view), rows = windows.blank(channels, dy.dtype), _by_group(dy, groups)
    for position, tap in windows.taps(view):
        tap += product(rows, weights[position].transpose(1, 2, 0)).swapaxes(0, 1).reshape(tap.shape)
    return in_layout(result, layout)


@kernel("Conv2DBackpropFilter", "Conv3DBackpropFilterV2", "DepthwiseConv2dNativeBackpropFilter")
def _filter_gradient(
    x: Array,
    wanted: Array,
    dy: Array,
    *,
    name: str,
    layout: Layout,
    strides: list[int],
    padding: str,
    dilations: list[int],
    explicit_paddings: Sequence[int] = (),
) -> Array:
    x, dy, result = channels_last(x, layout), channels_last(dy, layout), numpy.zeros(sizes(wanted), x.dtype)
    windows = Windows(x.shape, result.shape[:-2], layout, strides, padding, dilations, explicit_paddings)
    weights = _grouped(result, x.shape[-1], "Depthwise" in name)
    groups, outputs = weights.shape[-2:]
    require(dy.shape == windows.result_shape(groups * outputs))
    rows = _by_group(dy, groups)
    for position, tap in windows.taps(windows.over(x)):
        weights[position] = product(_by_group(tap, groups).swapaxes(1, 2), rows).swapaxes(0, 1)
    return result
