"""The diagonals of matrices. Several are packed as rows, the highest first, each as long as the longest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tfcall_opt.dialects.tf.expressions import Extent, Tf
from tfcall_opt.ir.core import Value
from tfcall_opt.rewrite.expressions import need_rank
from tfcall_opt.transforms.decompose.table import decompose


class _Band(NamedTuple):
    low: Value
    high: Value
    # Whether it has several diagonals, and so an axis for them, as 0 or 1.
    is_wide: Extent
    is_main: bool


def _band(tf: Tf, named: Value | None) -> _Band:
    given = [0] if named is None else None if (k := named.constant()) is None else k.ravel().tolist()
    if given:
        return _Band(tf.as_value(given[0]), tf.as_value(given[-1]), int(given[0] < given[-1]), not any(given))
    assert named is not None
    flat = tf.Reshape(named, [-1])
    if flat.type.shape == (1,):
        only = tf.GatherV2(flat, 0, 0)
        return _Band(only, only, 0, False)
    low, high = tf.Min(flat, [0]), tf.Max(flat, [0])
    return _Band(low, high, tf.cast(tf.Less(low, high), "int32"), False)


def _shape_ending(tf: Tf, x: Value, dropped: Extent, sizes: Sequence[Extent] | Value) -> Value:
    """That of `x`, with these sizes in place of some at its end."""
    if x.type.shape is not None and isinstance(dropped, int) and not isinstance(sizes, Value):
        return tf.as_value([*tf.sizes(x)[:-dropped], *sizes])
    end = -dropped if isinstance(dropped, int) else tf.Neg(dropped)
    return tf.ConcatV2(tf.StridedSlice(tf.Shape(x), [0], [end], [1]), tf.as_value(sizes), 0)


def _lengths(tf: Tf, low: Value, high: Value, rows: Value, columns: Value) -> Value:
    """Of the longest diagonal from `low` to `high`."""
    return tf.Minimum(tf.AddV2(rows, tf.Minimum(high, 0)), tf.Sub(columns, tf.Maximum(low, 0)))


def _margins(tf: Tf, offsets: Value, longest: Value, rows: Value, columns: Value) -> Value:
    """How far each of these diagonals starts from the left of its row."""
    upper, lower = (side == "RIGHT" for side in tf.source.attribute("align", "LEFT_LEFT").split("_"))
    if not upper and not lower:
        return tf.as_value(0)
    spare = tf.Sub(longest, _lengths(tf, offsets, offsets, rows, columns))
    return spare if upper and lower else tf.SelectV2((tf.Greater if upper else tf.Less)(offsets, 0), spare, 0)


def _placed(tf: Tf, packed: Value, band: _Band, rows: Value, columns: Value, background: Value) -> Value:
    row, column = tf.ExpandDims(tf.Range(0, rows, 1), 1), tf.Range(0, columns, 1)
    steps = tf.Minimum(row, column)
    if band.is_main:
        return tf.SelectV2(tf.Equal(row, column), tf.GatherV2(packed, steps, -1), background)
    offsets, longest = tf.Sub(column, row), tf.as_value(tf.size(packed, -1))
    is_inside = tf.LogicalAnd(tf.GreaterEqual(offsets, band.low), tf.LessEqual(offsets, band.high))
    if band.is_wide != 0:
        starts = tf.Mul(tf.Sub(band.high, offsets), longest)
        steps = tf.AddV2(steps, tf.AddV2(starts, _margins(tf, offsets, longest, rows, columns)))
        count = tf.Mul(tf.AddV2(tf.Sub(band.high, band.low), 1), longest)
        packed = tf.Reshape(packed, _shape_ending(tf, packed, _packed_axes(tf, band), [count]))
    return tf.SelectV2(is_inside, tf.GatherV2(packed, tf.SelectV2(is_inside, steps, 0), -1), background)


def _packed_axes(tf: Tf, band: _Band) -> Extent:
    return band.is_wide + 1 if isinstance(band.is_wide, int) else tf.AddV2(band.is_wide, 1)


def _matrix_sizes(tf: Tf, x: Value) -> list[Value]:
    return [tf.as_value(tf.size(x, axis)) for axis in (-2, -1)]


@decompose("MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3")
def set_diagonals(tf: Tf, x: Value, packed: Value, named: Value | None = None) -> Value:
    rows, columns = _matrix_sizes(tf, x)
    return _placed(tf, packed, _band(tf, named), rows, columns, x)


@decompose("MatrixDiag MatrixDiagV2 MatrixDiagV3")
def from_diagonals(tf: Tf, packed: Value, *options: Value) -> Value:
    """A size of -1 is the least that fits, and two make a square."""
    band, length = _band(tf, options[0] if options else None), tf.as_value(tf.size(packed, -1))
    background = options[3] if options else tf.like(b"" if packed.type.dtype.hasobject else 0, packed)
    if band.is_main and all(size.constant() == -1 for size in options[1:3]):
        return _placed(tf, packed, band, length, length, background)
    least = tf.Sub(length, tf.Minimum(band.high, 0)), tf.AddV2(length, tf.Maximum(band.low, 0))
    square = tf.SelectV2(tf.Less(tf.Maximum(*options[1:3]), 0), tf.Maximum(*least), 0)
    rows, columns = (tf.Maximum(tf.Maximum(*pair), square) for pair in zip(options[1:3], least, strict=True))
    return _placed(tf, packed, band, rows, columns, background)


@decompose("MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3")
def diagonals(tf: Tf, x: Value, named: Value | None = None, filler: Value | None = None) -> Value:
    band, (rows, columns) = _band(tf, named), _matrix_sizes(tf, x)
    flat = tf.Reshape(x, _shape_ending(tf, x, 2, [tf.product([tf.size(x, -2), tf.size(x, -1)])]))
    longest = tf.Minimum(rows, columns) if band.is_main else _lengths(tf, band.low, band.high, rows, columns)
    steps = tf.Range(0, longest, 1)

    def places(offsets: Value, steps: Value) -> Value:
        start = tf.Maximum(offsets, tf.Mul(tf.Neg(offsets), columns))
        return tf.AddV2(start, tf.Mul(steps, tf.AddV2(columns, 1)))

    if band.is_wide == 0:
        return tf.GatherV2(flat, places(band.low, steps), -1)
    offsets = tf.ExpandDims(tf.Range(band.high, tf.Sub(band.low, 1), -1), 1)
    steps = tf.Sub(steps, _margins(tf, offsets, longest, rows, columns))
    lengths = _lengths(tf, offsets, offsets, rows, columns)
    is_inside = tf.LogicalAnd(tf.GreaterEqual(steps, 0), tf.Less(steps, lengths))
    picked = tf.GatherV2(flat, tf.SelectV2(is_inside, places(offsets, steps), 0), -1)
    packed = tf.SelectV2(is_inside, picked, filler)
    if isinstance(band.is_wide, int):
        return packed
    ending = tf.Slice(tf.Shape(is_inside), [tf.Sub(1, band.is_wide)], [-1])
    return tf.Reshape(packed, _shape_ending(tf, x, 2, ending))


@decompose("Diag")
def diagonal_tensor(tf: Tf, x: Value) -> Value:
    return tf.Reshape(tf.MatrixDiag(tf.Reshape(x, [-1])), tf.sizes(x) * 2)


@decompose("DiagPart")
def tensor_diagonal(tf: Tf, x: Value) -> Value:
    half = tf.sizes(x)[: need_rank(x) // 2]
    return tf.Reshape(tf.MatrixDiagPart(tf.Reshape(x, [tf.product(half)] * 2)), half)
