from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.transforms.state.stacks import STACK_OPS, decompose_stacks


class TfStackOpsDecomposition(Pass):
    """Turn each stack into two local variables, for its buffer and its size.

    A stack needs a constant capacity, and a push of a static shape. It is followed as tensor lists are by
    `--tf-tensor-list-ops-decomposition`. `--tf-promote-resources-to-args` then removes the variables.
    """

    works_on = STACK_OPS

    def run(self, module: Operation) -> None:
        decompose_stacks(module, self.context)
