"""Keeping an island dead whenever it was, and in its loop, while the ops in it are rewritten.

Under v1 control flow a node runs only if all its inputs are live, and runs in their frame. An op that takes
a node's place without one of those inputs needs a control edge instead.
"""

from __future__ import annotations

from tfcall_opt.analysis.guards import GUARDS, Guard
from tfcall_opt.dialects.tf.executor.islands import identity_island
from tfcall_opt.dialects.tf.executor.ops import FETCH, ISLAND, YIELD, tf_executor, wrapped_op
from tfcall_opt.dialects.tf.types import without_reference
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import TensorType


def _guard_islands(graph: Operation) -> dict[Operation, Guard]:
    nodes = graph.body.ops()
    # The nodes that may be dead, or inside a loop.
    conditional: set[Operation | None] = {n for n in nodes if n.info is not ISLAND and n.info is not FETCH}
    guards: dict[Operation, Guard] = {}
    for island in [node for node in nodes if node.info is ISLAND] if conditional else ():
        inputs = [value for value in island.regions[0].captured_values() if value.op in conditional]
        if inputs:
            guards[island] = _IslandGuard(island, inputs)
        if inputs or any(control.op in conditional for control in island.operands):
            conditional.add(island)
    return guards


class _IslandGuard:
    def __init__(self, island: Operation, inputs: list[Value]) -> None:
        self._island = island
        awaited = _awaited_by_all(island)
        self._was_awaited = [value in awaited for value in inputs]
        # An op that stands nowhere. As a user of the inputs, it follows them when they are replaced.
        self._inputs = Operation(YIELD, inputs)

    def restore(self) -> None:
        island = self._island
        awaited, used = _awaited_by_all(island), set(island.regions[0].captured_values())
        lost = [
            value
            for value, was_awaited in zip(self._inputs.operands, self._was_awaited, strict=True)
            if value not in (awaited if was_awaited else used) and value.block is island.block
        ]
        controls = dict.fromkeys([*island.operands, *map(self._control_of, lost)])
        if lost and len(controls) > len(set(island.operands)):
            island.set_operands(controls)

    def release(self) -> None:
        self._inputs.discard()

    def _control_of(self, value: Value) -> Value:
        """A control token that is live exactly when `value` is. A Switch's own is live on both sides."""
        node, type = value.op, value.type
        assert node is not None
        if node.info is ISLAND or not isinstance(type, TensorType):
            return node.results[-1]
        pivot = node.next
        while pivot and pivot is not self._island and (watched := _watched_by(pivot)) and watched.op is node:
            if watched is value:
                return pivot.results[-1]
            pivot = pivot.next
        plain = TensorType(type.shape, without_reference(type.element))
        return identity_island(value, plain, (), node.location).insert_before(node.next or node).results[-1]


def _awaited_by_all(island: Operation) -> set[Value]:
    """The outside values that each op in the island, and each value that it yields, depends on."""
    body = island.body
    *ops, end = body.ops()
    inputs = [{*op.operands, *[v for region in op.regions for v in region.captured_values()]} for op in ops]
    inputs += [{value} for value in end.operands]
    starts = [values for values in inputs if all(value.block is not body for value in values)]
    return set.intersection(*starts) if starts else set()


def _watched_by(node: Operation) -> Value | None:
    """The value of a node that is only a tf.Identity of it."""
    op = wrapped_op(node) if node.info is ISLAND and not node.operands else None
    return op.operands[0] if op is not None and op.name == "tf.Identity" else None


tf_executor.provide(GUARDS, _guard_islands, "graph")
