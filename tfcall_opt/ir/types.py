"""The builtin types."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tfcall_opt.ir.floats import FORMATS, FloatFormat
from tfcall_opt.ir.spelling import Attribute, Speller, spell_dialect_symbol

DYNAMIC = -1
Shape = tuple[int, ...]


class Type(Attribute):
    pass


class IntegerType(Type):
    width: int
    prefix: str = "i"  # "i" (signless), "si", "ui", or "index"

    def spell(self, speller: Speller) -> str:
        return "index" if self.prefix == "index" else f"{self.prefix}{self.width}"

    def wrap(self, value: int) -> int:
        """What is left of `value` in this many bits. Signless integers are signed, except `i1`."""
        value &= (1 << self.width) - 1
        is_negative = self.prefix != "ui" and self is not I1 and 2 * value >> self.width
        return value - (1 << self.width) if is_negative else value


class FloatType(Type):
    name: str

    @property
    def format(self) -> FloatFormat:
        return FORMATS[self.name]

    @property
    def width(self) -> int:
        return self.format.width

    def spell(self, speller: Speller) -> str:
        return self.name


class NoneType(Type):
    def spell(self, speller: Speller) -> str:
        return "none"


class ComplexType(Type):
    element: IntegerType | FloatType

    def spell(self, speller: Speller) -> str:
        return f"complex<{speller[self.element]}>"


class ShapedType(Type):
    shape: Shape | None  # None when the rank is unknown
    element: Type

    @property
    def size(self) -> int | None:
        """The number of elements, if the shape is static."""
        return None if self.shape is None or DYNAMIC in self.shape else math.prod(self.shape)

    def _spell_as(self, keyword: str, speller: Speller, *extras: str | None) -> str:
        dimensions = "*x" if self.shape is None else "".join([f"{spell_size(n)}x" for n in self.shape])
        return f"{keyword}<{', '.join([dimensions + speller[self.element], *filter(None, extras)])}>"


class TensorType(ShapedType):
    encoding: Attribute | None = None

    def spell(self, speller: Speller) -> str:
        return self._spell_as("tensor", speller, None if self.encoding is None else speller[self.encoding])


class MemRefType(ShapedType):
    layout_and_space: tuple[Attribute, ...] = ()

    def spell(self, speller: Speller) -> str:
        extras = [speller[extra].removesuffix(" : i64") for extra in self.layout_and_space]
        return self._spell_as("memref", speller, *extras)


class VectorType(ShapedType):
    scalable_axes: tuple[int, ...] = ()

    def spell(self, speller: Speller) -> str:
        sizes = [
            f"[{n}]x" if axis in self.scalable_axes else f"{n}x" for axis, n in enumerate(self.shape or ())
        ]
        return f"vector<{''.join(sizes)}{speller[self.element]}>"


class TupleType(Type):
    members: tuple[Type, ...]

    def spell(self, speller: Speller) -> str:
        return f"tuple<{speller.join(self.members)}>"


class FunctionType(Type):
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]

    def spell(self, speller: Speller) -> str:
        return f"({speller.join(self.inputs)}) -> {spell_results(self.results, speller)}"


class DialectType(Type):
    """A type whose inside we do not look at."""

    dialect: str
    body: str

    def spell(self, speller: Speller) -> str:
        return spell_dialect_symbol("!", self.dialect, self.body)


def spell_size(size: int) -> str:
    return "?" if size == DYNAMIC else str(size)


def spell_results(types: Sequence[Type], speller: Speller) -> str:
    if len(types) == 1 and not isinstance(types[0], FunctionType):
        return speller[types[0]]
    return f"({speller.join(types)})"


def element_of(type: Type) -> Type:
    """The element type of a shaped type; any other type itself."""
    return type.element if isinstance(type, ShapedType) else type


def shape_of(type: Type) -> Shape | None:
    return type.shape if isinstance(type, ShapedType) else None


def shapes_compatible(first: Shape | None, second: Shape | None) -> bool:
    """Whether one run-time shape could fit both."""
    if first is None or second is None:
        return True
    return len(first) == len(second) and all(
        a == b or DYNAMIC in (a, b) for a, b in zip(first, second, strict=True)
    )


def broadcast_shapes(first: Shape, second: Shape) -> Shape | None:
    """The NumPy broadcast of two shapes, or None if there is none."""
    rank = max(len(first), len(second))
    sizes = []
    for a, b in zip((1,) * (rank - len(first)) + first, (1,) * (rank - len(second)) + second, strict=True):
        if a == b or b == 1 or (b == DYNAMIC and a != 1):
            sizes.append(a)
        elif a in (1, DYNAMIC):
            sizes.append(b)
        else:
            return None
    return tuple(sizes)


I1 = IntegerType(1)
I32 = IntegerType(32)
I64 = IntegerType(64)
INDEX = IntegerType(64, "index")
F32 = FloatType("f32")
F64 = FloatType("f64")
NONE = NoneType()
