"""Sizes and indices. TensorFlow computes them as int32 scalars, and ONNX takes them as int64 vectors.

An operand that is put together from shapes is put together again in ONNX's terms, with no casts between.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import groupby

from tfcall_opt.dialects.tf.shapes.sizes import AxisSize
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import I64, TensorType, element_of
from tfcall_opt.lowering.onnx.loops import is_round
from tfcall_opt.lowering.onnx.operators import Onnx, made_by
from tfcall_opt.rewrite.expressions import need, need_rank

# A number that is known, or an int64 vector of one element.
Extent = int | Value
_MOST_DEPTH = 8
_ARITHMETIC = {
    "tf.Add": "Add",
    "tf.AddV2": "Add",
    "tf.Sub": "Sub",
    "tf.Mul": "Mul",
    "tf.FloorDiv": "Div",
    "tf.FloorMod": "Mod",
    "tf.Maximum": "Max",
    "tf.Minimum": "Min",
}
_ON_NUMBERS: dict[str, Callable[[int, int], int]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": operator.floordiv,
    "Mod": operator.mod,
    "Max": max,
    "Min": min,
}


def size(onnx: Onnx, x: Value, axis: int) -> Extent:
    shape = onnx.known_shape(x)
    if shape is not None:
        need(-len(shape) <= axis < len(shape), f"its operand has no axis {axis}")
        found, axis = shape[axis], axis % len(shape)
        if isinstance(found, int):
            return found
        if isinstance(found, AxisSize) and found.value.op is None:
            x, axis = found.value, found.axis
    made = onnx.Shape(x, start=axis, end=axis + 1 or None)
    made.type = TensorType((1,), I64)
    return made


def sizes(onnx: Onnx, x: Value) -> list[Extent]:
    return [size(onnx, x, axis) for axis in range(need_rank(x))]


def shape_of(onnx: Onnx, x: Value) -> Value:
    static = x.type.shape
    return onnx.Shape(x) if static is None or None in static else onnx.constant(static, "int64")


def combined(onnx: Onnx, name: str, first: Extent, second: Extent) -> Extent:
    """By one of ONNX's arithmetic ops. `Div` is for numbers that are not negative."""
    if isinstance(first, int) and isinstance(second, int):
        need(second or name not in ("Div", "Mod"), "it divides by zero")
        return _ON_NUMBERS[name](first, second)
    if name in ("Min", "Max") and are_same(first, second):
        return first
    if (name, second) in (("Add", 0), ("Sub", 0), ("Mul", 1), ("Div", 1)):
        return first
    return (
        second
        if (name, first) in (("Add", 0), ("Mul", 1))
        else onnx.op(name, vector(onnx, first), vector(onnx, second))[0]
    )


def are_same(first: Extent, second: Extent) -> bool:
    """Whether they are made in the same way from the same values."""
    if isinstance(first, int) or isinstance(second, int) or first is second:
        return first == second
    one, other = first.op, second.op
    if (
        one is None
        or other is None
        or (one.info, one.attrs, first.index) != (other.info, other.attrs, second.index)
    ):
        return False
    if one.name == "onnx.Shape" or one.info.dialect != "onnx" or one.regions:
        return one.name == "onnx.Shape" and one.operands == other.operands
    return len(one.operands) == len(other.operands) and all(map(are_same, one.operands, other.operands))


def product(onnx: Onnx, extents: Sequence[Extent]) -> Extent:
    numbers_first = sorted(extents, key=lambda extent: isinstance(extent, Value))
    return reduce(lambda first, second: combined(onnx, "Mul", first, second), [1, *numbers_first])


def vector(onnx: Onnx, *parts: Extent) -> Value:
    """Numbers and int64 vectors of any length, joined."""
    pieces: list[Value] = []
    for is_number, run in groupby(parts, lambda part: isinstance(part, int)):
        if is_number:
            pieces.append(onnx.constant([*run], "int64"))
            continue
        for part in run:
            assert isinstance(part, Value)
            longer = _joined_shapes(onnx, pieces[-1], part) if pieces else None
            pieces[len(pieces) - bool(longer) :] = [longer or part]
    if len(pieces) > 1:
        return onnx.Concat(*pieces, axis=0)
    return pieces[0] if pieces else onnx.constant([], "int64")


def _joined_shapes(onnx: Onnx, first: Value, second: Value) -> Value | None:
    left, right = made_by(first, "onnx.Shape"), made_by(second, "onnx.Shape")
    if (
        left
        and right
        and left.operands == right.operands
        and left.attribute("end") == right.attribute("start", 0)
    ):
        return onnx.Shape(*left.operands, start=left.attribute("start"), end=right.attribute("end"))
    return None


def scalar(onnx: Onnx, extent: Extent) -> Value:
    if isinstance(extent, int):
        return onnx.constant(extent, "int64")
    wrapped = made_by(extent, "onnx.Unsqueeze")
    return wrapped.operands[0] if wrapped else onnx.Squeeze(extent, [0])


def extent_of(onnx: Onnx, x: Value) -> Extent:
    """The one element of a tensor of integers."""
    found = _traced(onnx, x, 0)
    return found[0] if found else _flat(onnx, x)


def extents_of(onnx: Onnx, x: Value, count: int | None = None) -> list[Extent]:
    """The elements of a tensor of integers, of which there are `count`."""
    return _traced(onnx, x, 0) or _pieces(onnx, x, count)


def index_vector(onnx: Onnx, x: Value) -> Value:
    """The elements of a tensor of integers, as an int64 vector."""
    if (found := _traced(onnx, x, 0)) is not None:
        return vector(onnx, *found)
    shape = made_by(x, "tf.Shape")
    return onnx.Shape(*shape.operands) if shape else _flat(onnx, x)


def index_scalar(onnx: Onnx, x: Value) -> Value:
    return scalar(onnx, extent_of(onnx, x))


def widened(onnx: Onnx, x: Value) -> Value:
    """As int64, without going through int32 for the count of a loop's rounds."""
    cast = made_by(x, "onnx.Cast")
    return cast.operands[0] if cast and is_round(cast.operands[0]) else onnx.cast(x, I64)


def _flat(onnx: Onnx, x: Value) -> Value:
    wide, shape = widened(onnx, x), x.type.shape
    return (
        onnx.Unsqueeze(wide, [0])
        if shape == ()
        else wide
        if len(shape or ()) == 1
        else onnx.Reshape(wide, [-1])
    )


def _count(x: Value) -> int | None:
    return x.type.size if isinstance(x.type, TensorType) else None


def _pieces(onnx: Onnx, x: Value, count: int | None) -> list[Extent]:
    count = need(_count(x) if count is None else count, "the length of its indices is not known")
    flat = _flat(onnx, x)
    return [flat] * count if count <= 1 else [*onnx.op("Split", flat, [1] * count, count=count)]


def _traced(onnx: Onnx, x: Value, depth: int) -> list[Extent] | None:
    """None where the elements are not put together from shapes and numbers."""
    if (numbers := onnx.integers(x)) is not None:
        return [*numbers]
    op = x.op
    if op is None or depth > _MOST_DEPTH or _count(x) is None:
        return None
    if op.name == "tf.Shape" and op.operands[0].type.shape is not None:
        return sizes(onnx, op.operands[0])
    if op.name == "tf.Pack" and (len(x.type.shape or ()) == 1 or op.attribute("axis") == 0):
        return _joined(onnx, op.operands, depth)
    if op.name == "tf.ConcatV2" and (len(x.type.shape or ()) == 1 or onnx.integers(op.operands[-1]) == [0]):
        return _joined(onnx, op.operands[:-1], depth)
    if op.name in ("tf.Reshape", "tf.ExpandDims", "tf.Squeeze", "tf.Identity") or _is_index_cast(op):
        return _traced(onnx, op.operands[0], depth + 1)
    if op.name in _ARITHMETIC:
        return _computed(onnx, op, depth)
    return _picked(onnx, op, depth) if op.operands and len(op.operands[0].type.shape or ()) == 1 else None


def _is_index_cast(op: Operation) -> bool:
    if op.name != "tf.Cast":
        return False
    source, wanted = op.operands[0].type.dtype_name(), op.result.type.dtype_name()
    return (source, wanted) == ("int32", "int64") or (
        wanted == "int32" and bool(made_by(op.operands[0], "tf.Shape"))
    )


def _joined(onnx: Onnx, parts: Sequence[Value], depth: int) -> list[Extent] | None:
    if None in map(_count, parts):
        return None
    return [
        extent for part in parts for extent in _traced(onnx, part, depth + 1) or _pieces(onnx, part, None)
    ]


def _computed(onnx: Onnx, op: Operation, depth: int) -> list[Extent] | None:
    """Only sizes are computed in int64: other numbers might have wrapped around in int32."""
    sides, count = [_traced(onnx, operand, depth + 2) for operand in op.operands], _count(op.result) or 0
    if any(side is None or len(side) not in (1, count) for side in sides):
        return None
    first, second = ([*(side or ())] * (count // len(side or (0,))) for side in sides)
    name = _ARITHMETIC[op.name]
    if not all(is_size(extent, name != "Div") for extent in (*first, *second)):
        return None
    return [combined(onnx, name, a, b) for a, b in zip(first, second, strict=True)]


def is_size(extent: Extent, may_be_negative: bool) -> bool:
    """Whether it is computed from sizes and constants alone."""
    if isinstance(extent, int):
        return may_be_negative or extent >= 0
    if (array := extent.constant()) is not None:
        return may_be_negative or bool((array >= 0).all())
    op = made_by(extent, *[f"onnx.{name}" for name in _ON_NUMBERS if may_be_negative or name != "Sub"])
    return bool(
        made_by(extent, "onnx.Shape") or (op and all(is_size(x, may_be_negative) for x in op.operands))
    )


def _picked(onnx: Onnx, op: Operation, depth: int) -> list[Extent] | None:
    """Some elements of a vector, or their product."""
    if op.name not in ("tf.StridedSlice", "tf.GatherV2", "tf.Slice", "tf.Prod"):
        return None
    arguments = [onnx.integers(operand) for operand in op.operands[1:]]
    known = [numbers for numbers in arguments if numbers]
    if len(known) < len(arguments) or not (whole := _traced(onnx, op.operands[0], depth + 1)):
        return None
    if op.name == "tf.Prod":
        return [product(onnx, whole)] if all(is_size(extent, True) for extent in whole) else None
    if op.name == "tf.GatherV2":
        return [whole[at] for at in known[0]] if all(0 <= at < len(whole) for at in known[0]) else None
    if op.name == "tf.Slice":
        return whole[known[0][0] :][: _count(op.result)]
    if len(known[0]) > 1 or op.attribute("ellipsis_mask") or op.attribute("new_axis_mask"):
        return None
    (begin,), (end,), (step,) = known
    if op.attribute("shrink_axis_mask"):
        return [whole[begin]] if -len(whole) <= begin < len(whole) else None
    return whole[
        None if op.attribute("begin_mask") else begin : None if op.attribute("end_mask") else end : step or 1
    ]


def reshaped(onnx: Onnx, x: Value, *parts: Extent) -> Value:
    """To these sizes, each of which may be 0, and one -1."""
    result = onnx.Reshape(x, vector(onnx, *parts), allowzero=True)
    if all(isinstance(part, int) or part.type.shape == (1,) for part in parts):
        shape = [part if isinstance(part, int) and part >= 0 else None for part in parts]
        if result.type.shape is None or None in result.type.shape:
            result.type = TensorType(tuple(shape), element_of(x.type))
    return result


def filled(onnx: Onnx, shape: Value, element: Value) -> Value:
    """A tensor of this shape, with one scalar everywhere."""
    array = element.constant()
    if array is None or array.dtype.kind not in "biuf":
        return onnx.Expand(element, shape)
    return onnx.ConstantOfShape(shape, value=array.reshape(1))


def positions(onnx: Onnx, count: Extent) -> Value:
    """From 0, as int64."""
    return onnx.Range(onnx.constant(0, "int64"), scalar(onnx, count), 1)
