"""What became of each call of a module."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tfcall_opt.analysis.callgraph import calls_in_text, is_any_call, is_call
from tfcall_opt.inline.decisions import Decision, DecisionLog
from tfcall_opt.inline.legality import Body, refuse_call
from tfcall_opt.inline.rules import Reason
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.symbols import symbol_name
from tfcall_opt.ir.verbatim import is_kept_as_text, unknown_op

# It refuses a module with recursion.
ONE_USE = "--tf-guarantee-all-funcs-one-use"


class Counts(NamedTuple):
    ops: int
    calls: int
    functions: int


def _calls_in(ops: Sequence[Operation], context: Context) -> list[Operation]:
    """Text that we kept stands for each call that it seems to hold: the gate errs on the safe side."""
    calls = []
    for op in ops:
        if is_kept_as_text(op):
            calls += [op] * calls_in_text(op, context)
        elif is_any_call(op.info):
            calls.append(op)
    return calls


def counts_of(root: Operation, context: Context) -> Counts:
    ops = root.walk()
    return Counts(len(ops) - 1, len(_calls_in(ops, context)), sum("function_type" in op.attrs for op in ops))


class CallReport:
    """Make it before the pipeline runs, give the pipeline its `log`, and call `finish` afterwards."""

    def __init__(self, root: Operation, context: Context) -> None:
        self.log = DecisionLog()
        self.before = self.after = counts_of(root, context)
        self.kept: list[Decision] = []
        self.reasons: dict[Operation, Reason] = {}
        # The flags and options that together would inline every kept call that has a remedy.
        self.fixes: list[str] = []

    def finish(self, root: Operation, context: Context) -> None:
        context.forget_analyses()
        self.after = counts_of(root, context)
        for call in _calls_in(root.walk(), context):
            reason = self.reasons[call] = self.log.refusals.get(call) or _untried(call, context)
            decision = Decision.about(call, reason)
            self.kept.append(decision._replace(caller=decision.caller or symbol_name(call) or ""))
        self.fixes = self._fixes(context)

    def _fixes(self, context: Context) -> list[str]:
        """Also what would keep a call next, once its present reason is gone."""
        flags = {call: reason.flag for call, reason in self.reasons.items() if reason.flag}
        callees = Counter(filter(None, map(context.symbols.callee, flags)))
        is_shared = max(callees.values(), default=0) > 1
        hidden = [Body(callee, context, True).uncopyable for callee in callees if is_shared]
        fixes = dict.fromkeys(
            [*flags.values(), *[reason.flag for reason in hidden if reason and reason.flag]]
        )
        is_recursive = any(reason.code == "recursive" for reason in self.reasons.values())
        return [fix for fix in fixes if not (is_recursive and fix == ONE_USE)]


def _untried(call: Operation, context: Context) -> Reason:
    """The reason for a call that the inliner never saw."""
    if is_kept_as_text(call):
        culprit = unknown_op(call)
        return Reason(
            "kept-as-text", f"it is in text that is kept because of the custom syntax of {culprit}", call
        )
    if not is_call(call):
        return Reason("indirect", "the callee is a value, not a name", call)
    untried = Reason("not-attempted", "no inlining pass has looked at this call", flag="--inline")
    return refuse_call(call, context.symbols.callee(call), context) or untried


def blamed(reason: Reason) -> str:
    """The op or attribute to blame, in a few words."""
    op = reason.culprit
    name = op and symbol_name(op)
    holder = f"@{name}" if name else op.name if op else ""
    return f"{reason.attribute} on {holder}" if reason.attribute else holder
