"""Turning a model's graphs into plain ops, leaving out the nodes that TensorFlow would not run."""

from __future__ import annotations

from tfcall_opt.analysis.callgraph import functions_in, users_by_symbol
from tfcall_opt.analysis.effects import effects_of
from tfcall_opt.dialects.tf.executor.lifting import lift, v1_control_flow
from tfcall_opt.dialects.tf.executor.ops import GRAPH
from tfcall_opt.dialects.tf.executor.pruning import is_entry, unfetched_nodes
from tfcall_opt.dialects.tf.inlining import is_inlined_at_run_time
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.interning import lazy
from tfcall_opt.ir.symbols import has_body, visibility


def lift_graphs(module: Operation, context: Context) -> list[Operation]:
    """Returns the graphs that stay: those with v1 control flow, and those of `fetches_nothing` functions."""
    lifter = _Lifter(module, context)
    for function in filter(has_body, functions_in(module)):
        if fetches_nothing(function):
            lifter.stayed += function.body.ops()[:1]
        else:
            lifter.lift_inside(function, function)
    return lifter.stayed


def prune_graphs(module: Operation, context: Context) -> None:
    """Drop the nodes that TensorFlow would not run."""
    lifter = _Lifter(module, context)
    for function in filter(has_body, functions_in(module)):
        for graph in () if fetches_nothing(function) else function.find("tf_executor.graph"):
            if graph.block is not None:
                lifter.prune(graph, function)


def fetches_nothing(function: Operation) -> bool:
    """Whether this is a model whose outputs were never named, so that any of its nodes may be wanted."""
    graph = function.body.first
    if graph is None or graph.info is not GRAPH or graph.next is not function.body.last:
        return False
    fetch = graph.body.terminator
    is_exported = "tf_saved_model.exported_names" in function.attrs
    return (
        not fetch.operands and fetch.prev is not None and visibility(function) == "public" and not is_exported
    )


class _Lifter:
    def __init__(self, module: Operation, context: Context) -> None:
        self._module = module
        self._context = context
        self.stayed: list[Operation] = []

    def lift_inside(self, holder: Operation, function: Operation) -> None:
        """Outer graphs go first, so that their islands are never walked."""
        for block in [block for region in holder.regions for block in region.blocks]:
            op = block.first
            while op is not None:
                before = op.prev
                if op.info is not GRAPH or not self._lift(op, function):
                    before = op
                    if op.regions:
                        self.lift_inside(op, function)
                op = before.next if before else block.first

    def prune(self, graph: Operation, function: Operation) -> None:
        # Most graphs use all that they compute, and can be lifted without a search.
        loose = [
            n for n in graph.body.ops()[:-1] if not (n.results and n.results[0].uses) and not n.is_used()
        ]
        if loose and self._runs_only_fetches(function, loose):
            for node in unfetched_nodes(graph):
                node.discard()

    def _lift(self, graph: Operation, function: Operation) -> bool:
        self.prune(graph, function)
        if v1_control_flow(graph):
            self.stayed.append(graph)
            return False
        lift(graph)
        return True

    def _runs_only_fetches(self, function: Operation, loose: list[Operation]) -> bool:
        """An entry does, and so does a function that the runtime inlines. Others run all nodes with state."""
        if is_entry(function):
            return True
        if not any(effects_of(node, self._context).may_write for node in loose):
            return False
        users = self._users.get(function, ())
        return visibility(function) != "public" and all(
            is_inlined_at_run_time(user, function) and user.name != "tf.LegacyCall" for user in users
        )

    @lazy
    def _users(self) -> dict[Operation, list[Operation]]:
        return users_by_symbol(self._module, self._context.symbols)
