"""From a function's ops to nodes. Where ops are in sequence, control edges keep their effects in order."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from tfcall_opt.analysis.effects import Effects, effects_of
from tfcall_opt.dialects.tf.control_flow import functions_of
from tfcall_opt.dialects.tf.executor.edges import EffectOrder, may_be_expanded
from tfcall_opt.dialects.tf.executor.ops import (
    CONTROL,
    GRAPH,
    ISLAND,
    SINK,
    SOURCE,
    TOKEN,
    data_operands,
    graph_of_function,
    sole_sequence,
    wrapped_op,
)
from tfcall_opt.dialects.tf.ops import CAST
from tfcall_opt.dialects.tf.patterns.readers import overwritten_operands
from tfcall_opt.dialects.tf.signatures import NAME
from tfcall_opt.dialects.tf.state.aliases import changes_shared_memory, copying_op
from tfcall_opt.dialects.tf.state.ordering import has_own_state, ordered_effects_in
from tfcall_opt.dialects.tf.state.owners import owns_state
from tfcall_opt.dialects.tf.types import TfType, is_reference, is_resource, plain_element
from tfcall_opt.formats.tensorflow import conventions
from tfcall_opt.formats.tensorflow.definitions import BACK_EDGES
from tfcall_opt.formats.tensorflow.write.frames import is_free_constant, with_constants_in_frames
from tfcall_opt.formats.tensorflow.write.fusion import guarded_from_fusion
from tfcall_opt.formats.tensorflow.write.node_kinds import Kinds
from tfcall_opt.formats.tensorflow.write.nodes import (
    Claim,
    Node,
    Port,
    identity,
    no_op,
    type_at,
    valid_name,
    wanted_name,
)
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.ir.symbols import has_body
from tfcall_opt.ir.types import element_of
from tfcall_opt.transforms.unused import unused_ops

_SWITCHES = ("Switch", "RefSwitch", "_SwitchN")


class Ending(NamedTuple):
    """Once `writes` and `reads` have run, so have all the effects of a sequence."""

    writes: Sequence[Node] = ()
    reads: Sequence[Node] = ()
    # Of the nodes that give its results, those that wait for `writes` already.
    settled: Container[Node] = ()

    def awaited_by(self, node: Node) -> list[Node]:
        """What it lacks for all writes to have happened."""
        return [] if node in self.settled else [*self.writes]


class Emitter:
    """For one function. `scope` is its name if it goes into the library, and otherwise empty."""

    def __init__(self, kinds: Kinds, context: Context, scope: str) -> None:
        self._kinds = kinds
        self._context = context
        self._scope = scope
        self.nodes: list[Node] = []
        self.ports: dict[Value, Port] = {}
        self._controls: dict[Value, list[Node]] = {}
        self._anchors: dict[Port, Node] = {}

    def add(self, node: Node) -> Node:
        self.nodes.append(node)
        return node

    def body(self, block: Block) -> tuple[Ending, list[Node]]:
        """For a function that is one graph, the ending is empty, and the nodes are its fetched controls."""
        graphs = [op for op in block if op.info is GRAPH]
        others = [op for op in block.ops()[:-1] if op.info is not GRAPH]
        if len(graphs) != 1 or any(op.info is not CAST for op in others):
            return self._sequence(block), []
        if self._scope and not others and (island := sole_sequence(graphs[0])):
            ending = self._sequence(island.body)
            for holder in (island, graphs[0]):
                given = zip(holder.results, data_operands(holder.body.terminator), strict=False)
                self.ports.update({result: self.ports[value] for result, value in given})
            return ending, []
        fetched: list[Node] = []
        for op in block.ops()[:-1]:
            if op.info is GRAPH:
                fetched = self._graph(op)
            elif not self._forward_cast(op):
                self._node(op)
        return Ending(), fetched

    def results_after(self, ending: Ending, end: Operation) -> list[Port]:
        """A function's results, each of which waits for all its effects, as those of a `tf.function` do.

        A loop looks at nothing else of its condition. But it must get each handle back as it gave it.
        """
        ports, unfinished = [self.ports[value] for value in end.operands], [*ending.writes, *ending.reads]
        lacking = [
            port
            for port in dict.fromkeys(ports)
            if not is_resource(type_at(port)) and {*ending.awaited_by(port[0]), *ending.reads} - {port[0]}
        ]
        gate = self._joined(unfinished, end) if lacking else []
        relays = {port: (self._relay(port, end, gate), 0) for port in lacking}
        return [relays.get(port, port) for port in ports]

    def _sequence(self, block: Block) -> Ending:
        order, found = EffectOrder(), ordered_effects_in(block, self._context)
        unused = unused_ops(block, lambda op: found[op].may_write)
        # For each op with effects, a node that runs once they are over.
        done: dict[Operation, Node] = {}
        for op, effects in found.items():
            if op in unused:
                continue
            controls = [done[other] for other in order.add(op, effects)]
            if op.info is GRAPH:
                ends = self._graph_after(op, controls, effects)
            elif self._forward_cast(op):
                if not effects.may_read:
                    continue
                # As a read, of a variable whose memory it shares, it needs a node after all.
                ends = [self._relay(self.ports[op.result], op, controls)]
                self.ports[op.result] = ends[0], 0
            else:
                ends = [self._node_after(op, controls)]
                if effects.may_read and any(map(graph_of_function, self._functions_of(op))):
                    # The effects of a graph may hang on its results.
                    used = [result for result in op.results if result.uses and not is_resource(result.type)]
                    ends += [self._anchor(self.ports[result], op) for result in used]
            if effects.may_read:
                # TensorFlow's Python drops a control edge that runs beside a data edge.
                done[op] = self.add(no_op(ends, op.location)) if may_be_expanded(op) else ends[0]
        settled = {self.ports[v][0] for v in block.terminator.operands if order.follows_all_writes(v)}
        return Ending([done[op] for op in order.last_write], [done[op] for op in order.open_reads], settled)

    def _node_after(self, op: Operation, controls: list[Node]) -> Node:
        if any(self.ports[value][0] in controls for value in op.operands):
            controls = [self.add(no_op(controls, op.location))]
        copy = self._copy(op.operands[0], op) if changes_shared_memory(op) else None
        node = self._node(op)
        node.controls = controls
        if copy:
            node.inputs[0] = copy, 0
        return node

    def _copy(self, value: Value, user: Operation) -> Node:
        node = self._relay(self.ports[value], user)
        node.name, node.claim = copying_op(value), Claim.MADE_UP
        output = "output:0" if node.name == "Snapshot" else "y:0"
        node.kind = node.kind._replace(op=node.name, outputs=(output,))
        return node

    def _forward_cast(self, op: Operation) -> bool:
        """A cast that only changes what is known of a value is no node."""
        if op.info is not CAST or is_reference(element_of(op.operands[0].type)) or _changes_dtype(op):
            return False
        self.ports[op.result] = self.ports[op.operands[0]]
        return True

    def _node(self, op: Operation) -> Node:
        operands, results = op.operands, op.results
        if op.info.dialect == "tf_executor":
            operands = [value for value in operands if value.type is not CONTROL]
            results = [value for value in results if value.type is not CONTROL and value.type is not TOKEN]
        types = tuple([value.type for value in results])
        given = types if op.info is SOURCE else tuple([value.type for value in operands])
        kind, inputs = self._kinds.of(op, given, types), [self.ports[value] for value in operands]
        for index in overwritten_operands(op):
            inputs[index] = self._twin(inputs[index][0]), 0
        name, claim = wanted_name(op.location, self._scope, kind.op)
        if claim is Claim.MADE_UP and (stated := _stated_name(op)):
            name, claim = valid_name(stated), Claim.OWN
        if op.info is CAST and not _changes_dtype(op) and isinstance(element_of(given[0]), TfType):
            node = identity(inputs, op.location, name, claim)
        else:
            node = Node(guarded_from_fusion(kind, op), inputs, types, op.location, name, claim)
        if has_own_state(op, self._context):
            node.origin = op.attrs.get(NAME) or op.location.resolve()
        for result in results:
            self.ports[result] = node, result.index
        return self.add(node)

    def _twin(self, constant: Node) -> Node:
        node = Node(constant.kind, [], constant.types, constant.location, constant.name, Claim.MADE_UP)
        return self.add(node)

    def _graph(self, graph: Operation, *, is_in_sequence: bool = False) -> list[Node]:
        """Gives the nodes whose control tokens it fetches."""
        *members, fetch = graph.body.ops()
        start = len(self.nodes)
        has_frames = any(member.info is not ISLAND for member in members)
        for member in members:
            controls = self._awaited(member.operands)
            if member.info is SINK:
                token, value = member.operands[:2]
                source = self._controls[token][0]
                source.inputs, source.controls = [self.ports[value]], controls
            elif member.info is not ISLAND:
                node = self._node(member)
                node.controls = controls
                self._controls.update({value: [node] for value in member.results if value not in self.ports})
            elif only := wrapped_op(member):
                if self._lost_its_edges(only, is_in_sequence):
                    controls = [self._after_all(only.operands, controls, member)]
                node = self._node(only)
                node.controls, self._controls[member.results[-1]] = controls, [node]
                self.ports.update({value: (node, value.index) for value in member.results[:-1]})
            else:
                self._island(member, controls, has_frames)
        if has_frames:
            self.nodes[start:] = with_constants_in_frames(self.nodes[start:])
        self.ports.update({result: self.ports[fetch.operands[result.index]] for result in graph.results})
        return self._awaited(fetch.operands)

    def _functions_of(self, op: Operation) -> list[Operation]:
        return [*filter(has_body, functions_of(op, self._context.symbols))] if op.attrs.symbols else []

    def _lost_its_edges(self, op: Operation, is_in_sequence: bool) -> bool:
        """Whether its functions have effects that may have waited for an operand, before they were lifted."""
        functions = self._functions_of(op)
        graphs = map(graph_of_function, functions)
        is_lifted = any(graph is None or sole_sequence(graph) for graph in graphs)
        return bool(functions) and (is_lifted or is_in_sequence) and effects_of(op, self._context).may_read

    def _after_all(self, values: Iterable[Value], controls: list[Node], op: Operation) -> Node:
        ports = [self.ports[value] for value in values]
        anchors = [self._anchor(port, op) for port in ports if not is_free_constant(port[0])]
        return self.add(no_op([*controls, *anchors], op.location))

    def _awaited(self, values: Iterable[Value]) -> list[Node]:
        return [node for value in values if value.type is CONTROL for node in self._controls[value]]

    def _island(self, island: Operation, controls: list[Node], has_frames: bool) -> None:
        """One of several ops, or none. Among v1 control flow, all of it runs in one frame, or is dead."""
        body, start = island.body, len(self.nodes)
        ending = self._sequence(body)
        inner, self.nodes[start:] = self.nodes[start:], []
        yielded = [self.ports[value] for value in body.terminator.operands]
        if (ending.writes or ending.reads) and (taken := island.regions[0].captured_values()):
            # As a node, it would not have begun without them.
            controls = [self._after_all(taken, controls, island)]
        elif has_frames:
            ports = [self.ports[value] for value in island.regions[0].captured_values()]
            captured = dict.fromkeys([port for port in ports if not is_free_constant(port[0])])
            own = {*inner}
            firsts = [node.inputs for node in inner if own.isdisjoint(node.sources())]
            firsts += [[port] for port in yielded if port[0] not in own]
            if not all(captured.keys() <= {*inputs} for inputs in firsts):
                controls = [*dict.fromkeys([*controls, *[self._anchor(port, island) for port in captured]])]
        gate = self._joined(controls, island) if len(inner) > 1 else controls
        self.nodes += inner
        inside = self.gate(inner, gate, spares_state=not has_frames)
        for result, port in zip(island.results, yielded, strict=False):
            awaited = ending.awaited_by(port[0]) or ([] if port[0] in inside else gate)
            if result.uses or island.results[-1].uses:
                port = (self._relay(port, island, awaited), 0) if awaited else port
            self.ports[result] = port
        if island.results[-1].uses:
            anchors = [self._anchor(self.ports[result], island) for result in island.results[:-1]]
            ends = [*ending.writes, *ending.reads, *anchors]
            self._controls[island.results[-1]] = self._joined(ends or gate, island)

    def _relay(self, port: Port, op: Operation, controls: Sequence[Node] = ()) -> Node:
        name, claim = wanted_name(op.location, self._scope, "Identity")
        node = identity([port], op.location, name, Claim.MADE_UP if name == port[0].name else claim)
        node.controls = [*controls]
        return self.add(node)

    def _anchor(self, port: Port, op: Operation) -> Node:
        """A node that runs once this output is there, and is dead when it is.

        One output of a Switch always lives, and a call may be over before its results are.
        """
        if port[0].kind.op not in _SWITCHES and not port[0].kind.attrs.symbols:
            return port[0]
        if port not in self._anchors:
            self._anchors[port] = self._relay(port, op)
        return self._anchors[port]

    def _joined(self, nodes: Iterable[Node], op: Operation) -> list[Node]:
        """At most one node, so that the edges from many to many stay few."""
        distinct = [*dict.fromkeys(nodes)]
        return distinct if len(distinct) < 2 else [self.add(no_op(distinct, op.location))]

    def gate(self, nodes: Sequence[Node], gate: list[Node], *, spares_state: bool) -> set[Node]:
        """Let none of `nodes` run before `gate`. Gives those that wait for it."""
        inside: set[Node] = set()
        has_loops = any(node.kind.op in BACK_EDGES for node in nodes)
        for node in nodes:
            if spares_state and not node.sources() and (node.kind.op == "Const" or owns_state(node.kind.op)):
                continue
            sources = node.sources()
            # A function's nodes wait for the control edges of its call, and not for all its inputs.
            is_call = bool(node.kind.attrs.symbols) and not has_loops
            if (is_call or inside.isdisjoint(sources)) and node.kind.op not in BACK_EDGES:
                node.controls = [*node.controls, *[other for other in gate if other not in sources]]
            inside.add(node)
        return inside

    def _graph_after(self, graph: Operation, controls: list[Node], effects: Effects) -> list[Node]:
        """Gives the nodes with which its effects end."""
        gate = self._joined(controls, graph)
        start = len(self.nodes)
        fetched = self._graph(graph, is_in_sequence=True)
        if gate:
            self.gate(self.nodes[start:], gate, spares_state=True)
        results = graph.results if effects.may_read else ()
        return [*gate, *fetched, *[self._anchor(self.ports[result], graph) for result in results]]


def _changes_dtype(cast: Operation) -> bool:
    return plain_element(cast.operands[0].type) is not plain_element(cast.result.type)


def _stated_name(op: Operation) -> str:
    """For text without locations."""
    return conventions.string_in(op.attrs, "shared_name" if owns_state(op.name[3:]) else NAME)
