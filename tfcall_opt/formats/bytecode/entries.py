"""A file's attributes and types. Each is an entry that names others by number, decoded on first use.

Numbers let a few bytes stand for a cycle, a deep nest or gigabytes of text, so each entry is measured.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from tfcall_opt.formats.bytecode.codes import AttrCode
from tfcall_opt.formats.bytecode.container import Container
from tfcall_opt.formats.bytecode.wire import DYNAMIC, Cursor, Section
from tfcall_opt.ir.attributes import StringAttr
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.limits import MAX_ATTRIBUTE_DEPTH
from tfcall_opt.ir.location_attributes import LocationAttr
from tfcall_opt.ir.spelling import Attribute, from_bytes
from tfcall_opt.ir.types import Type
from tfcall_opt.syntax.attribute_parser import parse_attribute

A = TypeVar("A", bound=Attribute)

# Text counts neither an op's own dictionary nor the implied type of a number.
_MAX_DEPTH = MAX_ATTRIBUTE_DEPTH + 2
# Written out, one attribute may take this many bytes, and this many more for each byte of the file.
_FREE_EXPANSION = 1 << 20
_EXPANSION_PER_BYTE = 64
# Up to this depth, locations are decoded by recursion, which is quicker.
_SHALLOW = 3
_LINKS = (AttrCode.CALL_SITE, AttrCode.NAMED)
_FUSIONS = (AttrCode.FUSED, AttrCode.FUSED_WITH_METADATA)


class Entry(Cursor):
    """Reads one attribute or type. Afterwards `value` has it."""

    def __init__(
        self, table: Entries, content: Cursor, size: int, dialect: str, is_type: bool, is_text: bool
    ) -> None:
        """It takes the next `size` bytes of `content`."""
        super().__init__(content.data, content.file, content.at, content.at + size)
        self.table = table
        self.start = content.at
        content.take(size)
        self.dialect = dialect
        self.is_type = is_type
        self.is_text = is_text
        self.value: Attribute | None = None
        # How many levels lie inside it, and its bytes with those of every part as often as that is named.
        self.depth = 0
        self.expansion = size

    def attribute(self) -> Attribute:
        return self._include(self.pick(self.table.attributes, "attribute"))

    def attribute_of(self, kind: type[A]) -> A:
        return _expect(self, self.attribute(), kind)

    def type_of(self, kind: type[A]) -> A:
        return _expect(self, self._include(self.pick(self.table.types, "type")), kind)

    def type(self) -> Type:
        return self.type_of(Type)

    def location(self) -> LocationAttr:
        """Chains of locations are not nesting."""
        return _expect(self, self._include(self.pick(self.table.attributes, "attribute"), 0), LocationAttr)

    def name(self) -> str:
        return self.attribute_of(StringAttr).value

    def string(self) -> str:
        string = self.pick(self.table.strings, "string")
        self.expansion += len(string)
        return string

    def size(self) -> int | None:
        size = self.signed()
        return None if size == DYNAMIC else size

    def bits(self, width: int) -> int:
        """An integer or a float of a known width."""
        if width <= 8:
            bits = self.byte()
        elif width <= 64:
            bits = self.signed()
        else:
            words = [word.to_bytes(8, "little", signed=True) for word in self.several(self.signed)]
            bits = int.from_bytes(b"".join(words), "little")
        return bits & (1 << width) - 1

    def parse(self, text: str) -> Attribute:
        """Rare attributes are spelled out and read as text, which checks them and gives their normal form."""
        try:
            attribute, depth = parse_attribute(text, self.table.context)
        except OptError as error:
            raise self.error(f"cannot read {text[:200]!r}: {error.diagnostic.message}", self.start) from None
        self.depth = max(self.depth, depth - 1)
        return attribute

    def _include(self, part: Entry, levels: int = 1) -> Attribute:
        value = self.table.value(part) if part.value is None else part.value
        if part.depth + levels > self.depth:
            self.depth = part.depth + levels
        self.expansion += part.expansion
        if levels:
            self.check_expansion()
        return value

    def check_expansion(self) -> None:
        if self.expansion > self.table.max_expansion:
            raise self.error(
                "written out, this attribute would be many times larger than its file", self.start
            )


Decoder = Callable[[Entry], Attribute]


class Encodings(NamedTuple):
    """A dialect's decoders, by the number with which an entry begins."""

    attributes: Mapping[int, Decoder] = {}
    types: Mapping[int, Decoder] = {}


class Entries:
    def __init__(
        self,
        container: Container,
        context: Context,
        resource_keys: Sequence[str],
        encodings_of: Callable[[str], Encodings],
    ) -> None:
        self.context = context
        self.strings = container.strings
        self.resource_keys = resource_keys
        self.max_expansion = _FREE_EXPANSION + _EXPANSION_PER_BYTE * container.size
        self._encodings_of = encodings_of
        self._depth = 0
        sizes, content = container.sections[Section.ATTRIBUTE_SIZES], container.sections[Section.ATTRIBUTES]
        attribute_count, type_count = sizes.count(), sizes.count()
        entries: list[Entry] = []
        while not sizes.at_end():
            dialect = sizes.pick(container.dialects, "dialect")
            for _ in range(sizes.count()):
                size, is_encoded = sizes.flagged()
                if not size:
                    raise sizes.corrupt("an attribute or type is empty")
                is_type = len(entries) >= attribute_count
                entries.append(Entry(self, content, size, dialect, is_type, not is_encoded))
        if len(entries) != attribute_count + type_count:
            raise sizes.corrupt("it has another number of attributes and types than it says")
        self.attributes, self.types = entries[:attribute_count], entries[attribute_count:]

    def attribute(self, cursor: Cursor, kind: type[A], index: int | None = None) -> A:
        """The attribute at an index, by default the one that `cursor` reads next."""
        entry = cursor.pick(self.attributes, "attribute", index)
        return entry.value if isinstance(entry.value, kind) else _expect(cursor, self.value(entry), kind)

    def type(self, cursor: Cursor, index: int | None = None) -> Type:
        entry = cursor.pick(self.types, "type", index)
        return entry.value if isinstance(entry.value, Type) else _expect(cursor, self.value(entry), Type)

    def value(self, entry: Entry) -> Attribute:
        if entry.value is None:
            if self._depth > _SHALLOW:
                self._decode_chain(entry)
            entry.value = self._decode(entry)
        return entry.value

    def _decode_chain(self, outermost: Entry) -> None:
        """Decode the locations inside one, innermost first, without recursion: a chain has any length."""
        pending, entered = self._parts_of_location(outermost), {outermost}
        while pending:
            top = pending[-1]
            if top.value is None and top not in entered:
                entered.add(top)
                pending += self._parts_of_location(top)
            elif pending.pop().value is None:
                top.value = self._decode(top)

    def _parts_of_location(self, entry: Entry) -> list[Entry]:
        if entry.is_text or entry.is_type or entry.dialect != "builtin":
            return []
        ahead = Cursor(entry.data, entry.file, entry.start, entry.stop)
        code = ahead.number()
        count = 2 if code in _LINKS else ahead.count() if code in _FUSIONS else 0
        return [ahead.pick(self.attributes, "attribute") for _ in range(count)]

    def _decode(self, entry: Entry) -> Attribute:
        if entry.at != entry.start:
            raise entry.corrupt("an attribute or type holds itself")
        self._depth += 1
        value = self._read(entry) if self._depth <= _MAX_DEPTH + _SHALLOW else None
        self._depth -= 1
        if value is None or entry.depth >= _MAX_DEPTH:
            raise entry.error(
                f"types and attributes may nest at most {MAX_ATTRIBUTE_DEPTH} deep", entry.start
            )
        entry.expect_end("an attribute or type")
        entry.expansion = min(entry.expansion, self.max_expansion + 1)
        return value

    def _read(self, entry: Entry) -> Attribute:
        if entry.is_text:
            return entry.parse(from_bytes(bytes(entry.take(entry.stop - entry.at)[:-1])))
        encodings, code = self._encodings_of(entry.dialect), entry.number()
        decode = (encodings.types if entry.is_type else encodings.attributes).get(code)
        if decode is None:
            raise entry.error(
                f"dialect '{entry.dialect}' encodes this {'type' if entry.is_type else 'attribute'} in a way"
                f" that is not known (code {code}); print the file as text with a tool that has the dialect",
                entry.start,
            )
        return decode(entry)


def _expect(cursor: Cursor, value: Attribute, kind: type[A]) -> A:
    if not isinstance(value, kind):
        raise cursor.corrupt(f"it has a {type(value).__name__} in place of a {kind.__name__}")
    return value
