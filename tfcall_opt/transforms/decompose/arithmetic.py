"""Elementwise functions. Where the plain formula would lose digits or overflow, another stands here."""

from __future__ import annotations

from functools import reduce
from math import inf

from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.ir.core import Value
from tfcall_opt.ir.types import ComplexType, FloatType, IntegerType, element_of
from tfcall_opt.rewrite.expressions import need
from tfcall_opt.transforms.decompose.table import decompose


def is_float(x: Value) -> bool:
    return isinstance(element_of(x.type), FloatType)


def is_integer(x: Value) -> bool:
    return isinstance(element_of(x.type), IntegerType)


def need_real(x: Value) -> None:
    need(not isinstance(element_of(x.type), ComplexType), "its operands are complex")


@decompose("Add")
def add(tf: Tf, x: Value, y: Value) -> Value:
    return tf.AddV2(x, y)


@decompose("AddN AccumulateNV2")
def add_all(tf: Tf, *terms: Value) -> Value:
    return reduce(tf.AddV2, terms)


@decompose("Div")
def divide(tf: Tf, x: Value, y: Value) -> Value:
    return tf.TruncateDiv(x, y) if is_integer(x) else tf.RealDiv(x, y)


@decompose("Square")
def square(tf: Tf, x: Value) -> Value:
    return tf.Mul(x, x)


@decompose("SquaredDifference")
def squared_difference(tf: Tf, x: Value, y: Value) -> Value:
    need_real(x)
    return tf.Square(tf.Sub(x, y))


@decompose("Reciprocal Inv")
def reciprocal(tf: Tf, x: Value) -> Value:
    return tf.Div(1, x)


@decompose("Rsqrt")
def reciprocal_root(tf: Tf, x: Value) -> Value:
    return tf.Reciprocal(tf.Sqrt(x))


@decompose("Rint")
def to_nearest(tf: Tf, x: Value) -> Value:
    return tf.Round(x)


@decompose("DivNoNan")
def divide_or_zero(tf: Tf, x: Value, y: Value) -> Value:
    return tf.SelectV2(tf.Equal(y, 0), 0, tf.RealDiv(x, y))


@decompose("MulNoNan")
def multiply_or_zero(tf: Tf, x: Value, y: Value) -> Value:
    return tf.SelectV2(tf.Equal(y, 0), 0, tf.Mul(x, y))


@decompose("Xdivy")
def x_over_y(tf: Tf, x: Value, y: Value) -> Value:
    return tf.SelectV2(tf.Equal(x, 0), 0, tf.RealDiv(x, y))


@decompose("Xlogy")
def x_log_y(tf: Tf, x: Value, y: Value) -> Value:
    return tf.MulNoNan(tf.Log(y), x)


@decompose("Xlog1py")
def x_log1p_y(tf: Tf, x: Value, y: Value) -> Value:
    return tf.MulNoNan(tf.Log1p(y), x)


def _differs_from_floor(tf: Tf, remainder: Value, y: Value) -> Value:
    """Where a division that rounds towards zero is one above the one that rounds down."""
    return tf.LogicalAnd(tf.NotEqual(remainder, 0), tf.NotEqual(tf.Less(remainder, 0), tf.Less(y, 0)))


@decompose("FloorDiv")
def floor_divide(tf: Tf, x: Value, y: Value) -> Value:
    if not is_integer(x):
        return tf.Floor(tf.RealDiv(x, y))
    quotient = tf.TruncateDiv(x, y)
    if x.type.dtype.kind == "u":
        return quotient
    return tf.Sub(quotient, tf.cast(_differs_from_floor(tf, tf.Sub(x, tf.Mul(quotient, y)), y), x))


@decompose("FloorMod")
def floor_remainder(tf: Tf, x: Value, y: Value) -> Value:
    if is_integer(x):
        return tf.Sub(x, tf.Mul(tf.FloorDiv(x, y), y))
    remainder = tf.TruncateMod(x, y)
    return tf.SelectV2(_differs_from_floor(tf, remainder, y), tf.AddV2(remainder, y), remainder)


@decompose("Mod")
def remainder(tf: Tf, x: Value, y: Value) -> Value:
    return tf.TruncateMod(x, y)


@decompose("TruncateDiv")
def truncate_divide(tf: Tf, x: Value, y: Value) -> Value | None:
    if not is_float(x):
        return None
    quotient = tf.RealDiv(x, y)
    return tf.SelectV2(tf.Less(quotient, 0), tf.Ceil(quotient), tf.Floor(quotient))


@decompose("Log1p")
def log1p(tf: Tf, x: Value) -> Value:
    """The quotient corrects for the rounding of 1 + x."""
    need_real(x)
    rounded = tf.AddV2(x, 1)
    kept = tf.Sub(rounded, 1)
    corrected = tf.Mul(tf.Log(rounded), tf.SelectV2(tf.Equal(x, kept), 1, tf.RealDiv(x, kept)))
    return tf.SelectV2(tf.Equal(kept, 0), x, corrected)


@decompose("Expm1")
def expm1(tf: Tf, x: Value) -> Value:
    """Near zero, tanh(x / 2) (exp(x) + 1) does not cancel."""
    need_real(x)
    power = tf.Exp(x)
    small = tf.Mul(tf.Tanh(tf.Mul(x, 0.5)), tf.AddV2(power, 1))
    return tf.SelectV2(tf.Less(tf.Abs(x), 0.5), small, tf.Sub(power, 1))


@decompose("Erfc")
def erfc(tf: Tf, x: Value) -> Value:
    """Exact to a share of one, not of its own small tail. That is what GELU needs."""
    return tf.Sub(1, tf.Erf(x))


@decompose("Tan")
def tan(tf: Tf, x: Value) -> Value:
    return tf.RealDiv(tf.Sin(x), tf.Cos(x))


@decompose("Sinh")
def sinh(tf: Tf, x: Value) -> Value:
    return tf.Mul(tf.Tanh(x), tf.Cosh(x))


@decompose("Cosh")
def cosh(tf: Tf, x: Value) -> Value:
    """From the root of the power, which does not overflow before the result does."""
    halves = [tf.Exp(tf.Mul(x, factor)) for factor in (0.5, -0.5)]
    return tf.AddV2(*[tf.Mul(tf.Mul(root, 0.5), root) for root in halves])


@decompose("Atanh")
def atanh(tf: Tf, x: Value) -> Value:
    return tf.Mul(tf.Sub(tf.Log1p(x), tf.Log1p(tf.Neg(x))), 0.5)


@decompose("IsNan")
def is_nan(tf: Tf, x: Value) -> Value:
    return tf.NotEqual(x, x)


@decompose("IsInf")
def is_infinite(tf: Tf, x: Value) -> Value:
    return tf.Equal(tf.Abs(x), inf)


@decompose("IsFinite")
def is_finite(tf: Tf, x: Value) -> Value:
    return tf.Less(tf.Abs(x), inf)


@decompose("NotEqual")
def not_equal(tf: Tf, x: Value, y: Value, *, incompatible_shape_error: bool) -> Value:
    return tf.LogicalNot(tf.Equal(x, y, incompatible_shape_error=incompatible_shape_error))


@decompose("ApproximateEqual")
def approximately_equal(tf: Tf, x: Value, y: Value, *, tolerance: float) -> Value:
    need_real(x)
    return tf.Less(tf.Abs(tf.Sub(x, y)), tolerance)


@decompose("ClipByValue")
def clip(tf: Tf, x: Value, low: Value, high: Value) -> Value:
    return tf.Maximum(tf.Minimum(x, high), low)


@decompose("Bucketize")
def bucketize(tf: Tf, x: Value, *, boundaries: list[float]) -> Value:
    """A NaN is below no boundary, and so in the last bucket. The boundaries are floats for any dtype."""
    wide = x if x.type.dtype == "float64" else tf.cast(x, "float32")
    is_below = tf.Less(tf.ExpandDims(wide, -1), tf.like(boundaries, wide))
    return tf.Sub(len(boundaries), tf.Sum(tf.cast(is_below, "int32"), [-1]))


@decompose("Cross")
def cross(tf: Tf, x: Value, y: Value) -> Value:
    def turned(vectors: Value, steps: int) -> Value:
        return tf.GatherV2(vectors, [(axis + steps) % 3 for axis in range(3)], -1)

    return tf.Sub(tf.Mul(turned(x, 1), turned(y, 2)), tf.Mul(turned(x, 2), turned(y, 1)))
