"""TensorFlow's types and attributes, and when two types may stand for one run-time value."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from tfcall_opt.dialects.known import KnownDialect
from tfcall_opt.ir.attributes import DialectAttr, DictAttr
from tfcall_opt.ir.spelling import Attribute, Speller, SymbolRefAttr
from tfcall_opt.ir.types import (
    F32,
    F64,
    I1,
    ComplexType,
    FloatType,
    IntegerType,
    Shape,
    TensorType,
    Type,
    element_of,
    shapes_compatible,
    spell_size,
)
from tfcall_opt.syntax.attribute_parser import ATTRIBUTE_PARSER, TYPE_PARSER, AttributeParser

tf_type = KnownDialect("tf_type")
# TensorFlow stores a rank in a byte, with 255 for one that is not known.
MAX_RANK = 254


class TfType(Type):
    """A string, a quantized integer, a reference, or a resource or variant with what it holds."""

    name: str
    subtypes: tuple[Type, ...] = ()

    def dtype_name(self) -> str | None:
        """A string is an object of type bytes, and a quantized integer is a plain one."""
        if self.name in _REFERENTS:
            return _REFERENTS[self.name].dtype_name()
        return "object" if self.name == "string" else self.name[1:] if self.name[0] == "q" else None

    def spell(self, speller: Speller) -> str:
        return f"!tf_type.{self.name}" + (f"<{speller.join(self.subtypes)}>" if self.subtypes else "")


class ShapeAttr(Attribute):
    shape: Shape | None

    def as_python(self) -> Any:
        return self.shape

    def spell(self, speller: Speller) -> str:
        return f"#tf_type.shape<{'*' if self.shape is None else 'x'.join(map(spell_size, self.shape))}>"


class FuncAttr(Attribute):
    """A function, with attributes for its instantiation."""

    name: Attribute
    attrs: DictAttr

    def parts(self) -> Iterable[Attribute]:
        return self.name, self.attrs

    def with_symbol(self, old: SymbolRefAttr, new: SymbolRefAttr) -> Attribute:
        return FuncAttr(self.name.with_symbol(old, new), self.attrs.with_symbol(old, new))

    def spell(self, speller: Speller) -> str:
        return f"#tf_type.func<{speller[self.name]}, {speller[self.attrs]}>"


_PLAIN = ("qint8", "qint16", "qint32", "quint8", "quint16", "string", "resource", "variant")
_FLOAT8 = ("E4M3FN", "E5M2", "E4M3FNUZ", "E4M3B11FNUZ", "E5M2FNUZ")
# What each reference type refers to.
_REFERENTS: dict[str, Type] = {
    **{f"{name}ref": TfType(name) for name in _PLAIN},
    **{f"int{width}ref": IntegerType(width) for width in (2, 4, 8, 16, 32, 64)},
    **{f"uint{width}ref": IntegerType(width, "ui") for width in (2, 4, 8, 16, 32, 64)},
    **{f"float8{name.lower()}ref": FloatType(f"f8{name}") for name in _FLOAT8},
    "float4e2m1fnref": FloatType("f4E2M1FN"),
    "boolref": I1,
    "halfref": FloatType("f16"),
    "bfloat16ref": FloatType("bf16"),
    "f32ref": F32,
    "f64ref": F64,
    "complex64ref": ComplexType(F32),
    "complex128ref": ComplexType(F64),
}


def _parse_type(parser: AttributeParser) -> Type:
    start, name = parser.pos, parser.keyword()
    name = "resource" if name == "resource_handle" else name
    if name not in (*_PLAIN, "control", "tensor") and name not in _REFERENTS:
        raise parser.error(f"'{name}' is not a type of TensorFlow", start)
    subtypes = (
        parser.bracketed("<", parser.type) if name in ("resource", "variant") and parser.at("<") else []
    )
    if not all(isinstance(subtype, TensorType) for subtype in subtypes):
        raise parser.error(f"a {name} can only hold tensors", start)
    return TfType(name, tuple(subtypes))


def _parse_attribute(parser: AttributeParser) -> Attribute | None:
    if parser.accept_keyword("shape"):
        size = r"(?:\?|[0-9]{1,19})"
        text = parser.token(
            re.compile(rf"<\s*(?:\*|{size}(?:\s*x\s*{size})*)?\s*>"), "a shape, such as <2x?>"
        )
        sizes = [None if found == "?" else int(found) for found in re.findall(size, text)]
        return ShapeAttr(None if "*" in text else tuple(sizes))
    if parser.accept_keyword("func"):
        parser.expect("<")
        name = parser.attribute()
        parser.expect(",")
        attrs = parser.dictionary()
        parser.expect(">")
        return FuncAttr(name, attrs)
    if parser.peek_keyword() in ("version", "gpu_device_metadata"):
        kind, fields = parser.keyword(), []
        for _ in parser.items("<", ">"):
            field = parser.keyword()
            parser.expect("=")
            fields.append(
                f"{field} = {parser.bracketed('[', parser.integer) if parser.at('[') else parser.integer()}"
            )
        return DialectAttr("tf_type", f"{kind}<{', '.join(fields)}>")
    if parser.accept_keyword("tensor_proto"):
        parser.expect(":")
        digits = parser.token(re.compile('"0x(?:[0-9A-Fa-f]{2})*+"'), "hexadecimal data")[3:]
        return DialectAttr("tf_type", f'tensor_proto : "0x{digits.upper()}')
    return None


tf_type.provide(TYPE_PARSER, _parse_type)
tf_type.provide(ATTRIBUTE_PARSER, _parse_attribute)


def is_reference(element: Type) -> bool:
    return isinstance(element, TfType) and element.name in _REFERENTS


def without_reference(element: Type) -> Type:
    return _REFERENTS.get(element.name, element) if isinstance(element, TfType) else element


@cache
def plain_element(type: Type) -> Type:
    """The dtype of a tensor or element, with no reference, and nothing on what a handle stands for."""
    element = without_reference(element_of(type))
    return TfType(element.name) if isinstance(element, TfType) else element


def with_reference(element: Type) -> Type:
    """The type of a reference to one of TensorFlow's element types."""
    return next(TfType(name) for name, referent in _REFERENTS.items() if referent is element)


def is_resource(type: Type) -> bool:
    element = element_of(type)
    return isinstance(element, TfType) and element.name == "resource"


def elements_compatible(first: Type, second: Type) -> bool:
    """Equal but for references, and for what a resource or variant is known to hold."""
    first, second = without_reference(first), without_reference(second)
    if first is second:
        return True
    if not isinstance(first, TfType) or not isinstance(second, TfType) or first.name != second.name:
        return False
    if first.name == "variant" or not first.subtypes or not second.subtypes:
        return True
    return len(first.subtypes) == len(second.subtypes) and all(
        map(cast_compatible, first.subtypes, second.subtypes)
    )


def cast_compatible(first: Type, second: Type) -> bool:
    """Whether one run-time value could have both types."""
    if first is second:
        return True
    if isinstance(first, TensorType) != isinstance(second, TensorType):
        return False
    return elements_compatible(element_of(first), element_of(second)) and shapes_compatible(
        first.shape, second.shape
    )
