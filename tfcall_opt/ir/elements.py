"""Attributes that hold many numbers or strings: tensor constants and dense arrays."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tfcall_opt.ir.blob import SAMPLE_BYTES, Blob, Buffer, BufferBlob
from tfcall_opt.ir.spelling import Attribute, Speller, quote, quote_if_needed, to_bytes
from tfcall_opt.ir.types import (
    I1,
    ComplexType,
    FloatType,
    IntegerType,
    ShapedType,
    TensorType,
    Type,
    element_type,
)

if TYPE_CHECKING:
    import numpy

ScalarType = IntegerType | FloatType
ELIDED_KEY = "__elided__"
_MAX_ELEMENTS_AS_TEXT = 100
# Up to here a constant holds its bytes itself, and above in a blob.
MAX_INLINE_BYTES = 1 << 11
_STRUCT_CODES = {8: "b", 16: "h", 32: "i", 64: "q"}


class ElementsAttr(Attribute):
    type: ShapedType

    @property
    def is_splat(self) -> bool:
        """Whether one stored element stands for all."""
        return False

    def array(self) -> numpy.ndarray[Any, Any] | None:
        """The elements, read-only. None if they are not at hand, or numpy has no type for them."""
        return None

    def as_python(self) -> Any:
        array = self.array()
        return self if array is None else array

    def _shaped(self, stored: numpy.ndarray[Any, Any]) -> numpy.ndarray[Any, Any]:
        """A splat is repeated without taking memory."""
        import numpy

        sizes = self.type.sizes or ()
        if self.is_splat and self.type.size != 1:
            return numpy.broadcast_to(stored.reshape(()), sizes)
        stored.flags.writeable = False
        return stored.reshape(sizes)

    def spell(self, speller: Speller) -> str:
        return f"dense<{self.spell_literal()}> : {speller[self.type]}"

    def spell_literal(self, allow_hex: bool = True) -> str:
        raise NotImplementedError


class DenseAttr(ElementsAttr):
    """Numbers, as little-endian bytes. Build one with a static method, which detects a splat."""

    content: bytes | Blob

    @staticmethod
    def from_bytes(type: ShapedType, data: Buffer) -> DenseAttr:
        if len(data) > MAX_INLINE_BYTES:
            return DenseAttr.from_blob(type, BufferBlob(data))
        data, width = bytes(data), element_bytes(type.element)
        return DenseAttr(type, data[:width] if _repeats(data, width) else data)

    @staticmethod
    def from_blob(type: ShapedType, blob: Blob) -> DenseAttr:
        """A large blob stays unread, unless its sample looks like a splat."""
        if blob.size <= MAX_INLINE_BYTES:
            return DenseAttr.from_bytes(type, blob.read())
        width = element_bytes(type.element)
        may_repeat = SAMPLE_BYTES % width or _repeats(blob.sample(), width)
        return DenseAttr(type, blob.peek(0, width) if may_repeat and _repeats(blob.read(), width) else blob)

    @staticmethod
    def from_array(
        array: numpy.ndarray[Any, Any], element: Type | None = None, *, copy: bool = True
    ) -> DenseAttr:
        """Without `copy`, the constant may share the array's memory, which must then never change."""
        import numpy

        type = TensorType(array.shape, element or element_type(array.dtype))
        if array.size > 1 and not any(array.strides):
            array = array.flat[:1]
        stored = array.astype(type.dtype, order="C", copy=copy).reshape(-1).view(numpy.uint8)
        return DenseAttr.from_bytes(type, stored.data.toreadonly())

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
        return isinstance(self.content, bytes) and len(self.content) == element_bytes(self.type.element)

    @property
    def data(self) -> Buffer:
        """The stored bytes. This reads a blob."""
        return self.content if isinstance(self.content, bytes) else self.content.read()

    def array(self) -> numpy.ndarray[Any, Any] | None:
        import numpy

        return self._shaped(numpy.frombuffer(self.data, self.type.dtype)) if self.type.dtype_name() else None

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
        return _bracket(texts, self.type.sizes or ())


class DenseStringsAttr(ElementsAttr):
    strings: tuple[str, ...]

    @staticmethod
    def of(type: ShapedType, strings: Sequence[str]) -> DenseStringsAttr:
        return DenseStringsAttr(type, tuple(strings[:1] if len(set(strings)) == 1 else strings))

    @property
    def is_splat(self) -> bool:
        return len(self.strings) == 1

    def array(self) -> numpy.ndarray[Any, Any] | None:
        import numpy

        return self._shaped(numpy.array([*map(to_bytes, self.strings)], object))

    def spell_literal(self, allow_hex: bool = True) -> str:
        return _bracket([quote(string) for string in self.strings], self.type.sizes or ())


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

    def as_python(self) -> Any:
        if isinstance(self.element, FloatType):
            return [*map(self.element.format.to_float, self.values)]
        return [*map(bool if self.element is I1 else int, self.values)]

    def spell(self, speller: Speller) -> str:
        values = ", ".join([spell_scalar(value, self.element) for value in self.values])
        return f"array<{speller[self.element]}{': ' if values else ''}{values}>"


def _repeats(data: Buffer, width: int) -> bool:
    """Whether all elements of this many bytes are the same. Compares in pieces, to copy little."""
    pattern = bytes(data[:width]) * min(len(data) // width, 1 << 14)
    starts = range(0, len(data), len(pattern) or 1)
    return all(pattern.startswith(data[start : start + len(pattern)]) for start in starts)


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


def _bracket(texts: list[str], shape: Sequence[int]) -> str:
    if len(texts) <= 1:
        return "".join(texts)
    for size in reversed(shape):
        texts = [f"[{', '.join(texts[start : start + size])}]" for start in range(0, len(texts), size)]
    return texts[0]
