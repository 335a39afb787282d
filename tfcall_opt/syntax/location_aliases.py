"""Aliases of locations. An export has two for each op and few runs print any, so they are built on demand."""

from __future__ import annotations

import re
from collections.abc import Container

from tfcall_opt.ir.location_attributes import (
    UNKNOWN_LOC,
    CallSiteLoc,
    FileLoc,
    FusedLoc,
    LocationAttr,
    NameLoc,
)
from tfcall_opt.ir.locations import Location
from tfcall_opt.syntax.scanner import Scanner, compiled

_NAME = r"#[A-Za-z_][A-Za-z0-9_]*+"
# A line that defines an alias in one of the usual ways, which can go wrong only in the names.
_DEFINITION = (
    rf"({_NAME}) = loc\((?:"
    rf'"(?P<text>[^"\\\n]*+)"(?::(?P<line>[0-9]{{1,9}}):(?P<column>[0-9]{{1,9}})|\((?P<child>{_NAME})\))?'
    r"|(?:(?P<fused>fused\[)|callsite\()"
    rf"(?P<first>{_NAME})(?(fused), | at )(?P<second>{_NAME})(?(fused)\]|\))"
    r")\)\n"
)


class LocationAliases:
    def __init__(self) -> None:
        # The line that defines each, or else its value.
        self.definitions: dict[str, re.Match[str] | LocationAttr] = {}
        self._named: dict[str, _Alias] = {}

    def use(self, name: str, offset: int = 0) -> Location:
        """The file may define it further down. `offset` is that of the parenthesis before the name."""
        alias = self._named.get(name)
        if alias is None:
            alias = self._named[name] = _Alias(self, name, offset)
        return alias

    def undefined(self) -> list[tuple[Location, int]]:
        """Those that are used but are no location, each with the offset of its first use."""
        return [
            (self._named[name], self._named[name].first_use)
            for name in self._named.keys() - self.definitions.keys()
        ]

    def read_definitions(self, scanner: Scanner, other_aliases: Container[str]) -> bool:
        """Read on while each line is a usual and correct definition. Returns whether any was."""
        text, start, known, match = scanner.text, scanner.pos, self.definitions, compiled(_DEFINITION).match
        position = start
        while line := match(text, position):
            name, _, _, _, child, _, first, second = line.groups()
            if name in known or name in other_aliases or (child and child not in known):
                break
            if first and not (first in known and second in known):
                break
            known[name], position = line, line.end()
        if position != start:
            scanner.advance(position - 1)
        return position != start


class _Alias(Location):
    __slots__ = ("_aliases", "_name", "first_use")

    def __init__(self, aliases: LocationAliases, name: str, first_use: int) -> None:
        self.attribute = None
        self._aliases = aliases
        self._name = name
        self.first_use = first_use

    def _origins(self) -> tuple[Location, ...]:
        definition = self._aliases.definitions[self._name]
        names = () if isinstance(definition, LocationAttr) else definition.group("child", "first", "second")
        return tuple([self._aliases.use(name) for name in names if name])

    def _combine(self) -> LocationAttr:
        definition = self._aliases.definitions[self._name]
        if isinstance(definition, LocationAttr):
            return definition
        text, line, column = definition.group("text", "line", "column")
        parts = [part.resolve() for part in self._origins()]
        if line:
            return FileLoc(text, int(line), int(column), int(line), int(column))
        if text is not None:
            return NameLoc(text, parts[0] if parts else UNKNOWN_LOC)
        return FusedLoc.of(parts) if definition["fused"] else CallSiteLoc(parts[0], parts[1])
