"""Opening an input, and choosing its reader. Each reader is imported when it is first needed."""

from __future__ import annotations

import os
import re

from tfcall_opt.formats import detect
from tfcall_opt.formats.output.files import STANDARD_STREAM, read_bytes
from tfcall_opt.formats.tensorflow.choice import ModelChoice
from tfcall_opt.formats.text.file_parser import parse_file
from tfcall_opt.formats.text.sources import as_source, reject_several_dumps
from tfcall_opt.ir.blob import Buffer
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.locations import NodeLocation
from tfcall_opt.ir.source import Source


class Input:
    def __init__(self, name: str, format: str, text: str = "", data: Buffer = b"") -> None:
        """`text` is MLIR as it was saved, and `data` is bytecode or a GraphDef."""
        self.name = name
        self.format = format
        self.text = text
        self.data = data

    @property
    def is_text_graph(self) -> bool:
        return self.format == detect.GRAPHDEF and not detect.is_binary(self.data)

    def source(self) -> Source:
        return as_source(self.text, self.name)

    def refusal(self, message: str) -> OptError:
        return OptError(message, NodeLocation(self.name))


def open_input(path: str, format: str | None = None) -> Input:
    """Without a `format`, the name and the first bytes tell."""
    if path != STANDARD_STREAM and os.path.isdir(path):
        return _open_folder(path, format)
    name, data = "<stdin>" if path == STANDARD_STREAM else path, read_bytes(path)
    if format == detect.SAVED_MODEL and os.path.basename(path) not in detect.SAVED_MODEL_FILES:
        raise OptError("a SavedModel is read from its folder, so give the folder's name", NodeLocation(name))
    if format in (None, detect.MLIR):
        found = detect.format_of_file(path, data)
        format = found if format is None or found == detect.BYTECODE else format
    assert format is not None
    is_plain = detect.starts_as_mlir(data) and not detect.is_binary(data)
    if not (is_plain if format == detect.MLIR else detect.is_bytecode(data)):
        from tfcall_opt.formats.foreign import refuse_foreign_file, refuse_foreign_folder

        refuse_foreign_file(name, data, format)
        if format == detect.SAVED_MODEL:
            refuse_foreign_folder(detect.model_folder(path))
    if format == detect.MLIR:
        return Input(name, format, text=str(data, "utf-8", "surrogateescape"))
    return Input(name, format, data=b"" if format == detect.SAVED_MODEL else data)


def _open_folder(path: str, format: str | None) -> Input:
    from tfcall_opt.formats.foreign import refuse_foreign_folder

    found = Input(path, detect.SAVED_MODEL)
    if format not in (None, detect.SAVED_MODEL):
        raise found.refusal(f"this is a folder, so it cannot be {detect.DESCRIPTIONS[format]}")
    for file in [os.path.join(path, name) for name in detect.SAVED_MODEL_FILES]:
        if os.path.isfile(file):
            inner = open_input(file)
            if inner.format != detect.SAVED_MODEL:
                described = detect.DESCRIPTIONS[inner.format]
                raise inner.refusal(f"this is {described}, not a SavedModel; give the file, not its folder")
            return found
    refuse_foreign_folder(path)
    return found


def read_module(origin: Input | Source, context: Context, choice: ModelChoice) -> Operation:
    """The outermost op, not yet verified."""
    if isinstance(origin, Input) and origin.format == detect.MLIR:
        origin = origin.source()
    if isinstance(origin, Source):
        reject_several_dumps(origin)
        return parse_file(origin, context, may_lift=choice.lifted)
    if origin.format == detect.BYTECODE:
        from tfcall_opt.formats.bytecode.reader import read_bytecode

        return read_bytecode(origin.data, origin.name, context)
    from tfcall_opt.formats.tensorflow.read.model import read_graphdef, read_saved_model

    if origin.format == detect.SAVED_MODEL:
        return read_saved_model(origin.name, context, choice)
    data = re.sub(rb"\r\n?", b"\n", origin.data) if origin.is_text_graph else origin.data
    return read_graphdef(data, origin.name, context, choice, is_text=origin.is_text_graph)


def refuse_idle_choices(origin: Input, choice: ModelChoice, result: str | None) -> None:
    """Raise for a choice that neither the reader nor the writer of format `result` would use."""
    described = detect.DESCRIPTIONS[origin.format]
    if origin.format != detect.GRAPHDEF:
        for flag, names in (("--inputs", choice.inputs), ("--outputs", choice.outputs)):
            if names:
                hint = "; choose with --signature" * (origin.format == detect.SAVED_MODEL)
                raise origin.refusal(f"{flag} names tensors of a GraphDef, and this is {described}{hint}")
    if choice.tags and detect.SAVED_MODEL not in (origin.format, result or detect.SAVED_MODEL):
        raise origin.refusal(f"--tags chooses a MetaGraph of a SavedModel, and this is {described}")
    is_exported = origin.format not in detect.MODELS and result in (None, *detect.MODELS)
    if origin.format != detect.SAVED_MODEL and choice.signatures and not is_exported:
        hint = "; choose with --inputs and --outputs" * (origin.format == detect.GRAPHDEF)
        raise origin.refusal(
            f"--signature chooses among those of a SavedModel, and this is {described}{hint}"
        )
