"""Device regions that hold nothing, or return what came from outside."""

from __future__ import annotations

from tfcall_opt.dialects.tf_device import tf_device
from tfcall_opt.dialects.tf_type import is_resource
from tfcall_opt.ir.core import Operation
from tfcall_opt.rewrite.results import forward_results
from tfcall_opt.rewrite.rewriter import Rewriter


@tf_device.canonicalizes("launch")
def drop_empty_launch(launch: Operation, rewriter: Rewriter) -> bool:
    end = launch.body.terminator
    if end.prev is not None or end.operand_types != launch.result_types:
        return False
    rewriter.replace(launch, end.operands)
    return True


@tf_device.canonicalizes("cluster")
def forward_outside_results(cluster: Operation, rewriter: Rewriter) -> bool:
    """A value from outside need not be returned, nor a handle that only passes through `tf.Identity`."""
    end = cluster.body.terminator
    if end.operand_types != cluster.result_types:
        return False
    forwarded = {}
    for index, value in enumerate(end.operands):
        while (
            is_resource(value.type)
            and value.op
            and value.op.name == "tf.Identity"
            and value.block is end.block
        ):
            value = value.op.operands[0]
        if value.block is not end.block and value.type is cluster.results[index].type:
            forwarded[index] = value
    if forwarded:
        forward_results(cluster, forwarded, [end], rewriter)
    return bool(forwarded)
