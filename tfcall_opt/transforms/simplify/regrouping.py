"""Joining and regrouping ops where that saves one. Every bit of each result is kept."""

from __future__ import annotations

from tfcall_opt.dialects.tf.expressions import Tf, rewrite
from tfcall_opt.dialects.tf.layout import Layout, layout_of
from tfcall_opt.dialects.tf.ops import device_of
from tfcall_opt.dialects.tf.patterns.matching import constant_sizes, permutation_of
from tfcall_opt.dialects.tf.patterns.readers import is_in_idiom
from tfcall_opt.dialects.tf.traits import RESHAPING
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import F32, I32, IntegerType, Type, element_of
from tfcall_opt.rewrite.folding import constant_int, dense_constant
from tfcall_opt.rewrite.match import constant, once
from tfcall_opt.rewrite.patterns import PatternSet
from tfcall_opt.rewrite.rewriter import Rewriter

REGROUPING = PatternSet()

# Some kernels round an element by its position in memory, which a reshape keeps.
_ACTIVATIONS = (
    *("tf.Abs", "tf.Elu", "tf.LeakyRelu", "tf.Neg", "tf.Relu", "tf.Relu6"),
    *("tf.Selu", "tf.Sigmoid", "tf.Softplus", "tf.Tanh"),
)
# `tf.ResizeNearestNeighbor` works out positions in float32, which is exact enough up to here.
_LONGEST_SIDE = 1 << 20


def _private_source(value: Value, user: Operation) -> Operation | None:
    """The op that computes `value` for `user` alone, in the same place."""
    op = value.op
    is_private = op is not None and len(value.uses) == 1 and op.block is user.block
    return op if op is not None and is_private and device_of(op) == device_of(user) else None


@REGROUPING.rewrites("tf.Reshape")
def reshape_at_most_once(op: Operation, rewriter: Rewriter) -> bool:
    inner = op.operands[0].op
    if inner is None or inner.name not in RESHAPING:
        return False
    rewriter.set_operands(op, [inner.operands[0], op.operands[1]])
    return True


@rewrite(lambda tf, x: tf["Squeeze ExpandDims"](once(tf.Reshape(x, ...)), ...), REGROUPING)
def reshape_in_place_of_both(tf: Tf, x: Value) -> Value | None:
    shape = tf.type.shape
    if shape is None or shape.count(None) > (0 not in shape):
        return None
    sizes = [-1 if size is None else size for size in shape]
    return tf.Reshape(x, sizes) if all(I32.wrap(size) == size for size in sizes) else None


@rewrite(lambda tf, x, inner: tf.Transpose(inner & tf.Transpose(x, ...), ...), REGROUPING)
def transpose_at_most_once(tf: Tf, x: Value, inner: Value) -> Value | None:
    assert inner.op is not None
    first, order = permutation_of(inner.op), permutation_of(tf.source)
    if first is None or order is None or len(first) != len(order) or inner.block is not tf.source.block:
        return None
    both = [first[axis] for axis in order]
    return None if both == sorted(both) else tf.Transpose(x, both)


@rewrite(lambda tf: tf.ConcatV2(...), REGROUPING)
def concatenate_at_most_once(tf: Tf) -> Value | None:
    """Without the parts that have no elements. The last of a chain takes in all the others in one go."""
    op = tf.source
    *parts, axis_value = op.operands
    axis = constant_int(axis_value)

    def continues(value: Value, user: Operation) -> bool:
        inner = _private_source(value, user)
        if inner is None or inner.info is not user.info:
            return False
        return constant_int(inner.operands[-1]) == axis == constant_int(user.operands[-1])

    if axis is None or any(continues(op.result, user) for user in op.result.users()[:1]):
        return None
    pieces, pending = [], [(part, op) for part in reversed(parts)]
    while pending:
        part, user = pending.pop()
        shape = part.type.shape or ()
        if part.op and continues(part, user):
            pending += [(inner, part.op) for inner in reversed(part.op.operands[:-1])]
        elif not (-len(shape) <= axis < len(shape) and shape[axis] == 0):
            pieces.append(part)
    if pieces == parts or is_in_idiom(op):
        return None
    return tf.ConcatV2(*pieces, axis_value) if len(pieces) > 1 else (pieces or parts)[0]


@rewrite(
    lambda tf, x, down, between, across: tf.Tile(
        between & once(tf.Reshape(once(tf.Tile(x, down)), ...)), across
    ),
    REGROUPING,
)
def resize_in_place_of_repeating(
    tf: Tf, x: Value, down: Value, between: Value, across: Value
) -> Value | None:
    """Keras 3 upsamples by repeating each row, and then each column."""
    shape, repeats = x.type.shape or (), (constant_sizes(down) or (), constant_sizes(across) or ())
    if [*map(len, (shape, *repeats))] != [5] * 3 or element_of(x.type) is not F32:
        return None
    _, height, one, width, channels = shape
    rows, columns = repeats[0][2], repeats[1][3]
    if not (height and width and channels) or repeats != ((1, 1, rows, 1, 1), (1, 1, 1, columns, 1)):
        return None
    size = [height * rows, width * columns]
    if one != 1 or (between.type.shape or ())[1:] != (size[0], width, 1, channels):
        return None
    if not all(0 < side <= _LONGEST_SIDE for side in size):
        return None
    resized = tf.ResizeNearestNeighbor(
        tf.Reshape(x, [-1, height, width, channels]), size, half_pixel_centers=True
    )
    return tf.Reshape(resized, [-1, size[0], width, columns, channels])


@REGROUPING.rewrites(*RESHAPING)
def bring_reshapes_together(op: Operation, rewriter: Rewriter) -> bool:
    """A bias and an activation between two reshapes go before the first, so that one or both can go."""
    between, current = [], _private_source(op.operands[0], op)
    while current is not None and current.name in (*_ACTIVATIONS, "tf.BiasAdd"):
        between.append(current)
        current = _private_source(current.operands[0], current)
    if not between or current is None or current.name not in RESHAPING:
        return False
    value = current.operands[0]
    if not all(_fits_bias(step, value, current.result) for step in between if step.name == "tf.BiasAdd"):
        return False
    for step in reversed(between):
        value = _moved(step, value, value.type, op, rewriter)
    rewriter.set_operands(op, [_moved(current, value, current.result.type, op, rewriter), *op.operands[1:]])
    return True


def _moved(op: Operation, source: Value, type: Type, before: Operation, rewriter: Rewriter) -> Value:
    """The result of `op`, which now works on `source`."""
    op.attrs, op.result.type = op.attrs.without("_output_shapes"), type
    op.set_operand(0, source)
    rewriter.move(op, before)
    return op.result


def _fits_bias(addition: Operation, source: Value, reshaped: Value) -> bool:
    """Whether each element has the same channel before and after the reshape."""
    before, after = source.type.shape or (), reshaped.type.shape or ()
    if layout_of(addition) is not Layout.CHANNELS_LAST or len(before) < 2 or not after:
        return False
    return before[-1] is not None and before[-1] == after[-1]


@rewrite(lambda tf, x, a, b: tf.AddV2(once(tf.AddV2(x, constant(a))), constant(b)), REGROUPING)
def add_constants_first(tf: Tf, x: Value, a: Value, b: Value) -> Value | None:
    """For integers, as in working out the padding of a dilated convolution."""
    is_exact = isinstance(element_of(x.type), IntegerType) and a.type is b.type
    return tf.AddV2(x, tf.AddV2(a, b)) if is_exact and not dense_constant(x) else None
