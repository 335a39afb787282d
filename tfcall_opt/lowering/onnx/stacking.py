"""Lists that a loop fills in order become the loop's stacked results, which cost nothing to keep."""

from __future__ import annotations

from tfcall_opt.dialects.onnx.ops import is_given
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import TensorType
from tfcall_opt.lowering.onnx.extents import Extent, are_same, extent_of, filled, index_vector, vector
from tfcall_opt.lowering.onnx.loops import (
    Carried,
    add_carried,
    add_stacked,
    carried_by,
    counts_rounds,
    drop_results,
)
from tfcall_opt.lowering.onnx.operators import Onnx, Settings, is_string, made_by
from tfcall_opt.rewrite.match import Form


def stack_lists(loop: Operation, settings: Settings) -> None:
    for carried in carried_by(loop):
        write, empty = (
            carried.following.op,
            made_by(carried.first, "tf.TensorListReserve", "tf.EmptyTensorList"),
        )
        if not write or not empty or carried.argument.users() != [write] or len(carried.following.uses) > 1:
            continue
        after = Onnx(Builder.after(loop), loop, settings)
        if rows := _rows(after, loop, carried, write, empty):
            listed = after.tf.TensorListFromTensor(rows, empty.operands[0], types=[carried.result.type])
            carried.result.replace_uses(listed)
            drop_results(loop, [carried.result.index])
            write.erase()


def _rows(after: Onnx, loop: Operation, carried: Carried, write: Operation, empty: Operation) -> Value | None:
    """All that the list holds in the end, as one tensor."""
    item, is_reserved = write.operands[-1], empty.name == "tf.TensorListReserve"
    if write.name not in ("tf.TensorListSetItem", "tf.TensorListPushBack") or item.type.dtype_name() is None:
        return None
    if write.name == "tf.TensorListPushBack":
        return add_stacked(loop, item) if not is_reserved and _have_one_shape(item, carried) else None
    index, length = write.operands[1], empty.operands[1]
    if (
        is_reserved
        and after.integers(index) == [0]
        and after.integers(length) == [1]
        and item.type.shape is not None
    ):
        before = Onnx.at(loop, after.settings)
        first = filled(before, _item_shape(before, item, empty), _zero(before, item))
        return after.tf.ExpandDims(add_carried(loop, first, item, item.type), 0)
    if not counts_rounds(index, loop) or not _have_one_shape(item, carried):
        return None
    count = extent_of(after, length) if is_reserved else 0
    if count == 0 or runs_exactly(loop, count):
        rows = add_stacked(loop, item)
        if isinstance(count, int) and count and isinstance(rows.type, TensorType) and rows.type.shape:
            rows.type = TensorType((count, *rows.type.shape[1:]), rows.type.element)
        return rows
    if item.type.shape is None:
        return None
    rows = add_stacked(loop, item)
    missing = after.Max(
        after.Sub(vector(after, count, _item_shape(after, item, empty)), after.Shape(rows)), 0
    )
    margins = after.Pad(after.Unsqueeze(missing, [1]), [0, 1, 0, 0])
    if is_string(item):
        return after.tf.Pad(rows, margins, types=[rows.type])
    return after.Pad(rows, vector(after, *[0] * (len(item.type.shape) + 1), missing), types=[rows.type])


def _have_one_shape(item: Value, carried: Carried) -> bool:
    """Items that are stacked must, or the model fails."""
    is_fixed = item.type.shape is not None and None not in item.type.shape
    return is_fixed or any(
        user.name == "tf.TensorListStack" or is_whole_gather(user) for user in carried.result.users()
    )


def is_whole_gather(op: Operation) -> bool:
    found = _ALL_ITEMS.match(op) if op.name == "tf.TensorListGather" else None
    return found is not None


_ALL_ITEMS = Form(
    lambda tf, items: tf.TensorListGather(items, tf.Range(0, tf.TensorListLength(items), 1), ...)
)


def runs_exactly(loop: Operation, count: Extent) -> bool:
    rounds, start = loop.operands[:2]
    if is_given(start) or not is_given(rounds):
        return False
    if (array := rounds.constant()) is not None:
        return isinstance(count, int) and count == array
    if isinstance(count, int):
        return False
    squeeze, wrap = made_by(rounds, "onnx.Squeeze"), made_by(count, "onnx.Unsqueeze")
    return (
        are_same(squeeze.operands[0], count)
        if squeeze
        else wrap is not None and are_same(rounds, wrap.operands[0])
    )


def _zero(onnx: Onnx, like: Value) -> Value:
    return onnx.like(b"" if is_string(like) else 0, like)


def _item_shape(onnx: Onnx, item: Value, empty: Operation) -> Value:
    """With 0 for a size that nothing tells until an item is written."""
    known, stated = [size or 0 for size in item.type.shape or ()], empty.operands[0]
    if 0 not in known or stated.type.shape != (len(known),):
        return onnx.constant(known, "int64")
    if (numbers := onnx.integers(stated)) is not None:
        return onnx.constant([*map(max, known, numbers)], "int64")
    return onnx.Max(index_vector(onnx, stated), known)
