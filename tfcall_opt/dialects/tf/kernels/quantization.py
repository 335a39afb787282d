"""Kernels that round floats to a grid, in float32 throughout: one bit can move a value a whole step."""

from __future__ import annotations

from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import FLOAT, Array, Call, Floats, kernel

_HALF = numpy.float32(0.5)


@kernel("FakeQuantWithMinMaxArgs", floats=Floats.FINITE, kinds=FLOAT)
def _fake_quantize_by_attributes(call: Call, x: Array) -> Any:
    require(call.attr("min") < call.attr("max"))
    return _on_grid(call, x, *[numpy.array(call.attr(name), numpy.float32) for name in ("min", "max")])


@kernel("FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel", floats=Floats.FINITE, kinds=FLOAT)
def _fake_quantize(call: Call, x: Array, low: Array, high: Array) -> Any:
    is_per_channel = call.name.endswith("PerChannel")
    require(x.ndim >= is_per_channel and low.shape == high.shape == (x.shape[-1:] if is_per_channel else ()))
    return _on_grid(call, x, low, high)


def _on_grid(call: Call, x: Array, low: Array, high: Array) -> Any:
    """The range is shifted a little, so that zero is on the grid."""
    bits = call.attr("num_bits")
    require(2 <= bits <= 16 and (low != high).all())
    call.reserve(x.shape)
    first, last = numpy.float32(call.attr("narrow_range")), numpy.float32(2**bits - 1)
    step, steps_per_unit = (high - low) / (last - first), (last - first) / (high - low)
    zero = numpy.floor(numpy.clip(first - low / step, first, last).astype(numpy.float64) + 0.5).astype(
        x.dtype
    )
    low, high = ((end - zero) * step for end in (first, last))
    distance = numpy.maximum(numpy.minimum(x, high), low) - low
    # The two round differently, and TensorFlow's kernels are not agreed on one.
    steps = distance / step if call.name == "FakeQuantWithMinMaxVars" else distance * steps_per_unit
    return numpy.floor(steps - (zero - first) + _HALF) * step
