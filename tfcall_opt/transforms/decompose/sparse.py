"""Sparse tensors: a row of int64 indices for each value, and the shape of the dense tensor."""

from __future__ import annotations

from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.ir.core import Value
from tfcall_opt.rewrite.expressions import need, need_rank
from tfcall_opt.transforms.decompose.segments import bin_counts
from tfcall_opt.transforms.decompose.table import decompose


def _but_last(tf: Tf, x: Value) -> Value:
    return tf.StridedSlice(x, [0, 0], [0, -1], [1, 1], ellipsis_mask=1)


def ascending(tf: Tf, keys: Value) -> Value:
    """The order that sorts numbers that are not negative. Equal ones keep their own."""
    return tf.op("TopKV2", tf.Neg(keys), tf.size(keys, 0))[1]


def kept_as_sparse(tf: Tf, x: Value, is_kept: Value) -> list[Value]:
    """Some elements of each row, moved to its start."""
    places, ones = tf.Where(is_kept), tf.cast(is_kept, "int64")
    columns = tf.ExpandDims(tf.GatherNd(tf.Cumsum(ones, -1, exclusive=True), places), 1)
    width = tf.Maximum(tf.Max(tf.Reshape(tf.Sum(ones, [-1]), [-1]), [0], keep_dims=True), 0)
    shape = tf.ConcatV2(_but_last(tf, tf.Shape(is_kept, out_type=ones.type.dtype)), width, 0)
    return [tf.ConcatV2(_but_last(tf, places), columns, 1), tf.GatherNd(x, places), shape]


@decompose("SparseToDense")
def to_dense(tf: Tf, indices: Value, shape: Value, values: Value, default: Value) -> Value:
    rows = indices if need_rank(indices) == 2 else tf.Reshape(indices, [-1, 1])
    items = values if need_rank(values) else tf.Fill([tf.size(rows, 0)], values)
    return tf.TensorScatterUpdate(tf.Fill(shape, default), rows, items)


@decompose("SparseTensorDenseAdd")
def add_dense(tf: Tf, indices: Value, values: Value, shape: Value, x: Value) -> Value:
    return tf.TensorScatterAdd(x, indices, values)


@decompose("SparseTensorDenseMatMul")
def multiply_dense(
    tf: Tf, indices: Value, values: Value, shape: Value, x: Value, *, adjoint_a: bool, adjoint_b: bool
) -> Value:
    need(values.type.dtype.kind != "c", "its operands are complex")
    rows, inner = (tf.GatherV2(indices, int(side), 1) for side in (adjoint_a, not adjoint_a))
    picked = tf.GatherV2(tf.Transpose(x, [1, 0]) if adjoint_b else x, inner, 0)
    height = tf.GatherV2(shape, int(adjoint_a), 0)
    return tf.UnsortedSegmentSum(tf.Mul(picked, tf.ExpandDims(values, 1)), rows, height)


def _strides(tf: Tf, shape: Value) -> Value:
    """Never zero, so that they can divide. A tensor with a size of zero has no indices."""
    sizes, axes = tf.Maximum(shape, 1), tf.Range(0, tf.size(shape, 0), 1)
    return tf.Prod(tf.SelectV2(tf.Greater(axes, tf.ExpandDims(axes, 1)), sizes, 1), [1])


def _flattened(tf: Tf, indices: Value, shape: Value) -> Value:
    return tf.Sum(tf.Mul(indices, _strides(tf, shape)), [1])


@decompose("SparseReshape")
def reshape(tf: Tf, indices: Value, shape: Value, wanted: Value) -> list[Value]:
    rest = tf.TruncateDiv(tf.Prod(shape, [0]), tf.Maximum(tf.Abs(tf.Prod(wanted, [0])), 1))
    new = tf.SelectV2(tf.Less(wanted, 0), rest, wanted)
    moved = tf.TruncateDiv(tf.ExpandDims(_flattened(tf, indices, shape), 1), _strides(tf, new))
    return [tf.FloorMod(moved, tf.Maximum(new, 1)), new]


@decompose("SparseReorder")
def reorder(tf: Tf, indices: Value, values: Value, shape: Value) -> list[Value]:
    order = ascending(tf, _flattened(tf, indices, shape))
    return [tf.GatherV2(indices, order, 0), tf.GatherV2(values, order, 0)]


@decompose("SparseSlice")
def cut(tf: Tf, indices: Value, values: Value, shape: Value, starts: Value, lengths: Value) -> list[Value]:
    moved = tf.Sub(indices, starts)
    is_inside = tf.All(tf.LogicalAnd(tf.GreaterEqual(moved, 0), tf.Less(moved, lengths)), [1])
    kept, new = tf.Where(is_inside), tf.Maximum(tf.Minimum(lengths, tf.Sub(shape, starts)), 0)
    return [tf.GatherNd(moved, kept), tf.GatherNd(values, kept), new]


@decompose("SparseFillEmptyRows")
def fill_empty_rows(tf: Tf, indices: Value, values: Value, shape: Value, default: Value) -> list[Value]:
    rows = tf.GatherV2(indices, 0, 1)
    is_empty = tf.Equal(tf.UnsortedSegmentSum(tf.OnesLike(rows), rows, tf.GatherV2(shape, 0, 0)), 0)
    empty = tf.Where(is_empty)
    is_first = tf.cast(tf.Equal(tf.Range(0, tf.size(indices, 1), 1), 0), empty)
    indices = tf.ConcatV2(indices, tf.Mul(empty, is_first), 0)
    filled = tf.ConcatV2(values, tf.Fill([tf.size(empty, 0)], default), 0)
    order = ascending(tf, tf.GatherV2(indices, 0, 1))
    places = tf.cast(tf.Slice(tf.InvertPermutation(order), [0], tf.shape(rows)), "int64")
    return [tf.GatherV2(indices, order, 0), tf.GatherV2(filled, order, 0), is_empty, places]


@decompose("SparseBincount")
def sparse_bin_counts(
    tf: Tf, indices: Value, values: Value, shape: Value, size: Value, weights: Value
) -> Value:
    if need((shape.type.shape or (None,))[0], "the rank of its sparse tensor is not known") == 1:
        return bin_counts(tf, values, size, weights, None)
    return bin_counts(tf, values, size, weights, (tf.GatherV2(indices, 0, 1), tf.GatherV2(shape, 0, 0)))


def _starts_a_run(tf: Tf, x: Value) -> Value:
    """Whether each element differs from the one before it."""
    columns = tf.Range(0, tf.size(x, -1), 1)
    earlier = tf.GatherV2(x, tf.Maximum(tf.Sub(columns, 1), 0), -1)
    return tf.LogicalOr(tf.NotEqual(x, earlier), tf.Equal(columns, 0))


@decompose("DenseToDenseSetOperation")
def combine_sets(tf: Tf, first: Value, second: Value, *, set_operation: str) -> list[Value]:
    how = set_operation.lower()
    own, other = (second, first) if how == "b-a" else (first, second)
    own = tf.ConcatV2(own, other, -1) if how == "union" else own
    items = tf.ReverseV2(tf.op("TopKV2", own, tf.size(own, -1))[0], [-1])
    is_kept = _starts_a_run(tf, items)
    if how != "union":
        is_shared = tf.Any(tf.Equal(tf.ExpandDims(items, -1), tf.ExpandDims(other, -2)), [-1])
        is_kept = tf.LogicalAnd(is_kept, is_shared if how == "intersection" else tf.LogicalNot(is_shared))
    return kept_as_sparse(tf, items, is_kept)


@decompose("CTCGreedyDecoder")
def decode_greedily(
    tf: Tf, scores: Value, lengths: Value, *, merge_repeated: bool, blank_index: int
) -> list[Value]:
    labels = tf.Transpose(tf.ArgMax(scores, 2), [1, 0])
    blank = tf.as_value(blank_index) if blank_index >= 0 else tf.AddV2(tf.size(scores, 2), blank_index)
    is_within = tf.Less(tf.Range(0, tf.size(scores, 0), 1), tf.ExpandDims(lengths, 1))
    is_kept = tf.LogicalAnd(is_within, tf.NotEqual(labels, tf.cast(blank, labels)))
    is_kept = tf.LogicalAnd(is_kept, _starts_a_run(tf, labels)) if merge_repeated else is_kept
    best = tf.SelectV2(is_within, tf.Transpose(tf.Max(scores, [2]), [1, 0]), 0)
    return [*kept_as_sparse(tf, labels, is_kept), tf.Neg(tf.Sum(best, [1], keep_dims=True))]
