"""The parts of an `onnx.Loop`, and how to add or drop one.

It takes the most rounds, whether to start, and the first of each carried value. Its body takes the round,
a truth value and the carried values, and gives whether to go on, the carried values, and values to stack.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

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


def is_round(x: Value) -> bool:
    holder = x.block.region.op if x.op is None and x.block and x.block.region else None
    return holder is not None and holder.name == "onnx.Loop" and x.index == 0


def counts_rounds(x: Value, loop: Operation) -> bool:
    """Whether this is the loop's round, in any dtype."""
    return (x.op.operands[0] if x.op and x.op.name == "onnx.Cast" else x) is loop.body.arguments[0]


def is_inside(x: Value, holder: Operation) -> bool:
    owner = x.block.region.op if x.block and x.block.region else None
    return owner is not None and (owner is holder or holder in owner.ancestors())
