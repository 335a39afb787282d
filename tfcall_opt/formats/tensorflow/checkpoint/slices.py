"""The parts of a partitioned variable: how they are named, stored and put together."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy

from tfcall_opt.formats.tensorflow.proto.schema import Message
from tfcall_opt.formats.tensorflow.proto.tensors import (
    STRING,
    item_bytes,
    tensor_chunks,
    tensor_from_blob,
    tensor_from_strings,
    tensor_items,
)
from tfcall_opt.ir.blob import BufferBlob
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import TensorType, Type

# The indices that a part covers along each axis.
Box = tuple[range, ...]


def whole(sizes: Sequence[int]) -> Box:
    return tuple(map(range, sizes))


def sizes_of(box: Box) -> tuple[int, ...]:
    return tuple(map(len, box))


def requested_box(shape_and_slice: str, sizes: Sequence[int]) -> Box:
    """From RestoreV2's spelling: `4 3 0,2:-` is two rows, starting at row 0, of a 4 by 3 tensor."""
    if not shape_and_slice:
        return whole(sizes)
    *shape, extents = shape_and_slice.split(" ")
    if shape != [*map(str, sizes)]:
        raise ValueError(f"has the shape {list(sizes)}, but the model asks for '{shape_and_slice}'")
    found = [re.fullmatch(r"-|([0-9]{1,19}),([0-9]{1,19})", extent) for extent in extents.split(":")]
    if None in found:
        raise ValueError(f"is asked for as '{shape_and_slice}', which is no slice")
    return _box([(int(extent[1] or 0), int(extent[2] or -1)) for extent in found if extent], sizes)


def stored_box(proto: Message, sizes: Sequence[int]) -> Box:
    return _box(_extents(proto), sizes)


def _extents(proto: Message) -> list[tuple[int, int]]:
    """Each start and length. A length of -1 is the whole axis."""
    return [(extent.start, extent.length if extent.HasField("length") else -1) for extent in proto.extent]


def _box(extents: list[tuple[int, int]], sizes: Sequence[int]) -> Box:
    pairs = [*zip(extents, sizes, strict=False)]
    box = tuple([range(start, size if length == -1 else start + length) for (start, length), size in pairs])
    if len(extents) != len(sizes) or not all(
        0 <= axis.start <= axis.stop <= size for axis, size in zip(box, sizes, strict=True)
    ):
        raise ValueError(f"has a slice that does not fit its shape {list(sizes)}")
    return box


def slice_key(name: bytes, proto: Message) -> bytes:
    """The index's key for one part. It is encoded so that keys sort by name, and then by position."""
    escaped = re.sub(rb"[\0\xff]", lambda found: found[0] + bytes([found[0][0] ^ 0xFF]), name)
    rank = bytes([1, len(proto.extent)]) if proto.extent else b"\0"
    return (
        b"\0" + escaped + b"\0\1" + rank + b"".join([_sortable(n) for pair in _extents(proto) for n in pair])
    )


def _sortable(number: int) -> bytes:
    """Starts with as many set bits as it has bytes."""
    if number == -1:
        return b"\x7f"
    count = number.bit_length() // 7 + 1
    return (((1 << count) - 1) << 7 * count | number).to_bytes(count, "big")


def overlap(first: Box, second: Box) -> Box:
    pairs = zip(first, second, strict=True)
    return tuple([range(max(a.start, b.start), min(a.stop, b.stop)) for a, b in pairs])


def assemble(wanted: Box, element: Type, parts: Sequence[tuple[Box, Attribute]]) -> Attribute:
    """Cut one box out of the parts that overlap it."""
    type, width = TensorType(sizes_of(wanted), element), item_bytes(element)
    if width is None and element is not STRING:
        raise ValueError(f"is a {type}, which cannot be sliced")
    if sum(math.prod(sizes_of(overlap(wanted, box))) for box, _ in parts) != type.size:
        raise ValueError("lacks some of its slices, or has slices that overlap")
    result = (
        numpy.zeros(sizes_of(wanted), f"V{width}") if width else numpy.full(sizes_of(wanted), b"", object)
    )
    for box, tensor in parts:
        common = overlap(wanted, box)
        result[_within(common, wanted)] = _flat(tensor, width).reshape(sizes_of(box))[_within(common, box)]
    if width is None:
        return tensor_from_strings(type, result.reshape(-1).tolist())
    return tensor_from_blob(type, BufferBlob(result.reshape(-1).view(numpy.uint8).data.toreadonly()))


def _flat(tensor: Attribute, width: int | None) -> numpy.ndarray[Any, Any]:
    if width is None:
        return numpy.array(tensor_items(tensor), object)
    chunks = [*tensor_chunks(tensor)]
    return numpy.frombuffer(chunks[0] if len(chunks) == 1 else b"".join(chunks), f"V{width}")


def _within(inner: Box, outer: Box) -> tuple[slice, ...]:
    return tuple([slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True)])
