"""What `--explain` and `--fail-on-calls` say, as plain diagnostics."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.inline.decisions import Decision
from tfcall_opt.inline.rules import Reason
from tfcall_opt.ir.diagnostics import Diagnostic, Severity
from tfcall_opt.ir.locations import UNKNOWN, Location
from tfcall_opt.pipeline.findings import Findings, VariableOutcome, WeightOutcome
from tfcall_opt.reports.calls import CallReport, blamed
from tfcall_opt.reports.python_lines import python_line

_WHY_KEPT = {
    "small": "it is small",
    "excepted": "except= names it",
    "not-finite": "it holds an infinity or a NaN",
    "damaged": "int8 and float16 would both damage it",
    "narrow": "it has so few bits already",
    "whole-numbers": "it holds whole numbers, which may have to be exact",
}


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def about_inlined(report: CallReport) -> list[Diagnostic]:
    return [
        Diagnostic(
            "remark",
            f"inlined {_subject(call)}",
            call.location,
            [*_in_python("the call", call.location), *map(_dropped_note, call.notes)],
        )
        for call in report.log.inlined
    ]


def about_kept(report: CallReport, severity: Severity, command: str | None) -> list[Diagnostic]:
    """The corrected `command` ends the list."""
    found = [
        Diagnostic(
            severity,
            f"kept {_subject(call)}: {reason.message} [{reason.code}]",
            call.location,
            [*_in_python("the call", call.location), *_advice(reason)],
        )
        for call in report.kept
        if (reason := call.reason)
    ]
    if command:
        found[-1].notes = [*found[-1].notes, Diagnostic("note", f"try: {command}")]
    return found


def about_findings(findings: Findings) -> list[Diagnostic]:
    weights = [Diagnostic("remark", f"weight '{w.name}': {how_stored(w)}") for w in findings.weights]
    summary = [Diagnostic("remark", weights_summary(findings.weights))] if weights else []
    return [*about_variables(findings.variables), *summary, *weights, *findings.remarks]


def weights_summary(weights: Sequence[WeightOutcome]) -> str:
    before, after = sum(weight.bytes_before for weight in weights), sum(weight.bytes for weight in weights)
    count = sum(not weight.reason for weight in weights)
    return f"quantized {count:,} of {plural(len(weights), 'weight')}, from {before:,} to {after:,} bytes"


def _verdict(weight: WeightOutcome) -> str:
    return (
        f"stays: {_WHY_KEPT[weight.reason]} [{weight.reason}]"
        if weight.reason
        else f"error {weight.error:.2%}"
    )


def how_stored(weight: WeightOutcome) -> str:
    scales = f" with {plural(weight.scales, 'scale')}" * bool(weight.scales)
    return f"{weight.bytes:,} of {weight.bytes_before:,} bytes, {weight.type}{scales}, {_verdict(weight)}"


def about_variables(variables: Sequence[VariableOutcome]) -> list[Diagnostic]:
    kept = [
        Diagnostic(
            "remark",
            f"variable '{variable.name}' stays: {variable.message} [{variable.reason}]",
            variable.location,
            _blame(variable.culprit, variable.culprit_location) if variable.culprit else (),
        )
        for variable in variables
        if variable.reason
    ]
    summary = f"froze {len(variables) - len(kept):,} of {plural(len(variables), 'variable')}"
    return [Diagnostic("remark", summary), *kept] if variables else []


def _subject(call: Decision) -> str:
    what = f"{call.op_name} to @{call.callee}" if call.callee else "a call"
    return f"{what} in @{call.caller}" if call.caller else what


def _in_python(what: str, location: Location) -> list[Diagnostic]:
    frame = python_line(location)
    return [Diagnostic("note", f"{what} comes from {frame.file}:{frame.line}")] if frame else []


def _blame(culprit: str, location: Location) -> list[Diagnostic]:
    return [Diagnostic("note", f"because of {culprit}", location), *_in_python("that op", location)]


def _advice(reason: Reason) -> list[Diagnostic]:
    notes = _blame(blamed(reason), reason.culprit.location) if reason.culprit else []
    if reason.flag:
        when = ", if it came before the pass that inlines" * reason.flag.startswith("--tf-")
        notes.append(Diagnostic("note", f"{reason.flag} would change this{when}"))
    return notes


def _dropped_note(note: Reason) -> Diagnostic:
    message = f"{note.message} [{note.code}]" + (f"; {note.flag} would keep the call" if note.flag else "")
    return Diagnostic("note", message, note.culprit.location if note.culprit else UNKNOWN)
