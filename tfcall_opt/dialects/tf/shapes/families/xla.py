"""The ops that each stand for one instruction of XLA."""

from __future__ import annotations

import operator
from collections.abc import Callable, Container, Sequence
from typing import TypeVar

from tfcall_opt.dialects.tf.shapes.signatures import signatures
from tfcall_opt.dialects.tf.shapes.site import Learned, Site, UnsureError, rule, sure, unknown_sizes
from tfcall_opt.dialects.tf.shapes.sizes import (
    UNKNOWN,
    Size,
    Sizes,
    axis_in,
    equal_shape,
    expect,
    from_shape,
    replaced,
    spell,
)
from tfcall_opt.dialects.tf.xla_messages import DOT, GATHER, convolution_labels, dimension_numbers
from tfcall_opt.ir.core import Operation

T = TypeVar("T")
R = TypeVar("R")
# The attribute that states the shape of each result.
_STATED = {
    **dict.fromkeys(("XlaCustomCall", "XlaRecv", "XlaRecvFromHost"), "shape"),
    "XlaCallModule": "Sout",
    "XlaCustomCallV2": "result_shapes",
    "XlaHostCompute": "shapes",
    "XlaSpmdShardToFullShape": "full_shape",
}

signatures(
    {
        "[...] -> [...]": """XlaAllReduce XlaClusterOutput XlaReducePrecision XlaScatter XlaSelectAndScatter
            XlaSetBound XlaSort""",
        "[...] [...] -> [...] [...]": "XlaKeyValueSort",
        "* [...] -> [...] [@2]": "XlaRngBitGenerator",
        "-> []": "XlaReplicaId",
    }
)


def _decoded(op: Site, decode: Callable[[Operation, T], R], how: T) -> R:
    try:
        return decode(op.op, how)
    except ValueError:
        raise UnsureError from None


def _without(shape: Sizes, axes: Container[int]) -> Sizes:
    return tuple([size for axis, size in enumerate(shape) if axis not in axes])


@rule(*_STATED)
def _stated(op: Site) -> list[Learned]:
    stated = op.attribute(_STATED[op.name])
    return [*map(from_shape, stated if isinstance(stated, list) else [stated])]


@rule("XlaOptimizationBarrier XlaVariadicSort")
def _each_like_its_operand(op: Site) -> list[Learned]:
    return [*op.shapes]


@rule("XlaSetDynamicDimensionSize")
def _open_axis(op: Site) -> Learned:
    shape, axis = op.shape(0), op.integer(1)
    if not isinstance(axis, int):
        return unknown_sizes(len(shape))
    expect(0 <= axis < len(shape), f"has axis {axis}, which is out of range for rank {len(shape)}")
    return replaced(shape, axis, UNKNOWN)


@rule("XlaBroadcastHelper")
def _aligned(op: Site) -> list[Learned]:
    """The operand of the lower rank gets axes of size one."""
    first, second, axes = op.shape(0), op.shape(1), sure(op.constants(2))
    low, high = (first, second) if len(first) < len(second) else (second, first)
    if not axes:
        expect(len(low) in (0, len(high)), f"needs axes to align {spell(first)} with {spell(second)}")
        return [first, second]
    fits = len({*axes}) == len(axes) == len(low) and all(0 <= axis < len(high) for axis in axes)
    expect(fits, f"cannot put the axes of {spell(low)} at {axes} of {spell(high)}")
    sizes = dict(zip(axes, low, strict=True))
    raised = tuple([sizes.get(axis, 1) for axis in range(len(high))])
    return [raised, second] if len(first) < len(second) else [first, raised]


@rule("XlaDot XlaDotV2")
def _dot(op: Site) -> Learned:
    shapes, axes = (op.shape(0), op.shape(1)), [*_decoded(op, dimension_numbers, DOT).values()]
    picked = [
        tuple([shape[axis_in(axis, len(shape))] for axis in each])
        for shape, each in zip(shapes * 2, axes, strict=True)
    ]
    equal_shape(*picked[:2])
    free = [_without(shape, axes[side] + axes[side + 2]) for side, shape in enumerate(shapes)]
    return sure(equal_shape(*picked[2:])) + free[0] + free[1]


def _spread(size: Size, step: Size) -> Size:
    """With `step - 1` holes between each two elements."""
    if step == 1 or size == 0:
        return size
    return (size - 1) * step + 1 if isinstance(size, int) else UNKNOWN


def _windows(op: Site, sizes: Sequence[Size], window: Sequence[Size], *operands: int) -> Sizes:
    """The operands are the strides, the dilations of the input and of the window, and the padding."""
    *steps, padding = operands
    edges, counts = op.integers(padding, 2 * len(sizes)), list[Size]()
    columns = [op.integers(index, len(sizes)) for index in steps]
    for size, span, extra, stride, inner, outer in zip(
        sizes, window, map(operator.add, edges[::2], edges[1::2]), *columns, strict=True
    ):
        room = _spread(size, inner) + extra - _spread(span, outer)
        is_known = isinstance(room, int) and isinstance(stride, int) and stride > 0
        count = room // stride + 1 if is_known else UNKNOWN
        counts.append(max(count, 0) if isinstance(count, int) else count)
    return tuple(counts)


@rule("XlaReduceWindow")
def _reduce_window(op: Site) -> Learned:
    shape = op.shape(0)
    return _windows(op, shape, op.integers(2, len(shape)), 3, 4, 5, 6)


@rule("XlaConv XlaConvV2")
def _convolution(op: Site) -> Learned:
    rank = len(op.shape(0))
    *layouts, result = _decoded(op, convolution_labels, rank)
    image, filter = (dict(zip(labels, op.shape(at, rank), strict=True)) for at, labels in enumerate(layouts))
    space = [*map(str, range(rank - 2))]
    counts = _windows(op, [image[name] for name in space], [filter[name] for name in space], 2, 4, 5, 3)
    batch = image["b"] // max(op.attribute("batch_group_count", 1), 1)
    sizes = {"b": batch, "f": filter["o"], **dict(zip(space, counts, strict=True))}
    return tuple([sizes[label] for label in result])


@rule("XlaGather")
def _gather(op: Site) -> Learned:
    numbers = _decoded(op, dimension_numbers, GATHER)
    offsets = numbers["offset_dims"]
    batch = _without(op.shape(1), [numbers["index_vector_dim"]])
    slices = _without(op.integers(2), numbers["collapsed_slice_dims"] + numbers["operand_batching_dims"])
    if len(slices) != len(offsets):
        return None
    shape = [*batch]
    for axis, size in zip(offsets, slices, strict=True):
        shape.insert(min(axis, len(shape)), size)
    return tuple(shape)


@rule("XlaPad")
def _pad(op: Site) -> Learned:
    shape = op.shape(0)
    paddings = [op.integers(index, len(shape)) for index in (2, 3, 4)]
    return tuple(
        [
            _spread(size, holes + 1) + (low + high)
            for size, low, high, holes in zip(shape, *paddings, strict=True)
        ]
    )


@rule("XlaReduce XlaVariadicReduce XlaVariadicReduceV2")
def _reduce(op: Site) -> list[Learned]:
    shape = sure(equal_shape(*op.shapes[: len(op.op.results)]))
    axes = [axis_in(axis, len(shape)) for axis in op.attribute("dimensions_to_reduce")]
    return op.each_result(_without(shape, axes))
