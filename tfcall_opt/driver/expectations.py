"""`--verify-diagnostics`: comparing diagnostics with the `expected-error` comments of the input."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.ir.locations import SourceLocation
from tfcall_opt.ir.source import Source

_DIRECTIVE = re.compile(
    r"expected-(?P<severity>error|warning|remark|note)(?P<is_pattern>-re)? *"
    r"(?:@(?P<where>[+-][0-9]{1,9}|above|below|unknown))? *\{\{(?P<text>.*)\}\}\s*$"
)


class _Expectation(NamedTuple):
    severity: str
    line: int | None
    text: str
    pattern: re.Pattern[str]
    location: SourceLocation


def unmet_expectations(source: Source, diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    """An error for each diagnostic that no comment expects, and for each comment that none meets."""
    by_line: dict[tuple[str, int | None], list[_Expectation]] = {}
    unmet = dict.fromkeys(_expectations(source))
    for expectation in unmet:
        by_line.setdefault((expectation.severity, expectation.line), []).append(expectation)
    errors = []
    for found in [part for diagnostic in diagnostics for part in (diagnostic, *diagnostic.notes)]:
        position = found.location.position
        line = position.source.line_and_column(position.offset)[0] if position else None
        matches = [e for e in by_line.get((found.severity, line), ()) if e.pattern.search(found.message)]
        for expectation in matches:
            unmet.pop(expectation, None)
        # Our notes are not MLIR's, so a comment may ask for one but need not.
        if not matches and found.severity != "note":
            errors.append(
                Diagnostic("error", f"unexpected {found.severity}: {found.message}", found.location)
            )
    missed = [
        Diagnostic("error", f'expected {e.severity} "{e.text}" was not produced', e.location) for e in unmet
    ]
    return errors + missed


def _expectations(source: Source) -> Iterator[_Expectation]:
    lines, offset = source.text.split("\n"), 0
    directives = {index: found for index, line in enumerate(lines) if (found := _DIRECTIVE.search(line))}
    for index, line in enumerate(lines):
        if found := directives.get(index):
            where, target = found["where"] or "+0", index
            if where in ("above", "below"):
                while target in directives:
                    target += 1 if where == "below" else -1
            number = (
                None
                if where == "unknown"
                else source.first_line + target + (int(where) if where[0] in "+-" else 0)
            )
            location = SourceLocation(source, offset + found.start())
            yield _Expectation(found["severity"], number, found["text"], _pattern(found, location), location)
        offset += len(line) + 1


def _pattern(directive: re.Match[str], location: SourceLocation) -> re.Pattern[str]:
    """With `-re`, the parts in double braces are regular expressions."""
    parts = re.split(r"\{\{(.*?)\}\}", directive["text"]) if directive["is_pattern"] else [directive["text"]]
    try:
        return re.compile(
            "".join([f"(?:{part})" if index % 2 else re.escape(part) for index, part in enumerate(parts)])
        )
    except re.error as error:
        raise OptError(f"this is not a regular expression: {error}", location) from None
