"""Quantized tensors. StableHLO's types hold the scales, where TensorFlow's ops are given them.

So between ops such a tensor is held as plain integers, behind a `tf.Bitcast` that goes with its last user.
"""

from __future__ import annotations

import numpy

from tfcall_opt.dialects.tf.types import TfType
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import F32, TensorType, Type, element_of, element_type
from tfcall_opt.lowering.stablehlo.counting import counting
from tfcall_opt.lowering.stablehlo.operators import Hlo, lower
from tfcall_opt.rewrite.expressions import need, need_constant


def stored_type(type: Type) -> TensorType | None:
    """Of a tensor of TensorFlow's quantized integers."""
    element = element_of(type)
    is_quantized = isinstance(element, TfType) and element.name.startswith("q") and "ref" not in element.name
    return TensorType(type.shape, element_type(element.dtype)) if is_quantized else None


def retyped(build: Builder, x: Value, element: Type) -> Value:
    return build.op("tf.Bitcast", x, types=[TensorType(x.type.shape, element)])[0]


def is_retyping(op: Operation) -> bool:
    stored = stored_type(op.result.type) if op.name == "tf.Bitcast" else None
    return stored is not None and stored.element is element_of(op.operands[0].type)


def _stored(x: Value) -> Value:
    need(x.op is not None and is_retyping(x.op), "its operand comes from an op that is not converted")
    assert x.op is not None
    return x.op.operands[0]


@counting("Const")
def constant(hlo: Hlo) -> Value | None:
    if stored_type(hlo.type) is None:
        return None
    array = need(hlo.source.result.constant(), "its value is not a tensor that we can read")
    return retyped(hlo.build, hlo.constant(array), hlo.element)


@counting("Cast Bitcast")
def cast(hlo: Hlo, x: Value) -> Value | None:
    """Between a quantized integer and the plain one of its width."""
    before, after = stored_type(x.type), stored_type(hlo.type)
    if before and before.element is hlo.element:
        return _stored(x)
    return retyped(hlo.build, x, hlo.element) if after and after.element is element_of(x.type) else None


def _quantized_type(hlo: Hlo, integers: Type, scales: Value, zeros: Value, rank: int, side: str = "") -> Type:
    """`side` begins the names of the source's attributes."""
    axis, low, high = (
        hlo.source.attribute(f"{side}quantization_{name}") for name in ("axis", "min_val", "max_val")
    )
    steps, offsets = need_constant(scales, "scale"), need_constant(zeros, "zero point")
    limits = numpy.iinfo(integers.dtype)
    need(
        steps.shape == offsets.shape and steps.ndim == (axis >= 0) and axis < rank,
        "its scales do not fit its axis",
    )
    need(numpy.all((steps > 0) & numpy.isfinite(steps)), "a scale is not a positive number")
    need(limits.min <= low < high <= limits.max, "its range does not fit its integers")
    need(numpy.all((low <= offsets) & (offsets <= high)), "a zero point is outside its range")
    pairs = ",".join(
        [f"{float(step):.17e}:{offset}" for step, offset in zip(steps.flat, offsets.flat, strict=True)]
    )
    storage = f"{'u' if limits.kind == 'u' else 'i'}{limits.bits}<{low}:{high}>:f32"
    type = hlo.build.parse(
        f"!quant.uniform<{storage}{f', {pairs}' if axis < 0 else f':{axis}, {{{pairs}}}'}>"
    )
    assert isinstance(type, Type)
    return type


def _quantized(hlo: Hlo, x: Value, scales: Value, zeros: Value, side: str = "") -> Value:
    """An operand, in StableHLO's type."""
    stored = _stored(x)
    element = _quantized_type(hlo, x.type, scales, zeros, hlo.rank(stored), side)
    if (
        stored.op
        and stored.op.name == "stablehlo.bitcast_convert"
        and element_of(stored.op.operands[0].type) is element
    ):
        return stored.op.operands[0]
    return hlo.made("bitcast_convert", hlo.shape(stored), stored, element=element)


def _quantize(hlo: Hlo, x: Value, scales: Value, zeros: Value, side: str = "") -> Value:
    element = _quantized_type(hlo, hlo.type, scales, zeros, hlo.rank(x), side)
    quantized = hlo.made("uniform_quantize", hlo.shape(x), x, element=element)
    stored = hlo.made("bitcast_convert", hlo.shape(x), quantized, element=element_type(hlo.type.dtype))
    return retyped(hlo.build, stored, hlo.element)


@lower("UniformQuantize")
def quantize(hlo: Hlo, x: Value, scales: Value, zeros: Value) -> Value:
    return _quantize(hlo, x, scales, zeros)


@lower("UniformDequantize")
def dequantize(hlo: Hlo, x: Value, scales: Value, zeros: Value) -> Value:
    quantized = _quantized(hlo, x, scales, zeros)
    return hlo.made("uniform_dequantize", hlo.shape(quantized), quantized, element=F32)


@lower("UniformRequantize")
def requantize(hlo: Hlo, x: Value, scales: Value, zeros: Value, new_scales: Value, new_zeros: Value) -> Value:
    return _quantize(hlo, _quantized(hlo, x, scales, zeros, "input_"), new_scales, new_zeros, "output_")
