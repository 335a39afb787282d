"""Slices. Where one starts may depend on data, but not its size."""

from __future__ import annotations

from itertools import accumulate

from tfcall_opt.dialects.tf.geometry import Cut, NotEvaluableError, strided_cuts
from tfcall_opt.ir.core import Value
from tfcall_opt.lowering.stablehlo.formulas import Dim, clamped, is_less, maximum, quotient
from tfcall_opt.lowering.stablehlo.operators import Hlo, lower
from tfcall_opt.lowering.stablehlo.rules.shapes import DEPENDS_ON_DATA
from tfcall_opt.rewrite.expressions import CannotError, need


def places(hlo: Hlo, vector: Value) -> list[Dim | Value]:
    """Its elements, with a scalar for each that depends on data."""
    need(hlo.rank(vector) == 1, "its indices are not a vector")
    return [
        hlo.reshape(hlo.slice(vector, {0: (at, at + 1)}), ()) if dim is None else dim
        for at, dim in enumerate(hlo.entries(vector, "count of indices"))
    ]


@lower("Slice")
def sized(hlo: Hlo, x: Value, begin: Value, size: Value) -> Value:
    own, starts, stated = hlo.shape(x), places(hlo, begin), hlo.entries(size, "size")
    need(len(own) == len(starts) == len(stated), "it needs a start and a size for each axis")
    dims: list[Dim] = []
    for full, start, dim, static in zip(
        own, starts, stated, hlo.type.shape or [None] * len(own), strict=True
    ):
        if dim == -1:
            dim = None if isinstance(start, Value) else full - start
        dims.append(need(static if dim is None else dim, DEPENDS_ON_DATA))
    known = [start for start in starts if not isinstance(start, Value)]
    if len(known) < len(starts):
        return hlo.window(x, starts, dims)
    return hlo.slice(x, {axis: (start, start + dims[axis]) for axis, start in enumerate(known)})


def _from_front(position: Dim, size: Dim) -> Dim:
    return position + is_less(position, 0) * size


def _range(cut: Cut, begin: Dim | Value, end: Dim | Value, step: int, size: Dim) -> tuple[Dim, Dim]:
    """For a step below zero, along the reversed axis."""

    def place(position: Dim | Value) -> Dim:
        if isinstance(position, Value):
            raise CannotError(DEPENDS_ON_DATA)
        counted = _from_front(position, size)
        return clamped(counted if step > 0 else size - 1 - counted, 0, size)

    start = 0 if cut.ignores_begin else place(begin)
    return start, size if cut.ignores_end else maximum(place(end), start)


@lower("StridedSlice")
def strided(hlo: Hlo, x: Value, begin: Value, end: Value, strides: Value) -> Value:
    own, steps = hlo.shape(x), hlo.integers(strides, "stride")
    begins, ends = places(hlo, begin), places(hlo, end)
    need(len(begins) == len(ends) == len(steps) and 0 not in steps, "its begin, end and strides do not fit")
    try:
        cuts = strided_cuts(hlo.source, len(own), len(steps))
    except NotEvaluableError:
        raise CannotError("its masks do not fit its operand") from None
    ranges, step_of, picked = {}, {}, {}
    for axis, cut in enumerate([cut for cut in cuts if cut.kind != "new"]):
        at, size = cut.position, own[axis]
        if cut.kind == "range":
            ranges[axis], step_of[axis] = _range(cut, begins[at], ends[at], steps[at], size), steps[at]
        elif cut.kind == "element":
            index = begins[at]
            need(steps[at] > 0 and not (cut.ignores_begin and index != 0), "its masks contradict each other")
            if isinstance(index, Value):
                picked[axis] = hlo.select(hlo.compare("LT", index, 0), hlo.add(index, size), index)
            else:
                ranges[axis] = (start := _from_front(index, size), start + 1)
    x = hlo.reverse(x, [axis for axis, step in step_of.items() if step < 0])
    x = hlo.slice(x, ranges, {axis: abs(step) for axis, step in step_of.items()})
    dims = [1 if axis in picked else dim for axis, dim in enumerate(hlo.shape(x))]
    if picked:
        x = hlo.window(x, [picked.get(axis, 0) for axis in range(len(dims))], dims)
    sizes = iter(dims)
    spelled = [(cut.kind, 1 if cut.kind == "new" else next(sizes)) for cut in cuts]
    return hlo.reshape(x, [dim for kind, dim in spelled if kind != "element"])


def _pieces(hlo: Hlo, x: Value, axis: int, sizes: list[Dim]) -> list[Value]:
    stops = [*accumulate(sizes)]
    return [hlo.slice(x, {axis: (stop - size, stop)}) for size, stop in zip(sizes, stops, strict=True)]


@lower("Split")
def split(hlo: Hlo, axis: Value, x: Value) -> list[Value]:
    at, count = hlo.axis(hlo.dim(axis, "axis"), hlo.rank(x)), len(hlo.source.results)
    size = quotient(hlo.shape(x)[at], count)
    hlo.same(hlo.shape(x)[at], size * count)
    return _pieces(hlo, x, at, [size] * count)


@lower("SplitV")
def split_unevenly(hlo: Hlo, x: Value, sizes: Value, axis: Value) -> list[Value]:
    at, stated = hlo.axis(hlo.dim(axis, "axis"), hlo.rank(x)), hlo.dims(sizes, "size of a piece")
    rest = hlo.shape(x)[at] - sum([size for size in stated if size != -1], 0)
    return _pieces(hlo, x, at, [rest if size == -1 else size for size in stated])
