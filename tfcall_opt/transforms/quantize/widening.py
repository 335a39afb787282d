"""The ops that turn a stored weight back into floats."""

from __future__ import annotations

from typing import NamedTuple

from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import F32, IntegerType, element_of
from tfcall_opt.rewrite.match import Form, constant, where
from tfcall_opt.transforms.quantize.channels import gathered_axis
from tfcall_opt.transforms.quantize.rounding import Rounding, Stored

_SCALED = Form(
    lambda tf, steps, scales: tf.Mul(
        tf.Cast(where(constant(steps), lambda value: element_of(value.type) is IntegerType(8))),
        where(constant(scales), lambda value: element_of(value.type) is F32),
    )
)


class Scaled(NamedTuple):
    steps: Value
    scales: Value
    axis: int


def scaled_steps(product: Operation) -> Scaled | None:
    """The parts of a product of int8 constants with one scale for each index along one of their axes."""
    if not (found := _SCALED.match(product)):
        return None
    shape, scales = found.steps.type.shape, found.scales.type.shape
    axis = len(shape) - len(scales)
    if axis < 0 or scales != (*shape[axis : axis + 1], *[1] * (len(scales) - 1)):
        return None
    return Scaled(found.steps, found.scales, min(axis, len(shape) - 1))


def store(weight: Operation, rounding: Rounding, stored: Stored) -> None:
    """Replace a constant. A gather of its channels reads the stored form, and widens only what it took."""
    tf, shape, rank = Tf.before(weight), weight.result.type.shape, stored.values.ndim
    element = element_of(weight.result.type)
    values = tf.constant(stored.values)
    # Without leading ones, so that they fit a gather's result of any rank.
    per_channel = (-1, *[1] * (rank - 1 - rounding.axis))
    scales = None if stored.scales is None else tf.constant(stored.scales.reshape(per_channel))
    multipliers = None if stored.multipliers is None else tf.constant(stored.multipliers)

    def widened(tf: Tf, rows: Value | None = None) -> Value:
        def taken(table: Value) -> Value:
            return tf.GatherV2(table, rows, 0) if rows else table

        floats = tf.cast(taken(values), element if scales is None else F32)
        if scales:
            floats = tf.Mul(floats, taken(scales))
        if multipliers:
            factors, axis = tf.cast(taken(multipliers), F32), rounding.input_axis - rank
            floats = tf.Mul(floats, tf.GatherV2(factors, rounding.blocks, axis))
        return tf.cast(floats, element)

    has_rows = stored.values.shape == shape and (rounding.axis == 0 or scales is None)
    for gather in [user for user in weight.result.users() if has_rows and gathered_axis(user, rank) == 0]:
        gather.replace_with([widened(Tf.before(gather), gather.operands[1])])
    if weight.result.uses:
        floats = widened(tf)
        weight.replace_with([floats if stored.values.shape == shape else tf.Reshape(floats, shape)])
    else:
        weight.erase()
