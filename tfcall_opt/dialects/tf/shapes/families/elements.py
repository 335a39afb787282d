"""The elements of small integer tensors, as far as they are known: the arithmetic of shapes."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.shapes.site import Site, element_rule, sure
from tfcall_opt.dialects.tf.shapes.sizes import UNKNOWN, Size, Sizes, broadcast, known, product
from tfcall_opt.dialects.tf.small_tensors import ARITHMETIC, MOVEMENT, Tensor, evaluate
from tfcall_opt.ir.types import I1, element_of

Shape = Sequence[int]


@element_rule(*ARITHMETIC, *MOVEMENT)
def _evaluated(op: Site, shape: Shape) -> list[Size]:
    require(any(operand.elements is not None for operand in op.operands))
    tensors = [Tensor(tuple(sure(known(sizes))), [*op.integers(at)]) for at, sizes in enumerate(op.shapes)]
    return [element for result in evaluate(op.op, tensors) for element in result.values]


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


@element_rule("BroadcastArgs")
def _broadcast_arguments(op: Site, shape: Shape) -> Sizes | None:
    return broadcast(op.integers(0), op.integers(1))


@element_rule("Split SplitV")
def _split(op: Site, shape: Shape) -> Sizes | None:
    """Only the parts of a vector lie one after the other."""
    return op.operands[op.name == "Split"].elements if len(shape) == 1 else None


@element_rule("DynamicStitch")
def _stitch(op: Site, shape: Shape) -> list[Size]:
    count, placed = len(op.operands) // 2, dict[int, Size]()
    for index in range(count if len(shape) == 1 else 0):
        placed.update(zip(sure(op.constants(index)), op.integers(count + index), strict=False))
    return [placed.get(position, UNKNOWN) for position in range(math.prod(shape))]
