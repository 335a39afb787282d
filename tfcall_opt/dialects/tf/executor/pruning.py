"""Which nodes of a graph run."""

from __future__ import annotations

from collections.abc import Container

from tfcall_opt.dialects.tf.executor.ops import ISLAND, SOURCE, wrapped_op
from tfcall_opt.ir.core import Operation

ENTRY_MARKS = ("tf.entry_function", "tf_saved_model.exported_names")


def is_entry(function: Operation | None) -> bool:
    """Whether this is a whole model's graph, which runs only what its fetches need."""
    return function is not None and any(name in function.attrs for name in ENTRY_MARKS)


def unfetched_nodes(graph: Operation, preserved: Container[str] = ()) -> list[Operation]:
    """Those that no fetch needs, last first. Ops that must execute or have a `preserved` name are needed."""
    body = graph.body
    nodes, live = body.ops(), set()
    pending = [body.terminator, *[node for node in nodes if _is_needed(node, preserved)]]
    while pending:
        node = pending.pop()
        if node not in live:
            live.add(node)
            pending += [v.op for op in node.walk() for v in op.operands if v.op and v.op.block is body]
            if node.info is SOURCE:
                pending += node.results[1].users()
    return [node for node in reversed(nodes) if node not in live]


def _is_needed(node: Operation, preserved: Container[str]) -> bool:
    op = wrapped_op(node) if node.info is ISLAND else None
    return op is not None and (op.info.name in preserved or "MustExecute" in op.info.traits)
