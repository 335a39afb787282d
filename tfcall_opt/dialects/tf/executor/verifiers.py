"""The structural rules of tf_executor."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.executor.ops import (
    CONTROL,
    FETCH,
    GRAPH,
    SINK,
    SOURCE,
    TOKEN,
    YIELD,
    data_operands,
    tf_executor,
)
from tfcall_opt.dialects.tf.types import elements_compatible, is_reference, is_resource
from tfcall_opt.ir.attributes import IntegerAttr
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.symbols import SymbolTables
from tfcall_opt.ir.types import I1, I32, TensorType, Type, broadcast_shapes, element_of

# How many operands of each node are data. The rest are control edges.
_DATA_OPERANDS = {
    "Switch": 2,
    "_SwitchN": 2,
    "Enter": 1,
    "Exit": 1,
    "LoopCond": 1,
    "NextIteration.Sink": 2,
    "ControlTrigger": 0,
}


@tf_executor.verifies("graph")
def _graph_holds_nodes(graph: Operation, symbols: SymbolTables) -> None:
    for node in graph.body.ops():
        if node.info.dialect != "tf_executor" or node.info is GRAPH:
            raise node.error("may not be directly inside a tf_executor.graph; put it in an island")
    fetch = graph.body.terminator
    if fetch.info is not FETCH:
        raise fetch.error("cannot end a tf_executor.graph, which needs a tf_executor.fetch")
    _check_controls_from(fetch, len(graph.results))
    _check_passed(fetch, fetch.operands[: len(graph.results)], graph.results, "graph")


@tf_executor.verifies("island")
def _island_yields_its_results(island: Operation, symbols: SymbolTables) -> None:
    body = island.regions[0].blocks[0]
    if island.operands:
        _check_controls_from(island, 0)
    results, end = island.results, body.terminator
    if results[-1].type is not CONTROL or body.arguments:
        raise island.error("needs a control token as its last result, and no block arguments")
    if end.info is not YIELD:
        raise end.error("cannot end a tf_executor.island, which needs a tf_executor.yield")
    _check_passed(end, end.operands, results[:-1], "island")


def _check_passed(end: Operation, passed: Sequence[Value], results: Sequence[Value], owner: str) -> None:
    if len(passed) != len(results):
        raise end.error(f"passes {len(passed)} values, but its {owner} has {len(results)} results")
    for result in results:
        type = passed[result.index].type
        if type is CONTROL:
            raise end.error(f"passes a control token as result #{result.index} of its {owner}")
        if type is not result.type:
            raise end.error(f"passes {type}, but result #{result.index} of its {owner} is {result.type}")


def _check_controls_from(op: Operation, first: int) -> None:
    for index, operand in enumerate(op.operands[first:], first):
        if operand.type is not CONTROL:
            raise op.error(f"needs operand #{index} to be a control token, not {operand.type}")


@tf_executor.verifies(*_DATA_OPERANDS, "Merge", "NextIteration.Source")
def _control_edges_come_last(node: Operation, symbols: SymbolTables) -> None:
    data = _DATA_OPERANDS.get(node.name.removeprefix("tf_executor."))
    _check_controls_from(node, len(data_operands(node)) if data is None else data)
    if node.results and node.results[-1].type is not CONTROL:
        raise node.error("needs a control token as its last result")


def _check_forwards(node: Operation, source: Type, output: Type, may_make_reference: bool = False) -> None:
    """A node may refine a type or drop a reference on the way through."""
    if not isinstance(source, TensorType) or not isinstance(output, TensorType):
        raise node.error(f"can only forward a tensor to a tensor, not {source} to {output}")
    is_broadcast = (
        source.shape is None
        or output.shape is None
        or broadcast_shapes(source.shape, output.shape) is not None
    )
    makes_reference = is_reference(output.element) and source.element is not output.element
    is_alike = elements_compatible(source.element, output.element) or (
        is_resource(source) and is_resource(output)
    )
    if (makes_reference and not may_make_reference) or not is_broadcast or not is_alike:
        raise node.error(f"cannot forward {source} as {output}")


def _check_selector(node: Operation, element: Type) -> None:
    type = node.operands[1].type
    if not isinstance(type, TensorType) or type.element is not element:
        raise node.error(f"needs operand #1 to be a tensor of {element}, not {type}")


@tf_executor.verifies("Switch")
def _switch_forwards_its_data(node: Operation, symbols: SymbolTables) -> None:
    _check_selector(node, I1)
    data = node.operands[0].type
    for output in node.result_types[:2]:
        if output is not data:
            _check_forwards(node, data, output)


@tf_executor.verifies("_SwitchN")
def _switch_n_forwards_its_data(node: Operation, symbols: SymbolTables) -> None:
    _check_selector(node, I32)
    outputs = node.result_types[:-1]
    if node.attr("num_outs", IntegerAttr).value != len(outputs):
        raise node.error(f"has {len(outputs)} outputs, which is not what 'num_outs' says")
    for output in outputs:
        _check_forwards(node, node.operands[0].type, output)


@tf_executor.verifies("Merge")
def _merge_forwards_its_data(node: Operation, symbols: SymbolTables) -> None:
    if not data_operands(node):
        raise node.error("needs at least one operand that is not a control token")
    for operand in data_operands(node):
        _check_forwards(node, operand.type, node.result.type)


@tf_executor.verifies("Enter", "Exit")
def _frame_edge_forwards_its_data(node: Operation, symbols: SymbolTables) -> None:
    if node.operands[0].type is not node.result.type:
        _check_forwards(node, node.operands[0].type, node.result.type, may_make_reference=True)


@tf_executor.verifies("LoopCond")
def _loop_condition_is_boolean(node: Operation, symbols: SymbolTables) -> None:
    if any(element_of(value.type) is not I1 or value.type.shape for value in (node.operands[0], node.result)):
        raise node.error("needs a scalar tensor of i1")


@tf_executor.verifies("NextIteration.Source")
def _source_has_one_sink(source: Operation, symbols: SymbolTables) -> None:
    token = source.results[1]
    if token.type is not TOKEN or [user.info for user in token.users()] != [SINK]:
        raise source.error("needs its token to be used once, by a tf_executor.NextIteration.Sink")


@tf_executor.verifies("NextIteration.Sink")
def _sink_feeds_its_source(sink: Operation, symbols: SymbolTables) -> None:
    token, fed = sink.operands[:2]
    if token.op is None or token.op.info is not SOURCE or token.type is not TOKEN:
        raise sink.error("needs a token straight from a tf_executor.NextIteration.Source")
    if fed.type is not token.op.result.type:
        raise sink.error(f"feeds {fed.type} to a source of {token.op.result.type}")
