from __future__ import annotations

from tfcall_opt.analysis.effects import effects_of
from tfcall_opt.dialects.tf.executor.lifting import lift, v1_control_flow
from tfcall_opt.dialects.tf.executor.pruning import is_entry, unfetched_nodes
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass

_UNFETCHED = (
    "no fetch needs this node, but once lifted it runs; use --tf-executor-graph-pruning first, or --flatten"
)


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
            for node in unfetched_nodes(graph) if is_entry(function) else ():
                if effects_of(node, self.context).may_write:
                    self.context.warn(_UNFETCHED, node.location)
                    break
            lift(graph)
