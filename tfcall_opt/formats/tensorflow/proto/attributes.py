"""A node's attributes, between protobufs and the IR, spelled as TensorFlow's MLIR spells them.

Faults are `ValueError`s. Those about one value have messages that follow the attribute's name.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Container, Iterable
from typing import Any

from tfcall_opt.dialects.tf.types import FuncAttr, ShapeAttr
from tfcall_opt.formats.tensorflow.proto.schema import Message
from tfcall_opt.formats.tensorflow.proto.streaming import LargeTensors
from tfcall_opt.formats.tensorflow.proto.tensors import (
    dtype_number,
    element_from_dtype,
    is_opaque,
    shape_from_proto,
    shape_to_proto,
    tensor_from_proto,
    tensor_to_proto,
)
from tfcall_opt.ir.attributes import (
    FALSE,
    TRUE,
    UNIT,
    ArrayAttr,
    DialectAttr,
    DictAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
)
from tfcall_opt.ir.elements import DenseArrayAttr, ElementsAttr
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr, from_bytes, quote, to_bytes
from tfcall_opt.ir.types import F32, I1, I64, FloatType, Type

_PLACEHOLDER = re.compile(r'placeholder<"(\w*)">')


def _function_from_proto(proto: Message) -> Attribute:
    name = SymbolRefAttr(proto.name) if proto.name else StringAttr("")
    if proto.name and not proto.attr:
        return name
    return FuncAttr(name, DictAttr.of({key: attribute_from_proto(proto.attr[key]) for key in proto.attr}))


# By the field that holds it, which has one name in an AttrValue and in its list.
_READERS: dict[str, Callable[[Any], Attribute]] = {
    "s": lambda data: StringAttr(from_bytes(data)),
    "i": IntegerAttr,
    "f": lambda number: FloatAttr(int.from_bytes(struct.pack("<f", number), "little"), F32),
    "b": lambda truth: TRUE if truth else FALSE,
    "type": element_from_dtype,
    "shape": lambda proto: ShapeAttr(shape_from_proto(proto)),
    "tensor": tensor_from_proto,
    "func": _function_from_proto,
    "placeholder": lambda name: DialectAttr("tf_type", f"placeholder<{quote(name)}>"),
    "list": lambda proto: ArrayAttr(
        tuple([_READERS[field.name](item) for field, items in proto.ListFields() for item in items])
    ),
}


def attribute_from_proto(value: Message) -> Attribute:
    field = value.WhichOneof("value")
    return _READERS[field](getattr(value, field)) if field else UNIT


def attributes_from_proto(values: Message, skipped: Container[str] = ()) -> dict[str, Attribute]:
    """A node's `attr`. A function `f` is a plain symbol, and its own attribute `T` becomes `f.T`."""
    attributes = {}
    for name in values:
        if name in skipped:
            continue
        try:
            attribute = attribute_from_proto(values[name])
        except ValueError as error:
            raise ValueError(f"attribute '{name}' {error}") from None
        if not isinstance(attribute, FuncAttr):
            attributes[name] = attribute
        elif isinstance(attribute.name, SymbolRefAttr):
            attributes[name] = attribute.name
            attributes.update({f"{name}.{key}": value for key, value in attribute.attrs.entries})
    return attributes


def attributes_to_proto(
    attributes: Iterable[tuple[str, Attribute]], values: Message, large: LargeTensors | None = None
) -> None:
    """The inverse of `attributes_from_proto`, into a node's `attr`."""
    by_name = dict(attributes)
    for name, attribute in by_name.items():
        function, dot, key = name.partition(".")
        is_nested = dot and isinstance(by_name.get(function), SymbolRefAttr)
        try:
            attribute_to_proto(
                attribute, values[function].func.attr[key] if is_nested else values[name], large
            )
        except ValueError as error:
            raise ValueError(f"attribute '{name}' {error}") from None


def attribute_to_proto(attribute: Attribute, value: Message, large: LargeTensors | None = None) -> None:
    """Fill in an empty AttrValue."""
    if isinstance(attribute, ArrayAttr | DenseArrayAttr):
        value.list.SetInParent()
        for item in _items(attribute):
            field, scalar = _field_of(item)
            if scalar is None:
                _fill(item, getattr(value.list, field).add(), large)
            else:
                getattr(value.list, field).append(scalar)
        if len(value.list.ListFields()) > 1:
            raise ValueError("is a list of values of several kinds, which a graph cannot hold")
    elif isinstance(attribute, DialectAttr) and (found := _PLACEHOLDER.fullmatch(attribute.body)):
        value.placeholder = found[1]
    elif attribute is not UNIT:
        field, scalar = _field_of(attribute)
        if scalar is None:
            _fill(attribute, getattr(value, field), large)
        else:
            setattr(value, field, scalar)


def _items(array: ArrayAttr | DenseArrayAttr) -> Iterable[Attribute]:
    if isinstance(array, ArrayAttr):
        return array.items
    element = array.element
    if isinstance(element, FloatType):
        return [FloatAttr(bits, element) for bits in array.values]
    return [IntegerAttr(number, element) for number in array.values]


def _field_of(attribute: Attribute) -> tuple[str, object]:
    """Where it is stored, and as what. None stands for a message."""
    if isinstance(attribute, StringAttr):
        return "s", to_bytes(attribute.value)
    if isinstance(attribute, IntegerAttr):
        return ("b", bool(attribute.value)) if attribute.type is I1 else ("i", I64.wrap(attribute.value))
    if isinstance(attribute, FloatAttr):
        return "f", attribute.value
    if isinstance(attribute, Type):
        return "type", dtype_number(attribute)
    if isinstance(attribute, ShapeAttr):
        return "shape", None
    if isinstance(attribute, SymbolRefAttr | FuncAttr):
        return "func", None
    if isinstance(attribute, ElementsAttr) or is_opaque(attribute):
        return "tensor", None
    raise ValueError(f"is {attribute!r:.60}, which a graph cannot hold")


def _fill(attribute: Attribute, proto: Message, large: LargeTensors | None) -> None:
    if isinstance(attribute, ShapeAttr):
        shape_to_proto(attribute.shape, proto)
    elif isinstance(attribute, SymbolRefAttr):
        proto.name = attribute.name
    elif isinstance(attribute, FuncAttr):
        proto.name = attribute.name.name if isinstance(attribute.name, SymbolRefAttr) else ""
        for key, value in attribute.attrs.entries:
            attribute_to_proto(value, proto.attr[key], large)
    else:
        tensor_to_proto(attribute, proto, large)
