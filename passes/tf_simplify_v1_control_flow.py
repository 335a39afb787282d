from __future__ import annotations

from tfcall_opt.dialects.tf.executor.lifting import v1_control_flow
from tfcall_opt.dialects.tf.executor.pruning import unfetched_nodes
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.transforms.lifting import fetches_nothing
from tfcall_opt.transforms.v1_graphs.gates import split_graph
from tfcall_opt.transforms.v1_graphs.switches import resolve_switches
from tfcall_opt.transforms.v1_graphs.tidy import tidy_graph


class SimplifyV1ControlFlow(Pass, name="tf-simplify-v1-control-flow", anchor="func.func"):
    """Resolve the v1 branches that a constant decides, and lift all nodes that always run out of the graph.

    Each conditional or loop that is left becomes a small graph of its own, without needless tf.Identity,
    tf.NoOp or repeated nodes. The other passes then reach the ops between those graphs.
    """

    works_on = ("tf_executor.graph",)

    def run(self, function: Operation) -> None:
        if fetches_nothing(function):
            return
        for graph in filter(v1_control_flow, reversed(function.find("tf_executor.graph"))):
            self.statistics["switches-resolved"] += resolve_switches(graph)
            tidy_graph(graph, self.context)
            for node in unfetched_nodes(graph):
                node.discard()
            self.statistics["nodes-lifted"] += split_graph(graph)
