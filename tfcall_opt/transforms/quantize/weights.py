"""`--quantize` as a function: find the weights, choose how to store each, and say what was done."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy

from tfcall_opt.analysis.callgraph import functions_in
from tfcall_opt.dialects.tf.control_flow import bodies_of
from tfcall_opt.dialects.tf.ops import CONST
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.location_attributes import name_in
from tfcall_opt.ir.symbols import has_body, visibility
from tfcall_opt.ir.types import FloatType, element_of
from tfcall_opt.pipeline.findings import WeightOutcome
from tfcall_opt.transforms.quantize.channels import Reader, readers_of, with_one_channel_axis
from tfcall_opt.transforms.quantize.choosing import Candidate, as_float16, as_small_as_is_safe
from tfcall_opt.transforms.quantize.rounding import Array, Rounding, Stored
from tfcall_opt.transforms.quantize.widening import store
from tfcall_opt.transforms.simplify.census import take_census

# What these give has none of the units of their operands.
_BOUNDED = {f"tf.{name}" for name in ("Shape", "Size", "Softmax", "Sigmoid", "Tanh", "OneHot")}


class Wishes(NamedTuple):
    type: str
    excepted: Sequence[str]
    min_elements: int


class _Weight(NamedTuple):
    """A value, with all the constants that hold it: each signature has its own, and files store them once."""

    ops: list[Operation]
    array: Array
    readers: list[Reader]

    @property
    def op(self) -> Operation:
        return self.ops[0]

    @property
    def names(self) -> list[str]:
        """Its own, then those of the ops that read it. A constant that was folded may have none."""
        ops = [*self.ops, *[reader.op for reader in self.readers]]
        return [name for op in ops for name in name_in(op.location.resolve()).split(";") if name] or [""]

    def outcome(self, reason: str = "", stored: Stored | None = None) -> WeightOutcome:
        size = self.array.nbytes
        kept = WeightOutcome(
            self.names[0], self.op.location, self.array.shape, size, size, self.array.dtype.name
        )
        if stored is None:
            return kept._replace(reason=reason)
        return kept._replace(
            bytes=stored.bytes,
            type=stored.values.dtype.name,
            scales=stored.scale_count,
            error=stored.loss.error,
        )


def quantize(module: Operation, context: Context, wishes: Wishes) -> list[WeightOutcome]:
    weights = _weights(module, context)
    for glob in wishes.excepted:
        if not any(fnmatchcase(name, glob) for weight in weights for name in weight.names):
            context.warn(f"except={glob} matches no weight; --explain lists their names", module.location)
    outcomes = {weight.op: weight.outcome(_reason_to_stay(weight, wishes)) for weight in weights}
    raw = _reached_by_raw_inputs(module, {reader.op for each in weights for reader in each.readers}, context)
    weights = [weight for weight in weights if not outcomes[weight.op].reason]
    candidates = [
        Candidate(
            Rounding(*with_one_channel_axis(weight.array, weight.readers)),
            any(reader.op in raw for reader in weight.readers),
        )
        for weight in weights
    ]
    if wishes.type == "float16":
        chosen = [*map(as_float16, candidates)]
    else:
        other_bytes = take_census(module).constant_bytes - sum(weight.array.nbytes for weight in weights)
        chosen = as_small_as_is_safe(candidates, max(other_bytes, 0))
    for weight, candidate, stored in zip(weights, candidates, chosen, strict=True):
        if stored and stored.bytes >= weight.array.nbytes:
            outcomes[weight.op] = weight.outcome("narrow")
        else:
            outcomes[weight.op] = weight.outcome("damaged", stored)
            if stored:
                for op in weight.ops:
                    store(op, candidate.rounding, stored)
    return [*outcomes.values()]


def _weights(module: Operation, context: Context) -> list[_Weight]:
    """In the order of their first use."""
    order, weights = {op: index for index, op in enumerate(module.walk())}, []
    holders: dict[DenseAttr, list[Operation]] = {}
    for op in module.find(CONST.name):
        dense = op.get("value", DenseAttr)
        if dense and isinstance(dense.type.element, FloatType) and dense.type.size and not dense.is_splat:
            holders.setdefault(dense, []).append(op)
    for dense, ops in holders.items():
        readers = [reader for op in ops for reader in readers_of(op.result, context.symbols)]
        if readers and (array := dense.array()) is not None:
            weights.append(_Weight(ops, array, sorted(readers, key=lambda reader: order[reader.op])))
    return sorted(weights, key=lambda weight: order[weight.readers[0].op])


def _reason_to_stay(weight: _Weight, wishes: Wishes) -> str:
    array = weight.array
    if any(fnmatchcase(name, glob) for name in weight.names for glob in wishes.excepted):
        return "excepted"
    if array.size < wishes.min_elements or array.size in array.shape:
        return "small"
    if array.itemsize < 2:
        return "narrow"
    if not numpy.isfinite([array.min(), array.max()]).all():
        return "not-finite"
    # Such as ids, or a matrix that selects. The first elements rule out nearly all others.
    if all(numpy.array_equal(part, numpy.rint(part)) for part in (array.flat[:64], array)):
        return "whole-numbers"
    return ""


def _reached_by_raw_inputs(module: Operation, readers: set[Operation], context: Context) -> set[Operation]:
    """The readers that get numbers from outside with no other reader between."""
    public = [each for each in functions_in(module) if has_body(each) and visibility(each) == "public"]
    pending: list[Value] = [value for function in public for value in function.body.arguments]
    pending += [result for op in module.find("tf.Placeholder") for result in op.results]
    reached: set[Operation] = set()
    for value in pending:
        for user in value.users():
            if user not in reached and (user not in readers or _is_float(value)):
                reached.add(user)
                pending += [] if user in readers else _carried_on(user, context)
    return reached


def _carried_on(op: Operation, context: Context) -> Iterator[Value]:
    if op.name not in _BOUNDED:
        yield from op.results
        yield from op.parent.results if op.info.is_terminator and op.parent else ()
        yield from (value for body in bodies_of(op, context.symbols) for value in body.blocks[0].arguments)


def _is_float(value: Value) -> bool:
    return isinstance(element_of(value.type), FloatType)
