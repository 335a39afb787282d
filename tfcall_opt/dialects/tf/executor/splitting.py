"""Giving each op of a graph an island of its own."""

from __future__ import annotations

from tfcall_opt.dialects.tf.executor.edges import EffectOrder
from tfcall_opt.dialects.tf.executor.islands import identity_island, wrap_in_place
from tfcall_opt.dialects.tf.executor.lifting import v1_control_flow
from tfcall_opt.dialects.tf.executor.ops import wrapped_op
from tfcall_opt.dialects.tf.state.ordering import ordered_effects_in
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import TensorType


def split_islands(graph: Operation, context: Context) -> None:
    """Under v1 control flow, where an island is dead as a whole, they all stay."""
    for island in graph.body.ops()[:-1] if v1_control_flow(graph) is None else ():
        are_tensors = all(isinstance(type, TensorType) for type in island.result_types[:-1])
        if are_tensors and island.body.first is not island.body.last and wrapped_op(island) is None:
            _split(island, context)


def _split(island: Operation, context: Context) -> None:
    """Its effects wait for what the island did, and all that used the island waits for them."""
    order, found = EffectOrder(), ordered_effects_in(island.body, context)
    edges = {op: order.add(op, effects) for op, effects in found.items()}
    done: dict[Operation, Value] = {}
    for op, awaited in edges.items():
        controls = [done[other] for other in awaited] or island.operands * found[op].may_read
        done[op] = wrap_in_place(op, controls, island).results[-1]
    controls = [done[op] for op in (*order.last_write, *order.open_reads)] or island.operands
    for result, value in zip(island.results, island.body.terminator.operands, strict=False):
        if controls and controls != (value.op.results[-1:] if value.op else []):
            value = identity_island(value, value.type, controls, island.location).insert_before(island).result
        result.replace_uses(value)
    token = island.results[-1]
    for user in dict.fromkeys(token.users()):
        user.set_operands([new for old in user.operands for new in (controls if old is token else [old])])
    island.erase()
