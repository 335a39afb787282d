"""The inliner's record of what it did with each call, for the reports."""

from collections.abc import Sequence
from typing import NamedTuple

from tfcall_opt.inline.rules import Reason
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.spelling import SymbolRefAttr
from tfcall_opt.ir.symbols import symbol_name


class Decision(NamedTuple):
    op_name: str
    location: Location
    caller: str
    callee: str
    reason: Reason | None  # None if the call was inlined
    notes: Sequence[Reason] = ()

    @staticmethod
    def about(call: Operation, reason: Reason | None, notes: Sequence[Reason] = ()) -> "Decision":
        caller = next((symbol_name(op) for op in call.ancestors() if op.info.is_function), None)
        callee = call.get(call.info.callee_attribute or "", SymbolRefAttr)
        name = "::".join([callee.name, *callee.nested]) if callee else ""
        return Decision(call.name, call.location, caller or "", name, reason, notes)


class DecisionLog:
    def __init__(self) -> None:
        self.inlined: list[Decision] = []
        # The latest reason for each call that stayed.
        self.refusals: dict[Operation, Reason] = {}
