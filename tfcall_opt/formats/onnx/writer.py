"""Writing an ONNX file. Each large weight goes from where it lies straight to the file."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

from tfcall_opt.dialects.onnx.library import Message, library, tensor_header
from tfcall_opt.dialects.onnx.ops import opset_of
from tfcall_opt.formats.onnx.graphs import Model, byte_count, model_of
from tfcall_opt.formats.output import files
from tfcall_opt.formats.output.cleanup import ending_with
from tfcall_opt.ir.blob import Blob, Buffer
from tfcall_opt.ir.cloning import clone_op
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.lowering.onnx.converting import convert_to_onnx
from tfcall_opt.lowering.onnx.tables import Vocabulary
from tfcall_opt.pipeline.findings import Findings

# No protobuf may be larger.
MOST_BYTES = (1 << 31) - 1
DATA_SUFFIX = ".data"
# External weights start at a page, so that a runtime can map them.
_PAGE = 4096


def write_onnx(
    module: Operation, context: Context, signatures: Sequence[str], path: str, vocabulary: Vocabulary
) -> None:
    """A module that is not converted yet stays as it is."""
    is_converted = opset_of(module) is not None
    model = model_of(module if is_converted else _converted_copy(module, context, signatures, vocabulary))
    for weight in model.weights.values():
        if isinstance(weight.content, Blob):
            weight.content.check()
    parts = _parts(model)
    if sum(map(_length, parts)) <= MOST_BYTES:
        files.write_bytes(path, map(_bytes, parts))
    elif files.is_stream(path):
        raise OptError("an ONNX model of more than 2 GB is two files, so it needs a file's name with -o")
    else:
        _write_with_data(model, os.path.realpath(path))


def _converted_copy(
    module: Operation, context: Context, signatures: Sequence[str], vocabulary: Vocabulary
) -> Operation:
    copy, findings = clone_op(module), Findings()
    context.adopt(copy)
    convert_to_onnx(copy, context, findings, vocabulary, signatures=signatures)
    context.warnings += findings.remarks
    return copy


def _length(part: bytes | DenseAttr) -> int:
    return len(part) if isinstance(part, bytes) else byte_count(part)


def _bytes(part: bytes | DenseAttr) -> Buffer:
    if isinstance(part, bytes):
        return part
    return bytes(part.data) * (part.type.size or 0) if part.is_splat else part.data


def _opening(message: Message, field: str, length: int) -> bytes:
    """What comes before the bytes of a field. A message with one integer spells the length for us."""
    tag = message.DESCRIPTOR.fields_by_name[field].number << 3 | 2
    spelled: bytes = library().OperatorSetIdProto(version=length).SerializeToString()
    return bytes([tag]) + spelled[1:]


def _parts(model: Model) -> list[bytes | DenseAttr]:
    """The weights follow the other fields of the graph, which follows the other fields of the model."""
    weights: list[bytes | DenseAttr] = []
    for name, weight in model.weights.items():
        tensor, size = tensor_header(weight.type, name), byte_count(weight)
        header = tensor.SerializeToString() + _opening(tensor, "raw_data", size)
        weights += [_opening(model.message.graph, "initializer", len(header) + size) + header, weight]
    graph, rest = model.message.graph.SerializeToString(), library().ModelProto()
    rest.CopyFrom(model.message)
    rest.ClearField("graph")
    opening = _opening(rest, "graph", len(graph) + sum(map(_length, weights)))
    return [rest.SerializeToString(), opening, graph, *weights]


def _write_with_data(model: Model, path: str) -> None:
    """The old data makes way once both new files are written, and comes back unless the model follows."""
    data_path, folder = path + DATA_SUFFIX, os.path.dirname(path)
    files.check_file_target(data_path)
    data = _externalized(model, os.path.basename(data_path))
    if model.message.ByteSize() > MOST_BYTES:
        raise OptError("the ONNX model has more than 2 GB besides its weights")
    new, old, earlier, had_data = (
        files.scratch_in(folder),
        files.scratch_in(folder),
        _stamp(path),
        os.path.lexists(data_path),
    )

    def swap() -> Iterator[bytes]:
        if had_data:
            files.copy_access(data_path, new)
            os.replace(data_path, old)
        os.replace(new, data_path)
        yield b""

    def settle() -> None:
        if _stamp(path) == earlier and os.path.lexists(old):
            os.replace(old, data_path)
        strays = [new, old, *[data_path] * (_stamp(path) == earlier and not had_data)]
        for stray in strays:
            with suppress(FileNotFoundError):
                os.remove(stray)

    with files.reporting("write", data_path), ending_with(settle):
        with open(new, "xb") as file:
            file.writelines(map(_bytes, data))
            file.flush()
            os.fsync(file.fileno())
        files.write_bytes(path, chain([model.message.SerializeToString()], swap()))


def _stamp(path: str) -> tuple[int, int] | None:
    status = os.stat(path) if os.path.exists(path) else None
    return status and (status.st_ino, status.st_mtime_ns)


def _externalized(model: Model, location: str) -> list[bytes | DenseAttr]:
    """Tells the model where its weights are, and gives what that file holds."""
    parts: list[bytes | DenseAttr] = []
    offset = 0
    for name, weight in model.weights.items():
        tensor, gap = tensor_header(weight.type, name), -offset % _PAGE
        tensor.data_location = tensor.EXTERNAL
        for key, value in (("location", location), ("offset", offset + gap), ("length", byte_count(weight))):
            tensor.external_data.add(key=key, value=str(value))
        model.message.graph.initializer.append(tensor)
        parts += [bytes(gap), weight]
        offset += gap + byte_count(weight)
    return parts
