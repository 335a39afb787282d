"""One input file from its text to its result. Diagnostics go to standard error; no file is written."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING

from tfcall_opt.driver.files import STANDARD_STREAM, read_text
from tfcall_opt.driver.instrumentation import Timer, observers_for, statistics_report
from tfcall_opt.driver.settings import CALLS_REMAIN, FAILURE, SUCCESS, Settings, worst
from tfcall_opt.formats.text.sources import SPLIT_MARKER, as_source, split
from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.ir.source import Source
from tfcall_opt.pipeline.manager import PassManager
from tfcall_opt.program import Program

if TYPE_CHECKING:
    from tfcall_opt.reports.calls import CallReport, Json


class Outcome:
    def __init__(self) -> None:
        self.status = SUCCESS
        # The result, or with `--diff` its difference from the input. Of use only after a success.
        self.output: list[Iterable[str]] = []
        self.is_unchanged = False
        # One of each for every module that got through its pipeline.
        self.reports: list[Json] = []
        self.graphs: list[str] = []

    def pieces(self) -> Iterable[str]:
        """Can be read once."""
        return chain.from_iterable(self.output)

    def joined(self) -> str:
        text = "".join(self.pieces())
        self.output = [[text]]
        return text


class Job:
    def __init__(self, settings: Settings, manager: PassManager, columns: int | None) -> None:
        """`columns` is the width of standard error, if that is a terminal."""
        self._settings = settings
        self._manager = manager
        self._columns = columns
        self._timer = Timer()
        self._outcome = Outcome()
        # Freeing a module takes a fifth as long as reading it, and the process is about to end.
        self._program: Program | None = None

    def run(self, path: str) -> Outcome:
        settings, outcome = self._settings, self._outcome
        try:
            text = read_text(path)
            source = as_source(text, "<stdin>" if path == STANDARD_STREAM else path)
            for index, piece in enumerate(split(source) if settings.split_input_file else [source]):
                outcome.output += [[f"{SPLIT_MARKER}\n"]] * bool(index)
                self._piece(piece)
            if settings.in_place or settings.diff:
                self._compare(source.name, text)
        except OptError as error:
            self._finish([error.diagnostic], FAILURE)
        except MemoryError:
            self._finish([Diagnostic("error", f"ran out of memory on {path}")], FAILURE)
        if settings.mlir_pass_statistics:
            print(statistics_report(self._manager.root), file=sys.stderr)
        if settings.mlir_timing:
            print(self._timer.report(), file=sys.stderr)
        return outcome

    def _finish(self, diagnostics: list[Diagnostic], status: int) -> None:
        sys.stderr.write("".join([f"{diagnostic}\n" for diagnostic in diagnostics]))
        self._outcome.status = worst(self._outcome.status, status)

    def _piece(self, source: Source) -> None:
        diagnostics: list[Diagnostic] = []
        try:
            status = self._transform(source, diagnostics)
        except OptError as error:
            diagnostics.append(error.diagnostic)
            status = FAILURE
        if self._settings.verify_diagnostics:
            from tfcall_opt.driver.expectations import unmet_expectations

            diagnostics = unmet_expectations(source, diagnostics)
            status = FAILURE if diagnostics else SUCCESS
        self._finish(diagnostics, status)

    def _transform(self, source: Source, diagnostics: list[Diagnostic]) -> int:
        settings, report = self._settings, None
        with self._timer.phase("Parser"):
            self._program = program = Program(source)
        if settings.watches_calls:
            from tfcall_opt.reports.calls import CallReport

            report = CallReport(program.op, program.context)
        try:
            program.run(
                self._manager, observers_for(program, settings, self._timer), report.log if report else None
            )
        finally:
            diagnostics += program.context.warnings
        if report:
            report.finish(program.op, program.context)
            diagnostics += self._report(report, program)
            if settings.fail_on_calls and report.kept:
                return CALLS_REMAIN
        with self._timer.phase("Output"):
            self._outcome.output.append(program.print(settings.print_options))
        return SUCCESS

    def _report(self, report: CallReport, program: Program) -> list[Diagnostic]:
        settings, explains_plainly = self._settings, self._settings.explain
        if settings.report:
            self._outcome.reports.append(report.as_json())
        if settings.explain and self._columns and not settings.verify_diagnostics:
            from tfcall_opt.reports.terminal import print_explanation

            print_explanation(report, self._columns)
            explains_plainly = False
        if settings.call_graph or settings.print_call_graph:
            from tfcall_opt.reports.graph import as_dot, call_graph

            nodes = call_graph(program.op, program.context, report)
            self._outcome.graphs += [as_dot(nodes)] if settings.call_graph else []
            if settings.print_call_graph:
                from tfcall_opt.reports.terminal import print_call_tree

                print_call_tree(nodes, self._columns)
        diagnostics = report.about_inlined() if explains_plainly else []
        if settings.fail_on_calls or explains_plainly:
            diagnostics += report.about_kept("error" if settings.fail_on_calls else "remark")
        return diagnostics

    def _compare(self, name: str, text: str) -> None:
        result = self._outcome.joined()
        self._outcome.is_unchanged = result == text
        if self._settings.diff and self._outcome.status == SUCCESS:
            from tfcall_opt.driver.diffs import unified_diff

            self._outcome.output = [unified_diff(name, text, result)]
