"""Ops that hand on what their regions give, and the nodes of v1 control flow."""

from __future__ import annotations

from functools import reduce

from tfcall_opt.dialects.tf.executor.ops import data_operands
from tfcall_opt.dialects.tf.shapes.facts import Fact, confined, either
from tfcall_opt.dialects.tf.shapes.signatures import signatures
from tfcall_opt.dialects.tf.shapes.site import (
    Learned,
    Site,
    rule,
)
from tfcall_opt.dialects.tf.shapes.sizes import (
    AxisSize,
)
from tfcall_opt.ir.core import Operation

signatures({"-> []": "ToBool LoopCond tf_executor.LoopCond"})


def yielded(op: Site, end: Operation) -> list[Fact]:
    """What a region gives, without the names of its own sizes."""

    def is_outside(size: AxisSize) -> bool:
        block = size.value.block
        holder = block.region.op if block and block.region else None
        return holder is not None and holder is not op.op and op.op not in holder.ancestors()

    return [confined(op.facts[value], is_outside) for value in data_operands(end)]


@rule("tf_executor.graph tf_executor.island tf_device.launch tf_device.cluster")
def _returned(op: Site) -> list[Learned]:
    return [*yielded(op, op.op.body.terminator)]


@rule("IfRegion CaseRegion")
def _yielded_by_any(op: Site) -> list[Learned]:
    branches = [yielded(op, region.blocks[0].terminator) for region in op.op.regions]
    return [reduce(either, facts) for facts in zip(*branches, strict=True)]


@rule("tf_executor.Switch tf_executor._SwitchN")
def _switch(op: Site) -> list[Learned]:
    return op.each_result(op.operands[0])[1:]


@rule("tf_executor.Enter")
def _enter(op: Site) -> Learned:
    return op.operands[0]


@rule("tf_executor.Exit")
def _exit(op: Site) -> Learned:
    """A size that is named inside the loop is another in each round."""
    return confined(op.operands[0])


@rule("tf_executor.Merge")
def _merge(op: Site) -> list[Learned]:
    return [reduce(either, op.operands[: len(data_operands(op.op))]), ()]
