"""Combining the rows of each segment, and counting what falls in each bin, as unsorted segments."""

from __future__ import annotations

from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.ir.core import Value
from tfcall_opt.ir.types import TensorType
from tfcall_opt.rewrite.expressions import need_rank
from tfcall_opt.transforms.decompose.table import decompose


def _needed(tf: Tf, ids: Value) -> Value:
    """How many segments there are."""
    return tf.AddV2(tf.Maximum(tf.Max(ids, [0]), -1), 1)


def _members(tf: Tf, x: Value, ids: Value, count: Value) -> Value:
    """How many rows each segment has, in a shape that broadcasts with the result."""
    if x.type.shape is None:
        return tf.UnsortedSegmentSum(tf.Fill(tf.Shape(x), 1), ids, count)
    return tf.UnsortedSegmentSum(tf.Fill([tf.size(ids, 0), *[1] * (need_rank(x) - 1)], 1), ids, count)


def _combined(tf: Tf, how: str, x: Value, ids: Value, count: Value) -> Value:
    if how not in ("Mean", "SqrtN"):
        return tf.op(f"UnsortedSegment{how}", x, ids, count)[0]
    members = tf.cast(tf.Maximum(_members(tf, x, ids, count), 1), x)
    return tf.Div(tf.UnsortedSegmentSum(x, ids, count), members if how == "Mean" else tf.Sqrt(members))


@decompose("SegmentSum SegmentProd SegmentMean SegmentMax SegmentMin")
def sorted_segments(tf: Tf, x: Value, ids: Value) -> Value:
    """The extreme of no rows is zero."""
    how, count = tf.source.name.removeprefix("tf.Segment"), _needed(tf, ids)
    result = _combined(tf, how, x, ids, count)
    if how in ("Max", "Min"):
        return tf.SelectV2(tf.Greater(_members(tf, x, ids, count), 0), result, 0)
    return result


@decompose("SegmentSumV2 SegmentProdV2 SegmentMaxV2 SegmentMinV2")
def counted_segments(tf: Tf, x: Value, ids: Value, count: Value) -> Value:
    return _combined(tf, tf.source.name.removeprefix("tf.Segment").removesuffix("V2"), x, ids, count)


@decompose(*[f"SparseSegment{how} SparseSegment{how}WithNumSegments" for how in ("Sum", "Mean", "SqrtN")])
def segments_of_picked(tf: Tf, x: Value, indices: Value, ids: Value, count: Value | None = None) -> Value:
    how = tf.source.name.removeprefix("tf.SparseSegment").removesuffix("WithNumSegments")
    return _combined(tf, how, tf.GatherV2(x, indices, 0), ids, count or _needed(tf, ids))


def bin_counts(tf: Tf, values: Value, size: Value, weights: Value, rows: tuple[Value, Value] | None) -> Value:
    """`rows` has the row of each value, and their number. With no weights, each value counts as one."""
    is_binary = tf.source.attribute("binary_output", False)
    bins = values if rows is None else tf.AddV2(values, tf.Mul(tf.cast(rows[0], size), size))
    ids = tf.Reshape(tf.SelectV2(tf.Less(values, size), bins, -1), [-1])
    given = weights.type.size if isinstance(weights.type, TensorType) else None
    shares = tf.Fill(tf.shape(ids), tf.like(1, weights))
    if given and not is_binary:
        shares = tf.Reshape(weights, [-1])
    elif given is None and not is_binary:
        shares = tf.Slice(tf.ConcatV2(tf.Reshape(weights, [-1]), shares, 0), [0], tf.shape(ids))
    counts = tf.UnsortedSegmentSum(
        shares, ids, size if rows is None else tf.Mul(tf.cast(rows[1], size), size)
    )
    counts = tf.Minimum(counts, 1) if is_binary else counts
    return counts if rows is None else tf.Reshape(counts, [tf.cast(rows[1], size), size])


@decompose("Bincount DenseBincount")
def dense_bin_counts(tf: Tf, values: Value, size: Value, weights: Value) -> Value:
    if tf.source.name == "tf.Bincount" or need_rank(values) < 2:
        return bin_counts(tf, values, size, weights, None)
    height = tf.as_value(tf.size(values, 0))
    return bin_counts(tf, values, size, weights, (tf.ExpandDims(tf.Range(0, height, 1), 1), height))


@decompose("HistogramFixedWidth")
def histogram(tf: Tf, values: Value, span: Value, bins: Value) -> Value:
    low, high = tf.op("Unpack", span, num=2)
    count, flat = tf.cast(bins, "float64"), tf.Reshape(values, [-1])
    width = tf.Sub(*[tf.RealDiv(tf.cast(end, count), count) for end in (high, low)])
    distances = tf.cast(tf.Sub(tf.Maximum(flat, low), low), count)
    ids = tf.cast(tf.Minimum(tf.RealDiv(distances, width), tf.Sub(count, 1)), "int32")
    return tf.UnsortedSegmentSum(tf.Fill(tf.shape(ids), tf.like(1, tf.source.result)), ids, bins)
