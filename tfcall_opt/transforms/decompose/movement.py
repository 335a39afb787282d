"""Ops that make, rearrange or pick elements, and older spellings of ops."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.expressions import Extent, Tf
from tfcall_opt.dialects.tf.layout import Layout, layout_of
from tfcall_opt.ir.core import Value
from tfcall_opt.rewrite.expressions import need, need_constant, need_rank
from tfcall_opt.transforms.decompose.table import decompose


@decompose("Identity IdentityN Snapshot StopGradient PreventGradient GuaranteeConst DeepCopy EnsureShape")
def unchanged(tf: Tf, *values: Value) -> Sequence[Value]:
    return values


@decompose("ZerosLike")
def zeros_like(tf: Tf, x: Value) -> Value:
    return tf.Fill(tf.shape(x), tf.like(b"" if x.type.dtype.hasobject else 0, x))


@decompose("OnesLike")
def ones_like(tf: Tf, x: Value) -> Value:
    return tf.Fill(tf.shape(x), tf.like(1, x))


@decompose("Fill")
def fill(tf: Tf, shape: Value, value: Value) -> Value:
    return tf.BroadcastTo(value, shape)


@decompose("ShapeN")
def shapes(tf: Tf, *values: Value) -> list[Value]:
    return [tf.Shape(x, out_type=tf.type.dtype) for x in values]


@decompose("Size")
def size(tf: Tf, x: Value) -> Value:
    return tf.Prod(tf.Shape(x, out_type=tf.type.dtype), [0])


@decompose("Rank")
def rank(tf: Tf, x: Value) -> Value:
    return tf.Size(tf.Shape(x)) if x.type.shape is None else tf.as_value(len(x.type.shape))


@decompose("Concat")
def concat(tf: Tf, axis: Value, *values: Value) -> Value:
    return tf.ConcatV2(*values, axis)


@decompose("Gather")
def gather(tf: Tf, x: Value, indices: Value) -> Value:
    return tf.GatherV2(x, indices, 0)


@decompose("TopK")
def top_k(tf: Tf, x: Value, *, k: int, sorted: bool) -> list[Value]:
    return tf.op("TopKV2", x, k, sorted=sorted)


@decompose("BatchMatMul BatchMatMulV3")
def batch_product(tf: Tf, x: Value, y: Value, *, adj_x: bool, adj_y: bool) -> Value:
    return tf.BatchMatMulV2(tf.cast(x, tf.type), tf.cast(y, tf.type), adj_x=adj_x, adj_y=adj_y)


@decompose("Pad")
def pad(tf: Tf, x: Value, paddings: Value) -> Value:
    return tf.PadV2(x, paddings, b"" if x.type.dtype.hasobject else 0)


@decompose("Pack")
def pack(tf: Tf, *values: Value, axis: int) -> Value:
    rows = [tf.ExpandDims(value, axis) for value in values]
    return tf.ConcatV2(*rows, axis) if len(rows) > 1 else rows[0]


@decompose("Unpack")
def unpack(tf: Tf, x: Value, *, axis: int) -> list[Value]:
    return [tf.GatherV2(x, index, axis) for index in range(len(tf.source.results))]


@decompose("Select")
def select(tf: Tf, condition: Value, x: Value, y: Value) -> Value:
    """A vector chooses whole rows."""
    if condition.type.shape is None or (need_rank(condition) == 1 and x.type.shape is None):
        ones = tf.Fill([tf.Sub(tf.Rank(x), tf.Rank(condition))], 1)
        condition = tf.Reshape(condition, tf.ConcatV2(tf.Shape(condition), ones, 0))
    elif need_rank(condition) == 1 < need_rank(x):
        condition = tf.Reshape(condition, [tf.size(condition, 0), *[1] * (need_rank(x) - 1)])
    return tf.SelectV2(condition, x, y)


@decompose("OneHot")
def one_hot(tf: Tf, indices: Value, depth: Value, on: Value, off: Value, *, axis: int) -> Value:
    positions, wide = (
        tf.Range(0, depth, 1),
        indices if indices.type.dtype == "int64" else tf.cast(indices, depth),
    )
    if axis != -1:
        positions = tf.Reshape(positions, [depth, *[1] * (need_rank(indices) - axis)])
    return tf.SelectV2(tf.Equal(tf.ExpandDims(wide, axis), tf.cast(positions, wide)), on, off)


@decompose("LinSpace")
def evenly_spaced(tf: Tf, start: Value, stop: Value, count: Value) -> Value:
    step = tf.RealDiv(tf.Sub(stop, start), tf.cast(tf.Maximum(tf.Sub(count, 1), 1), start))
    return tf.AddV2(start, tf.Mul(tf.cast(tf.Range(0, count, 1), start), step))


@decompose("Roll")
def roll(tf: Tf, x: Value, shifts: Value, axes: Value) -> Value:
    flat = tf.cast(tf.Reshape(shifts, [-1]), "int32")
    for index, axis in enumerate(need_constant(axes, "axis").reshape(-1).tolist()):
        size = tf.as_value(tf.size(x, axis))
        sources = tf.Sub(tf.Range(0, size, 1), tf.GatherV2(flat, index, 0))
        x = tf.GatherV2(x, tf.FloorMod(sources, tf.Maximum(size, 1)), axis)
    return x


@decompose("MirrorPad")
def mirror_pad(tf: Tf, x: Value, paddings: Value, *, mode: str) -> Value:
    edge = int(mode == "SYMMETRIC")
    for axis, (before, after) in enumerate(need_constant(paddings, "padding").tolist()):
        if before or after:
            size = tf.as_value(tf.size(x, axis))
            at = tf.Range(-before, tf.AddV2(size, after), 1)
            at = tf.Maximum(at, tf.Sub(-edge, at))
            x = tf.GatherV2(x, tf.Minimum(at, tf.Sub(tf.AddV2(tf.Mul(size, 2), edge - 2), at)), axis)
    return x


@decompose("MatrixBandPart")
def band(tf: Tf, x: Value, lower: Value, upper: Value) -> Value:
    rows, columns = (tf.cast(tf.Range(0, tf.size(x, axis), 1), lower) for axis in (-2, -1))
    below = tf.Sub(tf.ExpandDims(rows, -1), columns)
    is_low_enough = tf.LogicalOr(tf.Less(upper, 0), tf.LessEqual(tf.Neg(below), upper))
    is_high_enough = tf.LogicalOr(tf.Less(lower, 0), tf.LessEqual(below, lower))
    return tf.SelectV2(tf.LogicalAnd(is_low_enough, is_high_enough), x, 0)


def _quotient(tf: Tf, size: Extent, parts: int) -> Extent:
    return size // parts if isinstance(size, int) else tf.TruncateDiv(size, parts)


def _rearranged(tf: Tf, x: Value, parts: Sequence[Extent], groups: Sequence[Sequence[int]]) -> Value:
    """Split the axes of `x` into `parts`, and make an axis of each group of those."""
    moved = tf.Transpose(tf.Reshape(x, parts), [index for group in groups for index in group])
    return tf.Reshape(moved, [tf.product([parts[index] for index in group]) for group in groups])


def _is_channels_last(tf: Tf) -> bool:
    return need(layout_of(tf.source), "its data format is not known") is Layout.CHANNELS_LAST


@decompose("SpaceToDepth")
def space_to_depth(tf: Tf, x: Value, *, block_size: int) -> Value:
    n, *rest = (tf.size(x, axis) for axis in range(4))
    h, w, c = rest if _is_channels_last(tf) else [*rest[1:], rest[0]]
    blocks = [_quotient(tf, h, block_size), block_size, _quotient(tf, w, block_size), block_size]
    if _is_channels_last(tf):
        return _rearranged(tf, x, [n, *blocks, c], [[0], [1], [3], [2, 4, 5]])
    return _rearranged(tf, x, [n, c, *blocks], [[0], [3, 5, 1], [2], [4]])


@decompose("DepthToSpace")
def depth_to_space(tf: Tf, x: Value, *, block_size: int) -> Value:
    n, *rest = (tf.size(x, axis) for axis in range(4))
    h, w, c = rest if _is_channels_last(tf) else [*rest[1:], rest[0]]
    depth = [block_size, block_size, _quotient(tf, c, block_size**2)]
    if _is_channels_last(tf):
        return _rearranged(tf, x, [n, h, w, *depth], [[0], [1, 3], [2, 4], [5]])
    return _rearranged(tf, x, [n, *depth, h, w], [[0], [3], [4, 1], [5, 2]])


def _around_space(tf: Tf, margins: Value, rank: int, count: int) -> Value:
    """Margins of the spatial axes, with none for the others."""
    return tf.Pad(tf.cast(margins, "int32"), [[1, rank - 1 - count], [0, 0]])


@decompose("SpaceToBatchND")
def space_to_batch(tf: Tf, x: Value, block_shape: Value, paddings: Value) -> Value:
    blocks, rank = need_constant(block_shape, "block shape").tolist(), need_rank(x)
    count, constant = len(blocks), paddings.constant()
    if constant is None:
        padded = tf.Pad(x, _around_space(tf, paddings, rank, count))
    else:
        padded = tf.Pad(x, [[0, 0], *constant.tolist(), *[[0, 0]] * (rank - 1 - count)])
    n, *sizes = tf.sizes(padded)
    split = [
        part
        for size, block in zip(sizes, blocks, strict=False)
        for part in (_quotient(tf, size, block), block)
    ]
    others = [*range(1, 2 * count, 2), *range(2 * count + 1, rank + count)]
    batch = [*range(2, 2 * count + 1, 2), 0]
    return _rearranged(tf, padded, [n, *split, *sizes[count:]], [batch, *[[axis] for axis in others]])


@decompose("BatchToSpaceND")
def batch_to_space(tf: Tf, x: Value, block_shape: Value, crops: Value) -> Value:
    blocks, rank = need_constant(block_shape, "block shape").tolist(), need_rank(x)
    count, constant = len(blocks), crops.constant()
    n, *sizes = tf.sizes(x)
    parts = [*blocks, _quotient(tf, n, int(need_constant(block_shape, "block shape").prod())), *sizes]
    space = [[count + 1 + axis, axis] for axis in range(count)]
    whole = _rearranged(
        tf, x, parts, [[count], *space, *[[axis] for axis in range(2 * count + 1, len(parts))]]
    )
    if constant is None:
        before, after = tf.op("Unpack", _around_space(tf, crops, rank, count), num=2, axis=1)
        return tf.Slice(whole, before, tf.Sub(tf.Sub(tf.shape(whole), before), after))
    starts, margins = ([0, *side] for side in constant.T.tolist())
    uncut = sum(1 << axis for axis, margin in enumerate(margins) if not margin)
    return tf.StridedSlice(whole, starts, [-margin for margin in margins], [1] * (count + 1), end_mask=uncut)


@decompose("SpaceToBatch")
def square_space_to_batch(tf: Tf, x: Value, paddings: Value, *, block_size: int) -> Value:
    return tf.SpaceToBatchND(x, [block_size] * 2, paddings)


@decompose("BatchToSpace")
def square_batch_to_space(tf: Tf, x: Value, crops: Value, *, block_size: int) -> Value:
    return tf.BatchToSpaceND(x, [block_size] * 2, crops)


@decompose("ReverseSequence")
def reverse_sequences(tf: Tf, x: Value, lengths: Value, *, seq_dim: int, batch_dim: int) -> Value:
    rank = need_rank(x)
    order = [batch_dim, seq_dim, *[axis for axis in range(rank) if axis not in (batch_dim, seq_dim)]]
    steps, ends = tf.Range(0, tf.size(x, seq_dim), 1), tf.ExpandDims(tf.cast(lengths, "int32"), -1)
    sources = tf.SelectV2(tf.Less(steps, ends), tf.Sub(tf.Sub(ends, 1), steps), steps)
    gathered = tf.GatherV2(tf.Transpose(x, order), sources, 1, batch_dims=1)
    return tf.Transpose(gathered, [order.index(axis) for axis in range(rank)])


@decompose("ScatterNd")
def scatter(tf: Tf, indices: Value, updates: Value, shape: Value) -> Value:
    return tf.TensorScatterAdd(tf.Fill(shape, tf.like(0, updates)), indices, updates)


@decompose("TensorScatterSub")
def scatter_subtract(tf: Tf, x: Value, indices: Value, updates: Value) -> Value:
    return tf.TensorScatterAdd(x, indices, tf.Neg(updates))


@decompose("InvertPermutation")
def invert_permutation(tf: Tf, order: Value) -> Value:
    positions = tf.cast(tf.Range(0, tf.size(order, 0), 1), order)
    return tf.TensorScatterUpdate(order, tf.ExpandDims(order, -1), positions)


@decompose("LowerBound UpperBound")
def search_sorted(tf: Tf, rows: Value, values: Value) -> Value:
    precedes = tf.Less if tf.source.name == "tf.LowerBound" else tf.LessEqual
    return tf.Sum(tf.cast(precedes(tf.ExpandDims(rows, 1), tf.ExpandDims(values, 2)), tf.type), [2])
