"""Encoding attributes and types, in the ways that every release of MLIR reads. The rest goes as text."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

from tfcall_opt.formats.bytecode.codes import FLOAT_CODES, SIGNEDNESS, AttrCode, TypeCode
from tfcall_opt.formats.bytecode.wire import DYNAMIC, number, numbers, zigzag
from tfcall_opt.ir.attributes import (
    ArrayAttr,
    DictAttr,
    DistinctAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    UnitAttr,
)
from tfcall_opt.ir.blob import Blob
from tfcall_opt.ir.elements import (
    DenseArrayAttr,
    DenseAttr,
    DenseStringsAttr,
    ResourceAttr,
    SparseAttr,
    element_bytes,
)
from tfcall_opt.ir.location_attributes import CallSiteLoc, FileLoc, FusedLoc, LocationAttr, NameLoc
from tfcall_opt.ir.spelling import Attribute, Speller, SymbolRefAttr, to_bytes
from tfcall_opt.ir.types import (
    I64,
    INDEX,
    ComplexType,
    FloatType,
    FunctionType,
    IntegerType,
    TensorType,
    TupleType,
    Type,
)
from tfcall_opt.syntax.booleans import is_boolean, pack_booleans

A = TypeVar("A", bound=Attribute)
K = TypeVar("K", bound=Hashable)


class Numbering(dict[K, int], Generic[K]):
    """Gives each key the next number on first sight."""

    def __init__(self) -> None:
        self.order: list[K] = []

    def __missing__(self, key: K) -> int:
        index = self[key] = len(self.order)
        self.order.append(key)
        return index


class Encoded(NamedTuple):
    data: bytes
    # A large constant's bytes, which follow `data`.
    blob: Blob | None = None
    is_text: bool = False

    @property
    def size(self) -> int:
        return len(self.data) + (self.blob.size if self.blob else 0)


class Encoder(Speller):
    """As a speller, it notes the resources that are named inside text."""

    def __init__(self) -> None:
        self.strings = Numbering[str]()
        self.attributes = Numbering[Attribute]()
        self.types = Numbering[Type]()
        self.resource_keys = Numbering[str]()

    def __missing__(self, attribute: Attribute) -> str:
        if isinstance(attribute, ResourceAttr):
            self.resource_keys[attribute.key]
        return super().__missing__(attribute)

    def encode_all(self) -> list[Encoded]:
        """The attributes and then the types that have a number. Encoding one numbers its parts."""
        attributes: list[Encoded] = []
        types: list[Encoded] = []
        while len(attributes) < len(self.attributes) or len(types) < len(self.types):
            attributes += [
                self._encode(item, self._attribute) for item in self.attributes.order[len(attributes) :]
            ]
            types += [self._encode(item, self._type) for item in self.types.order[len(types) :]]
        return attributes + types

    def _encode(self, item: A, encode: Callable[[A], Encoded | bytes | None]) -> Encoded:
        try:
            encoded = encode(item)
        except OverflowError:  # Text allows larger sizes and line numbers.
            encoded = None
        if encoded is None:
            return Encoded(to_bytes(self[item]) + b"\0", is_text=True)
        return Encoded(encoded) if isinstance(encoded, bytes) else encoded

    def _name(self, name: str) -> int:
        return self.attributes[StringAttr(name)]

    def _attribute_list(self, items: Sequence[Attribute]) -> list[int]:
        return [len(items), *map(self.attributes.__getitem__, items)]

    def _type_list(self, items: Sequence[Type]) -> list[int]:
        return [len(items), *map(self.types.__getitem__, items)]

    def _attribute(self, attribute: Attribute) -> Encoded | bytes | None:
        attributes, types = self.attributes, self.types
        match attribute:
            case LocationAttr():
                return numbers(*self._location(attribute))
            case StringAttr(type=None):
                return numbers(AttrCode.STRING, self.strings[attribute.value])
            case StringAttr(type=Type() as type):
                return numbers(AttrCode.TYPED_STRING, self.strings[attribute.value], types[type])
            case DictAttr(entries=entries):
                pairs = [index for name, value in entries for index in (self._name(name), attributes[value])]
                return numbers(AttrCode.DICTIONARY, len(entries), *pairs)
            case ArrayAttr():
                return numbers(AttrCode.ARRAY, *self._attribute_list(attribute.items))
            case IntegerAttr():
                return numbers(AttrCode.INTEGER, types[attribute.type]) + _bits(
                    attribute.value, attribute.type.width
                )
            case FloatAttr():
                return numbers(AttrCode.FLOAT, types[attribute.type]) + _bits(
                    attribute.bits, attribute.type.width
                )
            case SymbolRefAttr(nested=()):
                return numbers(AttrCode.FLAT_SYMBOL, self._name(attribute.name))
            case SymbolRefAttr():
                nested = self._attribute_list([*map(SymbolRefAttr, attribute.nested)])
                return numbers(AttrCode.SYMBOL, self._name(attribute.name), *nested)
            case Type():
                return numbers(AttrCode.TYPE, types[attribute])
            case UnitAttr():
                return number(AttrCode.UNIT)
            case DistinctAttr():
                return numbers(AttrCode.DISTINCT, attributes[attribute.value])
        return self._elements(attribute)

    def _elements(self, attribute: Attribute) -> Encoded | bytes | None:
        types = self.types
        match attribute:
            case DenseAttr(type=type, content=content):
                if is_boolean(type.element):
                    content = pack_booleans(attribute)
                if isinstance(content, bytes):
                    return numbers(AttrCode.DENSE, types[type], len(content)) + content
                return Encoded(numbers(AttrCode.DENSE, types[type], content.size), content)
            case DenseStringsAttr(type=type):
                strings = map(self.strings.__getitem__, attribute.strings)
                return numbers(AttrCode.DENSE_STRINGS, types[type], attribute.is_splat, *strings)
            case SparseAttr(type=type):
                parts = self.attributes[attribute.indices], self.attributes[attribute.values]
                return numbers(AttrCode.SPARSE, types[type], *parts)
            case ResourceAttr(type=type):
                return numbers(AttrCode.RESOURCE, types[type], self.resource_keys[attribute.key])
            case DenseArrayAttr(element=element, values=values):
                width, mask = element_bytes(element), (1 << element.width) - 1
                data = b"".join([(value & mask).to_bytes(width, "little") for value in values])
                return numbers(AttrCode.DENSE_ARRAY, types[element], len(values), len(data)) + data
        return None

    def _location(self, location: LocationAttr) -> Sequence[int]:
        attributes = self.attributes
        match location:
            case FileLoc(file=file, line=line, column=column, end_line=end_line, end_column=end_column):
                if (end_line, end_column) == (line, column):
                    return AttrCode.FILE_POINT, self._name(file), line, column
                end = (end_column,) if end_line == line else (end_line, end_column)
                return AttrCode.FILE_RANGE, self._name(file), 2 + len(end), line, column, *end
            case NameLoc():
                return AttrCode.NAMED, self._name(location.name), attributes[location.child]
            case CallSiteLoc():
                return AttrCode.CALL_SITE, attributes[location.callee], attributes[location.caller]
            case FusedLoc(members=members, metadata=Attribute() as metadata):
                return AttrCode.FUSED_WITH_METADATA, *self._attribute_list(members), attributes[metadata]
            case FusedLoc():
                return AttrCode.FUSED, *self._attribute_list(location.members)
        return (AttrCode.UNKNOWN,)

    def _type(self, type: Type) -> bytes | None:
        match type:
            case TensorType(shape=tuple() as shape, encoding=encoding):
                head = (
                    [TypeCode.TENSOR]
                    if encoding is None
                    else [TypeCode.ENCODED_TENSOR, self.attributes[encoding]]
                )
                sizes = [zigzag(DYNAMIC if size is None else size) for size in shape]
                return numbers(*head, len(sizes), *sizes, self.types[type.element])
            case TensorType():
                return numbers(TypeCode.UNRANKED_TENSOR, self.types[type.element])
            case IntegerType() if type is INDEX:
                return number(TypeCode.INDEX)
            case IntegerType():
                return numbers(TypeCode.INTEGER, 4 * type.width + SIGNEDNESS.index(type.prefix))
            case FloatType() if type.name in FLOAT_CODES:
                return number(FLOAT_CODES[type.name])
            case ComplexType():
                return numbers(TypeCode.COMPLEX, self.types[type.element])
            case FunctionType():
                return numbers(
                    TypeCode.FUNCTION, *self._type_list(type.inputs), *self._type_list(type.results)
                )
            case TupleType():
                return numbers(TypeCode.TUPLE, *self._type_list(type.members))
        return None


def _bits(value: int, width: int) -> bytes:
    """A byte, one word of 64 bits, or a count of such words."""
    value &= (1 << width) - 1
    if width <= 8:
        return bytes([value])
    words = [zigzag(I64.wrap(value >> shift)) for shift in range(0, value.bit_length() or 1, 64)]
    return number(words[0]) if width <= 64 else numbers(len(words), *words)
