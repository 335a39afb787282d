"""Gathering, scattering, sorting and searching."""

from __future__ import annotations

from tfcall_opt.dialects.tf.kernels.base import limits_of
from tfcall_opt.ir.core import Value
from tfcall_opt.lowering.layout import inverse
from tfcall_opt.lowering.onnx.extents import (
    combined,
    extent_of,
    filled,
    index_vector,
    positions,
    size,
    vector,
    widened,
)
from tfcall_opt.lowering.onnx.operators import Onnx, lower
from tfcall_opt.rewrite.expressions import need, need_rank
from tfcall_opt.transforms.decompose.arithmetic import is_float

_REDUCTIONS = {"Add": "add", "Sum": "add", "Prod": "mul", "Max": "max", "Min": "min"}


def _indices(onnx: Onnx, x: Value) -> Value:
    return x if x.type.dtype == "int32" and not (x.op and x.op.name == "onnx.Cast") else widened(onnx, x)


@lower.fuse(
    lambda tf, x, indices, count, axis: tf.GatherV2(
        x, tf.SelectV2(tf.Less(indices, 0), tf["Add AddV2"](indices, count), indices), axis, batch_dims=0
    )
)
def gather_from_either_end(onnx: Onnx, x: Value, indices: Value, count: Value, axis: Value) -> Value | None:
    """Keras counts a negative index from the end, as ONNX does by itself."""
    length = size(onnx, x, onnx.need_integer(axis, "axis"))
    return (
        gather(onnx, x, indices, axis, batch_dims=0)
        if count.type.shape == () and onnx.integers(count) == [length]
        else None
    )


@lower("GatherV2")
def gather(onnx: Onnx, x: Value, indices: Value, axis: Value, *, batch_dims: int) -> Value:
    at = onnx.need_integer(axis, "axis")
    batch = batch_dims + need_rank(indices) if batch_dims < 0 else batch_dims
    if not batch:
        return onnx.Gather(x, _indices(onnx, indices), axis=at)
    at = at % need_rank(x) if at < 0 else at
    if x.type.shape and len(x.type.shape) - 1 == at == batch == len(indices.type.shape or ()) - 1:
        return onnx.GatherElements(x, _indices(onnx, indices), axis=at)
    paths = onnx.Unsqueeze(widened(onnx, indices), [-1])
    if at == batch:
        return onnx.GatherND(x, paths, batch_dims=batch)
    rank, picked = need_rank(x), need_rank(indices) - batch
    moved = onnx.transposed(x, [*range(batch), at, *range(batch, at), *range(at + 1, rank)])
    order = [
        *range(batch),
        *range(at, at + picked),
        *range(batch, at),
        *range(at + picked, rank - 1 + picked),
    ]
    return onnx.transposed(onnx.GatherND(moved, paths, batch_dims=batch), inverse(order))


@lower("GatherNd")
def gather_by_paths(onnx: Onnx, x: Value, paths: Value) -> Value:
    if paths.type.shape and paths.type.shape[-1] == 0:
        return onnx.Expand(x, vector(onnx, onnx.Shape(paths, end=-1), onnx.Shape(x)))
    return onnx.GatherND(x, paths)


@lower("TensorScatterUpdate")
def scatter(onnx: Onnx, x: Value, paths: Value, updates: Value, reduction: str | None = None) -> Value:
    """TensorFlow takes a vector of indices as one for each row."""
    if (
        len(paths.type.shape or ()) == 1
        and x.type.shape
        and len(updates.type.shape or ()) == len(x.type.shape)
    ):
        paths = onnx.Unsqueeze(paths, [-1])
    return onnx.ScatterND(x, paths, updates, reduction=reduction)


def _reduction(onnx: Onnx, x: Value) -> str:
    reduction = next(value for suffix, value in _REDUCTIONS.items() if onnx.source.name.endswith(suffix))
    need(onnx.opset >= 18 or reduction in ("add", "mul"), "it needs opset=18, to scatter extremes")
    need(x.type.dtype.kind in "biuf" or is_float(x), "ONNX Runtime combines only numbers")
    return reduction


def _single(onnx: Onnx, x: Value) -> Value:
    """The runtime scatters 16-bit floats, but does not combine them."""
    return onnx.cast(x, "float32") if is_float(x) and x.type.dtype.itemsize < 4 else x


@lower("TensorScatterAdd TensorScatterMax TensorScatterMin")
def scatter_combining(onnx: Onnx, x: Value, paths: Value, updates: Value) -> Value:
    return onnx.cast(scatter(onnx, _single(onnx, x), paths, _single(onnx, updates), _reduction(onnx, x)), x)


@lower("UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMax UnsortedSegmentMin")
def segments(onnx: Onnx, x: Value, ids: Value, count: Value) -> Value:
    """Rows with a negative id go to one more segment, which is dropped."""
    reduction, rank = _reduction(onnx, x), ids.type.shape
    limits = limits_of(x.type.dtype)
    start = {"add": 0, "mul": 1, "max": limits.min, "min": limits.max}[reduction]
    rows = combined(onnx, "Add", extent_of(onnx, count), 1)
    if rank is not None:
        rest = onnx.Shape(x, start=len(rank))
    else:
        rest = onnx.Slice(onnx.Shape(x), onnx.Shape(onnx.Shape(ids)), onnx.Shape(onnx.Shape(x)))
    wide = _single(onnx, x)
    empty = filled(onnx, vector(onnx, rows, rest), onnx.like(start, wide))
    paths = onnx.Unsqueeze(onnx.Max(widened(onnx, ids), -1), [-1])
    return onnx.cast(onnx.Slice(onnx.ScatterND(empty, paths, wide, reduction=reduction), [0], [-1], [0]), x)


@lower("Where")
def where(onnx: Onnx, x: Value) -> Value:
    if x.type.shape == ():
        return filled(
            onnx,
            vector(onnx, onnx.Unsqueeze(onnx.cast(onnx.cast(x, "bool"), "int64"), [0]), 0),
            onnx.constant(0, "int64"),
        )
    return onnx.Transpose(onnx.NonZero(onnx.cast(x, "bool")), perm=[1, 0])


@lower("TopKV2")
def top_k(onnx: Onnx, x: Value, k: Value) -> list[Value]:
    values, indices = onnx.op("TopK", x, index_vector(onnx, k), count=2)
    return [values, onnx.cast(indices, onnx.source.results[1])]


@lower("NthElement")
def nth(onnx: Onnx, x: Value, n: Value, *, reverse: bool) -> Value:
    return onnx.Gather(
        onnx.op("TopK", x, onnx.Add(index_vector(onnx, n), 1), largest=reverse, count=2)[0], -1, axis=-1
    )


@lower("Unique UniqueWithCounts")
def unique(onnx: Onnx, x: Value, axis: int | None = None) -> list[Value]:
    values, _, *numbers = onnx.op("Unique", x, sorted=False, axis=axis, count=4)
    return [
        values,
        *[onnx.cast(new, old) for new, old in zip(numbers, onnx.source.results[1:], strict=False)],
    ]


@lower("UniqueV2 UniqueWithCountsV2")
def unique_along(onnx: Onnx, x: Value, axis: Value) -> list[Value]:
    return unique(onnx, x, *onnx.need_integers(axis, "axis"))


@lower("ListDiff")
def difference(onnx: Onnx, x: Value, y: Value) -> list[Value]:
    is_kept = onnx.tf.All(onnx.tf.NotEqual(onnx.tf.ExpandDims(x, 1), y), [1])
    kept = onnx.Compress(positions(onnx, size(onnx, x, 0)), is_kept, axis=0)
    return [onnx.Gather(x, kept), onnx.cast(kept, onnx.source.results[1])]


def _rows(onnx: Onnx, x: Value, ids: Value) -> Value:
    """With one axis in place of those that `ids` has."""
    if (rank := need_rank(ids)) == 1:
        return x
    count = onnx.Unsqueeze(onnx.Size(ids), [0])
    return onnx.Reshape(x, vector(onnx, count, onnx.Shape(x, start=rank)), allowzero=True)


@lower("DynamicPartition")
def partition(onnx: Onnx, x: Value, ids: Value) -> list[Value]:
    rows, flat = _rows(onnx, x, ids), onnx.Reshape(ids, [-1])
    return [onnx.Compress(rows, onnx.Equal(flat, part), axis=0) for part in range(len(onnx.source.results))]


@lower("DynamicStitch ParallelDynamicStitch")
def stitch(onnx: Onnx, *operands: Value) -> Value:
    """Each row comes from the last place that names it. One that none names is zero."""
    ids, parts = operands[: len(operands) // 2], operands[len(operands) // 2 :]
    rows = onnx.Concat(*[_rows(onnx, part, each) for part, each in zip(parts, ids, strict=True)], axis=0)
    targets = onnx.cast(onnx.Concat(*[onnx.Reshape(each, [-1]) for each in ids], axis=0), "int64")
    count = onnx.Add(onnx.Max(onnx.ReduceMax(targets), -1), 1)
    zero = onnx.like(b"" if rows.type.dtype.hasobject else 0, rows)
    return onnx.ScatterND(
        filled(onnx, vector(onnx, count, onnx.Shape(rows, start=1)), zero), onnx.Unsqueeze(targets, [1]), rows
    )
