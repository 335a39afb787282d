"""Resolving the Switch nodes of a v1 graph that a constant decides."""

from __future__ import annotations

from tfcall_opt.dialects.tf.executor.islands import identity_island, island_of
from tfcall_opt.dialects.tf.executor.ops import (
    FETCH,
    SINK,
    SOURCE,
    data_operands,
)
from tfcall_opt.dialects.tf.ops import build_constant
from tfcall_opt.dialects.tf.types import is_reference
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.types import I32, TensorType, element_of
from tfcall_opt.rewrite.folding import constant_int
from tfcall_opt.transforms.v1_graphs.nodes import (
    MERGE,
    SWITCHES,
    controls_of,
    inputs_of,
    origin,
)


def resolve_switches(graph: Operation) -> int:
    """Returns how many were resolved: all that a constant decides, or none if that leaves a doubt."""
    nodes = graph.body.ops()
    taken = {
        node: side for node in nodes if node.info in SWITCHES and (side := _side_taken(node)) is not None
    }
    if not taken:
        return 0
    dead_values = {
        value for node, side in taken.items() for value in node.results[:-1] if value.index != side
    }
    dead_nodes = _spread_death(nodes, dead_values)
    if not all(_survives(node, dead_values) for node in nodes if node not in dead_nodes):
        return 0
    if any(node.info is SINK and node.operands[0] not in dead_values for node in dead_nodes):
        return 0
    for node in nodes:
        if node not in dead_nodes and (
            node.info in (MERGE, FETCH) or node.name == "tf_executor.ControlTrigger"
        ):
            _drop_dead_inputs(node, dead_values)
    for node in dead_nodes:
        node.discard()
    for node, side in taken.items():
        if node not in dead_nodes:
            _forward(node, side)
    return len(taken)


def _side_taken(switch: Operation) -> int | None:
    side, count = constant_int(origin(switch.operands[1])), len(switch.results) - 1
    if side is None or is_reference(element_of(switch.result.type)):
        return None
    return side if 0 <= side < count else count - 1


def _spread_death(nodes: list[Operation], dead_values: set[Value]) -> list[Operation]:
    """The nodes that never run. Their results are added to `dead_values`."""
    dead = []
    for node in nodes:
        if node.info is MERGE:
            # What comes round a loop is dead if what enters it is.
            sources = [value for value in data_operands(node) if not (value.op and value.op.info is SOURCE)]
            is_dead = bool(sources) and all(value in dead_values for value in sources)
            for source in (
                [value.op for value in node.operands if value.op and value.op.info is SOURCE]
                if is_dead
                else ()
            ):
                dead.append(source)
                dead_values.update(source.results)
        else:
            is_exempt = node.info is FETCH or node.name == "tf_executor.ControlTrigger"
            is_dead = not is_exempt and any(value in dead_values for value in inputs_of(node))
        if is_dead:
            dead.append(node)
            dead_values.update(node.results)
    return dead


def _survives(node: Operation, dead_values: set[Value]) -> bool:
    """Whether a node that still runs can do without its dead inputs."""
    live = [value for value in data_operands(node) if value not in dead_values]
    if node.info is not MERGE:
        return len(live) == len(data_operands(node))
    return len(live) in (1, len(data_operands(node))) or not node.results[1].uses


def _drop_dead_inputs(node: Operation, dead_values: set[Value]) -> None:
    data = data_operands(node)
    live = [value for value in data if value not in dead_values]
    node.set_operands([value for value in node.operands if value not in dead_values])
    if node.info is not MERGE or len(live) != 1 or len(data) == 1:
        return
    # A Merge runs although a control edge is dead, and no other node does.
    merged = node
    if not controls_of(node):
        merged = identity_island(live[0], node.result.type, (), node.location).insert_before(node)
    if node.results[1].uses:
        body, constant = Block(), DenseAttr.of(TensorType((), I32), [data.index(live[0])])
        index = build_constant(Builder(body, None, node.location), constant, node.results[1].type)
        island = island_of(body, [index], merged.results[-1:], node.location)
        node.results[1].replace_uses(island.insert_before(node.next or node).result)
    if merged is not node:
        node.result.replace_uses(merged.result)
        node.results[-1].replace_uses(merged.results[-1])
        node.erase()


def _forward(switch: Operation, side: int) -> None:
    """What replaces the Switch still waits for its selector, and so is dead whenever that is."""
    data, selector = switch.operands[:2]
    source = selector.op if selector.block is switch.block else None
    controls = [*controls_of(switch), *([source.results[-1]] if source else ())]
    island = identity_island(data, switch.results[side].type, controls, switch.location).insert_before(switch)
    switch.results[side].replace_uses(island.result)
    switch.results[-1].replace_uses(island.results[-1])
    switch.erase()
