"""Running a kernel only on the numbers where its answer is TensorFlow's."""

from __future__ import annotations

from collections.abc import Sequence

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import (
    COMPLEX,
    INEXACT,
    Array,
    Call,
    Floats,
    Kernel,
    is_half,
    mapped,
    stored,
)


def run(kernel: Kernel, call: Call, operands: Sequence[Array]) -> list[Array]:
    if kernel.floats is Floats.MOVED:
        return _results(kernel, call, operands)
    operands = [*map(_widened, operands)]
    require(not kernel.kinds or operands[0].dtype.kind in kernel.kinds)
    floats = [stored(operand) for operand in operands if operand.dtype.kind in INEXACT]
    # Libraries disagree on complex infinities, even in a product.
    needs_finite = kernel.floats is Floats.FINITE or any(array.dtype.kind == COMPLEX for array in floats)
    if needs_finite:
        require(all(numpy.isfinite(array).all() for array in floats))
    elif kernel.floats is Floats.ORDERED:
        require(not any(numpy.isnan(array).any() for array in floats))
    with numpy.errstate(all="ignore"):
        results = _results(kernel, call, operands)
        if needs_finite:
            require(all(numpy.isfinite(stored(result)).all() for result in results))
        if any(denormals(array).any() for array in floats):
            flushed = _results(kernel, call, [mapped(_flushed, operand) for operand in operands])
            require(all(map(_agree, results, flushed)))
    return results


def _results(kernel: Kernel, call: Call, operands: Sequence[Array]) -> list[Array]:
    outcome = kernel.compute(call, *operands)
    results = outcome if isinstance(outcome, list) else [outcome]
    require(len(results) == len(call.dtypes))
    return [*map(_converted, results, call.dtypes)]


def _converted(result: Array, dtype: numpy.dtype[numpy.generic]) -> Array:
    # Indexing an array of strings may give bare bytes, whose trailing zeros numpy would drop.
    array = numpy.asarray(result, object if isinstance(result, bytes) else None)
    return array if array.dtype == dtype else mapped(lambda part: part.astype(dtype), array)


def _widened(array: Array) -> Array:
    return mapped(lambda part: part.astype(numpy.float32), array) if is_half(array.dtype) else array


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
    first, second = _widened(stored(first)), _widened(stored(second))
    if first.dtype.kind not in INEXACT:
        return bool((first == second).all())
    limits = numpy.finfo(first.dtype)
    return numpy.allclose(first, second, limits.eps, limits.smallest_normal / limits.eps, equal_nan=True)
