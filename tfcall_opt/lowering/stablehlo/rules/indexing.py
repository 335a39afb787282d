"""Gathers and scatters. Where TensorFlow fails on an index, a gather clamps it and a scatter skips it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy

from tfcall_opt.ir.core import Value
from tfcall_opt.ir.types import I1, FloatType, element_of
from tfcall_opt.lowering.stablehlo.formulas import Dim, minimum
from tfcall_opt.lowering.stablehlo.operators import Hlo, are_fixed, lower
from tfcall_opt.rewrite.expressions import CannotError, need

_COMBINERS = {
    "Add": "add",
    "Sum": "add",
    "Prod": "multiply",
    "Min": "minimum",
    "Max": "maximum",
    "Update": "",
}


def gather(hlo: Hlo, x: Value, indices: Value, sizes: Sequence[Dim], numbers: Mapping[str, Any]) -> Value:
    """`numbers` has the fields of a `#stablehlo.gather`."""
    gone = [*numbers.get("collapsed_slice_dims", ()), *numbers.get("operand_batching_dims", ())]
    offsets, places = (
        [size for axis, size in enumerate(sizes) if axis not in gone],
        numbers.get("offset_dims", ()),
    )
    dims = [dim for axis, dim in enumerate(hlo.shape(indices)) if axis != numbers.get("index_vector_dim", 0)]
    need(len(offsets) == len(places), "its dimension numbers do not fit its operand")
    for axis, size in zip(places, offsets, strict=True):
        dims.insert(axis, size)
    if are_fixed(sizes):
        return hlo.made("gather", dims, x, indices, dimension_numbers=numbers, slice_sizes=[*sizes])
    return hlo.made("dynamic_gather", dims, x, indices, hlo.vector(sizes), dimension_numbers=numbers)


def _one_of(dim: Dim) -> Dim:
    """Not even an empty gather may slice more than there is."""
    return minimum(dim, 1)


def take(hlo: Hlo, x: Value, indices: Value, axis: int, batch: int = 0) -> Value:
    dims, outer = hlo.shape(x), hlo.shape(indices)
    known = hlo.measures.elements(indices) if not outer else None
    if known is not None and (index := known.item()) is not None:
        return hlo.reshape(hlo.slice(x, {axis: (index, index + 1)}), [*dims[:axis], *dims[axis + 1 :]])
    need(batch <= min(axis, len(outer)), "its batch does not come before its axis")
    for pair in zip(dims[:batch], outer, strict=False):
        hlo.same(*pair)
    after = axis + len(outer) - batch
    numbers = {
        "offset_dims": [*range(batch, axis), *range(after, after + len(dims) - axis - 1)],
        "collapsed_slice_dims": [axis],
        "operand_batching_dims": [*range(batch)],
        "start_indices_batching_dims": [*range(batch)],
        "start_index_map": [axis],
        "index_vector_dim": len(outer),
    }
    sizes = [_one_of(dim) if at < batch or at == axis else dim for at, dim in enumerate(dims)]
    return gather(hlo, x, hlo.reshape(indices, [*outer, 1]), sizes, numbers)


@lower("GatherV2")
def along_axis(hlo: Hlo, x: Value, indices: Value, axis: Value, *, batch_dims: int) -> Value:
    batch = batch_dims + hlo.rank(indices) * (batch_dims < 0)
    return take(hlo, x, indices, hlo.axis(hlo.dim(axis, "axis"), hlo.rank(x)), batch)


@lower("GatherNd")
def at_coordinates(hlo: Hlo, x: Value, indices: Value, *, bad_indices_policy: str = "") -> Value:
    dims = hlo.shape(x)
    *outer, depth = hlo.shape(indices) or (-1,)
    if not isinstance(depth, int) or not 0 <= depth <= len(dims):
        raise CannotError("the length of an index is not fixed, or does not fit its operand")
    if not depth:
        return hlo.broadcast(x, [*outer, *dims])
    numbers = {
        "offset_dims": [*range(len(outer), len(outer) + len(dims) - depth)],
        "collapsed_slice_dims": [*range(depth)],
        "start_index_map": [*range(depth)],
        "index_vector_dim": len(outer),
    }
    found = gather(hlo, x, indices, [*map(_one_of, dims[:depth]), *dims[depth:]], numbers)
    if bad_indices_policy != "IGNORE":
        return found
    limits = hlo.vector(dims[:depth], element_of(indices.type))
    fits = hlo.elementwise("and", hlo.compare("GE", indices, 0), hlo.compare("LT", indices, limits))
    return hlo.select(
        hlo.broadcast(hlo.reduce("and", fits, [len(outer)]), hlo.shape(found), range(len(outer))), found, 0
    )


def scatter(hlo: Hlo, x: Value, indices: Value, updates: Value, combiner: str) -> Value:
    """At the coordinates along the last axis of `indices`. Without a combiner, updates replace."""
    (dims, element), outer = hlo.form(x), hlo.shape(indices)[:-1]
    depth = len(outer) + len(dims) - hlo.rank(updates)
    need(hlo.rank(indices) > 0 and 0 <= depth <= len(dims), "its updates do not fit its indices")
    indices = hlo.reshape(indices, [*outer, hlo.same(hlo.shape(indices)[-1], depth)])
    if combiner:
        logical = {"add": "or", "maximum": "or", "minimum": "and"} if element is I1 else {}
        region = hlo.combiner(logical.get(combiner, combiner), element)
    else:
        region = hlo.body(((), element), ((), element))
        region.give(region.arguments[1])
    numbers = {
        "update_window_dims": [*range(len(outer), hlo.rank(updates))],
        "inserted_window_dims": [*range(depth)],
        "scatter_dims_to_operand_dims": [*range(depth)],
        "index_vector_dim": len(outer),
    }
    return hlo.made("scatter", dims, x, indices, updates, regions=[region], scatter_dimension_numbers=numbers)


@lower("TensorScatterUpdate TensorScatterAdd TensorScatterMin TensorScatterMax")
def scatter_into(hlo: Hlo, x: Value, indices: Value, updates: Value) -> Value:
    """Indices of rank one are each a row's number."""
    if hlo.rank(indices) == 1:
        indices = hlo.reshape(indices, [*hlo.shape(indices), 1])
    return scatter(hlo, x, indices, updates, _COMBINERS[hlo.source.name.removeprefix("tf.TensorScatter")])


@lower("UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMin UnsortedSegmentMax")
def segments(hlo: Hlo, x: Value, ids: Value, count: Value) -> Value:
    """An empty segment's maximum is the lowest finite number."""
    combiner, element = _COMBINERS[hlo.source.name.removeprefix("tf.UnsortedSegment")], hlo.form(x)[1]
    start = hlo.neutral(combiner, element)
    if combiner in ("maximum", "minimum") and isinstance(element, FloatType):
        largest = numpy.nextafter(element.dtype.type(numpy.inf), element.dtype.type(0))
        start = hlo.number(-largest if combiner == "maximum" else largest, element)
    first = hlo.broadcast(start, [hlo.dim(count, "count of segments"), *hlo.shape(x)[hlo.rank(ids) :]])
    return scatter(hlo, first, hlo.reshape(ids, [*hlo.shape(ids), 1]), x, combiner)
