"""What to say about a file or folder that people take for a model, and that we cannot read."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from glob import escape, glob

from tfcall_opt.formats import detect
from tfcall_opt.ir.blob import Buffer
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.locations import NodeLocation

_FROM_LFS = "this is a Git LFS pointer, not the file that it stands for; `git lfs pull` fetches that"
_FROM_KERAS = 'to get a SavedModel, run keras.models.load_model(file).export("model") in Python'
_FROM_CHECKPOINT = (
    "give its graph, a .meta file or a GraphDef, with --checkpoint;"
    " or, to get a SavedModel, build the model in Python, restore the checkpoint,"
    ' and call tf.saved_model.save(model, "model")'
)
_FROM_TFLITE = "give the SavedModel that it was converted from, which tf.saved_model.save writes"
_ARCHIVE = "unpack it, and give the SavedModel's folder or the graph inside"
_TFLITE = f"this is a TFLite flatbuffer, which cannot be read; {_FROM_TFLITE}"
_CHECKPOINT = f"this is part of a checkpoint, which holds weights but no graph; {_FROM_CHECKPOINT}"
_BY_CONTENT = (
    (re.escape(detect.LFS_POINTER), _FROM_LFS),
    (rb"\x89HDF\r\n", f"this is an HDF5 file, as Keras writes; {_FROM_KERAS}"),
    (rb"(?s)PK\x03\x04.{26}(?:metadata|config)\.json", f"this is a Keras archive; {_FROM_KERAS}"),
    (rb"(?s).{4}TFL3", _TFLITE),
    (
        rb"\xff\xfe|\xfe\xff|(?:[\t-~]\0){4}|(?:\0[\t-~]){4}",
        "this looks like UTF-16; text must be UTF-8",
    ),
    (rb"(?i)\s*<(?:!doctype html|html)", "this is a web page; download the file itself, not its page"),
)
_BY_NAME = (
    (r"\.(?:keras|h5|hdf5)$", f"this is a Keras file; {_FROM_KERAS}"),
    (r"\.(?:tflite|lite)$", _TFLITE),
    (r"\.(?:ckpt|index|data-\d+-of-\d+)$|(?:^|/)checkpoint$", _CHECKPOINT),
    (r"\.onnx$", "this is an ONNX model; give the SavedModel or GraphDef that it was converted from"),
    (r"(?:^|/)(?:keras_metadata|fingerprint)\.pb$", "this is no graph; give the SavedModel's folder"),
)
_PACKED = rb"(?s)PK\x03\x04|\x1f\x8b|\xfd7zXZ|\x28\xb5\x2f\xfd|BZh\d1AY|.{257}ustar[\0 ]"
_MOST_NAMED = 3


def _refusal(name: str, message: str) -> OptError:
    return OptError(message, NodeLocation(name))


def refuse_foreign_file(name: str, data: Buffer, format: str) -> None:
    """Raise if what is about to be read as `format` is recognisably something else."""
    head = bytes(data[: detect.HEAD_SIZE])
    if not head and (format != detect.MLIR or detect.suffix_of(name) == ".mlirbc" or _by_name(name)):
        raise _refusal(name, "this file is empty, so the copy or export that made it did not finish")
    by_content = (message for pattern, message in _BY_CONTENT if re.match(pattern, head))
    if message := next(by_content, "") or _by_name(name) or _misplaced(data, format):
        raise _refusal(name, message)


def _by_name(name: str) -> str:
    return next((message for pattern, message in _BY_NAME if re.search(pattern, name.lower())), "")


def _misplaced(data: Buffer, format: str) -> str:
    if re.match(_PACKED, data):
        return f"this is an archive; {_ARCHIVE}"
    if format != detect.SAVED_MODEL and detect.starts_as_saved_model(data):
        return (
            "this is the protobuf of a SavedModel, which is read with the files around it:"
            f" it must be named {detect.SAVED_MODEL_FILES[not detect.is_binary(data)]}, in the model's folder"
        )
    if format == detect.MLIR and detect.starts_as_graphdef(data):
        return "this looks like a GraphDef; give --from=graphdef, or a name that ends in .pb or .pbtxt"
    if format == detect.MLIR and detect.is_bytecode(data):
        return "this is MLIR bytecode, not text"
    return ""


def refuse_foreign_folder(folder: str) -> None:
    """Raise unless `folder` is a SavedModel whose files have been fetched."""
    if not any(os.path.exists(os.path.join(folder, name)) for name in detect.SAVED_MODEL_FILES):
        raise _refusal(
            folder, f"this folder is no SavedModel, since it has no saved_model.pb; {_hint(folder)}"
        )
    for path in _matching(folder, "variables/*", "assets/*"):
        with suppress(OSError), open(path, "rb") as file:
            if file.read(len(detect.LFS_POINTER)) == detect.LFS_POINTER:
                raise _refusal(path, _FROM_LFS)


def _hint(folder: str) -> str:
    if inner := _matching(folder, "*/saved_model.pb*") or _matching(folder, "*/*/saved_model.pb*"):
        return f"did you mean {' or '.join([os.path.dirname(path) for path in inner[:_MOST_NAMED]])}?"
    if _matching(folder, "../saved_model.pb*"):
        return "did you mean the folder above it?"
    if graphs := _matching(folder, "*.meta", "*.pb", "*.pbtxt", "*.mlir", "*.mlirbc"):
        values = f", with --checkpoint={folder}" * bool(_matching(folder, "checkpoint"))
        return f"name a file in it, such as {graphs[0]}{values}"
    if _matching(folder, "*.keras", "*.h5"):
        return f"it holds a Keras file: {_FROM_KERAS}"
    if _matching(folder, "checkpoint", "*.index"):
        return f"it holds a checkpoint, which has weights but no graph: {_FROM_CHECKPOINT}"
    return "tf.saved_model.save(model, folder) or Keras's model.export(folder) writes one"


def _matching(folder: str, *patterns: str) -> list[str]:
    paths = [path for pattern in patterns for path in sorted(glob(os.path.join(escape(folder), pattern)))]
    return [path for path in paths if os.path.isfile(path)]
