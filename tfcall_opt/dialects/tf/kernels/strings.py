"""Kernels that make or measure strings."""

from __future__ import annotations

import numpy

from tfcall_opt.dialects.tf.geometry import broadcast_sizes, require
from tfcall_opt.dialects.tf.kernels.base import BOOL, FLOAT, REAL, Array, Call, Floats, kernel
from tfcall_opt.ir.spelling import to_bytes


@kernel("StringJoin")
def _join(call: Call, *parts: Array) -> Array:
    separator = to_bytes(call.attr("separator"))
    require(len({part.shape for part in parts} - {()}) <= 1)
    columns = [part.ravel() for part in numpy.broadcast_arrays(*parts)]
    require(sum(len(separator) * column.size + sum(map(len, column)) for column in columns) <= call.budget)
    joined = numpy.array([*map(separator.join, zip(*columns, strict=True))], object)
    return joined.reshape(broadcast_sizes(*[part.shape for part in parts]))


@kernel("StringLength")
def _length(call: Call, x: Array) -> Array:
    require(call.attr("unit") == "BYTE")
    return numpy.array([*map(len, x.flat)], call.dtype).reshape(x.shape)


@kernel("AsString", floats=Floats.ORDERED, kinds=REAL + BOOL)
def _spell(call: Call, x: Array) -> Array:
    """Only in the default format, which is C's."""
    require(call.attr("precision") == call.attr("width") == -1)
    require(not any(map(call.attr, ("scientific", "shortest", "fill"))))
    call.reserve(x.shape)
    form = b"%f" if x.dtype.kind == FLOAT else b"%d"
    texts = [
        (b"true" if item else b"false") if isinstance(item, bool) else form % item
        for item in x.ravel().tolist()
    ]
    return numpy.array(texts, object).reshape(x.shape)
