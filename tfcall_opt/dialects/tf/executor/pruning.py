"""Which nodes of a graph run."""

from collections.abc import Container, Iterable
from typing import NamedTuple

from tfcall_opt.dialects.tf.executor.ops import ISLAND, SOURCE, wrapped_op
from tfcall_opt.dialects.tf.opinfo import definition_of
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.opinfo import OpInfo

ENTRY_MARKS = ("tf.entry_function", "tf_saved_model.exported_names")


def is_entry(function: Operation | None) -> bool:
    """Whether this is a whole model's graph, which runs only what its fetches need."""
    return function is not None and any(name in function.attrs for name in ENTRY_MARKS)


def unfetched_nodes(
    graph: Operation, preserved: Container[str] = (), also: Iterable[Operation] = ()
) -> list[Operation]:
    """Those that neither a fetch nor `also` needs, last first.

    Ops that must execute or have a `preserved` name are needed.
    """
    body = graph.body
    nodes, live = body.ops(), set()
    pending = [body.terminator, *also, *[node for node in nodes if must_execute(node, preserved)]]
    while pending:
        node = pending.pop()
        if node not in live:
            live.add(node)
            pending += [v.op for op in node.walk() for v in op.operands if v.op and v.op.block is body]
            if node.info is SOURCE:
                pending += node.results[1].users()
    return [node for node in reversed(nodes) if node not in live]


def must_execute(node: Operation, preserved: Container[str] = ()) -> bool:
    op = wrapped_op(node) if node.info is ISLAND else None
    return op is not None and (op.info.name in preserved or "MustExecute" in op.info.traits)


class Outline(NamedTuple):
    """What a reader knows of a node, before there are types or functions to look at."""

    info: OpInfo
    names_functions: bool
    starts_control_edge: bool
    is_control_result: bool


def edges_decide_effects(nodes: Iterable[Outline], result_count: int) -> bool:
    """Whether it may take a graph's control edges to tell which effects run. Not for most `tf.function`s."""
    kinds = {*nodes}
    acting = [node for node in kinds if _may_write(node.info)]
    if any(not node.is_control_result and (node.names_functions or result_count > 1) for node in acting):
        return True
    # The kind of such a call does not say whether its function has effects.
    if result_count > 1 and any(n.info.name == "tf.LegacyCall" and not n.is_control_result for n in kinds):
        return True
    # An edge from a value may be all that makes a function compute it.
    awaits_value = any(
        node.starts_control_edge and node.info.effects == "none" and node.info.name != "tf.NoOp"
        for node in kinds
    )
    return awaits_value and any(node.names_functions for node in acting)


def _may_write(info: OpInfo) -> bool:
    definition = definition_of(info)
    if definition is None or info.effects in ("read", "allocate"):
        return info.effects == "unknown"
    takes_reference = any(argument.is_ref for argument in definition.inputs)
    return (definition.is_stateful or takes_reference) and "seed2" not in definition.attrs
