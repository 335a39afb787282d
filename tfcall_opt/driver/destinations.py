"""Where each input's result goes, and the combinations of flags that are refused before any work."""

from __future__ import annotations

import os
from collections.abc import Sequence

from tfcall_opt.driver.settings import Settings
from tfcall_opt.formats import detect
from tfcall_opt.formats.output.files import STANDARD_STREAM, check_file_target, is_stream, read_bytes
from tfcall_opt.ir.diagnostics import OptError


def destinations_of(settings: Settings, inputs: Sequence[str]) -> list[str]:
    _refuse_combinations(settings, inputs)
    if settings.diff:
        destinations = [STANDARD_STREAM] * len(inputs)
    elif settings.in_place:
        destinations = [*inputs]
    elif settings.out_dir:
        destinations = [
            os.path.join(settings.out_dir, _result_name(path, settings.format)) for path in inputs
        ]
    elif len(inputs) > 1 and settings.output != os.devnull:
        raise OptError(f"{len(inputs)} inputs need --in-place, --out-dir or --diff")
    else:
        destinations = [settings.output or STANDARD_STREAM] * len(inputs)
    _refuse_clashes(settings, inputs, destinations)
    return destinations


def _refuse_combinations(settings: Settings, inputs: Sequence[str]) -> None:
    given = {"-o": settings.output, "--out-dir": settings.out_dir, "--in-place": settings.in_place}
    chosen = [flag for flag, value in given.items() if value]
    if len(chosen) > 1:
        raise OptError(f"{' and '.join(chosen)} cannot be used together")
    if settings.emit_bytecode and settings.emit not in (None, detect.BYTECODE):
        raise OptError(f"--emit-bytecode and --emit={settings.emit} cannot be used together")
    if (STANDARD_STREAM in inputs and (len(inputs) > 1 or settings.in_place or settings.out_dir)) or (
        settings.in_place and any(map(is_stream, inputs))
    ):
        raise OptError("--in-place, --out-dir and several inputs need named files, not standard input")
    if settings.in_place_of_writing:
        _refuse_writing(settings, inputs, settings.in_place_of_writing)
    partial = {"--diff": settings.diff, "--split-input-file": settings.split_input_file}
    for flag in [flag for flag, is_given in partial.items() if is_given and settings.checks]:
        raise OptError(f"--check needs one whole model to be written, so it cannot be used with {flag}")
    if settings.verify_diagnostics and settings.in_place:
        raise OptError(
            "--verify-diagnostics with --in-place would erase each piece that has an expected error"
        )
    if settings.mlir_generate_reproducer and (len(inputs) > 1 or settings.split_input_file):
        raise OptError("--mlir-generate-reproducer writes one module, so it takes one input, in one piece")
    if settings.format not in (None, detect.MLIR):
        for flag, is_given in (("--diff", settings.diff), ("--split-input-file", settings.split_input_file)):
            if is_given:
                raise OptError(f"{flag} writes MLIR text, so it cannot be used with --emit={settings.format}")


def _refuse_writing(settings: Settings, inputs: Sequence[str], asking: str) -> None:
    writing = {
        "--in-place": settings.in_place,
        "--out-dir": settings.out_dir,
        "--diff": settings.diff,
        "--emit": settings.format,
        "--split-input-file": settings.split_input_file,
        "--check": settings.checks,
        "--info or --list-tensors": settings.run and (settings.info or settings.list_tensors),
        "several inputs": len(inputs) > 1,
    }
    for flag in [flag for flag, is_given in writing.items() if is_given]:
        raise OptError(f"{asking} answers for one model, and writes none, so it cannot be used with {flag}")
    path = settings.output or STANDARD_STREAM
    what, suffixes = ("arrays", (".npz", ".npy")) if settings.run else ("a table", (".txt",))
    if not is_stream(path) and detect.suffix_of(path) not in suffixes:
        ends = " or ".join(suffixes)
        raise OptError(f"{asking} writes {what}, so -o needs a name that ends in {ends}, not {path}")
    if not is_stream(path) and os.path.realpath(path) in map(os.path.realpath, inputs):
        raise OptError(f"the output of {asking} would overwrite the input {path}")
    check_file_target(path)


def _saved_model_at(path: str) -> str | None:
    """The folder, if `path` names a SavedModel."""
    folder = detect.model_folder(path)
    if os.path.isdir(path) and path != STANDARD_STREAM:
        return folder
    is_readable = folder != path and os.path.isfile(path) and os.access(path, os.R_OK)
    return (
        folder
        if is_readable and detect.format_of_file(path, read_bytes(path)) == detect.SAVED_MODEL
        else None
    )


def _result_name(path: str, format: str | None) -> str:
    """The input's name, with the suffix of `format` if one is asked for."""
    folder = _saved_model_at(path)
    name = os.path.basename(os.path.abspath(folder or path))
    if format is None or (not folder and detect.suffix_of(name) in detect.SUFFIXES[format]):
        return name
    return (name if folder else os.path.splitext(name)[0]) + detect.SUFFIXES[format][0]


def _refuse_clashes(settings: Settings, inputs: Sequence[str], destinations: Sequence[str]) -> None:
    """Nothing may be written twice, and an input only with its own result."""
    extras = [
        ("--report", settings.report),
        ("--call-graph", settings.call_graph),
        ("--mlir-generate-reproducer", settings.mlir_generate_reproducer),
    ]
    reports = [(flag, path) for flag, path in extras if path]
    read = {_identity(path): path for path in (*inputs, *_also_read(settings)) if path != STANDARD_STREAM}
    writers: dict[str, str] = {}
    is_binary = (
        settings.format in (detect.BYTECODE, detect.GRAPHDEF, detect.ONNX) and STANDARD_STREAM in destinations
    )
    for flag, path in reports:
        check_file_target(path)
        if is_binary and path == STANDARD_STREAM:
            raise OptError(f"{flag} and a binary result cannot share standard output")
    for writer, path in [*zip(inputs, destinations, strict=True), *reports]:
        if is_stream(path):
            continue
        target = _identity(path)
        if target in writers:
            raise OptError(f"{writers[target]} and {writer} would both be written to {path}")
        owner = target if target in read else _model_around(target, read)
        if owner and owner != _identity(writer):
            raise OptError(f"the output of {writer} would overwrite the input {read[owner]}")
        writers[target] = writer


def _also_read(settings: Settings) -> list[str]:
    """The files that flags name."""
    choice = settings.choice
    paths = [*settings.requests, *filter(None, [settings.check_against])]
    paths += [os.fspath(value) for _, value in choice.constants if isinstance(value, os.PathLike)]
    if choice.checkpoint:
        from tfcall_opt.formats.tensorflow.checkpoint.finding import checkpoint_files

        paths += checkpoint_files(choice.checkpoint)
    return paths


def _identity(path: str) -> str:
    return os.path.realpath(_saved_model_at(path) or path)


def _model_around(path: str, inputs: dict[str, str]) -> str | None:
    """The input that `path` is a part of."""
    folder = os.path.dirname(path)
    for candidate in (folder, os.path.dirname(folder)):
        if candidate in inputs:
            from tfcall_opt.formats.output.folders import is_part_of_model

            return candidate if is_part_of_model(path, candidate) else None
    return None
