"""Keras 3 counts the calls of a layer with dropout in a variable, also when no random number is drawn."""

from __future__ import annotations

from tfcall_opt.analysis.effects import is_removable
from tfcall_opt.dialects.tf.state.variables import Family, Variables
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation

_NAME = "seed_generator_state"


def has_seed_counters(module: Operation) -> bool:
    return any(_NAME in op.attribute("shared_name", "") for op in module.find("tf.VarHandleOp"))


def stop_idle_seed_counters(module: Operation, context: Context) -> None:
    """In a flat module, erase the writes of those whose count reaches nothing but themselves."""
    analysis = Variables(module, context.symbols)
    for family in analysis.families:
        if all(_NAME in variable.name for variable in family.variables) and _is_idle(family, context):
            for op in {op for op, _ in family.writes if op.parent not in analysis.initializers}:
                op.erase()
    context.forget_analyses()


def _is_idle(family: Family, context: Context) -> bool:
    writes, reached = {op for op, _ in family.writes}, [op for op, _ in family.reads]
    if family.mixed or any(op.name != "tf.AssignVariableOp" for op in writes):
        return False
    seen = {*writes, *reached}
    for op in reached:
        if op.regions or op.attrs.symbols or not is_removable(op, context):
            return False
        users = {user for result in op.results for user in result.users()} - seen
        seen |= users
        reached += users
    return True
