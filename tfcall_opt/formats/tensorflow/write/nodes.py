"""The nodes of a graph that is being written: sharing them among signatures, and naming them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from tfcall_opt.dialects.tf.state.owners import state_name
from tfcall_opt.dialects.tf.types import plain_element
from tfcall_opt.formats.tensorflow.definitions import BACK_EDGES
from tfcall_opt.ir.attributes import NO_ATTRIBUTES, ArrayAttr, DictAttr
from tfcall_opt.ir.blob import Blob
from tfcall_opt.ir.elements import DenseAttr, DenseStringsAttr
from tfcall_opt.ir.location_attributes import CallSiteLoc, name_in
from tfcall_opt.ir.locations import Location, NodeLocation
from tfcall_opt.ir.types import Type

_MANY_STRINGS = 64
# After a `>`, a name starts anew.
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_./>-]|>(?![A-Za-z0-9.])")


class Claim(IntEnum):
    """How much right a node has to the name that it wants."""

    END = 0  # clients feed or fetch it
    OWN = 1  # it had the name in this graph
    BORROWED = 2  # it had the name in a function that was inlined
    MADE_UP = 3


class Kind(NamedTuple):
    """All of a node but its name and inputs. `attrs` includes its device."""

    op: str
    attrs: DictAttr = NO_ATTRIBUTES
    # How a function names each of its outputs. None if nothing does so: a graph numbers them.
    outputs: tuple[str, ...] | None = None


class Node:
    """A function's argument is one whose `kind.op` is empty."""

    __slots__ = ("claim", "controls", "inputs", "kind", "location", "name", "origin", "types")

    def __init__(
        self,
        kind: Kind,
        inputs: list[Port],
        types: Sequence[Type],
        location: Location,
        name: str,
        claim: Claim,
    ) -> None:
        self.kind = kind
        self.inputs = inputs
        self.controls: list[Node] = []
        self.types = types
        self.location = location
        self.name = name
        self.claim = claim
        # Of a node with a state of its own, which only a node of the same origin may share.
        self.origin: object = None

    def sources(self) -> list[Node]:
        return [node for node, _ in self.inputs] + self.controls


Port = tuple[Node, int]


def type_at(port: Port) -> Type:
    return port[0].types[port[1]]


def tensor_name(port: Port) -> str:
    return f"{port[0].name}:{port[1]}"


def identity(ports: Sequence[Port], location: Location, name: str, claim: Claim) -> Node:
    types = [*map(type_at, ports)]
    elements = tuple(map(plain_element, types))
    if len(ports) == 1:
        kind = Kind("Identity", DictAttr.of({"T": elements[0]}), ("output:0",))
    else:
        kind = Kind("IdentityN", DictAttr.of({"T": ArrayAttr(elements)}))
    return Node(kind, [*ports], types, location, name, claim)


def no_op(
    controls: Iterable[Node], location: Location, name: str = "NoOp", claim: Claim = Claim.MADE_UP
) -> Node:
    node = Node(Kind("NoOp"), [], (), location, name, claim)
    node.controls = [*dict.fromkeys(controls)]
    return node


def valid_name(text: str) -> str:
    name = _NOT_IN_A_NAME.sub("_", text)
    return name if name[:1].isalnum() or name[:1] == "." else f"n{name}"


def wanted_name(location: Location, function: str, fallback: str) -> tuple[str, Claim]:
    """For a node in `function`, or with an empty one in the graph itself."""
    place = location.place
    if isinstance(place, NodeLocation):
        if place is location and place.function == function and place.node:
            return place.node, Claim.OWN
        name, claim = place.node, Claim.BORROWED
    else:
        printed = location.resolve()
        name = name_in(printed).partition(";")[0]
        claim = Claim.BORROWED if isinstance(printed, CallSiteLoc) else Claim.OWN
    return (valid_name(name), claim) if name else (valid_name(fallback), Claim.MADE_UP)


def _is_large(kind: Kind) -> bool:
    value = kind.attrs.get("value") if kind.op == "Const" else None
    if isinstance(value, DenseStringsAttr):
        return len(value.strings) > _MANY_STRINGS
    return isinstance(value, DenseAttr) and isinstance(value.content, Blob)


class NodeSet:
    """The nodes of one graph or function. With `keeps_nodes`, those that were read from it all stay."""

    def __init__(self, keeps_nodes: bool) -> None:
        self._keeps_nodes = keeps_nodes
        self._batches: list[list[Node]] = []
        self._singles: dict[object, Node] = {}
        self._by_content: dict[object, list[Node]] = {}
        self._twins: dict[Node, Node] = {}

    def node(self, node: Node) -> Node:
        """The one that stands for a node that was added."""
        return self._twins.get(node, node)

    def port(self, port: Port) -> Port:
        return self.node(port[0]), port[1]

    def add(self, nodes: Sequence[Node]) -> None:
        """The nodes that one run needs, each after its inputs. Those that are here already are shared."""
        for node in self._batches[-1] if self._batches else ():
            self._by_content.setdefault(self._content(node, {}), []).append(node)
        for node in nodes:
            key = self._single_key(node)
            if key and (first := self._singles.setdefault(key, node)) is not node:
                self._twins[node] = first
        if self._by_content:
            self._twins.update(self._equal_nodes([node for node in nodes if node not in self._twins]))
        twins = self._twins
        self._batches.append([node for node in nodes if node not in twins])
        for node in nodes if twins else ():
            if node in twins:
                twins[node] = twin = self.node(twins[node])
                if node.name == twin.name:
                    twin.claim = min(twin.claim, node.claim)
            else:
                node.inputs = [(twins.get(source, source), index) for source, index in node.inputs]
                node.controls = [twins.get(source, source) for source in node.controls]

    def _is_fixed(self, node: Node) -> bool:
        return node.claim <= (Claim.OWN if self._keeps_nodes else Claim.END)

    def _single_key(self, node: Node) -> object:
        """A placeholder that is no argument, a variable, a table or a large constant is in a graph once."""
        if node.kind.op.startswith("Placeholder") and node.claim <= Claim.OWN and node.kind.outputs:
            return node.name
        if node.inputs or node.controls or self._is_fixed(node):
            return None
        op, attrs, _ = node.kind
        if state := state_name(op, attrs):
            return op, state
        return (attrs.get("value"), attrs.get("device")) if _is_large(node.kind) else None

    def _content(self, node: Node, twins: dict[Node, Node]) -> object:
        wiring = None if node.kind.op in BACK_EDGES else self._wiring(node, twins)
        return node.name, node.kind, node.origin, wiring

    def _wiring(self, node: Node, twins: dict[Node, Node]) -> object:
        inputs = [(twins.get(source) or self.node(source), index) for source, index in node.inputs]
        return (*inputs, *[twins.get(source) or self.node(source) for source in node.controls])

    def _equal_nodes(self, nodes: list[Node]) -> dict[Node, Node]:
        """Those with the name, kind and inputs of an earlier run's. Loops are equal until they differ."""
        unequal: set[Node] = set()
        while True:
            twins: dict[Node, Node] = {}
            unclaimed: dict[object, Iterator[Node]] = {}
            for node in nodes:
                content = self._content(node, twins)
                # Two equal ops of one run stay two: they may draw random numbers.
                twin = next(unclaimed.setdefault(content, iter(self._by_content.get(content, ()))), None)
                if twin and node not in unequal:
                    twins[node] = twin
            wrong = [
                node
                for node, twin in twins.items()
                if node.kind.op in BACK_EDGES and self._wiring(node, twins) != self._wiring(twin, {})
            ]
            if not wrong:
                return twins
            unequal.update(wrong)

    def give_names(self) -> list[Node]:
        """Of several that a pass made from one node, the last gives its value, and so keeps its name."""
        by_claim: list[list[Node]] = [[] for _ in Claim]
        for batch in self._batches:
            by_claim[Claim.OWN] += [node for node in reversed(batch) if node.claim is Claim.OWN]
            for node in batch:
                if node.claim is not Claim.OWN:
                    by_claim[node.claim].append(node)
        exact: set[str] = set()
        # TensorFlow's Python renames a node whose name differs from another's only in case.
        folded: set[str] = set()
        losers = []
        for node in [node for nodes in by_claim for node in nodes]:
            if node.name in exact or (node.name.lower() in folded and not self._is_fixed(node)):
                losers.append(node)
            exact.add(node.name)
            folded.add(node.name.lower())
        suffixes: dict[str, int] = {}
        for node in losers:
            stem = node.name
            while node.name.lower() in folded:
                suffixes[stem] = suffixes.get(stem, 0) + 1
                node.name = f"{stem}_{suffixes[stem]}"
            folded.add(node.name.lower())
        return self.nodes()

    def nodes(self) -> list[Node]:
        return [node for batch in self._batches for node in batch]
