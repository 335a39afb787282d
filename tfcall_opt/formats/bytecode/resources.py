"""Resources: the blobs, strings and booleans that text keeps in its `{-# #-}` section."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from tfcall_opt.formats.bytecode.container import Container
from tfcall_opt.formats.bytecode.wire import PADDING, Cursor, Section, number, numbers
from tfcall_opt.ir.blob import Blob
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.spelling import quote
from tfcall_opt.syntax.resources import DIALECT_GROUP, EXTERNAL_GROUP, ResourceBlob, resource_blob
from tfcall_opt.syntax.scanner import unescape

_BLOB, _BOOLEAN, _STRING = range(3)
_MAX_WRITTEN_ALIGNMENT = 1 << 16


def read_resources(container: Container, context: Context) -> list[str]:
    """Put them in the context. Returns the keys of those that dialects own: constants name them by number."""
    index, content = (container.sections.get(kind) for kind in (Section.RESOURCE_SIZES, Section.RESOURCES))
    if index is None or content is None:
        if lone := index or content:
            raise lone.corrupt("one of the two sections for resources is missing")
        return []

    def read_group(group: str, owner: str) -> list[str]:
        keys = []
        for _ in range(index.count()):
            keys.append(index.pick(container.strings, "string"))
            span, kind = content.part(index.number()), index.byte()
            # An elided constant has a key, but no bytes.
            if not span.at_end():
                entries = context.resources.setdefault(group, {}).setdefault(owner, {})
                entries[keys[-1]] = _read_value(span, kind, container.strings)
                span.expect_end("a resource")
        return keys

    for _ in range(index.count()):
        read_group(EXTERNAL_GROUP, index.pick(container.strings, "string"))
    owned = []
    while not index.at_end():
        owned += read_group(DIALECT_GROUP, index.pick(container.dialects, "dialect"))
    return owned


def _read_value(span: Cursor, kind: int, strings: list[str]) -> str | Blob:
    if kind == _BOOLEAN:
        return "true" if span.byte() else "false"
    if kind == _STRING:
        return quote(span.pick(strings, "string"))
    if kind != _BLOB:
        raise span.corrupt(f"there is no kind of resource number {kind}")
    alignment, size = span.number(), span.number()
    span.align(alignment)
    return ResourceBlob(span.take(size), alignment)


class ResourceWriter:
    """Lays out the two sections. `content` must start at a multiple of `alignment` in the file."""

    def __init__(self, string_number: Callable[[str], int], dialect_number: Callable[[str], int]) -> None:
        self._string_number = string_number
        self._dialect_number = dialect_number
        self.index: list[bytes] = []
        self.content: list[bytes | Blob] = []
        self.size = 0
        self.alignment = 1

    def write(self, context: Context, used_keys: Iterable[str]) -> None:
        """The builtin dialect's are those of `used_keys`, in that order, with or without bytes."""
        external, owned = (context.resources.get(group, {}) for group in (EXTERNAL_GROUP, DIALECT_GROUP))
        self.index.append(number(len(external)))
        for owner, entries in external.items():
            self._group(self._string_number(owner), entries)
        used = {key: owned.get("builtin", {}).get(key) for key in used_keys}
        self._group(self._dialect_number("builtin"), used)
        for owner, entries in owned.items():
            if owner != "builtin":
                self._group(self._dialect_number(owner), entries)

    def _group(self, owner: int, entries: Mapping[str, str | Blob | None]) -> None:
        self.index.append(numbers(owner, len(entries)))
        for key, value in entries.items():
            start = self.size
            kind = _BLOB if value is None else self._value(key, value)
            self.index.append(numbers(self._string_number(key), self.size - start) + bytes([kind]))

    def _value(self, key: str, value: str | Blob) -> int:
        if blob := resource_blob(value):
            self._blob(key, blob)
            return _BLOB
        assert isinstance(value, str)
        if value in ("true", "false"):
            self._append(bytes([value == "true"]))
            return _BOOLEAN
        self._append(number(self._string_number(unescape(value[1:-1]))))
        return _STRING

    def _blob(self, key: str, blob: ResourceBlob) -> None:
        if blob.alignment > _MAX_WRITTEN_ALIGNMENT:
            raise OptError(f"resource '{key}' may be aligned to at most {_MAX_WRITTEN_ALIGNMENT} bytes")
        self.alignment = max(self.alignment, blob.alignment)
        self._append(numbers(blob.alignment, blob.size))
        self._append(PADDING * (-self.size % blob.alignment))
        self.content.append(blob)
        self.size += blob.size

    def _append(self, data: bytes) -> None:
        self.content.append(data)
        self.size += len(data)
