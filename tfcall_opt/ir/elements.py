"""Attributes that hold many numbers or strings: tensor constants and dense arrays."""

from __future__ import annotations

import struct
from collections.abc import Sequence

from tfcall_opt.ir.spelling import Attribute, Speller, quote, quote_if_needed
from tfcall_opt.ir.types import I1, ComplexType, FloatType, IntegerType, Shape, ShapedType, Type

ScalarType = IntegerType | FloatType
ELIDED_KEY = "__elided__"
_MAX_ELEMENTS_AS_TEXT = 100
_STRUCT_CODES = {8: "b", 16: "h", 32: "i", 64: "q"}


class ElementsAttr(Attribute):
    type: ShapedType

    @property
    def is_splat(self) -> bool:
        """Whether one stored element stands for all."""
        return False

    def spell(self, speller: Speller) -> str:
        return f"dense<{self.spell_literal()}> : {speller[self.type]}"

    def spell_literal(self, allow_hex: bool = True) -> str:
        raise NotImplementedError


class DenseAttr(ElementsAttr):
    """Numbers, as little-endian bytes. Build one with `of` or `from_bytes`, which detect splats."""

    data: bytes

    @staticmethod
    def from_bytes(type: ShapedType, data: bytes) -> DenseAttr:
        width = element_bytes(type.element)
        first = data[:width]
        is_splat = data.endswith(first) and data == first * (len(data) // width)
        return DenseAttr(type, first if is_splat else data)

    @staticmethod
    def of(type: ShapedType, scalars: Sequence[int]) -> DenseAttr:
        """From all elements or one: integers, which wrap around, or the bits of floats."""
        scalar = scalar_type(type.element)
        width, mask = element_bytes(scalar), (1 << scalar.width) - 1
        masked = [n & mask for n in scalars]
        if code := _STRUCT_CODES.get(8 * width):
            return DenseAttr.from_bytes(type, struct.pack(f"<{len(masked)}{code.upper()}", *masked))
        return DenseAttr.from_bytes(type, b"".join([n.to_bytes(width, "little") for n in masked]))

    @property
    def is_splat(self) -> bool:
        return len(self.data) == element_bytes(self.type.element)

    @property
    def prints_as_hex(self) -> bool:
        return not self.is_splat and (self.type.size or 0) > _MAX_ELEMENTS_AS_TEXT

    def stored(self) -> list[int]:
        """Integers or the bits of floats, two for each complex number. A splat stores one element."""
        scalar, data = scalar_type(self.type.element), self.data
        width = element_bytes(scalar)
        if scalar.width in _STRUCT_CODES:
            code = _STRUCT_CODES[scalar.width]
            is_signed = isinstance(scalar, IntegerType) and scalar.prefix != "ui"
            return [*struct.unpack(f"<{len(data) // width}{code if is_signed else code.upper()}", data)]
        if scalar is I1:
            return [byte & 1 for byte in data]
        raw = [int.from_bytes(data[start : start + width], "little") for start in range(0, len(data), width)]
        return list(map(scalar.wrap, raw)) if isinstance(scalar, IntegerType) else raw

    def values(self) -> list[int]:
        """Like `stored`, with a splat repeated. Check the size first: a splat may be huge."""
        return self.stored() * (self.type.size or 0) if self.is_splat else self.stored()

    def spell_literal(self, allow_hex: bool = True) -> str:
        if allow_hex and self.prints_as_hex:
            return f'"0x{self.data.hex().upper()}"'
        scalar = scalar_type(self.type.element)
        texts = [spell_scalar(value, scalar) for value in self.stored()]
        if isinstance(self.type.element, ComplexType):
            texts = [f"({real},{imaginary})" for real, imaginary in zip(texts[::2], texts[1::2], strict=True)]
        return _bracket(texts, self.type.shape or ())


class DenseStringsAttr(ElementsAttr):
    strings: tuple[str, ...]

    @staticmethod
    def of(type: ShapedType, strings: Sequence[str]) -> DenseStringsAttr:
        return DenseStringsAttr(type, tuple(strings[:1] if len(set(strings)) == 1 else strings))

    @property
    def is_splat(self) -> bool:
        return len(self.strings) == 1

    def spell_literal(self, allow_hex: bool = True) -> str:
        return _bracket([quote(string) for string in self.strings], self.type.shape or ())


class SparseAttr(ElementsAttr):
    indices: ElementsAttr
    values: ElementsAttr

    def spell(self, speller: Speller) -> str:
        body = f"{self.indices.spell_literal(allow_hex=False)}, {self.values.spell_literal()}"
        return f"sparse<{body if self.indices.type.size else ''}> : {speller[self.type]}"


class ResourceAttr(ElementsAttr):
    """A constant whose bytes are in the file's resource section, or nowhere if it was elided."""

    key: str

    def spell(self, speller: Speller) -> str:
        return f"dense_resource<{quote_if_needed(self.key)}> : {speller[self.type]}"


class DenseArrayAttr(Attribute):
    element: ScalarType
    values: tuple[int, ...]  # the bits, for floats

    def spell(self, speller: Speller) -> str:
        values = ", ".join([spell_scalar(value, self.element) for value in self.values])
        return f"array<{speller[self.element]}{': ' if values else ''}{values}>"


def is_numeric(element: Type) -> bool:
    return isinstance(element, IntegerType | FloatType | ComplexType)


def scalar_type(element: Type) -> ScalarType:
    scalar = element.element if isinstance(element, ComplexType) else element
    assert isinstance(scalar, IntegerType | FloatType)
    return scalar


def element_bytes(element: Type) -> int:
    return max((scalar_type(element).width + 7) // 8, 1) * (2 if isinstance(element, ComplexType) else 1)


def spell_scalar(value: int, type: ScalarType) -> str:
    if isinstance(type, FloatType):
        return type.format.spell(value)
    return ("true" if value else "false") if type is I1 else str(value)


def _bracket(texts: list[str], shape: Shape) -> str:
    if len(texts) <= 1:
        return "".join(texts)
    for size in reversed(shape):
        texts = [f"[{', '.join(texts[start : start + size])}]" for start in range(0, len(texts), size)]
    return texts[0]
