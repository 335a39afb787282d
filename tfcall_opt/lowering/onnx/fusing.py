"""The fused ops that runtimes are fast on, where they are plain to see once the layout is decided."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy

from tfcall_opt.dialects.onnx.ops import operator_of
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.lowering.layout import inverse
from tfcall_opt.lowering.onnx import extents
from tfcall_opt.lowering.onnx.operators import Onnx, made_by
from tfcall_opt.lowering.onnx.tidying import Tidiers
from tfcall_opt.rewrite.match import Form, Term, constant, once

fusing = Tidiers()
# For before the layout is decided, which would part their ops.
gathering = Tidiers()
_CONVOLUTIONS = ("onnx.Conv", "onnx.ConvTranspose")
_BIASED_PRODUCT = Form(lambda onnx, product, bias: onnx.Add(once(product & onnx["MatMul Gemm"](...)), bias))
_SCALED = Form(lambda onnx, x, scale, shift: onnx.Add(once(onnx.Mul(x, constant(scale))), constant(shift)))
_BIASED_HEADS = Form(
    lambda onnx, product, shape, bias: onnx.Add(
        once(onnx.Reshape(once(product & onnx.MatMul(...)), shape)), bias
    )
)
_TURNED_SOFTMAX = Form(
    lambda onnx, x, order, axis: onnx.Transpose(
        once(onnx["Softmax LogSoftmax"](onnx.Transpose(x, perm=order), axis=axis))
    )
)
_ATTENTION_OPSET = 23


def _scores(onnx: Any, queries: Term, keys: Term, factor: Term, divisor: Term, mask: Term) -> Term:
    product = once(onnx.MatMul(queries, keys))
    scaled = product | once(onnx.Mul(product, constant(factor)) | onnx.Div(product, constant(divisor)))
    return scaled | once(onnx.Add(scaled, mask))


_ATTENTION = Form(
    lambda onnx, queries, keys, items, factor, divisor, mask, axis: onnx.MatMul(
        once(onnx.Softmax(_scores(onnx, queries, keys, factor, divisor, mask), axis=axis)), items
    )
)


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
    return onnx.op(operator_of(op), x, *op.operands[1:], **{**op.attributes(), "pads": pads})[0]


@fusing("Squeeze")
def _one_axis_fewer(onnx: Onnx, op: Operation) -> Value | None:
    """TensorFlow runs a window along one axis as a window of height 1."""
    window = made_by(op.operands[0], *_CONVOLUTIONS, "onnx.MaxPool", "onnx.AveragePool")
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
    array, shape = vector.constant(), norm.operands[1].type.sizes
    if array is None or array.ndim > len(norm.result.type.shape or ()):
        return None
    fits = array.size == prod(shape) and array.shape[-len(shape) :] == shape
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
        return onnx.op(operator_of(norm), x, *parts, **norm.attributes())[0]
    return None


@gathering("Add")
def _bias_before_heads(onnx: Onnx, op: Operation) -> Value | None:
    """Next to its product, where runtimes look for it."""
    for found in _BIASED_HEADS.matches(op):
        bias, heads, flat = found.bias.constant(), op.result.type.shape or (), found.product.type.shape or ()
        if (
            bias is not None
            and bias.ndim > 1
            and (heads[-bias.ndim :], flat[-1:]) == (bias.shape, (bias.size,))
        ):
            split = found.ops[1]
            return onnx.Reshape(onnx.Add(found.product, bias.reshape(-1)), found.shape, **split.attributes())
    return None


@fusing("Transpose")
def _softmax_of_another_axis(onnx: Onnx, op: Operation) -> Value | None:
    found = _TURNED_SOFTMAX.match(op)
    if found is None or inverse(found.order) != tuple(op.attribute("perm")):
        return None
    return onnx.op(operator_of(found.ops[1]), found.x, axis=found.order[found.axis])[0]


@fusing("MatMul")
def _attention(onnx: Onnx, op: Operation) -> Value | None:
    """ONNX's op does not broadcast the heads, and wants its mask to have each query and key."""
    found = _ATTENTION.match(op) if onnx.opset >= _ATTENTION_OPSET else None
    if found is None or op.result.type.dtype != "float32" or found.axis not in (-1, 3):
        return None
    shapes = [x.type.shape or () for x in (found.queries, found.keys, found.items)]
    if any(len(shape) != 4 or not shape[1] or shape[:2] != shapes[0][:2] for shape in shapes):
        return None
    factor, divisor = (1 if x is None else x.constant() for x in (found.factor, found.divisor))
    if numpy.ndim(scale := factor / divisor) or not scale > 0:
        return None
    mask = found.mask
    if mask is not None:
        if mask.type.shape is None or len(mask.type.shape) > 4:
            return None
        pairs = extents.vector(
            onnx, onnx.Shape(found.queries, start=2, end=3), onnx.Shape(found.keys, start=3)
        )
        mask = onnx.Expand(mask, pairs)
    keys = onnx.transposed(found.keys, [0, 1, 3, 2])
    return onnx.Attention(found.queries, keys, found.items, mask, scale=float(scale), types=op.result_types)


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
