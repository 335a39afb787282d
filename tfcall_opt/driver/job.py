"""One input from reading to its written result. Diagnostics go to standard error."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from typing import TYPE_CHECKING, Any

from tfcall_opt.driver.instrumentation import Timer, observers_for, pipeline_report, statistics_report
from tfcall_opt.driver.settings import CALLS_REMAIN, FAILURE, SUCCESS, Settings, worst
from tfcall_opt.formats import detect
from tfcall_opt.formats.output.files import is_stream, write_text
from tfcall_opt.formats.reading import Input, open_input, refuse_idle_choices
from tfcall_opt.formats.text.sources import SPLIT_MARKER, split
from tfcall_opt.formats.writing import Target, choose_target
from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.ir.source import Source
from tfcall_opt.pipeline.manager import PassManager
from tfcall_opt.program import Program, begins_by_lifting

if TYPE_CHECKING:
    from tfcall_opt.driver.progress import StatusLine
    from tfcall_opt.pipeline.findings import Census


class Outcome:
    def __init__(self) -> None:
        self.status = SUCCESS
        # With `--diff`, the lines to show.
        self.diff: list[str] = []
        # One of each for every module that got through its pipeline.
        self.reports: list[dict[str, Any]] = []
        self.graphs: list[str] = []


def _may_read_lifted(settings: Settings, manager: PassManager) -> bool:
    """Not if anything sees the module before the first pass has run."""
    dumps = (
        settings.mlir_print_ir_before,
        settings.mlir_print_ir_before_all,
        settings.mlir_print_ir_after_change,
    )
    reproducers = settings.run_reproducer, settings.mlir_generate_reproducer
    is_seen = any((*dumps, *reproducers, settings.diff, settings.explain, settings.report))
    return not is_seen and begins_by_lifting(manager)


class Job:
    def __init__(
        self, settings: Settings, manager: PassManager, columns: int | None, *, shows_progress: bool = False
    ) -> None:
        """`columns` is the width of standard error, if that is a terminal."""
        self._settings = settings
        self._manager = manager
        self._columns = columns
        self._choice = settings.choice._replace(lifted=_may_read_lifted(settings, manager))
        self._timer = Timer()
        self._outcome = Outcome()
        self._status_line: StatusLine | None = None
        if columns and shows_progress:
            from tfcall_opt.driver.progress import StatusLine

            self._status_line = StatusLine(columns)
        # Freeing a module takes a fifth as long as reading it, and the process is about to end.
        self._program: Program | None = None
        # What `--diff` and `--in-place` compare the result with.
        self._original = ""
        self._census: tuple[Census, Census] | None = None

    def run(self, path: str, destination: str) -> Outcome:
        settings = self._settings
        try:
            origin = open_input(path, settings.from_)
            if settings.run:
                self._answer(origin, settings.run, destination)
            else:
                self._convert(origin, self._target(origin, destination))
        except OptError as error:
            self._finish([error.diagnostic], FAILURE)
        except MemoryError:
            self._finish([Diagnostic("error", f"ran out of memory on {path}")], FAILURE)
        if self._census and self._columns and self._outcome.status == SUCCESS:
            from tfcall_opt.reports.terminal import print_census

            print_census(path, *self._census, self._columns)
        if settings.mlir_pass_statistics:
            print(statistics_report(self._manager.root), file=sys.stderr)
        if settings.mlir_timing:
            print(self._timer.report(), file=sys.stderr)
        return self._outcome

    def _answer(self, origin: Input, request_path: str, destination: str) -> None:
        from tfcall_opt.running.tensor_files import read_request, write_answer

        refuse_idle_choices(origin, self._choice, None)
        request = read_request(request_path)
        self._choice = self._choice._replace(for_graphdef=True)
        if program := self._piece(origin.source() if origin.format == detect.MLIR else origin):
            with self._phase("Run", "Running the model"):
                answer = program.call(request)
            write_answer(destination, answer)

    def _convert(self, origin: Input, target: Target) -> None:
        self._choice = self._choice._replace(for_graphdef=target.format == detect.GRAPHDEF)
        if target.format == detect.MLIR:
            self._run_to_text(origin, target)
        elif program := self._piece(origin.source() if origin.format == detect.MLIR else origin):
            self._write_model(program, target)

    def _target(self, origin: Input, destination: str) -> Target:
        """Raises for a flag that does not apply to this kind of input."""
        settings, described = self._settings, detect.DESCRIPTIONS[origin.format]
        if settings.split_input_file and origin.format in detect.MODELS:
            raise origin.refusal(f"--split-input-file cuts MLIR text, and this is {described}")
        if settings.verify_diagnostics and origin.format != detect.MLIR:
            raise origin.refusal(f"--verify-diagnostics reads comments in MLIR text, and this is {described}")
        formats = {origin.format, settings.format or origin.format}
        if settings.in_place and not settings.diff and len(formats) > 1 and formats & {*detect.MODELS}:
            raise origin.refusal(f"--in-place would replace {described} by another format; use --out-dir")
        keeps_format = bool(settings.in_place or settings.out_dir) and not settings.diff
        target = choose_target(
            origin, destination, settings.format, settings.choice, keeps_format=keeps_format
        )
        refuse_idle_choices(origin, settings.choice, target.format)
        return target

    @contextmanager
    def _phase(self, name: str, activity: str, *, is_shown: bool = True) -> Iterator[None]:
        line = self._status_line
        with (
            line.showing(activity) if line and is_shown else nullcontext(),
            self._timer.phase(name) if name else nullcontext(),
        ):
            yield

    def _run_to_text(self, origin: Input, target: Target) -> None:
        settings, self._original = self._settings, origin.text
        pieces: list[Input | Source] = [origin]
        if origin.format == detect.MLIR:
            pieces = [*split(origin.source())] if settings.split_input_file else [origin.source()]
        output: list[Iterable[str]] = []
        for index, piece in enumerate(pieces):
            output += [[f"{SPLIT_MARKER}\n"]] * bool(index)
            if program := self._piece(piece):
                with self._phase("Output", "Printing"):
                    output.append(program.print(settings.print_options))
        text: Iterable[str] = chain.from_iterable(output)
        # FileCheck still gets the good pieces of a test in which another piece fails.
        is_test = settings.split_input_file and settings.verify_diagnostics and not settings.diff
        if self._outcome.status != SUCCESS and not (is_test and is_stream(target.path)):
            return
        if settings.diff:
            from tfcall_opt.driver.diffs import unified_diff

            self._outcome.diff = unified_diff(origin.name, self._original, "".join(text))
            return
        if settings.in_place and origin.format == detect.MLIR:
            text = [result := "".join(text)]
            if result == origin.text:
                return
        with self._writing(target):
            write_text(target.path, text)
        self._finish([target.warning] if target.warning else [], SUCCESS)

    def _write_model(self, program: Program, target: Target) -> None:
        if self._outcome.status == SUCCESS:
            earlier = len(program.context.warnings)
            with self._writing(target):
                program.write(target, self._settings.print_options)
            self._finish([*program.context.warnings[earlier:], *filter(None, [target.warning])], SUCCESS)

    @contextmanager
    def _writing(self, target: Target) -> Iterator[None]:
        # What reads a pipe may well print on the same terminal.
        with self._phase("Output", f"Writing {target.path}", is_shown=not is_stream(target.path)):
            yield

    def _finish(self, diagnostics: list[Diagnostic], status: int) -> None:
        sys.stderr.write("".join([f"{diagnostic}\n" for diagnostic in diagnostics]))
        self._outcome.status = worst(self._outcome.status, status)

    def _piece(self, piece: Input | Source) -> Program | None:
        """The transformed module, if it is fit to be written."""
        diagnostics: list[Diagnostic] = []
        try:
            status = self._transform(piece, diagnostics)
        except OptError as error:
            diagnostics.append(error.diagnostic)
            status = FAILURE
        program = self._program if status == SUCCESS else None
        if self._settings.verify_diagnostics and isinstance(piece, Source):
            from tfcall_opt.driver.expectations import unmet_expectations

            diagnostics = unmet_expectations(piece, diagnostics)
            status = FAILURE if diagnostics else SUCCESS
        self._finish(diagnostics, status)
        return program

    def _transform(self, piece: Input | Source, diagnostics: list[Diagnostic]) -> int:
        settings, calls = self._settings, None
        with self._phase("Parser", f"Reading {piece.name}"):
            self._program = program = Program(piece, self._choice)
            if settings.diff and isinstance(piece, Input):
                self._original = "".join(program.print(settings.print_options))
        verifies_each = self._apply_reproducers(program, piece.name)
        if settings.watches_calls:
            from tfcall_opt.reports.calls import CallReport

            calls = CallReport(program.op, program.context)
        observers = observers_for(program, settings, self._timer, verifies_each)
        if self._status_line:
            observers.insert(0, self._status_line)
        try:
            with self._phase("", "Running"):
                findings = program.run(self._manager, observers, calls.log if calls else None)
        finally:
            diagnostics += program.context.warnings
        self._census = findings.simplified
        if calls is None:
            return SUCCESS
        from tfcall_opt.driver.reporting import make_reports

        calls.finish(program.op, program.context)
        made = make_reports(settings, self._manager, program, calls, findings, self._columns)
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
            self._manager, verifies_each = settings.manager(), verifies_each or is_asked
            if settings.pass_pipeline is None:
                self._manager.root.steps[:0] = stored.root.steps
            if settings.dump_pass_pipeline:
                print(pipeline_report(self._manager.root), file=sys.stderr)
        if path := settings.mlir_generate_reproducer:
            write_text(
                path, reproducer_text(program, self._manager.root, verifies_each, settings.print_options)
            )
        return verifies_each
