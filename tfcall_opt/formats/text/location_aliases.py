"""Aliases of locations. An export has two for each op and few runs print any, so they are built on demand."""

from __future__ import annotations

import re
from collections.abc import Container

from tfcall_opt.formats.text.scanner import Scanner
from tfcall_opt.ir.locations import (
    UNKNOWN_LOC,
    CallSiteLoc,
    FileLoc,
    FusedLoc,
    Location,
    LocationAttr,
    NameLoc,
)

_NAME = r"#[A-Za-z_][A-Za-z0-9_]*+"
# A line that defines an alias in one of the usual ways, which can go wrong only in the names.
_DEFINITION = (
    rf"({_NAME}) = loc\((?:"
    rf'"(?P<text>[^"\\\n]*+)"(?::(?P<line>[0-9]{{1,9}}):(?P<column>[0-9]{{1,9}})|\((?P<child>{_NAME})\))?'
    rf"|fused\[(?P<members>{_NAME}(?:, {_NAME})*+)\]"
    rf"|callsite\((?P<callee>{_NAME}) at (?P<caller>{_NAME})\)"
    r")\)\n"
)


class LocationAlias(Location):
    """It has a `definition` or an `attribute` once the file has defined it."""

    __slots__ = ("definition", "first_use", "parts")

    def __init__(self, first_use: int) -> None:
        self.attribute = None
        self.first_use = first_use
        self.definition: re.Match[str] | None = None
        self.parts: tuple[Location, ...] = ()

    def _origins(self) -> tuple[Location, ...]:
        return self.parts

    def _combine(self) -> LocationAttr:
        assert self.definition is not None
        text, line, column = self.definition.group("text", "line", "column")
        parts = [part.resolve() for part in self.parts]
        if line:
            return FileLoc(text, int(line), int(column), int(line), int(column))
        if text is not None:
            return NameLoc(text, parts[0] if parts else UNKNOWN_LOC)
        return FusedLoc.of(parts) if self.definition["members"] else CallSiteLoc(parts[0], parts[1])


class LocationAliases:
    def __init__(self) -> None:
        self.defined: dict[str, LocationAlias] = {}
        # Those that ops name, which the file may define further down.
        self.awaited: dict[str, LocationAlias] = {}

    def use(self, name: str, offset: int) -> LocationAlias:
        """`offset` is that of the parenthesis before the name."""
        alias = self.defined.get(name) or self.awaited.get(name)
        if alias is None:
            alias = self.awaited[name] = LocationAlias(offset)
        return alias

    def define(self, name: str) -> LocationAlias:
        alias = self.defined[name] = self.awaited.pop(name, None) or LocationAlias(0)
        return alias

    def read_definitions(self, scanner: Scanner, other_aliases: Container[str]) -> bool:
        """Read on while each line is a usual and correct definition. Returns whether any was."""
        text, start, defined, match = scanner.text, scanner.pos, self.defined, re.compile(_DEFINITION).match
        position = start
        while line := match(text, position):
            name, _, _, _, child, members, callee, caller = line.groups()
            if name in defined or name in other_aliases:
                break
            parts: tuple[Location, ...] = ()
            if members or callee or child:
                names = members.split(", ") if members else [callee, caller] if callee else [child]
                try:
                    parts = tuple(map(defined.__getitem__, names))
                except KeyError:
                    break
            alias = self.define(name)
            alias.definition, alias.parts, position = line, parts, line.end()
        if position != start:
            scanner.advance(position - 1)
        return position != start
