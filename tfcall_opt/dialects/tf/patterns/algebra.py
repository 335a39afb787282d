"""Algebraic rewrites that keep every bit of the result."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.devices import device_type
from tfcall_opt.dialects.tf.ops import build_constant, device_of, rewrite_as, tf
from tfcall_opt.dialects.tf.patterns.limits import SMALLEST_NORMAL
from tfcall_opt.dialects.tf.patterns.matching import filled, fits_within, made_by, static_shape
from tfcall_opt.ir.attributes import FALSE, TRUE
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import I32, FloatType, IntegerType, broadcast_shapes, element_of
from tfcall_opt.rewrite.folding import dense_constant
from tfcall_opt.rewrite.match import is_filled_with
from tfcall_opt.rewrite.respelling import respelling
from tfcall_opt.rewrite.rewriter import Rewriter

# The real dtypes that nearly every op has kernels for.
_ARITHMETIC_TYPES = ("bf16", "f16", "f32", "f64", "i32", "i64")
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


@tf.canonicalizes("BatchMatMulV2")
def product_without_batch(op: Operation, rewriter: Rewriter) -> bool:
    """Only for real numbers is the adjoint the transpose, and `tf.MatMul` takes no small integers."""
    is_plain = str(element_of(op.result.type)) in _ARITHMETIC_TYPES
    if not is_plain or any(len(operand.type.shape or ()) != 2 for operand in op.operands):
        return False
    names = {"transpose_a": "adj_x", "transpose_b": "adj_y", "grad_a": "grad_x", "grad_b": "grad_y"}
    flags = {new: TRUE if op.attribute(old) else FALSE for new, old in names.items()}
    rewrite_as(op, "MatMul", op.operands, rewriter, **flags)
    return True


@tf.canonicalizes("AddV2", "Sub")
@respelling
def absorb_negation(op: Operation, rewriter: Rewriter) -> bool:
    for side in (0, 1) if op.info.name == "tf.AddV2" else (1,):
        if negation := made_by(op.operands[side], "tf.Neg"):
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
    inherent = {
        name: value
        for name in compare.info.inherent
        if (value := compare.attrs.get(name) or compare.info.default(name))
    }
    rewrite_as(op, _OPPOSITES[compare.name], compare.operands, rewriter, **inherent)
    return True


@tf.canonicalizes("Square")
@respelling
def squared_difference(op: Operation, rewriter: Rewriter) -> bool:
    """For complex numbers, `tf.SquaredDifference` multiplies by the conjugate."""
    difference, element = made_by(op.operands[0], "tf.Sub"), element_of(op.result.type)
    if difference is None or str(element) not in _ARITHMETIC_TYPES:
        return False
    rewrite_as(op, "SquaredDifference", difference.operands, rewriter)
    return True


@tf.canonicalizes("Maximum")
@respelling
def maximum_with_zero(op: Operation, rewriter: Rewriter) -> bool:
    value, zero = op.operands
    constant = dense_constant(zero)
    if constant is None or constant.type.shape != () or not is_filled_with(zero, 0):
        return False
    # A GPU has no `tf.Relu` for int32, which TensorFlow keeps in the host's memory.
    if element_of(value.type) is I32 and device_type(device_of(op)) == "GPU":
        return False
    rewrite_as(op, "Relu", [value], rewriter)
    return True


@tf.canonicalizes("Relu")
@respelling
def capped_at_six(op: Operation, rewriter: Rewriter) -> bool:
    cap = made_by(op.operands[0], "tf.Minimum")
    if cap is None or not is_filled_with(cap.operands[1], 6) or not fits_within(*cap.operands[::-1]):
        return False
    rewrite_as(op, "Relu6", cap.operands[:1], rewriter)
    return True


@tf.folds("DivNoNan", "LogicalAnd", "LogicalOr", "MulNoNan")
def _absorbing_operand(op: Operation) -> Sequence[Value] | None:
    """A constant that is the result, whatever the other operand is."""
    candidates = op.operands if op.name.startswith("tf.Logical") else op.operands[1:]
    found = [value for value in candidates if is_filled_with(value, op.name == "tf.LogicalOr")]
    return found[:1] if found and static_shape(op.result) is not None else None


@tf.folds("Pow")
def _power_of_zero(op: Operation) -> Sequence[Attribute] | None:
    return filled(op, 1) if is_filled_with(op.operands[1], 0) else None


@tf.canonicalizes("RealDiv")
def divide_by_power_of_two(op: Operation, rewriter: Rewriter) -> bool:
    """Only a power of two has an exact reciprocal."""
    dividend, divisor = op.operands
    constant = dense_constant(divisor)
    if not constant or not isinstance(constant.type.element, FloatType) or dense_constant(dividend):
        return False
    format, reciprocals = constant.type.element.format, []
    for bits in _few_elements(constant):
        if not format.is_normal_power_of_two(bits):
            return False
        reciprocals.append(format.from_float(1 / format.to_float(bits)))
    if not reciprocals or not all(map(format.is_normal_power_of_two, reciprocals)):
        return False
    factor = DenseAttr.of(constant.type, reciprocals)
    rewrite_as(op, "Mul", [dividend, build_constant(rewriter.before(op), factor, divisor.type)], rewriter)
    return True


def _few_elements(constant: DenseAttr) -> list[int]:
    """None of a constant that is large enough to be weights."""
    return constant.stored() if isinstance(constant.content, bytes) else []


@tf.canonicalizes("DivNoNan", "MulNoNan")
def unguarded_arithmetic(op: Operation, rewriter: Rewriter) -> bool:
    """These differ from the plain ops only where the second operand is zero, or is read as zero."""
    constant = dense_constant(op.operands[1])
    if not constant or not isinstance(constant.type.element, FloatType):
        return False
    numbers = [*map(constant.type.element.format.to_float, _few_elements(constant))]
    if not numbers or not all(abs(number) >= SMALLEST_NORMAL for number in numbers):
        return False
    rewrite_as(op, op.name.removeprefix("tf.").removesuffix("NoNan"), op.operands, rewriter)
    return True


@tf.canonicalizes("Equal", "NotEqual")
def strict_comparison(op: Operation, rewriter: Rewriter) -> bool:
    """Where the shapes are sure to broadcast, there is no mismatch to tolerate."""
    first, second, result = (value.type.shape for value in (*op.operands, op.result))
    if op.attribute("incompatible_shape_error") or first is None or second is None or result is None:
        return False
    if broadcast_shapes(first, second) != result or not all(
        1 in (a, b) or a == b is not None for a, b in zip(first[::-1], second[::-1], strict=False)
    ):
        return False
    rewrite_as(op, op.name.removeprefix("tf."), op.operands, rewriter, incompatible_shape_error=TRUE)
    return True
