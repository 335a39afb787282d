"""Loops. XLA needs every size before it runs, so what a loop carries must keep its shape."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce

from tfcall_opt.dialects.tf.control_flow import LOOPS
from tfcall_opt.dialects.tf.traits import before_identities
from tfcall_opt.ir.core import Block, Value
from tfcall_opt.lowering.stablehlo.formulas import (
    Dim,
    is_at_least,
    maximum,
    minimum,
)
from tfcall_opt.lowering.stablehlo.operators import Hlo, lower
from tfcall_opt.lowering.stablehlo.rules.bodies import Body, blocks_of, item_of, needing
from tfcall_opt.lowering.stablehlo.rules.lists import (
    buffer_of,
    is_blank,
    is_list,
    listed,
    resized,
)
from tfcall_opt.rewrite.expressions import need
from tfcall_opt.rewrite.match import Form

_STEP = Form(lambda tf, x: tf["Add AddV2"](x, 1))
_BOTH = Form(lambda stablehlo, first, second: stablehlo["and"](first, second))
_BELOW = Form(lambda stablehlo, x, limit: stablehlo.compare(x, limit))


class _Loop:
    """`carried` has the first tensor of each value that changes, by position."""

    def __init__(self, hlo: Hlo, firsts: Sequence[Value]) -> None:
        self._hlo, self._firsts = hlo, firsts
        self.condition, self.source = blocks_of(hlo)
        self._given = [*map(before_identities, self.source.terminator.operands)]
        need(
            len(self._given) == len(firsts) == len(self.source.arguments),
            "its body does not fit its operands",
        )
        self._varying = [at for at, x in enumerate(self.source.arguments) if self._given[at] is not x]
        self.carried = {
            at: buffer_of(hlo, firsts[at]) if is_list(firsts[at]) else firsts[at]
            for at in self._varying
            if not is_blank(firsts[at])
        }
        # What each counter stays below.
        self._ends: Mapping[int, Dim] = {}

    def round(self, source: Block) -> Body:
        """An argument that is not carried has its first value."""
        hlo, firsts = self._hlo, self._firsts
        inner, arguments = hlo.body(*map(hlo.form, self.carried.values())), [*firsts]
        for at, argument in zip(self.carried, inner.arguments, strict=True):
            arguments[at] = listed(inner, argument, firsts[at].type) if is_list(firsts[at]) else argument
            if at in self._ends and source is self.source:
                hlo.measures.ends[argument] = self._ends[at]
        return Body(inner, source, arguments, is_test=source is self.condition)

    def make_buffers(self) -> None:
        """A trial of one round tells the items of blank lists. One that grows starts at its last length."""
        hlo, firsts = self._hlo, self._firsts
        is_counted = any(is_list(firsts[at]) for at in self._varying) and self._find_ends()
        if blanks := [at for at in self._varying if at not in self.carried]:
            trial = self.round(self.source)
            for at in blanks:
                dims, element = item_of(hlo, trial.tensor(at))
                if not all(map(hlo.measures.is_from_arguments, dims)):
                    raise needing(trial.leftovers, "the shape of a list's items depends on data")
                self.carried[at] = buffer_of(hlo, firsts[at], (dims, element))
            trial.region.build.abandon()
            self.carried = dict(sorted(self.carried.items()))
        for at, buffer in self.carried.items() if is_counted else ():
            if (counter := self._filling_counter(at)) is not None:
                length = hlo.shape(buffer)[0]
                if is_at_least(length, hlo.dim(firsts[counter], "start")):
                    self.carried[at] = resized(hlo, buffer, maximum(length, self._ends[counter]))

    def _find_ends(self) -> bool:
        """Returns whether the loop surely runs until they are reached."""
        trial, starts = self.round(self.condition), self._counters()
        positions = dict(zip(trial.region.arguments, self.carried, strict=True))
        parts, rounds, is_counted = [*trial.given], [], True
        for part in parts:
            if both := _BOTH.match(part):
                parts += both.values
                continue
            below = _BELOW.match(part)
            is_less = below and "LT" in str(below.ops[0].attrs.get("comparison_direction"))
            start = starts.get(positions.get(below.x, -1)) if below and is_less else None
            limit = self._number(below.limit) if below else None
            if start is None or limit is None:
                is_counted = False
            else:
                rounds.append(limit - start)
        trial.region.build.abandon()
        if rounds:
            self._ends = {at: start + reduce(minimum, rounds) for at, start in starts.items()}
        return is_counted

    def _number(self, x: Value) -> Dim | None:
        measures = self._hlo.measures
        elements = measures.elements(x) if x.type.shape == () else None
        number: Dim | None = None if elements is None else elements.item()
        return number if number is not None and measures.is_from_arguments(number) else None

    def _counters(self) -> dict[int, Dim]:
        """The start of each value that goes up by one."""
        steps = {at: _STEP.match(self._given[at]) for at in self._varying}
        return {
            at: start
            for at, step in steps.items()
            if step and before_identities(step.x) is self.source.arguments[at]
            if (start := self._number(self._firsts[at])) is not None
        }

    def _filling_counter(self, at: int) -> int | None:
        """The one at which each round makes this list longer, if nothing else looks at the list."""
        write = self._given[at].op
        if write is None or write.name != "tf.TensorListSetItem" or len(write.result.uses) > 1:
            return None
        if self.source.arguments[at].users() != [write] or self.condition.arguments[at].uses:
            return None
        index = before_identities(write.operands[1])
        is_counter = index in self.source.arguments and index.index in self._ends
        return index.index if is_counter and write.attribute("resize_if_index_out_of_bounds") else None


@lower(*LOOPS, "XlaWhile")
def loop(hlo: Hlo, *firsts: Value) -> list[Value]:
    parts = _Loop(hlo, firsts)
    parts.make_buffers()
    body, test, carried = parts.round(parts.source), parts.round(parts.condition), parts.carried
    following = [body.tensor(at, item_of(hlo, first)) for at, first in carried.items()]
    for first, value in zip(carried.values(), following, strict=True):
        if not hlo.measures.are_alike(hlo.shape(first), hlo.shape(value)):
            raise needing(body.leftovers, "a value changes its shape from round to round")
    body.end.set_operands(following)
    forms, results = [*map(hlo.form, carried.values())], [*firsts]
    lasts = hlo.several("while", forms, *carried.values(), regions=[test.region, body.region])
    for at, last in zip(carried, lasts, strict=True):
        results[at] = listed(hlo, last, hlo.source.results[at].type) if is_list(firsts[at]) else last
    return results
