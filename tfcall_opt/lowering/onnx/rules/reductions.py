"""Sums, extremes and the like, whole or running."""

from __future__ import annotations

from math import inf

from tfcall_opt.ir.core import Value
from tfcall_opt.lowering.onnx.extents import index_vector
from tfcall_opt.lowering.onnx.operators import END, ROUND, TRUTH, Onnx, lower
from tfcall_opt.rewrite.expressions import need, need_rank

_OPERATORS = {"All": "Min", "Any": "Max"}


@lower("Sum Mean Max Min Prod All Any")
def reduction(onnx: Onnx, x: Value, axes: Value, *, keep_dims: bool) -> Value:
    kind, known = onnx.source.name.removeprefix("tf."), onnx.integers(axes)
    name = f"Reduce{_OPERATORS.get(kind, kind)}"
    if known is None:
        need(onnx.opset >= 18 or kind == "Sum", "it needs opset=18, since its axes are not constant")
        return onnx.op(name, x, index_vector(onnx, axes), keepdims=keep_dims, noop_with_empty_axes=True)[0]
    rank = len(x.type.shape or ())
    distinct = sorted({axis % rank if rank else axis for axis in known})
    return onnx.op(name, x, axes=distinct, keepdims=keep_dims)[0] if distinct else x


@lower("ArgMax ArgMin")
def position_of_extreme(onnx: Onnx, x: Value, axis: Value) -> Value:
    name = onnx.source.name.removeprefix("tf.")
    return onnx.cast(onnx.op(name, x, axis=onnx.need_integer(axis, "axis"), keepdims=False)[0], onnx.type)


@lower("Cumsum")
def running_sum(onnx: Onnx, x: Value, axis: Value, *, exclusive: bool, reverse: bool) -> Value:
    return onnx.CumSum(x, axis, exclusive=exclusive or None, reverse=reverse or None)


@lower("Cumprod CumulativeLogsumexp")
def running(onnx: Onnx, x: Value, axis: Value, *, exclusive: bool, reverse: bool) -> Value:
    """Each round takes in the partial result that is twice as far back."""
    at, is_product = onnx.need_integer(axis, "axis"), onnx.source.name == "tf.Cumprod"
    at, neutral = at % need_rank(x) if x.type.shape else at, 1 if is_product else -inf
    length = onnx.Shape(x, start=at, end=at + 1 or None)

    def shifted(ops: Onnx, y: Value, distance: Value) -> Value:
        gap = ops.Expand(ops.like(neutral, y), ops.Shape(ops.Slice(y, [0], distance, [at])))
        if reverse:
            return ops.Concat(ops.Slice(y, distance, [END], [at]), gap, axis=at)
        return ops.Concat(gap, ops.Slice(y, [0], ops.Neg(distance), [at]), axis=at)

    one = onnx.constant([1], "int64")
    body = onnx.region(ROUND, TRUTH, x.type, one.type)
    _, _, partial, distance = body.arguments
    earlier, doubled = shifted(body, partial, distance), body.Add(distance, distance)
    joined = body.Mul(partial, earlier) if is_product else _log_of_sum(body, partial, earlier)
    body.give(body.Squeeze(body.Less(doubled, length), [0]), joined, doubled)
    first = shifted(onnx, x, one) if exclusive else x
    return onnx.Loop(None, True, first, one, types=[x.type, one.type], regions=[body])


def _log_of_sum(onnx: Onnx, x: Value, y: Value) -> Value:
    high, low = onnx.Max(x, y), onnx.Min(x, y)
    return onnx.Where(onnx.IsInf(high), high, onnx.Add(high, onnx.tf.Log1p(onnx.Exp(onnx.Sub(low, high)))))
