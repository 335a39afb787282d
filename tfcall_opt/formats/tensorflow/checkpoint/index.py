"""A checkpoint's index file: sorted keys and values in checksummed blocks, as LevelDB lays out a table."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping, Sequence

import google_crc32c

from tfcall_opt.formats.tensorflow.proto.varints import Cursor, varint
from tfcall_opt.ir.blob import Buffer

_MAGIC = bytes.fromhex("57fb808b247547db")
_FOOTER_BYTES = 48
_PLAIN, _SNAPPY = 0, 1
_ENTRIES_PER_BLOCK = 1024
_CHECKSUM_STRIDE = 1 << 18

Entry = tuple[bytes, bytes]


class Checksum:
    """CRC-32C, in the scrambled form that checkpoints store."""

    def __init__(self) -> None:
        self._crc = 0

    def add(self, data: Buffer) -> Checksum:
        # Older releases of the library take only bytes, so a mapped file is copied a little at a time.
        for start in range(0, len(data), _CHECKSUM_STRIDE):
            self._crc = google_crc32c.extend(self._crc, bytes(data[start : start + _CHECKSUM_STRIDE]))
        return self

    @property
    def value(self) -> int:
        return ((self._crc >> 15 | self._crc << 17) + 0xA282EAD8) & 0xFFFFFFFF

    @property
    def stored(self) -> bytes:
        return self.value.to_bytes(4, "little")


def is_index(data: Buffer) -> bool:
    return len(data) >= _FOOTER_BYTES and data[-len(_MAGIC) :] == _MAGIC


def read_index(data: Buffer) -> dict[bytes, bytes]:
    """Raises `ValueError`."""
    if not is_index(data):
        raise ValueError("it does not end as a checkpoint's index does; it may be cut short")
    footer = Cursor(data[-_FOOTER_BYTES:])
    footer.lengths(2)  # The place of a block that TensorFlow leaves empty.
    directory = _read_block(data, footer)
    return {key: value for _, place in directory for key, value in _read_block(data, Cursor(place))}


def _read_block(data: Buffer, place: Cursor) -> Iterator[Entry]:
    start, size = place.lengths(2)
    file = Cursor(data, start)
    stored = file.take(size + 1)
    if file.take(4) != Checksum().add(stored).stored:
        raise ValueError("a block does not match its checksum")
    if stored[-1] not in (_PLAIN, _SNAPPY):
        raise ValueError("a block is compressed in an unknown way")
    block = _decompress(stored[:-1]) if stored[-1] == _SNAPPY else stored[:-1]
    # The entries are followed by the offsets of those that start afresh, and the number of these.
    end = len(block) - 4 * (int.from_bytes(block[-4:], "little") + 1)
    if end < 0:
        raise ValueError("a block is too short")
    cursor, key = Cursor(block[:end]), b""
    while cursor.remaining:
        shared, added, length = cursor.lengths(3)
        key = key[:shared] + cursor.take(added)
        yield key, bytes(cursor.take(length))


def _decompress(data: Buffer) -> bytes:
    """Snappy: runs of literal bytes, and copies of earlier output. Early TensorFlow wrote it."""
    cursor, output = Cursor(data), bytearray()
    size = cursor.varint()
    while cursor.remaining:
        number, kind = divmod(cursor.little_endian(1), 4)
        if kind == 0:
            output += cursor.take((number if number < 60 else cursor.little_endian(number - 59)) + 1)
            continue
        if kind == 1:
            length, distance = number % 8 + 4, number // 8 << 8 | cursor.little_endian(1)
        else:
            length, distance = number + 1, cursor.little_endian(2 if kind == 2 else 4)
        if not 0 < distance <= len(output):
            raise ValueError("a compressed block refers to bytes before its start")
        start = len(output) - distance
        output += (output[start : start + length] * (length // distance + 1))[:length]
    if len(output) != size:
        raise ValueError("a compressed block has the wrong size")
    return bytes(output)


def index_bytes(values: Mapping[bytes, bytes]) -> bytes:
    entries, file = sorted(values.items()), bytearray()
    blocks = [entries[at : at + _ENTRIES_PER_BLOCK] for at in range(0, len(entries), _ENTRIES_PER_BLOCK)]
    directory = [(block[-1][0], _append_block(block, file)) for block in blocks]
    places = _append_block([], file) + _append_block(directory, file)
    return bytes(file) + places.ljust(_FOOTER_BYTES - len(_MAGIC), b"\0") + _MAGIC


def _append_block(entries: Sequence[Entry], file: bytearray) -> bytes:
    """Returns its place. Every key is written whole, so that a reader can search them."""
    block, offsets = bytearray(), []
    for key, value in entries:
        offsets.append(len(block))
        block += varint(0) + varint(len(key)) + varint(len(value)) + key + value
    offsets = offsets or [0]
    block += struct.pack(f"<{len(offsets) + 1}I", *offsets, len(offsets))
    place = varint(len(file)) + varint(len(block))
    block.append(_PLAIN)
    file += block + Checksum().add(bytes(block)).stored
    return place
