"""`--tf-simplify-v1-control-flow` as a function."""

from __future__ import annotations

from collections import Counter

from tfcall_opt.dialects.tf.executor.lifting import v1_control_flow
from tfcall_opt.dialects.tf.executor.pruning import unfetched_nodes
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.transforms.lifting import fetches_nothing
from tfcall_opt.transforms.v1_graphs.gates import split_graph
from tfcall_opt.transforms.v1_graphs.switches import resolve_switches
from tfcall_opt.transforms.v1_graphs.tidy import tidy_graph


def simplify_v1_graphs(function: Operation, context: Context) -> Counter[str]:
    """Resolve the branches that a constant decides, and lift the nodes that always run.

    Returns how often each was done: empty, and so false, if neither was.
    """
    counts: Counter[str] = Counter()
    graphs = [] if fetches_nothing(function) else function.find("tf_executor.graph")
    for graph in filter(v1_control_flow, reversed(graphs)):
        counts["switches-resolved"] += resolve_switches(graph)
        tidy_graph(graph, context)
        for node in unfetched_nodes(graph):
            node.discard()
        counts["nodes-lifted"] += split_graph(graph)
    return +counts
