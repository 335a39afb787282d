"""Removing the effects that never run, so that all the others may be put in sequence."""

from __future__ import annotations

from tfcall_opt.analysis.callgraph import components, cyclic_nodes, functions_in
from tfcall_opt.analysis.effects import effects_of
from tfcall_opt.dialects.tf.control_flow import FUNCTIONAL_FORMS, functions_of
from tfcall_opt.dialects.tf.executor.islands import identity_island
from tfcall_opt.dialects.tf.executor.lifting import v1_control_flow
from tfcall_opt.dialects.tf.executor.ops import ISLAND, data_operands, graph_of_function, wrapped_op
from tfcall_opt.dialects.tf.executor.pruning import is_entry, unfetched_nodes
from tfcall_opt.dialects.tf.ops import build_cast, build_constant
from tfcall_opt.dialects.tf.state.handles import is_handle
from tfcall_opt.dialects.tf.state.ordering import ordered_effects
from tfcall_opt.dialects.upstream.func.editing import private_copy, redirect
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr, DenseStringsAttr, is_numeric
from tfcall_opt.ir.symbols import has_body
from tfcall_opt.ir.types import TensorType, element_of
from tfcall_opt.transforms.demand import Demand


def drop_unrun_effects(module: Operation, context: Context, *, lifts_branches: bool) -> None:
    """Afterwards each effect runs whenever its function does, and a call that is waited for is over.

    Without `lifts_branches`, the functions of branches and loops are going to stay graphs.
    """
    functions = filter(has_body, functions_in(module))
    if not any(_may_not_run(function, context) for function in functions):
        return
    while _copy_for_other_demands(demand := Demand(module, context), context):
        context.forget_analyses()
    graphs = {function: graph for function in demand.users if (graph := graph_of_function(function))}
    unrun = [node for graph in graphs.values() for node in _unrun_nodes(graph, demand)]
    if any(ordered_effects(node, context).may_write for node in unrun):
        for function, users in demand.users.items():
            ends = [graphs[function].body.terminator] if function in graphs else [function.body.terminator]
            for op in (*ends, *users) if users else ():
                _stand_in_for_operands(op, demand)
    elif any(effects_of(node, context).may_write for node in unrun):
        unrun = [node for graph in graphs.values() for node in unfetched_nodes(graph)]
    else:
        unrun = []
    for node in unrun:
        if node not in demand.started:
            node.discard()
    for function, graph in graphs.items():
        users = demand.users[function]
        stays = v1_control_flow(graph) or (
            not lifts_branches and any(u.name in FUNCTIONAL_FORMS for u in users)
        )
        if users and stays and _loose_effects(graph, context):
            _wait_for_results(graph)
    context.forget_analyses()


def _may_not_run(function: Operation, context: Context) -> bool:
    """Whether it has an effect of which only the functions around it can tell. False for a `tf.function`."""
    graph = graph_of_function(function)
    if graph is None:
        return False
    if is_entry(function):
        ops = [wrapped_op(node) for node in graph.body if node.info is ISLAND]
        if not any(op and op.name in FUNCTIONAL_FORMS for op in ops):
            return False
    return bool(_loose_effects(graph, context))


def _loose_effects(graph: Operation, context: Context) -> list[Operation]:
    """The nodes with an effect that are no control results."""
    *nodes, fetch = graph.body.ops()
    awaited = {value.op for value in fetch.operands[len(graph.results) :]}
    islands = [node for node in nodes if node not in awaited and node.info is ISLAND]
    suspects = [n for n in islands if any(op.info.effects != "none" or op.attrs.symbols for op in n.body)]
    return [node for node in suspects if effects_of(node, context).may_read]


def _unrun_nodes(graph: Operation, demand: Demand) -> list[Operation]:
    return [node for node in graph.body.ops()[:-1] if node not in demand.started]


def _copy_for_other_demands(demand: Demand, context: Context) -> bool:
    """Where the users of a function need different effects of it, each kind gets a copy of its own."""
    callees: dict[Operation, list[Operation]] = {function: [] for function in demand.users}
    for function, users in demand.users.items():
        for user in users:
            callees[next(op for op in user.ancestors() if op.info.is_function)].append(function)
    recursive, loose, copied = cyclic_nodes(callees, callees.__getitem__), set[Operation](), False
    for function in [each for group in components(callees, callees.__getitem__) for each in group]:
        graph = graph_of_function(function)
        nodes = _loose_effects(graph, context) if graph else []
        if any(ordered_effects(n, context).may_write for n in nodes) or not loose.isdisjoint(
            callees[function]
        ):
            loose.add(function)
        groups: dict[object, list[Operation]] = {}
        for user in demand.users[function] if function in loose and function not in recursive else ():
            role = user.name, functions_of(user, context.symbols).index(function)
            wanted = [each in demand.needed for each in (user, *user.results)]
            groups.setdefault((role, *wanted), []).append(user)
        for users in [*groups.values()][function not in demand.whole :]:
            assert function.parent is not None
            copy, copied = private_copy(function, context.symbols.table(function.parent)), True
            for user in users:
                redirect(user, function, copy)
    return copied


def _stand_in_for_operands(op: Operation, demand: Demand) -> None:
    """Of a terminator, or an op that runs functions: zeros for what nothing looks at, and no idle edges."""
    function = next(each for each in op.ancestors() if each.info.is_function)
    build, operands = Builder(function.body, function.body.first, op.location), []
    data = data_operands(op)
    for value in data:
        is_kept = value in demand.needed or value.op is None or value.op.info.is_constant
        operands.append(value if is_kept else _zeros(value, build))
    op.set_operands([*operands, *[value for value in op.operands[len(data) :] if value in demand.needed]])
    demand.needed.update(operands)


def _zeros(like: Value, build: Builder) -> Value:
    type = TensorType(tuple([size or 0 for size in like.type.shape or ()]), element_of(like.type))
    zeros = DenseAttr.of(type, [0]) if is_numeric(type.element) else DenseStringsAttr.of(type, [""])
    value = build_constant(build, zeros, type)
    return value if type is like.type else build_cast(build, value, like.type)


def _wait_for_results(graph: Operation) -> None:
    """Its effects may hang on its results, and an op in a sequence is waited for by its control results."""
    fetch = graph.body.terminator
    awaited = {value.op for value in fetch.operands[len(graph.results) :]}
    relays = [wrapped_op(node) for node in awaited if node and node.info is ISLAND]
    covered = {op.operands[0] for op in relays if op and op.name == "tf.Identity"}
    for value in dict.fromkeys(data_operands(fetch)):
        if value.block is graph.body and value not in covered and not is_handle(value.type):
            relay = identity_island(value, value.type, (), fetch.location).insert_before(fetch)
            fetch.set_operands([*fetch.operands, relay.results[-1]])
