"""Cleaning up the nodes of a graph with v1 control flow, without changing when any of them is dead."""

from __future__ import annotations

from tfcall_opt.analysis.effects import effects_of
from tfcall_opt.dialects.tf.executor.edges import may_be_expanded
from tfcall_opt.dialects.tf.executor.ops import FETCH, ISLAND, data_operands, wrapped_op
from tfcall_opt.dialects.tf.patterns.matching import takes_any_shape
from tfcall_opt.dialects.tf.traits import HINTS, IDENTITIES
from tfcall_opt.dialects.tf.types import is_reference
from tfcall_opt.ir.cloning import clone_op
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import element_of
from tfcall_opt.rewrite.folding import is_elided
from tfcall_opt.transforms.v1_graphs.nodes import (
    ENTER,
    MERGE,
    SWITCHES,
    constant_in,
    controls_of,
    inputs_of,
    starts_a_loop,
)


def tidy_graph(graph: Operation, context: Context) -> None:
    _drop_idle_fetches(graph, context)
    first: dict[tuple[object, ...], Operation] = {}
    for node in graph.body.ops()[:-1]:
        if node.info is ISLAND:
            _drop_implied_controls(node)
            if _skip_relay(node):
                continue
        key = _key(node, context)
        twin = node if key is None else first.setdefault(key, node)
        if twin is not node:
            node.replace_with(twin.results)
        elif node.info is ISLAND:
            _take_in_constants(node, context)


def _drop_idle_fetches(graph: Operation, context: Context) -> None:
    """An unused result may be all that makes an effect run, so then its node is still waited for."""
    fetch, unused = graph.body.terminator, {result.index for result in graph.results if not result.uses}
    values = data_operands(fetch)
    sources = [values[index].op for index in sorted(unused) if values[index].block is graph.body]
    controls = [*controls_of(fetch), *[node.results[-1] for node in sources if node]]
    kept = [value for index, value in enumerate(values) if index not in unused]
    fetch.set_operands([*kept, *(dict.fromkeys(controls) if effects_of(graph, context).may_write else ())])
    graph.remove_results(unused)


def _node_of(user: Operation, graph: Operation | None) -> Operation:
    return next(op for op in (user, *user.ancestors()) if op.parent is graph)


def _relayed(island: Operation) -> list[Value] | None:
    """What an island yields, if it does nothing but hand values on and wait."""
    *ops, end = island.body.ops()
    if not ops:
        return end.operands
    only = wrapped_op(island)
    if only is None or only.name not in (*IDENTITIES, "tf.NoOp") or len(only.operands) != len(only.results):
        return None
    return None if any(is_reference(element_of(value.type)) for value in only.operands) else only.operands


def _is_one_node(island: Operation) -> bool:
    op = wrapped_op(island)
    return op is not None and not may_be_expanded(op)


def _runs_functions(node: Operation) -> bool:
    """Then to wait for it is not the same as to wait for one of its results."""
    return node.info is ISLAND and any(map(may_be_expanded, node.body))


def _drop_implied_controls(island: Operation) -> None:
    """Waiting for a node adds nothing to taking its result, or the value that it only hands on."""
    taken = {*inputs_of(island)} if island.operands else set()

    def is_implied(control: Value) -> bool:
        source = control.op
        if source is None or source.info is not ISLAND:
            return False
        if (_is_one_node(source) or _relayed(source)) and not taken.isdisjoint(source.results[:-1]):
            return True
        values = None if source.operands else _relayed(source)
        return bool(values) and taken.issuperset(values or ())

    if taken and (_is_one_node(island) or _relayed(island)):
        island.set_operands([control for control in island.operands if not is_implied(control)])


def _skip_relay(island: Operation) -> bool:
    """Its users take its inputs, and wait for what it waited for."""
    values = _relayed(island)
    if values is None or len(values) > 1:
        return False
    graph, control = island.parent, island.results[-1]
    source = values[0].op if values and values[0].block is island.block else None
    takers = [
        *dict.fromkeys([_node_of(user, graph) for value in island.results[:-1] for user in value.users()])
    ]
    waiters = [*dict.fromkeys(control.users())]
    # Only a node after a Switch can say which side was taken, and a Merge is not killed by a control edge.
    if waiters and source is not None and (source.info in SWITCHES or _runs_functions(source)):
        return False
    if island.operands and any(node.info in (MERGE, FETCH) for node in takers):
        return False
    if min(len(island.operands), len(takers) + len(waiters)) > 1:
        return False
    if (
        values
        and values[0].type is not island.result.type
        and not all(map(takes_any_shape, island.result.users()))
    ):
        return False
    awaited = [*island.operands, *([source.results[-1]] if source else ())]
    for node in takers:
        _set_controls(node, [*controls_of(node), *island.operands])
    for node in waiters:
        _set_controls(node, [*[value for value in controls_of(node) if value is not control], *awaited])
    for result, value in zip(island.results, values, strict=False):
        result.replace_uses(value)
    island.erase()
    return True


def _set_controls(node: Operation, controls: list[Value]) -> None:
    node.set_operands([*data_operands(node), *dict.fromkeys(controls)])


def _key(node: Operation, context: Context) -> tuple[object, ...] | None:
    """Equal for two nodes that always give the same."""
    if node.info is ISLAND and starts_a_loop(node):
        return None
    if node.info is ISLAND and node.body.first is node.body.last:
        return ISLAND, frozenset(node.operands), *node.body.terminator.operands
    op = wrapped_op(node) if node.info is ISLAND else node if node.info in (*SWITCHES, ENTER) else None
    if (
        op is None
        or op.regions
        or is_elided(op.attrs)
        or (op is not node and not effects_of(op, context).is_pure)
    ):
        return None
    if any(is_reference(element_of(value.type)) for value in op.operands):
        return None
    return (
        op.info,
        op.attrs.without(*HINTS),
        op.result_types,
        frozenset(controls_of(node)),
        *data_operands(op),
    )


def _take_in_constants(island: Operation, context: Context) -> None:
    """An op on constants gets them into its island, to be folded there, and waits for what they did."""
    op = wrapped_op(island)
    if op is None or not effects_of(op, context).is_pure or op.regions:
        return
    inner = [value for value in op.operands if value.block is island.block]
    if not inner or not all(constant_in(value.op) for value in inner):
        return
    if not all(value.op and value.op.info.is_constant for value in op.operands if value not in inner):
        return
    for index, value in enumerate(op.operands):
        if (constant := constant_in(value.op)) and value.op:
            _set_controls(island, [*island.operands, *value.op.operands])
            op.set_operand(index, clone_op(constant).insert_before(op).result)
