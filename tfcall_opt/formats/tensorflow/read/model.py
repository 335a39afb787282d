"""Reading SavedModels, GraphDefs and training checkpoints. The caller verifies the module."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tfcall_opt.formats.tensorflow.checkpoint.bundle import map_file
from tfcall_opt.formats.tensorflow.choice import ModelChoice
from tfcall_opt.formats.tensorflow.proto.schema import (
    GraphDef,
    Message,
    MetaGraphDef,
    SavedModel,
    parse_binary,
    parse_text,
)
from tfcall_opt.formats.tensorflow.proto.streaming import without_weights
from tfcall_opt.formats.tensorflow.read.graphdef_reader import import_graphdef
from tfcall_opt.formats.tensorflow.read.noted_shapes import has_impossible_shape
from tfcall_opt.formats.tensorflow.read.saved_model_reader import import_saved_model, import_training_graph
from tfcall_opt.ir.blob import Buffer
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.locations import NodeLocation

# A smaller protobuf is parsed sooner than it is searched for weights.
HEAVY_BYTES = 1 << 24


def read_saved_model(path: str, context: Context, choice: ModelChoice) -> Operation:
    """`path` is the folder, or its saved_model.pb or saved_model.pbtxt."""
    return _with_sound_shapes(
        lambda trusts: import_saved_model(
            *_open_saved_model(path, choice), context, choice, trusts_shapes=trusts
        )
    )


def _with_sound_shapes(read: Callable[[bool], Operation]) -> Operation:
    """`read` is told whether to believe the shapes that are noted. It uses up the protobuf that it parses."""
    module = read(True)
    return read(False) if has_impossible_shape(module) else module


def tag_sets(path: str) -> list[str]:
    """Of each MetaGraph of a SavedModel, as `--tags` spells them."""
    return [
        ",".join(graph.meta_info_def.tags)
        for graph in _open_saved_model(path, ModelChoice(only_to_look=True))[0].meta_graphs
    ]


def _open_saved_model(path: str, choice: ModelChoice) -> tuple[Message, str]:
    files = [os.path.join(path, name) for name in ("saved_model.pb", "saved_model.pbtxt")]
    file = next(filter(os.path.lexists, files), None) if os.path.isdir(path) else path
    if file is None:
        raise OptError("this folder is not a SavedModel: it has no saved_model.pb", NodeLocation(path))
    return _parse(SavedModel, map_file(file), file, choice, is_text=file.endswith(".pbtxt")), file


def read_graphdef(
    data: Buffer, name: str, context: Context, choice: ModelChoice, *, is_text: bool
) -> Operation:
    proto = _parse(GraphDef, data, name, choice, is_text=is_text)
    if choice.checkpoint:
        meta = MetaGraphDef(graph_def=proto)
        return import_training_graph(meta, name, context, choice, choice.checkpoint, trusts_shapes=False)
    return import_graphdef(proto, name, context, choice)


def read_checkpoint(
    data: Buffer, name: str, context: Context, choice: ModelChoice, *, is_text: bool
) -> Operation:
    """`name` is the .meta file, and `data` what it holds."""
    prefix = choice.checkpoint or os.path.splitext(name)[0]

    def read(trusts_shapes: bool) -> Operation:
        meta = _parse(MetaGraphDef, data, name, choice, is_text=is_text)
        return import_training_graph(meta, name, context, choice, prefix, trusts_shapes=trusts_shapes)

    return _with_sound_shapes(read)


def _parse(kind: Any, data: Buffer, name: str, choice: ModelChoice, *, is_text: bool) -> Message:
    # A constant input has branches resolved, and that may take any weight.
    if choice.only_to_look and not choice.constants and not is_text and len(data) > HEAVY_BYTES:
        # It is for the parser to say what is wrong.
        with suppress(ValueError, RecursionError):
            data = without_weights(data, kind.DESCRIPTOR)
    try:
        return parse_text(kind, str(data, "utf-8-sig")) if is_text else parse_binary(kind, data)
    except ValueError as error:
        raise OptError(f"cannot read this {kind.DESCRIPTOR.name}: {error}", NodeLocation(name)) from None
