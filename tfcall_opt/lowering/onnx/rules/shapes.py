"""Ops that ask for a shape, change one, or make a tensor from one."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from math import prod

from tfcall_opt.dialects.tf.shapes.sizes import UNKNOWN, known
from tfcall_opt.ir.core import Value
from tfcall_opt.lowering.layout import inverse
from tfcall_opt.lowering.onnx.extents import (
    filled,
    index_vector,
    shape_of,
    size,
    vector,
)
from tfcall_opt.lowering.onnx.operators import END, Onnx, is_string, lower
from tfcall_opt.rewrite.expressions import need, need_rank
from tfcall_opt.transforms.decompose.arithmetic import is_float


@lower("Shape")
def shape(onnx: Onnx, x: Value) -> Value:
    return onnx.cast(shape_of(onnx, x), onnx.type)


@lower("Size")
def count(onnx: Onnx, x: Value) -> Value:
    return onnx.cast(onnx.Size(x), onnx.type)


@lower("Reshape")
def reshape(onnx: Onnx, x: Value, shape: Value) -> Value:
    if axes := _added_axes(onnx, x, shape):
        # One at a time, which is how runtimes recognize the mask of an attention.
        return reduce(lambda grown, axis: onnx.Unsqueeze(grown, [axis]), axes, x)
    if (fixed := _fixed_shape(onnx, x, shape)) is not None:
        return onnx.Reshape(x, fixed)
    return onnx.Reshape(x, index_vector(onnx, shape), allowzero=True)


def _added_axes(onnx: Onnx, x: Value, shape: Value) -> list[int] | None:
    """If it only adds axes of size 1."""
    had, wanted = onnx.known_shape(x), onnx.settings.sizes.elements(shape)
    if had is None or wanted is None or UNKNOWN in had or [size for size in wanted if size != 1] != [*had]:
        return None
    return [axis for axis, size in enumerate(wanted) if size == 1]


def _fixed_shape(onnx: Onnx, x: Value, shape: Value) -> list[int] | None:
    """A constant that serves for every size, where 0 keeps an axis. Beside a -1 it would fail on no rows."""
    had, wanted = onnx.known_shape(x) or (), onnx.settings.sizes.elements(shape)
    static = onnx.type.shape
    if wanted is None or static is None or 0 in static:
        return None
    fixed = [
        size if size is not None else 0 if asked is not UNKNOWN and asked in had[axis : axis + 1] else -1
        for axis, (size, asked) in enumerate(zip(static, wanted, strict=True))
    ]
    if fixed.count(-1) == 1 and not any(fixed[: (at := fixed.index(-1))]) and len(had) > at:
        rest = known(had[at + 1 :])
        fixed[at] = 0 if at and rest is not None and prod(rest) == prod(fixed[at + 1 :]) > 0 else -1
    return fixed if -1 not in fixed or (fixed.count(-1) == 1 and 0 not in fixed) else None


@lower("ExpandDims")
def expand_dims(onnx: Onnx, x: Value, axis: Value) -> Value:
    return onnx.Unsqueeze(x, index_vector(onnx, axis))


@lower("Squeeze")
def squeeze(onnx: Onnx, x: Value, *, squeeze_dims: list[int]) -> Value:
    rank = len(x.type.shape or ())
    return onnx.Squeeze(x, sorted({axis % rank if rank else axis for axis in squeeze_dims}) or None)


@lower("Transpose ConjugateTranspose")
def transpose(onnx: Onnx, x: Value, order: Value) -> Value:
    axes = onnx.need_integers(order, "permutation")
    return onnx.transposed(x, [axis % len(axes) for axis in axes])


@lower("ConcatV2")
def concat(onnx: Onnx, *operands: Value) -> Value:
    *values, axis = operands
    at = onnx.need_integer(axis, "axis")
    return onnx.Concat(*values, axis=at)


@lower("Split")
def split_evenly(onnx: Onnx, axis: Value, x: Value) -> list[Value]:
    count = len(onnx.source.results)
    stated = count if onnx.opset >= 18 else None
    return onnx.op("Split", x, axis=onnx.need_integer(axis, "axis"), num_outputs=stated, count=count)


@lower("SplitV")
def split(onnx: Onnx, x: Value, lengths: Value, axis: Value) -> list[Value]:
    at, given = onnx.need_integer(axis, "axis"), onnx.integers(lengths)
    whole = size(onnx, x, at)
    parts: Value | list[int]
    if given is not None and (-1 not in given or isinstance(whole, int)):
        parts = [whole - sum(given) - 1 if n == -1 and isinstance(whole, int) else n for n in given]
    else:
        parts = index_vector(onnx, lengths)
        rest = onnx.Sub(vector(onnx, whole), onnx.ReduceSum(onnx.Max(parts, 0)))
        parts = onnx.Where(onnx.Less(parts, 0), rest, parts)
    return onnx.op("Split", x, parts, axis=at, count=len(onnx.source.results))


@lower("Tile")
def tile(onnx: Onnx, x: Value, repeats: Value) -> Value:
    return onnx.Tile(x, index_vector(onnx, repeats))


@lower("BroadcastTo")
def broadcast(onnx: Onnx, x: Value, shape: Value) -> Value:
    return onnx.Expand(x, index_vector(onnx, shape))


@lower("BroadcastArgs")
def broadcast_shape(onnx: Onnx, first: Value, second: Value) -> Value:
    """Each is lengthened with ones at its start. A size of 1 gives way, even to 0."""

    def lengthened(shape: Value, other: Value) -> Value:
        missing = onnx.Max(onnx.Sub(onnx.Shape(other), onnx.Shape(shape)), 0)
        return onnx.Pad(shape, vector(onnx, missing, 0), 1)

    if first.type.shape != second.type.shape or None in (first.type.shape or (None,)):
        first, second = lengthened(first, second), lengthened(second, first)
    return onnx.Where(onnx.Equal(first, 1), second, first)


@lower("Fill")
def fill(onnx: Onnx, shape: Value, element: Value) -> Value:
    return filled(onnx, index_vector(onnx, shape), element)


@lower("Range")
def sequence(onnx: Onnx, start: Value, limit: Value, step: Value) -> Value:
    """The runtime adds a float step again and again, and so drifts."""
    if not is_float(start) or onnx.integers(step) in ([1], [-1]):
        return onnx.Range(start, limit, step)
    count = onnx.Ceil(onnx.Abs(onnx.Div(onnx.Sub(limit, start), step)))
    return onnx.Add(start, onnx.Mul(onnx.Range(0, count, 1), step))


def _margins(onnx: Onnx, paddings: Value) -> Value | list[int]:
    """TensorFlow has a row for each axis. ONNX has all that come before, and then all that come after."""
    if (numbers := onnx.integers(paddings)) is not None:
        return numbers[::2] + numbers[1::2]
    flat = index_vector(onnx, paddings)
    return vector(onnx, *[onnx.Slice(flat, [side], [END], [0], [2]) for side in (0, 1)])


@lower("Pad PadV2")
def pad(onnx: Onnx, x: Value, paddings: Value, element: Value | None = None) -> Value:
    if x.type.shape == ():
        return x
    if not is_string(x):
        is_zero = element is None or ((array := element.constant()) is not None and not any(array.tobytes()))
        return onnx.Pad(x, _margins(onnx, paddings), None if is_zero else element)
    flat = onnx.Concat(onnx.Reshape(x, [-1]), onnx.Unsqueeze(element or b"", [0]), axis=0)
    return onnx.Gather(flat, onnx.Pad(onnx.numbered(x), _margins(onnx, paddings), -1))


@lower("MirrorPad")
def mirror_pad(onnx: Onnx, x: Value, paddings: Value, *, mode: str) -> Value | None:
    margins = _margins(onnx, paddings)
    if mode == "REFLECT":
        return onnx.Pad(x, margins, mode="reflect")
    if isinstance(margins, list):
        return onnx.Pad(x, margins, mode="edge") if max(margins, default=0) <= 1 else None
    rank = need(paddings.type.shape, "its rank is not known")[0] or need_rank(x)
    pieces = onnx.op("Split", margins, [1] * 2 * rank, count=2 * rank)
    for axis in range(rank):
        before = reversed_along(onnx, onnx.Slice(x, [0], pieces[axis], [axis]), [axis])
        after = onnx.Slice(reversed_along(onnx, x, [axis]), [0], pieces[rank + axis], [axis])
        x = onnx.Concat(before, x, after, axis=axis)
    return x


def reversed_along(onnx: Onnx, x: Value, axes: Sequence[int]) -> Value:
    count = len(axes)
    return onnx.Slice(x, [-1] * count, [-END] * count, [*axes], [-1] * count) if axes else x


@lower("ReverseV2")
def reverse(onnx: Onnx, x: Value, axes: Value) -> Value:
    if (known := onnx.integers(axes)) is not None:
        return reversed_along(onnx, x, known)
    listed = index_vector(onnx, axes)
    back = onnx.Expand(onnx.constant(-1, "int64"), onnx.Shape(listed))
    return onnx.Slice(x, back, onnx.Mul(back, END), listed, back)


@lower("Reverse")
def reverse_marked(onnx: Onnx, x: Value, marks: Value) -> Value:
    return reversed_along(
        onnx, x, [axis for axis, mark in enumerate(onnx.need_integers(marks, "axis")) if mark]
    )


@lower("ReverseSequence")
def reverse_sequences(onnx: Onnx, x: Value, lengths: Value, *, seq_dim: int, batch_dim: int) -> Value:
    if {seq_dim, batch_dim} == {0, 1}:
        return onnx.ReverseSequence(x, lengths, batch_axis=batch_dim, time_axis=seq_dim)
    order = [batch_dim, seq_dim, *[axis for axis in range(need_rank(x)) if axis not in (batch_dim, seq_dim)]]
    result = onnx.ReverseSequence(onnx.transposed(x, order), lengths, batch_axis=0, time_axis=1)
    return onnx.transposed(result, inverse(order))


@lower("MatrixBandPart")
def band(onnx: Onnx, x: Value, lower: Value, upper: Value) -> Value | None:
    below, above = onnx.integers(lower), onnx.integers(upper)
    if below is None or above is None:
        return None
    if below[0] >= 0:
        x = onnx.Trilu(x, -below[0], upper=True)
    return onnx.Trilu(x, above[0], upper=False) if above[0] >= 0 else x
