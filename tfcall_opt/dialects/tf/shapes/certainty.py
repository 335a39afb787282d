"""Which ops run whenever an entry function does. Only their contradictions are errors."""

from __future__ import annotations

from collections.abc import Iterable

from tfcall_opt.dialects.tf.executor.ops import CONTROL, GRAPH
from tfcall_opt.dialects.tf.ops import LOCAL_CALLS
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.ir.symbols import SymbolTables, has_body

_RUN_THEIR_BODY = ("tf_executor.graph", "tf_executor.island", "tf_device.launch", "tf_device.cluster")
_SWITCHES = ("tf_executor.Switch", "tf_executor._SwitchN")


def ops_sure_to_run(entries: Iterable[Operation], symbols: SymbolTables) -> set[Operation]:
    """TensorFlow skips what no result needs, a branch that is not taken, and all that follows a Switch."""
    found: set[Operation] = set()
    entered: set[Block] = set()
    skippable: set[Operation] = set()
    followed: set[Value] = set()
    pending: list[Value] = []

    def need(op: Operation) -> None:
        if op not in found:
            found.add(op)
            pending.extend(op.operands)
            if (body := _body_of(op, symbols)) and body not in entered:
                bodies.append(body)
                entered.add(body)

    bodies = [function.body for function in entries]
    for body in bodies:
        pending += body.terminator.operands
    while pending or bodies:
        if bodies:
            body = bodies.pop()
            is_graph = body.region is not None and body.region.op is not None and body.region.op.info is GRAPH
            for op in body.ops():
                if is_graph and (
                    op.name in _SWITCHES
                    or any(value.op in skippable for inner in op.walk() for value in inner.operands)
                ):
                    skippable.add(op)
                elif not op.results and not op.info.is_terminator and not is_graph:
                    need(op)
            pending += [value for value in body.terminator.operands if is_graph and value.type is CONTROL]
        elif (maker := (value := pending.pop()).op) and maker not in skippable:
            need(maker)
            if (inside := _body_of(maker, symbols)) and value not in followed:
                followed.add(value)
                pending += inside.terminator.operands[value.index : value.index + 1]
    return found


def _body_of(op: Operation, symbols: SymbolTables) -> Block | None:
    if op.name in _RUN_THEIR_BODY:
        return op.body
    callee = symbols.callee(op) if op.info in LOCAL_CALLS or op.name == "func.call" else None
    return callee.body if callee and has_body(callee) and len(callee.regions[0].blocks) == 1 else None
