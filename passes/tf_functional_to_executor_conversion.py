from __future__ import annotations

from tfcall_opt.analysis.effects import effects_of
from tfcall_opt.dialects.tf.executor.islands import graph_of, island_of
from tfcall_opt.dialects.tf.executor.ops import GRAPH
from tfcall_opt.ir.core import Block, Operation
from tfcall_opt.pipeline.base import Pass


class FunctionalToExecutor(Pass, name="tf-functional-to-executor-conversion", anchor="func.func"):
    """Wrap the body of each function in a tf_executor.graph of one island.

    A function that is a graph already, or has several blocks, stays as it is.
    """

    def run(self, function: Operation) -> None:
        *ops, end = function.body.ops()
        if len(function.regions[0].blocks) > 1 or end.name != "func.return":
            return
        if len(ops) == 1 and ops[0].info is GRAPH:
            return
        work, nodes, hides_writes = Block(), Block(), self._hides_writes(ops)
        for op in ops:
            work.append(op)
        island = nodes.append(island_of(work, end.operands, (), function.location))
        fetched = island.results if hides_writes else island.results[:-1] or island.results
        graph = graph_of(nodes, fetched, function.location)
        end.set_operands(graph.insert_before(end).results)

    def _hides_writes(self, ops: list[Operation]) -> bool:
        """An island of one op is a node. Only a control edge waits for the writes of what that node runs."""
        is_one_call = len(ops) == 1 and bool(ops[0].attrs.symbols)
        return is_one_call and bool(effects_of(ops[0], self.context).writes)
