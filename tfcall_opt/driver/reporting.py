"""Making the reports that the flags ask for, about one module. Each loads only when it is asked for."""

from __future__ import annotations

import shlex
from typing import Any, NamedTuple

from tfcall_opt.driver.advice import corrected_command
from tfcall_opt.driver.settings import Settings
from tfcall_opt.ir.diagnostics import Diagnostic
from tfcall_opt.pipeline.findings import Findings
from tfcall_opt.pipeline.manager import PassManager
from tfcall_opt.program import Program
from tfcall_opt.reports.calls import CallReport
from tfcall_opt.reports.diagnostics import about_findings, about_inlined, about_kept


class Reports(NamedTuple):
    diagnostics: list[Diagnostic]
    json: list[dict[str, Any]]
    dot: list[str]


def make_reports(
    settings: Settings,
    manager: PassManager,
    program: Program,
    calls: CallReport,
    findings: Findings,
    columns: int | None,
) -> Reports:
    """What is for a terminal, `columns` wide, is drawn at once."""
    made, explains_plainly = Reports([], [], []), settings.explain
    words = corrected_command(settings, manager, calls.fixes) if calls.fixes else None
    command = shlex.join(words) if words else None
    if settings.report:
        from tfcall_opt.reports.document import module_json

        made.json.append(module_json(calls, findings, command))
    if settings.explain and columns and not settings.verify_diagnostics:
        from tfcall_opt.reports.terminal import print_explanation

        print_explanation(calls, findings, words, columns)
        explains_plainly = False
    if settings.call_graph or settings.print_call_graph:
        from tfcall_opt.reports.graph import as_dot, call_graph

        nodes = call_graph(program.op, program.context, calls)
        made.dot.extend([as_dot(nodes)] if settings.call_graph else [])
        if settings.print_call_graph:
            from tfcall_opt.reports.terminal import print_call_tree

            print_call_tree(nodes, columns)
    if explains_plainly:
        made.diagnostics.extend([*about_inlined(calls), *about_findings(findings)])
    if settings.fail_on_calls or explains_plainly:
        made.diagnostics.extend(about_kept(calls, "error" if settings.fail_on_calls else "remark", command))
    return made
