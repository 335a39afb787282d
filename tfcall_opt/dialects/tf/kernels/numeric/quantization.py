"""Kernels that round floats to a grid, in float32 throughout: one bit can move a value a whole step."""

from __future__ import annotations

from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import normalize_axis, require
from tfcall_opt.dialects.tf.kernels.base import Array, DType, kernel, limits_of, round_half_away, scalar

_HALF = numpy.float32(0.5)


@kernel("FakeQuantWithMinMaxArgs")
def _fake_quantize_by_attributes(
    x: Array, *, min: float, max: float, num_bits: int, narrow_range: bool
) -> Any:
    require(min < max)
    low, high = numpy.array(min, numpy.float32), numpy.array(max, numpy.float32)
    return _on_grid(x, low, high, num_bits, narrow_range, divides=False)


@kernel("FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel")
def _fake_quantize(x: Array, low: Array, high: Array, *, name: str, num_bits: int, narrow_range: bool) -> Any:
    is_per_channel = name.endswith("PerChannel")
    require(x.ndim >= is_per_channel and low.shape == high.shape == (x.shape[-1:] if is_per_channel else ()))
    rounded = _on_grid(x, low, high, num_bits, narrow_range, divides=not is_per_channel)
    return numpy.where((low == 0) & (high == 0), numpy.float32(0), rounded)


def _on_grid(x: Array, low: Array, high: Array, bits: int, is_narrow: bool, *, divides: bool) -> Any:
    """The range is shifted a little, so that zero is on the grid."""
    require(2 <= bits <= 16)
    first, last = numpy.float32(is_narrow), numpy.float32(2**bits - 1)
    step, steps_per_unit = (high - low) / (last - first), (last - first) / (high - low)
    zero = round_half_away(numpy.clip(first - low / step, first, last)).astype(x.dtype)
    low, high = ((end - zero) * step for end in (first, last))
    distance = numpy.maximum(numpy.minimum(x, high), low) - low
    # The two round differently, and TensorFlow's kernels are not agreed on one.
    steps = distance / step if divides else distance * steps_per_unit
    return numpy.floor(steps - (zero - first) + _HALF) * step


def _along(x: Array, axis: int, *ranges: Array) -> list[Array]:
    """One number, or one for each index of an axis, shaped to broadcast. NumPy 1 would widen a scalar."""
    if axis == -1:
        return [numbers.reshape([1] * max(x.ndim, 1)) for numbers in ranges]
    require(axis >= 0 and all(numbers.shape == (x.shape[axis],) for numbers in ranges))
    return [numbers.reshape(-1, *[1] * (x.ndim - 1 - axis)) for numbers in ranges]


@kernel("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3", "QuantizeAndDequantizeV4")
def _quantize_and_back(
    x: Array,
    low: Array,
    high: Array,
    bits: Array | None = None,
    *,
    signed_input: bool,
    range_given: bool,
    narrow_range: bool,
    axis: int,
    num_bits: int = 8,
    round_mode: str = "HALF_TO_EVEN",
) -> Any:
    """Zero stays zero, and the scale is the largest with which both ends of the range fit."""
    count = num_bits if bits is None else scalar(bits)
    require(0 < count < 63 - signed_input and axis >= -1)
    if range_given:
        low, high = _along(x, axis, low, high)
        require((low <= high).all(), "needs a minimum that is not above its maximum")
    elif x.size:
        others = tuple([at for at in range(x.ndim) if axis == -1 or at != normalize_axis(axis, x.ndim)])
        low, high = (numpy.atleast_1d(extreme(others, keepdims=True)) for extreme in (x.min, x.max))
    else:
        return x
    lowest = narrow_range - 2 ** (count - 1) if signed_input else 0
    first, last = x.dtype.type(lowest), x.dtype.type(2 ** (count - signed_input) - 1)
    by_low, by_high = (
        numpy.where(end * bound > 0, end / bound, limits_of(x.dtype).max)
        for end, bound in ((first, low), (last, high))
    )
    is_low = by_low < by_high
    scale, step = numpy.minimum(by_low, by_high), numpy.where(is_low, low / first, high / last)
    low, high = numpy.where(is_low, low, first * step), numpy.where(is_low, last * step, high)
    steps = (numpy.maximum(numpy.minimum(x, high), low) if range_given else x) * scale
    rounded = numpy.rint(steps) if round_mode == "HALF_TO_EVEN" else numpy.floor(steps + _HALF)
    return (rounded * step).reshape(x.shape)


def _integer_range(dtype: DType) -> tuple[Any, Any]:
    return numpy.float32(limits_of(dtype).min), numpy.float32(limits_of(dtype).max)


@kernel("QuantizeV2")
def _quantize(
    x: Array,
    low: Array,
    high: Array,
    *,
    dtype: DType,
    mode: str,
    round_mode: str,
    narrow_range: bool,
    axis: int,
    ensure_minimum_range: float,
) -> list[Array]:
    (first, last), shape = _integer_range(dtype), low.shape if low.size > 1 else ()
    low, high = _along(x, axis, low, high)
    require((low <= high).all(), "needs a minimum that is not above its maximum")
    require((mode == "SCALED" or round_mode != "HALF_TO_EVEN") and (mode != "MIN_FIRST" or axis == -1))
    least = numpy.maximum(numpy.maximum(abs(low), abs(high)), 1) * numpy.float32(ensure_minimum_range)
    low = numpy.minimum(low, 0)
    high = numpy.maximum(numpy.maximum(high, low + least), 0)
    if mode == "SCALED":
        first += numpy.float32(narrow_range)
        by_low, by_high = (
            numpy.where(end * bound > 0, end / bound, limits_of(x.dtype).max)
            for end, bound in ((first, low), (last, high))
        )
        scale = numpy.minimum(by_low, by_high)
        low, high = first / scale, last / scale
        steps = (numpy.rint if round_mode == "HALF_TO_EVEN" else round_half_away)(
            numpy.clip(x, low, high) * scale
        )
    else:
        scale = ((float(last) - float(first)) / (high - low).astype(numpy.float64)).astype(numpy.float32)
        if mode == "MIN_FIRST":
            steps = round_half_away(x * scale) - (round_half_away(low * scale) - first)
        else:
            steps = (numpy.clip(x, low, high) - low) * scale
            steps = round_half_away(steps + first) if first else numpy.floor(steps + _HALF)
    steps = numpy.clip(steps.astype(numpy.float64), limits_of(dtype).min, limits_of(dtype).max)
    return [steps.reshape(x.shape), low.reshape(shape), high.reshape(shape)]


@kernel("Dequantize")
def _dequantize(x: Array, low: Array, high: Array, *, mode: str, narrow_range: bool, axis: int) -> Any:
    (first, last), steps = _integer_range(x.dtype), x.astype(numpy.float32)
    low, high = _along(x, axis, low, high)
    if mode == "SCALED":
        step = (
            numpy.maximum(low / (first + numpy.float32(narrow_range)), high / last) if first else high / last
        )
        return (steps * step).reshape(x.shape)
    step = (high - low) / (last - first)
    if mode == "MIN_FIRST":
        low = numpy.where(step == 0, low, round_half_away(low / step) * step)
    return ((steps - first) * step + low).reshape(x.shape)


@kernel("UniformQuantize")
def _quantize_uniformly(
    x: Array,
    scales: Array,
    zeros: Array,
    *,
    quantization_axis: int,
    quantization_min_val: int,
    quantization_max_val: int,
) -> Any:
    scales, zeros = _along(x, quantization_axis, scales, zeros)
    steps = numpy.floor(x * (1 / scales) + _HALF) + zeros
    return numpy.clip(steps, quantization_min_val, quantization_max_val).reshape(x.shape)


@kernel("UniformDequantize")
def _dequantize_uniformly(x: Array, scales: Array, zeros: Array, *, quantization_axis: int) -> Any:
    scales, zeros = _along(x, quantization_axis, scales, zeros)
    return ((x.astype(numpy.float32) - zeros.astype(numpy.float32)) * scales).reshape(x.shape)
