"""How far one output of a model is from that of another."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy

from tfcall_opt.interpreter.values import Array
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.types import FloatType, Type, element_of
from tfcall_opt.running.requests import described

TOLERANCE = 1e-4
LOSSY_TOLERANCE = 0.05
_HALF_TOLERANCES: dict[Type, float] = {FloatType("f16"): 1e-2, FloatType("bf16"): 5e-2}


def tolerance_for(root: Operation) -> float:
    """An output is no more precise than the coarsest floats that it is computed in."""
    types = {result.type for op in root.walk() if op.operands for result in op.results}
    return max([_HALF_TOLERANCES.get(element_of(type), TOLERANCE) for type in types], default=TOLERANCE)


class Distance(NamedTuple):
    """Between two tensors. `mismatch` says why they cannot be subtracted."""

    largest: float = 0.0
    squares: float = 0.0
    # Of the expected tensor.
    peak: float = 0.0
    energy: float = 0.0
    unequal: int = 0
    size: int = 0
    mismatch: str = ""

    def joined(self, other: Distance) -> Distance:
        return Distance(
            max(self.largest, other.largest),
            self.squares + other.squares,
            max(self.peak, other.peak),
            self.energy + other.energy,
            self.unequal + other.unequal,
            self.size + other.size,
            self.mismatch or other.mismatch,
        )

    def share(self, *, of_norm: bool) -> float:
        """For what is not a float, the share of the elements that differ."""
        if self.mismatch:
            return math.inf
        if self.unequal:
            return self.unequal / self.size
        part, whole = (self.squares**0.5, self.energy**0.5) if of_norm else (self.largest, self.peak)
        return part / whole if whole else math.inf if part else 0.0


def is_inexact(array: Array) -> bool:
    return "float" in array.dtype.name or array.dtype.kind == "c"


def distance(got: Array, wanted: Array) -> Distance:
    if got.shape != wanted.shape or got.dtype != wanted.dtype:
        kinds = [described(array.dtype, array.shape) for array in (got, wanted)]
        return Distance(mismatch=f"is {kinds[0]}, not {kinds[1]}")
    if not is_inexact(wanted):
        return Distance(unequal=int(numpy.count_nonzero(got != wanted)), size=wanted.size)
    with numpy.errstate(all="ignore"):
        wide = complex if wanted.dtype.kind == "c" else float
        got, wanted = got.astype(wide).reshape(-1), wanted.astype(wide).reshape(-1)
        is_finite = numpy.isfinite(got) & numpy.isfinite(wanted)
        if not numpy.array_equal(got[~is_finite], wanted[~is_finite], equal_nan=True):
            return Distance(mismatch="differs in where it is NaN or infinite")
        gaps, sizes = abs(got[is_finite] - wanted[is_finite]), abs(wanted[is_finite])
        sums = gaps.max(initial=0), gaps @ gaps, sizes.max(initial=0), sizes @ sizes
        largest, squares, peak, energy = map(float, sums)
        return Distance(largest, squares, peak, energy, 0, wanted.size)
