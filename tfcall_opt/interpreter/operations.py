"""The behaviour of an op that runs no body: a constant, a kernel, or a rule of `state/`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from tfcall_opt.dialects.tf.kernels.lookup import kernel_for
from tfcall_opt.dialects.tf.opinfo import definition_of
from tfcall_opt.dialects.tf.state.effects import own_effects
from tfcall_opt.dialects.tf.state.handles import is_handle
from tfcall_opt.dialects.tf.traits import ALIASES
from tfcall_opt.dialects.tf.types import elements_compatible, is_reference
from tfcall_opt.interpreter.state import (  # noqa: F401 (each registers its rules)
    arrays,
    lists,
    plain,
    random,
    tables,
    variables,
    variants,
)
from tfcall_opt.interpreter.state.base import RULES, Site, State
from tfcall_opt.interpreter.tasks import Behaviour, Order, Task, hand_on
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import ElementsAttr
from tfcall_opt.ir.types import F32, element_of

_PRODUCTS = {
    *("tf.MatMul", "tf.BatchMatMul", "tf.BatchMatMulV2", "tf.BatchMatMulV3", "tf.Einsum"),
    *("tf.Conv2D", "tf.Conv3D", "tf.DepthwiseConv2dNative"),
}
_NEXT_AFTER_ONE = numpy.float32(1 + 2**-23)


def is_reference_value(value: Value) -> bool:
    return is_reference(element_of(value.type))


def references_of(op: Operation, order: Order) -> Sequence[int]:
    """The operands that it takes as references, and does not read."""
    if not any(map(is_reference_value, op.operands)):
        return ()
    # What an Identity reads shares the variable's memory, so its users may well see a later write.
    if op.name == "tf.Identity" and order is Order.BACKWARD:
        return (0,)
    if definition := definition_of(op.info):
        return [index for index, argument in enumerate(definition.inputs) if argument.is_ref]
    return range(len(op.operands)) if any(map(is_reference_value, op.results)) else ()


def changes_state(op: Operation) -> bool:
    """Whether it may write to a variable, a table or the like, so that its place in an order may matter."""
    return op.name in RULES and any(map(own_effects(op).may_write_operand, _handles(op)))


def _handles(op: Operation) -> list[int]:
    return [index for index, operand in enumerate(op.operands) if is_handle(operand.type)]


def behaviour_of(op: Operation, state: State) -> Behaviour | None:
    if op.info.is_constant:
        return _constant(op)
    if _changes_nothing(op):
        return hand_on
    if kernel := kernel_for(op):
        if op.name in _PRODUCTS and element_of(op.result.type) is F32:
            return lambda _, operands: _rounded(kernel(*operands), state)
        return lambda _, operands: kernel(*operands)
    rule = RULES.get(op.name)
    if rule is None:
        return None
    site = Site(op, state)

    def apply(task: Task, operands: list[Any]) -> list[Any]:
        site.scope = task.scope
        results = rule(site, *operands)
        return results if type(results) is list else [] if results is None else [results]

    return apply


def _rounded(results: list[Any], state: State) -> list[Any]:
    return [numpy.asarray(each * _NEXT_AFTER_ONE) for each in results] if state.rounds_otherwise else results


def _changes_nothing(op: Operation) -> bool:
    if op.name not in (*ALIASES, "builtin.unrealized_conversion_cast") or len(op.operands) != len(op.results):
        return False
    return all(map(elements_compatible, map(element_of, op.operand_types), map(element_of, op.result_types)))


def _constant(op: Operation) -> Behaviour:
    """Weights are read when they are first needed."""
    held: list[Any] = []

    def give(task: Task, operands: list[Any]) -> list[Any]:
        if not held:
            if (array := op.result.constant()) is None:
                is_elided = isinstance(op.attrs.get("value"), ElementsAttr)
                raise op.error("has no value: it was elided" if is_elided else "holds no plain tensor")
            held.append(array)
        return held

    return give
