"""Reading numbers, and the attributes made of them: dense, sparse and resource constants, and arrays."""

from __future__ import annotations

import binascii
import re

from tfcall_opt.ir.attributes import DialectAttr
from tfcall_opt.ir.blob import Blob, HexBlob
from tfcall_opt.ir.elements import (
    ELIDED_KEY,
    MAX_INLINE_BYTES,
    DenseArrayAttr,
    DenseAttr,
    DenseStringsAttr,
    ElementsAttr,
    ResourceAttr,
    ScalarType,
    SparseAttr,
    element_bytes,
    is_numeric,
    scalar_type,
)
from tfcall_opt.ir.limits import MAX_ATTRIBUTE_DEPTH
from tfcall_opt.ir.spelling import Attribute, quote, to_bytes
from tfcall_opt.ir.types import I1, I64, ComplexType, FloatType, IntegerType, ShapedType, TensorType
from tfcall_opt.syntax.booleans import is_boolean, unpack_booleans
from tfcall_opt.syntax.reader import AttributeReader
from tfcall_opt.syntax.scanner import compiled

NUMBER = re.compile(
    r"-?(?:0x[0-9A-Fa-f]{1,3000}|[0-9]{1,2000}(?:\.[0-9]{0,2000}(?:[eE][-+]?[0-9]{1,9})?)?)|true\b|false\b"
)
_DECIMAL = r"-?[0-9]{1,100}+(?:\.[0-9]{0,100}+(?:[eE][-+]?[0-9]{1,9}+)?)?"
_PLAIN_ROW = rf"\[({_DECIMAL}(?:, {_DECIMAL})*+)\]"
_HEX_DIGITS = b"0123456789ABCDEFabcdef"
_CHECKED_AT_ONCE = 1 << 16


def scalar_value(parser: AttributeReader, literal: str, type: ScalarType, offset: int) -> int:
    """The integer, or the bits of the float, that a `NUMBER` stands for."""
    is_hex = "x" in literal
    if literal in ("true", "false"):
        if type.width != 1:
            raise parser.error(f"'{literal}' is not a value of type {type}", offset)
        return int(literal == "true")
    if isinstance(type, FloatType):
        if "." in literal:
            return type.format.parse(literal)
        if not is_hex or literal[0] == "-":
            raise parser.error(
                f"a value of type {type} needs a decimal point, or its bits in hexadecimal", offset
            )
        lowest, limit = 0, 1 << type.width
    elif "." in literal:
        raise parser.error(f"{literal} is not a value of type {type}", offset)
    else:
        lowest = 0 if type.prefix == "ui" else -(1 << type.width >> 1)
        limit = max(1 << type.width >> (type.prefix in ("si", "index")), 1)
    value = int(literal, 16 if is_hex else 10)
    if not lowest <= value < limit:
        raise parser.error(f"{literal} is out of range for {type}", offset)
    return type.wrap(value) if isinstance(type, IntegerType) else value


class _Literal:
    """The elements of a constant, read before its type is known."""

    def __init__(self, parser: AttributeReader) -> None:
        self.parser = parser
        self.offset = parser.pos
        self.numbers: list[str] = []
        self.strings: list[str] = []
        self.pairs = 0
        # The digits of a large constant, which are not copied out of the text.
        self.blob = _large_hex(parser)
        # None for a single element without brackets, or for none at all.
        self.shape = None if self.blob or parser.at(">") else self._read(0) or None

    def _read(self, depth: int) -> tuple[int, ...]:
        parser = self.parser
        if number := parser.match(NUMBER):
            self.numbers.append(number[0])
        elif parser.at("["):
            if depth > MAX_ATTRIBUTE_DEPTH:
                raise parser.too_deep()
            if row := parser.match(compiled(_PLAIN_ROW)):
                numbers = row[1].split(", ")
                self.numbers += numbers
                return (len(numbers),)
            shapes = [self._read(depth + 1) for _ in parser.items("[", "]")]
            if len(set(shapes)) > 1:
                raise parser.error("the rows of this constant differ in shape", self.offset)
            return (len(shapes), *(shapes[0] if shapes else ()))
        elif parser.accept("("):
            for closing in ",)":
                self.numbers.append(parser.token(NUMBER, "a number"))
                parser.expect(closing)
            self.pairs += 1
        elif parser.at('"'):
            self.strings.append(parser.string())
        else:
            raise parser.expected("an element of a constant")
        return ()

    def build(self, type: ShapedType) -> ElementsAttr:
        parser = self.parser
        if self.blob:
            is_plain = is_numeric(type.element) and scalar_type(type.element).width > 1
            if is_plain and self.blob.size == (type.size or 0) * element_bytes(type.element):
                return DenseAttr.from_blob(type, self.blob)
            self.strings = [parser.text[self.offset + 1 : parser.text.index('"', self.offset + 1)]]
        if self.shape is not None and self.shape != type.shape:
            raise parser.error(f"elements of shape {list(self.shape)} do not fit {type}", self.offset)
        if type.size and not self.numbers and not self.strings:
            raise parser.error(f"a constant of type {type} needs elements", self.offset)
        if not is_numeric(type.element) and not self.numbers:
            return DenseStringsAttr.of(type, self.strings)
        if is_numeric(type.element) and self.strings and self.shape is None:
            return self._from_hex(type)
        is_complex = isinstance(type.element, ComplexType)
        if self.strings or not is_numeric(type.element) or 2 * self.pairs != len(self.numbers) * is_complex:
            raise parser.error(f"these elements are not of type {type.element}", self.offset)
        scalar = scalar_type(type.element)
        return DenseAttr.of(
            type, [scalar_value(parser, number, scalar, self.offset) for number in self.numbers]
        )

    def _from_hex(self, type: ShapedType) -> ElementsAttr:
        prefix, digits = self.strings[0][:2], self.strings.pop()[2:]
        try:
            data = binascii.a2b_hex(digits if prefix == "0x" else "?")
        except ValueError:
            raise self.parser.error("expected '0x' and pairs of hexadecimal digits", self.offset) from None
        size, width = type.size or 0, element_bytes(type.element)
        if is_boolean(type.element) and len(data) != size and (unpacked := unpack_booleans(data, size)):
            self.parser.context.packs_booleans |= len(unpacked) > 1
            data = unpacked
        if len(data) not in (width, size * width):
            raise self.parser.error(f"{len(data)} bytes of data do not fit {type}", self.offset)
        return DenseAttr.from_bytes(type, data)


def _large_hex(parser: AttributeReader) -> Blob | None:
    """Read a long string of hexadecimal digits, if one starts here."""
    if not parser.at('"0x'):
        return None
    text, start = parser.text, parser.pos + len('"0x')
    stop = text.find('"', start)
    if stop - start <= 2 * MAX_INLINE_BYTES or (stop - start) % 2:
        return None
    for at in range(start, stop, _CHECKED_AT_ONCE):
        if to_bytes(text[at : min(at + _CHECKED_AT_ONCE, stop)]).translate(None, _HEX_DIGITS):
            return None
    parser.advance(stop + 1)
    return HexBlob(text, start, stop)


def _constant_type(parser: AttributeReader) -> ShapedType:
    parser.expect(">", ":")
    start, type = parser.pos, parser.type()
    if not isinstance(type, ShapedType) or type.size is None:
        raise parser.error(f"a constant needs a type with a static shape, not {type}", start)
    return type


def dense(parser: AttributeReader) -> Attribute:
    literal = _Literal(parser)
    return literal.build(_constant_type(parser))


def sparse(parser: AttributeReader) -> Attribute:
    indices = _Literal(parser)
    if not parser.at(">"):
        parser.expect(",")
    values = _Literal(parser)
    type = _constant_type(parser)
    bounds = type.sizes or ()
    index_type = TensorType(indices.shape or (len(indices.numbers), len(bounds)), I64)
    count = (index_type.sizes or (0,))[0]
    coordinates = indices.build(index_type)
    if not isinstance(coordinates, DenseAttr) or index_type.size != count * len(bounds):
        raise parser.error(f"each index into {type} needs {len(bounds)} coordinates", indices.offset)
    if any(not 0 <= at < bounds[axis % len(bounds)] for axis, at in enumerate(coordinates.values())):
        raise parser.error(f"an index lies outside {type}", indices.offset)
    return SparseAttr(type, coordinates, values.build(TensorType((count,), type.element)))


def dense_resource(parser: AttributeReader) -> Attribute:
    key = parser.name()
    parser.expect(">", ":")
    start, type = parser.pos, parser.type()
    if not isinstance(type, ShapedType):
        raise parser.error(f"a constant needs a shaped type, not {type}", start)
    return ResourceAttr(type, key)


def opaque(parser: AttributeReader) -> Attribute:
    """The spelling up to 2022 of an elided constant, or of one that only its dialect can decode."""
    start, owner = parser.pos, parser.string()
    parser.expect(",")
    payload = parser.string()
    type = _constant_type(parser)
    if payload == "0xDEADBEEF":
        return ResourceAttr(type, ELIDED_KEY)
    if not (current := parser.context.former_names.get(f"opaque<{owner}>")):
        raise parser.error(f"cannot decode an opaque constant of dialect '{owner}'", start)
    dialect, _, mnemonic = current.partition(".")
    return DialectAttr(dialect, f"{mnemonic} : {quote(payload)}", type)


def dense_array(parser: AttributeReader) -> Attribute:
    start, element = parser.pos, parser.type()
    if not isinstance(element, IntegerType | FloatType) or (element is not I1 and element.width % 8):
        raise parser.error(f"an array cannot hold {element}", start)
    literals = parser.separated(lambda: parser.token(NUMBER, "a number")) if parser.accept(":") else []
    parser.expect(">")
    return DenseArrayAttr(element, tuple([scalar_value(parser, text, element, start) for text in literals]))
