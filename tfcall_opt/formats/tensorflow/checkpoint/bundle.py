"""Reading and writing checkpoints: PREFIX.index says where each tensor is in PREFIX.data-N-of-M."""

from __future__ import annotations

import glob
import mmap
import os
import struct
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from tfcall_opt.formats.detect import LFS_POINTER
from tfcall_opt.formats.tensorflow.checkpoint import slices
from tfcall_opt.formats.tensorflow.checkpoint.index import Checksum, index_bytes, read_index
from tfcall_opt.formats.tensorflow.proto.schema import (
    BundleEntryProto,
    BundleHeaderProto,
    Message,
    message_class,
    parse_binary,
)
from tfcall_opt.formats.tensorflow.proto.tensors import (
    STRING,
    VARIANT,
    dtype_number,
    empty_proto,
    item_bytes,
    opaque_tensor,
    shape_to_proto,
    stored_type,
    tensor_chunks,
    tensor_from_blob,
    tensor_from_strings,
    tensor_items,
    tensor_type,
)
from tfcall_opt.formats.tensorflow.proto.varints import Cursor, varint
from tfcall_opt.ir.blob import Buffer, BufferBlob
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.locations import NodeLocation
from tfcall_opt.ir.spelling import Attribute, to_bytes
from tfcall_opt.ir.types import TensorType

_HEADER_KEY = b""
_VERSION = 1


def map_file(path: str) -> Buffer:
    """A model's file, without reading it."""
    try:
        with open(path, "rb") as file:
            is_empty = os.fstat(file.fileno()).st_size == 0
            data = memoryview(b"" if is_empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    except OSError as error:
        raise OptError(f"cannot read this file: {error.strerror}", NodeLocation(path)) from None
    if data[: len(LFS_POINTER)] == LFS_POINTER:
        raise OptError("this is a Git LFS pointer; `git lfs pull` fetches the real file", NodeLocation(path))
    return data


def _shard_path(prefix: str, shard: int, count: int) -> str:
    return f"{prefix}.data-{shard:05}-of-{count:05}"


class Checkpoint:
    """Large tensors stay in their mapped files, and are checked when first read. Faults are `OptError`s."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._location = NodeLocation(f"{prefix}.index")
        self._shards: dict[str, Buffer] = {}
        _refuse_first_format(prefix)
        try:
            self._entries = read_index(map_file(self._location.file))
            header = parse_binary(BundleHeaderProto, self._entries.pop(_HEADER_KEY, b""))
        except ValueError as error:
            raise OptError(f"the checkpoint's index is corrupt: {error}", self._location) from None
        if header.endianness != header.LITTLE:
            raise OptError("the checkpoint was written on a big-endian machine", self._location)
        if header.version.min_consumer > _VERSION:
            raise OptError("the checkpoint is in a newer format than this tool knows", self._location)
        self._shard_count: int = header.num_shards

    def __contains__(self, name: str) -> bool:
        return to_bytes(name) in self._entries

    def tensor(self, name: str, shape_and_slice: str = "") -> Attribute:
        """What RestoreV2 gives for this name and slice."""
        if name not in self:
            raise OptError(f"the checkpoint has no tensor '{name}'", self._location)
        try:
            entry = self._entry(to_bytes(name))
            type = tensor_type(entry.dtype, entry.shape)
            wanted = slices.requested_box(shape_and_slice, type.sizes or ())
            parts = [
                (box, self._load(name, part, TensorType(slices.sizes_of(box), type.element)))
                for box, part in self._parts(name, entry, type.sizes or ())
                if box == wanted or all(slices.overlap(box, wanted))
            ]
            return next((tensor for box, tensor in parts if box == wanted), None) or slices.assemble(
                wanted, type.element, parts
            )
        except ValueError as error:
            raise OptError(f"tensor '{name}' {error}", self._location) from None

    def _entry(self, key: bytes) -> Message:
        if key not in self._entries:
            raise ValueError("lacks some of its slices")
        try:
            return parse_binary(BundleEntryProto, self._entries[key])
        except ValueError:
            raise ValueError("has a corrupt entry") from None

    def _parts(self, name: str, entry: Message, sizes: Sequence[int]) -> Iterator[tuple[slices.Box, Message]]:
        if not entry.slices:
            yield slices.whole(sizes), entry
        for proto in entry.slices:
            yield slices.stored_box(proto, sizes), self._entry(slices.slice_key(to_bytes(name), proto))

    def _load(self, name: str, entry: Message, type: TensorType) -> Attribute:
        if not 0 <= entry.shard_id < self._shard_count or min(entry.offset, entry.size) < 0:
            raise ValueError("has a corrupt entry")
        path = _shard_path(self._prefix, entry.shard_id, self._shard_count)
        if path not in self._shards:
            self._shards[path] = map_file(path)
        file, end = self._shards[path], entry.offset + entry.size
        if end > len(file):
            message = f"the file is cut short: it has {len(file)} bytes, and tensor '{name}' ends at {end}"
            raise OptError(message, NodeLocation(path))
        data = file[entry.offset : end]
        if item_bytes(type.element):
            return tensor_from_blob(type, BufferBlob(data, partial(_verify, path, name, entry.crc32c)))
        if type.element not in (STRING, VARIANT):
            raise ValueError(f"is a {type}, which no checkpoint can hold")
        checksum = Checksum()
        try:
            tensor = (_read_strings if type.element is STRING else _read_variants)(
                type, Cursor(data), checksum
            )
        except ValueError:
            raise _corrupt(path, name) from None
        if checksum.value != entry.crc32c:
            raise _corrupt(path, name)
        return tensor


def _refuse_first_format(prefix: str) -> None:
    if not os.path.exists(f"{prefix}.index"):
        for path in sorted(glob.glob(f"{glob.escape(prefix)}-?????-of-?????")) or [prefix]:
            if os.path.isfile(path):
                raise OptError(
                    "this checkpoint is in the V1 format, which cannot be read;"
                    " load the model in TensorFlow and save it again",
                    NodeLocation(path),
                )


def _corrupt(path: str, name: str) -> OptError:
    return OptError(f"the file is corrupt: tensor '{name}' does not match its checksum", NodeLocation(path))


def _verify(path: str, name: str, expected: int, data: Buffer) -> None:
    if Checksum().add(data).value != expected:
        raise _corrupt(path, name)


def _checked_lengths(lengths: Sequence[int]) -> bytes:
    """The checksum covers lengths in a fixed width, not as they are stored."""
    return b"".join([length.to_bytes(8 if length >> 32 else 4, "little") for length in lengths])


def _read_strings(type: TensorType, cursor: Cursor, checksum: Checksum) -> Attribute:
    """All lengths, their checksum, and then all strings."""
    lengths = cursor.lengths(type.size or 0)
    start = cursor.position
    cursor.take(4)
    strings = [bytes(cursor.take(length)) for length in lengths]
    checksum.add(_checked_lengths(lengths)).add(cursor.data[start:])
    return tensor_from_strings(type, strings)


def _read_variants(type: TensorType, cursor: Cursor, checksum: Checksum) -> Attribute:
    """For each, a length, a message, and the checksum so far."""
    proto, kind = empty_proto(type), message_class("VariantTensorDataProto")
    for _ in range(type.size or 0):
        item = cursor.take(cursor.varint())
        checksum.add(struct.pack("<Q", len(item))).add(item).add(cursor.take(4))
        proto.variant_val.append(parse_binary(kind, item))
    return opaque_tensor(type, proto)


def _stored_chunks(tensor: Attribute, checksum: Checksum) -> Iterator[Buffer]:
    type = stored_type(tensor)
    if item_bytes(type.element):
        for chunk in tensor_chunks(tensor):
            checksum.add(chunk)
            yield chunk
    elif type.element is STRING:
        strings = tensor_items(tensor)
        lengths = [*map(len, strings)]
        rest = checksum.add(_checked_lengths(lengths)).stored + b"".join(strings)
        checksum.add(rest)
        yield from (b"".join(map(varint, lengths)), rest)
    elif dtype_number(type) == dtype_number(VARIANT):
        for item in tensor_items(tensor):
            so_far = checksum.add(struct.pack("<Q", len(item))).add(item).stored
            checksum.add(so_far)
            yield varint(len(item)) + item + so_far
    else:
        raise ValueError(f"is a {type}, which no checkpoint can hold")


def write_checkpoint(prefix: str, tensors: Mapping[str, Attribute]) -> None:
    """One shard, written a tensor at a time. Names must not be empty."""
    entries = {
        _HEADER_KEY: BundleHeaderProto(num_shards=1, version={"producer": _VERSION}).SerializeToString()
    }
    with open(_shard_path(prefix, 0, 1), "wb") as file:
        for name in sorted(tensors):
            entry, checksum = BundleEntryProto(offset=file.tell()), Checksum()
            try:
                type = stored_type(tensors[name])
                entry.dtype = dtype_number(type)
                file.writelines(_stored_chunks(tensors[name], checksum))
            except ValueError as error:
                raise OptError(f"variable '{name}' {error}") from None
            shape_to_proto(type.shape, entry.shape)
            entry.size, entry.crc32c = file.tell() - entry.offset, checksum.value
            entries[to_bytes(name)] = entry.SerializeToString()
    with open(f"{prefix}.index", "wb") as file:
        file.write(index_bytes(entries))
