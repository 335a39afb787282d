"""Whether one call may be inlined, and if not, why."""

from __future__ import annotations

from collections.abc import Callable

from tfcall_opt.inline.rules import INLINE_RULES, Reason, rules_of
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.interning import lazy
from tfcall_opt.ir.limits import MAX_REGION_DEPTH
from tfcall_opt.ir.symbols import function_type, has_body
from tfcall_opt.ir.verbatim import is_kept_as_text, unknown_op

# The user's choice: a reason to keep a call to a callee, or None.
Policy = Callable[[Operation, Operation], Reason | None]


class Body:
    """What holds for a callee's body whichever call it replaces. Valid until the callee changes."""

    def __init__(
        self, function: Operation, context: Context, lift_graphs: bool, looks_inside: bool = False
    ) -> None:
        self.context = context
        self._function = function
        self._lift_graphs = lift_graphs
        self._looks_inside = looks_inside
        self.ops = function.regions[0].walk()
        self._holders = [op for op in self.ops if op.regions]

    @lazy
    def depth(self) -> int:
        """How deep regions nest inside it."""
        depths: dict[Operation | None, int] = {self._function: 0}
        for op in self._holders:
            depths[op] = depths[op.parent] + 1
        return max(depths.values())

    @lazy
    def unmovable(self) -> Reason | None:
        for info in dict.fromkeys([op.info for op in self.ops]):
            if self.context.hook(INLINE_RULES)[info] is None or info.is_symbol_table:
                culprit = next(op for op in self.ops if op.info is info)
                return Reason(
                    "foreign-op",
                    f"the callee holds {info.name}, whose rules for inlining are not known",
                    culprit,
                )
        for op in self._holders:
            if rules_of(op, self.context).needs_lifting(op) and not self._lift_graphs:
                return Reason("executor-graph", f"the callee is a {op.name}", op, flag="lift-graphs=true")
            if reason := rules_of(op, self.context).refuse_op(op):
                return reason
        for block in self._function.regions[0].blocks:
            end = block.terminator
            if not end.successors and not rules_of(end, self.context).is_return(end):
                return Reason("foreign-op", f"the callee ends with {end.name}, which is not a return", end)
        return None

    def uncopyable_for(self, call: Operation) -> Reason | None:
        if self._looks_inside and rules_of(call, self.context).owns_its_state(call, self._function):
            return None
        return self.uncopyable

    @lazy
    def uncopyable(self) -> Reason | None:
        kinds = {(op.info, op.attrs): op for op in reversed(self.ops)}
        for op in reversed(kinds.values()):
            rules = rules_of(op, self.context)
            reason = rules.refuse_copy(op)
            if reason and self._looks_inside:
                reason = rules.refuse_copy_for_state(op, self.context)
            if reason:
                return reason
        return None


class Bodies:
    """Each function's `Body` and size, remembered until it changes."""

    def __init__(self, context: Context, *, lift_graphs: bool, looks_inside: bool) -> None:
        self._arguments = context, lift_graphs, looks_inside
        self._bodies: dict[Operation, Body] = {}
        self._sizes: dict[Operation, int] = {}

    def __getitem__(self, function: Operation) -> Body:
        if function not in self._bodies:
            self._bodies[function] = Body(function, *self._arguments)
        return self._bodies[function]

    def size(self, function: Operation) -> int:
        if function not in self._sizes:
            self._sizes[function] = len(self[function].ops)
        return self._sizes[function]

    def grow(self, function: Operation, ops: int) -> None:
        self._bodies.pop(function, None)
        self._sizes[function] += ops

    def forget(self, function: Operation) -> None:
        self._bodies.pop(function, None)
        self._sizes.pop(function, None)


def refuse_call(call: Operation, callee: Operation | None, context: Context) -> Reason | None:
    """What rules a call out by itself, whatever the callee holds."""
    if callee is not None and (reason := rules_of(call, context).refuse_call(call, callee)):
        return reason
    if callee is None or is_kept_as_text(callee):
        culprit = unknown_op(callee) if callee else "an op"
        return Reason(
            "kept-as-text", f"the callee is kept as text: the custom syntax of {culprit} is not known", callee
        )
    if not has_body(callee):
        return Reason("declaration", "the callee has no body", callee)
    signature, rules = function_type(callee), rules_of(call, context)
    passed, taken = (*call.operand_types, *signature.results), (*signature.inputs, *call.result_types)
    if passed == taken:
        return None
    if len(call.operands) != len(signature.inputs) or len(passed) != len(taken):
        return Reason(
            "signature-mismatch", "the call and the callee differ in their number of values", callee
        )
    for source, target in zip(passed, taken, strict=True):
        if source is not target and not rules.can_cast(source, target):
            return Reason("signature-mismatch", f"there is no cast from {source} to {target}", callee)
    return None


def refuse_body(
    call: Operation, caller: Operation, callee: Operation, body: Body, *, move: bool
) -> Reason | None:
    """What keeps this body from standing in place of this call."""
    ancestors = [*call.ancestors()]
    destination, region = ancestors[0], callee.regions[0]
    if len(region.blocks) > 1 and "SingleBlock" in destination.info.traits:
        return Reason(
            "multi-block",
            f"the callee has several blocks, and {destination.name} holds only one",
            destination,
        )
    rules = body.context.hook(INLINE_RULES)[destination.info]
    if rules is None or not rules.accepts_body(destination, region) or not destination.info.registered:
        return Reason("region-refuses", f"nothing may be inlined into {destination.name}", destination)
    if len(ancestors) + body.depth > MAX_REGION_DEPTH:
        return Reason("too-deep", f"regions would nest more than {MAX_REGION_DEPTH} deep", destination)
    if callee.block is not caller.block:
        return Reason("other-module", "the callee is in another module", callee)
    return body.unmovable or (None if move else body.uncopyable_for(call))
