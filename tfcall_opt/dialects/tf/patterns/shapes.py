"""Ops that only ask about shapes, where the types give the answer."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.ops import build_constant, device_and_underscored, rewrite_as, tf
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import IntegerType, Shape, ShapedType, TensorType, broadcast_shapes, element_of
from tfcall_opt.rewrite.folding import dense_constant
from tfcall_opt.rewrite.rewriter import Rewriter

# TensorFlow stores a rank in a byte, with 255 for one that is not known.
MAX_RANK = 254


def static_shape(value: Value) -> tuple[int, ...] | None:
    return value.type.sizes if isinstance(value.type, ShapedType) else None


def _integers(result: Value, shape: Shape, values: Sequence[int]) -> DenseAttr | None:
    """A constant for `result`, if its integer type can hold these values."""
    element = element_of(result.type)
    if not isinstance(element, IntegerType) or any(element.wrap(value) != value for value in values):
        return None
    return DenseAttr.of(TensorType(shape, element), values)


def _shape_constant(value: Value, result: Value) -> DenseAttr | None:
    shape = static_shape(value)
    return None if shape is None else _integers(result, (len(shape),), shape)


@tf.folds("Shape")
def known_shape(op: Operation) -> Sequence[Attribute] | None:
    constant = _shape_constant(op.operands[0], op.result)
    return [constant] if constant else None


def known_shapes(op: Operation) -> Sequence[Attribute] | None:
    known = [constant for constant in map(_shape_constant, op.operands, op.results) if constant]
    return known if len(known) == len(op.operands) == len(op.results) else None


@tf.folds("Rank", "Size")
def known_count(op: Operation) -> Sequence[Attribute] | None:
    type = op.operands[0].type
    if not isinstance(type, TensorType) or type.shape is None or static_shape(op.result) is None:
        return None
    count = len(type.shape) if op.name == "tf.Rank" else type.size
    constant = None if count is None else _integers(op.result, (), [count])
    return [constant] if constant else None


@tf.canonicalizes("ShapeN")
def split_known_shapes(op: Operation, rewriter: Rewriter) -> bool:
    """Known shapes become constants, and a single unknown one a `tf.Shape`."""
    if len(op.operands) != len(op.results):
        return False
    known = [*map(_shape_constant, op.operands, op.results)]
    unknown = [index for index, constant in enumerate(known) if constant is None]
    if len(unknown) == len(known) != 1:
        return False
    build = rewriter.before(op)
    values = [build_constant(build, c, c.type) if c else None for c in known]
    if unknown:
        types = [op.results[index].type for index in unknown]
        operands = [op.operands[index] for index in unknown]
        info, attrs = (tf.op("Shape"), device_and_underscored(op)) if len(known) == 1 else (op.info, {})
        for index, result in zip(unknown, build.create(info, operands, types, attrs).results, strict=True):
            values[index] = result
    rewriter.replace(op, [value for value in values if value])
    return True


@tf.folds("BroadcastGradientArgs")
def known_reduction_axes(op: Operation) -> Sequence[Attribute] | None:
    """For each of two shapes, the axes along which it was broadcast."""
    first, second = (dense_constant(operand) for operand in op.operands)
    if (
        not first
        or not second
        or any(len(c.type.shape or ()) != 1 or (c.type.size or 0) > MAX_RANK for c in (first, second))
    ):
        return None
    shapes = tuple(first.values()), tuple(second.values())
    common = broadcast_shapes(*shapes)
    if common is None or min([*shapes[0], *shapes[1]], default=0) < 0:
        return None
    constants = []
    for shape, result in zip(shapes, op.results, strict=True):
        padded = (1,) * (len(common) - len(shape)) + shape
        axes = [] if shapes[0] == shapes[1] else [axis for axis, size in enumerate(padded) if size == 1]
        constants.append(_integers(result, (len(axes),), axes))
    return [constant for constant in constants if constant] if all(constants) else None


@tf.folds("Reshape", "BroadcastTo", "Tile")
def keeps_its_shape(op: Operation) -> Sequence[Value] | None:
    """With the same static type before and after, these move nothing."""
    source = op.operands[0]
    return [source] if source.type is op.results[0].type and static_shape(source) is not None else None


@tf.canonicalizes("Reshape")
def reshape_once(op: Operation, rewriter: Rewriter) -> bool:
    inner = op.operands[0].op
    if inner is None or inner.info is not op.info:
        return False
    rewrite_as(op, "Reshape", [inner.operands[0], op.operands[1]], rewriter)
    return True
