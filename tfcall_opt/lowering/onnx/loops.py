"""The parts of an `onnx.Loop`, and how to add or drop one.

It takes the most rounds, whether to start, and the first of each carried value. Its body takes the round,
a truth value and the carried values, and gives whether to go on, the carried values, and values to stack.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from tfcall_opt.analysis.effects import is_removable
from tfcall_opt.dialects.onnx.ops import LOOP
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import TensorType, Type, element_of

_LEADING = 2


class Carried(NamedTuple):
    first: Value
    argument: Value
    following: Value
    result: Value


class Stacked(NamedTuple):
    item: Value
    result: Value


def carried_by(loop: Operation) -> list[Carried]:
    body = loop.body
    parts = loop.operands[_LEADING:], body.arguments[_LEADING:], body.terminator.operands[1:], loop.results
    return [*map(Carried, *parts)]


def stacked_by(loop: Operation) -> list[Stacked]:
    count = len(loop.operands) - _LEADING
    return [*map(Stacked, loop.body.terminator.operands[1 + count :], loop.results[count:])]


def stacked_type(item: Value) -> TensorType:
    shape = item.type.shape
    return TensorType(None if shape is None else (None, *shape), element_of(item.type))


def add_stacked(loop: Operation, item: Value) -> Value:
    return _add_result(loop, len(loop.results), item, stacked_type(item))


def add_carried(loop: Operation, first: Value, following: Value, type: Type) -> Value:
    """One that the body does not read."""
    loop.set_operands([*loop.operands, first])
    loop.body.add_argument(type, loop.location)
    return _add_result(loop, len(loop.operands) - _LEADING - 1, following, type)


def _add_result(loop: Operation, index: int, given: Value, type: Type) -> Value:
    end = loop.body.terminator
    end.set_operands([*end.operands[: index + 1], given, *end.operands[index + 1 :]])
    loop.results.insert(index, Value(type, loop, index))
    loop.remove_results(())
    return loop.results[index]


def drop_results(loop: Operation, indices: Collection[int]) -> None:
    """Whatever still uses the arguments of those that were carried must be erased."""
    end = loop.body.terminator
    end.set_operands([value for at, value in enumerate(end.operands) if at - 1 not in indices])
    loop.set_operands([value for at, value in enumerate(loop.operands) if at - _LEADING not in indices])
    loop.body.remove_arguments([index + _LEADING for index in indices])
    loop.remove_results(indices)


def drop_unneeded(loop: Operation, context: Context) -> bool:
    """The results that nothing uses, with the carried values and the ops that only they need."""
    ops, given = loop.body.ops()[:-1], loop.body.terminator.operands
    carried = {each.argument: each for each in carried_by(loop)}
    kept = {op for op in ops if not is_removable(op, context)}
    indices, own = {result.index for result in loop.results if result.uses}, {*ops}
    needed = [given[0], *[given[index + 1] for index in indices], *[x for op in kept for x in _taken(op)]]
    for value in needed:
        if value in carried and carried[value].result.index not in indices:
            indices.add(carried[value].result.index)
            needed.append(carried[value].following)
        elif value.op and value.op in own and value.op not in kept:
            kept.add(value.op)
            needed += _taken(value.op)
    if len(indices) == len(loop.results):
        return False
    drop_results(loop, {*range(len(loop.results))} - indices)
    for op in reversed(ops):
        if op not in kept:
            op.discard()
    return True


def _taken(op: Operation) -> list[Value]:
    return [value for inner in op.walk() for value in inner.operands]


def hoist_constants(function: Operation) -> None:
    """What a loop computes from constants alone, such as a weight that is stored small, goes before it."""
    fixed: set[Value] = set()
    for op in function.walk():
        if op.results and not op.regions and op.info.effects == "none" and fixed.issuperset(op.operands):
            fixed.update(op.results)
            while (loop := op.parent) and loop.info is LOOP:
                op.detach()
                op.insert_before(loop)


def is_round(x: Value) -> bool:
    holder = x.block.region.op if x.op is None and x.block and x.block.region else None
    return holder is not None and holder.info is LOOP and x.index == 0


def counts_rounds(x: Value, loop: Operation) -> bool:
    """Whether this is the loop's round, in any dtype."""
    return (x.op.operands[0] if x.op and x.op.name == "onnx.Cast" else x) is loop.body.arguments[0]


def is_inside(x: Value, holder: Operation) -> bool:
    owner = x.block.region.op if x.block and x.block.region else None
    return owner is not None and (owner is holder or holder in owner.ancestors())
