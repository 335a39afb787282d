"""TensorFlow often dilates a convolution by moving pixels into the batch, and back. ONNX has an attribute."""

from __future__ import annotations

from typing import Any

from tfcall_opt.ir.core import Value
from tfcall_opt.lowering.onnx.operators import Onnx, lower, made_by
from tfcall_opt.rewrite.expressions import need, need_constant, need_rank
from tfcall_opt.rewrite.match import Form, Term, constant, once

_ELEMENT = Form(lambda tf, vector, index: tf.StridedSlice(vector, constant(index), ..., shrink_axis_mask=1))
_SHIFTED = Form(lambda tf, x, shift: tf["Add AddV2"](x, constant(shift)))


def _in_blocks(tf: Any, x: Term, block: Term, pads: Term, y: Term, axis: Term) -> Any:
    """A convolution along one axis gets a second one, of size 1."""
    moved, valid = tf.SpaceToBatchND(x, block, pads), {"padding": "VALID"}
    plain = y & tf["Conv2D Conv3D DepthwiseConv2dNative"](moved, ..., **valid)
    return plain | tf.Squeeze(once(y & tf.Conv2D(tf.ExpandDims(moved, axis), ..., **valid)))


@lower.fuse(
    lambda tf, x, block, pads, y, axis, crops: tf.BatchToSpaceND(
        once(_in_blocks(tf, x, block, pads, y, axis)), block, crops
    )
)
def dilated(
    onnx: Onnx, x: Value, block: Value, pads: Value, y: Value, axis: Value | None, crops: Value
) -> Value:
    """What is cut from the result need not be added to the operand."""
    tf, op, rates = onnx.tf, need(y.op, ""), onnx.need_integers(block, "block shape")
    need(need_rank(x) == len(rates) + 2 and op.attribute("data_format").endswith("C"), "")
    need({*op.attribute("strides"), *op.attribute("dilations")} == {1}, "")
    margins = [_difference(*pair) for pair in zip(_scalars(pads), _scalars(crops), strict=True)]
    need(min(margins) >= 0, "")
    if any(margins):
        x = tf.Pad(x, [[0, 0], *zip(margins[::2], margins[1::2], strict=True), [0, 0]])
    if axis:
        squeezed = need(onnx.source.operands[0].op, "").attribute("squeeze_dims")
        need(onnx.integers(axis) in ([1], [-3]) and squeezed in ([1], [-3]), "")
        x, rates = tf.ExpandDims(x, 1), [1, *rates]
    stated = {"strides": op.attribute("strides"), "padding": "VALID", "dilations": [1, *rates, 1]}
    result = tf.op(op.name.removeprefix("tf."), x, op.operands[1], **stated)[0]
    return tf.Squeeze(result, squeeze_dims=[1]) if axis else result


def _scalars(x: Value) -> list[Value | int]:
    if (array := x.constant()) is not None:
        return [*array.reshape(-1).tolist()]
    if x.type.shape == ():
        return [x]
    parts = need(made_by(x, "tf.Pack"), "")
    need(parts.attribute("axis") == 0, "")
    return [each for part in parts.operands for each in _scalars(part)]


def _difference(more: Value | int, less: Value | int) -> int:
    """Of two numbers that are known, or that differ by one that is."""
    if isinstance(more, int) or isinstance(less, int):
        return need(more - less if isinstance(more, int) and isinstance(less, int) else None, "")
    if more is less:
        return 0
    first, second = need(_ELEMENT.match(more), ""), need(_ELEMENT.match(less), "")
    shifted, index = need(_SHIFTED.match(first.vector), ""), need_constant(first.index, "index")
    shifts = need_constant(shifted.shift, "shift")
    need(shifted.x is second.vector and shifts.shape == second.vector.type.shape, "")
    need(bool(index == second.index.constant()), "")
    return int(shifts[index.item()])
