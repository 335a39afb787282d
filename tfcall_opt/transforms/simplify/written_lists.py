"""Tensor lists that are written and read in one place, at constant indices, and so need not be lists."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

from tfcall_opt.dialects.tf.expressions import Tf, rewrite
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import I64
from tfcall_opt.rewrite.expressions import CannotError, need
from tfcall_opt.rewrite.folding import constant_int
from tfcall_opt.rewrite.match import ANY
from tfcall_opt.rewrite.patterns import PatternSet

WRITTEN_LISTS = PatternSet()


def _writes(handle: Value) -> Iterator[Operation]:
    """From the last one back to the op that made the list."""
    op = handle.op
    while op is not None and op.name in ("tf.TensorListSetItem", "tf.TensorListPushBack"):
        yield op
        op = op.operands[0].op
    if op is None or op.name not in ("tf.TensorListReserve", "tf.EmptyTensorList"):
        raise CannotError("the list comes from elsewhere")
    yield op


def _items(handle: Value) -> list[Value]:
    """Gives up on a list with a gap, and on one that a write would fail for."""
    *writes, start = _writes(handle)
    bound = need(constant_int(start.operands[1]), "the length is not a constant")
    length, most = (bound, -1) if start.name == "tf.TensorListReserve" else (0, bound)
    items: dict[int, Value] = {}
    for write in reversed(writes):
        is_push = write.name == "tf.TensorListPushBack"
        index = length if is_push else need(constant_int(write.operands[1]), "an index is not a constant")
        may_grow = is_push or write.attribute("resize_if_index_out_of_bounds")
        need(index >= 0 and (index < length or may_grow) and not 0 <= most <= index, "a write fails")
        items[index], length = write.operands[-1], max(length, index + 1)
    need(0 < length == len(items), "an item is not written")
    return [items[index] for index in range(length)]


@rewrite(lambda tf, handle, index: tf.TensorListGetItem(handle, index, ANY), WRITTEN_LISTS)
def written_item(tf: Tf, handle: Value, index: Value) -> Value | None:
    at = need(constant_int(index), "the index is not a constant")
    need(at >= 0, "the read fails")
    # Mostly it was written just before, and going through all the writes would take quadratic time.
    for write in takewhile(lambda op: op.name == "tf.TensorListSetItem", _writes(handle)):
        if need(constant_int(write.operands[1]), "an index is not a constant") == at:
            return write.operands[2]
    items = _items(handle)
    return items[at] if at < len(items) else None


@rewrite(lambda tf, handle: tf.TensorListStack(handle, ANY), WRITTEN_LISTS)
def stacked_items(tf: Tf, handle: Value, *, num_elements: int = -1) -> Value | None:
    items = _items(handle)
    return tf.Pack(*items) if num_elements in (-1, len(items)) else None


@rewrite(lambda tf, handle: tf["TensorListConcat TensorListConcatV2"](handle, ...), WRITTEN_LISTS)
def joined_items(tf: Tf, handle: Value) -> list[Value]:
    items = _items(handle)
    need(all(item.type.shape for item in items), "an item may be a scalar")
    lengths = tf.as_value([tf.size(item, 0) for item in items], I64)
    return [tf.ConcatV2(*items, 0) if len(items) > 1 else items[0], lengths]


@rewrite(lambda tf, handle: tf.TensorListLength(handle), WRITTEN_LISTS)
def number_of_items(tf: Tf, handle: Value) -> Value:
    return tf.as_value(len(_items(handle)))
