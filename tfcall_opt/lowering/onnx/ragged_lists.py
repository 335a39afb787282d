"""`tf.map_fn` hands on the rows of a ragged tensor as variants in a list. Here the list holds the rows."""

from __future__ import annotations

from tfcall_opt.dialects.onnx.library import is_sequence
from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import I64, TensorType, element_of
from tfcall_opt.lowering.onnx.list_types import families, item_of, kind_of, list_of, ops_of
from tfcall_opt.lowering.onnx.operators import made_by
from tfcall_opt.transforms.decompose.ragged import lengths_of, splits_of

_ENCODING, _DECODING = "tf.RaggedTensorToVariant", "tf.RaggedTensorFromVariant"
# How many vectors of splits the ragged tensor of each op's item may have.
_SPLITS = {"FromTensor": 1, "Stack": 1, "SetItem": 0, "GetItem": 0}


def unwrap_ragged_rows(function: Operation) -> None:
    if not function.find(_ENCODING):
        return
    for family in families(function):
        items = {op: item for op in ops_of(family) if (item := item_of(op))}
        if all(_holds_rows(op, item) for op, item in items.items()):
            for op, item in items.items():
                (_unwrap_read if item.op is op else _unwrap_write)(op, item)


def _holds_rows(op: Operation, item: Value) -> bool:
    count = _SPLITS.get(kind_of(op))
    if count is None or not is_sequence(item.type):
        return False
    if item.op is op:
        return all(user.name == _DECODING and len(user.results) == count + 1 for user in item.users())
    encoding = made_by(item, _ENCODING)
    return bool(
        encoding and len(encoding.operands) == count + 1 and encoding.attribute("batched_input") == count
    )


def _unwrap_write(op: Operation, item: Value) -> None:
    assert item.op is not None
    *splits, values = item.op.operands
    if not splits:
        op.set_operand(2, values)
        return
    tf = Tf.before(op)
    lengths = tf.cast(lengths_of(tf, *splits), I64)
    rows = tf.TensorListSplit(values, -1, lengths, types=[list_of(element_of(values.type))])
    op.replace_with([rows])


def _unwrap_read(op: Operation, item: Value) -> None:
    tf, items = Tf.before(op), op.operands[0]
    for user in item.users():
        *splits, values = user.results
        if splits:
            types = [values.type, TensorType((None,), I64)]
            joined, lengths = tf.op("TensorListConcatV2", items, -1, tf.constant([], "int64"), types=types)
            user.replace_with([tf.cast(splits_of(tf, lengths), splits[0]), joined])
        else:
            user.replace_with([tf.TensorListGetItem(items, op.operands[1], -1, types=[values.type])])
    op.erase()
