"""From a file's text to the sources that are read, and what to say about files that are not MLIR text."""

from __future__ import annotations

import os
import re

from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.ir.locations import SourceLocation
from tfcall_opt.ir.source import Source
from tfcall_opt.ir.spelling import to_bytes

SPLIT_MARKER = "// -----"
_BANNER = r"// (?:-----//|\*\*\*) IR Dump .*"
_FROM_SAVED_MODEL = "tf.mlir.experimental.convert_saved_model(folder, exported_names) gives its MLIR text"
_FROM_GRAPH = (
    "tf.mlir.experimental.convert_graph_def(graph_def) gives a graph's MLIR text,"
    f" and for a SavedModel, {_FROM_SAVED_MODEL}"
)
# How other kinds of file begin. Consulted only to explain why reading failed.
_OTHER_FORMATS = (
    (
        rb"ML\xefR",
        "this is MLIR bytecode; `mlir-opt --allow-unregistered-dialect` or `tf-opt` turns it into text",
    ),
    (rb"\xff\xfe|\xfe\xff|(?:[\t-~]\0){2}|(?:\0[\t-~]){2}", "this looks like UTF-16; input must be UTF-8"),
    (
        rb"(?s).{4}TFL3",
        "this is a TFLite flatbuffer; `flatbuffer_translate --tflite-flatbuffer-to-mlir` turns it into text",
    ),
    (
        rb"\s*+(?:#.*+\s*+)*(?:(?:node|library|versions|meta_graphs|graph_def|meta_info_def)\s*:?\s*\{|saved_model_schema_version)",
        f"this is a protobuf model in text form, not MLIR; in Python, {_FROM_GRAPH}",
    ),
    (
        rb"(?s)[\x08\x12]|\n.{0,60}?[\x00-\x08\x0e-\x1f]",
        f"this looks like a protobuf model, not MLIR; in Python, {_FROM_GRAPH}",
    ),
)


def as_source(text: str, name: str) -> Source:
    text = text.removeprefix("\ufeff")
    return Source(re.sub(r"\r\n?", "\n", text) if "\r" in text else text, name)


def describe_folder(path: str) -> str:
    if any(os.path.exists(os.path.join(path, f"saved_model.{suffix}")) for suffix in ("pb", "pbtxt")):
        return f"{path} is a SavedModel folder, not MLIR text; in Python, {_FROM_SAVED_MODEL}"
    return f"{path} is a folder, not a file of MLIR text; if it is a SavedModel, {_FROM_SAVED_MODEL}"


def explain_unreadable(source: Source, error: OptError) -> OptError:
    """`error`, or a better one if the source turns out to be another kind of file."""
    head, position = to_bytes(source.text[:4096]), error.diagnostic.location.position
    for pattern, message in _OTHER_FORMATS if position and position.offset < len(head) else ():
        if re.match(pattern, head) and not re.match(rb"\s*(?://|module|func)", head):
            return OptError(message, SourceLocation(source, 0))
    return error


def _marker_lines(text: str, pattern: str) -> list[re.Match[str]]:
    """The matches that have a line to themselves. A literal start keeps the search quick."""
    found = re.finditer(rf"(?m){pattern}[ \t]*$", text)
    return [
        match for match in found if not text[text.rfind("\n", 0, match.start()) + 1 : match.start()].strip()
    ]


def reject_several_dumps(source: Source) -> None:
    banners = _marker_lines(source.text, _BANNER) if "/" in source.text else []
    if len(banners) > 1:
        note = Diagnostic("note", "the first begins here", SourceLocation(source, banners[0].start()))
        message = (
            f"this file holds {len(banners)} IR dumps; --split-input-file reads each as a module of its own"
        )
        raise OptError(message, SourceLocation(source, banners[1].start()), [note])


def split(source: Source) -> list[Source]:
    """The pieces between `// -----` lines or dump banners. Comments before the first banner are no piece."""
    text, pieces, start, line = source.text, [], 0, source.first_line
    for marker in _marker_lines(text, f"(?:{_BANNER}|{SPLIT_MARKER})"):
        piece = text[start : marker.start()]
        is_preface = not start and "IR Dump" in marker[0] and not re.sub("//.*", "", piece).strip()
        if not is_preface:
            pieces.append(Source(piece, source.name, line))
        start, line = marker.end() + 1, line + piece.count("\n") + 1
    return [*pieces, Source(text[start:], source.name, line)]
