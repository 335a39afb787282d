"""Passing a tensor inside calls out to its signature, or a new argument of the signature in to it."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.control_flow import add_arguments, add_results, bodies_of, edit_body, edit_op
from tfcall_opt.dialects.tf.executor.ops import CONTROL
from tfcall_opt.dialects.tf.types import plain_element
from tfcall_opt.dialects.upstream.func.editing import private_copy, redirect
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import TensorType
from tfcall_opt.transforms.ends.names import Spot


def with_own_callees(spots: Sequence[Spot], module: Operation, context: Context) -> list[Spot]:
    """The same tensors, after each call on their way has got a copy of its callee that nothing else runs."""
    copies: dict[Operation, dict[Operation | None, Operation]] = {}
    moved = []
    for value, calls in spots:
        twins: dict[Operation | None, Operation] = {}
        own = []
        for original in calls:
            own.append(call := twins.get(original, original))
            if call not in copies:
                callee = context.symbols.callee(call)
                assert callee is not None
                copy = private_copy(callee, context.symbols.table(module))
                # Its gradient would not fit its new arguments and results.
                copy.attrs = copy.attrs.without("tf.gradient")
                redirect(call, callee, copy)
                copies[call] = dict(zip(callee.walk(), copy.walk(), strict=True))
            twins = copies[call]
        moved.append(Spot(twins[value.op].results[value.index] if calls else value, (*own,)))
    return moved


def fetched(spot: Spot, context: Context) -> Value:
    """The tensor as a value that its signature can return."""
    value = _outside_graphs(spot.value)
    for call in reversed(spot.calls):
        [result] = add_results(call, bodies_of(call, context.symbols), [[value]])
        value = _outside_graphs(result)
    return value


def fed(spot: Spot, function: Operation, context: Context) -> Value:
    """A new last argument of the signature, which takes the tensor's place."""
    type = TensorType(spot.value.type.shape, plain_element(spot.value.type))
    edit_body(function.regions[0], [*range(len(function.body.arguments)), type])
    argument = inner = function.body.arguments[-1]
    if spot.value.op:
        argument.location = spot.value.op.location
    for call in spot.calls:
        [[inner]] = add_arguments(call, bodies_of(call, context.symbols), [inner])
    spot.value.replace_uses(inner)
    return argument


def _outside_graphs(value: Value) -> Value:
    """Each island and graph around the value gets it as one more result, ahead of the control tokens."""
    while value.op and (holder := value.op.parent) and not holder.info.is_function:
        end, results = holder.body.terminator, range(len(holder.results))
        count = sum(result.type is not CONTROL for result in holder.results)
        end.set_operands([*end.operands[:count], value, *end.operands[count:]])
        edit_op(holder, None, [*results[:count], value.type, *results[count:]])
        value = holder.results[count]
    return value
