"""Giving each op of a graph an island of its own."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.analysis.effects import effects_of
from tfcall_opt.dialects.tf.executor.lifting import v1_control_flow
from tfcall_opt.dialects.tf.executor.ops import CONTROL, ISLAND, YIELD, wrapped_op
from tfcall_opt.dialects.tf.ops import tf
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.types import TensorType


def split_islands(graph: Operation, context: Context) -> None:
    """Under v1 control flow, where an island is dead as a whole, they all stay."""
    for island in graph.body.ops()[:-1] if v1_control_flow(graph) is None else ():
        are_tensors = all(isinstance(type, TensorType) for type in island.result_types[:-1])
        if are_tensors and island.body.first is not island.body.last and wrapped_op(island) is None:
            _split(island, context)


def _split(island: Operation, context: Context) -> None:
    """The ops with effects form a chain of control edges, and all that used the island waits for its end."""
    *ops, end = island.body.ops()
    controls = island.operands
    for op in ops:
        is_ordered = effects_of(op, context).may_read
        node = _wrap(op, controls if is_ordered else (), island)
        controls = node.results[-1:] if is_ordered else controls
    for result, value in zip(island.results, end.operands, strict=False):
        if controls and controls != (value.op.results[-1:] if value.op else []):
            identity = Builder(None, None, island.location).create(tf.op("Identity"), [value], [value.type])
            result.replace_uses(_wrap(identity, controls, island).result)
        else:
            result.replace_uses(value)
    done = island.results[-1]
    for user in dict.fromkeys(done.users()):
        user.set_operands([new for old in user.operands for new in (controls if old is done else [old])])
    island.erase()


def _wrap(op: Operation, controls: Sequence[Value], before: Operation) -> Operation:
    body = Block()
    build = Builder.before(before).at(op.location)
    node = build.create(ISLAND, controls, [*op.result_types, CONTROL], regions=[Region(body)])
    for inner, outer in zip(op.results, node.results, strict=False):
        inner.replace_uses(outer)
    body.append(op)
    Builder(body, None, op.location).create(YIELD, op.results)
    return node
