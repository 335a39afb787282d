"""The Xla ops, which each stand for one op of StableHLO."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from tfcall_opt.dialects.hlo.stablehlo.kinds import PRECISIONS
from tfcall_opt.dialects.tf.xla_messages import (
    DOT,
    GATHER,
    SCATTER,
    convolution_labels,
    dimension_numbers,
    message_fields,
)
from tfcall_opt.ir.core import Value
from tfcall_opt.ir.types import Type, element_of
from tfcall_opt.lowering.stablehlo.formulas import Dim, maximum
from tfcall_opt.lowering.stablehlo.operators import Hlo, lower
from tfcall_opt.lowering.stablehlo.rules.bodies import Body, named_blocks, needing
from tfcall_opt.lowering.stablehlo.rules.indexing import gather
from tfcall_opt.lowering.stablehlo.rules.reductions import sort
from tfcall_opt.lowering.stablehlo.rules.slices import places
from tfcall_opt.lowering.stablehlo.rules.windows import count_of
from tfcall_opt.rewrite.expressions import CannotError, need

T = TypeVar("T")


def _decoded(read: Callable[..., T], hlo: Hlo, which: object) -> T:
    try:
        return read(hlo.source, which)
    except ValueError as error:
        raise CannotError(str(error)) from None


def _precision(hlo: Hlo) -> list[str] | None:
    levels, names = _decoded(message_fields, hlo, "precision_config").get(1, []), [*PRECISIONS]
    need(max(levels, default=0) < len(names), "StableHLO has not got its precision")
    return [names[level] for level in levels] or None


def _computation(hlo: Hlo, name: str, elements: Sequence[Type]) -> Hlo:
    """The function that an attribute names, as a region on scalars that uses nothing from outside."""
    [source], inner = named_blocks(hlo, name), hlo.body(*[((), element) for element in elements])
    need(len(source.arguments) == len(elements), f"its {name} does not fit its operands")
    body = Body(inner, source, inner.arguments)
    if body.leftovers:
        raise needing(body.leftovers, "")
    body.isolate()
    return inner


def _elements(values: Sequence[Value]) -> list[Type]:
    return [element_of(x.type) for x in values]


def _pairs(hlo: Hlo, padding: Value) -> list[tuple[int, int]]:
    edges = hlo.integers(padding, "padding")
    need(not len(edges) % 2, "its paddings are not pairs")
    return [*zip(edges[::2], edges[1::2], strict=True)]


def _counts(
    sizes: Sequence[Dim],
    window: Sequence[Dim],
    strides: Sequence[int],
    edges: Sequence[tuple[int, int]],
    spreads: Sequence[int],
    dilations: Sequence[int],
) -> list[Dim]:
    rows = sizes, window, strides, edges, spreads, dilations
    need(
        len({*map(len, rows)}) == 1 and min([*strides, *spreads, *dilations], default=1) > 0,
        "its window does not fit",
    )
    return [
        maximum(count_of(maximum((size - 1) * spread + 1, 0), (span - 1) * dilation + 1, stride, edge), 0)
        for size, span, stride, edge, spread, dilation in zip(*rows, strict=True)
    ]


@lower("XlaSharding XlaClusterOutput")
def unchanged(hlo: Hlo, x: Value) -> Value:
    return x


@lower("XlaOptimizationBarrier")
def barrier(hlo: Hlo, *values: Value) -> list[Value]:
    return hlo.several("optimization_barrier", [*map(hlo.form, values)], *values)


@lower("XlaReducePrecision")
def reduce_precision(hlo: Hlo, x: Value, *, exponent_bits: int, mantissa_bits: int) -> Value:
    return hlo.made(
        "reduce_precision", hlo.shape(x), x, exponent_bits=exponent_bits, mantissa_bits=mantissa_bits
    )


@lower("XlaBroadcastHelper")
def aligned(hlo: Hlo, x: Value, y: Value, axes: Value) -> list[Value]:
    """The one of the lower rank gets axes of size one."""
    stated, rank = hlo.integers(axes, "list of axes"), max(hlo.rank(x), hlo.rank(y))
    if not stated:
        return [x, y]
    low = y if hlo.rank(y) <= hlo.rank(x) else x
    need(len(stated) == hlo.rank(low) and stated == sorted({*stated}), "its axes do not fit its operands")
    sizes = dict(zip(stated, hlo.shape(low), strict=True))
    raised = hlo.reshape(low, [sizes.get(axis, 1) for axis in range(rank)])
    return [x, raised] if low is y else [raised, y]


@lower("XlaDot XlaDotV2")
def dot(hlo: Hlo, x: Value, y: Value) -> Value:
    x, y = (x, y) if element_of(x.type) is element_of(y.type) else (hlo.cast(z, hlo.element) for z in (x, y))
    return hlo.dot(
        x, y, _decoded(dimension_numbers, hlo, DOT), element=hlo.element, precision_config=_precision(hlo)
    )


@lower("XlaConv XlaConvV2")
def convolution(
    hlo: Hlo,
    x: Value,
    y: Value,
    strides: Value,
    padding: Value,
    spreads: Value,
    dilations: Value,
    groups: Value,
    *,
    batch_group_count: int = 1,
) -> Value:
    rank = hlo.rank(x)
    need(rank == hlo.rank(y), "its operands differ in rank")
    layouts = _decoded(convolution_labels, hlo, rank)
    image, kernel = (
        dict(zip(labels, hlo.shape(z), strict=True)) for labels, z in zip(layouts, (x, y), strict=False)
    )
    steps, inner, outer = (hlo.integers(each, "window") for each in (strides, spreads, dilations))
    names, edges = [*map(str, range(rank - 2))], _pairs(hlo, padding)
    counts = _counts(
        [image[name] for name in names], [kernel[name] for name in names], steps, edges, inner, outer
    )
    sizes = {
        "b": image["b"] // max(batch_group_count, 1),
        "f": kernel["o"],
        **dict(zip(names, counts, strict=True)),
    }
    x, y = (x, y) if element_of(x.type) is element_of(y.type) else (hlo.cast(z, hlo.element) for z in (x, y))
    return hlo.made(
        *("convolution", [sizes[label] for label in layouts[2]], x, y),
        element=hlo.element,
        dimension_numbers="[{}]x[{}]->[{}]".format(*map(", ".join, layouts)),
        window_strides=steps,
        padding=edges,
        lhs_dilation=inner,
        rhs_dilation=outer,
        feature_group_count=hlo.integers(groups, "count of groups")[0],
        batch_group_count=batch_group_count,
        precision_config=_precision(hlo),
    )


@lower("XlaPad")
def pad(hlo: Hlo, x: Value, filler: Value, *paddings: Value) -> Value:
    low, high, inner = (hlo.dims(each, "padding") for each in paddings)
    need(len(low) == len(high) == len(inner) == hlo.rank(x), "it needs paddings for each axis")
    return hlo.pad(x, filler, dict(enumerate(zip(low, high, strict=True))), dict(enumerate(inner)))


@lower("XlaDynamicSlice")
def read_window(hlo: Hlo, x: Value, starts: Value, sizes: Value) -> Value:
    return hlo.window(x, places(hlo, starts), hlo.dims(sizes, "size"))


@lower("XlaDynamicUpdateSlice")
def write_window(hlo: Hlo, x: Value, part: Value, starts: Value) -> Value:
    return hlo.update(x, part, places(hlo, starts))


@lower("XlaGather")
def gathered(hlo: Hlo, x: Value, indices: Value, sizes: Value) -> Value:
    return gather(hlo, x, indices, hlo.dims(sizes, "size"), _decoded(dimension_numbers, hlo, GATHER))


@lower("XlaScatter")
def scattered(hlo: Hlo, x: Value, indices: Value, updates: Value) -> Value:
    region, numbers = (
        _computation(hlo, "update_computation", _elements([x, x])),
        _decoded(dimension_numbers, hlo, SCATTER),
    )
    return hlo.made(
        "scatter", hlo.shape(x), x, indices, updates, regions=[region], scatter_dimension_numbers=numbers
    )


@lower("XlaReduce XlaVariadicReduce XlaVariadicReduceV2")
def reduction(hlo: Hlo, *operands: Value, dimensions_to_reduce: Sequence[int]) -> list[Value]:
    dims, elements = hlo.shape(operands[0]), _elements(operands[: len(operands) // 2])
    axes = sorted({hlo.axis(axis, len(dims)) for axis in dimensions_to_reduce})
    kept, region = (
        [dim for axis, dim in enumerate(dims) if axis not in axes],
        _computation(hlo, "reducer", elements * 2),
    )
    return hlo.several(
        "reduce", [(kept, each) for each in elements], *operands, regions=[region], dimensions=axes
    )


@lower("XlaReduceWindow")
def pooled(hlo: Hlo, x: Value, start: Value, *operands: Value) -> Value:
    window, strides, spreads, dilations = (hlo.integers(each, "window") for each in operands[:-1])
    edges = _pairs(hlo, operands[-1])
    return hlo.made(
        *("reduce_window", _counts(hlo.shape(x), window, strides, edges, spreads, dilations), x, start),
        regions=[_computation(hlo, "computation", _elements([x, x]))],
        window_dimensions=window,
        window_strides=strides,
        base_dilations=spreads,
        window_dilations=dilations,
        padding=edges,
    )


@lower("XlaSelectAndScatter")
def unpooled(
    hlo: Hlo, x: Value, window: Value, strides: Value, padding: Value, source: Value, start: Value
) -> Value:
    return hlo.made(
        *("select_and_scatter", hlo.shape(x), x, source, start),
        regions=[_computation(hlo, name, _elements([x, x])) for name in ("select", "scatter")],
        window_dimensions=hlo.integers(window, "window"),
        window_strides=hlo.integers(strides, "stride"),
        padding=_pairs(hlo, padding),
    )


@lower("XlaSort XlaKeyValueSort")
def ascending(hlo: Hlo, *operands: Value) -> list[Value]:
    return sort(hlo, operands, hlo.axis(-1, hlo.rank(operands[0])), "LT")


@lower("XlaVariadicSort")
def ordered(hlo: Hlo, *operands: Value, is_stable: bool) -> list[Value]:
    *values, axis = operands
    region = _computation(hlo, "comparator", [element for element in _elements(values) for _ in range(2)])
    at = hlo.axis(hlo.dim(axis, "axis"), hlo.rank(values[0]))
    return hlo.several(
        "sort", [*map(hlo.form, values)], *values, regions=[region], dimension=at, is_stable=is_stable
    )
