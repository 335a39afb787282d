"""`--check`: the result is written aside, read back and run, and only then put in its place."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from functools import partial

from tfcall_opt.driver.opening import open_original, open_result, read_back, scratch_folder
from tfcall_opt.driver.outcome import Outcome
from tfcall_opt.driver.settings import DIFFERS, Settings
from tfcall_opt.driver.transforming import Transformer
from tfcall_opt.formats import detect
from tfcall_opt.formats.output import files
from tfcall_opt.formats.output.folders import replacing_folder
from tfcall_opt.formats.reading import Input, open_input
from tfcall_opt.formats.tensorflow.choice import ModelChoice
from tfcall_opt.formats.writing import Target
from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.ir.locations import NodeLocation
from tfcall_opt.passes.convert_tf_to_onnx import ConvertTfToOnnx
from tfcall_opt.pipeline.base import Nest
from tfcall_opt.pipeline.findings import Findings
from tfcall_opt.pipeline.manager import Run
from tfcall_opt.program import Program
from tfcall_opt.running.carrying import CarryingModel
from tfcall_opt.running.comparing import Comparison, Standard, Trial
from tfcall_opt.running.models import Model
from tfcall_opt.running.tensor_files import read_request
from tfcall_opt.running.verdicts import check_json, summary

_MADE_UP_NOTE = Diagnostic(
    "note", "made-up requests may be further off than real ones; give your own with --check-with"
)


class _DiffersError(Exception):
    """It leaves the block that would put the result in its place."""


class Check:
    """Make it before the passes run, so that a bad request costs no wait."""

    def __init__(
        self,
        settings: Settings,
        origin: Input,
        choice: ModelChoice,
        transformer: Transformer,
        outcome: Outcome,
    ) -> None:
        self._settings = settings
        self._origin = origin
        self._choice = choice
        self._transformer = transformer
        self._outcome = outcome
        self._requests = {path: read_request(path) for path in settings.check_with}
        self._other = open_input(settings.check_against) if settings.check_against else None

    @property
    def _turned(self) -> list[str]:
        """The inputs and outputs that have their channels first once they are converted."""
        return [name for step in self._transformer.passes_of(ConvertTfToOnnx) for name in step.channels_first]

    def write(self, program: Program, target: Target) -> None:
        with suppress(_DiffersError):
            if target.path == os.devnull and not self._settings.format:
                self._judge(program, None, target.path)
                return
            write = partial(program.write, options=self._settings.print_options)
            with _staging(target, write) as staged:
                warnings = write(staged)
                self._judge(program, staged, target.path)
            self._outcome.tell(warnings)

    def _judge(self, program: Program, staged: Target | None, name: str) -> None:
        findings, place = self._transformer.findings, NodeLocation(self._origin.name)
        standard = Standard(self._settings.check_tolerance, findings.is_lossy, findings.drops_checks)
        try:
            trial, comparison = self._compare(program, staged, standard)
        except OptError as error:
            found = _moved(error.diagnostic, staged, name)
            where = found.location if found.location.place else place
            notes = [_moved(note, staged, name) for note in found.notes]
            raise OptError(f"cannot check the result: {found.message}", where, notes) from None
        culprit, blame = self._blame(trial, staged) if comparison.difference else (None, "")
        for report in self._outcome.reports:
            report["checks"] = [
                check_json(self._origin.name, comparison, culprit, is_lossy=standard.is_lossy)
            ]
        if not comparison.difference:
            self._outcome.tell([summary(comparison, place, is_lossy=standard.is_lossy)])
            return
        message = f"the result differs from {self._other.name if self._other else 'the input'}"
        notes = [_moved(note, staged, name) for note in comparison.notes] + [
            Diagnostic("note", blame)
        ] * bool(blame)
        notes += [_MADE_UP_NOTE] * (standard.is_lossy and not self._requests)
        self._outcome.tell(
            [Diagnostic("error", f"{message}: {comparison.difference}", place, notes)], DIFFERS
        )
        raise _DiffersError

    def _compare(
        self, program: Program, staged: Target | None, standard: Standard
    ) -> tuple[Trial, Comparison]:
        result = read_back(staged, program, self._turned) if staged else open_result(program, self._turned)
        result = _holding_state(result, self._transformer.findings)
        if self._other:
            is_single = self._choice.for_graphdef or result.is_graph
            choice = self._settings.choice_for(self._other.format)
            original = open_original(self._other, choice._replace(for_graphdef=is_single), result)
            is_untouched = not staged and not self._transformer.manager.root.steps
            if is_untouched and self._origin.format == detect.GRAPHDEF:
                # An output of a GraphDef that another node uses is found only by its name.
                with suppress(OptError):
                    result = open_original(self._origin, self._choice, original)
        else:
            original = open_original(self._origin, self._choice, None)
        trial = Trial(original, self._requests, standard)
        return trial, trial.judge(result)

    def _blame(self, trial: Trial, staged: Target | None) -> tuple[str | None, str]:
        """Runs the pipeline again, one pass at a time. Gives the pass, and what to say."""
        root = self._transformer.manager.root
        if not root.steps and not staged:
            return None, ""
        with suppress(OptError):
            program = Program(self._origin, self._choice)
            if trial.judge(open_result(program)).difference:
                return None, "it differs as soon as it is read, before any pass"
            run = Run(program.context, root)
            for step, nest in _single_passes(root):
                run.steps(nest, program.op)
                if trial.judge(_holding_state(open_result(program, self._turned), run.findings)).difference:
                    return step, f"the first pass after which it differs is --{step}"
            if staged:
                return None, f"it is the same until it is written as {detect.DESCRIPTIONS[staged.format]}"
        return None, ""


def _holding_state(model: Model, findings: Findings) -> Model:
    return CarryingModel(model, findings.carried) if findings.carried else model


def _moved(found: Diagnostic, staged: Target | None, name: str) -> Diagnostic:
    """The user knows nothing of the folder in which a SavedModel waits."""
    place = found.location.place
    if staged and isinstance(place, NodeLocation) and place.file.startswith(staged.path):
        place = NodeLocation(name, place.node, place.function)
        return Diagnostic(found.severity, found.message, place, found.notes)
    return found


def _single_passes(nest: Nest) -> Iterator[tuple[str, Nest]]:
    """The name of each pass, and a pipeline of it alone."""
    for step in nest.steps:
        inner = _single_passes(step) if isinstance(step, Nest) else [(step.name, step)]
        yield from [(name, Nest(nest.anchor, [alone])) for name, alone in inner]


@contextmanager
def _staging(target: Target, write: Callable[[Target], object]) -> Iterator[Target]:
    """Gives a target elsewhere. What is written there takes the place of `target` if all goes well."""
    staged = copy(target)
    if target.format == detect.SAVED_MODEL:
        with replacing_folder(target.path) as staged.path:
            yield staged
        return
    with scratch_folder() as folder:
        staged.path = os.path.join(folder, "result")
        yield staged
        if len(os.listdir(folder)) == 1:
            files.write_bytes(target.path, [files.read_bytes(staged.path)])
        else:
            # Only its writer can replace an ONNX model and its external data as one.
            write(target)
