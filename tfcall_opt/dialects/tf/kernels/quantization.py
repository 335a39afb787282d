"""Kernels that round floats to a grid, in float32 throughout: one bit can move a value a whole step."""

from __future__ import annotations

from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import FLOAT, Array, Call, Floats, kernel

_HALF = numpy.float32(0.5)


@kernel("FakeQuantWithMinMaxArgs", floats=Floats.FINITE, kinds=FLOAT)
def _fake_quantize_by_attributes(call: Call, x: Array) -> Any:
    return _on_grid(call, x, *[numpy.array(call.attr(name), numpy.float32) for name in ("min", "max")])


@kernel("FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel", floats=Floats.FINITE, kinds=FLOAT)
def _fake_quantize(call: Call, x: Array, low: Array, high: Array) -> Any:
    is_per_channel = call.name.endswith("PerChannel")
    require(x.ndim >= is_per_channel and low.shape == high.shape == (x.shape[-1:] if is_per_channel else ()))
    return _on_grid(call, x, low, high)


def _on_grid(call: Call, x: Array, low: Array, high: Array) -> Any:
    """The range is shifted a little, so that zero is on the grid."""
    bits = call.attr("num_bits")
    require(2 <= bits <= 16 and (low < high).all())
    call.reserve(x.shape)
    first, last = numpy.float32(call.attr("narrow_range")), numpy.float32(2**bits - 1)
    step, steps_per_unit = (high - low) / (last - first), (last - first) / (high - low)
    zero = numpy.floor(numpy.clip(first - low / step, first, last).astype(numpy.float64) + 0.5)
    low, high = ((end - zero.astype(numpy.float32)) * step for end in (first, last))
    return numpy.floor((numpy.clip(x, low, high) - low) * steps_per_unit + _HALF) * step + low
