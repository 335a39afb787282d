"""What is known of one function's values: their open sizes, and the elements of those that hold sizes.

StableHLO's shape refinement follows only integer arithmetic on scalars. So sizes are worked out here, as
formulas, and that arithmetic is written from them, once, at the start of the function.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import reduce
from typing import Any

import numpy

from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.types import I1, I32, I64, TensorType, Type, element_of
from tfcall_opt.lowering.stablehlo.formulas import (
    Atom,
    Axis,
    Dim,
    Dims,
    Formula,
    as_atom,
    axes_of,
    bounds,
    of_atom,
    substituted,
)
from tfcall_opt.rewrite.expressions import need

# Of objects: a `Dim`, or None for an element that depends on data.
Elements = numpy.ndarray[Any, Any]
MOST_ELEMENTS = 256
INDEX_TYPES = (I32, I64)
# Ends the function's arithmetic on sizes while that is written. It stays if a rule gives up.
MARK = OpInfo("stablehlo.mark", None)
# Made-up sizes are multiples of this, which most strides and blocks divide.
_USUAL_SIZE = 720


def as_elements(dims: Iterable[Dim | None], shape: Sequence[int] = (-1,)) -> Elements:
    return numpy.array([*dims], object).reshape(shape)


def is_complete(elements: Elements | None) -> bool:
    return elements is not None and all(each is not None for each in elements.flat)


class Measures:
    def __init__(self, function: Operation) -> None:
        self._entry = function.body
        self.mark = self._entry.insert(Operation(MARK, location=function.location), self._entry.first)
        self._start = Builder.before(self.mark)
        self._shapes: dict[Value, Sequence[Dim | None]] = {}
        self._elements: dict[Value, Elements] = {}
        self._axes: dict[tuple[Value, int], Formula] = {}
        self._made: dict[Hashable, Value] = {}
        # What a loop's counter stays below.
        self.ends: dict[Value, Dim] = {}
        self._twins: dict[Axis, Axis | int] = {}

    def shape(self, x: Value) -> Dims:
        static = need(x.type.shape, "the rank of an operand is not known")
        noted = self._shapes.get(x) or static
        if noted != static:
            # TensorFlow's shape rules may have told a size that a rule left open.
            for size, dim in zip(static, noted, strict=True):
                if size is not None and isinstance(dim, Formula):
                    self.equate(dim, size)
        if None not in static:
            return static  # type: ignore[return-value]
        return tuple(
            [
                size if size is not None else dim if dim is not None else self._axis(x, axis)
                for axis, (size, dim) in enumerate(zip(static, noted, strict=True))
            ]
        )

    def _axis(self, x: Value, axis: int) -> Formula:
        return self._axes.setdefault((x, axis), of_atom(Axis(x, axis)))

    def note_shape(self, x: Value, dims: Sequence[Dim | None]) -> None:
        self._shapes[x] = dims

    def elements(self, x: Value) -> Elements | None:
        """Of a small tensor of sizes or truth values."""
        if x in self._elements:
            return self._elements[x]
        type, op = x.type, x.op
        if not isinstance(type, TensorType) or type.sizes is None or (type.size or 0) > MOST_ELEMENTS:
            return None
        if type.element not in (*INDEX_TYPES, I1):
            return None
        if (array := x.constant()) is not None:
            return array.astype("int64").astype(object)
        if op is not None and op.name in ("stablehlo.concatenate", "stablehlo.reshape"):
            parts = [part for operand in op.operands if (part := self.elements(operand)) is not None]
            if len(parts) == len(op.operands):
                joined = numpy.concatenate(parts, op.attribute("dimension")) if parts[1:] else parts[0]
                return self._elements.setdefault(x, joined.reshape(type.sizes))
        if op is not None and op.name == "stablehlo.convert" and op.operands[0].type.dtype_name() == "int32":
            return self.elements(op.operands[0]) if type.element is I64 else None
        return numpy.full(type.sizes, None, object)

    def is_from_arguments(self, dim: Dim) -> bool:
        """Otherwise it depends on the result of an op that is not converted, and holds only after that."""
        return all(axis.value.op is None and axis.value.block is self._entry for axis in axes_of(dim))

    def equate(self, first: Dim, second: Dim) -> None:
        """Note that an op expects these two to be the same."""
        if first == second:
            return
        sides = [
            [dim] if isinstance(dim, int) else {*map(self._twin, axes_of(dim))} for dim in (first, second)
        ]
        if len(sides[0]) == len(sides[1]) == 1:
            one, other = sorted([*sides[0], *sides[1]], key=lambda side: isinstance(side, int))
            is_plain = as_atom(first) or as_atom(second) or not isinstance(other, int)
            if isinstance(one, Axis) and one is not other and is_plain:
                self._twins[one] = other

    def _twin(self, axis: Axis | int) -> Axis | int:
        while isinstance(axis, Axis) and axis in self._twins:
            axis = self._twins[axis]
        return axis

    def are_alike(self, first: Dims, second: Dims) -> bool:
        """Whether two shapes are the same for usual inputs. Refinement rejects any for which they are not."""
        numbers: dict[Axis, int] = {}

        def made_up(axis: Axis) -> int:
            twin = self._twin(axis)
            return (
                twin if isinstance(twin, int) else numbers.setdefault(twin, _USUAL_SIZE * (len(numbers) + 2))
            )

        return [substituted(dim, made_up) for dim in first] == [substituted(dim, made_up) for dim in second]

    def constant(self, array: numpy.ndarray[Any, Any]) -> Value:
        value = DenseAttr.from_array(array)
        return self._once(value, lambda: self._start.op("stablehlo.constant", value=value)[0])

    def tensor(self, elements: Elements, element: Type, here: Builder) -> Value:
        """A value that holds these, as numbers of any type."""
        dims: Dims = tuple(elements.flat)
        if all(isinstance(dim, int) for dim in dims):
            made = self.constant(elements.astype("int64").astype(element.dtype))
            if element not in (*INDEX_TYPES, I1) and made.type.dtype.kind == "f":
                self._elements[made] = elements
            return made
        is_shared = all(map(self.is_from_arguments, dims))
        writer = _Writer(self, self._start if is_shared else here, self._made if is_shared else {})
        made = writer.tensor(dims, TensorType(elements.shape, element))
        self._elements[made] = elements
        return made

    def _once(self, key: Hashable, make: Callable[[], Value]) -> Value:
        return _once(self._made, key, make)


def _once(made: dict[Hashable, Value], key: Hashable, make: Callable[[], Value]) -> Value:
    if key not in made or made[key].block is None:
        made[key] = make()
    return made[key]


class _Writer:
    """Formulas as ops on int64 scalars."""

    def __init__(self, measures: Measures, build: Builder, made: dict[Hashable, Value]) -> None:
        self._measures, self._build, self._made = measures, build, made

    def _op(self, name: str, *operands: Value | int, type: Type | None = None, **attributes: Any) -> Value:
        values = [each if isinstance(each, Value) else self._scalar(each) for each in operands]
        types = None if type is None else [type]
        return _once(
            self._made,
            (name, *values, type, *attributes.items()),
            lambda: self._build.op(f"stablehlo.{name}", *values, types=types, **attributes)[0],
        )

    def _compare(self, direction: str, first: Value, second: int) -> Value:
        return self._op("compare", first, second, comparison_direction=direction)

    def tensor(self, dims: Dims, type: TensorType) -> Value:
        if type.shape == ():
            wide = self._scalar(dims[0])
        else:
            pieces = [self._piece(dim) for dim in dims]
            flat = TensorType((len(dims),), I64)
            wide = self._op("concatenate", *pieces, type=flat, dimension=0) if pieces[1:] else pieces[0]
            if type.shape != flat.shape:
                wide = self._op("reshape", wide, type=TensorType(type.shape, I64))
        if type.element is I1:
            zeros = self._measures.constant(numpy.zeros(type.sizes or (), "int64"))
            return self._op("compare", wide, zeros, comparison_direction="NE")
        return wide if element_of(wide.type) is type.element else self._op("convert", wide, type=type)

    def _piece(self, dim: Dim) -> Value:
        if isinstance(dim, int):
            return self._measures.constant(numpy.array([dim], "int64"))
        return self._op("reshape", self._scalar(dim), type=TensorType((1,), I64))

    def _scalar(self, dim: Dim) -> Value:
        if isinstance(dim, int):
            return self._measures.constant(numpy.array(dim, "int64"))
        return _once(self._made, dim, lambda: self._polynomial(dim))

    def _polynomial(self, formula: Formula) -> Value:
        total: Value | None = None
        for monomial, factor in sorted(formula.terms.items(), key=lambda term: term[1] < 0):
            scale = factor if total is None else abs(factor)
            factors = [*map(self._atom, monomial), *[self._scalar(scale)] * (scale != 1 or not monomial)]
            term = reduce(lambda first, second: self._op("multiply", first, second), factors)
            total = term if total is None else self._op("add" if factor > 0 else "subtract", total, term)
        assert total is not None
        return total

    def _atom(self, atom: Atom) -> Value:
        if isinstance(atom, Axis):
            size = self._op("get_dimension_size", atom.value, dimension=atom.axis)
            return self._op("convert", size, type=TensorType((), I64))
        parts = [*map(self._scalar, atom.parts)]
        if atom.kind == "broadcast":
            return reduce(lambda a, b: self._op("select", self._compare("EQ", a, 1), b, a), parts)
        return self._quotient(atom, *parts) if atom.kind == "quotient" else self._op(atom.kind, *parts)

    def _quotient(self, atom: Atom, dividend: Value, divisor: Value) -> Value:
        """A branch that is not taken is refined too, so the divisor must never be zero."""
        if isinstance(atom.parts[1], Formula):
            divisor = self._op("select", self._compare("EQ", divisor, 0), 1, divisor)
        towards_zero = self._op("divide", dividend, divisor)
        if min(bounds(part)[0] for part in atom.parts) >= 0:
            return towards_zero
        rest = self._op("multiply", self._op("remainder", dividend, divisor), divisor)
        return self._op(
            "select", self._compare("LT", rest, 0), self._op("subtract", towards_zero, 1), towards_zero
        )
