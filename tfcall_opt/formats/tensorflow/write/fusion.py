"""Keeping TensorFlow from fusing nodes into a kernel that cannot run them.

On a CPU it joins a convolution with the bias or batch normalization after it, although the joint kernel knows
no groups. Keras avoids that with a `jit_compile` boundary, which flattening removes. And folding a
scale into the weights may put a bias right after a convolution that had none.
"""

from __future__ import annotations

from tfcall_opt.dialects.tf.executor.ops import ISLAND
from tfcall_opt.dialects.tf.layout import layout_of
from tfcall_opt.formats.tensorflow.write.nodes import Kind
from tfcall_opt.ir.attributes import TRUE
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.locations import NodeLocation


def guarded_from_fusion(kind: Kind, op: Operation) -> Kind:
    if kind.op != "Conv2D" or not _may_be_grouped(op) or _is_as_it_was_read(op):
        return kind
    return kind._replace(attrs=kind.attrs.updated({"_grappler_do_not_remove": TRUE}))


def _is_as_it_was_read(op: Operation) -> bool:
    return op.parent is not None and op.parent.info is ISLAND and isinstance(op.location, NodeLocation)


def _may_be_grouped(convolution: Operation) -> bool:
    """Where not even the result's rank is known, no pass has looked at shapes, or folded anything into it."""
    image, weights = (value.type.shape or () for value in convolution.operands)
    if len(weights) != 4 or weights[2] is None:
        return False
    layout = layout_of(convolution)
    channels = image[layout.channel_axis()] if layout and len(image) == 4 else None
    if channels is not None:
        return channels != weights[2]
    return convolution.result.type.shape is not None and weights[3] != 1
