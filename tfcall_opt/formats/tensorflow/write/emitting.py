"""From a function's ops to nodes. Where ops are in sequence, control edges keep their effects in order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tfcall_opt.analysis.effects import NONE, READS_ELSEWHERE, Effects
from tfcall_opt.dialects.tf.executor.ops import CONTROL, GRAPH, ISLAND, SINK, SOURCE, TOKEN, wrapped_op
from tfcall_opt.dialects.tf.ops import CAST
from tfcall_opt.dialects.tf.types import TfType, is_reference
from tfcall_opt.formats.tensorflow import conventions
from tfcall_opt.formats.tensorflow.definitions import BACK_EDGES, owns_state, plain_element
from tfcall_opt.formats.tensorflow.write.frames import is_free_constant, with_constants_in_frames
from tfcall_opt.formats.tensorflow.write.fusion import guarded_from_fusion
from tfcall_opt.formats.tensorflow.write.node_kinds import Kinds
from tfcall_opt.formats.tensorflow.write.nodes import (
    Claim,
    Node,
    Port,
    identity,
    no_op,
    valid_name,
    wanted_name,
)
from tfcall_opt.formats.tensorflow.write.ordering import has_own_state, is_check, ordered_effects
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.ir.types import element_of

_SWITCHES = ("Switch", "RefSwitch", "_SwitchN")


class EffectOrder:
    """Writes form one chain, and a read lies between two of them. No edge is added that inputs imply."""

    def __init__(self) -> None:
        self._writes: list[Node] = []
        # The length of the chain at the last write that a read could notice.
        self._noticeable = 0
        self._reads: dict[Node, None] = {}
        # How many writes each node is known to follow or be.
        self._follows: dict[Node, int] = {}

    def awaited_by(self, node: Node | None) -> list[Node]:
        """What it lacks for all writes to have happened."""
        return self._writes[-1:] if node is None or self._follows.get(node, 0) < len(self._writes) else []

    def unfinished(self) -> list[Node]:
        return [*self._writes[-1:], *self._reads]

    def before(self, effects: Effects) -> list[Node]:
        if effects.may_write:
            return self.unfinished()
        return self._writes[self._noticeable - 1 : self._noticeable] if effects.may_read else []

    def add(self, node: Node, effects: Effects, *, is_noticeable: bool = True) -> None:
        if effects is NONE and not self._writes and not self._reads:
            return
        sources = node.sources()
        follows = max([self._follows.get(source, 0) for source in sources], default=0)
        if effects.may_write:
            if is_noticeable:
                reads = [read for read in self._reads if read not in sources] if self._reads else []
                node.controls += reads
                follows = max([follows, *[self._follows.get(read, 0) for read in reads]])
                self._reads, self._noticeable = {}, len(self._writes) + 1
            node.controls += self._writes[-1:] if follows < len(self._writes) else []
            self._writes.append(node)
            follows = len(self._writes)
        elif effects.may_read:
            if follows < self._noticeable:
                node.controls.append(self._writes[self._noticeable - 1])
                follows = self._noticeable
            self._reads[node] = None
        if follows:
            self._follows[node] = follows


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

    def body(self, block: Block) -> tuple[EffectOrder, list[Node]]:
        """For a function that is one graph, the order is empty, and the nodes are its fetched controls."""
        graphs = [op for op in block if op.info is GRAPH]
        others = [op for op in block.ops()[:-1] if op.info is not GRAPH]
        if len(graphs) != 1 or any(op.info is not CAST for op in others):
            return self._sequence(block), []
        fetched: list[Node] = []
        for op in block.ops()[:-1]:
            if op.info is GRAPH:
                fetched = self._graph(op)
            elif not self._forward_cast(op):
                self._node(op)
        return EffectOrder(), fetched

    def _sequence(self, block: Block) -> EffectOrder:
        order = EffectOrder()
        # An Identity of a reference variable shares its memory, so the ops that use one read the variable.
        aliases: set[Value] = set()
        for op, effects in self._needed(block):
            if op.info is GRAPH:
                self._graph_in_sequence(op, effects, order)
            elif not self._forward_cast(op):
                if aliases and not effects.may_read and not aliases.isdisjoint(op.operands):
                    effects = READS_ELSEWHERE
                if effects.reads and op.name == "tf.Identity":
                    aliases.add(op.result)
                order.add(self._node(op), effects, is_noticeable=not is_check(op))
        return order

    def _needed(self, block: Block) -> list[tuple[Operation, Effects]]:
        needed, dead = [], set[Operation]()
        for op in reversed(block.ops()[:-1]):
            effects = ordered_effects(op, self._context)
            if effects.may_write or any(user not in dead for result in op.results for user, _ in result.uses):
                needed.append((op, effects))
            else:
                dead.add(op)
        return needed[::-1]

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
        name, claim = wanted_name(op.location, self._scope, kind.op)
        if claim is Claim.MADE_UP and (stated := _stated_name(op)):
            name, claim = valid_name(stated), Claim.OWN
        if op.info is CAST and not _changes_dtype(op) and isinstance(element_of(given[0]), TfType):
            node = identity(inputs, op.location, name, claim)
        else:
            node = Node(guarded_from_fusion(kind, op), inputs, types, op.location, name, claim)
        if has_own_state(op, self._context):
            node.origin = op.attrs.get(conventions.NAME) or op.location.resolve()
        for result in results:
            self.ports[result] = node, result.index
        return self.add(node)

    def _graph(self, graph: Operation) -> list[Node]:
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
                node = self._node(only)
                node.controls, self._controls[member.results[-1]] = controls, [node]
                self.ports.update({value: (node, value.index) for value in member.results[:-1]})
            else:
                self._island(member, controls, has_frames)
        if has_frames:
            self.nodes[start:] = with_constants_in_frames(self.nodes[start:])
        self.ports.update({result: self.ports[fetch.operands[result.index]] for result in graph.results})
        return self._awaited(fetch.operands)

    def _awaited(self, values: Iterable[Value]) -> list[Node]:
        return [node for value in values if value.type is CONTROL for node in self._controls[value]]

    def _island(self, island: Operation, controls: list[Node], has_frames: bool) -> None:
        """One of several ops, or none. Among v1 control flow, all of it runs in one frame, or is dead."""
        body, start = island.body, len(self.nodes)
        order = self._sequence(body)
        inner, self.nodes[start:] = self.nodes[start:], []
        yielded = [self.ports[value] for value in body.terminator.operands]
        if has_frames:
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
            awaited = order.awaited_by(port[0]) or ([] if port[0] in inside else gate)
            if result.uses or island.results[-1].uses:
                port = (self._relay(port, island, awaited), 0) if awaited else port
            self.ports[result] = port
        if island.results[-1].uses:
            anchors = [self._anchor(self.ports[result], island) for result in island.results[:-1]]
            self._controls[island.results[-1]] = self._joined([*order.unfinished(), *anchors] or gate, island)

    def _relay(self, port: Port, op: Operation, controls: Sequence[Node] = ()) -> Node:
        name, claim = wanted_name(op.location, self._scope, "Identity")
        node = identity([port], op.location, name, Claim.MADE_UP if name == port[0].name else claim)
        node.controls = [*controls]
        return self.add(node)

    def _anchor(self, port: Port, op: Operation) -> Node:
        """A node that is dead when this output is. A Switch is not: one of its outputs always lives."""
        if port[0].kind.op not in _SWITCHES:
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
        for node in nodes:
            if spares_state and not node.sources() and (node.kind.op == "Const" or owns_state(node.kind.op)):
                continue
            if inside.isdisjoint(sources := node.sources()) and node.kind.op not in BACK_EDGES:
                node.controls = [*node.controls, *[other for other in gate if other not in sources]]
            inside.add(node)
        return inside

    def _graph_in_sequence(self, graph: Operation, effects: Effects, order: EffectOrder) -> None:
        gate = self._joined(order.before(effects), graph)
        start = len(self.nodes)
        fetched = self._graph(graph)
        if gate:
            self.gate(self.nodes[start:], gate, spares_state=True)
        if effects.may_read:
            anchors = [self._anchor(self.ports[result], graph) for result in graph.results]
            ends = [*dict.fromkeys([*gate, *fetched, *anchors])]
            # After a gate, the order may add control edges, which a Merge would not wait for.
            order.add(
                ends[0] if len(ends) == 1 and not gate else self.add(no_op(ends, graph.location)), effects
            )


def _changes_dtype(cast: Operation) -> bool:
    return plain_element(cast.operands[0].type) is not plain_element(cast.result.type)


def _stated_name(op: Operation) -> str:
    """For text without locations."""
    return conventions.string_in(op.attrs, "shared_name" if owns_state(op.name[3:]) else conventions.NAME)
