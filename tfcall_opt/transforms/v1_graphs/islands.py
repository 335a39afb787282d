"""Making and reading the nodes of a graph with v1 control flow."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.executor.ops import CONTROL, ISLAND, YIELD, tf_executor
from tfcall_opt.dialects.tf.ops import tf
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.types import Type

MERGE, ENTER, EXIT, LOOP_CONDITION = map(tf_executor.op, ("Merge", "Enter", "Exit", "LoopCond"))
SWITCHES = (tf_executor.op("Switch"), tf_executor.op("_SwitchN"))


def controls_of(node: Operation) -> list[Value]:
    return [value for value in node.operands if value.type is CONTROL]


def inputs_of(node: Operation) -> list[Value]:
    """All that a node takes from other nodes or from outside the graph, in order and without repeats."""
    captured = [value for region in node.regions for value in region.captured_values()]
    return [*dict.fromkeys([*node.operands, *captured])]


def new_island(build: Builder, controls: Sequence[Value], types: Sequence[Type]) -> tuple[Operation, Builder]:
    """An island that yields nothing yet, and a builder for its ops."""
    body = Block()
    island = build.create(ISLAND, dict.fromkeys(controls), [*types, CONTROL], regions=[Region(body)])
    return island, Builder.before(Builder(body, None, island.location).create(YIELD))


def forwarding_island(node: Operation, value: Value, type: Type, controls: Sequence[Value]) -> Operation:
    """A tf.Identity node before `node`."""
    island, build = new_island(Builder.before(node), controls, [type])
    island.body.terminator.set_operands(build.create(tf.op("Identity"), [value], [type]).results)
    return island


def origin(value: Value) -> Value:
    """The value that a chain of tf.Identity nodes hands on."""
    while (op := value.op) is not None:
        if op.info is ISLAND and value.type is not CONTROL:
            value = op.body.terminator.operands[value.index]
        elif op.name == "tf.Identity":
            value = op.operands[0]
        else:
            break
    return value
