"""Keeping large tensors out of a message, in writing it and in taking a look at it."""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections.abc import Iterator

from tfcall_opt.formats.tensorflow.proto.schema import Message, TensorProto
from tfcall_opt.formats.tensorflow.proto.varints import Cursor, varint
from tfcall_opt.ir.blob import Blob, Buffer

_VARINT, _FIXED64, _DELIMITED = 0, 1, 2
_INDEX_BYTES = 8
_SMALLEST_SKIPPED = 1 << 16


class Serialized:
    """A message's bytes. Iterating reads one blob at a time."""

    def __init__(self, parts: list[Buffer | Blob]) -> None:
        self.parts = parts
        self.size = sum(part.size if isinstance(part, Blob) else len(part) for part in parts)

    def check(self) -> None:
        """Raise now the `OptError` that a corrupt weight would raise while iterating."""
        for part in self.parts:
            if isinstance(part, Blob):
                part.check()

    def __iter__(self) -> Iterator[Buffer]:
        return (part.read() if isinstance(part, Blob) else part for part in self.parts)


class LargeTensors:
    """The message holds a short token for each blob, and `serialize` puts the bytes in its place."""

    def __init__(self) -> None:
        # Random, so that no model can hold it. It never reaches the output.
        self._marker = os.urandom(16)
        self._blobs: dict[bytes, Blob] = {}

    def token(self, blob: Blob) -> bytes:
        token = self._marker + len(self._blobs).to_bytes(_INDEX_BYTES, "little")
        self._blobs[token] = blob
        return token

    def serialize(self, message: Message) -> Serialized:
        data = message.SerializeToString(deterministic=True)
        tokens = [found.start() for found in re.finditer(re.escape(self._marker), data)]
        return self._expand(memoryview(data), 0, len(data), tokens)

    def _expand(self, data: memoryview, start: int, stop: int, tokens: list[int]) -> Serialized:
        """The fields in a range. Those around a token get their true lengths."""
        if stop - start == len(self._marker) + _INDEX_BYTES and (
            blob := self._blobs.get(bytes(data[start:stop]))
        ):
            return Serialized([blob])
        parts: list[Buffer | Blob] = []
        cursor = Cursor(data, start)
        while (index := bisect_left(tokens, cursor.position)) < len(tokens) and tokens[index] < stop:
            tag, after_tag = cursor.varint(), cursor.position
            length = len(_payload(cursor, tag))
            if tokens[index] < cursor.position:
                inner = self._expand(data, cursor.position - length, cursor.position, tokens)
                parts += [bytes(data[start:after_tag]) + varint(inner.size), *inner.parts]
                start = cursor.position
        return Serialized([*parts, data[start:stop]] if start < stop else parts)


def without_weights(data: Buffer, descriptor: Message) -> bytes:
    """A serialized message whose large tensors list no values, and so are zeros. Raises `ValueError`."""
    parts: list[Buffer] = []
    cursor, start = Cursor(data), 0
    while cursor.remaining:
        tag, after_tag = cursor.varint(), cursor.position
        payload = _payload(cursor, tag)
        field = descriptor.fields_by_number.get(tag >> 3) if len(payload) >= _SMALLEST_SKIPPED else None
        if field and (field.message_type or descriptor is TensorProto.DESCRIPTOR):
            inner = without_weights(payload, field.message_type) if field.message_type else b""
            parts += [data[start:after_tag], varint(len(inner)), inner]
            start = cursor.position
    return b"".join([*parts, data[start:]])


def _payload(cursor: Cursor, tag: int) -> Buffer:
    """Steps over a field's value. A number has no payload."""
    wire_type = tag & 7
    if wire_type == _DELIMITED:
        return cursor.take(cursor.varint())
    if wire_type == _VARINT:
        cursor.varint()
    else:
        cursor.take(8 if wire_type == _FIXED64 else 4)
    return b""
