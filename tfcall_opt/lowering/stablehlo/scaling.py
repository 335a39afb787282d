"""Sizes that a model scales as floats, as in `int(ceil(height / 2))`, where no rounding can change them.

A size that is cast to float32 is taken to be below 2**24, and so to stay as it is.
"""

from __future__ import annotations

from fractions import Fraction
from math import isfinite, lcm
from typing import NamedTuple

from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import F32, F64, Type, element_of
from tfcall_opt.lowering.stablehlo.formulas import LARGEST, Dim, bounds, quotient, towards_zero
from tfcall_opt.lowering.stablehlo.measures import MOST_ELEMENTS, Measures, is_complete

# Each type holds every integer up to this.
_MOST: dict[Type, int] = {F32: 2**24, F64: 2**53}
_MOST_DEPTH = 8


class _Scaled(NamedTuple):
    dim: Dim
    scale: Fraction

    def rounded(self, how: str) -> Dim:
        dividend, divisor = self.dim * self.scale.numerator, self.scale.denominator
        if how == "ceil":
            return -quotient(-dividend, divisor)
        return quotient(dividend, divisor) if how == "floor" else towards_zero(dividend, divisor)

    def fits(self, most: int) -> bool:
        """Powers of two take no digits."""
        factor, largest = abs(self.scale.numerator) or 1, max(map(abs, bounds(self.dim)))
        assumed = min(largest, most) if largest <= LARGEST else largest
        return self.scale.denominator.bit_count() == 1 and assumed * (factor // (factor & -factor)) <= most


def whole_parts(x: Value, measures: Measures) -> list[Dim] | None:
    """What a cast of these floats to integers gives."""
    found = _traced(x, measures, 0, is_rounded=True)
    return [each.rounded("towards zero") for each in found] if found else None


def _traced(x: Value, measures: Measures, depth: int, *, is_rounded: bool = False) -> list[_Scaled] | None:
    """A quotient need not be exact if it `is_rounded` at once, since a float never rounds past an integer."""
    most, op = _MOST.get(element_of(x.type)), x.op
    if most is None or op is None or depth > _MOST_DEPTH:
        return None
    if (elements := measures.elements(x)) is not None and is_complete(elements):
        return [_Scaled(dim, Fraction(1)) for dim in elements.flat]
    if (array := x.constant()) is not None:
        numbers = array.reshape(-1).tolist() if array.size <= MOST_ELEMENTS else [float("nan")]
        return [_Scaled(1, Fraction(number)) for number in numbers] if all(map(isfinite, numbers)) else None
    found = _computed(op, measures, depth + 1)
    if found and is_rounded and op.name == "stablehlo.divide":
        return found
    return found if found and all(each.fits(most) for each in found) else None


def _computed(op: Operation, measures: Measures, depth: int) -> list[_Scaled] | None:
    name = op.name.removeprefix("stablehlo.")
    if name not in ("floor", "ceil", "convert", "add", "subtract", "multiply", "divide"):
        return None
    sides = [_traced(x, measures, depth, is_rounded=name in ("floor", "ceil")) or [] for x in op.operands]
    if name == "convert":
        return sides[0]
    if name in ("floor", "ceil"):
        return [_Scaled(each.rounded(name), Fraction(1)) for each in sides[0]]
    found = [_combined(name, first, second) for first, second in zip(*sides, strict=False)]
    return [each for each in found if each] if all(found) else None


def _combined(name: str, first: _Scaled, second: _Scaled) -> _Scaled | None:
    if name == "multiply":
        return _Scaled(first.dim * second.dim, first.scale * second.scale)
    if name == "divide":
        divisor = second.dim * second.scale if isinstance(second.dim, int) else Fraction(0)
        return _Scaled(first.dim, first.scale / divisor) if divisor > 0 and divisor.denominator == 1 else None
    unit = Fraction(1, lcm(first.scale.denominator, second.scale.denominator))
    sign = 1 if name == "add" else -1
    return _Scaled(first.dim * int(first.scale / unit) + second.dim * int(sign * second.scale / unit), unit)
