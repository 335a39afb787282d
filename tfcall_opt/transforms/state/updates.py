"""For each op that changes a variable: the new value, from the old one."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.ir.core import Value

# The op is `tf.source`, and its first operand the variable.
Update = Callable[[Tf, Value], Value]
_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


def _combined(name: str, tf: Tf, old: Value) -> Value:
    return tf.op(name, old, tf.source.operands[1], types=[old.type])[0]


def _scattered_slices(name: str, tf: Tf, old: Value) -> Value:
    policy = tf.source.attribute("bad_indices_policy") or None
    return tf.op(name, old, *tf.source.operands[1:], types=[old.type], bad_indices_policy=policy)[0]


def _scattered_rows(name: str, tf: Tf, old: Value) -> Value:
    """The updates may be one scalar for all."""
    _, indices, updates = tf.source.operands
    if not updates.type.shape:
        updates = tf.BroadcastTo(updates, tf.shape(tf.GatherV2(old, indices, 0)))
    column, rows = tf.Reshape(indices, [-1, 1]), tf.Reshape(indices, [-1])
    if indices.type.shape is None or len(indices.type.shape) != 1:
        updates = tf.Reshape(updates, tf.shape(tf.GatherV2(old, rows, 0)))
    return tf.op(name, old, column, updates, types=[old.type])[0]


def _sliced(tf: Tf, old: Value) -> Value:
    masks = {name: tf.source.attribute(name) for name in _MASKS}
    return tf.TensorStridedSliceUpdate(old, *tf.source.operands[1:], types=[old.type], **masks)


UPDATES: dict[str, Update] = {
    **dict.fromkeys(("tf.AssignAddVariableOp", "tf.AssignAdd"), partial(_combined, "AddV2")),
    **dict.fromkeys(("tf.AssignSubVariableOp", "tf.AssignSub"), partial(_combined, "Sub")),
    **dict.fromkeys(("tf.ResourceStridedSliceAssign", "tf.StridedSliceAssign"), _sliced),
    **{
        f"tf.{prefix}Scatter{form}{kind}": partial(update, f"TensorScatter{kind}")
        for prefix in ("Resource", "")
        for form, update in (("", _scattered_rows), ("Nd", _scattered_slices))
        for kind in ("Update", "Add", "Sub", "Min", "Max")
    },
}
