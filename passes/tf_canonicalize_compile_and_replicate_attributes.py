from __future__ import annotations

from tfcall_opt.dialects.tf.devices import device_type
from tfcall_opt.dialects.tf.ops import device_of
from tfcall_opt.ir.attributes import TRUE, StringAttr
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass

_REPLICATE, _MUST_COMPILE, _DEVICE_TYPE = "_tpu_replicate", "_XlaMustCompile", "_xla_compile_device_type"
_COMPILED_FOR = ("CPU", "GPU", "TPU", "")


class TfCanonicalizeCompileAndReplicateAttributes(Pass, anchor="func.func"):
    """Replace `_tpu_replicate` and `_XlaMustCompile` by the attributes that the XLA bridge reads.

    The first becomes `_replication_info`. Either gives `_xla_compile_device_type`: "TPU" for the first, and
    the type of the op's device for the second.
    """

    works_on = (_REPLICATE, _MUST_COMPILE)

    def run(self, function: Operation) -> None:
        for op in function.walk():
            if (cluster := op.attrs.get(_REPLICATE)) is not None:
                marks = {"_replication_info": cluster, _DEVICE_TYPE: StringAttr("TPU")}
                op.attrs = op.attrs.without(_REPLICATE).updated(marks)
            if (must_compile := op.attrs.get(_MUST_COMPILE)) is not None:
                op.attrs = op.attrs.without(_MUST_COMPILE)
                if must_compile is TRUE and _DEVICE_TYPE not in op.attrs:
                    op.set(_DEVICE_TYPE, StringAttr(_compiled_for(op)))


def _compiled_for(op: Operation) -> str:
    device = device_of(op)
    kind = device if device in _COMPILED_FOR else device_type(device)
    if kind not in _COMPILED_FOR:
        raise op.error(f"'device' has invalid value: XLA compiles for a CPU, GPU or TPU, not for {kind}")
    return kind
