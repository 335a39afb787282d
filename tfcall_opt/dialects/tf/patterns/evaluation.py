"""Exact evaluation of the small ops that compute selectors, shapes and masks.

Arithmetic is evaluated on integers and booleans only. Ops that just move elements work on floats too.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial

from tfcall_opt.dialects.tf.ops import tf
from tfcall_opt.dialects.tf.tensors import (
    MAX_ELEMENTS,
    NotEvaluableError,
    Tensor,
    broadcast,
    checked_size,
    concatenate,
    normalize_axis,
    require,
)
from tfcall_opt.ir.attributes import IntegerAttr
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import I1, FloatType, IntegerType, TensorType, element_of, shapes_compatible
from tfcall_opt.rewrite.folding import dense_constant

Kernel = Callable[[Operation, Sequence[Tensor]], Tensor | list[Tensor]]


def _evaluate(kernel: Kernel, op: Operation) -> Sequence[Attribute] | None:
    for operand in op.operands:
        if operand.op is None or not operand.op.info.is_constant:
            return None
    tensors = []
    for constant in map(dense_constant, op.operands):
        if constant is None or (constant.type.size or 0) > MAX_ELEMENTS:
            return None
        if not isinstance(constant.type.element, IntegerType | FloatType):
            return None
        tensors.append(Tensor(constant.type.sizes or (), constant.values()))
    try:
        outcome = kernel(op, tensors)
    except NotEvaluableError:
        return None
    outputs = outcome if isinstance(outcome, list) else [outcome]
    constants = []
    for output, result in zip(outputs, op.results, strict=False):
        element = element_of(result.type)
        if isinstance(element, IntegerType | FloatType) and shapes_compatible(
            output.shape, result.type.shape
        ):
            constants.append(DenseAttr.of(TensorType(output.shape, element), output.values))
    return constants if len(constants) == len(outputs) == len(op.results) else None


def evaluates(*names: str) -> Callable[[Kernel], Kernel]:
    def register(kernel: Kernel) -> Kernel:
        tf.folds(*names)(partial(_evaluate, kernel))
        return kernel

    return register


def _flag(op: Operation, name: str) -> int:
    stated = op.get(name, IntegerAttr)
    return stated.value if stated else 0


def _require_integers(op: Operation) -> None:
    require(all(isinstance(element_of(value.type), IntegerType) for value in op.operands + op.results))


def _truncated_quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _truncated_remainder(a: int, b: int) -> int:
    return a - b * _truncated_quotient(a, b)


_DIVISIONS: dict[str, Callable[..., int]] = {
    "Div": _truncated_quotient,
    "TruncateDiv": _truncated_quotient,
    "Mod": _truncated_remainder,
    "TruncateMod": _truncated_remainder,
    "FloorDiv": operator.floordiv,
    "FloorMod": operator.mod,
}
_ELEMENTWISE: dict[str, Callable[..., int]] = {
    **_DIVISIONS,
    "Abs": abs,
    "Add": operator.add,
    "AddN": lambda *terms: sum(terms),
    "AddV2": operator.add,
    "BitwiseAnd": operator.and_,
    "BitwiseOr": operator.or_,
    "BitwiseXor": operator.xor,
    "Equal": operator.eq,
    "Greater": operator.gt,
    "GreaterEqual": operator.ge,
    "Invert": operator.invert,
    "Less": operator.lt,
    "LessEqual": operator.le,
    "LogicalAnd": operator.and_,
    "LogicalNot": operator.not_,
    "LogicalOr": operator.or_,
    "Maximum": max,
    "Minimum": min,
    "Mul": operator.mul,
    "Neg": operator.neg,
    "NotEqual": operator.ne,
    "Sign": lambda a: (a > 0) - (a < 0),
    "Square": lambda a: a * a,
    "SquaredDifference": lambda a, b: (a - b) ** 2,
    "Sub": operator.sub,
}
_REDUCTIONS: dict[str, Callable[[list[int]], int]] = {
    "All": all,
    "Any": any,
    "Max": max,
    "Min": min,
    "Prod": lambda values: math.prod(values) % 2**64 if 0 not in values else 0,
    "Sum": sum,
}


@evaluates(*_ELEMENTWISE)
def _elementwise(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    _require_integers(op)
    name, operands = op.name.removeprefix("tf."), broadcast(tensors)
    require(operands and (name not in _DIVISIONS or 0 not in operands[1].values))
    require(name != "AddN" or len({tensor.shape for tensor in tensors}) == 1)
    return Tensor(operands[0].shape, [*map(_ELEMENTWISE[name], *[operand.values for operand in operands])])


@evaluates(*_REDUCTIONS)
def _reduce(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    _require_integers(op)
    source, named = tensors
    axes = sorted({normalize_axis(axis, source.rank) for axis in named.values})
    require(named.rank <= 1 and len(axes) == len(named.values) and source.values)
    kept = [axis for axis in range(source.rank) if axis not in axes]
    values, width = source.transposed(kept + axes).values, math.prod(source.shape[axis] for axis in axes)
    reduce = _REDUCTIONS[op.name.removeprefix("tf.")]
    shape = [
        1 if axis in axes else size
        for axis, size in enumerate(source.shape)
        if axis in kept or _flag(op, "keep_dims")
    ]
    return Tensor(
        tuple(shape), [reduce(values[start : start + width]) for start in range(0, len(values), width)]
    )


@evaluates("Cast")
def _cast(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    """Between integers with wrap-around; with floats, only where nothing is rounded."""
    source, target = element_of(op.operands[0].type), element_of(op.result.type)

    def convert(stored: int) -> int:
        if source is target:
            return stored
        number = source.format.to_float(stored) if isinstance(source, FloatType) else stored
        require(math.isfinite(number))
        if isinstance(target, FloatType):
            bits = target.format.from_float(float(number))
            require(target.format.to_float(bits) == number and (not number or abs(number) > 1e-30))
            return bits
        require(
            isinstance(source, IntegerType)
            or (isinstance(target, IntegerType) and target.wrap(int(number)) == number)
        )
        return number != 0 if target is I1 else int(number)

    require(all(isinstance(type, IntegerType | FloatType) and type.width <= 64 for type in (source, target)))
    return Tensor(tensors[0].shape, [*map(convert, tensors[0].values)])


@evaluates("Select", "SelectV2")
def _select(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    condition, chosen, other = tensors
    if op.name == "tf.Select":
        require(chosen.shape == other.shape and condition.shape in ((), chosen.shape[:1], chosen.shape))
        condition = condition.reshaped(condition.shape + (1,) * (chosen.rank - condition.rank))
    condition, chosen, other = broadcast([condition, chosen, other])
    return Tensor(
        chosen.shape, [*map(lambda c, a, b: a if c else b, condition.values, chosen.values, other.values)]
    )


@evaluates("Range")
def _range(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    _require_integers(op)
    start, limit, step = (tensor.scalar() for tensor in tensors)
    require(step != 0 and 0 <= (limit - start) // step < MAX_ELEMENTS)
    values = list(range(start, limit, step))
    return Tensor((len(values),), values)


@evaluates("Fill")
def _fill(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    """One value stands for all, so the size does not matter."""
    shape = tuple(tensors[0].vector())
    require(min(shape, default=0) >= 0)
    return Tensor(shape, [tensors[1].scalar()] * (0 not in shape))


@evaluates("ZerosLike", "OnesLike")
def _filled_like(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    element, value = element_of(op.result.type), int(op.name == "tf.OnesLike")
    stored = element.format.from_float(value) if isinstance(element, FloatType) else value
    return Tensor(tensors[0].shape, [stored] * len(tensors[0].values))


@evaluates("Reshape")
def _reshape(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    source, sizes = tensors[0], tensors[1].vector()
    known = math.prod(size for size in sizes if size != -1)
    require(sizes.count(-1) <= 1 and (known or -1 not in sizes))
    return source.reshaped([len(source.values) // known if size == -1 else size for size in sizes])


def _with_axis(source: Tensor, axis: int) -> Tensor:
    axis = normalize_axis(axis, source.rank + 1)
    return source.reshaped((*source.shape[:axis], 1, *source.shape[axis:]))


@evaluates("ExpandDims")
def _expand_dims(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    require(len(tensors[1].values) == 1)
    return _with_axis(tensors[0], tensors[1].values[0])


@evaluates("Squeeze")
def _squeeze(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    source, stated = tensors[0], op.attrs.get("squeeze_dims")
    named = [item.value for item in (stated.parts() if stated else ()) if isinstance(item, IntegerAttr)]
    axes = [normalize_axis(axis, source.rank) for axis in named] or [
        a for a, size in enumerate(source.shape) if size == 1
    ]
    require(all(source.shape[axis] == 1 for axis in axes))
    return source.reshaped([size for axis, size in enumerate(source.shape) if axis not in axes])


@evaluates("Pack")
def _pack(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    return concatenate([_with_axis(tensor, _flag(op, "axis")) for tensor in tensors], _flag(op, "axis"))


@evaluates("ConcatV2")
def _concat(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    return concatenate(tensors[:-1], tensors[-1].scalar())


def _gathered(source: Tensor, indices: Tensor, axis: int) -> Tensor:
    axis = normalize_axis(axis, source.rank)
    require(all(0 <= index < source.shape[axis] for index in indices.values))
    picked = source.pick(
        [indices.values if at == axis else range(size) for at, size in enumerate(source.shape)]
    )
    return picked.reshaped(source.shape[:axis] + indices.shape + source.shape[axis + 1 :])


@evaluates("GatherV2")
def _gather(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    require(not _flag(op, "batch_dims"))
    return _gathered(tensors[0], tensors[1], tensors[2].scalar())


@evaluates("Unpack")
def _unpack(op: Operation, tensors: Sequence[Tensor]) -> list[Tensor]:
    axis = normalize_axis(_flag(op, "axis"), tensors[0].rank)
    return [_gathered(tensors[0], Tensor((), [index]), axis) for index in range(tensors[0].shape[axis])]


@evaluates("Transpose")
def _transpose(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    return tensors[0].transposed(tensors[1].vector())


@evaluates("BroadcastTo")
def _broadcast_to(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    return tensors[0].broadcast_to(tuple(tensors[1].vector()))


@evaluates("Tile")
def _tile(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    source, counts = tensors[0], tensors[1].vector()
    require(len(counts) == source.rank)
    checked_size(counts)
    return source.pick([[*range(size)] * count for size, count in zip(source.shape, counts, strict=True)])


@evaluates("Slice")
def _slice(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    source, starts, sizes = tensors[0], tensors[1].vector(), tensors[2].vector()
    require(len(starts) == len(sizes) == source.rank)
    ranges = [
        range(start, full if size == -1 else start + size)
        for start, size, full in zip(starts, sizes, source.shape, strict=True)
    ]
    require(
        all(0 <= taken.start <= taken.stop <= full for taken, full in zip(ranges, source.shape, strict=True))
    )
    return source.pick(ranges)


@evaluates("StridedSlice")
def _strided_slice(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    source = tensors[0]
    starts, stops, steps = (tensor.vector() for tensor in tensors[1:])
    require(len(starts) == len(stops) == len(steps) and 0 not in steps)

    def marked(mask: str, position: int) -> bool:
        return bool(_flag(op, f"{mask}_mask") >> position & 1)

    ellipses = [position for position in range(len(starts)) if marked("ellipsis", position)]
    consumed = sum(not marked("new_axis", at) and at not in ellipses for at in range(len(starts)))
    require(len(ellipses) <= 1 and consumed <= source.rank)
    indices: list[Sequence[int]] = []
    shape: list[int] = []
    for position in range(len(starts) + (not ellipses)):
        if position in ellipses or position == len(starts):
            skipped = source.shape[len(indices) : len(indices) + source.rank - consumed]
            indices += map(range, skipped)
            shape += skipped
        elif marked("new_axis", position):
            shape.append(1)
        elif marked("shrink_axis", position):
            require(steps[position] > 0 and not marked("begin", position))
            indices.append([normalize_axis(starts[position], source.shape[len(indices)])])
        else:
            start = None if marked("begin", position) else starts[position]
            stop = None if marked("end", position) else stops[position]
            indices.append(range(source.shape[len(indices)])[start : stop : steps[position]])
            shape.append(len(indices[-1]))
    return source.pick(indices).reshaped(shape)


@evaluates("MatrixBandPart")
def _band_part(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    source, below, above = tensors[0], tensors[1].scalar(), tensors[2].scalar()
    require(source.rank >= 2 and below <= source.shape[-2] and above <= source.shape[-1])
    rows, columns = source.shape[-2:]

    def in_band(offset: int) -> bool:
        distance = offset % columns - offset // columns % rows
        return (below < 0 or -distance <= below) and (above < 0 or distance <= above)

    return Tensor(
        source.shape, [value if in_band(offset) else 0 for offset, value in enumerate(source.values)]
    )
