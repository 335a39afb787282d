"""Kernels that shift or scale channels, or turn scores into probabilities."""

from __future__ import annotations

import math
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import Sizes, require
from tfcall_opt.dialects.tf.kernels.base import Array, DType, kernel, require_within
from tfcall_opt.dialects.tf.kernels.numeric.reductions import term_count, total
from tfcall_opt.dialects.tf.layout import Layout


def _per_channel(x: Array, values: Array, layout: Layout) -> Array:
    """Shaped to broadcast."""
    axis = layout.channel_axis(x.ndim)
    require(x.ndim >= 2 and values.shape == (x.shape[axis],))
    return values.reshape(values.shape + (1,) * (x.ndim - 1 - axis))


def _other_axes(x: Array, layout: Layout) -> Sizes:
    return tuple([axis for axis in range(x.ndim) if axis != layout.channel_axis(x.ndim)])


@kernel("BiasAddGrad")
def _bias_gradient(x: Array, *, layout: Layout) -> Any:
    require(x.ndim >= 2)
    return total(x, _other_axes(x, layout))


@kernel("BiasAdd", "BiasAddV1")
def _bias_add(x: Array, bias: Array, *, layout: Layout) -> Any:
    return x + _per_channel(x, bias, layout)


@kernel("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
def _batch_norm(
    x: Array,
    scale: Array,
    offset: Array,
    mean: Array,
    variance: Array,
    *,
    dtypes: list[DType],
    layout: Layout,
    epsilon: float,
    exponential_avg_factor: float,
    is_training: bool,
) -> list[Array]:
    """After the result come the running mean and variance, and those that were used."""
    require(x.ndim in (4, 5))
    running = [mean, variance]
    if is_training:
        axes = _other_axes(x, layout)
        count, share = term_count(x, axes), exponential_avg_factor
        mean = total(x, axes) / numpy.float32(count)
        variance = total(numpy.square(x - _per_channel(x, mean, layout)), axes) / numpy.float32(count)
        latest = [mean, variance * (count / max(count - 1, 1))]
        running = (
            latest
            if share == 1
            else [(1 - share) * old + share * new for old, new in zip(running, latest, strict=True)]
        )
    y = x - _per_channel(x, mean, layout)
    y *= _per_channel(x, scale, layout) / numpy.sqrt(_per_channel(x, variance, layout) + epsilon)
    y += _per_channel(x, offset, layout)
    return [y, *running, mean, variance, numpy.zeros(())][: len(dtypes)]


@kernel("FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3")
def _batch_norm_gradient(
    dy: Array,
    x: Array,
    scale: Array,
    mean: Array,
    variance: Array,
    *reserved: Array,
    layout: Layout,
    epsilon: float,
    is_training: bool,
) -> list[Array]:
    """For the operand, the scale and the offset. Two empty results follow."""
    require(x.ndim in (4, 5) and dy.shape == x.shape)
    axes, inverse = _other_axes(x, layout), 1 / numpy.sqrt(_per_channel(x, variance, layout) + epsilon)
    standard = (x - _per_channel(x, mean, layout)) * inverse
    by_scale, by_offset = total(dy * standard, axes, True), total(dy, axes, True)
    if is_training:
        dy = dy - (by_offset + standard * by_scale) / term_count(x, axes)
    return [
        dy * _per_channel(x, scale, layout) * inverse,
        by_scale.ravel(),
        by_offset.ravel(),
        *[scale[:0]] * 2,
    ]


@kernel("LRN")
def _local_response(x: Array, *, depth_radius: int, bias: float, alpha: float, beta: float) -> Any:
    require(x.ndim == 4 and depth_radius >= 0)
    squares = x * x
    sums = squares.copy()
    for distance in range(1, min(depth_radius + 1, x.shape[-1])):
        sums[..., distance:] += squares[..., :-distance]
        sums[..., :-distance] += squares[..., distance:]
    return x * (bias + alpha * sums) ** -beta


def _shifted(x: Array) -> Any:
    require(x.ndim >= 1)
    return numpy.subtract(x, x.max(-1, keepdims=True, initial=-math.inf), order="C")


@kernel("Softmax")
def _softmax(x: Array) -> Any:
    powers = _shifted(x)
    numpy.exp(powers, out=powers)
    powers *= 1 / powers.sum(-1, keepdims=True)
    return powers


@kernel("LogSoftmax")
def log_softmax(x: Array) -> Any:
    shifted = _shifted(x)
    shifted -= numpy.log(numpy.exp(shifted).sum(-1, keepdims=True))
    return shifted


@kernel("SoftmaxCrossEntropyWithLogits")
def _cross_entropy(logits: Array, labels: Array) -> list[Array]:
    logits, labels = numpy.broadcast_arrays(logits, labels)
    require(logits.ndim == 2)
    return [(labels * -log_softmax(logits)).sum(1), _softmax(logits) - labels]


@kernel("SparseSoftmaxCrossEntropyWithLogits")
def _sparse_cross_entropy(logits: Array, labels: Array) -> list[Array]:
    require(logits.ndim == 2 and labels.shape == logits.shape[:1] and logits.shape[1])
    require_within(labels, logits.shape[1])
    places, gradient = (numpy.arange(len(labels)), labels), _softmax(logits)
    gradient[places] -= 1
    return [-log_softmax(logits)[places], gradient]
