"""The fused ops that runtimes are fast on, where they are plain to see once the layout is decided."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy

from tfcall_opt.dialects.onnx.ops import operator_of
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.lowering.layout import inverse
from tfcall_opt.lowering.onnx.operators import Onnx, made_by
from tfcall_opt.lowering.onnx.tidying import Tidiers
from tfcall_opt.rewrite.expressions import need, need_constant
from tfcall_opt.rewrite.match import Form, constant, once

fusing = Tidiers()
# For before the layout is decided, which might part their ops.
gathering = Tidiers()
_CONVOLUTIONS = ("onnx.Conv", "onnx.ConvTranspose")
_WINDOWS = (*_CONVOLUTIONS, "onnx.MaxPool", "onnx.AveragePool")
_BIASED_PRODUCT = Form(lambda onnx, product, bias: onnx.Add(once(product & onnx["MatMul Gemm"](...)), bias))
_SCALED = Form(lambda onnx, x, scale, shift: onnx.Add(once(onnx.Mul(x, constant(scale))), constant(shift)))


def _is_only_measured_besides(x: Value) -> bool:
    return sum(user.name != "onnx.Shape" for user in x.users()) == 1


def _per_channel(vector: Value, x: Value) -> numpy.ndarray[Any, Any] | None:
    """A constant that differs only along the second axis of `x`, as a vector."""
    array, shape = vector.constant(), x.type.shape
    if array is None or shape is None or len(shape) < 3 or array.ndim > len(shape) or shape[1] is None:
        return None
    sizes = (1,) * (len(shape) - array.ndim) + array.shape
    if sizes[1] not in (1, shape[1]) or array.size != sizes[1]:
        return None
    return numpy.broadcast_to(array.reshape(-1), shape[1])


@gathering("Add")
@fusing("Add")
def _convolution_with_bias(onnx: Onnx, op: Operation) -> Value | None:
    for y, bias in (op.operands, op.operands[::-1]):
        convolution, vector = made_by(y, *_CONVOLUTIONS), _per_channel(bias, y)
        if (
            convolution
            and vector is not None
            and len(convolution.operands) == 2
            and _is_only_measured_besides(y)
        ):
            convolution.set_operands(
                [*convolution.operands, Onnx.at(convolution, onnx.settings).constant(vector)]
            )
            return y
    return None


@gathering("Add")
def _bias_before_transpose(onnx: Onnx, op: Operation) -> Value | None:
    turn, shape = made_by(op.operands[0], "onnx.Transpose"), op.result.type.shape
    if (
        turn is None
        or not _is_only_measured_besides(turn.result)
        or not made_by(turn.operands[0], *_CONVOLUTIONS)
    ):
        return None
    order = turn.attribute("perm")
    need(shape is not None and len(shape) == len(order), "")
    bias = numpy.array(need_constant(op.operands[1], "bias"), ndmin=len(order))
    return onnx.transposed(onnx.Add(turn.operands[0], bias.transpose(inverse(order))), order)


@fusing("Transpose")
def _close_before_window(onnx: Onnx, op: Operation) -> Value | None:
    """An axis of size 1 is added last, so that the window can do without it."""
    lift, order = made_by(op.operands[0], "onnx.Unsqueeze"), op.attribute("perm")
    if lift is None or any(user.name not in _WINDOWS for user in op.result.users()):
        return None
    axes = onnx.given(lift, "axes")
    if not isinstance(axes, list) or len(axes) != 1:
        return None
    axis = axes[0] % len(order)
    turned = onnx.transposed(lift.operands[0], [at - (at > axis) for at in order if at != axis])
    return onnx.Unsqueeze(turned, [order.index(axis)])


@fusing("Conv MaxPool")
def _window_with_padding(onnx: Onnx, op: Operation) -> Value | None:
    """A pool ignores its padding, which comes to the same where nothing is below zero."""
    turn = made_by(op.operands[0], "onnx.Transpose")
    pad = made_by((turn or op).operands[0], "onnx.Pad")
    if pad is None or len(pad.operands) > 2 or pad.attribute("mode") or op.attribute("auto_pad"):
        return None
    if not isinstance(margins := onnx.given(pad, "pads"), list) or len(op.results) > 1:
        return None
    order = turn.attribute("perm") if turn else [*range(len(margins) // 2)]
    sides = numpy.reshape(margins, (2, -1))[:, order]
    if sides[:, :2].any() or (sides < 0).any() or (turn and len(turn.result.uses) > 1):
        return None
    pads = (sides[:, 2:].reshape(-1) + op.attribute("pads", 0)).tolist()
    if op.name == "onnx.MaxPool" and not (
        made_by(pad.operands[0], "onnx.Relu") and max(pads) < min(op.attribute("kernel_shape"))
    ):
        return None
    x = onnx.transposed(pad.operands[0], order)
    return onnx.again(op, x, *op.operands[1:], pads=pads)


@fusing("Squeeze")
def _one_axis_fewer(onnx: Onnx, op: Operation) -> Value | None:
    """TensorFlow runs a window along one axis as a window of height 1."""
    window = made_by(op.operands[0], *_WINDOWS)
    lift = made_by(window.operands[0], "onnx.Unsqueeze") if window and len(window.results) == 1 else None
    if (
        not window
        or not lift
        or not _is_only_measured_besides(window.result)
        or len(window.result.type.shape or ()) != 4
    ):
        return None
    axes, stated = (
        onnx.given(op, "axes"),
        {name: value.as_python() for name, value in window.attributes().items()},
    )
    if axes not in ([2], [3]) or onnx.given(lift, "axes") != axes or "kernel_shape" not in stated:
        return None
    at = axes[0] - 2
    if (
        stated["kernel_shape"][at] != 1
        or any(stated.get("pads", [0, 0])[at::2])
        or any(stated.get("output_padding", [])[at::2])
    ):
        return None
    stated |= {name: value[1 - at :: 2] for name, value in stated.items() if isinstance(value, list)}
    weights = [onnx.Squeeze(each, axes) for each in window.operands[1:2]]
    return onnx.op(operator_of(window), lift.operands[0], *weights, *window.operands[2:], **stated)[0]


@fusing("Add")
def _product_with_bias(onnx: Onnx, op: Operation) -> Value | None:
    for found in _BIASED_PRODUCT.matches(op):
        product, shape, added = found.product.op, found.product.type.shape, found.bias.type.shape
        are_matrices = [len(x.type.shape or ()) for x in product.operands] == [2, 2]
        if not are_matrices or op.result.type.dtype.kind != "f" or added is None or len(added) > 2:
            continue
        if all(
            size == 1 or size == own is not None for size, own in zip(added[::-1], shape[::-1], strict=False)
        ):
            return onnx.Gemm(*product.operands, found.bias, **product.attributes())
    return None


@fusing("Add")
def _scale_and_shift(onnx: Onnx, op: Operation) -> Value | None:
    """Runtimes keep their blocked layout of images through a normalization, but not through a product."""
    for found in _SCALED.matches(op):
        scale, shift = (_per_channel(vector, found.x) for vector in (found.scale, found.shift))
        if scale is not None and shift is not None and scale.dtype == "float32" and any(scale.strides):
            mean, variance = numpy.zeros_like(scale), numpy.ones_like(scale)
            return onnx.BatchNormalization(found.x, scale, shift, mean, variance, epsilon=0.0)
    return None


def _taken_in(norm: Operation, vector: Value) -> numpy.ndarray[Any, Any] | None:
    """A constant in the shape of a normalization's own scale."""
    if norm.name != "onnx.LayerNormalization":
        return _per_channel(vector, norm.result)
    array, shape = vector.constant(), [size or 0 for size in norm.operands[1].type.shape or ()]
    if array is None or array.ndim > len(norm.result.type.shape or ()):
        return None
    fits = array.size == prod(shape) and [*array.shape[-len(shape) :]] == shape
    return array.reshape(shape) if fits else None


@fusing("Add Mul")
def _normalization_with_scale(onnx: Onnx, op: Operation) -> Value | None:
    for y, vector in (op.operands, op.operands[::-1]):
        norm = made_by(y, "onnx.LayerNormalization", "onnx.InstanceNormalization")
        if not norm or len(y.uses) > 1 or (given := _taken_in(norm, vector)) is None:
            continue
        x, scale, shift = norm.operands
        if op.name == "onnx.Mul":
            parts = [onnx.Mul(scale, given), onnx.Mul(shift, given)]
        else:
            parts = [scale, onnx.Add(shift, given)]
        return onnx.again(norm, x, *parts)
    return None


@fusing("ReduceMean ReduceMax")
def _global_pool(onnx: Onnx, op: Operation) -> Value | None:
    x, axes = op.operands[0], onnx.given(op, "axes")
    if (
        not isinstance(axes, list)
        or sorted(axes) != [2, 3]
        or len(x.type.shape or ()) != 4
        or x.type.dtype != "float32"
    ):
        return None
    pooled = onnx.GlobalAveragePool(x) if op.name == "onnx.ReduceMean" else onnx.GlobalMaxPool(x)
    return pooled if op.attribute("keepdims", True) else onnx.Flatten(pooled)
