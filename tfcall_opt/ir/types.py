"""The builtin types."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, cast

from tfcall_opt.ir.floats import FORMATS, FloatFormat
from tfcall_opt.ir.spelling import Attribute, Speller, spell_dialect_symbol

if TYPE_CHECKING:
    import numpy

# None is a size that is not known.
Shape = tuple[int | None, ...]
# numpy's name for each float type, or that of ml_dtypes.
_FLOAT_DTYPES = {
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
    "bf16": "bfloat16",
    **{name: f"float{name[1]}_{name[2:].lower()}" for name in FORMATS if name[2] == "E"},
}


class Type(Attribute):
    if TYPE_CHECKING:

        @property
        def shape(self) -> Shape | None:
            """The size along each axis, with None for one that is not known; None if the rank is not."""

    else:
        shape = None  # A property would hide the field of `ShapedType`.

    @property
    def dtype(self) -> numpy.dtype[Any]:
        """numpy's type for the elements. Raises `TypeError` if there is none."""
        import numpy

        name = self.dtype_name()
        if name is None:
            raise TypeError(f"{self} has no numpy dtype")
        if name in numpy.sctypeDict:
            return numpy.dtype(numpy.sctypeDict[name])
        # Importing this takes longer than simplifying a small model.
        import ml_dtypes

        exotic: numpy.dtype[Any] = numpy.dtype(getattr(ml_dtypes, name))
        return exotic

    def dtype_name(self) -> str | None:
        return None

    def as_python(self) -> Any:
        return self.dtype if self.dtype_name() else self


class IntegerType(Type):
    width: int
    prefix: str = "i"  # "i" (signless), "si", "ui", or "index"

    def spell(self, speller: Speller) -> str:
        return "index" if self.prefix == "index" else f"{self.prefix}{self.width}"

    def dtype_name(self) -> str | None:
        if self.width not in (2, 4, 8, 16, 32, 64):
            return "bool" if self.width == 1 else None
        return f"{'u' * (self.prefix == 'ui')}int{self.width}"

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

    def dtype_name(self) -> str | None:
        return _FLOAT_DTYPES.get(self.name)

    def spell(self, speller: Speller) -> str:
        return self.name


class NoneType(Type):
    def spell(self, speller: Speller) -> str:
        return "none"


class ComplexType(Type):
    element: IntegerType | FloatType

    def dtype_name(self) -> str | None:
        return f"complex{2 * self.element.width}" if self.element in (F32, F64) else None

    def spell(self, speller: Speller) -> str:
        return f"complex<{speller[self.element]}>"


class ShapedType(Type):
    shape: Shape | None  # None when the rank is unknown
    element: Type

    @property
    def size(self) -> int | None:
        """The number of elements, if the shape is static."""
        sizes = self.sizes
        return None if sizes is None else math.prod(sizes)

    @property
    def sizes(self) -> tuple[int, ...] | None:
        """The shape, if it is static."""
        return None if self.shape is None or None in self.shape else cast("tuple[int, ...]", self.shape)

    def dtype_name(self) -> str | None:
        return self.element.dtype_name()

    def as_python(self) -> Any:
        return self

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


def spell_size(size: int | None) -> str:
    return "?" if size is None else str(size)


def spell_results(types: Sequence[Type], speller: Speller) -> str:
    if len(types) == 1 and not isinstance(types[0], FunctionType):
        return speller[types[0]]
    return f"({speller.join(types)})"


def element_of(type: Type) -> Type:
    """The element type of a shaped type; any other type itself."""
    return type.element if isinstance(type, ShapedType) else type


@cache
def element_type(dtype: numpy.dtype[Any]) -> Type:
    """The inverse of `Type.dtype`, for numbers and booleans."""
    integers = [IntegerType(width, prefix) for width in (2, 4, 8, 16, 32, 64) for prefix in ("i", "ui")]
    for type in (F32, I1, *integers, *map(FloatType, _FLOAT_DTYPES), ComplexType(F32), ComplexType(F64)):
        if type.dtype_name() == dtype.name:
            return type
    raise TypeError(f"cannot hold numpy's {dtype.name}, which no tensor has as its elements")


def shapes_compatible(first: Shape | None, second: Shape | None) -> bool:
    """Whether one run-time shape could fit both."""
    if first is None or second is None:
        return True
    return len(first) == len(second) and all(
        a == b or None in (a, b) for a, b in zip(first, second, strict=True)
    )


def broadcast_shapes(first: Shape, second: Shape) -> Shape | None:
    """The NumPy broadcast of two shapes, or None if there is none."""
    rank = max(len(first), len(second))
    sizes: list[int | None] = []
    for a, b in zip((1,) * (rank - len(first)) + first, (1,) * (rank - len(second)) + second, strict=True):
        if a == b or b == 1 or (b is None and a != 1):
            sizes.append(a)
        elif a in (1, None):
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
