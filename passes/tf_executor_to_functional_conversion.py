from __future__ import annotations

from tfcall_opt.dialects.tf.executor.lifting import lift, v1_control_flow
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass


class ExecutorToFunctional(Pass, name="tf-executor-to-functional-conversion", anchor="func.func"):
    """Replace each tf_executor.graph by the ops of its islands, in an order that honours control edges.

    A graph with v1 control flow (Switch, Merge, Enter...) is an error.
    """

    works_on = ("tf_executor.graph",)

    def run(self, function: Operation) -> None:
        for graph in reversed(function.find("tf_executor.graph")):
            if node := v1_control_flow(graph):
                raise node.error(
                    "is v1 control flow, which has no form outside a graph; --flatten leaves such graphs"
                )
            lift(graph)
