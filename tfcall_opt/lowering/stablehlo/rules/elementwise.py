"""Elementwise ops, and casts."""

from __future__ import annotations

from tfcall_opt.dialects.hlo.stablehlo.result_types import real_part
from tfcall_opt.ir.core import Value
from tfcall_opt.ir.types import I1, I32, ComplexType, FloatType, IntegerType, broadcast_shapes, element_of
from tfcall_opt.lowering.stablehlo.formulas import is_less, product
from tfcall_opt.lowering.stablehlo.operators import Hlo, are_fixed, lower
from tfcall_opt.rewrite.expressions import need
from tfcall_opt.transforms.decompose.arithmetic import is_float, is_integer, need_real


def _table(text: str, prefix: str = "") -> dict[str, str]:
    """`Sin:sine` names a tf op and its counterpart, and `Tanh` one whose name differs only in case."""
    pairs = [word.partition(":") for word in text.split()]
    return {f"tf.{name}": prefix + (other or name.lower()) for name, _, other in pairs}


_DIRECT = _table(
    """AddV2:add Sub:subtract Mul:multiply RealDiv:divide TruncateMod:remainder Pow:power Maximum Minimum
    Atan2 LogicalAnd:and LogicalOr:or LogicalNot:not BitwiseAnd:and BitwiseOr:or BitwiseXor:xor Invert:not
    Neg:negate Exp:exponential Expm1:exponential_minus_one Log Log1p:log_plus_one Sqrt Rsqrt Sigmoid:logistic
    Sin:sine Cos:cosine Tan Tanh Floor Ceil Sign ComplexAbs:abs Real Imag Complex IsFinite:is_finite"""
) | _table(
    """Acos Acosh Asin Asinh Atan Atanh Sinh Cosh Erf Erfc Erfinv:erf_inv Lgamma Digamma Polygamma Zeta
    BesselI1e:bessel_i1e NextAfter:next_after""",
    "chlo.",
)
_DIRECTIONS = _table("Equal:EQ NotEqual:NE Less:LT LessEqual:LE Greater:GT GreaterEqual:GE")


def _is_unsigned(x: Value) -> bool:
    return x.type.dtype.kind == "u"


@lower(*_DIRECT)
def direct(hlo: Hlo, *operands: Value) -> Value:
    name = _DIRECT[hlo.source.name]
    if name.startswith("chlo."):
        need(is_float(operands[0]), "its operands are not floats")
    return hlo.elementwise(name, *operands, element=hlo.element)


@lower(*_DIRECTIONS)
def comparison(hlo: Hlo, x: Value, y: Value, *, incompatible_shape_error: bool = True) -> Value:
    direction, shapes = _DIRECTIONS[hlo.source.name], (x.type.shape, y.type.shape)
    if not incompatible_shape_error and None not in shapes and broadcast_shapes(*shapes) is None:  # type: ignore[arg-type]
        return hlo.number(direction == "NE", I1)
    return hlo.compare(direction, x, y)


@lower("SelectV2")
def select(hlo: Hlo, condition: Value, x: Value, y: Value) -> Value:
    return hlo.select(condition, x, y)


@lower("Abs")
def magnitude(hlo: Hlo, x: Value) -> Value:
    return x if _is_unsigned(x) else hlo.elementwise("abs", x)


@lower("Round")
def rounded(hlo: Hlo, x: Value) -> Value:
    need_real(x)
    return x if is_integer(x) else hlo.round_nearest_even(x)


@lower("TruncateDiv")
def integer_quotient(hlo: Hlo, x: Value, y: Value) -> Value | None:
    return hlo.divide(x, y) if is_integer(x) else None


@lower("LeftShift RightShift")
def shifted(hlo: Hlo, x: Value, count: Value) -> Value:
    """TensorFlow shifts by less than the width."""
    right = "shift_right_logical" if _is_unsigned(x) else "shift_right_arithmetic"
    count = hlo.minimum(hlo.maximum(count, 0), 8 * x.type.dtype.itemsize - 1)
    return hlo.elementwise("shift_left" if hlo.source.name == "tf.LeftShift" else right, x, count)


@lower("PopulationCount")
def ones(hlo: Hlo, x: Value) -> Value:
    return hlo.cast(hlo.popcnt(x), hlo.element)


def conjugate(hlo: Hlo, x: Value) -> Value:
    hlo.shape(x)
    return hlo.elementwise("chlo.conj", x) if isinstance(element_of(x.type), ComplexType) else x


lower("Conj")(conjugate)


@lower("Angle")
def angle(hlo: Hlo, x: Value) -> Value:
    return hlo.atan2(*[hlo.elementwise(part, x, element=hlo.element) for part in ("imag", "real")])


@lower("Cast")
def cast(hlo: Hlo, x: Value, *, Truncate: bool = False) -> Value:
    source, wanted = hlo.form(x)[1], hlo.element
    parts = real_part(source), real_part(wanted)
    if isinstance(parts[0], FloatType) and isinstance(parts[1], FloatType):
        need(not Truncate or parts[0].width < parts[1].width or source is wanted, "it cuts off bits")
    if wanted is I1:
        return x if source is I1 else hlo.compare("NE", x, 0)
    if isinstance(source, ComplexType) and not isinstance(wanted, ComplexType):
        x = hlo.elementwise("real", x, element=source.element)
    if is_float(x) and isinstance(wanted, IntegerType) and wanted.width < 32:
        # In TensorFlow a number that is out of range wraps around. In XLA it would saturate.
        x = hlo.cast(x, I32)
    return hlo.cast(x, wanted)


@lower("Bitcast")
def bitcast(hlo: Hlo, x: Value) -> Value:
    dims, element = hlo.form(x)
    need(
        {x.type.dtype.kind, hlo.type.dtype.kind}.isdisjoint("bc"),
        "it is to or from booleans or complex numbers",
    )
    before, after = element.dtype.itemsize, hlo.element.dtype.itemsize
    need(before == after or are_fixed(dims), "it changes the width of elements, and a size is open")
    dims = dims if before == after else (*dims, before // after) if before > after else dims[:-1]
    return hlo.made("bitcast_convert", dims, x, element=hlo.element)


@lower("ToBool")
def truth(hlo: Hlo, x: Value) -> Value:
    """Any tensor but a scalar is true unless it is empty."""
    if dims := hlo.shape(x):
        return hlo.number(is_less(0, product(dims)), I1)
    return x if element_of(x.type) is I1 else hlo.compare("NE", x, 0)
