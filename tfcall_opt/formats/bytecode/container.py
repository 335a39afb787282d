"""Opening a bytecode file: its header and sections, and its tables of strings, names and properties."""

from __future__ import annotations

import re
from typing import NamedTuple

from tfcall_opt.formats.bytecode import wire
from tfcall_opt.formats.bytecode.wire import Cursor, Section
from tfcall_opt.ir.blob import Buffer
from tfcall_opt.ir.spelling import from_bytes

_MAX_NAME_LENGTH = 500
_REQUIRED = (
    Section.STRINGS,
    Section.DIALECTS,
    Section.ATTRIBUTES,
    Section.ATTRIBUTE_SIZES,
    Section.OPERATIONS,
)


class OpName(NamedTuple):
    name: str
    # Whether the writer knew the op, and so encoded its properties in the op's own way.
    was_registered: bool


class Container:
    def __init__(self, data: Buffer, file: str) -> None:
        whole = Cursor(memoryview(data), file, 0, len(data))
        self.size = len(data)
        self.version, self.producer = _header(whole)
        self.sections = _sections(whole, self.version)
        self.strings = _strings(self.sections[Section.STRINGS])
        names = self.sections[Section.DIALECTS]
        self.dialects = [self._dialect(names) for _ in range(names.count())]
        self.op_names = self._op_names(names)
        self.properties = _properties(self.sections.get(Section.PROPERTIES))

    def _dialect(self, names: Cursor) -> str:
        index, has_version = (
            names.flagged() if self.version >= wire.DIALECT_VERSIONS else (names.number(), False)
        )
        dialect = names.pick(self.strings, "string", index)
        if has_version:
            # Only the dialect knows what its version changes about the meaning of the rest.
            raise names.error(f"dialect '{dialect}' has a version, whose encoding is not known")
        return dialect

    def _op_names(self, names: Cursor) -> list[OpName]:
        if self.version >= wire.OPTIONAL_ARGUMENT_LOCATIONS:
            names.count()
        table = []
        while not names.at_end():
            dialect = names.pick(self.dialects, "dialect")
            for _ in range(names.count()):
                index, flag = names.flagged() if self.version >= wire.PROPERTIES else (names.number(), False)
                name = names.pick(self.strings, "string", index)
                if len(dialect) + len(name) > _MAX_NAME_LENGTH:
                    raise names.error(f"the name of an op may have at most {_MAX_NAME_LENGTH} characters")
                table.append(OpName(f"{dialect}.{name}" if name else dialect, flag))
        return table


def _header(whole: Cursor) -> tuple[int, str]:
    if whole.take(len(wire.MAGIC)) != wire.MAGIC:
        raise whole.error("this is not MLIR bytecode", 0)
    version = whole.number()
    if version > wire.LATEST_VERSION:
        message = (
            f"this is bytecode of version {version}; only versions up to {wire.LATEST_VERSION} are known"
        )
        raise whole.error(message, len(wire.MAGIC))
    terminator = re.compile(b"\0").search(whole.data, whole.at)
    if terminator is None:
        raise whole.corrupt("the name of its producer does not end")
    return version, from_bytes(bytes(whole.take(terminator.end() - whole.at)[:-1]))


def _sections(whole: Cursor, version: int) -> dict[Section, Cursor]:
    sections: dict[Section, Cursor] = {}
    while not whole.at_end():
        kind, section = whole.section()
        if sections.setdefault(kind, section) is not section:
            raise section.corrupt(f"{kind} is there twice")
    for kind in (*_REQUIRED, Section.PROPERTIES) if version >= wire.PROPERTIES else _REQUIRED:
        if kind not in sections:
            raise whole.corrupt(f"{kind} is missing")
    return sections


def _strings(section: Cursor) -> list[str]:
    """The sizes come last to first, and count a closing zero byte."""
    sizes = section.several(section.number)
    strings = [from_bytes(bytes(section.take(size))[:-1]) for size in reversed(sizes)]
    section.expect_end(Section.STRINGS)
    return strings


def _properties(section: Cursor | None) -> tuple[Cursor, ...]:
    if section is None or section.at_end():
        return ()
    entries = section.several(lambda: section.part(section.number()))
    section.expect_end(Section.PROPERTIES)
    return entries
