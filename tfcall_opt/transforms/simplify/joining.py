"""Joining and dropping constant scales and shifts that follow no product."""

from __future__ import annotations

import numpy

from tfcall_opt.dialects.tf.ops import replace_results
from tfcall_opt.dialects.tf.patterns.readers import is_misread_after, is_needed
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.rewrite.folding import dense_constant
from tfcall_opt.rewrite.match import Form, constant
from tfcall_opt.transforms.simplify.affine import (
    ADDITIONS,
    Array,
    affine_step,
    covers,
    erase_if_unused,
    finite_constant,
    new_op,
    scaled_by,
)

_SUM_WITH_DIFFERENCE = Form(lambda tf, a, c, b: tf["Add AddV2"](a, tf.Sub(constant(c), b)))


def drop_zero_shift(op: Operation) -> int:
    """Adding zero changes only the sign of a zero."""
    for source in op.operands:
        step = affine_step(op, source) if source.type is op.result.type else None
        is_idle = step and (step.scale == 1).all() and not step.shift.any() and covers(source, step.shift)
        if is_idle and not is_needed(op, source):
            op.replace_with([source])
            return 1
    return 0


def drop_zero_minuend(op: Operation) -> int:
    """`a + (0 - b)`, as a normalization without an offset ends, is `a - b` but for the sign of a zero."""
    for found in _SUM_WITH_DIFFERENCE.matches(op):
        zero = finite_constant(found.c)
        if zero is not None and not zero.any() and (covers(found.b, zero) or covers(found.a, zero)):
            op.replace_with([new_op(op, "Sub", found.a, found.b)])
            erase_if_unused(found.ops[1])
            return 1
    return 0


def _shifted_by(op: Operation | None) -> tuple[Value, Array] | None:
    """The operand that `op` shifts, and by how much. A uniform shift is left out: it may be an epsilon."""
    for source in op.operands if op is not None and op.name in ADDITIONS else ():
        step = affine_step(op, source) if op is not None else None
        if step and step.shift.min() != step.shift.max():
            return source, step.shift
    return None


def join_shifts(op: Operation) -> int:
    """Two constant terms in a row, such as the embeddings of positions and of token types."""
    outer = _shifted_by(op)
    inner = _shifted_by(outer[0].op) if outer and len(outer[0].uses) == 1 else None
    if outer is None or inner is None or not all(covers(inner[0], shift) for _, shift in (inner, outer)):
        return 0
    total = numpy.asarray(inner[1] + outer[1], op.result.type.dtype)
    if total.size > max(inner[1].size, outer[1].size) or not numpy.isfinite(total).all():
        return 0
    op.replace_with([new_op(op, op.name.removeprefix("tf."), inner[0], total)])
    erase_if_unused(outer[0].op)
    return 1


def join_scales(op: Operation) -> int:
    """A constant factor goes into an earlier one of the same elementwise product."""
    outer = scaled_by(op)
    if outer is None or len(outer[0].uses) > 1 or (product := outer[0].op) is None:
        return 0
    factors = [value.op for value in product.operands if len(value.uses) == 1] * (product.name == "tf.Mul")
    for candidate in (product, *factors):
        inner = scaled_by(candidate)
        if candidate and inner and candidate.block is op.block and covers(inner[0], outer[1]):
            joined = inner[1] * outer[1]
            if candidate is product and joined.size > 1 and is_misread_after("tf.Mul", op.result):
                return 0
            candidate.replace_with([new_op(candidate, "Mul", inner[0], joined)])
            replace_results(op, [value for value in op.operands if dense_constant(value) is None])
            return 1
    return 0
