"""One input from reading to printing, for both the command and the library."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain

from tfcall_opt.analysis.verify import verify
from tfcall_opt.dialects import new_context
from tfcall_opt.formats.text.file_parser import parse_file
from tfcall_opt.formats.text.printer import PrintOptions, print_file
from tfcall_opt.formats.text.sources import explain_unreadable, reject_several_dumps
from tfcall_opt.inline.decisions import DecisionLog
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.ir.source import Source
from tfcall_opt.pipeline.manager import Observer, PassManager, Run


class Program:
    """A module and its context. It is verified after reading and after a pipeline."""

    def __init__(self, source: Source) -> None:
        self.context = new_context()
        reject_several_dumps(source)
        try:
            self.op = parse_file(source, self.context)
        except OptError as error:
            raise explain_unreadable(source, error) from None
        verify(self.op, self.context)

    def run(
        self, manager: PassManager, observers: Sequence[Observer] = (), log: DecisionLog | None = None
    ) -> None:
        if manager.root.steps:
            Run(self.context, observers, log).steps(manager.root, self.op)
            self.verify(self.op, "the passes")

    def verify(self, op: Operation, culprit: str) -> None:
        if op is self.op:
            self.context.forget_analyses()
        try:
            verify(op, self.context)
        except OptError as error:
            found = error.diagnostic
            note = Diagnostic("note", f"the input was valid; this fault comes from {culprit}")
            raise OptError(found.message, found.location, [*found.notes, note]) from None

    def print(self, options: PrintOptions) -> Iterable[str]:
        return chain(print_file(self.op, self.context, options), "\n")
