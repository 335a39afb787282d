"""Ops that make a tensor of some shape, or rearrange all elements of one."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.ir.core import Value
from tfcall_opt.ir.types import I64
from tfcall_opt.lowering.stablehlo.formulas import Dim, ceiling, maximum, product, quotient
from tfcall_opt.lowering.stablehlo.measures import is_complete
from tfcall_opt.lowering.stablehlo.operators import Hlo, are_fixed, lower
from tfcall_opt.lowering.stablehlo.rules.elementwise import conjugate
from tfcall_opt.rewrite.expressions import CannotError, need

DEPENDS_ON_DATA = "the size of its result depends on data"


@lower(
    """Where Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2 ListDiff DynamicPartition NonMaxSuppression
    NonMaxSuppressionV2 NonMaxSuppressionV3 CTCGreedyDecoder
    CTCBeamSearchDecoder DenseToDenseSetOperation"""
)
def data_dependent(hlo: Hlo, *operands: Value) -> Value:
    raise CannotError(DEPENDS_ON_DATA)


def _stated(hlo: Hlo, shape: Value) -> list[Dim | None]:
    """The result's shape, by an operand that holds it, or else by the result's type."""
    elements, static = hlo.measures.elements(shape), hlo.type.shape
    stated = [*elements.flat] if elements is not None else [*need(static, DEPENDS_ON_DATA)]
    if static is None or len(static) != len(stated):
        return stated
    return [size if dim is None else dim for dim, size in zip(stated, static, strict=True)]


def result_dims(hlo: Hlo, shape: Value) -> list[Dim]:
    return [need(dim, DEPENDS_ON_DATA) for dim in _stated(hlo, shape)]


@lower("Shape")
def shape(hlo: Hlo, x: Value) -> Value:
    return hlo.vector(hlo.shape(x), hlo.element)


@lower("BroadcastArgs")
def common_shape(hlo: Hlo, *shapes: Value) -> Value:
    return hlo.vector(hlo.common(*[tuple(hlo.dims(each, "shape")) for each in shapes]), hlo.element)


@lower("Reshape")
def reshape(hlo: Hlo, x: Value, shape: Value) -> Value:
    """One size may depend on data, since the count of elements tells it as it does a -1."""
    stated, factors = _stated(hlo, shape), [*hlo.shape(x)]
    given = [dim for dim in stated if dim is not None and dim != -1]
    need(len(stated) - len(given) < 2, DEPENDS_ON_DATA)
    if len(given) == len(stated):
        return hlo.reshape(x, given)
    others = []
    for dim in given:
        if dim in factors:
            factors.remove(dim)
        else:
            others.append(dim)
    need(0 not in others, "it asks for the size that goes with a size of zero")
    rest = quotient(product(factors), product(others))
    return hlo.reshape(x, [rest if dim is None or dim == -1 else dim for dim in stated])


@lower("ExpandDims")
def expand(hlo: Hlo, x: Value, axis: Value) -> Value:
    dims = hlo.shape(x)
    at = hlo.axis(hlo.dim(axis, "axis"), len(dims) + 1)
    return hlo.reshape(x, [*dims[:at], 1, *dims[at:]])


@lower("Squeeze")
def squeeze(hlo: Hlo, x: Value, *, squeeze_dims: Sequence[int]) -> Value:
    dims = hlo.shape(x)
    axes = [hlo.axis(axis, len(dims)) for axis in squeeze_dims]
    if not axes:
        axes = [axis for axis, dim in enumerate(dims) if dim == 1]
        is_sure = are_fixed(dims) or len(hlo.type.shape or ()) == len(dims) - len(axes) > 0
        need(is_sure, "the rank of its result depends on which open sizes are 1")
    return hlo.reshape(x, [dim for axis, dim in enumerate(dims) if axis not in axes])


@lower("Transpose ConjugateTranspose")
def transpose(hlo: Hlo, x: Value, order: Value) -> Value:
    moved = hlo.transpose(x, [hlo.axis(axis, hlo.rank(x)) for axis in hlo.dims(order, "permutation")])
    return moved if hlo.source.name == "tf.Transpose" else conjugate(hlo, moved)


@lower("BroadcastTo")
def broadcast(hlo: Hlo, x: Value, shape: Value) -> Value:
    return hlo.broadcast(x, result_dims(hlo, shape))


@lower("Fill")
def fill(hlo: Hlo, shape: Value, x: Value) -> Value:
    return hlo.broadcast(hlo.reshape(x, ()), result_dims(hlo, shape))


@lower("Empty")
def empty(hlo: Hlo, shape: Value) -> Value:
    return hlo.filled(result_dims(hlo, shape), 0, hlo.element)


@lower("Tile")
def tile(hlo: Hlo, x: Value, multiples: Value) -> Value:
    dims, counts = hlo.shape(x), hlo.dims(multiples, "count of copies")
    need(len(dims) == len(counts), "it needs a count for each axis")
    spread: list[Dim] = []
    axes = []
    for dim, count in zip(dims, counts, strict=True):
        spread += [dim * count] if 1 in (dim, count) else [count, dim]
        axes.append(len(spread) - 1)
    return hlo.reshape(hlo.broadcast(x, spread, axes), [dim * n for dim, n in zip(dims, counts, strict=True)])


@lower("ConcatV2")
def concatenate(hlo: Hlo, *operands: Value) -> Value:
    *parts, axis = operands
    return hlo.concatenate(parts, hlo.axis(hlo.dim(axis, "axis"), hlo.rank(parts[0])))


@lower("ReverseV2")
def reverse(hlo: Hlo, x: Value, axes: Value) -> Value:
    return hlo.reverse(x, [hlo.axis(axis, hlo.rank(x)) for axis in hlo.dims(axes, "axis")])


@lower("PadV2")
def pad(hlo: Hlo, x: Value, paddings: Value, filler: Value) -> Value:
    edges = hlo.dims(paddings, "padding")
    need(len(edges) == 2 * hlo.rank(x), "it needs two paddings for each axis")
    return hlo.pad(x, filler, dict(enumerate(zip(edges[::2], edges[1::2], strict=True))))


def _whole_number(hlo: Hlo, x: Value) -> Dim:
    """Also of a float."""
    if (array := x.constant()) is not None and array.size == 1 and float(array.item()).is_integer():
        return int(array.item())
    elements = hlo.measures.elements(x)
    need(is_complete(elements) and x.type.shape == (), DEPENDS_ON_DATA)
    return hlo.dim(x, "limit")


@lower("Range")
def evenly(hlo: Hlo, start: Value, limit: Value, delta: Value) -> Value:
    """Its length may be fixed even if its ends are not."""
    if hlo.type.shape and (fixed := hlo.type.shape[0]) is not None:
        count: Dim = fixed
    else:
        first, last, step = (_whole_number(hlo, x) for x in (start, limit, delta))
        need(step != 0, "its step is zero")
        count = maximum(
            ceiling(last - first, step)
            if isinstance(step, int) and step > 0
            else -quotient(first - last, step),
            0,
        )
    is_index = hlo.type.dtype.kind == "i"
    positions = (
        hlo.iota([count], 0, hlo.element) if is_index else hlo.cast(hlo.iota([count], 0, I64), hlo.element)
    )
    steps = positions if delta.constant() == 1 else hlo.multiply(positions, delta)
    return steps if start.constant() == 0 else hlo.add(steps, start)
