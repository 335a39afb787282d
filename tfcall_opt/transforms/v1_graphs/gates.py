"""Lifting the nodes that always run out of a graph with v1 control flow.

What is left is one small graph for each conditional or loop, with plain ops between them, which every other
pass can work on without a thought for dead values.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from tfcall_opt.analysis.callgraph import components
from tfcall_opt.dialects.tf.executor.islands import graph_of
from tfcall_opt.dialects.tf.executor.ops import CONTROL, FETCH, ISLAND, SOURCE, data_operands
from tfcall_opt.dialects.tf.state.aliases import holds_changing_memory
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.transforms.v1_graphs.nodes import (
    ENTER,
    EXIT,
    LOOP_CONDITION,
    MERGE,
    SWITCHES,
    constant_in,
    inputs_of,
    origin,
)


class _Condition(NamedTuple):
    """That a selector picks one of so many sides. Without sides: being in the loop of that name, or the
    liveness of a node that we cannot see through."""

    subject: Value | str | Operation
    side: int = 0
    sides: int = 0


# All that must hold for a value to be live.
Gate = frozenset[_Condition]
ALWAYS: Gate = frozenset()


class Gates:
    def __init__(self, nodes: list[Operation]) -> None:
        self._gates: dict[Value, Gate] = {}
        # What must hold for each loop to be entered. A loop's Exit may precede one of its Enter nodes.
        self._entries: dict[str, Gate] = {}
        entries = None
        while entries != self._entries:
            entries = dict(self._entries)
            for node in nodes:
                self._visit(node)

    def of(self, value: Value) -> Gate:
        return self._gates.get(value, ALWAYS)

    def _visit(self, node: Operation) -> None:
        gate = ALWAYS.union(*map(self.of, inputs_of(node)))
        if node.info is ENTER:
            frame = node.attribute("frame_name")
            self._entries[frame] = self._entries.get(frame, ALWAYS) | gate
            gate = frozenset({_Condition(frame)})
        elif node.info is EXIT:
            gate = self._after_loop(node, gate)
        elif node.info is MERGE:
            gate = self._merged(node)
        elif node.info is SOURCE:
            gate = frozenset({_Condition(node)})
        self._gates.update(dict.fromkeys(node.results, gate))
        if node.info in SWITCHES:
            selector, sides = origin(node.operands[1]), node.results[:-1]
            self._gates.update(
                {value: gate | {_Condition(selector, value.index, len(sides))} for value in sides}
            )

    def _after_loop(self, exit: Operation, gate: Gate) -> Gate:
        frames = [subject for subject, _, _ in gate if isinstance(subject, str)]
        verdicts = [subject.op for subject, side, _ in gate if isinstance(subject, Value) and side == 0]
        is_plain = (
            len(gate) == 2 and len(frames) == 1 and [op.info for op in verdicts if op] == [LOOP_CONDITION]
        )
        return self._entries[frames[0]] if is_plain else frozenset({_Condition(exit)})

    def _merged(self, merge: Operation) -> Gate:
        """A Merge is live if any of its values is."""
        gates = [
            self.of(value) for value in data_operands(merge) if not (value.op and value.op.info is SOURCE)
        ]
        common = frozenset.intersection(*gates) if gates else ALWAYS
        rests = {gate - common for gate in gates}
        singles = Counter(
            [(subject, sides) for rest in rests if len(rest) == 1 for subject, _, sides in rest]
        )
        is_total = ALWAYS in rests or any(count == sides for (_, sides), count in singles.items())
        return common if is_total else common | {_Condition(merge)}


def split_graph(graph: Operation) -> int:
    """Returns how many nodes were lifted."""
    if holds_changing_memory(graph):
        return 0
    *nodes, fetch = graph.body.ops()
    gates = Gates(nodes)
    inputs = {node: inputs_of(node) for node in nodes}
    # Each node needs its inputs' nodes. A value that may be dead ties its two ends into one graph.
    edges: dict[Operation, list[Operation]] = {node: [] for node in (*nodes, fetch)}
    for node in edges:
        for value in inputs.get(node, fetch.operands):
            if value.op is not None and value.op in edges:
                edges[node].append(value.op)
                edges[value.op] += [node] if gates.of(value) or _counts_in(node, value.op) else []
    position = {node: index for index, node in enumerate(edges)}
    groups = [sorted(group, key=position.__getitem__) for group in components(edges, edges.__getitem__)]
    plain = [group[0] for group in groups if len(group) == 1 and group[0].info is ISLAND]
    if not plain or [fetch] not in groups:
        return 0
    for group in groups:
        if len(group) > 1 or group[0].info not in (ISLAND, FETCH):
            _move_to_own_graph(group, graph)
        elif group[0].info is ISLAND:
            _lift_island(group[0], graph)
    graph.replace_with(data_operands(fetch))
    return len(plain)


def _counts_in(node: Operation, source: Operation) -> bool:
    """tf2onnx knows a counter by the name of its first constant, which it would lose among plain ops."""
    constant = constant_in(source) if node.info is ENTER and not node.attribute("is_constant") else None
    return constant is not None and constant.result.type.shape == ()


def _drop_control_edges(control: Value, kept: set[Operation]) -> bool:
    """Outside `kept`, the order of ops now says the same. Returns whether there were any."""
    users = [user for user in dict.fromkeys(control.users()) if user not in kept]
    for user in users:
        user.set_operands([value for value in user.operands if value is not control])
    return bool(users)


def _lift_island(island: Operation, graph: Operation) -> None:
    _drop_control_edges(island.results[-1], set())
    *ops, end = island.body.ops()
    for op in ops:
        op.insert_before(graph)
    for result, value in zip(island.results, end.operands, strict=False):
        result.replace_uses(value)
    island.erase()


def _move_to_own_graph(group: list[Operation], graph: Operation) -> None:
    body, inside = Block(), {op for node in group for op in node.walk()}
    for node in group:
        body.append(node)
    results = [result for node in group for result in node.results]
    controls = [value for value in results if value.type is CONTROL and _drop_control_edges(value, inside)]
    leaving = {
        value: uses for value in results if (uses := [use for use in value.uses if use[0] not in inside])
    }
    own = graph_of(body, [*leaving, *controls], graph.location).insert_before(graph)
    for result, uses in zip(own.results, leaving.values(), strict=True):
        for user, index in uses:
            user.set_operand(index, result)
