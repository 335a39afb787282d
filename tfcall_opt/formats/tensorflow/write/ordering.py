"""Which ops of a sequence need control edges in a graph, and which effects outlast a run."""

from __future__ import annotations

from tfcall_opt.analysis.effects import (
    ELSEWHERE,
    NONE,
    OWN_EFFECTS,
    READS_ELSEWHERE,
    WRITES_ELSEWHERE,
    Effects,
    effects_of,
)
from tfcall_opt.dialects.tf.executor.ops import GRAPH
from tfcall_opt.dialects.tf.opinfo import definition_of
from tfcall_opt.dialects.tf.types import is_reference
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.symbols import has_body
from tfcall_opt.ir.types import element_of

# These can only fail or print.
_CHECKS = ("tf.Assert", "tf.CheckNumerics", "tf.CheckNumericsV2", "tf.EnsureShape", "tf.Print", "tf.PrintV2")


def ordered_effects(op: Operation, context: Context) -> Effects:
    """`effects_of`, less what needs no control edge.

    That is v1 control flow, a node's own random generator, and a TensorArray, whose `flow` keeps its order.
    """
    if op.info is GRAPH:
        inner = [ordered_effects(member, context) for member in op.regions[0].walk()]
        if any(effects.may_write for effects in inner):
            return WRITES_ELSEWHERE
        return READS_ELSEWHERE if any(effects.may_read for effects in inner) else NONE
    if op.info.dialect == "tf_executor":
        return READS_ELSEWHERE if any(is_reference(element_of(type)) for type in op.operand_types) else NONE
    if op.name.startswith("tf.TensorArray"):
        return NONE
    effects = effects_of(op, context)
    if effects.writes == {ELSEWHERE} and op.results and not op.attrs.symbols:
        definition = definition_of(op.info)
        if definition and "seed2" in definition.attrs:
            return Effects(effects.reads) if effects.reads else NONE
    return effects


def has_own_state(op: Operation, context: Context) -> bool:
    """Whether its node may keep something between runs, as a random generator does, or run one that does."""
    if op.attrs.symbols:
        return effects_of(op, context).may_write
    definition = definition_of(op.info)
    return "seed2" in definition.attrs if definition else op.info.dialect == "tf"


def is_check(op: Operation) -> bool:
    return op.info.name in _CHECKS


def has_lasting_effect(op: Operation, context: Context) -> bool:
    """Whether it, or a function that it reaches, may change what a later run or another program sees."""
    pending, seen = [op], set[Operation | None]()
    for current in pending:
        if not ordered_effects(current, context).may_write:
            continue
        is_passing = current.info is GRAPH or is_check(current) or current.name.startswith("tf.Stack")
        if not is_passing and context.hook(OWN_EFFECTS)[current.info](current).may_write:
            return True
        for function in {context.symbols.resolve(current, symbol) for symbol in current.attrs.symbols} - seen:
            if function is None or not has_body(function):
                return True
            seen.add(function)
            pending += function.regions[0].walk()
    return False
