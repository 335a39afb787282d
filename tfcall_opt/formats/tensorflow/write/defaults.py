"""The inputs of a signature whose default value is computed from its other inputs."""

from __future__ import annotations

from tfcall_opt.dialects.tf.signatures import Ends, fed_arguments, keys_of
from tfcall_opt.dialects.tf.types import ShapeAttr
from tfcall_opt.dialects.upstream.func.ops import argument_attributes
from tfcall_opt.formats.tensorflow.conventions import COMPUTED_DEFAULT
from tfcall_opt.formats.tensorflow.write.emitting import Emitter
from tfcall_opt.formats.tensorflow.write.nodes import Kind, Node, Port
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.spelling import SymbolRefAttr
from tfcall_opt.ir.symbols import function_type, has_body


def add_computed_defaults(
    emitter: Emitter, signature: Operation, inputs: list[Port], context: Context
) -> list[str]:
    """Turns such placeholders into PlaceholderWithDefault. Says which defaults had to be left out."""
    by_name = dict(zip(Ends.of(signature).inputs, inputs, strict=False))
    attrs, left_out = argument_attributes(signature), []
    # For each placeholder, the nodes that compute its default.
    computing: dict[Node, list[Node]] = {}
    for argument, key, (node, _) in zip(
        fed_arguments(signature), keys_of(signature).inputs, inputs, strict=True
    ):
        reference = attrs[argument.index].get(COMPUTED_DEFAULT)
        function = (
            context.symbols.resolve(signature, reference) if isinstance(reference, SymbolRefAttr) else None
        )
        if function is None or not has_body(function):
            continue
        ports = [by_name[name] for name in Ends.of(function).inputs if name in by_name]
        fits = len(ports) == len(function.body.arguments) and len(function_type(function).results) == 1
        if not fits or node.kind.op != "Placeholder":
            left_out.append(f"the default of the input '{key}', which needs an input that is gone")
            continue
        start = len(emitter.nodes)
        emitter.ports.update(zip(function.body.arguments, ports, strict=True))
        emitter.body(function.body)
        computing[node] = [*[source for source, _ in ports], *emitter.nodes[start:]]
        node.inputs = [emitter.ports[function.body.terminator.operands[0]]]
        shape = ShapeAttr(argument.type.shape)
        node.kind = Kind("PlaceholderWithDefault", node.kind.attrs.updated({"shape": shape}))
    if computing:
        emitter.nodes[:] = _defaults_first(emitter.nodes, computing)
    return left_out


def _defaults_first(nodes: list[Node], computing: dict[Node, list[Node]]) -> list[Node]:
    """So that each node is after its inputs again."""
    ordered: dict[Node, None] = {}

    def place(node: Node) -> None:
        is_input = node.kind.op.startswith(("Placeholder", "IdentityN"))
        for earlier in computing.pop(node, node.sources() if is_input and node not in ordered else ()):
            place(earlier)
        ordered[node] = None

    for node in nodes:
        place(node)
    return [*ordered]
