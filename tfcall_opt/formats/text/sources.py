"""From a file's text to the sources that are read."""

from __future__ import annotations

import re

from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.ir.locations import SourceLocation
from tfcall_opt.ir.source import Source

SPLIT_MARKER = "// -----"
_BANNER = r"// (?:-----//|\*\*\*) IR Dump .*"


def as_source(text: str, name: str) -> Source:
    text = text.removeprefix("\ufeff")
    return Source(re.sub(r"\r\n?", "\n", text) if "\r" in text else text, name)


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
