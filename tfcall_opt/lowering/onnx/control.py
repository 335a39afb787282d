"""Branches and loops become `onnx.If` and `onnx.Loop`, with their bodies inside and still of tf ops.

This comes before the rules, so that they see through what a body takes unchanged from outside.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from tfcall_opt.dialects.onnx.ops import IF, LOOP
from tfcall_opt.dialects.tf.control_flow import CONTROL_FLOW, IFS, LOOPS, bodies_of, passed_values
from tfcall_opt.dialects.tf.traits import before_identities
from tfcall_opt.ir.cloning import clone_op
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.limits import MAX_REGION_DEPTH
from tfcall_opt.lowering.onnx.extents import Extent, combined, extent_of, scalar
from tfcall_opt.lowering.onnx.operators import ROUND, TRUTH, Onnx, Settings
from tfcall_opt.rewrite.expressions import ops_between
from tfcall_opt.rewrite.match import Form

_STEP = Form(lambda tf, x: tf["Add AddV2"](x, 1))
_BOUND = Form(
    lambda tf, counter, limit: (
        tf["Less LessEqual"](counter, limit) | tf["Greater GreaterEqual"](limit, counter)
    )
)
_BOTH = Form(lambda tf, first, second: tf.LogicalAnd(first, second))


def nest_control_flow(block: Block, settings: Settings) -> None:
    """One that runs a function that it is part of stays, and so does one that would nest too deep."""
    _nest(block.ops(), settings, ())


def _nest(ops: Sequence[Operation], settings: Settings, around: Sequence[Region]) -> None:
    for op in ops:
        onnx, earlier = Onnx.at(op, settings), op.prev
        bodies = bodies_of(op, onnx.context.symbols) if op.name in CONTROL_FLOW else []
        if not bodies or any(len(body.blocks) > 1 or body in around for body in bodies):
            continue
        if len(around) + len(bodies) >= MAX_REGION_DEPTH // 2:
            continue
        blocks = [body.blocks[0] for body in bodies]
        results = (_loop if op.name in LOOPS else _branch)(onnx, op, blocks)
        for result, value in zip(op.results, results, strict=True):
            result.replace_uses(value)
        copies = [inner for outer in ops_between(earlier, op)[::-1] for inner in outer.walk()]
        op.discard()
        _nest([inner for inner in copies if inner.name in CONTROL_FLOW], settings, [*around, *bodies])


def _copy(
    source: Block, arguments: Sequence[Value], block: Block, anchor: Operation | None = None
) -> dict[Value, Value]:
    """All but the terminator. Gives the copy of each value."""
    copies: dict[Value, Value] = dict(zip(source.arguments, arguments, strict=False))
    for op in source.ops()[:-1]:
        block.insert(clone_op(op, copies), anchor)
    return copies


def _given(source: Block, copies: Mapping[Value, Value]) -> list[Value]:
    return [copies.get(value, value) for value in source.terminator.operands]


def _truth(onnx: Onnx, x: Value) -> Value:
    return x if x.type is TRUTH else onnx.tf.ToBool(x, types=[TRUTH])


def _branch(onnx: Onnx, op: Operation, bodies: Sequence[Block]) -> Sequence[Value]:
    """A Case asks for each branch in turn, and takes the last for any other index."""

    def choose(outer: Onnx, index: int) -> Operation:
        test = _truth(outer, op.operands[0]) if op.name in IFS else outer.tf.Equal(op.operands[0], index)
        sides = [outer.region(), outer.region()]
        for at, side in enumerate(sides, index):
            if index < at < len(bodies) - 1:
                side.give(*choose(side, at).results)
            else:
                source = bodies[min(at, len(bodies) - 1)]
                side.give(*_given(source, _copy(source, passed_values(op), side.block)))
        return outer.holding(IF, [test], op.result_types, sides)

    return choose(onnx, 0).results


class _Limit(NamedTuple):
    counter: int  # its place among the carried values
    limit: Value
    is_included: bool


def _loop(onnx: Onnx, op: Operation, bodies: Sequence[Block]) -> Sequence[Value]:
    """What counts up by one to a fixed limit becomes the number of rounds, and needs no test."""
    test, source = bodies
    firsts, given = passed_values(op), [*map(before_identities, source.terminator.operands)]
    varying = [at for at, argument in enumerate(source.arguments) if given[at] is not argument]
    counters = [at for at in varying if _is_counter(source.arguments[at], given[at])]
    limits, tests = _split(test, varying, counters)
    assert op.block is not None
    before = _copy(test, firsts, op.block, op)
    counts = [_count(onnx, firsts[at], before.get(limit, limit), included) for at, limit, included in limits]
    rounds = scalar(onnx, reduce(lambda a, b: combined(onnx, "Min", a, b), counts)) if counts else None
    carried = [at for at in varying if at not in counters or op.results[at].uses]
    body = onnx.region(ROUND, TRUTH, *[source.arguments[at].type for at in carried])
    arguments = dict(enumerate(firsts)) | dict(zip(carried, body.arguments[2:], strict=True))
    for at in counters:
        passed = body.cast(body.arguments[0], firsts[at])
        arguments[at] = passed if onnx.integers(firsts[at]) == [0] else body.tf.AddV2(passed, firsts[at])
    following = _given(source, _copy(source, [*arguments.values()], body.block))
    following = [value if at in varying else firsts[at] for at, value in enumerate(following)]
    going = _all(body, tests, _copy(test, following, body.block)) if tests else body.constant(True)
    body.give(going, *[following[at] for at in carried])
    start = _all(onnx, tests, before) if tests else None
    operands = [rounds or onnx.nothing(), start or onnx.nothing(), *[firsts[at] for at in carried]]
    made = onnx.holding(LOOP, operands, [op.results[at].type for at in carried], [body])
    return [*(dict(enumerate(firsts)) | dict(zip(carried, made.results, strict=True))).values()]


def _is_counter(argument: Value, following: Value) -> bool:
    step = _STEP.match(following)
    is_index = argument.type.shape == () and argument.type.dtype_name() in ("int32", "int64")
    return is_index and step is not None and before_identities(step.x) is argument


def _split(test: Block, varying: Sequence[int], counters: Sequence[int]) -> tuple[list[_Limit], list[Value]]:
    """The parts of a condition that are limits of counters, and the others."""
    changing: set[Value] = {test.arguments[at] for at in varying}
    for op in test:
        if op.regions or op.info.effects != "none" or not changing.isdisjoint(op.operands):
            changing.update(op.results)
    limits, tests, parts = [], [], [before_identities(test.terminator.operands[0])]
    for part in parts:
        bound = _BOUND.match(part) if part.type.shape == () else None
        if part.type.shape == () and (both := _BOTH.match(part)):
            parts += both.values
        elif (
            bound and bound.limit not in changing and bound.counter in [test.arguments[at] for at in counters]
        ):
            limits.append(_Limit(bound.counter.index, bound.limit, "Equal" in bound.ops[0].name))
        else:
            tests.append(part)
    return limits, tests


def _count(onnx: Onnx, first: Value, limit: Value, is_included: bool) -> Extent:
    span = combined(onnx, "Sub", extent_of(onnx, limit), extent_of(onnx, first))
    return combined(onnx, "Add", span, int(is_included))


def _all(onnx: Onnx, tests: Sequence[Value], copies: Mapping[Value, Value]) -> Value:
    return reduce(onnx.tf.LogicalAnd, [_truth(onnx, copies.get(test, test)) for test in tests])
