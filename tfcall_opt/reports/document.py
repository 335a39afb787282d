"""The JSON report. A field never changes its meaning; fields may be added."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from tfcall_opt.inline.decisions import Decision
from tfcall_opt.inline.rules import Reason
from tfcall_opt.ir.locations import ByteLocation, Location, NodeLocation, SourceLocation
from tfcall_opt.pipeline.findings import Census, Findings, VariableOutcome, WeightOutcome
from tfcall_opt.reports.calls import CallReport, Counts
from tfcall_opt.reports.python_lines import python_line

REPORT_VERSION = 1
Json = dict[str, Any]
_MOMENTS = "before", "after"


def module_json(report: CallReport, findings: Findings, command: str | None) -> Json:
    """One module's share of the report, as plain data."""
    return {
        "before": report.before._asdict(),
        "after": report.after._asdict(),
        "calls": [*map(_decision, [*report.log.inlined, *report.kept])],
        "commands": [command] if command else [],
        "variables": [*map(_variable, findings.variables)],
        "weights": [*map(_weight, findings.weights)],
        "remarks": [
            {"message": remark.message, "location": _location(remark.location)} for remark in findings.remarks
        ],
        "simplified": findings.simplified,
        "checks": [],
        "info": [],
    }


def merged_json(modules: Sequence[Json]) -> str:
    """One document for all the modules of a run. A part with nothing to say is left out."""
    totals = {
        moment: {name: sum(module[moment][name] for module in modules) for name in Counts._fields}
        for moment in _MOMENTS
    }

    def joined(field: str) -> list[Any]:
        return [entry for module in modules for entry in module[field]]

    pairs = [module["simplified"] for module in modules if module["simplified"]]
    parts = {
        "commands": [*dict.fromkeys(joined("commands"))],
        "variables": joined("variables"),
        "weights": joined("weights"),
        "remarks": joined("remarks"),
        "checks": joined("checks"),
        "info": joined("info"),
        "simplified": dict(zip(_MOMENTS, map(_census, zip(*pairs, strict=True)), strict=False)),
    }
    document = {"version": REPORT_VERSION, **totals, "calls": joined("calls")}
    return json.dumps(document | {name: part for name, part in parts.items() if part}, indent=2) + "\n"


def _census(censuses: Sequence[Census]) -> Json:
    counts = Counter[str]()
    for census in censuses:
        counts.update(census.ops)
    return {
        "ops": counts.total(),
        "constant_bytes": sum(census.constant_bytes for census in censuses),
        "ops_by_name": dict(sorted(counts.items())),
    }


def _location(location: Location) -> Json | None:
    place = location.place
    found: Json
    if isinstance(place, SourceLocation):
        line, column = place.source.line_and_column(place.offset)
        found = {"file": place.source.name, "line": line, "column": column}
    elif isinstance(place, NodeLocation):
        found = {"file": place.file, "line": None, "column": None}
        found |= {"node": place.node or None, "function": place.function or None}
    elif isinstance(place, ByteLocation):
        found = {"file": place.file, "line": None, "column": None, "byte": place.offset}
    else:
        return None
    if frame := python_line(location):
        found["python"] = {"file": frame.file, "line": frame.line}
    return found


def _reason(reason: Reason | None) -> Json:
    if reason is None:
        return dict.fromkeys(("reason", "message", "blame", "flag"))
    op = reason.culprit
    blame = op and {"op": op.name, "attribute": reason.attribute, "location": _location(op.location)}
    return {"reason": reason.code, "message": reason.message, "blame": blame, "flag": reason.flag}


def _decision(call: Decision) -> Json:
    return {
        "status": "kept" if call.reason else "inlined",
        "op": call.op_name,
        "caller": call.caller,
        "callee": call.callee,
        "location": _location(call.location),
        **_reason(call.reason),
        "notes": [*map(_reason, call.notes)],
    }


def _variable(variable: VariableOutcome) -> Json:
    blame = {"op": variable.culprit, "attribute": None, "location": _location(variable.culprit_location)}
    return {
        "status": "kept" if variable.reason else "frozen",
        "name": variable.name,
        "location": _location(variable.location),
        "reason": variable.reason or None,
        "message": variable.message or None,
        "blame": blame if variable.culprit else None,
    }


def _weight(weight: WeightOutcome) -> Json:
    stated = {**weight._asdict(), "location": _location(weight.location), "reason": weight.reason or None}
    return {"status": "kept" if weight.reason else "quantized", **stated}
