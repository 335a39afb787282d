"""Branches that a constant decides, and values that only pass through region control flow."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.analysis.callgraph import is_call
from tfcall_opt.analysis.guards import Guarded
from tfcall_opt.dialects.tf.calls import call_known_branch, call_known_side, carried_attributes, kept_markers
from tfcall_opt.dialects.tf.control_flow import BRANCHES, chosen_body
from tfcall_opt.dialects.tf.ops import (
    BOOLEAN,
    YIELD,
    build_cast,
    build_constant,
    device_of,
    rewrite_as,
    tf,
)
from tfcall_opt.dialects.tf.placing import device_placement, give_to_calls
from tfcall_opt.dialects.tf.types import TfType
from tfcall_opt.ir.attributes import TRUE
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.ir.elements import DenseAttr, DenseStringsAttr
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import FloatType, IntegerType, TensorType, Type
from tfcall_opt.rewrite.folding import constant_int
from tfcall_opt.rewrite.results import forward_results
from tfcall_opt.rewrite.rewriter import Rewriter

_SIDE_NAMES = ("_then_func_name", "_else_func_name")

tf.canonicalizes("Case", "StatelessCase")(call_known_branch)
tf.canonicalizes("If", "StatelessIf")(call_known_side)


@tf.canonicalizes("Case", "If")
def drop_output_shapes(op: Operation, rewriter: Rewriter) -> bool:
    """The result types say the same."""
    if "output_shapes" not in op.attrs:
        return False
    op.attrs = op.attrs.without("output_shapes")
    rewriter.revisit(op)
    return True


def _as_type(value: Value, type: Type, before: Operation, rewriter: Rewriter) -> Value:
    return value if value.type is type else build_cast(rewriter.before(before), value, type)


@tf.canonicalizes("IfRegion", "CaseRegion")
def inline_known_region(op: Operation, rewriter: Rewriter) -> bool:
    """Keep only the region that a constant selects."""
    selector = constant_int(op.operands[0])
    if selector is None:
        return False
    block = op.regions[chosen_body(op, selector)].blocks[0]
    if not _hand_down(op, block, rewriter):
        return False
    end = block.terminator
    values = [
        _as_type(value, type, end, rewriter)
        for value, type in zip(end.operands, op.result_types, strict=True)
    ]
    rewriter.inline_block(block, op)
    rewriter.replace(op, values)
    return True


def _hand_down(op: Operation, block: Block, rewriter: Rewriter) -> bool:
    """Give what is in `block` the device and markers of `op`. False if a marker would be lost."""
    context = rewriter.context
    *ops, _ = block.ops()
    is_kept = bool(kept_markers(op, context))
    # Only a call can stand for the boundary that the user wants kept.
    if is_kept and [is_call(inner) for inner in ops if inner.name != "tf.Cast"] != [True]:
        return False
    placement = device_placement(op) if device_of(op) else None
    if placement or is_kept or op.attrs.get("_XlaMustCompile") is TRUE:
        attrs = carried_attributes(op, context)
        give_to_calls(ops, op, {name: attrs[name] for name in attrs if name not in _SIDE_NAMES}, rewriter)
    if placement:
        placement.place(
            [inner for outer in block.ops()[:-1] for inner in outer.walk() if inner.info is not YIELD]
        )
    return True


def resolve_constant_branches(function: Operation, context: Context) -> None:
    """Apply just the patterns that choose a branch, for a clean-up that does not canonicalize."""
    rewriter = Rewriter(context)
    if branches := function.find(*BRANCHES):
        with Guarded(function, context):
            for op in branches:
                if op.block is not None:
                    (inline_known_region if op.regions else call_known_branch)(op, rewriter)


@tf.canonicalizes("IfRegion", "CaseRegion")
def forward_common_results(op: Operation, rewriter: Rewriter) -> bool:
    """A value that every region yields comes from outside, so the op need not return it.

    As in tf-opt, all the outside values that the first region yields go, or none.
    """
    first, *others = ends = [region.blocks[0].terminator for region in op.regions]
    outside = {index: value for index, value in enumerate(first.operands) if value.block is not first.block}
    if any(end.operands[index] is not value for index, value in outside.items() for end in others):
        return False
    forwarded = {index: value for index, value in outside.items() if value.type is op.results[index].type}
    if forwarded:
        forward_results(op, forwarded, ends, rewriter)
    return bool(forwarded)


@tf.canonicalizes("WhileRegion")
def cast_loop_inputs(loop: Operation, rewriter: Rewriter) -> bool:
    """Give each input the type that both regions take it as."""
    condition, body = (region.blocks[0].argument_types for region in loop.regions)
    wanted = [b if b is c else value.type for value, b, c in zip(loop.operands, body, condition, strict=True)]
    if wanted == list(loop.operand_types):
        return False
    rewriter.set_operands(
        loop, [_as_type(v, type, loop, rewriter) for v, type in zip(loop.operands, wanted, strict=True)]
    )
    return True


@tf.canonicalizes("WhileRegion")
def forward_loop_invariants(loop: Operation, rewriter: Rewriter) -> bool:
    """A value that the body hands on unchanged is used from outside, and one that nothing uses leaves."""
    condition, body = (region.blocks[0] for region in loop.regions)
    # A condition may yield all its arguments after its verdict, which is no real use of them.
    end, hands_on = condition.terminator, len(condition.terminator.operands) > 1
    end.set_operands(end.operands[:1])
    changed, removed = False, {}
    for index, (start, yielded) in enumerate(zip(loop.operands, body.terminator.operands, strict=True)):
        while yielded.op and yielded.op.name == "tf.Identity" and yielded is not start:
            yielded = yielded.op.operands[0]
        carriers = (body.arguments[index], condition.arguments[index], loop.results[index])
        for carrier in carriers if yielded is start or yielded is body.arguments[index] else ():
            if carrier.type is start.type and carrier.uses:
                rewriter.replace_uses(carrier, start)
                changed = True
        if not any(carrier.uses for carrier in carriers):
            removed[index] = start
    if removed:
        for block in (condition, body):
            block.remove_arguments(removed)
        rewriter.set_operands(
            loop, [value for index, value in enumerate(loop.operands) if index not in removed]
        )
        forward_results(loop, removed, [body.terminator], rewriter)
    if hands_on:
        end.set_operands([*end.operands, *condition.arguments])
    return changed or bool(removed)


@tf.folds("ToBool")
def known_truth(op: Operation) -> Sequence[Value | Attribute] | None:
    """A tensor that is not a scalar is true if it has elements."""
    type = op.operands[0].type
    if type is BOOLEAN:
        return op.operands
    if isinstance(type, TensorType) and type.shape and (type.size is not None or 0 in type.shape):
        return [DenseAttr.of(BOOLEAN, [0 not in type.shape])]
    return None


@tf.canonicalizes("ToBool")
def compare_scalar_with_zero(op: Operation, rewriter: Rewriter) -> bool:
    type = op.operands[0].type
    if not isinstance(type, TensorType) or type.shape != ():
        return False
    if isinstance(type.element, IntegerType | FloatType):
        zero: Attribute = DenseAttr.of(type, [0])
    elif type.element is TfType("string"):
        zero = DenseStringsAttr.of(type, [""])
    else:
        return False
    constant = build_constant(rewriter.before(op), zero, type)
    rewrite_as(op, "NotEqual", [*op.operands, constant], rewriter, incompatible_shape_error=TRUE)
    return True
