"""Activations that TensorFlow spells out, and that runtimes have one kernel for."""

from __future__ import annotations

from math import pi, sqrt
from typing import Any

from tfcall_opt.ir.core import Value
from tfcall_opt.lowering.onnx.operators import Onnx, lower
from tfcall_opt.rewrite.match import Term, near, once

_CUBIC = 0.044715
_GELU_OPSET = 20


def _times_half(tf: Any, x: Term, gate: Term) -> Term:
    """x gate / 2, in any order."""
    halved = tf.Mul(gate, 0.5) | tf.RealDiv(gate, 2)
    product: Term = tf.Mul(tf.Mul(x, 0.5), gate) | tf.Mul(x, halved) | tf.Mul(tf.Mul(x, gate), 0.5)
    return product


def _over_root_of_two(tf: Any, x: Term, sign: int = 1) -> Term:
    scaled: Term = tf.Mul(x, near(sign / sqrt(2))) | tf.RealDiv(x, near(sign * sqrt(2)))
    return scaled


def _exact_gate(tf: Any, x: Term) -> Term:
    negated = _over_root_of_two(tf, tf.Neg(x)) | _over_root_of_two(tf, x, -1)
    gate: Term = tf["Add AddV2"](tf.Erf(_over_root_of_two(tf, x)), 1) | tf.Erfc(negated)
    return gate


def _approximate_gate(tf: Any, x: Term) -> Term:
    add, cubic, scale = tf["Add AddV2"], near(_CUBIC), near(sqrt(2 / pi))
    square = tf.Square(x) | tf.Mul(x, x)
    expanded = tf.Mul(add(x, tf.Mul(tf.Pow(x, 3) | tf.Mul(square, x), cubic)), scale)
    factored = tf.Mul(tf.Mul(x, scale), add(tf.Mul(square, cubic) | tf.Mul(tf.Mul(x, cubic), x), 1))
    gate: Term = add(tf.Tanh(expanded | factored), 1)
    return gate


@lower.fuse(lambda tf, x: _times_half(tf, x, _exact_gate(tf, x)))
def gelu(onnx: Onnx, x: Value) -> Value:
    """Before ONNX has the op, this is the order of steps that runtimes look for."""
    if onnx.opset >= _GELU_OPSET:
        return onnx.Gelu(x)
    return onnx.Mul(onnx.Mul(x, onnx.Add(onnx.Erf(onnx.Div(x, sqrt(2))), 1)), 0.5)


@lower.fuse(lambda tf, x: _times_half(tf, x, _approximate_gate(tf, x)))
def approximate_gelu(onnx: Onnx, x: Value) -> Value:
    if onnx.opset >= _GELU_OPSET and x.type.dtype != "float64":
        return onnx.Gelu(x, approximate="tanh")
    inner = onnx.Add(x, onnx.Mul(onnx.Pow(x, onnx.like(3, x)), _CUBIC))
    return onnx.Mul(onnx.Mul(x, 0.5), onnx.Add(onnx.Tanh(onnx.Mul(inner, sqrt(2 / pi))), 1))


def _sixth(tf: Any, x: Term) -> Term:
    sixth: Term = tf.RealDiv(x, 6) | tf.Mul(x, near(1 / 6))
    return sixth


def _ramp(tf: Any, x: Term) -> Term:
    return once(tf.Relu6(tf["Add AddV2"](x, 3)))


@lower.fuse(
    lambda tf, x: tf.Mul(x, once(_sixth(tf, _ramp(tf, x)))) | _sixth(tf, once(tf.Mul(x, _ramp(tf, x))))
)
def hard_swish(onnx: Onnx, x: Value) -> Value | None:
    return onnx.HardSwish(x) if x.type.dtype == "float32" else None


@lower.fuse(lambda tf, x: _sixth(tf, _ramp(tf, x)))
def hard_sigmoid(onnx: Onnx, x: Value) -> Value | None:
    return onnx.HardSigmoid(x, alpha=1 / 6, beta=0.5) if x.type.dtype == "float32" else None


@lower.fuse(lambda tf, x, shift: tf.Softmax(tf["Add AddV2"](x, shift)))
def shifted_softmax(onnx: Onnx, x: Value, shift: Value) -> Value | None:
    """Some libraries add a tiny number first, which changes nothing but hides attention from runtimes."""
    number = shift.constant() if shift.type.shape == () else None
    return onnx.Softmax(x, axis=-1) if number is not None and abs(number) < 1e-7 else None
