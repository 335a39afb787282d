from __future__ import annotations

from tfcall_opt.dialects.tf.executor.ops import ISLAND, SOURCE, wrapped_op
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
            live = self._live_nodes(graph)
            for node in reversed(graph.body):
                if node not in live:
                    node.discard()
                    self.statistics["nodes-pruned"] += 1

    def _live_nodes(self, graph: Operation) -> set[Operation]:
        body, live = graph.body, set()
        pending = [body.terminator, *filter(self._is_preserved, body)]
        while pending:
            node = pending.pop()
            if node not in live:
                live.add(node)
                pending += [v.op for op in node.walk() for v in op.operands if v.op and v.op.block is body]
                if node.info is SOURCE:
                    pending += node.results[1].users()
        return live

    def _is_preserved(self, node: Operation) -> bool:
        op = wrapped_op(node) if node.info is ISLAND else None
        return op is not None and (op.name in self.ops_to_preserve or "MustExecute" in op.info.traits)
