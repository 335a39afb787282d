"""Recognizing the ops that scale and shift a value by constants."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy

from tfcall_opt.dialects.tf.layout import Layout, layout_of
from tfcall_opt.dialects.tf.ops import device_and_underscored
from tfcall_opt.dialects.tf.patterns.matching import shape_fits_within
from tfcall_opt.dialects.tf.patterns.readers import is_in_idiom
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import F32, F64, element_of

Array = numpy.ndarray[Any, Any]

# A constant of more elements is no scale for each channel, and is not read.
_LARGEST_SCALE = 1 << 20
_BATCH_NORMS = ("tf.FusedBatchNorm", "tf.FusedBatchNormV2", "tf.FusedBatchNormV3")
SCALINGS = ("tf.Mul", "tf.RealDiv", "tf.Div")
ADDITIONS = ("tf.Add", "tf.AddV2")
# Two factors within this range, or its reciprocal, can be regrouped without an overflow that matters.
_MODERATE = 1e6
_ONE, _ZERO = numpy.ones(()), numpy.zeros(())


class Affine(NamedTuple):
    """`x * scale + shift`, in double precision. Both broadcast against `x`."""

    scale: Array = _ONE
    shift: Array = _ZERO

    def then(self, later: Affine) -> Affine:
        return Affine(self.scale * later.scale, self.shift * later.scale + later.shift)


def covers(value: Value, constant: Array) -> bool:
    """Whether broadcasting against the constant is sure to leave the value's shape as it is."""
    return shape_fits_within(constant.shape, value.type.shape)


def finite_constant(value: Value) -> Array | None:
    """Half precision is left out: there, another order of operations visibly changes results."""
    array = value.constant() if element_of(value.type) in (F32, F64) else None
    if array is None or array.size > _LARGEST_SCALE or not array.size or not numpy.isfinite(array).all():
        return None
    return array.astype(numpy.float64)


def affine_step(op: Operation, value: Value) -> Affine | None:
    """What `op` does to `value`, if that is a constant scale and shift."""
    name, others = op.name, [operand for operand in op.operands if operand is not value]
    constants = [array for array in map(finite_constant, others) if array is not None]
    if not constants or len(constants) != len(op.operands) - 1:
        return None
    is_first, constant = op.operands[0] is value, constants[0]
    if name in ADDITIONS:
        return Affine(shift=constant)
    if name == "tf.Mul":
        return Affine(scale=constant)
    if name == "tf.Sub":
        return Affine(shift=-constant) if is_first else Affine(-_ONE, constant)
    if name in ("tf.RealDiv", "tf.Div") and is_first and constant.all():
        return Affine(scale=1 / constant)
    if name == "tf.BiasAdd" and is_first:
        return _per_channel(op, value, _ONE, constant)
    if name in _BATCH_NORMS and is_first and not op.attribute("is_training"):
        gamma, beta, mean, variance = constants
        if len({part.shape for part in constants}) > 1 or any(result.uses for result in op.results[1:]):
            return None
        scale = gamma / numpy.sqrt(variance + op.attribute("epsilon"))
        return _per_channel(op, value, scale, beta - mean * scale) if numpy.isfinite(scale).all() else None
    if name == "tf.BatchNormWithGlobalNormalization" and is_first and len({c.shape for c in constants}) == 1:
        mean, variance, beta, gamma = constants
        scale = gamma if op.attribute("scale_after_normalization") else _ONE
        scale = scale / numpy.sqrt(variance + op.attribute("variance_epsilon"))
        return Affine(scale, beta - mean * scale) if numpy.isfinite(scale).all() else None
    return None


def _per_channel(op: Operation, value: Value, scale: Array, shift: Array) -> Affine | None:
    if shift.ndim != 1 or (layout := layout_of(op)) is None:
        return None
    if layout is Layout.CHANNELS_LAST:
        return Affine(scale, shift)
    if value.type.shape is None:
        return None
    shape = (-1, *[1] * (len(value.type.shape) - 2))
    return Affine(scale.reshape(shape), shift.reshape(shape))


def scaled_by(op: Operation | None) -> tuple[Value, Array] | None:
    """The operand that `op` multiplies by a moderate constant, and that constant."""
    if op is None or op.name not in SCALINGS:
        return None
    for source in op.operands:
        if (step := affine_step(op, source)) and covers(source, step.scale):
            size = abs(step.scale)
            is_moderate = ((size < _MODERATE) & (size > 1 / _MODERATE)).all()
            return (source, step.scale) if is_moderate and not is_in_idiom(op) else None
    return None


def new_op(like: Operation, name: str, *operands: Value | Array, **attributes: object) -> Value:
    """A new op before `like`, with its device and its result's type. An array takes that type's dtype."""
    build, type = Builder.before(like), like.result.type
    values = [v if isinstance(v, Value) else build.constant(numpy.asarray(v, type.dtype)) for v in operands]
    stated: dict[str, Any] = {**device_and_underscored(like), **attributes}
    return build.op(f"tf.{name}", *values, types=[type], **stated)[0]


def erase_if_unused(op: Operation | None) -> None:
    if op is not None and not op.is_used():
        op.erase()
