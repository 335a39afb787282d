"""The gamma function's logarithm and its derivative, by asymptotic series in float64."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from math import inf, log, nan, pi

from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.ir.core import Value
from tfcall_opt.transforms.decompose.table import decompose

# B2 to B12.
_BERNOULLI = 1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730
# The series are exact to float64 once a number is this much larger.
_STEPS = 10


def _reflected(tf: Tf, x: Value) -> tuple[Value, Value, Value]:
    """Whether `x` is not positive; `x`, or else 1 - x; and pi times its distance from an integer."""
    wide = tf.cast(x, "float64")
    is_left = tf.LessEqual(wide, 0)
    return is_left, tf.SelectV2(is_left, tf.Sub(1, wide), wide), tf.Mul(tf.Sub(wide, tf.Round(wide)), pi)


def _steps(tf: Tf, x: Value) -> Value:
    return tf.AddV2(tf.ExpandDims(x, -1), [*range(_STEPS)])


def _series(tf: Tf, coefficients: Sequence[float], x: Value) -> Value:
    """In powers of 1 / x², from the zeroth."""
    small = tf.Reciprocal(tf.Square(x))
    terms = [tf.like(coefficient, x) for coefficient in reversed(coefficients)]
    return reduce(lambda total, term: tf.AddV2(tf.Mul(total, small), term), terms)


@decompose("Lgamma")
def log_gamma(tf: Tf, x: Value) -> Value:
    is_left, right, angle = _reflected(tf, x)
    far = tf.AddV2(right, _STEPS)
    tail = _series(tf, [b / (2 * k * (2 * k - 1)) for k, b in enumerate(_BERNOULLI, 1)], far)
    stirling = tf.AddV2(tf.Mul(tf.Sub(far, 0.5), tf.Sub(tf.Log(far), 1)), tf.RealDiv(tail, far))
    result = tf.Sub(tf.AddV2(stirling, (log(2 * pi) - 1) / 2), tf.Sum(tf.Log(_steps(tf, right)), [-1]))
    left = tf.Sub(tf.Sub(log(pi), tf.Log(tf.Abs(tf.Sin(angle)))), result)
    return tf.SelectV2(tf.IsInf(x), inf, tf.cast(tf.SelectV2(is_left, left, result), x))


@decompose("Digamma")
def digamma(tf: Tf, x: Value) -> Value:
    is_left, right, angle = _reflected(tf, x)
    far = tf.AddV2(right, _STEPS)
    tail = _series(tf, [0, *[b / (2 * k) for k, b in enumerate(_BERNOULLI, 1)]], far)
    near = tf.AddV2(tf.RealDiv(0.5, far), tf.Sum(tf.Reciprocal(_steps(tf, right)), [-1]))
    result = tf.Sub(tf.Sub(tf.Log(far), tail), near)
    left = tf.SelectV2(tf.Equal(angle, 0), nan, tf.Sub(result, tf.RealDiv(pi, tf.Tan(angle))))
    return tf.SelectV2(tf.Equal(x, 0), -inf, tf.cast(tf.SelectV2(is_left, left, result), x))
