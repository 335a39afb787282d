"""Algebraic rewrites that keep every bit of the result."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from tfcall_opt.dialects.tf.ops import build_constant, rewrite_as, tf
from tfcall_opt.ir.blob import Blob
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.types import FloatType, IntegerType, TensorType, Type, element_of
from tfcall_opt.rewrite.folding import dense_constant
from tfcall_opt.rewrite.rewriter import Rewriter

# The operand that changes nothing: its value for integers and for floats, and whether it may come first.
# Adding a float 0.0 would turn -0.0 into 0.0.
_NEUTRAL: dict[str, tuple[int, str, bool]] = {
    "tf.AddV2": (0, "-0.0", True),
    "tf.Sub": (0, "0.0", False),
    "tf.Mul": (1, "1.0", True),
    "tf.Div": (1, "1.0", False),
    "tf.RealDiv": (1, "1.0", False),
}
# What each becomes when an operand is negated.
_NEGATED_OPERAND = {"tf.AddV2": "Sub", "tf.Sub": "AddV2"}
_OPPOSITES = {
    "tf.Equal": "NotEqual",
    "tf.NotEqual": "Equal",
    "tf.Less": "GreaterEqual",
    "tf.LessEqual": "Greater",
    "tf.Greater": "LessEqual",
    "tf.GreaterEqual": "Less",
}


def _is_splat_of(value: Value, integer: int, real: str) -> bool:
    constant = dense_constant(value)
    return constant is not None and constant.content == _element(constant.type.element, integer, real)


@lru_cache(maxsize=256)
def _element(type: Type, integer: int, real: str) -> bytes | Blob | None:
    """The bytes of one element. The float is text because, as a key, -0.0 would equal 0.0."""
    if not isinstance(type, IntegerType | FloatType):
        return None
    stored = type.format.parse(real) if isinstance(type, FloatType) else integer
    return DenseAttr.of(TensorType((), type), [stored]).content


def _made_by(value: Value, name: str) -> Operation | None:
    op = value.op
    return op if op is not None and op.info.name == name else None


def _is_real(value: Value) -> bool:
    return isinstance(element_of(value.type), IntegerType | FloatType)


@tf.folds(*[name.removeprefix("tf.") for name in _NEUTRAL])
def neutral_operand(op: Operation) -> Sequence[Value] | None:
    type = op.results[0].type
    for side, neutral in enumerate(op.operands):
        if (
            neutral.op is not None
            and neutral.op.info.is_constant
            and (other := op.operands[1 - side]).type is type
        ):
            integer, real, commutes = _NEUTRAL[op.info.name]
            # Unless shapes are static, only a scalar is sure not to broadcast the other operand.
            is_narrow = neutral.type.shape == () or (isinstance(type, TensorType) and type.size is not None)
            if is_narrow and (side or commutes) and _is_splat_of(neutral, integer, real):
                return [other]
    return None


@tf.folds("AddN")
def sum_with_zeros(op: Operation) -> Sequence[Value] | None:
    terms = [operand for operand in op.operands if not _is_splat_of(operand, 0, "0.0")] or op.operands[:1]
    is_static = isinstance(op.result.type, TensorType) and op.result.type.size is not None
    return terms if len(terms) == 1 and (is_static or len(op.operands) == 1) else None


@tf.folds("Neg", "LogicalNot", "Invert", "Conj")
def undone(op: Operation) -> Sequence[Value] | None:
    inner = _made_by(op.operands[0], op.info.name)
    return inner.operands if inner else None


@tf.folds("Abs", "Ceil", "Floor", "OnesLike", "Relu", "Relu6", "Rint", "Round", "Sign", "ZerosLike")
def repeated(op: Operation) -> Sequence[Value] | None:
    is_rounded = op.name == "tf.Sign" and not _is_real(op.result)
    return op.operands if _made_by(op.operands[0], op.info.name) and not is_rounded else None


@tf.canonicalizes("Add")
def current_add(op: Operation, rewriter: Rewriter) -> bool:
    """`tf.Add` differs from `tf.AddV2` only in also joining strings."""
    if not _is_real(op.result):
        return False
    rewrite_as(op, "AddV2", op.operands, rewriter)
    return True


@tf.canonicalizes("AddV2", "Sub")
def absorb_negation(op: Operation, rewriter: Rewriter) -> bool:
    for side in (0, 1) if op.info.name == "tf.AddV2" else (1,):
        if negation := _made_by(op.operands[side], "tf.Neg"):
            rewrite_as(op, _NEGATED_OPERAND[op.name], [op.operands[1 - side], *negation.operands], rewriter)
            return True
    return False


@tf.canonicalizes("LogicalNot")
def opposite_comparison(op: Operation, rewriter: Rewriter) -> bool:
    """With a NaN, an ordering and its opposite are both false, so only integers have one."""
    compare = op.operands[0].op
    if compare is None or compare.name not in _OPPOSITES:
        return False
    is_ordering = compare.name not in ("tf.Equal", "tf.NotEqual")
    if is_ordering and not isinstance(element_of(compare.operands[0].type), IntegerType):
        return False
    inherent = {name: value for name, value in compare.attrs.entries if name in compare.info.inherent}
    rewrite_as(op, _OPPOSITES[compare.name], compare.operands, rewriter, **inherent)
    return True


@tf.canonicalizes("Square")
def squared_difference(op: Operation, rewriter: Rewriter) -> bool:
    """For complex numbers, `tf.SquaredDifference` multiplies by the conjugate."""
    difference, element = _made_by(op.operands[0], "tf.Sub"), element_of(op.result.type)
    if difference is None or str(element) not in ("bf16", "f16", "f32", "f64", "i32", "i64"):
        return False
    rewrite_as(op, "SquaredDifference", difference.operands, rewriter)
    return True


@tf.canonicalizes("Maximum")
def maximum_with_zero(op: Operation, rewriter: Rewriter) -> bool:
    value, zero = op.operands
    constant = dense_constant(zero)
    if constant is None or constant.type.shape != () or not _is_splat_of(zero, 0, "0.0"):
        return False
    # On a GPU, `tf.Relu` has no kernel for most integers.
    if not isinstance(element_of(value.type), FloatType) and "GPU" in str(op.attrs.get("device")):
        return False
    rewrite_as(op, "Relu", [value], rewriter)
    return True


@tf.canonicalizes("RealDiv")
def divide_by_power_of_two(op: Operation, rewriter: Rewriter) -> bool:
    """Only a power of two has an exact reciprocal."""
    dividend, divisor = op.operands
    constant = dense_constant(divisor)
    element = constant and constant.type.element
    if (
        not constant
        or not isinstance(element, FloatType)
        or not constant.is_splat
        or dense_constant(dividend)
    ):
        return False
    format, (bits,) = element.format, constant.stored()
    reciprocal = 1 / format.to_float(bits) if format.is_normal_power_of_two(bits) else 0.0
    if not format.is_normal_power_of_two(format.from_float(reciprocal)):
        return False
    factor = DenseAttr.of(constant.type, [format.from_float(reciprocal)])
    rewrite_as(op, "Mul", [dividend, build_constant(rewriter.before(op), factor, divisor.type)], rewriter)
    return True
