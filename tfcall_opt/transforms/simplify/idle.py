"""Taking out the ops that change nothing, and joining pairs that one op can stand for. Every bit is kept."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.expressions import Tf, rewrite
from tfcall_opt.dialects.tf.ops import build_cast
from tfcall_opt.dialects.tf.patterns.idle import IDLE, identity
from tfcall_opt.dialects.tf.patterns.matching import permutation_of
from tfcall_opt.dialects.tf.patterns.values import erase_true_assertion
from tfcall_opt.dialects.tf.traits import RESHAPING
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.types import I32, element_of
from tfcall_opt.rewrite.folding import constant_int
from tfcall_opt.rewrite.match import once
from tfcall_opt.rewrite.patterns import PatternSet, Rewrites
from tfcall_opt.rewrite.rewriter import Rewriter


class _IdleOps(PatternSet):
    def of(self, info: OpInfo, context: Context) -> Rewrites:
        folders, patterns = super().of(info, context)
        return folders, [_skip, *patterns] if IDLE.of(info, context)[0] else patterns


IDLE_OPS = _IdleOps()
# For a program that is fed only at its arguments.
UNFED_PLACEHOLDERS = PatternSet()

IDLE_OPS.rewrites("tf.Assert")(erase_true_assertion)


def _skip(op: Operation, rewriter: Rewriter) -> bool:
    rules, _ = IDLE.of(op.info, rewriter.context)
    return any(_bypass(op, rule(op), rewriter) for rule in rules)


@UNFED_PLACEHOLDERS.rewrites("tf.PlaceholderWithDefault")
def take_default(op: Operation, rewriter: Rewriter) -> bool:
    return _bypass(op, identity(op), rewriter)


def _bypass(op: Operation, sources: Sequence[object] | None, rewriter: Rewriter) -> bool:
    """Use other values for the results of `op`. A terminator needs the very type, and so may get a cast."""
    values = [source for source in sources or () if isinstance(source, Value) and source.op is not op]
    if not values or len(values) != len(op.results):
        return False
    replacements = []
    for result, value in zip(op.results, values, strict=True):
        is_exact = value.type is result.type or all(map(takes_any_shape, result.users()))
        replacements.append(value if is_exact else build_cast(rewriter.before(op), value, result.type))
    rewriter.replace(op, replacements)
    return True


def takes_any_shape(user: Operation) -> bool:
    return user.info.dialect == "tf" and not user.info.is_terminator and not user.regions


@IDLE_OPS.rewrites("tf.NoOp")
def erase_no_op(op: Operation, rewriter: Rewriter) -> bool:
    rewriter.erase(op)
    return True


@IDLE_OPS.rewrites("tf.Cast")
def skip_cast_of_shape(op: Operation, rewriter: Rewriter) -> bool:
    source, result = op.operands[0], op.result
    # Two handles have one dtype, whatever each is known to hold.
    first, second = [getattr(dtype := element_of(value.type), "name", dtype) for value in (source, result)]
    users = [user for user in dict.fromkeys(result.users()) if first == second and takes_any_shape(user)]
    for user in users:
        rewriter.set_operands(user, [source if value is result else value for value in user.operands])
    return bool(users)


@IDLE_OPS.rewrites("tf.Reshape")
def reshape_at_most_once(op: Operation, rewriter: Rewriter) -> bool:
    inner = op.operands[0].op
    if inner is None or inner.name not in RESHAPING:
        return False
    rewriter.set_operands(op, [inner.operands[0], op.operands[1]])
    return True


@rewrite(lambda tf, x: tf["Squeeze ExpandDims"](once(tf.Reshape(x, ...)), ...), IDLE_OPS)
def reshape_in_place_of_both(tf: Tf, x: Value) -> Value | None:
    shape = tf.type.shape
    if shape is None or shape.count(None) > (0 not in shape):
        return None
    sizes = [-1 if size is None else size for size in shape]
    return tf.Reshape(x, sizes) if all(I32.wrap(size) == size for size in sizes) else None


@rewrite(lambda tf, x, inner: tf.Transpose(inner & tf.Transpose(x, ...), ...), IDLE_OPS)
def transpose_at_most_once(tf: Tf, x: Value, inner: Value) -> Value | None:
    assert inner.op is not None
    first, order = permutation_of(inner.op), permutation_of(tf.source)
    if first is None or order is None or len(first) != len(order) or inner.block is not tf.source.block:
        return None
    both = [first[axis] for axis in order]
    return None if both == sorted(both) else tf.Transpose(x, both)


@IDLE_OPS.rewrites("tf.ConcatV2")
def concatenate_only_what_has_elements(op: Operation, rewriter: Rewriter) -> bool:
    *parts, axis_value = op.operands
    if (axis := constant_int(axis_value)) is None:
        return False

    def is_empty(part: Value) -> bool:
        shape = part.type.shape or ()
        return -len(shape) <= axis < len(shape) and shape[axis] == 0

    kept = [part for part in parts if not is_empty(part)] or parts[:1]
    if len(kept) == len(parts):
        return False
    if len(kept) == 1:
        return _bypass(op, kept, rewriter)
    op.attrs = op.attrs.without("N")
    rewriter.set_operands(op, [*kept, axis_value])
    return True


def is_fed_only_at_arguments(module: Operation) -> bool:
    """A server feeds a SavedModel's signatures, but any node of a GraphDef can be fed by its name."""
    return "tf_saved_model.semantics" in module.attrs or any(
        "tfcall.feeds_chosen" in op.attrs for op in module.body
    )
