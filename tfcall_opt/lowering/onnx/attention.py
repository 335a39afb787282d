"""Attention, in the shape that runtimes recognize, or as ONNX's own op."""

from __future__ import annotations

from typing import Any

import numpy

from tfcall_opt.dialects.onnx.ops import operator_of
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.lowering.layout import inverse
from tfcall_opt.lowering.onnx.extents import vector
from tfcall_opt.lowering.onnx.operators import Onnx
from tfcall_opt.lowering.onnx.tidying import Tidiers
from tfcall_opt.rewrite.match import Form, Term, constant, once

# For before the layout is decided, and for after.
heads, attention = Tidiers(), Tidiers()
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
_SCALED_SCORES = Form(
    lambda onnx, scores, factor: onnx.Softmax(once(onnx.Mul(scores & onnx.MatMul(...), constant(factor))))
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


@heads("Add")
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


@attention("Transpose")
def _softmax_of_another_axis(onnx: Onnx, op: Operation) -> Value | None:
    found = _TURNED_SOFTMAX.match(op)
    if found is None or inverse(found.order) != tuple(op.attribute("perm")):
        return None
    return onnx.op(operator_of(found.ops[1]), found.x, axis=found.order[found.axis])[0]


@attention("MatMul")
def _attention(onnx: Onnx, op: Operation) -> Value | None:
    """ONNX's op does not broadcast the heads, and wants its mask to have each query and key."""
    found = _ATTENTION.match(op) if onnx.opset >= _ATTENTION_OPSET else None
    if found is None or op.result.type.dtype != "float32" or found.axis not in (-1, 3):
        return None
    shapes = [x.type.shape or () for x in (found.queries, found.keys, found.items)]
    if any(len(shape) != 4 or shape[1:2] == (None,) or shape[:2] != shapes[0][:2] for shape in shapes):
        return None
    factor, divisor = (1 if x is None else x.constant() for x in (found.factor, found.divisor))
    if numpy.ndim(scale := factor / divisor) or not scale > 0:
        return None
    mask = found.mask
    if mask is not None:
        if mask.type.shape is None or len(mask.type.shape) > 4:
            return None
        pairs = vector(onnx, onnx.Shape(found.queries, start=2, end=3), onnx.Shape(found.keys, start=3))
        mask = onnx.Expand(mask, pairs)
    keys = onnx.transposed(found.keys, [0, 1, 3, 2])
    return onnx.Attention(found.queries, keys, found.items, mask, scale=float(scale), types=op.result_types)


@attention("Softmax")
def _divided_scores(onnx: Onnx, op: Operation) -> Value | None:
    """Runtimes know an attention with no mask by its division."""
    found = _SCALED_SCORES.match(op)
    if found is None or found.factor.type.shape != () or not 1e-3 < (factor := found.factor.constant()) < 1:
        return None
    return (
        onnx.Softmax(onnx.Div(found.scores, 1 / factor), **op.attributes())
        if factor.dtype == "float32"
        else None
    )
