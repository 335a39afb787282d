"""Slices, and writing into one."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from tfcall_opt.dialects.tf.geometry import Cut, NotEvaluableError, strided_cuts
from tfcall_opt.ir.core import Value
from tfcall_opt.lowering.onnx.extents import (
    Extent,
    combined,
    extents_of,
    index_vector,
    is_size,
    scalar,
    shape_of,
    size,
    sizes,
    vector,
)
from tfcall_opt.lowering.onnx.operators import END, Onnx, is_string, lower, made_by
from tfcall_opt.rewrite.expressions import CannotError, need, need_rank


class _Range(NamedTuple):
    start: Extent
    end: Extent
    axis: int
    step: Extent


def _sliced(onnx: Onnx, x: Value, ranges: list[_Range]) -> Value:
    ranges = [each for each in ranges if (each.start, each.end, each.step) != (0, END, 1)]
    if not ranges:
        return x
    starts, ends, axes, steps = zip(*ranges, strict=True)
    strides = None if set(steps) == {1} else vector(onnx, *steps)
    return onnx.Slice(x, vector(onnx, *starts), vector(onnx, *ends), [*axes], strides)


@lower("Slice")
def slice_by_size(onnx: Onnx, x: Value, begin: Value, lengths: Value) -> Value:
    if onnx.integers(lengths) is None and not made_by(lengths, "tf.Pack", "tf.ConcatV2"):
        starts, counts = index_vector(onnx, begin), index_vector(onnx, lengths)
        return onnx.Slice(x, starts, onnx.Where(onnx.Less(counts, 0), END, onnx.Add(starts, counts)))
    counts_by_axis = extents_of(onnx, lengths)
    ranges = []
    for axis, (start, count) in enumerate(
        zip(extents_of(onnx, begin, len(counts_by_axis)), counts_by_axis, strict=True)
    ):
        is_whole = count == -1 or (x.type.shape and (start, count) == (0, x.type.shape[axis]))
        end = END if is_whole else combined(onnx, "Add", start, count)
        if isinstance(count, Value) and not is_size(count, may_be_negative=False):
            end = onnx.Where(onnx.Less(count, 0), END, end)
        ranges.append(_Range(start, end, axis, 1))
    return _sliced(onnx, x, ranges)


def _cuts(onnx: Onnx, x: Value, count: int) -> list[tuple[Cut, int, int]]:
    """With its axes in the operand and the result, which after a gap of unknown length count from the end."""
    try:
        cuts = strided_cuts(onnx.source, count + 1 if x.type.shape is None else len(x.type.shape), count)
    except NotEvaluableError:
        raise CannotError("its masks do not fit its operand") from None
    used, made = (sum(cut.kind != kind for cut in cuts) for kind in ("new", "element"))
    placed, source, target = [], 0, 0
    for cut in cuts:
        placed.append((cut, source, target))
        if cut.kind == "whole" and x.type.shape is None and source >= 0:
            source, target = source - used, target - made
        source, target = source + (cut.kind != "new"), target + (cut.kind != "element")
    return placed


@lower("StridedSlice")
def strided_slice(onnx: Onnx, x: Value, begin: Value, end: Value, strides: Value) -> Value:
    lengths = [(operand.type.shape or (None,))[0] for operand in (begin, end, strides)]
    count = need(next((n for n in lengths if n is not None), None), "the length of its indices is not known")
    starts, ends, steps = (extents_of(onnx, operand, count) for operand in (begin, end, strides))
    cuts = _cuts(onnx, x, count)
    if (
        [cut.kind for cut, *_ in cuts] == ["element"]
        and (shape := made_by(x, "tf.Shape"))
        and isinstance(at := starts[cuts[0][0].position], int)
    ):
        return onnx.cast(scalar(onnx, size(onnx, shape.operands[0], at)), x)
    ranges = [
        _range(onnx, x, cut, _Range(starts[cut.position], ends[cut.position], axis, steps[cut.position]))
        for cut, axis, _ in cuts
        if cut.kind == "range"
    ]
    x = _sliced(onnx, x, ranges)
    elements = [(axis, starts[cut.position]) for cut, axis, _ in cuts if cut.kind == "element"]
    for axis, start in sorted(elements, key=lambda element: -abs(element[0])):
        x = onnx.Gather(x, scalar(onnx, start), axis=axis)
    return onnx.unsqueezed(x, [axis for cut, _, axis in cuts if cut.kind == "new"])


def _range(onnx: Onnx, x: Value, cut: Cut, given: _Range) -> _Range:
    start, end, axis, step = given

    def by_direction(forward: int, backward: int) -> Extent:
        if isinstance(step, int):
            return forward if step > 0 else backward
        return onnx.Where(onnx.Greater(step, 0), onnx.constant(forward, "int64"), backward)

    start = by_direction(0, -1) if cut.ignores_begin else start
    end = by_direction(END, -END) if cut.ignores_end else end
    if cut.ignores_begin or (isinstance(step, int) and step > 0) or (isinstance(start, int) and start >= -1):
        return _Range(start, end, axis, step)
    # Going backwards from before the first element gives nothing, but ONNX starts at that element.
    first = combined(onnx, "Add", start, size(onnx, x, axis))
    if isinstance(first, int) and isinstance(step, int):
        return _Range(start, end if first >= 0 else 0, axis, step)
    is_before = onnx.And(onnx.Less(vector(onnx, first), 0), onnx.Less(vector(onnx, step), 0))
    return _Range(start, onnx.Where(is_before, 0, vector(onnx, end)), axis, step)


def _clamped_starts(onnx: Onnx, x: Value, starts: Value, lengths: list[Extent]) -> list[Extent]:
    """XLA moves a window until it is inside."""
    room = [combined(onnx, "Sub", whole, part) for whole, part in zip(sizes(onnx, x), lengths, strict=True)]
    return [
        0 if start == 0 or last == 0 else combined(onnx, "Max", combined(onnx, "Min", start, last), 0)
        for start, last in zip(extents_of(onnx, starts, len(room)), room, strict=True)
    ]


@lower("XlaDynamicSlice")
def window(onnx: Onnx, x: Value, starts: Value, lengths: Value) -> Value:
    counts = extents_of(onnx, lengths, need_rank(x))
    corner = _clamped_starts(onnx, x, starts, counts)
    ends = [combined(onnx, "Add", start, count) for start, count in zip(corner, counts, strict=True)]
    return onnx.Slice(x, vector(onnx, *corner), vector(onnx, *ends))


@lower("XlaDynamicUpdateSlice")
def write_window(onnx: Onnx, x: Value, update: Value, starts: Value) -> Value:
    return _with_places(onnx, x, update, lambda places: window(onnx, places, starts, onnx.tf.Shape(update)))


@lower("TensorStridedSliceUpdate")
def write_slice(onnx: Onnx, x: Value, begin: Value, end: Value, strides: Value, update: Value) -> Value:
    return _with_places(onnx, x, update, lambda places: strided_slice(onnx, places, begin, end, strides))


@lower("StridedSliceGrad")
def slice_gradient(
    onnx: Onnx, shape: Value, begin: Value, end: Value, strides: Value, update: Value
) -> Value:
    return write_slice(
        onnx,
        onnx.tf.Fill(shape, onnx.like(b"" if is_string(update) else 0, update)),
        begin,
        end,
        strides,
        update,
    )


def _with_places(onnx: Onnx, x: Value, update: Value, pick: Callable[[Value], Value]) -> Value:
    """Numbers the elements of `x`, and writes to those whose numbers are picked."""
    picked = pick(onnx.numbered(x))
    values = onnx.Reshape(onnx.Expand(update, onnx.Shape(picked)), [-1])
    written = onnx.ScatterElements(onnx.Reshape(x, [-1]), onnx.Reshape(picked, [-1]), values)
    return onnx.Reshape(written, shape_of(onnx, x), allowzero=True)
