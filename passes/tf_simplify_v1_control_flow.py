from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.transforms.v1_graphs.simplifying import simplify_v1_graphs


class SimplifyV1ControlFlow(Pass, name="tf-simplify-v1-control-flow", anchor="func.func"):
    """Resolve the v1 branches that a constant decides, and lift all nodes that always run out of the graph.

    Each conditional or loop that is left becomes a small graph of its own, without needless tf.Identity,
    tf.NoOp or repeated nodes. The other passes then reach the ops between those graphs.
    """

    works_on = ("tf_executor.graph",)

    def run(self, function: Operation) -> None:
        self.statistics.update(simplify_v1_graphs(function, self.context))
