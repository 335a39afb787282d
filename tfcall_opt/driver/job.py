"""What becomes of one input: it is written, compared or run. Diagnostics go to standard error."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from itertools import chain

from tfcall_opt.driver.instrumentation import Phases, statistics_report
from tfcall_opt.driver.outcome import Outcome
from tfcall_opt.driver.settings import FAILURE, SUCCESS, Settings
from tfcall_opt.driver.transforming import Transformer
from tfcall_opt.formats import detect
from tfcall_opt.formats.output.files import is_stream, write_text
from tfcall_opt.formats.reading import Input, open_input, refuse_idle_choices
from tfcall_opt.formats.tensorflow.choice import ModelChoice
from tfcall_opt.formats.text.sources import SPLIT_MARKER, split
from tfcall_opt.formats.writing import Target, choose_target
from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.ir.source import Source
from tfcall_opt.pipeline.manager import PassManager
from tfcall_opt.program import Program


class Job:
    def __init__(
        self, settings: Settings, manager: PassManager, columns: int | None, *, shows_progress: bool = False
    ) -> None:
        """`columns` is the width of standard error, if that is a terminal."""
        self._settings = settings
        self._columns = columns
        self._outcome = Outcome()
        self._phases = Phases(columns if shows_progress else None)
        self._transformer = Transformer(settings, manager, self._phases, self._outcome, columns)

    def run(self, path: str, destination: str) -> Outcome:
        settings, outcome = self._settings, self._outcome
        try:
            origin = open_input(path, settings.from_)
            if settings.run:
                self._answer(origin, settings.run, destination)
            elif settings.in_place_of_writing:
                from tfcall_opt.driver.describing import describe

                describe(settings, origin, self._transformer, outcome, destination)
            else:
                self._convert(origin, self._target(origin, destination))
        except OptError as error:
            outcome.tell([error.diagnostic], FAILURE)
        except MemoryError:
            outcome.tell([Diagnostic("error", f"ran out of memory on {path}")], FAILURE)
        if (census := self._transformer.findings.simplified) and self._columns and outcome.status == SUCCESS:
            from tfcall_opt.reports.terminal import print_census

            print_census(path, *census, self._columns)
        if settings.mlir_pass_statistics:
            print(statistics_report(self._transformer.manager.root), file=sys.stderr)
        if settings.mlir_timing:
            print(self._phases.timer.report(), file=sys.stderr)
        return outcome

    def _answer(self, origin: Input, request_path: str, destination: str) -> None:
        from tfcall_opt.running.tensor_files import read_request, write_answer

        choice = self._settings.choice
        refuse_idle_choices(origin, choice, None)
        request = read_request(request_path)
        if program := self._transformer.transformed(origin, choice._replace(for_graphdef=True)):
            with self._phases.of("Run", "Running the model"):
                answer = program.call(request)
            write_answer(destination, answer)

    def _target(self, origin: Input, destination: str) -> Target:
        """Raises for a flag that does not apply to this kind of input."""
        settings, described = self._settings, detect.DESCRIPTIONS[origin.format]
        if settings.split_input_file and origin.format in detect.MODELS:
            raise origin.refusal(f"--split-input-file cuts MLIR text, and this is {described}")
        if settings.verify_diagnostics and origin.format != detect.MLIR:
            raise origin.refusal(f"--verify-diagnostics reads comments in MLIR text, and this is {described}")
        formats = {origin.format, settings.format or origin.format}
        changes_kind = len(formats) > 1 and formats & {*detect.MODELS, detect.ONNX}
        if settings.in_place and not settings.diff and changes_kind:
            raise origin.refusal(f"--in-place would replace {described} by another format; use --out-dir")
        keeps_format = bool(settings.in_place or settings.out_dir) and not settings.diff
        choice = settings.choice_for(origin.format)
        target = choose_target(origin, destination, settings.format, choice, keeps_format=keeps_format)
        # These two may be meant for the other model.
        own = choice._replace(signatures=(), tags=()) if settings.check_against else choice
        refuse_idle_choices(origin, own, target.format)
        return target

    def _convert(self, origin: Input, target: Target) -> None:
        settings = self._settings
        holds_one = target.format == detect.GRAPHDEF
        if target.format == detect.ONNX or settings.checks:
            from tfcall_opt.passes.convert_tf_to_onnx import ConvertTfToOnnx

            if target.format == detect.ONNX:
                self._transformer.end_with(ConvertTfToOnnx)
            holds_one |= bool(self._transformer.passes_of(ConvertTfToOnnx))
        choice = settings.choice_for(origin.format)._replace(for_graphdef=holds_one)
        if settings.checks:
            from tfcall_opt.driver.checking import Check

            check = Check(settings, origin, choice, self._transformer, self._outcome)
            if program := self._transformer.transformed(origin, choice):
                with self._phases.of("Check", "Checking", is_shown=not is_stream(target.path)):
                    check.write(program, target)
        elif target.format == detect.MLIR:
            self._write_text(origin, choice, target)
        elif (program := self._transformer.transformed(origin, choice)) and self._outcome.status == SUCCESS:
            with self._writing(target):
                warnings = program.write(target, settings.print_options)
            self._outcome.tell(warnings)

    def _write_text(self, origin: Input, choice: ModelChoice, target: Target) -> None:
        settings, is_text = self._settings, origin.format == detect.MLIR
        pieces: list[Input | Source] = [*split(origin.source())] if settings.split_input_file else [origin]
        output: list[Iterable[str]] = []
        place = origin.name if settings.diff and is_text else target.path
        for index, piece in enumerate(pieces):
            output += [[f"{SPLIT_MARKER}\n"]] * bool(index)
            if program := self._transformer.transformed(piece, choice):
                with self._phases.of("Output", "Printing"):
                    output.append(program.print(settings.print_options, place))
        text: Iterable[str] = chain.from_iterable(output)
        # FileCheck still gets the good pieces of a test in which another piece fails.
        is_test = settings.split_input_file and settings.verify_diagnostics and not settings.diff
        if self._outcome.status != SUCCESS and not (is_test and is_stream(target.path)):
            return
        if settings.diff:
            from tfcall_opt.driver.diffs import unified_diff

            before = (
                origin.text if is_text else "".join(Program(origin, choice).print(settings.print_options))
            )
            self._outcome.diff = unified_diff(origin.name, before, "".join(text))
            return
        if settings.in_place and is_text:
            text = [result := "".join(text)]
            if result == origin.text:
                return
        with self._writing(target):
            write_text(target.path, text)
        self._outcome.tell([target.warning] if target.warning else [])

    def _writing(self, target: Target) -> AbstractContextManager[None]:
        # What reads a pipe may well print on the same terminal.
        return self._phases.of("Output", f"Writing {target.path}", is_shown=not is_stream(target.path))
