"""The formats, and telling them apart by a file's name and first bytes."""

from __future__ import annotations

import os
import re

from tfcall_opt.ir.blob import Buffer

MLIR, BYTECODE, SAVED_MODEL, GRAPHDEF = FORMATS = "mlir", "bytecode", "saved-model", "graphdef"
# It is written, and not read.
ONNX = "onnx"
RESULT_FORMATS = *FORMATS, ONNX
# Only read, and known by its name.
CHECKPOINT = "checkpoint"
MODELS = SAVED_MODEL, GRAPHDEF, CHECKPOINT
DESCRIPTIONS = {
    MLIR: "MLIR text",
    BYTECODE: "MLIR bytecode",
    SAVED_MODEL: "a SavedModel",
    GRAPHDEF: "a GraphDef",
    ONNX: "an ONNX model",
    CHECKPOINT: "a TensorFlow 1 checkpoint",
}
# The first is for names that we make up.
SUFFIXES = {
    MLIR: (".mlir",),
    BYTECODE: (".mlirbc",),
    SAVED_MODEL: ("",),
    GRAPHDEF: (".pb", ".pbtxt"),
    ONNX: (".onnx",),
}
SAVED_MODEL_FILES = "saved_model.pb", "saved_model.pbtxt"
HEAD_SIZE = 4096
LFS_POINTER = b"version https://git-lfs"
# Of the models, arrays and archives that other programs write.
FOREIGN_SUFFIXES = (
    *(".tflite", ".lite", ".h5", ".hdf5", ".keras", ".ckpt", ".meta"),
    *(".pt", ".pth", ".safetensors", ".gguf", ".mlmodel", ".mlpackage", ".engine", ".ort"),
    *(".plan", ".trt", ".vmfb", ".caffemodel", ".pkl", ".npy", ".npz", ".zip", ".tar", ".gz", ".tgz"),
)

_BYTECODE_MAGIC = b"ML\xefR"
_BLANK = rb"(?:\xef\xbb\xbf)?\s*+"
_MLIR_START = _BLANK + rb'(?://|\{-#|(?:module|func)\b|%\w|[#!][\w.$-]+\s*=|"?\w+\.\w)'
_COMMENTS = rb"(?:#[^\r\n]*+\s*+)*+"
_TEXT_GRAPHDEF = _BLANK + _COMMENTS + rb"(?:node|library|versions?|debug_info)\s*[:{<]"
_TEXT_SAVED_MODEL = _BLANK + _COMMENTS + rb"(?:saved_model_schema_version|meta_graphs)\s*[:{<]"
# Field 1 is a SavedModel's version, and a GraphDef's nodes.
_BINARY_SAVED_MODEL = b"\x08\x01\x12"


def suffix_of(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def is_binary(data: Buffer) -> bool:
    """A protobuf has a control character, the tag of a field, soon after its start."""
    return not {*range(1, 9), 0x12, 0x1A}.isdisjoint(data[:HEAD_SIZE])


def is_bytecode(data: Buffer) -> bool:
    return data[: len(_BYTECODE_MAGIC)] == _BYTECODE_MAGIC


def starts_as_mlir(data: Buffer) -> bool:
    return bool(re.match(_MLIR_START, data))


def starts_as_graphdef(data: Buffer) -> bool:
    return data[:1] in (b"\n", b"\x12", b'"') if is_binary(data) else bool(re.match(_TEXT_GRAPHDEF, data))


def starts_as_saved_model(data: Buffer) -> bool:
    return data[: len(_BINARY_SAVED_MODEL)] == _BINARY_SAVED_MODEL or bool(re.match(_TEXT_SAVED_MODEL, data))


def format_of_file(path: str, data: Buffer) -> str:
    """The name tells a model from MLIR, but MLIR text under a model's name is still MLIR."""
    if is_bytecode(data):
        return BYTECODE
    if suffix_of(path) not in SUFFIXES[GRAPHDEF]:
        return MLIR
    # A binary SavedModel may open with field 2, as a GraphDef with only functions does.
    is_graph = starts_as_graphdef(data) and data[:1] != b"\x12"
    if not (is_graph or is_binary(data) or starts_as_saved_model(data)) and starts_as_mlir(data):
        return MLIR
    return SAVED_MODEL if os.path.basename(path) in SAVED_MODEL_FILES and not is_graph else GRAPHDEF


def model_folder(path: str) -> str:
    """A SavedModel is named by its folder, or by the protobuf in it."""
    folder, name = os.path.split(path)
    return (folder or os.curdir) if name in SAVED_MODEL_FILES and not os.path.isdir(path) else path
