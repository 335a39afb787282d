"""One module from its reading to the end of its pipeline, with all that the flags ask to see on the way."""

from __future__ import annotations

import sys
from typing import TypeVar

from tfcall_opt.driver.instrumentation import Phases, observers_for, pipeline_report
from tfcall_opt.driver.outcome import Outcome
from tfcall_opt.driver.settings import CALLS_REMAIN, FAILURE, SUCCESS, Settings
from tfcall_opt.formats.detect import MLIR
from tfcall_opt.formats.output.files import write_text
from tfcall_opt.formats.reading import Input
from tfcall_opt.formats.tensorflow.choice import ModelChoice
from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.ir.source import Source
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.pipeline.findings import Findings
from tfcall_opt.pipeline.manager import PassManager
from tfcall_opt.program import Program, begins_by_lifting

P = TypeVar("P", bound=Pass)


class Transformer:
    def __init__(
        self, settings: Settings, manager: PassManager, phases: Phases, outcome: Outcome, columns: int | None
    ) -> None:
        self._settings = settings
        self._phases = phases
        self._outcome = outcome
        self._columns = columns
        # A reproducer brings its own.
        self.manager = manager
        self.findings = Findings()
        # Freeing a module takes a fifth as long as reading it, and the process is about to end.
        self._program: Program | None = None

    def passes_of(self, kind: type[P]) -> list[P]:
        return [step for step in self.manager.root.passes() if isinstance(step, kind)]

    def end_with(self, kind: type[Pass]) -> None:
        """Unless the pipeline has that pass. As a pass, what a format needs shows in reports and dumps."""
        if not self.passes_of(kind):
            self.manager.root.steps.append(kind(self.manager, {}))

    def transformed(self, piece: Input | Source, choice: ModelChoice) -> Program | None:
        """The module after its passes, if it is fit to be written."""
        diagnostics: list[Diagnostic] = []
        if isinstance(piece, Input) and piece.format == MLIR:
            piece = piece.source()
        try:
            status = self._transform(piece, choice, diagnostics)
        except OptError as error:
            diagnostics.append(error.diagnostic)
            status = FAILURE
        program = self._program if status == SUCCESS else None
        if self._settings.verify_diagnostics and isinstance(piece, Source):
            from tfcall_opt.driver.expectations import unmet_expectations

            diagnostics = unmet_expectations(piece, diagnostics)
            status = FAILURE if diagnostics else SUCCESS
        self._outcome.tell(diagnostics, status)
        return program

    def _may_read_lifted(self) -> bool:
        """Not if the module is printed before the first pass has run."""
        settings = self._settings
        is_printed = any(
            (
                *(settings.mlir_print_ir_before, settings.mlir_print_ir_before_all),
                *(settings.mlir_print_ir_after_change, settings.mlir_generate_reproducer),
            )
        )
        return not is_printed and not settings.run_reproducer and begins_by_lifting(self.manager)

    def _transform(self, piece: Input | Source, choice: ModelChoice, diagnostics: list[Diagnostic]) -> int:
        settings, calls, is_lifted = self._settings, None, self._may_read_lifted()
        with self._phases.of("Parser", f"Reading {piece.name}"):
            self._program = program = Program(piece, choice._replace(lifted=is_lifted))
        verifies_each = self._apply_reproducers(program, piece.name)
        if settings.watches_calls:
            from tfcall_opt.reports.calls import CallReport

            # Reports count the ops of the input as it is.
            counted = (
                Program(piece, choice) if is_lifted and (settings.explain or settings.report) else program
            )
            calls = CallReport(counted.op, counted.context)
        observers = observers_for(program, settings, self._phases, verifies_each)
        try:
            with self._phases.of("", "Running"):
                self.findings = program.run(self.manager, observers, calls.log if calls else None)
        finally:
            diagnostics += program.context.warnings
        if calls is None:
            return SUCCESS
        from tfcall_opt.driver.reporting import make_reports

        calls.finish(program.op, program.context)
        made = make_reports(settings, self.manager, program, calls, self.findings, self._columns)
        diagnostics += made.diagnostics
        self._outcome.reports += made.json
        self._outcome.graphs += made.dot
        return CALLS_REMAIN if settings.fail_on_calls and calls.kept else SUCCESS

    def _apply_reproducers(self, program: Program, name: str) -> bool:
        """Take a stored pipeline, and write one, as the flags say. Gives whether to verify each pass."""
        settings, verifies_each = self._settings, self._settings.verify_each
        if not settings.run_reproducer and not settings.mlir_generate_reproducer:
            return verifies_each
        from tfcall_opt.driver.reproducer import reproducer_text, take_reproducer

        if settings.run_reproducer:
            stored, is_asked = take_reproducer(program, settings.registry(), name)
            self.manager, verifies_each = settings.manager(), verifies_each or is_asked
            if settings.pass_pipeline is None:
                self.manager.root.steps[:0] = stored.root.steps
            if settings.dump_pass_pipeline:
                print(pipeline_report(self.manager.root), file=sys.stderr)
        if path := settings.mlir_generate_reproducer:
            write_text(
                path, reproducer_text(program, self.manager.root, verifies_each, settings.print_options)
            )
        return verifies_each
