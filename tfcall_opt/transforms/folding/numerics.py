"""Running a kernel only on the numbers where its answer is that of every device and runtime."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import COMPLEX, INEXACT, Array, mapped, stored, widened


class Floats(Enum):
    """The floats on which an op may be folded."""

    MOVED = "any bits, since it does not look at them"
    ANY = "infinities and NaN too"
    ORDERED = "no NaN, which TensorFlow's comparisons treat differently from one CPU to the next"
    FINITE = "finite operands and results only"


def sure_results(
    compute: Callable[..., list[Array]], operands: Sequence[Array], allowed: Floats
) -> list[Array]:
    if allowed is Floats.MOVED:
        return compute(*operands)
    floats = [x for operand in operands if (x := widened(stored(operand))).dtype.kind in INEXACT]
    # Libraries disagree on complex infinities, even in a product.
    needs_finite = allowed is Floats.FINITE or any(array.dtype.kind == COMPLEX for array in floats)
    if needs_finite:
        require(all(numpy.isfinite(array).all() for array in floats))
    elif allowed is Floats.ORDERED:
        require(not any(numpy.isnan(array).any() for array in floats))
    results = compute(*operands)
    if needs_finite:
        require(all(numpy.isfinite(stored(result)).all() for result in results))
    if any(denormals(array).any() for array in floats):
        require(all(map(_agree, results, compute(*[mapped(_flushed, widened(x)) for x in operands]))))
    return results


def denormals(array: Array) -> Array:
    if array.dtype.kind == COMPLEX:
        return numpy.asarray(denormals(array.real) | denormals(array.imag))
    smallest = numpy.finfo(array.dtype).smallest_normal
    return numpy.asarray((array < smallest) & (array > -smallest) & (array != 0))


def _flushed(array: Array) -> Array:
    """TensorFlow's CPU kernels read a denormal as zero. Other devices and runtimes do not."""
    if array.dtype.kind not in INEXACT:
        return array
    require(array.dtype.kind != COMPLEX)
    return numpy.where(denormals(array), numpy.copysign(0, array), array)


def _agree(first: Array, second: Array) -> bool:
    """Whether they differ by rounding at most, or by what is lost beside the smallest normal numbers."""
    if first.shape != second.shape:
        return False
    first, second = widened(stored(first)), widened(stored(second))
    if first.dtype.kind not in INEXACT:
        return bool((first == second).all())
    limits = numpy.finfo(first.dtype)
    return numpy.allclose(first, second, limits.eps, limits.smallest_normal / limits.eps, equal_nan=True)
