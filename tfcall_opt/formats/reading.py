"""Opening an input, and choosing its reader. Each reader is imported when it is first needed."""

from __future__ import annotations

import os
import re

from tfcall_opt.formats import detect
from tfcall_opt.formats.output.files import STANDARD_STREAM, read_bytes, reporting
from tfcall_opt.formats.tensorflow.asset_folder import note_input
from tfcall_opt.formats.tensorflow.choice import ModelChoice
from tfcall_opt.formats.text.file_parser import parse_file
from tfcall_opt.formats.text.sources import as_source, reject_several_dumps
from tfcall_opt.ir.blob import Buffer
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.ir.locations import NodeLocation
from tfcall_opt.ir.source import Source


class Input:
    def __init__(self, name: str, format: str, text: str = "", data: Buffer = b"") -> None:
        """`text` is MLIR as it was saved, and `data` is bytecode or a GraphDef."""
        self.name = name
        self.format = format
        self.text = text
        self.data = data
        # On what was taken, where the path that was given left a choice.
        self.remark: Diagnostic | None = None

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
    if format is None and path != STANDARD_STREAM and (checkpoint := _open_checkpoint(path)):
        return checkpoint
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
    if format is None and (checkpoint := _open_checkpoint(path)):
        return checkpoint
    if version := _highest_version(path):
        found = _open_folder(os.path.join(path, version), detect.SAVED_MODEL)
        found.remark = found.remark or Diagnostic(
            "remark", f"reading version {version}, the highest", NodeLocation(path)
        )
        return found
    refuse_foreign_folder(path)
    return found


def _highest_version(folder: str) -> str | None:
    """TensorFlow Serving takes that one of the folders that are named by a number."""
    with reporting("read", folder):
        numbered = [entry.name for entry in os.scandir(folder) if entry.is_dir() and entry.name.isdecimal()]
    return max(sorted(numbered), key=int, default=None)


def _open_checkpoint(path: str) -> Input | None:
    """By its .meta file, which holds the graph."""
    is_part = re.search(r"\.(?:meta|index|data-\d+-of-\d+)$|(?:^|[/\\])checkpoint$", path)
    is_prefix = not os.path.lexists(path) and os.path.isfile(f"{path}.meta")
    if not (is_part or os.path.isfile(os.path.join(path, "checkpoint")) or is_prefix):
        return None
    from tfcall_opt.formats.foreign import refuse_foreign_file
    from tfcall_opt.formats.tensorflow.checkpoint.finding import META, checkpoint_prefix

    name = path if path.endswith(META) else checkpoint_prefix(path) + META
    if not os.path.isfile(name):
        return None
    refuse_foreign_file(name, data := read_bytes(name), detect.CHECKPOINT)
    return Input(name, detect.CHECKPOINT, data=data)


def read_module(origin: Input | Source, context: Context, choice: ModelChoice) -> Operation:
    """The outermost op, not yet verified. `apply_choice` does the rest of what was chosen."""
    if isinstance(origin, Input) and origin.format in detect.MODELS:
        context.warnings += filter(None, [origin.remark])
        return _read_model(origin, context, choice)
    if isinstance(origin, Input) and origin.format == detect.BYTECODE:
        from tfcall_opt.formats.bytecode.reader import read_bytecode

        root = read_bytecode(origin.data, origin.name, context)
    else:
        source = origin if isinstance(origin, Source) else origin.source()
        reject_several_dumps(source)
        root = parse_file(source, context, may_lift=choice.lifted and not choice.cuts)
    note_input(root, context, origin.name)
    return root


def _read_model(origin: Input, context: Context, choice: ModelChoice) -> Operation:
    from tfcall_opt.formats.tensorflow.checkpoint.finding import checkpoint_prefix
    from tfcall_opt.formats.tensorflow.read.model import read_checkpoint, read_graphdef, read_saved_model

    choice = choice._replace(checkpoint=choice.checkpoint and checkpoint_prefix(choice.checkpoint))
    if origin.format == detect.SAVED_MODEL:
        return read_saved_model(origin.name, context, choice)
    is_text = not detect.is_binary(origin.data)
    data = re.sub(rb"\r\n?", b"\n", origin.data) if is_text else origin.data
    read = read_graphdef if origin.format == detect.GRAPHDEF else read_checkpoint
    return read(data, origin.name, context, choice, is_text=is_text)


def refuse_idle_choices(origin: Input, choice: ModelChoice, result: str | None) -> None:
    """Raise for a choice that neither the reader nor the writer of format `result` would use."""
    described = detect.DESCRIPTIONS[origin.format]
    if choice.checkpoint and origin.format not in detect.MODELS:
        raise origin.refusal(f"--checkpoint gives values to a TensorFlow graph, and this is {described}")
    if choice.tags and detect.SAVED_MODEL not in (origin.format, result or detect.SAVED_MODEL):
        raise origin.refusal(f"--tags chooses a MetaGraph of a SavedModel, and this is {described}")
    is_exported = origin.format not in detect.MODELS and result in (None, *detect.MODELS, detect.ONNX)
    if origin.format not in (detect.SAVED_MODEL, detect.CHECKPOINT) and choice.signatures and not is_exported:
        hint = "; choose with --inputs and --outputs" * (origin.format == detect.GRAPHDEF)
        raise origin.refusal(
            f"--signature chooses among those of a SavedModel, and this is {described}{hint}"
        )
