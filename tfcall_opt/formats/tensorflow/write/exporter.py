"""Filling in a GraphDef: its nodes, and the library of the functions that they name."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tfcall_opt.analysis.callgraph import users_by_symbol
from tfcall_opt.analysis.effects import function_effects
from tfcall_opt.dialects.tf.control_flow import LOOPS, functions_of
from tfcall_opt.dialects.tf.signatures import ENTRY
from tfcall_opt.dialects.tf.types import ShapeAttr, TfType, is_resource, plain_element
from tfcall_opt.dialects.upstream.func.ops import argument_attributes
from tfcall_opt.formats.tensorflow import conventions
from tfcall_opt.formats.tensorflow.conventions import NAMED_BY_NODE, OUTPUT_SHAPES, string_in, strings_in
from tfcall_opt.formats.tensorflow.proto.attributes import attributes_to_proto
from tfcall_opt.formats.tensorflow.proto.schema import MAX_MESSAGE_BYTES, Message, NodeDef
from tfcall_opt.formats.tensorflow.proto.streaming import LargeTensors, Serialized
from tfcall_opt.formats.tensorflow.proto.tensors import dtype_number, shape_to_proto
from tfcall_opt.formats.tensorflow.read.undefined import can_number_outputs
from tfcall_opt.formats.tensorflow.write.emitting import Emitter
from tfcall_opt.formats.tensorflow.write.node_kinds import Kinds, result_names, shapes_attribute
from tfcall_opt.formats.tensorflow.write.nodes import Claim, Kind, Node, NodeSet, Port, wanted_name
from tfcall_opt.ir.attributes import TRUE, ArrayAttr, DictAttr, IntegerAttr, StringAttr
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.interning import lazy
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr
from tfcall_opt.ir.symbols import function_type, has_body, symbol_name
from tfcall_opt.ir.types import Type, element_of
from tfcall_opt.ops.opdefs import op_def

# For a module that states none: that of the TensorFlow whose OpDefs we have.
_PRODUCER = 2474
_NOT_FUNCTION_ATTRIBUTES = (
    *(ENTRY, conventions.IS_STATEFUL, conventions.GRADIENT),
    *("tf._input_shapes", "tf._original_func_name"),
)


class Exporter:
    """Large tensors are left out of the message, unless it is for text."""

    def __init__(
        self, root: Operation, context: Context, *, keeps_nodes: bool, as_text: bool = False
    ) -> None:
        self.root = root
        self.context = context
        self.kinds = Kinds(root, context)
        self.graph = NodeSet(keeps_nodes)
        self._keeps_nodes = keeps_nodes
        self._large = None if as_text else LargeTensors()
        self._protos: dict[Kind, Message] = {}
        self._symbols = context.symbols.table(root).symbols
        self._library: dict[str, Location] = {}
        self._written: set[str] = set()
        self.library_nodes: list[Node] = []

    def emitter(self) -> Emitter:
        return Emitter(self.kinds, self.context, "")

    def fill_library(self, proto: Message, also: Iterable[Operation] = ()) -> None:
        """With the functions that the graph reaches so far, and with `also`."""
        self._note_functions(self.graph.nodes())
        self._library.update({symbol_name(function) or "": function.location for function in also})
        while pending := [name for name in self._library if name not in self._written]:
            self._written.update(pending)
            for name in pending:
                function = self._symbols.get(name)
                if function is None or not has_body(function):
                    raise OptError(f"@{name} has no body that can be written", self._library[name])
                self._fill_function(function, name, proto.library.function.add())
                if gradient := function.get(conventions.GRADIENT, SymbolRefAttr):
                    proto.library.gradient.add(function_name=name, gradient_func=gradient.name)
                    self._library.setdefault(gradient.name, function.location)

    def fill_graph(self, proto: Message) -> None:
        """The nodes get their final names here."""
        nodes = self.graph.give_names()
        names = {node.name for node in nodes}
        for node in nodes:
            op, attrs, outputs = node.kind
            if not self._is_defined(op) and not can_number_outputs(outputs or (), attrs):
                raise OptError(
                    f"the op {node.kind.op} has no definition, so its outputs cannot be numbered"
                    " outside its function; do not inline that function",
                    node.location,
                )
            inputs = [f"{source.name}:{index}" if index else source.name for source, index in node.inputs]
            self._fill_node(node, _colocated_within(node.kind, names), inputs, proto.node.add())
        versions = self.root.get(conventions.VERSIONS, DictAttr)
        try:
            proto.versions.CopyFrom(
                type(proto.versions)(**versions.as_python() if versions else {"producer": _PRODUCER})
            )
        except (TypeError, ValueError):
            raise self.root.error(f"has an unreadable '{conventions.VERSIONS}'") from None

    def refuse_empty_tables(self) -> None:
        """TensorFlow's exports may lose their initializers. A SavedModel that we read is taken as it is."""
        by_op = {node.kind.op: node for node in self.graph.nodes() + self.library_nodes}
        table = by_op.get("HashTableV2") or by_op.get("HashTable")
        is_filled = any(op.startswith(("InitializeTable", "LookupTableImport")) for op in by_op)
        if table and not is_filled and conventions.TAGS not in self.root.attrs:
            raise OptError("nothing fills this table: the input lacks its initializer", table.location)

    def serialize(self, message: Message, remedy: str) -> Serialized:
        assert self._large is not None
        serialized = self._large.serialize(message)
        if serialized.size > MAX_MESSAGE_BYTES:
            raise OptError(
                f"the graph would take {serialized.size / 2**30:.1f} GB, and a protobuf ends at 2 GB;"
                f" {remedy}",
                self.root.location,
            )
        serialized.check()
        return serialized

    def _is_defined(self, op: str) -> bool:
        return (
            op_def(op) is not None
            or op in self._library
            or any(custom.name == op for custom in self.kinds.custom_ops.op)
        )

    def _note_functions(self, nodes: Sequence[Node]) -> None:
        for kind, node in {node.kind: node for node in nodes}.items():
            called = (
                [kind.op]
                if kind.outputs is not None and kind.op in self._symbols and not op_def(kind.op)
                else []
            )
            for name in [*called, *[symbol.name for symbol in kind.attrs.symbols]]:
                self._library.setdefault(name, node.location)

    def _fill_node(self, node: Node, kind: Kind, inputs: list[str], proto: Message) -> None:
        if NAMED_BY_NODE in kind.attrs:
            kind = self._with_implied_name(kind, node.name)
        if kind not in self._protos:
            template = self._protos[kind] = NodeDef(op=kind.op)
            try:
                template.device = string_in(kind.attrs, "device")
                attrs = self.kinds.with_old_defaults(kind).attrs.without("device")
                attributes_to_proto(attrs.entries, template.attr, self._large)
            except ValueError as error:
                raise OptError(f"this {kind.op} cannot be written: {error}", node.location) from None
        proto.CopyFrom(self._protos[kind])
        proto.name = node.name
        proto.input.extend(inputs + [f"^{source.name}" for source in node.controls])

    def _with_implied_name(self, kind: Kind, name: str) -> Kind:
        """Give back an empty shared_name to a node that still has the name which it stood for."""
        attrs = kind.attrs.without(NAMED_BY_NODE)
        if self._keeps_nodes and string_in(attrs, "shared_name") == name:
            was_stated = kind.attrs.get(NAMED_BY_NODE) is TRUE
            attrs = (
                attrs.updated({"shared_name": StringAttr("")}) if was_stated else attrs.without("shared_name")
            )
        return kind._replace(attrs=attrs)

    @lazy
    def _loop_bodies(self) -> set[Operation]:
        """The functions that are nothing else."""
        symbols = self.context.symbols
        return {
            function
            for function, users in users_by_symbol(self.root, symbols).items()
            if all(user.name in LOOPS and function not in functions_of(user, symbols)[:1] for user in users)
        }

    def _fill_function(self, function: Operation, name: str, proto: Message) -> None:
        if len(function.regions[0].blocks) > 1:
            raise function.error("has several blocks, which have no form in a TensorFlow graph")
        emitter, body, results = (
            Emitter(self.kinds, self.context, name),
            function.body,
            result_names(function),
        )
        for argument in body.arguments:
            wanted, claim = wanted_name(argument.location, name, f"arg{argument.index}")
            wanted = wanted if claim is Claim.OWN and wanted not in results else f"arg{argument.index}"
            node = Node(Kind(""), [], [argument.type], argument.location, wanted, Claim.END)
            emitter.ports[argument] = emitter.add(node), 0
        ending, fetched = emitter.body(body)
        unfinished = [*ending.writes, *ending.reads]
        # The next round of a loop waits for the control results of its body.
        if unfinished and function not in self._loop_bodies:
            ports = emitter.results_after(ending, body.terminator)
        else:
            ports = [emitter.ports[value] for value in body.terminator.operands]
        nodes = NodeSet(self._keeps_nodes)
        nodes.add(emitter.nodes)
        named = nodes.give_names()
        arguments, inner = named[: len(body.arguments)], named[len(body.arguments) :]
        for node in inner:
            self._fill_node(node, node.kind, [*map(_name_in_function, node.inputs)], proto.node_def.add())
        for result, port in zip(results, ports, strict=True):
            proto.ret[result] = _name_in_function(nodes.port(port))
        for node in map(nodes.node, [*unfinished, *fetched]):
            if node.kind.op:
                proto.control_ret[node.name] = node.name
        try:
            self._fill_signature(function, [node.name for node in arguments], results, proto)
        except ValueError as error:
            raise function.error(f"@{name} cannot be written: it {error}") from None
        self._note_functions(inner)
        self.library_nodes += inner

    def _fill_signature(
        self, function: Operation, inputs: list[str], results: list[str], proto: Message
    ) -> None:
        signature, types = proto.signature, function_type(function)
        signature.name = symbol_name(function)
        signature.is_stateful = (
            conventions.IS_STATEFUL in function.attrs or function_effects(function, self.context).may_read
        )
        signature.control_output.extend(sorted(proto.control_ret))
        for name, type in zip(results, types.results, strict=True):
            signature.output_arg.add(name=name, type=dtype_number(plain_element(type)))
        for index, (type, stated) in enumerate(zip(types.inputs, argument_attributes(function), strict=True)):
            argument = signature.input_arg.add(name=inputs[index], type=dtype_number(plain_element(type)))
            for held in _held_by(type):
                shape_to_proto(held.shape, argument.handle_data.add(dtype=dtype_number(held)).shape)
            attrs = {key: value for key, value in _unprefixed(stated).items() if key.startswith("_")}
            if isinstance(unique := attrs.pop("_resource_arg_unique_id", None), IntegerAttr):
                proto.resource_arg_unique_id[index] = unique.value
            if type.shape is not None and not is_resource(type):
                attrs[OUTPUT_SHAPES] = shapes_attribute([type])
            if attrs:
                attributes_to_proto(attrs.items(), proto.arg_attr[index].attr)
        attrs = _unprefixed(function.attrs.without(*_NOT_FUNCTION_ATTRIBUTES))
        if conventions.PINNED in function.attrs:
            attrs.pop("_noinline", None)
        # Some shape functions take a handle's own shape for its variable's, when they know no better.
        shapes = [None if is_resource(type) and not _held_by(type) else type.shape for type in types.inputs]
        if any(shape is not None for shape in shapes):
            attrs["_input_shapes"] = ArrayAttr(tuple(map(ShapeAttr, shapes)))
        attributes_to_proto(attrs.items(), proto.attr)


def _held_by(type: Type) -> Sequence[Type]:
    element = element_of(type)
    return element.subtypes if isinstance(element, TfType) and is_resource(type) else ()


def _unprefixed(attrs: DictAttr) -> dict[str, Attribute]:
    return {name[3:]: value for name, value in attrs.entries if name.startswith("tf.")}


def _name_in_function(port: Port) -> str:
    node, index = port
    if not node.kind.op:
        return node.name
    if node.kind.outputs is None or index >= len(node.kind.outputs):
        raise OptError(
            f"the op {node.kind.op} has no definition, so a function cannot name its outputs", node.location
        )
    return f"{node.name}:{node.kind.outputs[index]}"


def _colocated_within(kind: Kind, names: set[str]) -> Kind:
    """TensorFlow refuses a graph that places a node with one that is gone."""
    if "_class" not in kind.attrs:
        return kind
    kept = [place for place in strings_in(kind.attrs, "_class") if place.removeprefix("loc:@") in names]
    attrs = kind.attrs.updated({"_class": conventions.strings_attribute(kept)})
    return kind._replace(attrs=attrs if kept else attrs.without("_class"))
