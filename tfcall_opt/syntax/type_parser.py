"""Reading the builtin types."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tfcall_opt.ir.attributes import AffineAttr, IntegerAttr
from tfcall_opt.ir.floats import FORMATS
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import (
    INDEX,
    NONE,
    ComplexType,
    FloatType,
    FunctionType,
    IntegerType,
    MemRefType,
    NoneType,
    Shape,
    TensorType,
    TupleType,
    Type,
    VectorType,
)
from tfcall_opt.syntax.reader import AttributeReader

_INTEGER_TYPE = re.compile(r"([su]?i)([0-9]{1,8})")
_DIMENSION = re.compile(r"(\?|[0-9]{1,19}|\[[0-9]{1,19}\])\s*x")
MAX_INTEGER_WIDTH = (1 << 24) - 1


def builtin_type(parser: AttributeReader) -> Type | None:
    """The builtin type that starts here, if one does."""
    if parser.at("("):
        inputs = parser.bracketed_types()
        parser.expect("->")
        return FunctionType(tuple(inputs), tuple(parser.result_types()))
    word = parser.peek_keyword()
    if word in _COMPOSITES:
        parser.expect(word, "<")
        composite = _COMPOSITES[word](parser)
        parser.expect(">")
        return composite
    scalar: Type | None = FloatType(word) if word in FORMATS else {"index": INDEX, "none": NONE}.get(word)
    if integer := _INTEGER_TYPE.fullmatch(word):
        if int(integer[2]) > MAX_INTEGER_WIDTH:
            raise parser.error(f"an integer has at most {MAX_INTEGER_WIDTH} bits")
        scalar = IntegerType(int(integer[2]), integer[1])
    if scalar is not None:
        parser.accept(word)
    return scalar


def is_element_type(type: Type) -> bool:
    return not isinstance(type, TensorType | FunctionType | TupleType | NoneType)


def _sizes(parser: AttributeReader) -> list[str]:
    sizes = []
    while found := parser.match(_DIMENSION):
        sizes.append(found[1])
    return sizes


def _shape_and_element(parser: AttributeReader) -> tuple[Shape | None, Type]:
    start = parser.pos
    shape = None
    if parser.accept("*"):
        if not parser.accept("x"):
            raise parser.expected("'x'")
    else:
        sizes = _sizes(parser)
        if any(size.startswith("[") for size in sizes):
            raise parser.error("only a vector has scalable dimensions", start)
        shape = tuple([None if size == "?" else int(size) for size in sizes])
    element = parser.type()
    if not is_element_type(element):
        raise parser.error(f"{element} cannot be an element type", start)
    return shape, element


def _tensor(parser: AttributeReader) -> Type:
    shape, element = _shape_and_element(parser)
    return TensorType(
        shape, element, parser.attribute() if shape is not None and parser.accept(",") else None
    )


def _memref(parser: AttributeReader) -> Type:
    shape, element = _shape_and_element(parser)
    return memref_type(shape, element, parser.separated(parser.attribute) if parser.accept(",") else [])


def memref_type(shape: Shape | None, element: Type, layout_and_space: Sequence[Attribute]) -> Type:
    """The identity layout and the default space are left out."""
    dimensions = ", ".join(f"d{axis}" for axis in range(len(shape or ())))
    implied = (AffineAttr("map", f"({dimensions}) -> ({dimensions})"), IntegerAttr(0))
    return MemRefType(shape, element, tuple([extra for extra in layout_and_space if extra not in implied]))


def _vector(parser: AttributeReader) -> Type:
    start, sizes = parser.pos, _sizes(parser)
    if "?" in sizes:
        raise parser.error("a vector's shape must be static", start)
    scalable = tuple([axis for axis, size in enumerate(sizes) if size.startswith("[")])
    return VectorType(tuple([int(size.strip("[]")) for size in sizes]), parser.type(), scalable)


def _complex(parser: AttributeReader) -> Type:
    start, element = parser.pos, parser.type()
    if not isinstance(element, IntegerType | FloatType):
        raise parser.error("the parts of a complex number are integers or floats", start)
    return ComplexType(element)


def _tuple(parser: AttributeReader) -> Type:
    return TupleType(() if parser.at(">") else tuple(parser.separated(parser.type)))


_COMPOSITES = {"tensor": _tensor, "memref": _memref, "vector": _vector, "complex": _complex, "tuple": _tuple}
