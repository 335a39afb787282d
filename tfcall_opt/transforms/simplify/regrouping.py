"""Changing the order or grouping of ops where that saves one. Every bit of each result is kept."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.layout import Layout, layout_of
from tfcall_opt.dialects.tf.ops import device_of
from tfcall_opt.dialects.tf.traits import RESHAPING
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import IntegerType, Type, element_of
from tfcall_opt.rewrite.folding import constant_int, dense_constant
from tfcall_opt.rewrite.patterns import PatternSet
from tfcall_opt.rewrite.rewriter import Rewriter

REGROUPING = PatternSet()

_EXACT = ("tf.Relu", "tf.Relu6", "tf.LeakyRelu", "tf.Abs", "tf.Neg")
# Their kernels may round an element by its position in memory, which only a reshape is sure to keep.
_APPROXIMATE = ("tf.Sigmoid", "tf.Tanh", "tf.Elu", "tf.Selu", "tf.Softplus")


def _private_source(value: Value, user: Operation) -> Operation | None:
    """The op that computes `value` for `user` alone, in the same place."""
    op = value.op
    is_private = op is not None and len(value.uses) == 1 and op.block is user.block
    return op if op is not None and is_private and device_of(op) == device_of(user) else None


def _repeated_on(op: Operation, value: Value, type: Type, before: Operation, rewriter: Rewriter) -> Value:
    build = rewriter.before(before).at(op.location)
    return build.create(op.info, [value, *op.operands[1:]], [type], op.attrs.without("_output_shapes")).result


def _common_activation(concat: Operation) -> Operation | None:
    first, *others = [_private_source(part, concat) for part in concat.operands[:-1]]
    if first is None or first.name not in _EXACT:
        return None
    return first if all(op and op.info is first.info and op.attrs is first.attrs for op in others) else None


@REGROUPING.rewrites("tf.ConcatV2")
def activate_after_concatenating(op: Operation, rewriter: Rewriter) -> bool:
    """As at the end of an Inception block."""
    activation = _common_activation(op)
    if activation is None:
        return False
    sources = [part.op.operands[0] for part in op.operands[:-1] if part.op]
    build = rewriter.before(op).at(activation.location)
    joined = build.create(op.info, [*sources, op.operands[-1]], op.result_types, op.attrs).result
    attrs = activation.attrs.without("_output_shapes")
    rewriter.replace(
        op, rewriter.before(op).create(activation.info, [joined], op.result_types, attrs).results
    )
    return True


@REGROUPING.rewrites("tf.ConcatV2")
def concatenate_at_most_once(op: Operation, rewriter: Rewriter) -> bool:
    *parts, axis = op.operands

    def pieces(part: Value) -> Sequence[Value]:
        inner = _private_source(part, op)
        if inner is None or inner.info is not op.info or _common_activation(inner):
            return [part]
        return inner.operands[:-1] if constant_int(inner.operands[-1]) == constant_int(axis) else [part]

    flat = [piece for part in parts for piece in pieces(part)]
    if constant_int(axis) is None or len(flat) == len(parts):
        return False
    rewriter.replace(
        op, rewriter.before(op).create(op.info, [*flat, axis], op.result_types, op.attrs.without("N")).results
    )
    return True


@REGROUPING.rewrites(*RESHAPING)
def bring_reshapes_together(op: Operation, rewriter: Rewriter) -> bool:
    """A bias and an activation between two reshapes go before the first, so that one or both can go."""
    between, current = [], _private_source(op.operands[0], op)
    while current is not None and current.name in (*_EXACT, *_APPROXIMATE, "tf.BiasAdd"):
        between.append(current)
        current = _private_source(current.operands[0], current)
    if not between or current is None or current.name not in RESHAPING:
        return False
    value = current.operands[0]
    if not all(_fits_bias(step, value, current.result) for step in between if step.name == "tf.BiasAdd"):
        return False
    for step in reversed(between):
        value = _repeated_on(step, value, value.type, op, rewriter)
    rewriter.set_operands(
        op, [_repeated_on(current, value, current.result.type, op, rewriter), *op.operands[1:]]
    )
    return True


def _fits_bias(addition: Operation, source: Value, reshaped: Value) -> bool:
    """Whether each element has the same channel before and after the reshape."""
    before, after = source.type.shape or (), reshaped.type.shape or ()
    if layout_of(addition) is not Layout.CHANNELS_LAST or len(before) < 2 or not after:
        return False
    return before[-1] is not None and before[-1] == after[-1]


@REGROUPING.rewrites("tf.AddV2")
def add_constants_first(op: Operation, rewriter: Rewriter) -> bool:
    """For integers, as in working out the padding of a dilated convolution."""
    inner, outer = _private_source(op.operands[0], op), op.operands[1]
    if inner is None or inner.info is not op.info or not isinstance(element_of(outer.type), IntegerType):
        return False
    source, term = inner.operands
    if dense_constant(source) or not (
        dense_constant(term) and dense_constant(outer) and term.type is outer.type
    ):
        return False
    total = rewriter.before(op).create(op.info, [term, outer], [outer.type])
    rewriter.set_operands(op, [source, total.result])
    return True
