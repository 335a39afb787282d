"""Removing the ops that change nothing, repeat an equal op, or are not used. Every bit is kept."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.analysis.effects import ALLOCATES, NONE, Effects, effects_of
from tfcall_opt.dialects.tf.ops import build_cast
from tfcall_opt.dialects.tf.patterns.idle import IDLE, identity
from tfcall_opt.dialects.tf.patterns.matching import takes_any_shape
from tfcall_opt.dialects.tf.patterns.readers import spare, stays_unshared
from tfcall_opt.dialects.tf.patterns.values import erase_true_assertion
from tfcall_opt.dialects.tf.state.variables import ANONYMOUS_NAME
from tfcall_opt.dialects.tf.traits import HINTS
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.types import element_of
from tfcall_opt.rewrite.greedy import GreedyOptions, canonicalize
from tfcall_opt.rewrite.patterns import PatternSet, Rewrites
from tfcall_opt.rewrite.rewriter import Rewriter
from tfcall_opt.transforms.merging import Merger
from tfcall_opt.transforms.simplify.regrouping import REGROUPING
from tfcall_opt.transforms.simplify.written_lists import WRITTEN_LISTS
from tfcall_opt.transforms.v1_graphs.nodes import starts_a_loop


def remove_idle_ops(module: Operation, context: Context) -> None:
    patterns = (
        _IDLE_OPS,
        REGROUPING,
        WRITTEN_LISTS,
        *[_UNFED_PLACEHOLDERS] * _is_fed_only_at_arguments(module),
    )
    canonicalize(module, context, GreedyOptions(-1, patterns=patterns))
    Merger(context, _effects_to_merge_by, HINTS).run(module)


def _effects_to_merge_by(op: Operation, context: Context) -> Effects:
    """Each op that names a table gives the same one. tf2onnx needs each loop to fill a list of its own."""
    # tf2onnx moves the constants of a v1 branch along with the branch, so they stay its own.
    is_node = op.info.is_constant and op.parent is not None and op.parent.name == "tf_executor.island"
    if is_node or starts_a_loop(op):
        return ALLOCATES
    if op.name == "tf.TensorListReserve" or (_may_repeat(op) and stays_unshared(op)):
        return ALLOCATES
    is_named_table = op.name == "tf.HashTableV2" and op.attribute("shared_name") not in ("", ANONYMOUS_NAME)
    return NONE if is_named_table else effects_of(op, context)


def _may_repeat(op: Operation) -> bool:
    """Spares most ops the search for an idiom."""
    return bool(op.operands) and all(len(operand.uses) > 1 for operand in op.operands)


def _is_fed_only_at_arguments(module: Operation) -> bool:
    """A server feeds a SavedModel's signatures, but any node of a GraphDef can be fed by its name."""
    return "tf_saved_model.semantics" in module.attrs or any(
        "tfcall.feeds_chosen" in op.attrs for op in module.body
    )


class _IdleOps(PatternSet):
    def of(self, info: OpInfo, context: Context) -> Rewrites:
        folders, patterns = super().of(info, context)
        return folders, [_skip, *patterns] if IDLE.of(info, context)[0] else patterns


_IDLE_OPS, _UNFED_PLACEHOLDERS = _IdleOps(), PatternSet()
_IDLE_OPS.rewrites("tf.Assert")(erase_true_assertion)


def _skip(op: Operation, rewriter: Rewriter) -> bool:
    rules, _ = IDLE.of(op.info, rewriter.context)
    return any(_bypass(op, spare(rule, op), rewriter) for rule in rules)


@_UNFED_PLACEHOLDERS.rewrites("tf.PlaceholderWithDefault")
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


@_IDLE_OPS.rewrites("tf.NoOp")
def erase_no_op(op: Operation, rewriter: Rewriter) -> bool:
    rewriter.erase(op)
    return True


@_IDLE_OPS.rewrites("tf.Cast")
def skip_cast_of_shape(op: Operation, rewriter: Rewriter) -> bool:
    source, result = op.operands[0], op.result
    # Two handles have one dtype, whatever each is known to hold.
    first, second = [getattr(dtype := element_of(value.type), "name", dtype) for value in (source, result)]
    users = [user for user in dict.fromkeys(result.users()) if first == second and takes_any_shape(user)]
    for user in users:
        rewriter.set_operands(user, [source if value is result else value for value in user.operands])
    return bool(users)
