"""Kernels that change the dtype."""

from __future__ import annotations

from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import (
    BOOL,
    COMPLEX,
    INEXACT,
    STRING,
    Array,
    DType,
    is_half,
    kernel,
    limits_of,
)


@kernel("Cast")
def _cast(x: Array, *, dtype: DType, Truncate: bool) -> Any:
    if x.dtype == dtype:
        return x
    require(STRING not in (x.dtype.kind, dtype.kind), "cannot cast between strings and numbers")
    if x.dtype.kind == COMPLEX and dtype.kind not in COMPLEX + BOOL:
        x = x.real
    if Truncate and x.dtype.kind in INEXACT and (dtype.kind in INEXACT or is_half(dtype)):
        x = _truncated(x, limits_of(x.dtype).nmant - limits_of(dtype).nmant)
    # The types of ml_dtypes convert to and from float32, but not to one another.
    is_direct = not is_half(dtype) and dtype.type.__module__ == x.dtype.type.__module__ == "numpy"
    return (x if is_direct else x.astype(numpy.float32, copy=False)).astype(dtype, copy=False)


def _truncated(x: Array, bits: int) -> Array:
    """With the last bits of each mantissa cleared, so that a narrower type holds it without rounding."""
    words = numpy.ascontiguousarray(x).view(f"i{x.real.itemsize}")
    return numpy.where(numpy.isnan(x), x, (words & -(1 << max(bits, 0))).view(x.dtype).reshape(x.shape))


@kernel("Bitcast", moves=True)
def _bitcast(x: Array, *, dtype: DType) -> Array:
    """A narrower type adds an axis at the end, and a wider one takes it away."""
    width = dtype.itemsize
    if width > x.itemsize:
        require(x.shape[-1:] == (width // x.itemsize,))
    shape = x.shape[:-1] if width > x.itemsize else x.shape + (x.itemsize // width,) * (width < x.itemsize)
    return numpy.ascontiguousarray(x).reshape(-1).view(dtype).reshape(shape)
