"""Device regions that hold nothing, or return what came from outside."""

from __future__ import annotations

from tfcall_opt.dialects.tf.device.ops import tf_device
from tfcall_opt.dialects.tf.types import TfType
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.types import element_of
from tfcall_opt.rewrite.results import forward_results
from tfcall_opt.rewrite.rewriter import Rewriter


@tf_device.canonicalizes("launch")
def drop_empty_launch(launch: Operation, rewriter: Rewriter) -> bool:
    end = launch.body.terminator
    if end.prev is not None or len(end.operands) != len(launch.results):
        return False
    if any(
        old.uses and old.type is not new.type for old, new in zip(launch.results, end.operands, strict=True)
    ):
        return False
    rewriter.replace(launch, end.operands)
    return True


@tf_device.canonicalizes("cluster")
def forward_outside_strings(cluster: Operation, rewriter: Rewriter) -> bool:
    """A device cannot hold a string, so one from outside is not returned, unless a variable receives it."""
    end = cluster.body.terminator
    forwarded = {
        result.index: value
        for result, value in zip(cluster.results, end.operands, strict=False)
        if element_of(value.type) is TfType("string")
        and value.type is result.type
        and value.block is not end.block
        and all(user.name != "tf.AssignVariableOp" for user in result.users())
    }
    if forwarded:
        forward_results(cluster, forwarded, [end], rewriter)
    return bool(forwarded)
