"""Which ops of a sequence need control edges in a graph, and which effects outlast a run."""

from __future__ import annotations

from tfcall_opt.analysis.effects import ELSEWHERE, NONE, OWN_EFFECTS, Effects, effects_of
from tfcall_opt.dialects.tf.opinfo import definition_of
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.symbols import has_body

# These can only fail or print.
_CHECKS = ("tf.Assert", "tf.CheckNumerics", "tf.CheckNumericsV2", "tf.EnsureShape", "tf.Print", "tf.PrintV2")
# The state of these lives for one run.
_SCRATCH_PREFIXES = ("tf.TensorArray", "tf.Stack")


def ordered_effects(op: Operation, context: Context) -> Effects:
    """`effects_of`, less drawing random numbers: each such node has a generator of its own."""
    effects = effects_of(op, context)
    if effects.writes == {ELSEWHERE} and op.results and not op.attrs.symbols:
        definition = definition_of(op.info)
        if definition and "seed2" in definition.attrs:
            return Effects(effects.reads) if effects.reads else NONE
    return effects


def is_check(op: Operation) -> bool:
    return op.info.name in _CHECKS


def has_lasting_effect(op: Operation, context: Context) -> bool:
    """Whether it, or a function that it reaches, may change what a later run or another program sees."""
    pending, seen = [op], set[Operation | None]()
    for current in pending:
        if not ordered_effects(current, context).may_write:
            continue
        is_passing = is_check(current) or current.name.startswith(_SCRATCH_PREFIXES)
        if not is_passing and context.hook(OWN_EFFECTS)[current.info](current).may_write:
            return True
        for function in {context.symbols.resolve(current, symbol) for symbol in current.attrs.symbols} - seen:
            if function is None or not has_body(function):
                return True
            seen.add(function)
            pending += function.regions[0].walk()
    return False
