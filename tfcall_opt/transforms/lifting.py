"""Turning a model's graphs into plain ops, leaving out the nodes that TensorFlow would not run."""

from __future__ import annotations

from tfcall_opt.analysis.callgraph import functions_in
from tfcall_opt.dialects.tf.executor.lifting import lift, v1_control_flow
from tfcall_opt.dialects.tf.executor.ops import GRAPH, graph_of_function
from tfcall_opt.dialects.tf.executor.pruning import is_entry, unfetched_nodes
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.symbols import has_body, visibility
from tfcall_opt.transforms.unrun import drop_unrun_effects


def lift_graphs(module: Operation, context: Context) -> list[Operation]:
    """Returns the graphs that stay: those with v1 control flow, and those of `fetches_nothing` functions."""
    drop_unrun_effects(module, context, lifts_branches=True)
    stayed: list[Operation] = []
    for function in filter(has_body, functions_in(module)):
        if fetches_nothing(function):
            stayed += function.body.ops()[:1]
        else:
            _lift_inside(function, function, stayed)
    return stayed


def prune_graphs(module: Operation, context: Context) -> None:
    """Drop the nodes that TensorFlow would not run."""
    drop_unrun_effects(module, context, lifts_branches=False)
    for function in filter(has_body, functions_in(module)):
        for graph in () if fetches_nothing(function) else function.find("tf_executor.graph"):
            if graph.block is not None:
                _prune(graph, function)


def fetches_nothing(function: Operation) -> bool:
    """Whether this is a model whose outputs were never named, so that any of its nodes may be wanted."""
    if (graph := graph_of_function(function)) is None:
        return False
    fetch = graph.body.terminator
    is_exported = "tf_saved_model.exported_names" in function.attrs
    return (
        not fetch.operands and fetch.prev is not None and visibility(function) == "public" and not is_exported
    )


def _lift_inside(holder: Operation, function: Operation, stayed: list[Operation]) -> None:
    """Outer graphs go first, so that their islands are never walked."""
    for block in [block for region in holder.regions for block in region.blocks]:
        op = block.first
        while op is not None:
            before = op.prev
            if op.info is GRAPH:
                _prune(op, function)
            if op.info is GRAPH and not v1_control_flow(op):
                lift(op)
            else:
                before = op
                stayed += [op] if op.info is GRAPH else ()
                if op.regions:
                    _lift_inside(op, function, stayed)
            op = before.next if before else block.first


def _prune(graph: Operation, function: Operation) -> None:
    # Most graphs use all that they compute, and can be lifted without a search.
    nodes = graph.body.ops()[:-1] if is_entry(function) else ()
    if any(not (node.results and node.results[0].uses) and not node.is_used() for node in nodes):
        for node in unfetched_nodes(graph):
            node.discard()
