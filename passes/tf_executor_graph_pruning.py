from __future__ import annotations

from tfcall_opt.dialects.tf.executor.pruning import unfetched_nodes
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.symbols import symbol_name
from tfcall_opt.pipeline.base import Pass, option


class PruneGraphs(Pass, name="tf-executor-graph-pruning", anchor="func.func"):
    """Remove the executor nodes that no fetch needs, as TensorFlow's executor would never run them.

    A `@main` without tf.entry_function is a v1 graph whose fetches are not known yet, and stays whole.
    """

    works_on = ("tf_executor.graph",)

    ops_to_preserve: tuple[str, ...] = option((), "Names of ops to keep anyway.")

    def run(self, function: Operation) -> None:
        if symbol_name(function) == "main" and "tf.entry_function" not in function.attrs:
            return
        for graph in reversed(function.find("tf_executor.graph")):
            for node in unfetched_nodes(graph, self.ops_to_preserve):
                node.discard()
                self.statistics["nodes-pruned"] += 1
