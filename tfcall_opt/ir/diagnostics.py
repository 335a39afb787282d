"""Errors and warnings, in MLIR's shape: place, severity, message, source line, caret."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from tfcall_opt.ir.locations import UNKNOWN, Location

Severity = Literal["error", "warning", "remark", "note"]

# A line may hold megabytes of weights.
_EXCERPT_MARGIN = 200


class Diagnostic:
    def __init__(
        self, severity: Severity, message: str, location: Location = UNKNOWN, notes: Sequence[Diagnostic] = ()
    ) -> None:
        self.severity = severity
        self.message = message
        self.location = location
        self.notes = notes

    def __str__(self) -> str:
        lines = [f"{self.severity}: {self.message}"]
        if position := self.location.position:
            before, after = position.source.line_around(position.offset, _EXCERPT_MARGIN + 1)
            if len(before) > _EXCERPT_MARGIN:
                before = "..." + before[-_EXCERPT_MARGIN:]
            if len(after) > _EXCERPT_MARGIN:
                after = after[:_EXCERPT_MARGIN] + "..."
            indent = "\t".join([" " * len(part) for part in before.split("\t")])
            lines = [f"{position}: {lines[0]}", before + after, indent + "^"]
        elif place := self.location.place:
            lines = [f"{place}: {lines[0]}"]
        return "\n".join([*map(printable, lines), *map(str, self.notes)])


class OptError(Exception):
    """Bad input, a bad pipeline, or a pass that refuses to go on. `str()` gives the whole diagnostic."""

    def __init__(self, message: str, location: Location = UNKNOWN, notes: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostic = Diagnostic("error", message, location, notes)

    def __str__(self) -> str:
        return str(self.diagnostic)


def printable(text: str) -> str:
    """One line, in which no control character or stray byte of the input reaches the terminal."""
    if text.isprintable():
        return text
    visible = text.replace("\n", "\\n")
    return "".join(
        [character if character.isprintable() or character == "\t" else "?" for character in visible]
    )
