"""The library's interface: read a module, run passes on it, print it."""

from __future__ import annotations

from collections.abc import Iterable

from tfcall_opt.formats.text.printer import PrintOptions
from tfcall_opt.formats.text.sources import as_source
from tfcall_opt.ir.core import Operation
from tfcall_opt.passes import new_registry
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.pipeline.manager import PassManager
from tfcall_opt.pipeline.text import parse_pipeline
from tfcall_opt.program import Program


class Module:
    """Verified IR. Get one from `parse`."""

    def __init__(self, program: Program) -> None:
        self._program = program

    @property
    def op(self) -> Operation:
        """The outermost operation."""
        return self._program.op

    @property
    def warnings(self) -> list[str]:
        return [str(warning) for warning in self._program.context.warnings]

    def run(self, pipeline: str, *, passes: Iterable[type[Pass]] = ()) -> None:
        """Run a pipeline, such as `inline,symbol-dce`, in place. It may name the given `passes` too.

        After an `OptError` from a pass, the module is half transformed: parse it again.
        """
        registry = new_registry()
        registry.add(passes)
        self._program.run(PassManager(registry, parse_pipeline(pipeline)))

    def print(
        self,
        *,
        generic: bool = False,
        debuginfo: bool = False,
        local_scope: bool = False,
        elide_above: int | None = None,
    ) -> str:
        """The text that the command would write. Each option is one of its `--mlir-...` flags."""
        return "".join(self._program.print(PrintOptions(generic, debuginfo, local_scope, elide_above)))

    def __str__(self) -> str:
        return self.print()


def parse(text: str, name: str = "<input>") -> Module:
    """Read and verify MLIR text. `name` is the file name that diagnostics and locations show."""
    return Module(Program(as_source(text, name)))


def optimize(text: str, pipeline: str) -> str:
    """Read MLIR text, run a pipeline such as `inline,symbol-dce`, and print the result."""
    module = parse(text)
    module.run(pipeline)
    return module.print()
