"""`--tf-simplify-v1-control-flow` as a function."""

from __future__ import annotations

from collections import Counter

from tfcall_opt.dialects.tf.executor.lifting import v1_control_flow
from tfcall_opt.dialects.tf.executor.pruning import is_entry, unfetched_nodes
from tfcall_opt.dialects.tf.state.aliases import holds_changing_memory
from tfcall_opt.dialects.tf.state.ordering import ordered_effects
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
        _prune(graph, function, context)
        if not holds_changing_memory(graph):
            tidy_graph(graph, context)
            _prune(graph, function, context)
        counts["nodes-lifted"] += split_graph(graph)
    return +counts


def _prune(graph: Operation, function: Operation, context: Context) -> None:
    """Outside an entry, a node with an effect runs although no fetch needs it."""
    unfetched = unfetched_nodes(graph)
    acting = [] if is_entry(function) else [n for n in unfetched if ordered_effects(n, context).may_write]
    for node in unfetched_nodes(graph, also=acting) if acting else unfetched:
        node.discard()
