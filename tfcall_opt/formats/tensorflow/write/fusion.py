"""Keeping TensorFlow from fusing nodes into a kernel that cannot run them.

On a CPU it joins a convolution with the bias or batch normalization after it, although the joint kernel knows
no groups. Keras avoids that with a `jit_compile` boundary, which flattening removes.
"""

from __future__ import annotations

from tfcall_opt.dialects.tf.executor.ops import ISLAND
from tfcall_opt.formats.tensorflow.write.nodes import Kind
from tfcall_opt.ir.attributes import TRUE
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.locations import NodeLocation


def guarded_from_fusion(kind: Kind, op: Operation) -> Kind:
    if kind.op != "Conv2D" or not _is_grouped(op) or _is_as_it_was_read(op):
        return kind
    return kind._replace(attrs=kind.attrs.updated({"_grappler_do_not_remove": TRUE}))


def _is_as_it_was_read(op: Operation) -> bool:
    return op.parent is not None and op.parent.info is ISLAND and isinstance(op.location, NodeLocation)


def _is_grouped(convolution: Operation) -> bool:
    image, weights = (value.type.shape or () for value in convolution.operands)
    if not len(image) == len(weights) == 4:
        return False
    channels = image[-1 if convolution.attribute("data_format").endswith("C") else 1]
    return channels is not None and weights[2] not in (None, channels)
