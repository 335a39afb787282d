"""The library's interface: read a module or a model, run passes on it, print or save it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from tfcall_opt.formats.detect import FORMATS, MLIR, MODELS, ONNX, RESULT_FORMATS
from tfcall_opt.formats.reading import Input, open_input, refuse_idle_choices
from tfcall_opt.formats.tensorflow.choice import UNTAGGED, ModelChoice
from tfcall_opt.formats.writing import choose_target
from tfcall_opt.ir.attributes import StringAttr as StringAttr
from tfcall_opt.ir.builder import Builder as Builder
from tfcall_opt.ir.core import Operation as Operation
from tfcall_opt.ir.diagnostics import OptError as OptError
from tfcall_opt.ir.locations import SourceLocation
from tfcall_opt.ir.source import Source
from tfcall_opt.ir.spelling import to_bytes
from tfcall_opt.passes import new_registry
from tfcall_opt.pipeline.base import Pass as Pass
from tfcall_opt.pipeline.base import option as option
from tfcall_opt.pipeline.manager import PassManager
from tfcall_opt.pipeline.text import parse_pipeline
from tfcall_opt.program import Program, begins_by_lifting
from tfcall_opt.syntax.printer import PrintOptions

if TYPE_CHECKING:
    import numpy

# Several names, or one text of them with commas between, as on the command line.
Names = str | Iterable[str]


class Module:
    """Verified IR. Get one from `load` or `parse`."""

    def __init__(self, origin: Input, choice: ModelChoice) -> None:
        self._origin = Input(origin.name, origin.format)
        self._program = Program(origin, choice)

    @property
    def op(self) -> Operation:
        """The outermost operation."""
        return self._program.op

    @property
    def warnings(self) -> list[str]:
        return [str(warning) for warning in self._program.context.warnings]

    def run(self, pipeline: str, *, passes: Iterable[type[Pass]] = ()) -> None:
        """Run a pipeline, such as `inline,symbol-dce`, in place. It may name the given `passes` too.

        After an `OptError` from a pass, the module is half transformed: read it again.
        """
        self._program.run(_manager(pipeline, passes))

    def call(
        self, inputs: Mapping[str, object], signature: str | None = None
    ) -> dict[str, numpy.ndarray[Any, Any]]:
        """The outputs for these inputs, both by name. Variables and tables last until `run` is next called.

        The default signature is `serving_default`, or the only one.
        """
        if not isinstance(inputs, Mapping):
            raise TypeError(f"the inputs are a dict of arrays by name, not a {type(inputs).__name__}")
        return self._program.call(inputs, signature)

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

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        emit: str | None = None,
        signature: Names = (),
        generic: bool = False,
        debuginfo: bool = False,
        local_scope: bool = False,
        elide_above: int | None = None,
    ) -> None:
        """Write what the command would with `-o path` and `--emit`. A failure leaves `path` as it was."""
        target = choose_target(
            self._origin, _file_name(path), _format(emit, RESULT_FORMATS), self._program.choice
        )
        if signature and target.format not in (*MODELS, ONNX):
            raise OptError(f"a signature is chosen for a model, and {target.path} would be MLIR")
        self._program.verify(self.op, "changes made through Module.op")
        options = PrintOptions(generic, debuginfo, local_scope, elide_above)
        self._program.write(target, options, _names(signature))

    def __str__(self) -> str:
        return self.print()


def load(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    tags: Names = (),
    signature: Names = (),
    inputs: Names = (),
    outputs: Names = (),
    set_input: Mapping[str, object] | None = None,
    rename: Mapping[str, str] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Module:
    """Read and verify a model or MLIR. `format` is `--from`; the rest are named as their flags.

    A value in `set_input` is an array, a Python value, or the `pathlib.Path` of a .npy file.
    """
    origin = open_input(_file_name(path), _format(format, FORMATS))
    choice = ModelChoice(
        _names(tags, keeps_empty=True),
        _names(signature),
        _names(inputs),
        _names(outputs),
        constants=tuple((set_input or {}).items()),
        renames=tuple([(old, _encodable(new, "<name>")) for old, new in (rename or {}).items()]),
        checkpoint=None if checkpoint is None else _file_name(checkpoint),
    )
    refuse_idle_choices(origin, choice, None)
    return Module(origin, choice)


def parse(text: str, name: str = "<input>") -> Module:
    """Read and verify MLIR text. `name` is the file name that diagnostics and locations show."""
    return Module(Input(_encodable(name, "<name>"), MLIR, _encodable(text, name)), ModelChoice())


def optimize(text: str, pipeline: str) -> str:
    """Read MLIR text, run a pipeline such as `inline,symbol-dce`, and print the result."""
    manager, origin = _manager(pipeline, ()), Input("<input>", MLIR, _encodable(text, "<input>"))
    program = Program(origin, ModelChoice(lifted=begins_by_lifting(manager)))
    program.run(manager)
    return "".join(program.print(PrintOptions()))


def _manager(pipeline: str, passes: Iterable[type[Pass]]) -> PassManager:
    registry = new_registry()
    registry.add(passes)
    return PassManager(registry, parse_pipeline(_encodable(pipeline, "<pipeline>")))


def _encodable(text: str, name: str) -> str:
    """Surrogates that stand for stray bytes are fine; no file could hold any other."""
    try:
        if not text.isascii():
            to_bytes(text)
    except UnicodeEncodeError as error:
        message = f"U+{ord(text[error.start]):04X} is a lone surrogate, which UTF-8 cannot hold"
        raise OptError(
            message, SourceLocation(Source(text[: error.start] + "?", name), error.start)
        ) from None
    return text


def _file_name(path: str | os.PathLike[str]) -> str:
    """Unlike on the command line, `-` is a file."""
    name = _encodable(os.fspath(path), "<path>")
    if not name or "\0" in name:
        raise OptError(f"{name!r} is not the name of a file")
    return os.path.join(os.curdir, name) if name == "-" else name


def _format(name: str | None, known: tuple[str, ...]) -> str | None:
    if name is not None and name not in known:
        raise OptError(f"a format is one of {', '.join(known)}, not {name!r}")
    return name


def _names(given: Names, *, keeps_empty: bool = False) -> tuple[str, ...]:
    """With `keeps_empty`, `[""]` stays as it is: it chooses the MetaGraph without tags."""
    names = [name.strip() for name in given.split(",")] if isinstance(given, str) else [*given]
    if keeps_empty and not isinstance(given, str) and names == [UNTAGGED]:
        return (UNTAGGED,)
    return tuple([_encodable(name, "<name>") for name in names if name])
