"""Ops that write into a tensor, as scatters and gathers."""

from __future__ import annotations

from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.ir.core import Value
from tfcall_opt.rewrite.expressions import need_rank
from tfcall_opt.transforms.decompose.table import decompose

_MASKS = [f"{name}_mask" for name in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")]


@decompose("TensorStridedSliceUpdate")
def write_slice(tf: Tf, x: Value, begin: Value, end: Value, strides: Value, update: Value) -> Value:
    """The same slice of the elements' numbers tells where to write."""
    numbers = tf.Reshape(tf.Range(0, tf.Size(x), 1), tf.shape(x))
    picked = tf.StridedSlice(
        numbers, begin, end, strides, **{name: tf.source.attribute(name) for name in _MASKS}
    )
    values = tf.Reshape(tf.BroadcastTo(update, tf.Shape(picked)), [-1])
    written = tf.TensorScatterUpdate(tf.Reshape(x, [-1]), tf.Reshape(picked, [-1, 1]), values)
    return tf.Reshape(written, tf.shape(x))


@decompose("StridedSliceGrad")
def slice_gradient(tf: Tf, shape: Value, begin: Value, end: Value, strides: Value, update: Value) -> Value:
    return write_slice(tf, tf.Fill(shape, tf.like(0, update)), begin, end, strides, update)


@decompose("InplaceUpdate InplaceAdd InplaceSub")
def write_rows(tf: Tf, x: Value, indices: Value, rows: Value) -> Value:
    """An index counts around."""
    places = tf.FloorMod(indices, tf.Maximum(tf.as_value(tf.size(x, 0)), 1))
    return tf.op(tf.source.name.replace("tf.Inplace", "TensorScatter"), x, tf.ExpandDims(places, -1), rows)[0]


@decompose("ScatterNdNonAliasingAdd")
def add_at(tf: Tf, x: Value, indices: Value, updates: Value) -> Value:
    return tf.TensorScatterAdd(x, indices, updates)


@decompose("DynamicStitch ParallelDynamicStitch")
def stitch(tf: Tf, *operands: Value) -> Value:
    """Each row comes from the last place that names it. One that none names is zero."""
    ids, parts = operands[: len(operands) // 2], operands[len(operands) // 2 :]
    row = tf.sizes(parts[0])[need_rank(ids[0]) :]
    blank = tf.Fill(tf.as_value([1, *row]), tf.like(b"" if parts[0].type.dtype.hasobject else 0, parts[0]))
    rows = [
        tf.Reshape(part, [tf.product(tf.sizes(each)), *row]) for part, each in zip(parts, ids, strict=True)
    ]
    # The first target is that of the blank row, which so goes nowhere.
    targets = tf.ConcatV2([-1], *[tf.Reshape(each, [-1]) for each in ids], 0)
    places = tf.Range(0, tf.size(targets, 0), 1)
    sources = tf.UnsortedSegmentMax(places, targets, tf.AddV2(tf.Max(targets, [0]), 1))
    return tf.GatherV2(tf.ConcatV2(blank, *rows, 0), tf.Maximum(sources, 0), 0)
