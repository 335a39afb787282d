"""Dtypes, shapes and tensors, between protobufs and the IR.

Faults are `ValueError`s, whose messages follow the name of an attribute or a variable.
"""

from __future__ import annotations

import codecs
import math
import re
from collections.abc import Iterator, Sequence

import numpy

from tfcall_opt.dialects.tf.dtypes import BY_ELEMENT, BY_NUMBER, REFERENCE_OFFSET
from tfcall_opt.dialects.tf.types import MAX_RANK, TfType, with_reference, without_reference
from tfcall_opt.formats.tensorflow.proto.schema import MAX_MESSAGE_BYTES, Message, TensorProto, parse_text
from tfcall_opt.formats.tensorflow.proto.streaming import LargeTensors
from tfcall_opt.formats.tensorflow.proto.varints import Cursor
from tfcall_opt.ir.attributes import DialectAttr, type_of
from tfcall_opt.ir.blob import Blob, Buffer
from tfcall_opt.ir.elements import (
    MAX_INLINE_BYTES,
    DenseAttr,
    DenseStringsAttr,
    ResourceAttr,
    element_bytes,
    is_numeric,
    scalar_type,
)
from tfcall_opt.ir.spelling import Attribute, from_bytes, to_bytes
from tfcall_opt.ir.types import IntegerType, Shape, TensorType, Type, element_of

STRING = TfType("string")
VARIANT = TfType("variant")
# OpenCV cannot read a tensor that lists fewer values than it has, so only large splats are written short.
_MAX_SPELLED_SPLAT_BYTES = 1 << 14
_CHUNK_BYTES = 1 << 20
# By dtype: the field that lists its values, and how numpy lays each of them out.
_VALUE_FIELDS = {
    **{
        f"{q}{name}": ("int_val", name)
        for q in ("", "q")
        for name in ("int8", "uint8", "int16", "uint16", "int32")
    },
    **dict.fromkeys(("int2", "int4"), ("int_val", "int8")),
    **dict.fromkeys(("uint2", "uint4"), ("int_val", "uint8")),
    **dict.fromkeys(("float16", "bfloat16"), ("half_val", "uint16")),
    **{name: (f"{name}_val", name) for name in ("bool", "int64", "uint32", "uint64")},
    "float32": ("float_val", "float32"),
    "float64": ("double_val", "float64"),
    "complex64": ("scomplex_val", "float32"),
    "complex128": ("dcomplex_val", "float64"),
}
_TINY_FLOATS = ("float8_val", "uint8")
# TensorFlow's MLIR holds what it has no dense form for as a TensorProto's text, in hexadecimal.
_OPAQUE_BODY = 'tensor_proto : "0x'
_OPAQUE_TEXT = b"tftensor$"


def element_from_dtype(number: int) -> Type:
    dtype = BY_NUMBER.get(number - REFERENCE_OFFSET if number > REFERENCE_OFFSET else number)
    if dtype is None:
        raise ValueError(f"has the unknown dtype {number}")
    return with_reference(dtype.element) if number > REFERENCE_OFFSET else dtype.element


def dtype_number(type: Type) -> int:
    """Of an element type, or of a tensor type's elements."""
    element = element_of(type)
    plain = without_reference(element)
    dtype = BY_ELEMENT.get(TfType(plain.name) if isinstance(plain, TfType) else plain)
    if dtype is None:
        raise ValueError(f"has the type {element}, for which TensorFlow has no dtype")
    return dtype.number + REFERENCE_OFFSET * (plain is not element)


def shape_from_proto(proto: Message) -> Shape | None:
    return None if proto.unknown_rank else tuple([None if dim.size < 0 else dim.size for dim in proto.dim])


def shape_to_proto(shape: Shape | None, proto: Message) -> None:
    proto.SetInParent()
    proto.unknown_rank = shape is None
    for size in shape or ():
        proto.dim.add(size=-1 if size is None else size)


def tensor_type(dtype: int, shape: Message) -> TensorType:
    """The type of a stored tensor, whose shape is static."""
    sizes = tuple([dim.size for dim in shape.dim])
    if len(sizes) > MAX_RANK or min(sizes, default=0) < 0 or math.prod(filter(None, sizes)) >> 63:
        raise ValueError(f"has the impossible shape {list(sizes)!s:.100}")
    return TensorType(sizes, without_reference(element_from_dtype(dtype)))


def item_bytes(element: Type) -> int | None:
    """The size of one element. Strings, variants and resources have none."""
    if is_numeric(element):
        return element_bytes(element)
    return None if element is STRING or not element.dtype_name() else element.dtype.itemsize


def check_size(type: TensorType, size: int) -> None:
    needed = (type.size or 0) * (item_bytes(type.element) or 0)
    if size != needed:
        raise ValueError(f"holds {size} bytes, but a {type} takes {needed}")


class _PaddedBlob(Blob):
    """A few values, of which the last fills the rest. It takes memory only while it is read."""

    def __init__(self, head: bytes, width: int, size: int) -> None:
        super().__init__(size)
        self.head = head
        self._last = head[-width:]

    def read(self) -> Buffer:
        return self.peek(0, self.size)

    def peek(self, start: int, stop: int) -> bytes:
        head, width = self.head[start:stop], len(self._last)
        count, phase = stop - start - len(head), (start + len(head)) % width
        return head + (self._last * (count // width + 2))[phase : phase + count]


def tensor_from_proto(proto: Message) -> Attribute:
    type = tensor_type(proto.dtype, proto.tensor_shape)
    content, count = proto.tensor_content, type.size or 0
    if type.element is STRING:
        return tensor_from_strings(type, _split(content, count) if content else _listed_strings(proto, count))
    if content and item_bytes(type.element):
        check_size(type, len(content))
    if not is_numeric(type.element):
        return opaque_tensor(type, proto)
    return DenseAttr.from_bytes(type, content) if content else _padded(type, _listed_bytes(type, proto))


def tensor_from_blob(type: TensorType, blob: Blob) -> Attribute:
    check_size(type, blob.size)
    if is_numeric(type.element):
        return DenseAttr.from_blob(type, blob)
    proto = empty_proto(type)
    proto.tensor_content = bytes(blob.read())
    return opaque_tensor(type, proto)


def tensor_from_strings(type: TensorType, strings: Sequence[bytes]) -> Attribute:
    return DenseStringsAttr.of(type, [*map(from_bytes, strings)])


def opaque_tensor(type: TensorType, proto: Message) -> Attribute:
    from google.protobuf import text_format

    text = _OPAQUE_TEXT + text_format.MessageToString(proto, as_one_line=True).encode()
    return DialectAttr("tf_type", f'{_OPAQUE_BODY}{text.hex().upper()}"', type)


def empty_proto(type: TensorType) -> Message:
    proto = TensorProto(dtype=dtype_number(type))
    shape_to_proto(type.shape, proto.tensor_shape)
    return proto


def _split(content: bytes, count: int) -> list[bytes]:
    """All the lengths come first."""
    cursor = Cursor(content)
    try:
        return [bytes(cursor.take(length)) for length in cursor.lengths(count)]
    except ValueError as error:
        raise ValueError(f"is corrupt: {error}") from None


def _listed_strings(proto: Message, count: int) -> list[bytes]:
    strings = proto.string_val[:count] or [b""][:count]
    if len(set(strings)) <= 1:
        return strings[:1]
    _check_padding(count - len(strings), 8)
    return strings + strings[-1:] * (count - len(strings))


def _listed_bytes(type: TensorType, proto: Message) -> bytes:
    """The values that are listed, but at least one and at most all."""
    field, layout = _VALUE_FIELDS.get(BY_ELEMENT[type.element].name, _TINY_FLOATS)
    values, width = getattr(proto, field), item_bytes(type.element) or 1
    if not isinstance(values, bytes):
        array = numpy.fromiter(values, "int32" if field in ("int_val", "half_val") else layout, len(values))
        if isinstance(type.element, IntegerType) and 1 < type.element.width < 8:
            array &= (1 << type.element.width) - 1
        values = array.astype(layout, copy=False).tobytes()
    return (values[: len(values) // width * width] or bytes(width))[: (type.size or 0) * width]


def _padded(type: TensorType, head: bytes) -> DenseAttr:
    """TensorFlow repeats the last value of a short list."""
    width = element_bytes(type.element)
    size = (type.size or 0) * width
    if len(head) == size or head == head[:width] * (len(head) // width):
        return DenseAttr.from_bytes(type, head)
    _check_padding(size - len(head), 1)
    blob = _PaddedBlob(head, width, size)
    return DenseAttr(type, blob if size > MAX_INLINE_BYTES else bytes(blob.read()))


def _check_padding(count: int, width: int) -> None:
    if count * width > MAX_MESSAGE_BYTES:
        raise ValueError("lists a few values for a shape that would take more than 2 GB")


def is_opaque(tensor: Attribute) -> bool:
    return isinstance(tensor, DialectAttr) and tensor.body.startswith(_OPAQUE_BODY)


def stored_type(tensor: Attribute) -> TensorType:
    """The type of a constant that holds its values in a form that TensorFlow's files can hold too."""
    type = type_of(tensor)
    if isinstance(tensor, ResourceAttr):
        raise ValueError("holds no values: they were elided when the text was printed")
    is_dense = isinstance(tensor, DenseAttr) or (
        type is not None and element_of(type) is STRING and isinstance(tensor, DenseStringsAttr)
    )
    if not isinstance(type, TensorType) or not (is_dense or is_opaque(tensor)):
        raise ValueError(f"is {tensor!r:.60}, which is no dense tensor")
    return type


def tensor_to_proto(tensor: Attribute, proto: Message, large: LargeTensors | None = None) -> None:
    """Fill in an empty proto. With `large`, only `large.serialize` gives the message's true bytes."""
    type = stored_type(tensor)
    if isinstance(tensor, DialectAttr):
        proto.CopyFrom(_opaque_proto(tensor))
        return
    proto.dtype = dtype_number(type)
    shape_to_proto(type.shape, proto.tensor_shape)
    if isinstance(tensor, DenseStringsAttr):
        proto.string_val.extend(map(to_bytes, tensor.strings))
        return
    assert isinstance(tensor, DenseAttr)
    content, count = tensor.content, type.size or 0
    if isinstance(content, _PaddedBlob):
        _list_values(type, content.head, proto)
    elif isinstance(content, Blob):
        proto.tensor_content = large.token(content) if large else bytes(content.read())
    elif not tensor.is_splat:
        proto.tensor_content = content
    elif count == 1 or count * len(content) > _MAX_SPELLED_SPLAT_BYTES:
        _list_values(type, content, proto)
    else:
        proto.tensor_content = content * count


def _list_values(type: TensorType, data: bytes, proto: Message) -> None:
    field, layout = _VALUE_FIELDS.get(BY_ELEMENT[type.element].name, _TINY_FLOATS)
    if (field, layout) == _TINY_FLOATS:
        proto.float8_val = data
        return
    values, scalar = numpy.frombuffer(data, layout).tolist(), scalar_type(type.element)
    getattr(proto, field).extend(
        map(scalar.wrap, values) if field == "int_val" and isinstance(scalar, IntegerType) else values
    )


def _opaque_proto(tensor: DialectAttr) -> Message:
    text = bytes.fromhex(tensor.body[len(_OPAQUE_BODY) : -1])
    # protobuf's tokenizer is too slow for megabytes of weights.
    found = re.fullmatch(rb'([^"\']*)tensor_content: "((?:[^"\\]++|\\.)*+)"\s*', text, re.DOTALL)
    try:
        proto = parse_text(TensorProto, (found[1] if found else text).removeprefix(_OPAQUE_TEXT).decode())
        if found:
            proto.tensor_content = codecs.escape_decode(found[2])[0]
    except ValueError as error:
        raise ValueError(f"holds a tensor_proto that cannot be read: {error}") from None
    return proto


def tensor_chunks(tensor: Attribute) -> Iterator[Buffer]:
    """All the bytes of a tensor whose elements have one size. A splat is repeated a little at a time."""
    type = stored_type(tensor)
    if isinstance(tensor, DialectAttr):
        proto = _opaque_proto(tensor)
        head: Buffer = proto.tensor_content or _listed_bytes(type, proto)
    else:
        assert isinstance(tensor, DenseAttr)
        head = tensor.data
    width = item_bytes(type.element) or 1
    size = (type.size or 0) * width
    yield head[:size]
    for start in range(len(head), size, _CHUNK_BYTES):
        yield bytes(head[-width:]) * (min(size - start, _CHUNK_BYTES) // width)


def tensor_items(tensor: Attribute) -> list[bytes]:
    """Every string of a tensor, or every variant in its serialized form."""
    count = stored_type(tensor).size or 0
    if isinstance(tensor, DialectAttr):
        proto = _opaque_proto(tensor)
        if proto.tensor_content:
            return _split(proto.tensor_content, count)
        items = [*proto.string_val] or [item.SerializeToString() for item in proto.variant_val]
    else:
        assert isinstance(tensor, DenseStringsAttr)
        items = [*map(to_bytes, tensor.strings)]
    _check_padding(count - len(items), 8)
    return items[:count] + (items[-1:] or [b""]) * (count - len(items))
