"""One input from reading to writing, for both the command and the library."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from tfcall_opt.analysis.verify import verify
from tfcall_opt.dialects import new_context
from tfcall_opt.formats.detect import MLIR, MODELS
from tfcall_opt.formats.output.files import STANDARD_STREAM
from tfcall_opt.formats.reading import Input, read_module
from tfcall_opt.formats.tensorflow.choice import STATED_DEFAULTS, ModelChoice
from tfcall_opt.formats.writing import Target, text_pieces, write_module
from tfcall_opt.inline.decisions import DecisionLog
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.ir.source import Source
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.pipeline.findings import Findings
from tfcall_opt.pipeline.manager import Observer, PassManager, Run
from tfcall_opt.syntax.printer import PrintOptions

if TYPE_CHECKING:
    from tfcall_opt.interpreter.state.base import State
    from tfcall_opt.running.models import Tensors


def begins_by_lifting(manager: PassManager) -> bool:
    """Whether the first pass lifts every graph that it can, so that a reader need not build them."""
    first = next(iter(manager.root.steps), None)
    return isinstance(first, Pass) and first.begins_by_lifting()


class Program:
    """A module and its context. It is verified after reading and after a pipeline."""

    def __init__(self, origin: Input | Source, choice: ModelChoice) -> None:
        self.context = new_context()
        self.choice = choice
        # Variables and tables, from one call to the next.
        self._state: State | None = None
        self.op = read_module(origin, self.context, choice)
        verify(self.op, self.context)
        format = MLIR if isinstance(origin, Source) else origin.format
        if choice.edits or (format not in MODELS and (choice.signatures or choice.for_graphdef)):
            from tfcall_opt.formats.choosing import apply_choice

            apply_choice(self.op, self.context, choice, format)
            self.verify(self.op, "choosing its inputs and outputs")

    def run(
        self, manager: PassManager, observers: Sequence[Observer] = (), log: DecisionLog | None = None
    ) -> Findings:
        run = Run(self.context, manager.root, observers, log)
        if manager.root.steps:
            self._state = None
            run.steps(manager.root, self.op)
            # It is no copy of a GraphDef any more.
            self.op.attrs = self.op.attrs.without(STATED_DEFAULTS)
            if self.choice.cuts:
                from tfcall_opt.formats.choosing import finish_cut

                finish_cut(self.op, self.context, self.choice)
            self.verify(self.op, "the passes")
        return run.findings

    def verify(self, op: Operation, culprit: str) -> None:
        if op is self.op:
            self.context.forget_analyses()
        try:
            verify(op, self.context)
        except OptError as error:
            found = error.diagnostic
            note = Diagnostic("note", f"the input was valid; this fault comes from {culprit}")
            raise OptError(found.message, found.location, [*found.notes, note]) from None

    def call(self, request: Mapping[str, object], signature: str | None = None) -> Tensors:
        """Planned anew each time, since the module may have been edited."""
        from tfcall_opt.running.interpreted import InterpretedModel

        self.context.forget_analyses()
        model = InterpretedModel(self.op, self.context, self.choice, self._state)
        self._state = model.state
        return model.answer(request, signature)

    def print(self, options: PrintOptions, path: str = STANDARD_STREAM) -> Iterable[str]:
        """`path` is where the text will go."""
        return text_pieces(self.op, self.context, options, path)

    def write(
        self, target: Target, options: PrintOptions, signatures: tuple[str, ...] = ()
    ) -> list[Diagnostic]:
        """`signatures` narrows those that were read. Returns the warnings that writing added."""
        earlier = len(self.context.warnings)
        choice = self.choice._replace(signatures=signatures or self.choice.signatures)
        self.context.forget_analyses()
        write_module(self.op, self.context, target, choice, options)
        self.context.warnings += [target.warning] if target.warning else []
        return self.context.warnings[earlier:]
