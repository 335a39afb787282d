"""Rearranging weights ahead of time, whether they are plain or stored small.

A weight that another op reads too is left as it is, so that it is stored once.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy

from tfcall_opt.dialects.onnx.ops import CONSTANT, is_given, operator_of
from tfcall_opt.ir.blob import Blob, Buffer
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import MAX_INLINE_BYTES, DenseAttr
from tfcall_opt.ir.types import TensorType, element_type
from tfcall_opt.lowering.onnx.operators import Array, Onnx, made_by


class _View(Blob):
    """An array whose elements are put in order only while they are written."""

    def __init__(self, array: Array) -> None:
        super().__init__(array.nbytes)
        self.array = array

    def read(self) -> Buffer:
        return numpy.ascontiguousarray(self.array).reshape(-1).view(numpy.uint8).data

    def peek(self, start: int, stop: int) -> bytes:
        width = self.array.itemsize
        return self.array.flat[start // width : -(-stop // width)].tobytes()[start % width :][: stop - start]


def _stored(x: Value) -> Array | None:
    dense = x.op.get("value", DenseAttr) if x.op and x.op.info.is_constant else None
    return dense.content.array if dense and isinstance(dense.content, _View) else x.constant()


def _constant(onnx: Onnx, array: Array) -> Value:
    if (
        array.flags.c_contiguous
        or array.nbytes <= MAX_INLINE_BYTES
        or array.dtype.hasobject
        or not any(array.strides)
    ):
        return onnx.constant(array)
    return onnx.constant(
        DenseAttr.from_blob(TensorType(array.shape, element_type(array.dtype)), _View(array))
    )


class _Weight(NamedTuple):
    data: Array
    scales: Array | None  # with the shape of the data
    is_shared: bool


def _weight(x: Value) -> _Weight | None:
    widening = made_by(x, "onnx.DequantizeLinear", "onnx.Cast")
    source = widening.operands[0] if widening else x
    data, is_shared = _stored(source), len(x.uses) > 1 or len(source.uses) > 1
    if data is None or widening is None or widening.name == "onnx.Cast":
        return None if data is None else _Weight(data, None, is_shared)
    scales = _stored(widening.operands[1])
    if scales is None or len(widening.operands) > 2 or scales.ndim > 1:
        return None
    along = [-1 if axis == widening.attribute("axis", 1) % data.ndim else 1 for axis in range(data.ndim)]
    return _Weight(data, numpy.broadcast_to(scales.reshape(along), data.shape), is_shared)


def scale_axis(scales: Array) -> int | None:
    """The only axis along which they differ, or any if there is none."""
    axes = [
        axis
        for axis, stride in enumerate(scales.strides)
        if stride and scales.size and (scales != scales.take([0], axis)).any()
    ]
    return None if len(axes) > 1 else max(axes, default=0)


def dequantized(onnx: Onnx, data: Value, scales: Array) -> Value | None:
    """The scales have the rank of the data."""
    if (axis := scale_axis(scales)) is None:
        return None
    row = scales[tuple([slice(None) if at == axis else 0 for at in range(scales.ndim)])]
    return onnx.DequantizeLinear(data, row[0] if (row == row[0]).all() else row, axis=axis)


def _sliced(
    x: Array, starts: Array, ends: Array, axes: Array | None = None, steps: Array | None = None
) -> Array:
    index = [slice(None)] * x.ndim
    for at, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        axis = at if axes is None else axes[at]
        index[axis] = slice(max(start, -x.shape[axis]), end, None if steps is None else int(steps[at]))
    return x[tuple(index)]


def _moved(op: Operation, data: Sequence[Array], others: Sequence[Any]) -> Array | None:
    """For an op that only picks or arranges elements."""
    name, shape = operator_of(op), op.result.type.shape
    if name == "Concat":
        return numpy.concatenate(data, op.attribute("axis"))
    if name == "Transpose":
        return data[0].transpose(op.attribute("perm"))
    if name == "Slice":
        return _sliced(data[0], *others)
    if name == "Gather":
        return numpy.asarray(data[0].take(others[0], op.attribute("axis", 0)), data[0].dtype)
    return None if shape is None or None in shape else data[0].reshape([size or 0 for size in shape])


_MOST_COPIED = 1 << 15
MOVING = "Concat Gather Reshape Slice Squeeze Transpose Unsqueeze"


def rearranged(onnx: Onnx, op: Operation) -> Value | None:
    count = len(op.operands) if op.name == "onnx.Concat" else 1
    weights = [weight for weight in map(_weight, op.operands[:count]) if weight]
    others = [x.constant() for x in op.operands[count:] if is_given(x)]
    if len(weights) < count or any(other is None for other in others):
        return None
    if len({(weight.data.dtype, weight.scales is None) for weight in weights}) > 1:
        return None
    try:
        data = _moved(op, [weight.data for weight in weights], others)
    except (IndexError, ValueError):
        return None
    copied = sum(weight.data.nbytes for weight in weights if weight.is_shared and any(weight.data.strides))
    if (
        data is None
        or (_MOST_COPIED < copied <= data.nbytes)
        or data.size > max(sum(w.data.size for w in weights), MAX_INLINE_BYTES)
    ):
        return None
    if weights[0].scales is None:
        return onnx.cast(_constant(onnx, data), op.result)
    scales = _moved(op, [weight.scales for weight in weights if weight.scales is not None], others)
    return (
        None
        if scales is None or not data.size or not data.ndim
        else dequantized(onnx, _constant(onnx, data), scales)
    )


_COMPUTED: dict[str, Callable[..., Any]] = {
    "Abs": numpy.abs,
    "Add": numpy.add,
    "And": numpy.logical_and,
    "Ceil": numpy.ceil,
    "Clip": numpy.clip,
    "Div": lambda x, y: x / y if x.dtype.kind == "f" else (x - numpy.fmod(x, y)) // y,
    "Equal": numpy.equal,
    "Floor": numpy.floor,
    "Greater": numpy.greater,
    "GreaterOrEqual": numpy.greater_equal,
    "Less": numpy.less,
    "LessOrEqual": numpy.less_equal,
    "Max": numpy.maximum,
    "Min": numpy.minimum,
    "Mul": numpy.multiply,
    "Neg": numpy.negative,
    "Not": numpy.logical_not,
    "Or": numpy.logical_or,
    "Range": numpy.arange,
    "Reciprocal": numpy.reciprocal,
    "Round": numpy.rint,
    "Sign": numpy.sign,
    "Sub": numpy.subtract,
    "Where": numpy.where,
}
COMPUTING = " ".join([*_COMPUTED, "Cast"])
_MOST_COMPUTED = 1 << 14


def computed(onnx: Onnx, op: Operation) -> Value | None:
    """Short arithmetic on indices and biases. A cast stays unless it is exact, or widens stored weights."""
    type = op.result.type
    count = type.size if isinstance(type, TensorType) else None
    if (
        count is None
        or count > _MOST_COMPUTED
        or not all(x.op and x.op.info is CONSTANT for x in op.operands)
    ):
        return None
    arrays = [
        array for array in map(_stored, op.operands) if array is not None and array.dtype.kind in "biuf"
    ]
    if len(arrays) < len(op.operands) or type.dtype.kind not in "biuf":
        return None
    if op.name == "onnx.Cast":
        is_weight = (
            type.dtype.kind == "f" and arrays[0].size > 64 and arrays[0].itemsize < type.dtype.itemsize
        )
        is_rounded = arrays[0].dtype.kind == "f" and type.dtype.kind in "iu"
        is_unsure = is_rounded and not ((arrays[0] >= 0) & (arrays[0] < numpy.iinfo(type.dtype).max)).all()
        return None if is_weight or is_unsure else onnx.constant(arrays[0].astype(type.dtype))
    if op.name == "onnx.Div" and not arrays[1].all():
        return None
    with numpy.errstate(all="ignore"):
        result = numpy.asarray(_COMPUTED[operator_of(op)](*arrays), type.dtype)
    return onnx.constant(result) if result.shape == type.shape else None
