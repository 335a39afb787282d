"""Kernels that compute each element of the result from the same element of their operands."""

from __future__ import annotations

from functools import partial, reduce
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import NotEvaluableError, broadcast_sizes, require, select_condition
from tfcall_opt.dialects.tf.kernels.base import COMPLEX, INTEGER, Array, Compute, DType, in_blocks, kernel
from tfcall_opt.ir.types import broadcast_shapes

# The constants of Klambauer et al., "Self-Normalizing Neural Networks".
_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def _is_integer(x: Array) -> bool:
    return x.dtype.kind in INTEGER


def _like(x: Array, number: float) -> Any:
    """NumPy 1 makes floats of a scalar uint64 and a Python int."""
    return x.dtype.type(number)


def _remainder(x: Array, y: Array) -> Any:
    require(not _is_integer(x) or not x.size or y.all(), "divides an integer by zero")
    return numpy.fmod(x, y)


def _divide(x: Array, y: Array) -> Any:
    return (x - _remainder(x, y)) // y if _is_integer(x) else x / y


def _floor_remainder(x: Array, y: Array) -> Any:
    """Unlike numpy's `mod`, this leaves a zero the sign of the dividend."""
    remainder = _remainder(x, y)
    return numpy.where((remainder != 0) & ((remainder < 0) != (y < 0)), remainder + y, remainder)


def _power(x: Array, y: Array) -> Any:
    require(not _is_integer(x) or not x.size or (y >= 0).all(), "raises an integer to a negative power")
    # Of negative numbers, as in GELU, numpy's power takes fifty times as long.
    if y.ndim == 0 and y == 3:
        return x * x * x
    # numpy's short cut for one half is a square root, which differs at -inf.
    return numpy.power(
        x, numpy.broadcast_to(y, broadcast_sizes(x.shape, y.shape)).copy() if (y == 0.5).any() else y
    )


def _shift(function: numpy.ufunc, x: Array, y: Array) -> Any:
    return function(x, numpy.clip(y, _like(y, 0), _like(y, 8 * y.itemsize - 1)))


def _squared_difference(x: Array, y: Array) -> Any:
    difference = x - y
    difference *= difference.conj() if x.dtype.kind == COMPLEX else difference
    return difference


def _sign(x: Array) -> Any:
    return numpy.where(x == 0, x, x / abs(x)) if x.dtype.kind == COMPLEX else numpy.sign(x)


def sigmoid(x: Array) -> Any:
    return in_blocks(lambda x: 1 / (1 + numpy.exp(-x)), x)


def _exponential_unit(x: Array, alpha: float = 1) -> Any:
    return in_blocks(lambda x: numpy.maximum(x, 0) + alpha * numpy.expm1(numpy.minimum(x, 0)), x)


def _complex(real: Array, imaginary: Array) -> Array:
    parts = numpy.stack(numpy.broadcast_arrays(real, imaginary), -1)
    return parts.view(f"c{2 * real.itemsize}")[..., 0]


def _set_bits(x: Array) -> Any:
    bits = numpy.unpackbits(numpy.ascontiguousarray(x).view(numpy.uint8))
    return bits.reshape(*x.shape, 8 * x.itemsize).sum(-1)


# All of these broadcast their operands.
ELEMENTWISE: dict[str, Compute] = {
    "Abs": numpy.abs,
    "Acos": numpy.arccos,
    "Acosh": numpy.arccosh,
    "Add": numpy.add,
    "AddV2": numpy.add,
    "Angle": numpy.angle,
    "Asin": numpy.arcsin,
    "Asinh": numpy.arcsinh,
    "Atan": numpy.arctan,
    "Atan2": numpy.arctan2,
    "Atanh": numpy.arctanh,
    "BitwiseAnd": numpy.bitwise_and,
    "BitwiseOr": numpy.bitwise_or,
    "BitwiseXor": numpy.bitwise_xor,
    "Ceil": numpy.ceil,
    "Complex": _complex,
    "ComplexAbs": numpy.abs,
    "Conj": numpy.conj,
    "Cos": numpy.cos,
    "Cosh": numpy.cosh,
    "Div": _divide,
    "DivNoNan": lambda x, y: numpy.where(y == 0, 0, x / y),
    "Elu": _exponential_unit,
    "Exp": numpy.exp,
    "Expm1": numpy.expm1,
    "Floor": numpy.floor,
    "FloorMod": _floor_remainder,
    "Greater": numpy.greater,
    "GreaterEqual": numpy.greater_equal,
    "Imag": numpy.imag,
    "Inv": numpy.reciprocal,
    "Invert": numpy.invert,
    "IsFinite": numpy.isfinite,
    "IsInf": numpy.isinf,
    "IsNan": numpy.isnan,
    "LeftShift": partial(_shift, numpy.left_shift),
    "Less": numpy.less,
    "LessEqual": numpy.less_equal,
    "Log": numpy.log,
    "Log1p": numpy.log1p,
    "LogicalAnd": numpy.logical_and,
    "LogicalNot": numpy.logical_not,
    "LogicalOr": numpy.logical_or,
    "Maximum": numpy.maximum,
    "Minimum": numpy.minimum,
    "Mod": _remainder,
    "Mul": numpy.multiply,
    "MulNoNan": lambda x, y: numpy.where(y == 0, 0, x * y),
    "Neg": numpy.negative,
    "NextAfter": numpy.nextafter,
    "PopulationCount": _set_bits,
    "Pow": _power,
    "Real": numpy.real,
    "RealDiv": _divide,
    "Reciprocal": numpy.reciprocal,
    "Relu": lambda x: numpy.maximum(x, _like(x, 0)),
    "Relu6": lambda x: numpy.clip(x, _like(x, 0), _like(x, 6)),
    "RightShift": partial(_shift, numpy.right_shift),
    "Rint": numpy.rint,
    "Round": lambda x: x if _is_integer(x) else numpy.rint(x),
    "Rsqrt": lambda x: 1 / numpy.sqrt(x),
    "Selu": lambda x: _SELU_SCALE * _exponential_unit(x, _SELU_ALPHA),
    "Sigmoid": sigmoid,
    "Sign": _sign,
    "Sin": numpy.sin,
    "Sinh": numpy.sinh,
    "Softplus": partial(in_blocks, lambda x: numpy.maximum(x, 0) + numpy.log1p(numpy.exp(-abs(x)))),
    "Softsign": lambda x: x / (1 + abs(x)),
    "Sqrt": numpy.sqrt,
    "Square": numpy.square,
    "SquaredDifference": _squared_difference,
    "Sub": numpy.subtract,
    "Tan": numpy.tan,
    "Tanh": numpy.tanh,
    "TruncateMod": _remainder,
    "Xdivy": lambda x, y: numpy.where(x == 0, 0, x / y),
    "Xlog1py": lambda x, y: numpy.where(x == 0, 0, x * numpy.log1p(y)),
    "Xlogy": lambda x, y: numpy.where(x == 0, 0, x * numpy.log(y)),
}
for _name, _function in ELEMENTWISE.items():
    kernel(_name)(_function)

_GRADIENTS: dict[str, Compute] = {
    "EluGrad": lambda dy, y: numpy.where(y < 0, dy * (y + 1), dy),
    **dict.fromkeys(["InvGrad", "ReciprocalGrad"], lambda y, dy: -dy * (y * y).conj()),
    "Relu6Grad": lambda dy, x: dy * ((x > 0) & (x < 6)),
    "ReluGrad": lambda dy, x: dy * (x > 0),
    "RsqrtGrad": lambda y, dy: -0.5 * (dy * y.conj()) * (y * y).conj(),
    "SeluGrad": lambda dy, y: dy * numpy.where(y >= 0, _SELU_SCALE, y + _SELU_SCALE * _SELU_ALPHA),
    "SigmoidGrad": lambda y, dy: dy * y * (1 - y),
    "SoftplusGrad": lambda dy, x: dy / (1 + numpy.exp(-x)),
    "SoftsignGrad": lambda dy, x: dy / (1 + abs(x)) ** 2,
    "SqrtGrad": lambda y, dy: 0.5 * dy / y.conj(),
    "TanhGrad": lambda y, dy: dy * (1 - y * y),
}


@kernel(*_GRADIENTS)
def _gradient(first: Array, second: Array, *, name: str) -> Any:
    require(first.shape == second.shape)
    return _GRADIENTS[name](first, second)


@kernel("FloorDiv")
def _floor_divide(x: Array, y: Array, *, dtype: DType) -> Any:
    if _is_integer(x):
        require(not x.size or y.all(), "divides an integer by zero")
        return x // y
    # The floor of the rounded quotient: 1 // 0.1 is 10, where Python says 9.
    return numpy.floor((x / y).astype(dtype))


@kernel("TruncateDiv")
def _truncate_divide(x: Array, y: Array, *, dtype: DType) -> Any:
    return _divide(x, y) if _is_integer(x) else numpy.trunc((x / y).astype(dtype))


@kernel("Equal", "NotEqual")
def _equal(x: Array, y: Array, *, name: str, incompatible_shape_error: bool) -> Any:
    if not incompatible_shape_error and broadcast_shapes(x.shape, y.shape) is None:
        return name == "NotEqual"
    return numpy.equal(x, y) if name == "Equal" else numpy.not_equal(x, y)


@kernel("ApproximateEqual")
def _nearly_equal(x: Array, y: Array, *, tolerance: float) -> Any:
    require(x.shape == y.shape)
    return abs(x - y) <= _like(x, tolerance)


@kernel("AddN", "AccumulateNV2")
def _add_all(*terms: Array, dtype: DType) -> Any:
    require(len({term.shape for term in terms}) == 1)
    return reduce(lambda first, second: (first + second).astype(dtype, copy=False), terms)


@kernel("LeakyRelu")
def leaky_relu(x: Array, *, alpha: float) -> Any:
    return numpy.maximum(x, x * alpha) if 0 < alpha <= 1 else numpy.where(x > 0, x, x * alpha)


@kernel("LeakyReluGrad")
def _leaky_relu_gradient(dy: Array, x: Array, *, alpha: float) -> Any:
    require(dy.shape == x.shape)
    return numpy.where(x > 0, dy, dy * alpha)


@kernel("ClipByValue")
def _clip(x: Array, low: Array, high: Array) -> Any:
    require({low.shape, high.shape} <= {(), x.shape})
    return numpy.maximum(numpy.minimum(x, high), low)


@kernel("Select", "SelectV2", moves=True)
def _select(condition: Array, chosen: Array, other: Array, *, name: str) -> Array:
    if name == "Select":
        condition = condition.reshape(select_condition(condition.shape, chosen.shape, other.shape))
    return numpy.where(condition, chosen, other)


@kernel("CheckNumerics", "CheckNumericsV2")
def _check_numerics(x: Array, *, message: str) -> Array:
    if not numpy.isfinite(x).all():
        raise NotEvaluableError(
            f"{message}: the tensor holds {'NaN' if numpy.isnan(x).any() else 'an infinity'}"
        )
    return x
