"""One op in place of several: two in a row, or the same op on each part of a tensor."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from tfcall_opt.dialects.tf.ops import device_and_underscored, rewrite_as, tf
from tfcall_opt.dialects.tf.patterns.matching import made_by, new_constant
from tfcall_opt.ir.attributes import IntegerAttr
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import element_bytes, is_numeric
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import FloatType, TensorType, Type, element_of
from tfcall_opt.rewrite.folding import constant_int
from tfcall_opt.rewrite.respelling import respelling
from tfcall_opt.rewrite.rewriter import Rewriter

# The ops of one operand that tf-opt moves.
_UNARY = ("tf.Log1p", "tf.Neg")
# The second operand with which a part that lacks the op can have it too.
_NEUTRAL = {"tf.Mul": 1.0, "tf.RealDiv": 1.0, "tf.Sub": 0.0}


def _made(
    op: Operation, name: str, operands: Sequence[Value], type: Type, rewriter: Rewriter, **attrs: Attribute
) -> Value:
    """A new op before `op`, on its device."""
    return (
        rewriter.before(op).create(tf.op(name), operands, [type], device_and_underscored(op) | attrs).result
    )


@tf.canonicalizes("Reshape")
@respelling
def reshape_once(op: Operation, rewriter: Rewriter) -> bool:
    if inner := made_by(op.operands[0], "tf.Reshape"):
        rewrite_as(op, "Reshape", [inner.operands[0], op.operands[1]], rewriter)
    return inner is not None


@tf.canonicalizes("Bitcast")
def bitcast_once(op: Operation, rewriter: Rewriter) -> bool:
    """A change of width adds or takes an axis, and the two changes need not come to one."""
    inner = made_by(op.operands[0], "tf.Bitcast")
    if inner is None:
        return False
    source, middle, result = (element_of(value.type) for value in (*inner.operands, inner.result, op.result))
    if not all(map(is_numeric, (source, middle, result))):
        return False
    if element_bytes(middle) not in (element_bytes(source), element_bytes(result)):
        return False
    rewrite_as(op, "Bitcast", inner.operands, rewriter)
    return True


@tf.canonicalizes("ConcatV2")
@respelling
def unary_after_concatenating(op: Operation, rewriter: Rewriter) -> bool:
    *parts, axis = op.operands
    name = parts[0].op.name if len(parts) > 1 and parts[0].op else ""
    makers = [maker for part in parts if (maker := made_by(part, name))] if name in _UNARY else []
    if not makers or len(makers) != len(parts):
        return False
    joined = _made(op, "ConcatV2", [*[maker.operands[0] for maker in makers], axis], op.result.type, rewriter)
    rewrite_as(op, name.removeprefix("tf."), [joined], rewriter)
    return True


@tf.canonicalizes("Unpack")
@respelling
def unary_before_unpacking(op: Operation, rewriter: Rewriter) -> bool:
    users = [user for result in op.results if len(result.uses) == 1 for user in result.users()]
    names = {user.name for user in users}
    if len(users) != len(op.results) or len(names) != 1 or users[0].name not in _UNARY:
        return False
    if any(user.result.type is not user.operands[0].type or user.block is not op.block for user in users):
        return False
    source = op.operands[0]
    rewriter.set_operands(op, [_made(op, users[0].name.removeprefix("tf."), [source], source.type, rewriter)])
    for user in users:
        rewriter.replace(user, user.operands)
    return True


@tf.canonicalizes("ConcatV2")
@respelling
def binary_after_concatenating(op: Operation, rewriter: Rewriter) -> bool:
    """Columns that each meet a scalar become a matrix that meets a vector."""
    *parts, axis_value = op.operands
    first, axis = parts[0].op if len(parts) > 1 else None, constant_int(axis_value)
    if first is None or "CwiseBinary" not in first.info.traits or axis is None or axis < 0:
        return False
    element, side = element_of(op.result.type), int(first.operands[0].type.shape == ())
    makers = [made_by(part, first.name) for part in parts]
    neutral = _NEUTRAL.get(first.name) if not side and isinstance(element, FloatType) else None
    if None in makers and (neutral is None or 2 * makers.count(None) >= len(parts)):
        return False
    columns = [maker.operands[side] if maker else part for maker, part in zip(makers, parts, strict=True)]
    if any((column.type.shape or ())[axis:] != (1,) for column in columns):
        return False
    if any(maker.operands[1 - side].type.shape != () for maker in makers if maker):
        return False
    bits = [element.format.from_float(neutral or 0.0)] if isinstance(element, FloatType) else []
    scalars = [m.operands[1 - side] if m else new_constant(op, rewriter, (), bits, element) for m in makers]
    matrix = partial(_made, op, "ConcatV2", [*columns, axis_value], op.result.type)
    vector = partial(_made, op, "Pack", scalars, TensorType((len(parts),), element), axis=IntegerAttr(0))
    operands = [make(rewriter) for make in ((vector, matrix) if side else (matrix, vector))]
    rewrite_as(op, first.name.removeprefix("tf."), operands, rewriter)
    return True
