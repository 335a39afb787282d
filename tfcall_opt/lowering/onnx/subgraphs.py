"""Branches and loops for rules, written as Python functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tfcall_opt.ir.core import Value
from tfcall_opt.ir.types import Type
from tfcall_opt.lowering.onnx.loops import stacked_type
from tfcall_opt.lowering.onnx.operators import ROUND, TRUTH, Onnx

Side = Callable[[Onnx], Value]


def chosen(onnx: Onnx, test: Value, then: Side, otherwise: Side, type: Type) -> Value:
    sides = [onnx.region(), onnx.region()]
    for side, make in zip(sides, (then, otherwise), strict=True):
        side.give(make(side))
    return onnx.If(test, types=[type], regions=sides)


def repeated(onnx: Onnx, rounds: Value, first: Value, step: Callable[[Onnx, Value, Value], Value]) -> Value:
    """`step` takes the round and the value so far, which keeps the type of the first."""
    body = onnx.region(ROUND, TRUTH, first.type)
    at, going, current = body.arguments
    body.give(going, step(body, at, current))
    return onnx.Loop(rounds, None, first, types=[first.type], regions=[body])


def gathered(onnx: Onnx, rounds: Value, item: Callable[[Onnx, Value], Value]) -> Value:
    """What each round gives, stacked."""
    body = onnx.region(ROUND, TRUTH)
    at, going = body.arguments
    body.give(going, made := item(body, at))
    return onnx.Loop(rounds, True, types=[stacked_type(made)], regions=[body])


def until_done(
    onnx: Onnx,
    rounds: Value | None,
    start: Value,
    firsts: Sequence[Value],
    step: Callable[..., Sequence[Value]],
) -> list[Value]:
    """`step` takes the values so far, and gives whether to go on, the next values, and any to stack."""
    body = onnx.region(ROUND, TRUTH, *[first.type for first in firsts])
    given = step(body, *body.arguments[2:])
    body.give(*given)
    types = [*[first.type for first in firsts], *map(stacked_type, given[1 + len(firsts) :])]
    return onnx.op("Loop", rounds, start, *firsts, types=types, regions=[body])
