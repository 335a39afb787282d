"""Finding the inputs and weights that a signature needs only for an assertion."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tfcall_opt.analysis.callgraph import named_symbols
from tfcall_opt.analysis.effects import effects_of
from tfcall_opt.dialects.tf.executor.ops import CONTROL, GRAPH, ISLAND, SOURCE
from tfcall_opt.dialects.tf.state.handles import is_handle
from tfcall_opt.dialects.tf.state.variables import VARIABLE_OPS
from tfcall_opt.ir.blob import Blob
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.transforms.assertions import ASSERTIONS
from tfcall_opt.transforms.ends.editing import ends_of


class Kept(NamedTuple):
    assertion: Operation
    inputs: list[str]
    weights: int


def kept_for_assertions(function: Operation, context: Context) -> Kept | None:
    """With the first assertion that keeps any."""
    inputs, outputs = ends_of(function)
    ops = [*_nodes(function)]
    checks = {op: check for op in ops if (check := _assertion_in(op, context))}
    writes = [op for op in ops if op not in checks and _writes_state(op, context)]
    needed = _sources([*[end.value for end in outputs], *[v for op in writes for v in op.operands]], set())
    first, extra = None, set[Value]()
    for op, check in checks.items():
        extra |= (more := _sources(op.operands, needed))
        needed |= more
        if first is None and any(value.op is None or _is_weight(value) for value in more):
            first = check
    kept = [end.key for end in inputs if end.value in extra]
    weights = sum(map(_is_weight, extra))
    return Kept(first, kept, weights) if first and (kept or weights) else None


def _nodes(holder: Operation) -> Iterator[Operation]:
    for op in holder.body.ops()[:-1]:
        yield from _nodes(op) if op.info in (GRAPH, ISLAND) else (op,)


def _writes_state(op: Operation, context: Context) -> bool:
    return any(is_handle(operand.type) for operand in op.operands) and effects_of(op, context).may_write


def _assertion_in(op: Operation, context: Context) -> Operation | None:
    """The op itself, or one in what it runs."""
    pending, seen = [op], {op}
    for holder in pending:
        for inner in holder.walk() if holder.regions else (holder,):
            if inner.name in ASSERTIONS:
                return inner
            named = named_symbols(inner, context.symbols) if inner.attrs.symbols else []
            pending += [function for function in named if function not in seen]
            seen.update(named)
    return None


def _sources(values: Iterable[Value], known: set[Value]) -> set[Value]:
    """These values and all that they are computed from, but for the `known`. Control edges do not count."""
    found, pending = set(), [*values]
    while pending:
        value = pending.pop()
        if value.type is CONTROL or value in found or value in known:
            continue
        found.add(value)
        if (op := value.op) is None:
            continue
        if op.info in (GRAPH, ISLAND):
            pending.append(op.body.terminator.operands[value.index])
        elif op.info is SOURCE:
            pending += [sink.operands[1] for sink in op.results[1].users()]
        else:
            pending += [*op.operands, *[each for region in op.regions for each in region.captured_values()]]
    return found


def _is_weight(value: Value) -> bool:
    """A variable, or a constant that is too large to be written out."""
    constant = value.op.get("value", DenseAttr) if value.op and value.op.info.is_constant else None
    is_large = constant is not None and isinstance(constant.content, Blob)
    return is_large or (value.op is not None and value.op.name in VARIABLE_OPS)
