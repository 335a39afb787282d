"""Small questions that many patterns ask of a value."""

from __future__ import annotations

from tfcall_opt.dialects.tf.types import MAX_RANK
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import IntegerType, ShapedType
from tfcall_opt.rewrite.folding import dense_constant


def made_by(value: Value, name: str) -> Operation | None:
    op = value.op
    return op if op is not None and op.info.name == name else None


def static_shape(value: Value) -> tuple[int, ...] | None:
    return value.type.sizes if isinstance(value.type, ShapedType) else None


def constant_sizes(value: Value) -> tuple[int, ...] | None:
    """A constant vector with an integer for each axis of some tensor."""
    constant = dense_constant(value)
    if constant is None or not isinstance(constant.type.element, IntegerType):
        return None
    shape = constant.type.sizes or ()
    return tuple(constant.values()) if len(shape) == 1 and shape[0] <= MAX_RANK else None
