"""A function that clients run, as nodes of the graph itself, with the names that they feed and fetch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tfcall_opt.dialects.tf.control_flow import FUNCTIONAL_FORMS
from tfcall_opt.dialects.tf.saved_model import BOUND_INPUT
from tfcall_opt.dialects.tf.signatures import ENTRY, Ends, split_tensor_name
from tfcall_opt.dialects.tf.state.owners import owns_state
from tfcall_opt.dialects.tf.types import ShapeAttr, plain_element
from tfcall_opt.dialects.upstream.func.ops import argument_attributes
from tfcall_opt.formats.tensorflow import conventions
from tfcall_opt.formats.tensorflow.definitions import EXECUTOR_OPS
from tfcall_opt.formats.tensorflow.write.emitting import Emitter, Ending
from tfcall_opt.formats.tensorflow.write.node_kinds import drop_stale_shapes
from tfcall_opt.formats.tensorflow.write.nodes import Claim, Kind, Node, Port, identity, no_op
from tfcall_opt.ir.attributes import DictAttr, type_of
from tfcall_opt.ir.core import BlockArgument, Operation, Value
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import TensorType, Type, shapes_compatible

_MAX_OUTPUT_INDEX = 1 << 16


class Entry(NamedTuple):
    inputs: list[Port]
    outputs: list[Port]
    # Once these have run, so have all its effects.
    effects: list[Node]


def constant(value: Attribute, location: Location, name: str, claim: Claim = Claim.MADE_UP) -> Node:
    type = type_of(value)
    assert type is not None
    return Node(
        Kind("Const", DictAttr.of({"dtype": plain_element(type), "value": value})),
        [],
        [type],
        location,
        name,
        claim,
    )


def placeholder(type: Type, location: Location, name: str, claim: Claim, **attrs: Attribute) -> Node:
    attrs["dtype"] = plain_element(type)
    if type.shape is not None:
        attrs["shape"] = ShapeAttr(type.shape)
    drop_stale_shapes(attrs, [type])
    return Node(Kind("Placeholder", DictAttr.of(attrs)), [], [type], location, name, claim)


def emit_entry(emitter: Emitter, function: Operation, ends: Ends, bound: Mapping[Value, Port]) -> Entry:
    """`ends` has a name for each result, and for each argument that is not bound to a symbol."""
    body = function.body
    pairs = zip(body.arguments, argument_attributes(function), strict=True)
    fed = [argument for argument, attrs in pairs if BOUND_INPUT not in attrs]
    emitter.ports.update(bound)
    _feed(emitter, function, fed, ends.inputs)
    ending, fetched = emitter.body(body)
    is_named = len(fetched) == len(ends.control_outputs)
    fetching = _Fetching(emitter, function, ending, [] if is_named else fetched)
    outputs = fetching.outputs([emitter.ports[value] for value in body.terminator.operands], ends.outputs)
    effects = [*ending.writes, *fetched]
    for index, name in enumerate(ends.control_outputs):
        fetching.target([fetched[index]] if is_named else effects, name, is_its_own=is_named)
    return Entry([emitter.ports[argument] for argument in fed], outputs, effects)


def _by_node(names: Sequence[str], function: Operation) -> dict[str, dict[int, list[int]]]:
    """For each node and each of its outputs, the positions that name it."""
    groups: dict[str, dict[int, list[int]]] = {}
    for position, name in enumerate(names):
        node, index = split_tensor_name(name)
        if index > _MAX_OUTPUT_INDEX or not node or ":" in node:
            raise function.error(f"names the impossible tensor '{name}' in '{ENTRY}'")
        groups.setdefault(node, {}).setdefault(index, []).append(position)
    return groups


def _feed(
    emitter: Emitter, function: Operation, arguments: list[BlockArgument], names: Sequence[str]
) -> None:
    """A name such as `parse:1` takes a node with that many outputs, which feeding then bypasses."""
    all_attrs = argument_attributes(function)
    for name, group in _by_node(names, function).items():
        firsts = {index: arguments[positions[0]] for index, positions in group.items()}
        is_plain = [*group] == [0]
        nodes = {
            index: _input(emitter, argument, all_attrs[argument.index], name if is_plain else f"{name}/input")
            for index, argument in firsts.items()
        }
        if is_plain:
            node = nodes[0]
            node.claim = Claim.END
        else:
            ports = [(nodes.get(index) or nodes[max(nodes)], 0) for index in range(max(nodes) + 1)]
            node = emitter.add(identity(ports, function.location, name, Claim.END))
        for index, positions in group.items():
            emitter.ports.update({arguments[position]: (node, index) for position in positions})


def _input(emitter: Emitter, argument: BlockArgument, attrs: DictAttr, name: str) -> Node:
    type, location = argument.type, argument.location
    if not isinstance(type, TensorType):
        raise OptError(f"argument #{argument.index} is not a tensor, but {type}", location)
    kept = {
        key[3:]: value
        for key, value in attrs.entries
        if key in ("tf.device", "tf.shape") or key.startswith("tf._")
    }
    node = placeholder(type, location, name, Claim.MADE_UP, **kept)
    default = attrs.get(conventions.DEFAULT)
    default_type = type_of(default) if default else None
    if default and default_type and shapes_compatible(default_type.shape, type.shape):
        node.inputs = [(emitter.add(constant(default, location, f"{name}/input")), 0)]
        node.kind = Kind("PlaceholderWithDefault", node.kind.attrs.updated({"shape": ShapeAttr(type.shape)}))
    return emitter.add(node)


class _Fetching:
    """Gives an output's name to the node that computes it, or else to an Identity."""

    def __init__(self, emitter: Emitter, function: Operation, ending: Ending, must_run: list[Node]) -> None:
        self._emitter = emitter
        self._function = function
        self._ending = ending
        self._must_run = must_run
        self._own = {*emitter.nodes}
        self._used = {source for node in emitter.nodes for source in node.sources()}

    def outputs(self, ports: list[Port], names: Sequence[str]) -> list[Port]:
        named = [*ports]
        for name, group in _by_node(names, self._function).items():
            firsts = {index: ports[positions[0]] for index, positions in group.items()}
            node = self._named(name, firsts)
            for index, positions in group.items():
                for position in positions:
                    is_same = ports[position] == firsts[index]
                    named[position] = (
                        (node, index) if is_same else (self._named(name, {0: ports[position]}), 0)
                    )
        return named

    def _named(self, name: str, ports: dict[int, Port]) -> Node:
        producers = [*dict.fromkeys([node for node, _ in ports.values()])]
        node, awaited = producers[0], [other for other in self._must_run if other not in producers]
        if all(map(self._ending.awaited_by, producers)):
            awaited += self._ending.writes
        fits = len(producers) == 1 and all(index == port[1] for index, port in ports.items())
        can_wait = node not in self._used and node.kind.op not in EXECUTOR_OPS and node.inputs
        if not fits or not self._can_take(node, name) or (awaited and not can_wait):
            filler = next(iter(ports.values()))
            all_ports = [ports.get(index, filler) for index in range(max(ports) + 1)]
            self._used.update(producers)
            node = self._emitter.add(identity(all_ports, self._function.location, name, Claim.END))
        self._used.update(awaited)
        node.name, node.claim, node.controls = name, Claim.END, [*node.controls, *awaited]
        return node

    def _can_take(self, node: Node, name: str) -> bool:
        """Clients may feed a placeholder by its name, and a variable's node serves other functions too.

        OpenCV drops a Merge together with a training branch, and would then lack the output. The
        optimizer that tf2onnx runs first may take a branch or loop apart, with the same end.
        """
        is_fixed = (
            node.claim is Claim.END
            or owns_state(node.kind.op)
            or node.kind.op.startswith(("Placeholder", "Merge"))
            or f"tf.{node.kind.op}" in FUNCTIONAL_FORMS
        )
        return node in self._own and (node.name == name or not is_fixed)

    def target(self, nodes: list[Node], name: str, *, is_its_own: bool) -> None:
        """A node to run for the effects of `nodes`."""
        if len(nodes) == 1 and (is_its_own or nodes[0].name == name) and self._can_take(nodes[0], name):
            nodes[0].name, nodes[0].claim = name, Claim.END
        else:
            self._emitter.add(no_op(nodes, self._function.location, name, Claim.END))
