"""Turning a graph of islands into plain ops, and the inlining rules that rely on it."""

from __future__ import annotations

from tfcall_opt.dialects.tf.executor.ops import FETCH, GRAPH, ISLAND, tf_executor
from tfcall_opt.dialects.tf.state.aliases import separate_states
from tfcall_opt.inline.rules import INLINE_RULES, InlineRules, Reason
from tfcall_opt.ir.core import Operation, Region


def v1_control_flow(graph: Operation) -> Operation | None:
    """The first node that keeps `graph` from being lifted, if there is one."""
    node = graph.body.first
    while node is not None and node.info is ISLAND:
        node = node.next
    return None if node is None or node.info is FETCH else node


def lift(graph: Operation) -> None:
    """Replace a graph of islands by what they hold.

    An island comes after all that it waits for, so their order honours every control edge.
    """
    block = graph.block
    assert block is not None
    nodes = graph.body
    *islands, fetch = nodes.ops()
    lifted = []
    for island in islands:
        body = island.regions[0].blocks[0]
        end, op = body.last, body.first
        assert end is not None
        # The island and its yield are dropped without being unlinked, which would take half of the time.
        for index, value in enumerate(end.operands):
            del value.uses[end, index]
            island.results[index].replace_uses(value)
        while op is not end and op is not None:
            following, op.block = op.next, None
            lifted.append(block.insert(op, graph))
            op = following
        island.block = end.block = None
    nodes.first, fetch.prev = fetch, None
    if len(islands) > 1:
        separate_states([*lifted, fetch])
    graph.replace_with(fetch.operands[: len(graph.results)])


class _ExecutorRules(InlineRules):
    def accepts_body(self, destination: Operation, body: Region) -> bool:
        return destination.info is ISLAND and len(body.blocks) == 1

    def refuse_op(self, op: Operation) -> Reason | None:
        node = v1_control_flow(op) if op.info is GRAPH else None
        if node is None:
            return None
        return Reason("v1-control-flow", f"the callee's graph has {node.name}, so it cannot be lifted", node)

    def needs_lifting(self, op: Operation) -> bool:
        return op.info is GRAPH

    def lift(self, op: Operation) -> None:
        lift(op)


tf_executor.provide(INLINE_RULES, _ExecutorRules())
