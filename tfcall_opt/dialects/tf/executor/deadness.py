"""Keeping an island dead whenever it was, and in its loop, while the ops in it are rewritten.

Under v1 control flow a node runs only if all its inputs are live, and runs in their frame. An op that takes
a node's place without one of those inputs needs a control edge instead.
"""

from __future__ import annotations

from tfcall_opt.analysis.guards import GUARDS, Guard
from tfcall_opt.dialects.tf.executor.ops import CONTROL, FETCH, ISLAND, YIELD, tf_executor
from tfcall_opt.dialects.tf.ops import tf
from tfcall_opt.dialects.tf.types import without_reference
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.types import TensorType


def _guard_islands(graph: Operation) -> dict[Operation, Guard]:
    nodes = graph.body.ops()
    # The nodes that may be dead, or inside a loop.
    conditional: set[Operation | None] = {n for n in nodes if n.info is not ISLAND and n.info is not FETCH}
    guards: dict[Operation, Guard] = {}
    pivots: dict[Value, Value] = {}
    for island in [node for node in nodes if node.info is ISLAND] if conditional else ():
        inputs = [value for value in island.regions[0].captured_values() if value.op in conditional]
        if inputs:
            guards[island] = _IslandGuard(island, inputs, pivots)
        if inputs or any(control.op in conditional for control in island.operands):
            conditional.add(island)
    return guards


class _IslandGuard:
    def __init__(self, island: Operation, inputs: list[Value], pivots: dict[Value, Value]) -> None:
        self._island = island
        self._ops = set(island.body)
        # An op that stands nowhere. As a user of the inputs, it follows them when they are replaced.
        self._inputs = Operation(YIELD, inputs)
        self._pivots = pivots

    def restore(self) -> None:
        island = self._island
        reached = self._inputs_of_every_op()
        lost = [v for v in self._inputs.operands if v not in reached and v.block is island.block]
        controls = dict.fromkeys([*island.operands, *map(self._control_of, lost)])
        if lost and len(controls) > len(set(island.operands)):
            island.set_operands(controls)

    def release(self) -> None:
        self._inputs.discard()

    def _inputs_of_every_op(self) -> set[Value]:
        """The outside values that all in the island waits for."""
        body = self._island.body
        *ops, end = body.ops()
        if ops and self._ops.issuperset(ops):
            return set(self._island.regions[0].captured_values())
        starts = [set(op.operands) for op in ops if all(value.block is not body for value in op.operands)]
        starts += [{value} for value in end.operands if value.block is not body]
        return set.intersection(*starts) if starts else set()

    def _control_of(self, value: Value) -> Value:
        """A control token that is live exactly when `value` is. A Switch's own is live on both sides."""
        node, type = value.op, value.type
        assert node is not None
        if node.info is ISLAND or not isinstance(type, TensorType):
            return node.results[-1]
        if value not in self._pivots or self._pivots[value].block is None:
            type, body = TensorType(type.shape, without_reference(type.element)), Block()
            build = Builder(body, None, node.location)
            build.create(YIELD, build.create(tf.op("Identity"), [value], [type]).results)
            pivot = Builder.after(node).create(ISLAND, (), [type, CONTROL], regions=[Region(body)])
            self._pivots[value] = pivot.results[-1]
        return self._pivots[value]


tf_executor.provide(GUARDS, _guard_islands, "graph")
