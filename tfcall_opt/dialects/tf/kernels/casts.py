"""Kernels that change the dtype."""

from __future__ import annotations

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import (
    BOOL,
    COMPLEX,
    FLOAT,
    INEXACT,
    INTEGER,
    NUMBER,
    Array,
    Call,
    Floats,
    is_half,
    kernel,
)
from tfcall_opt.dialects.tf.kernels.elementwise import broadcasting


@kernel("Cast", floats=Floats.ANY, kinds=NUMBER + BOOL, keeps_splats=True)
def _cast(call: Call, x: Array) -> Array:
    target = call.dtype

    def convert(x: Array) -> Array:
        if x.dtype.kind == COMPLEX and target.kind != COMPLEX:
            require(target.kind != BOOL)
            x = x.real
        if x.dtype.kind == FLOAT and target.kind in INTEGER and x.size:
            # C leaves the cast of NaN, or of a number out of range, undefined.
            limits = numpy.iinfo(target)
            require(limits.min - 1 < float(x.min()) and float(x.max()) < limits.max + 1)
        return (x.astype(numpy.float32, copy=False) if is_half(target) else x).astype(target, copy=False)

    # Floats of 8 bits and fewer overflow in ways of their own.
    require(is_half(target) or (target.kind in NUMBER + BOOL and target.type.__module__ == "numpy"))
    require(not call.attr("Truncate") or x.dtype.kind not in INEXACT or target.kind in INTEGER + BOOL)
    return broadcasting(convert, call, x)


@kernel("Bitcast")
def _bitcast(call: Call, x: Array) -> Array:
    """A narrower type adds an axis at the end, and a wider one takes it away."""
    width = call.dtype.itemsize
    if width > x.itemsize:
        require(x.shape[-1:] == (width // x.itemsize,))
    shape = x.shape[:-1] if width > x.itemsize else x.shape + (x.itemsize // width,) * (width < x.itemsize)
    return numpy.ascontiguousarray(x).reshape(-1).view(call.dtype).reshape(shape)
