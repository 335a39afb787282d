"""A name for each tensor that a model can be cut at.

Inside a call, a node's whole name has the names of the calls before its own, with slashes between. Calls
may be left off the front for as long as that leaves no doubt.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfcall_opt.analysis.callgraph import named_symbols
from tfcall_opt.dialects.tf.control_flow import bodies_of
from tfcall_opt.dialects.tf.dtypes import dtype_name
from tfcall_opt.dialects.tf.executor.lifting import v1_control_flow
from tfcall_opt.dialects.tf.executor.ops import GRAPH, ISLAND, SOURCE, wrapped_op
from tfcall_opt.dialects.tf.ops import LOCAL_CALLS
from tfcall_opt.dialects.tf.signatures import NAME, signatures_of, split_tensor_name
from tfcall_opt.dialects.tf.traits import IDENTITIES
from tfcall_opt.dialects.tf.types import is_reference, is_resource
from tfcall_opt.dialects.upstream.func.ops import CALL
from tfcall_opt.inline.schedule import MAX_OPS
from tfcall_opt.ir.attributes import StringAttr
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.location_attributes import CallSiteLoc, name_in
from tfcall_opt.ir.types import Shape, TensorType, element_of
from tfcall_opt.transforms.ends.depths import OUTSIDE, depths_of
from tfcall_opt.transforms.ends.editing import ends_of


class Spot(NamedTuple):
    """A tensor: a value, and the calls that lead from the signature to the function that has it."""

    value: Value
    calls: tuple[Operation, ...] = ()


class _Node(NamedTuple):
    path: tuple[str, ...]
    op: Operation
    results: Sequence[Value]
    calls: tuple[Operation, ...]


class TensorRow(NamedTuple):
    signature: str
    name: str
    op: str  # such as "Conv2D", or "input"
    dtype: str
    shape: Shape | None


def list_tensors(module: Operation, context: Context) -> list[TensorRow]:
    """For each signature its inputs, its inner tensors in order, and its outputs."""
    rows = []
    for key, function in signatures_of(module).items():
        for name, op, value in Names(function, context).listed():
            rows.append(TensorRow(key, name, op, dtype_name(value.type), value.type.shape))
    return rows


def source_of(output: Value, context: Context) -> Spot:
    """The tensor that an output is a copy of, past the identities and calls that only hand it out."""
    spot = Spot(output)
    while holder := spot.value.op:
        op, calls = (wrapped_op(holder) if holder.info is ISLAND else None) or holder, spot.calls
        if op.info in (GRAPH, ISLAND):
            op = op.body.terminator
        elif op not in calls and (body := _called_block(op, context)):
            op, calls = body.terminator, (*calls, op)
        elif op.name not in IDENTITIES:
            break
        source = op.operands[spot.value.index]
        if source.op is None or is_reference(element_of(source.type)):
            break
        spot = Spot(source, calls)
    return spot


def is_in_control_flow(name: str, module: Operation, context: Context) -> bool:
    """Whether a node of this name runs for a signature, although `Names` does not have it."""
    node, pending = split_tensor_name(name)[0], [*signatures_of(module).values()]
    named = {inner.op for function in pending for inner in _nodes(function, context)}
    for function in pending:
        for op in function.walk():
            is_node = _is_tensor(op.results, 0) and op.info not in (GRAPH, ISLAND)
            if is_node and op not in named and _path(op)[-1:] == (node,):
                return True
            pending += [other for other in named_symbols(op, context.symbols) if other not in pending]
    return False


class Names:
    """Those of one signature. Tensors inside a branch or loop have none, since they are not there once."""

    def __init__(self, function: Operation, context: Context) -> None:
        self.function = function
        self.inputs, self.outputs = ends_of(function)
        self._nodes = [*{node.path: node for node in _nodes(function, context)}.values()]
        self._by_name = _shortest_names(self._nodes)

    def spots(self, name: str) -> list[Spot]:
        """The inner tensors that a name may mean."""
        node_name, index = split_tensor_name(name)
        nodes = [self._by_name[node_name]] if node_name in self._by_name else self._ending_in(node_name)
        return [Spot(node.results[index], node.calls) for node in nodes if _is_tensor(node.results, index)]

    def _ending_in(self, name: str) -> list[_Node]:
        candidates = [node for node in self._nodes if name.endswith(node.path[-1])]
        whole = [node for node in candidates if "/".join(node.path) == name]
        return whole or [
            node
            for node in candidates
            if any("/".join(node.path[at:]) == name for at in range(len(node.path)))
        ]

    def meanings(self, name: str) -> list[str]:
        """The names of the tensors that an ambiguous name may mean."""
        node_name, index = split_tensor_name(name)
        meant = {node.path for node in self._ending_in(node_name)}
        return [_spelled(each, index) for each, node in self._by_name.items() if node.path in meant]

    def listed(self) -> Iterator[tuple[str, str, Value]]:
        """Each tensor's name, op and value."""
        yield from ((end.key, "input", end.value) for end in self.inputs)
        keys = {end.key for end in (*self.inputs, *self.outputs)}
        tensors = {split_tensor_name(end.tensor) for end in (*self.inputs, *self.outputs)}
        for name, node in self._by_name.items():
            for index, value in enumerate(node.results):
                if _is_tensor(node.results, index) and (name, index) not in tensors:
                    spelled = _spelled(name, index)
                    yield f"{name}:0" if spelled in keys else spelled, _kind(node.op), value
        yield from ((end.key, _kind(_maker(end.value)), end.value) for end in self.outputs)


def _spelled(node: str, index: int) -> str:
    return f"{node}:{index}" if index else node


def _is_tensor(results: Sequence[Value], index: int) -> bool:
    type = results[index].type if index < len(results) else None
    return isinstance(type, TensorType) and not is_resource(type)


def _kind(op: Operation | None) -> str:
    return op.name.partition(".")[2] if op else "input"


def _maker(value: Value) -> Operation | None:
    while value.op and value.op.info in (GRAPH, ISLAND):
        value = value.op.body.terminator.operands[value.index]
    return value.op


def _shortest_names(nodes: list[_Node]) -> dict[str, _Node]:
    """In the order of the nodes. A name that is one node's whole name is that node's."""
    names: dict[tuple[str, ...], str] = {}
    seen: set[str] = set()
    pending, length = nodes, 0
    while pending:
        length += 1
        groups: dict[str, list[_Node]] = {}
        for node in pending:
            groups.setdefault("/".join(node.path[-length:]), []).append(node)
        for name, group in groups.items():
            owners = [node for node in group if len(node.path) == length] or group
            if len(owners) == 1 and name not in seen:
                names[owners[0].path] = name
        seen.update(groups)
        pending = [node for node in pending if node.path not in names and len(node.path) > length]
    return {names[node.path]: node for node in nodes if node.path in names}


def _nodes(function: Operation, context: Context) -> Iterator[_Node]:
    """A call comes after what it runs."""
    members: dict[Block, list[_Node]] = {}
    stack: list[tuple[_Node | None, Iterator[_Node]]] = [(None, _members(function.body))]
    running, count = {function.body: None}, 0
    while stack:
        call, rest = stack[-1]
        node = next(rest, None)
        if node is None:
            stack.pop()
            running.popitem()
            yield from [call] if call else []
            continue
        if (count := count + 1) > MAX_OPS:
            raise OptError(f"with its calls, this function has more than {MAX_OPS} ops", function.location)
        if call:
            node = node._replace(path=call.path + node.path, calls=(*call.calls, call.op))
        if (body := _called_block(node.op, context)) and body not in running:
            if body not in members:
                members[body] = [*_members(body)]
            stack.append((node, iter(members[body])))
            running[body] = None
        else:
            yield node


def _called_block(op: Operation, context: Context) -> Block | None:
    bodies = bodies_of(op, context.symbols) if op.info in (*LOCAL_CALLS, CALL) else []
    return bodies[0].blocks[0] if bodies and len(bodies[0].blocks) == 1 else None


def _members(block: Block) -> Iterator[_Node]:
    """The ops that have names, but for those in a v1 loop or conditional."""
    ops, holder = block.ops()[:-1], block.terminator.parent
    if holder and holder.info is GRAPH and v1_control_flow(holder):
        depths = depths_of(ops, _kind, _sources)
        ops = [op for op in ops if depths[op] == OUTSIDE and op.info is not SOURCE]
    for op in ops:
        only = wrapped_op(op) if op.info is ISLAND else None
        if op.info in (GRAPH, ISLAND) and only is None:
            yield from _members(op.body)
        elif path := _path(only or op):
            yield _Node(path, only or op, op.results, ())


def _sources(node: Operation) -> list[Operation]:
    used = [*node.operands, *[value for region in node.regions for value in region.captured_values()]]
    return [value.op for value in used if value.op]


def _path(op: Operation) -> tuple[str, ...]:
    """The names of the calls that it was inlined from, and its own."""
    frames, pending = [], [op.location.resolve()]
    while pending:
        frame = pending.pop()
        if isinstance(frame, CallSiteLoc):
            pending += [frame.callee, frame.caller]
        else:
            frames.append(name_in(frame).partition(";")[0])
    stated = op.get(NAME, StringAttr)
    return (*filter(None, frames),) if frames[-1] else (stated.value,) if stated else ()
