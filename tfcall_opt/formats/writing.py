"""Choosing a result's format, and its writer. Each writer is imported when it is first needed."""

from __future__ import annotations

import os
from collections.abc import Iterable
from itertools import chain

from tfcall_opt.formats import detect
from tfcall_opt.formats.output import files
from tfcall_opt.formats.reading import Input
from tfcall_opt.formats.tensorflow.asset_folder import note_output
from tfcall_opt.formats.tensorflow.choice import ModelChoice
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.syntax.printer import PrintOptions, print_file


class Target:
    def __init__(self, path: str, format: str, is_text_graph: bool, warning: Diagnostic | None) -> None:
        self.path = path
        # Where it will lie in the end, if it is first written aside. MLIR names its assets from there.
        self.place = path
        self.format = format
        self.is_text_graph = is_text_graph
        self.warning = warning


def choose_target(
    origin: Input, path: str, emit: str | None, choice: ModelChoice, *, keeps_format: bool = False
) -> Target:
    """Where and how the result of `origin` is written. Raises now what writing there would."""
    suffix, warning = detect.suffix_of(path), None
    own = detect.SAVED_MODEL if origin.format == detect.CHECKPOINT else origin.format
    format = emit or (own if keeps_format else _implied_format(origin, path, choice))
    if not emit and not keeps_format and suffix in detect.FOREIGN_SUFFIXES:
        raise OptError(
            f"cannot write {path}: this tool writes no {suffix} files;"
            f" name another file, or choose one of {', '.join(detect.RESULT_FORMATS)} with --emit"
        )
    if not emit and not keeps_format and format == detect.MLIR and suffix in detect.SUFFIXES[detect.GRAPHDEF]:
        message = f"{path} gets MLIR text, although its name ends in {suffix}; --emit=graphdef writes a graph"
        warning = Diagnostic("warning", message)
    is_text = origin.is_text_graph if keeps_format and not emit else suffix == ".pbtxt"
    path = detect.model_folder(path) if format == detect.SAVED_MODEL else path
    target = Target(path, format, is_text and format == detect.GRAPHDEF, warning)
    _check(origin, target)
    _refuse_overwriting_inputs(origin, target, choice)
    if format == detect.SAVED_MODEL and _is_same_model(origin, path) and os.listdir(path):
        _refuse_losing_meta_graphs(path, choice)
    return target


def _is_same_model(origin: Input, path: str) -> bool:
    folders = {os.path.realpath(detect.model_folder(name)) for name in (origin.name, path)}
    return origin.format == detect.SAVED_MODEL and len(folders) == 1 and os.path.isdir(*folders)


def _refuse_losing_meta_graphs(folder: str, choice: ModelChoice) -> None:
    """Only one is written. The others may go only if the user chose that one."""
    from tfcall_opt.formats.tensorflow.read.model import tag_sets

    held = tag_sets(folder)
    if len(held) > 1 and not choice.tags:
        raise OptError(
            f"will not replace {folder}: it holds the MetaGraphs {', '.join(map(repr, held))}, and all but"
            " one would be lost; name another folder, or choose the one to keep with --tags"
        )


def _refuse_overwriting_inputs(origin: Input, target: Target, choice: ModelChoice) -> None:
    """An input may be replaced by its result, but not go with a folder, and a checkpoint stays whole."""
    read = [os.fspath(value) for _, value in choice.constants if isinstance(value, os.PathLike)]
    if origin.format == detect.CHECKPOINT or choice.checkpoint:
        from tfcall_opt.formats.tensorflow.checkpoint.finding import checkpoint_files

        read += checkpoint_files(choice.checkpoint or origin.name)
    is_replaced = target.format != detect.SAVED_MODEL or _is_same_model(origin, target.path)
    if origin.format == detect.CHECKPOINT or not is_replaced:
        read.append(origin.name)
    for path in () if files.is_stream(target.path) else read:
        if os.path.exists(path) and files.is_within(path, target.path):
            raise OptError(f"will not replace {target.path}: that would delete the input {path}")


def _implied_format(origin: Input, path: str, choice: ModelChoice) -> str:
    if detect.suffix_of(path) in detect.SUFFIXES[detect.ONNX]:
        return detect.ONNX
    is_folder = files.names_folder(path) or _is_same_model(origin, path)
    has_checkpoint = origin.format in (detect.SAVED_MODEL, detect.CHECKPOINT) or choice.checkpoint
    if has_checkpoint and is_folder and not files.is_stream(path):
        return detect.SAVED_MODEL
    is_graph = origin.format in detect.MODELS and detect.suffix_of(path) in detect.SUFFIXES[detect.GRAPHDEF]
    return detect.GRAPHDEF if is_graph else detect.MLIR


def _check(origin: Input, target: Target) -> None:
    path, described = target.path, detect.DESCRIPTIONS[target.format]
    if origin.format == detect.SAVED_MODEL and not files.is_stream(path):
        from tfcall_opt.formats.output.folders import is_part_of_model

        if os.path.isdir(path) and target.format != detect.SAVED_MODEL:
            raise OptError(f"cannot write {path}: it is a folder; --emit=saved-model writes one")
        if is_part_of_model(path, detect.model_folder(origin.name)):
            raise OptError(f"will not write {described} to {path}, which is part of the SavedModel")
    if target.format == detect.SAVED_MODEL:
        from tfcall_opt.formats.output.folders import check_folder_target

        check_folder_target(path)
        return
    files.check_file_target(path)
    if target.format != detect.MLIR and not target.is_text_graph and files.is_terminal(path):
        raise OptError(f"{described} is binary, and is not sent to a terminal; name a file with -o")


def _aim_at(path: str, root: Operation, context: Context) -> None:
    note_output(root, context, "" if files.is_stream(path) else path)


def text_pieces(
    root: Operation, context: Context, options: PrintOptions, path: str = files.STANDARD_STREAM
) -> Iterable[str]:
    """`path` is where they will go."""
    _aim_at(path, root, context)
    return chain(print_file(root, context, options), "\n")


def write_module(
    root: Operation, context: Context, target: Target, choice: ModelChoice, options: PrintOptions
) -> None:
    if target.format == detect.MLIR:
        files.write_text(target.path, text_pieces(root, context, options, target.place))
    elif target.format == detect.BYTECODE:
        from tfcall_opt.formats.bytecode.writer import bytecode_pieces

        _aim_at(target.place, root, context)
        files.write_bytes(target.path, bytecode_pieces(root, context))
    elif target.format == detect.ONNX:
        from tfcall_opt.formats.onnx.writer import write_onnx
        from tfcall_opt.formats.tensorflow.vocabularies import asset_vocabulary

        write_onnx(root, context, choice.signatures, target.path, asset_vocabulary)
    elif target.format == detect.GRAPHDEF:
        from tfcall_opt.formats.tensorflow.write.model import graphdef_pieces

        files.write_bytes(target.path, graphdef_pieces(root, context, choice, as_text=target.is_text_graph))
    else:
        from tfcall_opt.formats.output.folders import replacing_folder
        from tfcall_opt.formats.tensorflow.write.model import write_saved_model

        with replacing_folder(target.path) as folder:
            write_saved_model(root, context, choice, folder)
