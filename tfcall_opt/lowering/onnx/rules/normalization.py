"""Normalizations, which most programs spell out, and each in its own way."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy

from tfcall_opt.dialects.tf.layout import Layout, layout_of
from tfcall_opt.ir.core import Value
from tfcall_opt.lowering.onnx.operators import Onnx, lower, made_by
from tfcall_opt.lowering.onnx.rules.shapes import reshape
from tfcall_opt.lowering.onnx.rules.windows import channels_first, restored
from tfcall_opt.rewrite.expressions import need, need_constant, need_rank
from tfcall_opt.rewrite.match import Form, Term, constant, is_filled_with, once

_BATCH_NORMS = "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3"


def _variance(tf: Any, x: Term, axes: Term) -> Term:
    """Some take off the square of a mean that is zero but for rounding, and some keep it from going below."""

    def mean(of: Term) -> Any:
        return tf.Mean(of, axes, keep_dims=True)

    centered = tf.Sub(x, mean(x))
    plain = mean(tf.SquaredDifference(x, mean(x)) | tf.Square(centered) | tf.Mul(centered, centered))
    either = plain | tf.Sub(plain, tf.Square(mean(centered))) | tf.Sub(mean(tf.Square(x)), tf.Square(mean(x)))
    variance: Term = either | tf.Relu(either) | tf.Maximum(either, 0)
    return variance


def _spread(tf: Any, x: Term, axes: Term, epsilon: Term) -> Any:
    return tf["Add AddV2"](_variance(tf, x, axes), constant(epsilon))


def _factor(tf: Any, x: Term, axes: Term, epsilon: Term, scale: Term) -> Any:
    inverse = tf.Rsqrt(_spread(tf, x, axes, epsilon))
    return inverse | tf.Mul(inverse, scale)


_FACTOR = Form(lambda tf, x, axes, epsilon, scale: _factor(tf, x, axes, epsilon, scale))
_DEVIATION = Form(lambda tf, x, axes, epsilon: tf.Sqrt(_spread(tf, x, axes, epsilon)))


@lower.fuse(lambda tf, x, axes, factor: tf.Mul(tf.Sub(x, tf.Mean(x, axes, keep_dims=True)), factor))
def centered_and_scaled(
    onnx: Onnx, x: Value, axes: Value, factor: Value, shift: Value | None = None
) -> Value:
    found = need(
        next((each for each in _FACTOR.matches(factor) if each.x is x), None) if factor.op else None, ""
    )
    need(onnx.integers(found.axes) == onnx.integers(axes), "")
    return _normalized(onnx, x, axes, found.epsilon, found.scale, shift)


@lower.fuse(lambda tf, x, axes, divisor: tf.RealDiv(tf.Sub(x, tf.Mean(x, axes, keep_dims=True)), divisor))
def centered_and_divided(onnx: Onnx, x: Value, axes: Value, divisor: Value) -> Value:
    found = need(_DEVIATION.match(divisor), "")
    need(found.x is x and onnx.integers(found.axes) == onnx.integers(axes), "")
    return _normalized(onnx, x, axes, found.epsilon, None, None)


def _scaled_and_shifted(tf: Any, x: Term, axes: Term, factor: Term, shift: Term) -> Any:
    add, mean = tf["Add AddV2"], tf.Mean(x, axes, keep_dims=True)
    scaled, offset, negated = tf.Mul(x, factor), tf.Mul(mean, factor), tf.Mul(tf.Neg(mean), factor)
    return add(scaled, tf.Sub(shift, offset) | add(negated, shift) | negated) | tf.Sub(scaled, offset)


lower.fuse(lambda tf, x, axes, factor, shift: _scaled_and_shifted(tf, x, axes, factor, shift))(
    centered_and_scaled
)


def _normalized(
    onnx: Onnx, x: Value, axes: Value, epsilon: Value, scale: Value | None, shift: Value | None
) -> Value:
    """Scales that fit are taken in later, as are those of any other normalization."""
    rank, small = need_rank(x), need_constant(epsilon, "epsilon")
    need(
        rank > 0 and small.size == 1 and small.ndim <= rank and x.type.dtype.name in ("float16", "float32"),
        "",
    )
    listed = sorted({axis % rank for axis in onnx.need_integers(axes, "axes")})
    if listed == [1, 2] and rank == 4 and (channels := (x.type.shape or ())[3]):
        ones, first = numpy.ones(channels), onnx.transposed(x, [0, 3, 1, 2])
        y = onnx.InstanceNormalization(first, ones, ones * 0, epsilon=float(small.item()))
        y = onnx.transposed(y, [0, 2, 3, 1])
    else:
        need(listed != [] and listed == [*range(listed[0], rank)], "")
        y = _over_last_axes(onnx, x, len(listed), float(small.item()))
    y = onnx.Mul(y, scale) if scale else y
    return onnx.Add(y, shift) if shift else y


def _over_last_axes(onnx: Onnx, x: Value, count: int, epsilon: float) -> Value:
    shape = [need(size or None, "") for size in (x.type.shape or ())[-count:]]
    return onnx.LayerNormalization(x, numpy.ones(shape), numpy.zeros(shape), axis=-count, epsilon=epsilon)


def _is_everywhere(x: Value, number: int) -> bool:
    fill = made_by(x, "tf.Fill")
    return is_filled_with(fill.operands[1] if fill else x, number)


@lower.fuse(
    lambda tf, x, rows, y, shape: tf.Reshape(
        once(y & tf[_BATCH_NORMS](rows & tf.Reshape(x, ...), ...)[0]), shape
    )
)
def rows_as_channels(onnx: Onnx, x: Value, rows: Value, y: Value, shape: Value) -> Value:
    """Keras 2 normalizes a layer as a batch of one image, with a channel for each row."""
    op, sizes = need(y.op, ""), [size or 0 for size in x.type.shape or ()]
    need(op.attribute("is_training") and layout_of(op) is Layout.CHANNELS_FIRST, "")
    need(_is_everywhere(op.operands[1], 1) and _is_everywhere(op.operands[2], 0), "")
    batch, _, *row = rows.type.shape or (None, None)
    counts = [count for count in range(1, len(sizes) + 1) if [prod(sizes[-count:]), 1] == row]
    need(batch == 1 and counts != [], "")
    normalized = _over_last_axes(onnx, x, counts[0], op.attribute("epsilon"))
    return normalized if onnx.has_shape(x, shape) else reshape(onnx, normalized, shape)


@lower(_BATCH_NORMS)
def batch_norm(onnx: Onnx, x: Value, *vectors: Value, epsilon: float, is_training: bool) -> Value | None:
    if is_training or any(result.uses for result in onnx.source.results[1:]):
        return None
    rank = need_rank(x)
    first = onnx.cast(channels_first(onnx, x, rank), vectors[0])
    return restored(onnx, onnx.cast(onnx.BatchNormalization(first, *vectors, epsilon=epsilon), x), rank)


@lower.fuse(lambda tf, x, y: tf.Mul(x, once(tf.Rsqrt(y))))
def over_root(onnx: Onnx, x: Value, y: Value) -> Value:
    return onnx.Div(x, onnx.Sqrt(y))
