"""Reading locations. Call-site chains may be thousands deep, so this keeps its own stack."""

from __future__ import annotations

from collections.abc import Generator

from tfcall_opt.ir.location_attributes import (
    UNKNOWN_LOC,
    CallSiteLoc,
    FileLoc,
    FusedLoc,
    LocationAttr,
    NameLoc,
)
from tfcall_opt.syntax.reader import AttributeReader
from tfcall_opt.syntax.scanner import SUFFIX_ID, compiled

_LEAF = rf'(?:(#{SUFFIX_ID})|"([^"\\\n]*+)":([0-9]{{1,9}}):([0-9]{{1,9}}))(?=[,)\]]| at )'


def location_attribute(parser: AttributeReader) -> LocationAttr:
    """Read what follows `loc`."""
    if not parser.accept("("):
        raise parser.expected("'('")
    inner = _leaf(parser)
    readers = [] if inner else [_read(parser)]
    while readers:
        try:
            readers[-1].send(inner) if inner else next(readers[-1])
        except StopIteration as finished:
            readers.pop()
            inner = finished.value
        else:
            inner = _leaf(parser)
            if inner is None:
                readers.append(_read(parser))
    if not parser.accept(")"):
        raise parser.expected("')'")
    assert inner is not None
    return inner


def _leaf(parser: AttributeReader) -> LocationAttr | None:
    """Read a known alias or a plain `"file":line:column` in one step. Most of a file's locations are."""
    found = compiled(_LEAF).match(parser.text, parser.pos)
    if found is None:
        return None
    alias, file, line, column = found.groups()
    leaf = parser.aliased(alias) if alias else FileLoc(file, int(line), int(column), int(line), int(column))
    if not isinstance(leaf, LocationAttr):
        return None
    parser.advance(found.end())
    return leaf


def _read(parser: AttributeReader) -> Generator[None, LocationAttr, LocationAttr]:
    """Yields to have an inner location read."""
    start = parser.pos
    if parser.at("#"):
        aliased = parser.attribute()
        if not isinstance(aliased, LocationAttr):
            raise parser.error("this alias is not a location", start)
        return aliased
    if parser.at('"'):
        name = parser.string()
        if parser.accept(":"):
            return _file_location(parser, name)
        if not parser.accept("("):
            return NameLoc(name, UNKNOWN_LOC)
        child = yield
        parser.expect(")")
        return NameLoc(name, child)
    kind = parser.keyword("unknown", "callsite", "fused")
    if kind == "callsite":
        parser.expect("(")
        callee = yield
        parser.expect("at")
        caller = yield
        parser.expect(")")
        return CallSiteLoc(callee, caller)
    if kind == "fused":
        metadata = None
        if parser.accept("<"):
            metadata = parser.attribute()
            parser.expect(">")
        members = []
        for _ in parser.items("[", "]"):
            members.append((yield))
        return FusedLoc.of(members, metadata)
    return UNKNOWN_LOC


def _file_location(parser: AttributeReader, file: str) -> FileLoc:
    line = end_line = parser.integer()
    column = end_column = parser.integer() if parser.accept(":") else 0
    if parser.accept_keyword("to"):
        if not parser.at(":"):
            end_line = parser.integer()
        parser.expect(":")
        end_column = parser.integer()
    return FileLoc(file, line, column, end_line, end_column)
