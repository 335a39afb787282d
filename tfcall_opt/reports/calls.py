"""What became of each call of a module, as diagnostics and as JSON."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from tfcall_opt.analysis.callgraph import calls_in_text, is_any_call, is_call
from tfcall_opt.inline.decisions import Decision, DecisionLog
from tfcall_opt.inline.legality import refuse_call
from tfcall_opt.inline.rules import Reason
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import Diagnostic, Severity
from tfcall_opt.ir.locations import UNKNOWN, Location
from tfcall_opt.ir.symbols import symbol_name
from tfcall_opt.ir.verbatim import is_kept_as_text, unknown_op

REPORT_VERSION = 1
Json = dict[str, Any]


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


def _count(root: Operation, context: Context) -> Counts:
    ops = root.walk()
    return Counts(len(ops) - 1, len(_calls_in(ops, context)), sum("function_type" in op.attrs for op in ops))


class CallReport:
    """Make it before the pipeline runs, give the pipeline its `log`, and call `finish` afterwards."""

    def __init__(self, root: Operation, context: Context) -> None:
        self.log = DecisionLog()
        self.before = self.after = _count(root, context)
        self.kept: list[Decision] = []
        self.reasons: dict[Operation, Reason] = {}

    def finish(self, root: Operation, context: Context) -> None:
        context.forget_analyses()
        self.after = _count(root, context)
        for call in _calls_in(root.walk(), context):
            reason = self.reasons[call] = self.log.refusals.get(call) or _untried(call, context)
            decision = Decision.about(call, reason)
            self.kept.append(decision._replace(caller=decision.caller or symbol_name(call) or ""))

    def about_inlined(self) -> list[Diagnostic]:
        return [
            Diagnostic(
                "remark", f"inlined {_subject(call)}", call.location, [*map(_dropped_note, call.notes)]
            )
            for call in self.log.inlined
        ]

    def about_kept(self, severity: Severity) -> list[Diagnostic]:
        return [
            Diagnostic(
                severity,
                f"kept {_subject(call)}: {reason.message} [{reason.code}]",
                call.location,
                _advice(reason),
            )
            for call in self.kept
            if (reason := call.reason)
        ]

    def as_json(self) -> Json:
        calls = [*map(_decision_json, [*self.log.inlined, *self.kept])]
        return {"before": self.before._asdict(), "after": self.after._asdict(), "calls": calls}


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


def _subject(call: Decision) -> str:
    what = f"{call.op_name} to @{call.callee}" if call.callee else "a call"
    return f"{what} in @{call.caller}" if call.caller else what


def blamed(reason: Reason) -> str:
    """The op or attribute to blame, in a few words."""
    op = reason.culprit
    name = op and symbol_name(op)
    holder = f"@{name}" if name else op.name if op else ""
    return f"{reason.attribute} on {holder}" if reason.attribute else holder


def _advice(reason: Reason) -> list[Diagnostic]:
    notes = (
        [Diagnostic("note", f"because of {blamed(reason)}", reason.culprit.location)]
        if reason.culprit
        else []
    )
    return notes + ([Diagnostic("note", f"{reason.flag} would change this")] if reason.flag else [])


def _dropped_note(note: Reason) -> Diagnostic:
    message = f"{note.message} [{note.code}]" + (f"; {note.flag} would keep the call" if note.flag else "")
    return Diagnostic("note", message, note.culprit.location if note.culprit else UNKNOWN)


def _location_json(location: Location) -> Json | None:
    position = location.position
    if position is None:
        return None
    line, column = position.source.line_and_column(position.offset)
    return {"file": position.source.name, "line": line, "column": column}


def _reason_json(reason: Reason | None) -> Json:
    if reason is None:
        return dict.fromkeys(("reason", "message", "blame", "flag"))
    op = reason.culprit
    blame = op and {"op": op.name, "attribute": reason.attribute, "location": _location_json(op.location)}
    return {"reason": reason.code, "message": reason.message, "blame": blame, "flag": reason.flag}


def _decision_json(call: Decision) -> Json:
    return {
        "status": "kept" if call.reason else "inlined",
        "op": call.op_name,
        "caller": call.caller,
        "callee": call.callee,
        "location": _location_json(call.location),
        **_reason_json(call.reason),
        "notes": [*map(_reason_json, call.notes)],
    }


def merged_json(reports: Sequence[Json]) -> str:
    """One document for all the modules of a run."""
    totals = {
        moment: {name: sum(report[moment][name] for report in reports) for name in Counts._fields}
        for moment in ("before", "after")
    }
    calls = [call for report in reports for call in report["calls"]]
    return json.dumps({"version": REPORT_VERSION, **totals, "calls": calls}, indent=2) + "\n"
