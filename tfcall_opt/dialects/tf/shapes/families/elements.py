"""The elements of small integer tensors, as far as they are known: the arithmetic of shapes."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce

from tfcall_opt.dialects.tf.geometry import (
    distinct_axes,
    integer_range,
    normalize_axis,
    require,
    slice_index,
    strided_index,
)
from tfcall_opt.dialects.tf.shapes.site import (
    Site,
    element_rule,
    sure,
)
from tfcall_opt.dialects.tf.shapes.sizes import (
    UNKNOWN,
    AxisSize,
    Size,
    Sizes,
    broadcast,
    either_size,
    known,
    product,
)
from tfcall_opt.dialects.tf.small_tensors import Tensor, concatenate
from tfcall_opt.ir.types import I1, element_of

Shape = Sequence[int]


def _static_shape(op: Site, index: int) -> tuple[int, ...]:
    return tuple(sure(known(op.operands[index].shape)))


def _positions(op: Site, index: int, start: int = 0) -> Tensor:
    """Where an operand's elements are. Moving these about tells where the elements themselves go."""
    return Tensor(_static_shape(op, index), [*range(start, start + len(op.integers(index)))])


def _moved(op: Site, index: int, move: Callable[[Tensor], Tensor]) -> list[Size]:
    elements = sure(op.operands[index].elements)
    return [elements[position] for position in move(_positions(op, index)).values]


def _spread(op: Site, index: int, shape: Shape) -> list[Size]:
    """An operand's elements, broadcast."""
    elements = op.integers(index)
    return [elements[position] for position in _positions(op, index).broadcast_to(tuple(shape)).values]


@element_rule("Shape ShapeN")
def _shape(op: Site, shape: Shape) -> list[Size]:
    return [size for operand in op.shapes for size in sure(operand)]


@element_rule("Rank Size")
def _count(op: Site, shape: Shape) -> Sizes:
    return (len(op.shape(0)) if op.name == "Rank" else product(op.shape(0)),)


@element_rule("Reshape ExpandDims Squeeze")
def _same_order(op: Site, shape: Shape) -> Sizes | None:
    return op.operands[0].elements


@element_rule("Cast")
def _cast(op: Site, shape: Shape) -> Sequence[Size]:
    elements = sure(op.operands[0].elements)
    if element_of(op.op.result.type) is I1:
        return [number != 0 if isinstance(number, int) else UNKNOWN for number in elements]
    return elements


@element_rule("Fill ZerosLike OnesLike")
def _fill(op: Site, shape: Shape) -> list[Size]:
    return [op.integer(1) if op.name == "Fill" else int(op.name == "OnesLike")] * math.prod(shape)


@element_rule("Range")
def _range(op: Site, shape: Shape) -> Sequence[Size]:
    return integer_range(*sure(known(map(op.integer, range(3)))))


@element_rule("BroadcastTo")
def _broadcast_to(op: Site, shape: Shape) -> list[Size]:
    return _spread(op, 0, shape)


@element_rule("BroadcastArgs")
def _broadcast_arguments(op: Site, shape: Shape) -> Sizes | None:
    return broadcast(op.integers(0), op.integers(1))


@element_rule("Pack Concat ConcatV2")
def _joined(op: Site, shape: Shape) -> list[Size]:
    indices = range(op.name == "Concat", len(op.operands) - (op.name == "ConcatV2"))
    axis = op.attribute("axis") if op.name == "Pack" else sure(op.axis(-(op.name == "ConcatV2"), len(shape)))
    axis = normalize_axis(axis, len(shape))
    elements, parts = list[Size](), []
    for index in indices:
        part = _positions(op, index, len(elements))
        parts.append(
            part.reshaped((*part.shape[:axis], 1, *part.shape[axis:])) if op.name == "Pack" else part
        )
        elements += op.integers(index)
    return [elements[position] for position in concatenate(parts, axis).values]


def _along(tensor: Tensor, axis: int, indices: Sequence[int]) -> Tensor:
    axis = normalize_axis(axis, tensor.rank)
    require(all(0 <= index < tensor.shape[axis] for index in indices))
    return tensor.pick([indices if at == axis else range(size) for at, size in enumerate(tensor.shape)])


@element_rule("Unpack")
def _unpack(op: Site, shape: Shape) -> list[Size]:
    axis = normalize_axis(op.attribute("axis"), len(shape) + 1)
    return _moved(
        op, 0, lambda tensor: tensor.transposed([axis, *[at for at in range(tensor.rank) if at != axis]])
    )


@element_rule("Split SplitV")
def _split(op: Site, shape: Shape) -> Sizes | None:
    """Only the parts of a vector lie one after the other."""
    return op.operands[op.name == "Split"].elements if len(shape) == 1 else None


@element_rule("Gather GatherV2")
def _gather(op: Site, shape: Shape) -> list[Size]:
    require(not op.attribute("batch_dims", 0))
    axis = 0 if op.name == "Gather" else sure(op.axis(2, len(op.shape(0))))
    return _moved(op, 0, lambda tensor: _along(tensor, axis, sure(op.constants(1))))


@element_rule("Slice StridedSlice")
def _slice(op: Site, shape: Shape) -> list[Size]:
    sizes, bounds = _static_shape(op, 0), [sure(op.constants(at)) for at in range(1, len(op.operands))]
    index = slice_index(sizes, *bounds) if op.name == "Slice" else strided_index(op.op, sizes, *bounds)
    cuts = [cut for cut in index if cut is not None]
    ranges = [
        range(size)[cut] if isinstance(cut, slice) else [cut] for size, cut in zip(sizes, cuts, strict=True)
    ]
    return _moved(op, 0, lambda tensor: tensor.pick(ranges))


@element_rule("ReverseV2")
def _reverse(op: Site, shape: Shape) -> list[Size]:
    axes = distinct_axes(sure(op.constants(1)), len(shape))
    ranges = [range(size)[:: -1 if axis in axes else 1] for axis, size in enumerate(shape)]
    return _moved(op, 0, lambda tensor: tensor.pick(ranges))


@element_rule("Transpose")
def _transpose(op: Site, shape: Shape) -> list[Size]:
    return _moved(op, 0, lambda tensor: tensor.transposed(sure(op.constants(1))))


@element_rule("Tile")
def _tile(op: Site, shape: Shape) -> list[Size]:
    require(0 not in shape)
    ranges = [
        [index % own for index in range(size)] for own, size in zip(_static_shape(op, 0), shape, strict=True)
    ]
    return _moved(op, 0, lambda tensor: tensor.pick(ranges))


@element_rule("InvertPermutation")
def _invert_permutation(op: Site, shape: Shape) -> list[int]:
    order = sure(op.constants(0))
    require(sorted(order) == [*range(len(order))])
    return [*map(order.index, range(len(order)))]


@element_rule("DynamicStitch")
def _stitch(op: Site, shape: Shape) -> list[Size]:
    count, placed = len(op.operands) // 2, dict[int, Size]()
    for index in range(count if len(shape) == 1 else 0):
        placed.update(zip(sure(op.constants(index)), op.integers(count + index), strict=False))
    return [placed.get(position, UNKNOWN) for position in range(math.prod(shape))]


def _if_known(combine: Callable[[int, int], int]) -> Callable[[Size, Size], Size]:
    return lambda a, b: combine(a, b) if isinstance(a, int) and isinstance(b, int) else UNKNOWN


def _comparison(compare: Callable[[int, int], bool]) -> Callable[[Size, Size], Size]:
    def compared(a: Size, b: Size) -> Size:
        if isinstance(a, AxisSize) and a == b:
            return compare(0, 0)
        return _if_known(compare)(a, b)

    return compared


def _truncated_quotient(a: Size, b: Size) -> Size:
    if isinstance(a, int) and isinstance(b, int):
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return a // b


_ARITHMETIC: dict[str, Callable[[Size, Size], Size]] = {
    "Add": operator.add,
    "AddV2": operator.add,
    "Div": _truncated_quotient,
    "Equal": _comparison(operator.eq),
    "FloorDiv": operator.floordiv,
    "FloorMod": operator.mod,
    "Greater": _comparison(operator.gt),
    "GreaterEqual": _comparison(operator.ge),
    "Less": _comparison(operator.lt),
    "LessEqual": _comparison(operator.le),
    "LogicalAnd": operator.mul,
    "LogicalOr": _if_known(max),
    "Maximum": lambda a, b: a if a == b else _if_known(max)(a, b),
    "Minimum": lambda a, b: a if a == b else _if_known(min)(a, b),
    "Mul": operator.mul,
    "NotEqual": _comparison(operator.ne),
    "Sub": operator.sub,
    "TruncateDiv": _truncated_quotient,
}
_REDUCTIONS = {
    "All": "LogicalAnd",
    "Any": "LogicalOr",
    "Max": "Maximum",
    "Min": "Minimum",
    "Prod": "Mul",
    "Sum": "Add",
}


@element_rule(*_ARITHMETIC)
def _arithmetic(op: Site, shape: Shape) -> list[Size]:
    require(any(operand.elements for operand in op.operands))
    first, second = _spread(op, 0, shape), _spread(op, 1, shape)
    require(not op.name.endswith(("Div", "Mod")) or 0 not in second)
    return [*map(_ARITHMETIC[op.name], first, second)]


@element_rule("Neg LogicalNot")
def _negation(op: Site, shape: Shape) -> list[Size]:
    return [int(op.name == "LogicalNot") - number for number in sure(op.operands[0].elements)]


@element_rule(*_REDUCTIONS)
def _reduce_all(op: Site, shape: Shape) -> Sizes:
    elements = sure(op.operands[0].elements)
    require(math.prod(shape) == 1 and (elements or op.name in ("Prod", "Sum")))
    return (reduce(_ARITHMETIC[_REDUCTIONS[op.name]], elements) if elements else int(op.name == "Prod"),)


@element_rule("Select SelectV2")
def _select(op: Site, shape: Shape) -> list[Size]:
    require(op.name == "SelectV2" or _static_shape(op, 0) in ((), tuple(shape)))
    return [
        (chosen if condition else other) if isinstance(condition, int) else either_size(chosen, other)
        for condition, chosen, other in zip(*[_spread(op, index, shape) for index in range(3)], strict=True)
    ]
