from __future__ import annotations

from tfcall_opt.dialects.tf.executor.ops import CONTROL, FETCH, GRAPH, ISLAND, YIELD
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Block, Operation, Region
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
        location, types, work, nodes = function.location, end.operand_types, Block(), Block()
        for op in ops:
            work.append(op)
        Builder(work, None, location).create(YIELD, end.operands)
        build = Builder(nodes, None, location)
        island = build.create(ISLAND, (), [*types, CONTROL], regions=[Region(work)])
        build.create(FETCH, island.results[:-1] or island.results)
        graph = Builder.before(end).at(location).create(GRAPH, (), types, regions=[Region(nodes)])
        end.set_operands(graph.results)
