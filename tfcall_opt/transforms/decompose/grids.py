"""Rounding floats to a grid, in TensorFlow's order of steps: one bit can move a value a whole step."""

from __future__ import annotations

from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.ir.core import Value
from tfcall_opt.rewrite.expressions import need, need_constant, need_rank
from tfcall_opt.transforms.decompose.table import decompose

_LARGEST = 3.4028234663852886e38


def _half_up(tf: Tf, x: Value) -> Value:
    return tf.Floor(tf.AddV2(x, 0.5))


@decompose("FakeQuantWithMinMaxArgs")
def fake_by_attributes(tf: Tf, x: Value, *, min: float, max: float) -> Value:
    return _on_grid(tf, x, tf.like(min, x), tf.like(max, x))


@decompose("FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel")
def fake(tf: Tf, x: Value, low: Value, high: Value) -> Value:
    rounded, (least, most) = _on_grid(tf, x, low, high), (low.constant(), high.constant())
    if least is not None and most is not None and (least != most).all():
        return rounded
    return tf.SelectV2(tf.LogicalAnd(tf.Equal(low, 0), tf.Equal(high, 0)), 0, rounded)


def _on_grid(tf: Tf, x: Value, low: Value, high: Value) -> Value:
    """The range is shifted a little, so that zero is on the grid."""
    first, last = int(tf.source.attribute("narrow_range")), 2 ** tf.source.attribute("num_bits") - 1
    span = tf.Sub(high, low)
    step = tf.RealDiv(span, last - first)
    zero = _half_up(tf, tf.ClipByValue(tf.Sub(first, tf.RealDiv(low, step)), first, last))
    low, high = (tf.Mul(tf.Sub(end, zero), step) for end in (first, last))
    distance = tf.Sub(tf.Maximum(tf.Minimum(x, high), low), low)
    if tf.source.name == "tf.FakeQuantWithMinMaxVars":
        steps = tf.RealDiv(distance, step)
    else:
        steps = tf.Mul(distance, tf.RealDiv(last - first, span))
    return tf.Mul(_half_up(tf, tf.Sub(steps, tf.Sub(zero, first))), step)


def _ranges(tf: Tf, x: Value, low: Value, high: Value) -> list[Value]:
    """Shaped to broadcast with `x`."""
    axis = tf.source.attribute("axis", -1)
    if tf.source.attribute("range_given"):
        shape = [] if axis == -1 else [-1, *[1] * (need_rank(x) - 1 - axis)]
        return [end if end.type.shape == () else tf.Reshape(end, shape) for end in (low, high)]
    if axis == -1 and x.type.shape is None:
        return [reduce(tf.Reshape(x, [-1]), [0]) for reduce in (tf.Min, tf.Max)]
    others = [other for other in range(need_rank(x)) if other != axis]
    return [reduce(x, others, keep_dims=True) for reduce in (tf.Min, tf.Max)]


@decompose("QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4")
def quantize_and_back(tf: Tf, x: Value, low: Value, high: Value, bits: Value | None = None) -> Value:
    """Zero stays zero, and the scale is the largest with which both ends of the range fit."""
    op = tf.source
    need(x.type.dtype.itemsize >= 4, "it rounds at each step in 16 bits")
    count = op.attribute("num_bits") if bits is None else int(need_constant(bits, "number of bits"))
    is_signed, (low, high) = op.attribute("signed_input"), _ranges(tf, x, low, high)
    first = op.attribute("narrow_range", False) - 2 ** (count - 1) if is_signed else 0
    last = 2 ** (count - is_signed) - 1
    by_low, by_high = (
        tf.SelectV2(tf.Greater(tf.Mul(bound, end), 0), tf.RealDiv(end, bound), _LARGEST)
        for end, bound in ((first, low), (last, high))
    )
    is_low = tf.Less(by_low, by_high)
    step = tf.SelectV2(is_low, tf.RealDiv(low, first or 1), tf.RealDiv(high, last))
    if op.attribute("range_given"):
        x = tf.Minimum(x, tf.SelectV2(is_low, tf.Mul(step, last), high))
        x = tf.Maximum(x, tf.SelectV2(is_low, low, tf.Mul(step, first)))
    steps = tf.Mul(x, tf.Minimum(by_low, by_high))
    return tf.Mul(_half_up(tf, steps) if op.attribute("round_mode") == "HALF_UP" else tf.Round(steps), step)


@decompose("QuantizeAndDequantize")
def quantize_and_back_by_attributes(tf: Tf, x: Value, *, input_min: float, input_max: float) -> Value:
    return quantize_and_back(tf, x, tf.like(input_min, x), tf.like(input_max, x))
