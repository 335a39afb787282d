"""The nodes of a graph or a function as they are stored, and an order in which they can be read."""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import Any

from tfcall_opt.dialects.tf.signatures import split_tensor_name
from tfcall_opt.formats.tensorflow.definitions import BACK_EDGES, EXECUTOR_OPS, PLACEHOLDERS
from tfcall_opt.formats.tensorflow.proto.schema import Message
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.locations import NodeLocation
from tfcall_opt.transforms.ends.depths import OUTSIDE, Depth, depths_of


class SourceNode:
    """A function's argument is one without an `op`."""

    __slots__ = ("controls", "data", "inputs", "location", "name", "op", "position", "proto", "template")

    def __init__(
        self, location: NodeLocation, op: str, inputs: list[str], proto: Message, position: int
    ) -> None:
        self.position = position
        self.location = location
        self.name = location.node
        self.op = op
        self.inputs = inputs
        self.proto = proto
        # What `inputs` names, once the node has been reached.
        self.data: list[Tensor] = []
        self.controls: list[SourceNode] = []
        self.template: Any = None

    def error(self, message: str) -> OptError:
        return OptError(message, self.location)


# A node and one of its outputs: a number in a graph; in a function `name:index`, or `name` for a whole list.
Tensor = tuple[SourceNode, int | str]


class SourceGraph:
    """Takes the names and inputs out of the protos, so that what is left of like nodes is the same."""

    def __init__(
        self, protos: Iterable[Message], location: NodeLocation, arguments: Iterable[str] = ()
    ) -> None:
        self.location = location
        self.nodes: dict[str, SourceNode] = {}
        self.arguments = [self._add(name, "", [], None) for name in arguments]
        for proto in protos:
            self.add(proto)

    def add(self, proto: Message) -> SourceNode:
        node = self._add(proto.name, proto.op, proto.input[:], proto)
        if not node.op or not node.name:
            raise node.error("a node needs a name and an op")
        proto.ClearField("name")
        proto.ClearField("input")
        proto.ClearField("experimental_debug_info")
        return node

    def _add(self, name: str, op: str, inputs: list[str], proto: Message) -> SourceNode:
        location = NodeLocation(self.location.file, name, self.location.function)
        node = SourceNode(location, op, inputs, proto, len(self.nodes))
        if self.nodes.setdefault(name, node) is not node:
            raise node.error("two nodes have this name")
        return node

    def node(self, name: str, role: str, blamed: NodeLocation | None = None) -> SourceNode:
        node = self.nodes.get(name)
        if node is None:
            raise OptError(f"{role} names the node '{name}', which does not exist", blamed or self.location)
        return node

    def tensor(self, name: str, role: str, blamed: NodeLocation | None = None) -> Tensor:
        if not self.location.function:
            node, index = split_tensor_name(name)
            return self.node(node, role, blamed), index
        node, _, output = name.partition(":")
        return self.node(node, role, blamed), output

    def connect(self, node: SourceNode) -> None:
        for name in node.inputs:
            if name.startswith("^"):
                node.controls.append(self.node(name[1:], "a control input", node.location))
            else:
                node.data.append(self.tensor(name, "an input", node.location))
        node.inputs = []

    def needed(self, roots: Iterable[SourceNode], fed: Container[Tensor] = ()) -> list[SourceNode]:
        """The nodes that running `roots` runs, each after its inputs, and otherwise as they are stored.

        A NextIteration counts as having no inputs. An argument or a fed placeholder does not run.
        """
        before: dict[SourceNode, list[SourceNode]] = {}
        pending = [*roots]
        while pending:
            node = pending.pop()
            if node not in before and node.op and not (node.op in PLACEHOLDERS and (node, 0) in fed):
                self.connect(node)
                sources = _sources(node, fed)
                before[node] = [] if node.op in BACK_EDGES else sources
                pending += sources
        return _sorted(sorted(before, key=lambda node: node.position), before)


def depths_in(nodes: list[SourceNode], fed: Container[Tensor] = ()) -> dict[SourceNode, Depth]:
    """Of what `needed` gave."""
    if not any(node.op in EXECUTOR_OPS for node in nodes):
        return dict.fromkeys(nodes, OUTSIDE)
    return depths_of(nodes, lambda node: node.op, lambda node: _sources(node, fed))


def outside_control_flow(wanted: list[SourceNode], nodes: list[SourceNode]) -> list[SourceNode]:
    """Those that can be fetched, if any can."""
    depths = depths_in(nodes)
    return [node for node in wanted if depths[node] == OUTSIDE] or wanted


def _sources(node: SourceNode, fed: Container[Tensor]) -> list[SourceNode]:
    return [tensor[0] for tensor in node.data if tensor not in fed] + node.controls


def _sorted(nodes: list[SourceNode], before: dict[SourceNode, list[SourceNode]]) -> list[SourceNode]:
    """Empties `before`."""
    order: list[SourceNode] = []
    for start in nodes:
        path = {start: iter(before[start])} if start in before else {}
        while path:
            node = next(reversed(path))
            for source in path[node]:
                if source in path:
                    raise source.error("this node depends on itself, and not through a NextIteration")
                if source in before:
                    path[source] = iter(before[source])
                    break
            else:
                path.popitem()
                del before[node]
                order.append(node)
    return order
