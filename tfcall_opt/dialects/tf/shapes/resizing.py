"""Variables that may be assigned another shape than the one that their type states."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.shapes.facts import Facts, stated_fact
from tfcall_opt.dialects.tf.shapes.lattice import common, held_type, with_shape
from tfcall_opt.dialects.tf.shapes.trial import Trial
from tfcall_opt.dialects.tf.types import without_reference
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.symbols import SymbolTables
from tfcall_opt.ir.types import TensorType, Type, element_of

_ASSIGNMENTS = ("tf.AssignVariableOp", "tf.Assign")


def resized_variables(
    ops: Sequence[Operation], entries: Sequence[Operation], symbols: SymbolTables
) -> dict[Type, Type]:
    """For each type that a variable states and may not keep, the type that covers all that it is assigned.

    Variables are told apart only by their types, since any two handles of one type may be the same.
    """
    unchecked = {op for op in ops if op.info.name in _ASSIGNMENTS and not op.attribute("validate_shape")}
    resized: dict[Type, Type] = {}
    observed: set[Operation] = set()

    def observe(op: Operation, facts: Facts) -> None:
        if op in unchecked:
            observed.add(op)
            if stated := _stated_type(op, facts):
                held = resized.get(stated, stated)
                if (wider := common(held, with_shape(held, facts[op.operands[1]].type.shape))) is not held:
                    resized[stated] = wider

    if all(_stated_type(op, Facts()) is op.operands[1].type for op in unchecked):
        return resized
    # What is assigned is often computed from the variable itself, so assume the best and see if it holds.
    before = None
    while before != resized:
        before = dict(resized)
        observed.clear()
        for function in entries:
            Trial(symbols, before, observe).call(function, [*map(stated_fact, function.body.arguments)])
        for op in unchecked - observed:
            observe(op, Facts())
    return resized


def _stated_type(assignment: Operation, facts: Facts) -> Type | None:
    variable = facts[assignment.operands[0]].type
    if assignment.name == "tf.Assign":
        return TensorType(variable.shape, without_reference(element_of(variable)))
    return held_type(variable)
