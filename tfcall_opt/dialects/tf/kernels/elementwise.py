"""Kernels that compute each element of the result from the same element of their operands."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import broadcast_sizes, require, select_condition
from tfcall_opt.dialects.tf.kernels.base import (
    BOOL,
    COMPLEX,
    FLOAT,
    INEXACT,
    INTEGER,
    NUMBER,
    REAL,
    STRING,
    Array,
    Call,
    Compute,
    Floats,
    is_splat,
    kernel,
    splat,
    stored,
)
from tfcall_opt.dialects.tf.kernels.numerics import denormals
from tfcall_opt.ir.types import broadcast_shapes

# Python's `math` takes about a second for this many elements.
_MAX_ELEMENTS_ONE_BY_ONE = 1 << 22


def broadcasting(function: Compute, call: Call, *operands: Array) -> Array:
    """Apply an elementwise function; to splats just once."""
    shape = broadcast_sizes(*[operand.shape for operand in operands])
    if not all(map(is_splat, operands)):
        call.reserve(shape)
    result = numpy.asarray(function(*map(stored, operands)), object if call.dtype.kind == STRING else None)
    return result if result.shape == shape else splat(result, shape)


def _register(floats: Floats, kinds: str, **functions: Compute) -> None:
    for name, function in functions.items():
        kernel(name, floats=floats, kinds=kinds, keeps_splats=True)(partial(broadcasting, function))


def _is_integer(x: Array) -> bool:
    return x.dtype.kind in INTEGER


def _check_division(x: Array, y: Array) -> None:
    """Integers cannot be divided by zero, nor the lowest of them by -1."""
    require(y.all() and (x.dtype.kind == "u" or not ((x == numpy.iinfo(x.dtype).min) & (y == -1)).any()))


def _divide(x: Array, y: Array) -> Any:
    if not _is_integer(x):
        return x / y
    _check_division(x, y)
    return (x - numpy.fmod(x, y)) // y


def _remainder(x: Array, y: Array) -> Any:
    if _is_integer(x):
        _check_division(x, y)
    return numpy.fmod(x, y)


def _floor_remainder(x: Array, y: Array) -> Any:
    """Unlike numpy's `mod`, this leaves a zero the sign of the dividend."""
    remainder = _remainder(x, y)
    return numpy.where((remainder != 0) & ((remainder < 0) != (y < 0)), remainder + y, remainder)


def _power(x: Array, y: Array) -> Any:
    require(not _is_integer(x) or (y >= 0).all())
    # numpy's short cut for a scalar exponent of one half is a square root, which differs at -inf.
    return numpy.power(x, numpy.broadcast_to(y, broadcast_sizes(x.shape, y.shape)).copy())


def _shift(function: numpy.ufunc, x: Array, y: Array) -> Any:
    """Beyond the width, the result is left to the implementation."""
    require(((y >= 0) & (y < 8 * y.itemsize)).all())
    return function(x, y)


def _squared_difference(x: Array, y: Array) -> Any:
    difference = x - y
    return difference * (difference.conj() if x.dtype.kind == COMPLEX else difference)


def _one_by_one(function: Callable[[float], float], x: Array) -> Array:
    require(x.size <= _MAX_ELEMENTS_ONE_BY_ONE)
    return numpy.array([*map(function, x.ravel().tolist())], x.dtype).reshape(x.shape)


def _angle(y: Array, x: Array) -> Any:
    """Where denormals are flushed, the C library takes one for neither zero nor itself."""
    require(not denormals(x).any() and not denormals(y).any())
    return numpy.arctan2(y, x)


def _sigmoid(x: Array) -> Any:
    return numpy.exp(-numpy.logaddexp(0, -x.astype(numpy.float64)))


def _selu(x: Array) -> Any:
    # The constants of Klambauer et al., "Self-Normalizing Neural Networks".
    alpha, scale = 1.6732632423543772, 1.0507009873554805
    return scale * numpy.where(x < 0, alpha * numpy.expm1(x), x)


def _complex(real: Array, imaginary: Array) -> Array:
    parts = numpy.stack(numpy.broadcast_arrays(real, imaginary), -1)
    return parts.view(f"c{2 * real.itemsize}")[..., 0]


_register(
    Floats.ANY,
    NUMBER,
    Abs=numpy.abs,
    Add=numpy.add,
    AddV2=numpy.add,
    Div=_divide,
    Mul=numpy.multiply,
    Neg=numpy.negative,
    Square=numpy.square,
    SquaredDifference=_squared_difference,
    Sub=numpy.subtract,
)
_register(
    Floats.ANY,
    REAL,
    Greater=numpy.greater,
    GreaterEqual=numpy.greater_equal,
    Less=numpy.less,
    LessEqual=numpy.less_equal,
    Mod=_remainder,
    Pow=_power,
    Round=lambda x: x if _is_integer(x) else numpy.rint(x),
    TruncateMod=_remainder,
)
_register(
    Floats.ANY,
    INEXACT,
    Exp=numpy.exp,
    Inv=numpy.reciprocal,
    RealDiv=numpy.divide,
    Reciprocal=numpy.reciprocal,
)
_register(
    Floats.ANY,
    FLOAT,
    Acos=numpy.arccos,
    Acosh=numpy.arccosh,
    Asin=numpy.arcsin,
    Asinh=numpy.arcsinh,
    Atan=numpy.arctan,
    Atan2=_angle,
    Atanh=numpy.arctanh,
    Ceil=numpy.ceil,
    Complex=_complex,
    Cos=numpy.cos,
    Expm1=numpy.expm1,
    Floor=numpy.floor,
    IsFinite=numpy.isfinite,
    IsInf=numpy.isinf,
    IsNan=numpy.isnan,
    Log=numpy.log,
    Log1p=numpy.log1p,
    Rint=numpy.rint,
    Rsqrt=lambda x: 1 / numpy.sqrt(x),
    Sigmoid=_sigmoid,
    Sin=numpy.sin,
    Sqrt=numpy.sqrt,
    Tan=numpy.tan,
    Tanh=numpy.tanh,
)
_register(
    Floats.ORDERED,
    REAL,
    Maximum=numpy.maximum,
    Minimum=numpy.minimum,
    Relu=lambda x: numpy.maximum(x, 0),
    Relu6=lambda x: numpy.clip(x, 0, 6),
    Sign=numpy.sign,
)
_register(Floats.FINITE, REAL, FloorMod=_floor_remainder)
_register(
    Floats.FINITE,
    FLOAT,
    Cosh=numpy.cosh,
    DivNoNan=lambda x, y: numpy.where(y == 0, 0, x / y),
    Elu=lambda x: numpy.where(x < 0, numpy.expm1(x), x),
    Erf=partial(_one_by_one, math.erf),
    Erfc=partial(_one_by_one, math.erfc),
    Lgamma=partial(_one_by_one, math.lgamma),
    MulNoNan=lambda x, y: numpy.where(y == 0, 0, x * y),
    Selu=_selu,
    Sinh=numpy.sinh,
    Softplus=lambda x: numpy.logaddexp(0, x),
    Softsign=lambda x: x / (1 + abs(x)),
    Xdivy=lambda x, y: numpy.where(x == 0, 0, x / y),
    Xlog1py=lambda x, y: numpy.where(x == 0, 0, x * numpy.log1p(y)),
    Xlogy=lambda x, y: numpy.where(x == 0, 0, x * numpy.log(y)),
)
_register(
    Floats.ANY,
    COMPLEX,
    Angle=lambda z: _angle(z.imag, z.real),
    ComplexAbs=numpy.abs,
    Conj=numpy.conj,
    Imag=numpy.imag,
    Real=numpy.real,
)
_register(
    Floats.ANY,
    INTEGER,
    BitwiseAnd=numpy.bitwise_and,
    BitwiseOr=numpy.bitwise_or,
    BitwiseXor=numpy.bitwise_xor,
    Invert=numpy.invert,
    LeftShift=partial(_shift, numpy.left_shift),
    RightShift=partial(_shift, numpy.right_shift),
    TruncateDiv=_divide,
)
_register(
    Floats.ANY, BOOL, LogicalAnd=numpy.logical_and, LogicalNot=numpy.logical_not, LogicalOr=numpy.logical_or
)
_register(Floats.MOVED, "", SelectV2=numpy.where)

_GRADIENTS: dict[str, Compute] = {
    "ReciprocalGrad": lambda y, dy: -dy * y * y,
    "ReluGrad": lambda dy, x: dy * (x > 0),
    "RsqrtGrad": lambda y, dy: -0.5 * (dy * y) * (y * y),
    "SigmoidGrad": lambda y, dy: dy * y * (1 - y),
    "SqrtGrad": lambda y, dy: 0.5 * dy / y,
    "TanhGrad": lambda y, dy: dy * (1 - y * y),
}


@kernel(*_GRADIENTS, floats=Floats.FINITE, kinds=FLOAT, keeps_splats=True)
def _gradient(call: Call, first: Array, second: Array) -> Array:
    require(first.shape == second.shape)
    return broadcasting(_GRADIENTS[call.name], call, first, second)


@kernel("FloorDiv", floats=Floats.FINITE, kinds=REAL, keeps_splats=True)
def _floor_divide(call: Call, x: Array, y: Array) -> Array:
    def divide(x: Array, y: Array) -> Any:
        if _is_integer(x):
            _check_division(x, y)
            return x // y
        # The floor of the rounded quotient: 1 // 0.1 is 10, where Python says 9.
        return numpy.floor((x / y).astype(call.dtype))

    return broadcasting(divide, call, x, y)


@kernel("Equal", "NotEqual", floats=Floats.ANY, kinds=NUMBER + BOOL + STRING, keeps_splats=True)
def _equal(call: Call, x: Array, y: Array) -> Array:
    if not call.attr("incompatible_shape_error") and broadcast_shapes(x.shape, y.shape) is None:
        return numpy.array(call.name == "NotEqual")
    return broadcasting(numpy.equal if call.name == "Equal" else numpy.not_equal, call, x, y)


@kernel("AddN", floats=Floats.ANY, kinds=NUMBER, keeps_splats=True)
def _add_all(call: Call, *terms: Array) -> Array:
    def add(first: Array, second: Array) -> Any:
        return (first + second).astype(call.dtype)

    require(len({term.shape for term in terms}) == 1)
    return broadcasting(lambda *parts: reduce(add, parts), call, *terms)


@kernel("LeakyRelu", floats=Floats.FINITE, kinds=FLOAT, keeps_splats=True)
def _leaky_relu(call: Call, x: Array) -> Array:
    alpha = call.attr("alpha")
    return broadcasting(lambda x: numpy.where(x > 0, x, x * alpha), call, x)


@kernel("ClipByValue", floats=Floats.ORDERED, kinds=REAL, keeps_splats=True)
def _clip(call: Call, x: Array, low: Array, high: Array) -> Array:
    require({low.shape, high.shape} <= {(), x.shape})
    return broadcasting(lambda x, low, high: numpy.maximum(numpy.minimum(x, high), low), call, x, low, high)


@kernel("Select", keeps_splats=True)
def _select(call: Call, condition: Array, chosen: Array, other: Array) -> Array:
    condition = condition.reshape(select_condition(condition.shape, chosen.shape, other.shape))
    return broadcasting(numpy.where, call, condition, chosen, other)
