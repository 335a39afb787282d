"""Ragged tensors: flat values, and for each ragged axis the places where its rows split."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.ir.core import Value
from tfcall_opt.rewrite.expressions import need, need_rank
from tfcall_opt.transforms.decompose.arithmetic import is_float
from tfcall_opt.transforms.decompose.segments import bin_counts
from tfcall_opt.transforms.decompose.table import decompose


def splits_of(tf: Tf, lengths: Value) -> Value:
    return tf.Pad(tf.Cumsum(lengths, 0), [[1, 0]])


def lengths_of(tf: Tf, splits: Value) -> Value:
    return tf.Sub(tf.Slice(splits, [1], [-1]), tf.StridedSlice(splits, [0], [-1], [1]))


def _total(tf: Tf, splits: Value) -> Value:
    return tf.StridedSlice(splits, [-1], [0], [1], shrink_axis_mask=1)


def places_in_rows(tf: Tf, splits: Value) -> tuple[Value, Value]:
    """The row and the column of each value. Its row is the number of rows that end at or before it."""
    ends, total = tf.Slice(splits, [1], [-1]), _total(tf, splits)
    rows = tf.Cumsum(tf.UnsortedSegmentSum(tf.OnesLike(ends), ends, tf.AddV2(total, 1)), 0)
    rows = tf.StridedSlice(rows, [0], [-1], [1])
    return rows, tf.Sub(tf.Range(0, total, 1), tf.GatherV2(splits, rows, 0))


@decompose("RaggedRange")
def ranges(tf: Tf, starts: Value, limits: Value, steps: Value) -> list[Value]:
    spans = tf.Sub(limits, starts)
    counts = (
        tf.Ceil(tf.RealDiv(spans, steps)) if is_float(spans) else tf.Neg(tf.FloorDiv(tf.Neg(spans), steps))
    )
    lengths = tf.Reshape(tf.cast(tf.Maximum(counts, 0), tf.source.results[0]), [-1])
    splits = splits_of(tf, lengths)
    rows, columns = places_in_rows(tf, splits)
    start, step = (
        x if x.type.shape == () else tf.GatherV2(tf.BroadcastTo(x, tf.shape(lengths)), rows, 0)
        for x in (starts, steps)
    )
    return [splits, tf.AddV2(start, tf.Mul(tf.cast(columns, steps), step))]


@decompose("RaggedGather")
def gather(tf: Tf, *operands: Value) -> list[Value]:
    *nested, values, indices = operands
    picks, sizes = tf.cast(tf.Reshape(indices, [-1]), nested[0]), tf.sizes(indices)
    results = [
        tf.cast(tf.Mul(tf.Range(0, tf.AddV2(tf.product(sizes[:axis]), 1), 1), sizes[axis]), picks)
        for axis in range(1, len(sizes))
    ]
    for splits in nested:
        starts = tf.GatherV2(splits, picks, 0)
        results.append(splits_of(tf, tf.Sub(tf.GatherV2(splits, tf.AddV2(picks, 1), 0), starts)))
        rows, columns = places_in_rows(tf, results[-1])
        picks = tf.AddV2(tf.GatherV2(starts, rows, 0), columns)
    return [*results[not sizes :], tf.GatherV2(values, picks, 0)]


def _coordinates(tf: Tf, nested: Sequence[Value]) -> tuple[Value, Value]:
    """A row of them for each value, and the smallest dense shape that holds all, as int64."""
    axes: list[Value] = []
    shape = [tf.cast(tf.Sub(tf.size(nested[0], 0), 1), "int64")]
    for splits in nested:
        rows, columns = places_in_rows(tf, tf.cast(splits, "int64"))
        axes = [*([tf.GatherV2(axis, rows, 0) for axis in axes] or [rows]), columns]
        shape.append(tf.AddV2(tf.Maximum(tf.Max(columns, [0]), -1), 1))
    return tf.Pack(*axes, axis=1), tf.Pack(*shape)


def _inner_shape(tf: Tf, values: Value) -> Value:
    return tf.Slice(tf.cast(tf.shape(values), "int64"), [1], [-1])


@decompose("RaggedTensorToSparse")
def to_sparse(tf: Tf, *operands: Value) -> list[Value]:
    *nested, values = operands
    indices, shape = _coordinates(tf, nested)
    if need_rank(values) == 1:
        return [indices, values, shape]
    places = tf.Where(tf.Fill(tf.shape(values), tf.constant(True)))
    outer, inner = tf.GatherV2(indices, tf.GatherV2(places, 0, 1), 0), tf.Slice(places, [0, 1], [-1, -1])
    return [
        tf.ConcatV2(outer, inner, 1),
        tf.Reshape(values, [-1]),
        tf.ConcatV2(shape, _inner_shape(tf, values), 0),
    ]


def _as_splits(tf: Tf, partitions: Sequence[Value], kinds: Sequence[str]) -> list[Value]:
    nested: list[Value] = []
    for partition, kind in zip(partitions, kinds, strict=True):
        if kind == "VALUE_ROWIDS":
            height = _total(tf, nested[-1]) if nested else partitions[0]
            nested.append(splits_of(tf, tf.UnsortedSegmentSum(tf.OnesLike(partition), partition, height)))
        elif kind != "FIRST_DIM_SIZE":
            need(kind == "ROW_SPLITS", f"its rows are given by {kind}")
            nested.append(partition)
    return nested


@decompose("RaggedTensorToTensor")
def to_dense(
    tf: Tf, wanted: Value, values: Value, default: Value, *partitions: Value, row_partition_types: list[str]
) -> Value:
    """A size of -1, or a scalar for the shape, stands for what holds all values. Others cut or pad.

    Values that have no row id are left out.
    """
    nested = _as_splits(tf, partitions, row_partition_types)
    indices, outer = _coordinates(tf, nested)
    if row_partition_types[-1] == "VALUE_ROWIDS":
        values = tf.StridedSlice(values, [0], tf.shape(partitions[-1]), [1])
    shape, stated = tf.ConcatV2(outer, _inner_shape(tf, values), 0), wanted.constant()
    if need_rank(wanted) and (stated is None or (stated[: len(nested) + 1] >= 0).any()):
        shape = tf.SelectV2(tf.Less(wanted, 0), shape, tf.cast(wanted, shape))
        kept = tf.Where(tf.All(tf.Less(indices, tf.Slice(shape, [0], [len(nested) + 1])), [1]))
        indices, values = tf.GatherNd(indices, kept), tf.GatherNd(values, kept)
    return tf.TensorScatterUpdate(tf.BroadcastTo(default, shape), indices, values)


@decompose("RaggedBincount")
def ragged_bin_counts(tf: Tf, splits: Value, values: Value, size: Value, weights: Value) -> Value:
    rows = places_in_rows(tf, splits)[0], tf.Sub(tf.size(splits, 0), 1)
    return bin_counts(tf, tf.Reshape(values, [-1]), size, weights, rows)
