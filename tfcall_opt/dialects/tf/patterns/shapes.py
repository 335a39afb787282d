"""Ops that ask about shapes or move elements, where the types give the answer or a plainer op."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.ops import build_constant, device_and_underscored, rewrite_as, tf
from tfcall_opt.dialects.tf.patterns.matching import constant_sizes, made_by, new_constant, static_shape
from tfcall_opt.ir.attributes import IntegerAttr
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import (
    I32,
    IntegerType,
    Shape,
    TensorType,
    broadcast_shapes,
    element_of,
    shapes_compatible,
)
from tfcall_opt.rewrite.folding import constant_int
from tfcall_opt.rewrite.respelling import respelling
from tfcall_opt.rewrite.rewriter import Rewriter

# TensorFlow's elementwise kernels refuse to broadcast along more axes.
_MAX_BROADCAST_RANK = 5
_LOOKING = ("tf.VariableShape", "tf.ReadVariableOp")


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


@tf.folds("VariableShape", "TensorListElementShape")
@respelling
def known_shape_inside(op: Operation) -> Sequence[Attribute] | None:
    handle = op.operands[0]
    held: Sequence[TensorType] = getattr(element_of(handle.type), "subtypes", ())
    if len(held) != 1 or (shape := held[0].sizes) is None:
        return None
    if op.name == "tf.VariableShape":
        # An assignment may give a variable another shape than its type states.
        is_sure = handle.op is None and all(user.name in _LOOKING for user in handle.users())
    else:
        # A list tells the shape that it was made with, although its type may know more.
        is_sure = handle.op is None or shape in map(constant_sizes, handle.op.operands)
    constant = _integers(op.result, (len(shape),), shape) if is_sure else None
    return [constant] if constant and shapes_compatible(constant.type.shape, op.result.type.shape) else None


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
    first, second = map(constant_sizes, op.operands)
    if first is None or second is None:
        return None
    shapes = first, second
    common = broadcast_shapes(*shapes)
    if common is None or min([*shapes[0], *shapes[1]], default=0) < 0:
        return None
    constants = []
    for shape, result in zip(shapes, op.results, strict=True):
        padded = (1,) * (len(common) - len(shape)) + shape
        axes = [] if shapes[0] == shapes[1] else [axis for axis, size in enumerate(padded) if size == 1]
        constants.append(_integers(result, (len(axes),), axes))
    return [constant for constant in constants if constant] if all(constants) else None


@tf.canonicalizes("Reshape")
def reshape_to_own_shape(op: Operation, rewriter: Rewriter) -> bool:
    source, query = op.operands[0], made_by(op.operands[1], "tf.Shape")
    if query is None or query.operands[0] is not source or source.type is not op.result.type:
        return False
    rewriter.replace(op, [source])
    return True


@tf.folds("Pack")
def repacked_shape(op: Operation) -> Sequence[Value] | None:
    """A tensor's batch size, followed by all its other sizes as constants, is its shape."""
    batch = made_by(op.operands[0], "tf.StridedSlice") if len(op.operands) > 1 else None
    query = made_by(batch.operands[0], "tf.Shape") if batch else None
    if batch is None or query is None:
        return None
    masks = [batch.attribute(f"{name}_mask") for name in ("shrink_axis", "ellipsis", "new_axis")]
    if masks != [1, 0, 0] or [*map(constant_sizes, batch.operands[1::2])] != [(0,), (1,)]:
        return None
    others, shape = tuple(map(constant_int, op.operands[1:])), query.operands[0].type.shape
    return query.results if shape and None not in others and others == shape[1:] else None


@tf.canonicalizes("Pack")
@respelling
def pack_of_one(op: Operation, rewriter: Rewriter) -> bool:
    shape = static_shape(op.result)
    if len(op.operands) != 1 or shape is None or static_shape(op.operands[0]) is None:
        return False
    if any(I32.wrap(size) != size for size in shape):
        return False
    rewrite_as(op, "Reshape", [op.operands[0], new_constant(op, rewriter, (len(shape),), shape)], rewriter)
    return True


@tf.canonicalizes("TensorListGetItem")
def item_of_split_tensor(op: Operation, rewriter: Rewriter) -> bool:
    split = made_by(op.operands[0], "tf.TensorListFromTensor")
    if split is None or element_of(split.operands[0].type) is not element_of(op.result.type):
        return False
    operands = [split.operands[0], op.operands[1], new_constant(op, rewriter, (), [0])]
    rewrite_as(op, "GatherV2", operands, rewriter, batch_dims=IntegerAttr(0))
    return True


@tf.canonicalizes("AddV2", "Sub", "Mul", "RealDiv")
def broadcast_in_place_of_tile(op: Operation, rewriter: Rewriter) -> bool:
    """Repeating axes of size one is what the op does anyway, given the other operand's shape."""
    for side, operand in enumerate(op.operands):
        tile = operand.op
        if tile is None or tile.info.name != "tf.Tile":
            continue
        small, full = static_shape(tile.operands[0]), static_shape(operand)
        if (
            small is None
            or full is None
            or full != static_shape(op.operands[1 - side])
            or len(small) != len(full)
        ):
            continue
        if len(full) <= _MAX_BROADCAST_RANK and all(a in (1, b) for a, b in zip(small, full, strict=True)):
            rewriter.set_operands(
                op, [tile.operands[0] if at == side else value for at, value in enumerate(op.operands)]
            )
            return True
    return False
