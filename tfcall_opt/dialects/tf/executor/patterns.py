"""Graphs and islands that hold too little to be needed."""

from __future__ import annotations

from tfcall_opt.analysis.effects import effects_of
from tfcall_opt.dialects.tf.executor.ops import ISLAND, data_operands, tf_executor
from tfcall_opt.dialects.tf.executor.pruning import is_entry
from tfcall_opt.ir.core import Operation
from tfcall_opt.rewrite.rewriter import Rewriter


@tf_executor.canonicalizes("graph")
def dissolve_trivial_graph(graph: Operation, rewriter: Rewriter) -> bool:
    """A graph of at most one island orders nothing."""
    fetch, island = graph.body.terminator, graph.body.first
    if island is fetch:
        rewriter.replace(graph, data_operands(fetch))
        return True
    if island is None or island.next is not fetch or island.info is not ISLAND:
        return False
    if not island.is_used() and is_entry(graph.parent) and effects_of(island, rewriter.context).may_write:
        # It never runs as long as it is a node.
        return False
    yielded = island.body.terminator.operands
    values = [yielded[value.index] if value.op is island else value for value in data_operands(fetch)]
    rewriter.inline_block(island.body, graph)
    rewriter.replace(graph, values)
    return True


def _drop_control_edges(node: Operation, rewriter: Rewriter) -> None:
    control = node.results[-1]
    for user in dict.fromkeys(control.users()):
        rewriter.set_operands(user, [operand for operand in user.operands if operand is not control])


@tf_executor.canonicalizes("island")
def drop_empty_island(island: Operation, rewriter: Rewriter) -> bool:
    """An island without ops only relays one control edge, or one value that nothing waits for."""
    end = island.regions[0].blocks[0].first
    if end is None or end.next is not None:
        return False
    if len(island.operands) == 1 and not end.operands:
        rewriter.replace(island, island.operands)
    elif not island.operands and not end.operands:
        _drop_control_edges(island, rewriter)
        rewriter.erase(island)
    elif not island.operands and len(end.operands) == 1 and not island.results[1].uses:
        rewriter.replace_uses(island.result, end.operands[0])
        rewriter.erase(island)
    else:
        return False
    return True


@tf_executor.canonicalizes("ControlTrigger")
def drop_empty_trigger(trigger: Operation, rewriter: Rewriter) -> bool:
    if trigger.operands:
        return False
    _drop_control_edges(trigger, rewriter)
    rewriter.erase(trigger)
    return True
