"""Arithmetic, comparisons, logic and activations."""

from __future__ import annotations

import numpy

from tfcall_opt.ir.core import Value
from tfcall_opt.ir.elements import DenseAttr, DenseStringsAttr
from tfcall_opt.ir.types import broadcast_shapes
from tfcall_opt.lowering.onnx.operators import Onnx, is_string, lower
from tfcall_opt.rewrite.expressions import need, need_constant
from tfcall_opt.rewrite.match import once
from tfcall_opt.transforms.decompose.arithmetic import is_float, is_integer
from tfcall_opt.transforms.quantize.widening import scaled_steps

_ALIKE = """Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Erf Exp Floor Greater IsInf Less Log Mul Neg Pow
    Sigmoid Sign Sin Sqrt Sub Tanh BitwiseAnd BitwiseOr BitwiseXor"""
_RENAMED = {
    "GreaterEqual": "GreaterOrEqual",
    "Invert": "BitwiseNot",
    "IsNan": "IsNaN",
    "LessEqual": "LessOrEqual",
    "LogicalAnd": "And",
    "LogicalNot": "Not",
    "LogicalOr": "Or",
    "Maximum": "Max",
    "Minimum": "Min",
    "RealDiv": "Div",
    "SelectV2": "Where",
}


@lower("Mul")
def stored_weight(onnx: Onnx, *operands: Value) -> Value | None:
    """As `--quantize` stores it."""
    if (found := scaled_steps(onnx.source)) is None:
        return None
    scales = need_constant(found.scales, "scale").reshape(-1)
    return onnx.DequantizeLinear(found.steps, scales if len(scales) > 1 else scales[0], axis=found.axis)


@lower(_ALIKE, *_RENAMED)
def counterpart(onnx: Onnx, *operands: Value) -> list[Value]:
    name = onnx.source.name.removeprefix("tf.")
    return onnx.op(_RENAMED.get(name, name), *operands)


def _is_single(x: Value) -> bool:
    return is_float(x) and x.type.dtype != "float64"


@lower("Cosh Elu Selu Sinh Softplus Softsign Tan")
def single_counterpart(onnx: Onnx, x: Value) -> list[Value] | None:
    """Their decompositions keep the digits of float64, which these have no kernels for."""
    return counterpart(onnx, x) if _is_single(x) else None


@lower("Reciprocal Relu")
def float_counterpart(onnx: Onnx, x: Value) -> list[Value] | None:
    return counterpart(onnx, x) if is_float(x) else None


@lower("Const")
def constant(onnx: Onnx) -> Value:
    value = onnx.source.attrs.get("value")
    need(isinstance(value, DenseAttr | DenseStringsAttr), "its elements are not in the file")
    return onnx.constant(value)


@lower("Add AddV2")
def add(onnx: Onnx, x: Value, y: Value) -> Value:
    return onnx.StringConcat(x, y) if is_string(x) else onnx.Add(x, y)


@lower("Cast")
def cast(onnx: Onnx, x: Value, *, Truncate: bool) -> Value:
    need(not (Truncate and is_float(x) and is_float(onnx.source.result)), "ONNX only rounds to the nearest")
    return onnx.cast(x, onnx.type)


@lower("Equal")
def equal(onnx: Onnx, x: Value, y: Value, *, incompatible_shape_error: bool) -> Value:
    first, second = x.type.shape, y.type.shape
    if first is not None and second is not None and broadcast_shapes(first, second) is None:
        need(not incompatible_shape_error, "its shapes do not fit")
        return onnx.constant(False)
    if is_string(x) and onnx.opset < 19:
        for text, other in ((x, y), (y, x)):
            if (words := other.constant()) is not None and words.size:
                distinct, numbers = numpy.unique(words, return_inverse=True)
                found = onnx.LabelEncoder(
                    text, keys_strings=[*distinct], values_int64s=[*range(len(distinct))]
                )
                return onnx.Equal(found, numbers.reshape(words.shape))
    return onnx.Equal(x, y)


@lower("Round Rint")
def round_to_even(onnx: Onnx, x: Value) -> Value:
    return x if is_integer(x) else onnx.Round(x)


@lower("TruncateDiv")
def truncate_divide(onnx: Onnx, x: Value, y: Value) -> Value | None:
    return onnx.Div(x, y) if is_integer(x) else None


@lower("FloorDiv")
def floor_divide(onnx: Onnx, x: Value, y: Value) -> Value | None:
    """`Div` rounds towards zero, and so is one too high where its product overshoots."""
    divisor = y.constant()
    if not is_integer(x) or divisor is None or (divisor <= 0).any():
        return None
    quotient = onnx.Div(x, y)
    return onnx.Sub(quotient, onnx.cast(onnx.Greater(onnx.Mul(quotient, y), x), x))


@lower("FloorMod")
def floor_remainder(onnx: Onnx, x: Value, y: Value) -> Value | None:
    return onnx.Mod(x, y) if is_integer(x) else None


@lower("TruncateMod")
def truncate_remainder(onnx: Onnx, x: Value, y: Value) -> Value:
    """The runtime's `fmod` of integers goes through float64."""
    return onnx.Sub(x, onnx.Mul(onnx.Div(x, y), y)) if is_integer(x) else onnx.Mod(x, y, fmod=True)


@lower("LeftShift RightShift")
def shift(onnx: Onnx, x: Value, count: Value) -> Value:
    """ONNX shifts only unsigned numbers. A negative one is shifted right as its complement."""
    bits, is_left = 8 * x.type.dtype.itemsize, onnx.source.name == "tf.LeftShift"
    unsigned = f"uint{bits}"
    steps = onnx.cast(onnx.Clip(count, 0, bits - 1), unsigned)

    def shifted(number: Value) -> Value:
        direction = "LEFT" if is_left else "RIGHT"
        return onnx.cast(onnx.BitShift(onnx.cast(number, unsigned), steps, direction=direction), x)

    if is_left or x.type.dtype.kind == "u":
        return shifted(x)
    return onnx.Where(onnx.Less(x, 0), onnx.Sub(-1, shifted(onnx.Sub(-1, x))), shifted(x))


@lower("Atan2")
def angle(onnx: Onnx, y: Value, x: Value) -> Value:
    """The reciprocal tells the sign of a zero."""

    def is_negative(z: Value) -> Value:
        return onnx.Less(onnx.Add(z, onnx.Reciprocal(z)), 0)

    is_diagonal = onnx.Equal(onnx.Abs(x), onnx.Abs(y))
    slope = onnx.Where(is_diagonal, onnx.Abs(onnx.Sign(y)), onnx.Abs(onnx.Div(y, x)))
    acute = onnx.Atan(slope)
    unsigned = onnx.Where(is_negative(x), onnx.Sub(numpy.pi, acute), acute)
    return onnx.Where(is_negative(y), onnx.Neg(unsigned), unsigned)


@lower("Relu6")
def relu6(onnx: Onnx, x: Value) -> Value:
    return onnx.Clip(x, 0, 6)


@lower("ClipByValue")
def clip(onnx: Onnx, x: Value, low: Value, high: Value) -> Value | None:
    return onnx.Clip(x, low, high) if _are_ordered(low, high) else None


@lower.fuse(
    lambda tf, x, low, high: (
        tf.Maximum(once(tf.Minimum(x, high)), low) | tf.Minimum(once(tf.Maximum(x, low)), high)
    )
)
def clamp(onnx: Onnx, x: Value, low: Value, high: Value) -> Value | None:
    return clip(onnx, x, low, high)


def _are_ordered(low: Value, high: Value) -> bool:
    least, most = low.constant(), high.constant()
    return least is not None and most is not None and least.ndim == most.ndim == 0 and bool(least <= most)


@lower("LeakyRelu")
def leaky_relu(onnx: Onnx, x: Value, *, alpha: float) -> Value | None:
    return onnx.LeakyRelu(x, alpha=alpha) if _is_single(x) else None


@lower.fuse(lambda tf, x, slope: tf.AddV2(tf.Relu(x), once(tf.Mul(slope, once(tf.Relu(tf.Neg(x)))))))
def parametric_relu(onnx: Onnx, x: Value, slope: Value) -> Value | None:
    """As Keras writes it, with the slope negated. It must not widen the result."""
    slopes, shape = slope.constant(), x.type.shape
    if slopes is None or shape is None or broadcast_shapes(shape, slopes.shape) != shape or not _is_single(x):
        return None
    return onnx.PRelu(x, -slopes)


@lower("Softmax LogSoftmax")
def softmax(onnx: Onnx, x: Value) -> Value:
    return onnx.op(onnx.source.name.removeprefix("tf."), x, axis=-1)[0]


@lower("CheckNumerics CheckNumericsV2 DebugIdentity DebugIdentityV2 Print PlaceholderWithDefault")
def checked(onnx: Onnx, x: Value, *shown: Value) -> Value:
    return x


@lower("ToBool")
def truth(onnx: Onnx, x: Value) -> Value:
    """A scalar is true unless it is zero, and any other tensor unless it is empty."""
    need(x.type.shape is not None or x.type.dtype == "bool", "the rank of its operand is not known")
    if x.type.shape is None:
        return onnx.Reshape(x, [])
    if x.type.shape:
        return onnx.cast(onnx.Size(x), "bool")
    return onnx.tf.NotEqual(x, b"") if is_string(x) else onnx.cast(x, "bool")
