"""A module as a GraphDef: all of one that was read from a GraphDef, or else one signature."""

from __future__ import annotations

from tfcall_opt.analysis.effects import function_effects
from tfcall_opt.dialects.tf.saved_model import ASSET
from tfcall_opt.dialects.tf.signatures import (
    TABLE_INITIALIZER,
    Ends,
    bindings_of,
    choose_signatures,
    keys_of,
    signatures_of,
    split_tensor_name,
    stated_ends,
)
from tfcall_opt.dialects.tf.state.initialization import Initialization
from tfcall_opt.dialects.tf.state.owners import state_name
from tfcall_opt.dialects.tf.state.variables import Variables
from tfcall_opt.dialects.tf.types import is_reference, is_resource
from tfcall_opt.formats.tensorflow.assets import file_name
from tfcall_opt.formats.tensorflow.choice import ModelChoice
from tfcall_opt.formats.tensorflow.conventions import string_in
from tfcall_opt.formats.tensorflow.definitions import VARIABLES
from tfcall_opt.formats.tensorflow.proto.schema import GraphDef, Message
from tfcall_opt.formats.tensorflow.write.contents import Contents
from tfcall_opt.formats.tensorflow.write.defaults import add_computed_defaults
from tfcall_opt.formats.tensorflow.write.entries import emit_entry
from tfcall_opt.formats.tensorflow.write.exporter import Exporter
from tfcall_opt.formats.tensorflow.write.nodes import valid_name
from tfcall_opt.formats.tensorflow.write.tables import table_initializer
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.symbols import symbol_name
from tfcall_opt.ir.types import I1, TensorType, element_of
from tfcall_opt.transforms.ends.editing import ends_of

_LOWERED = "_lower_using_switch_merge"


def export_graphdef(exporter: Exporter, contents: Contents, choice: ModelChoice) -> Message:
    proto = GraphDef()
    if contents.is_graphdef:
        for function in contents.public:
            contents.refuse_captures(function)
            emitter = exporter.emitter()
            emit_entry(emitter, function, stated_ends(function, keys_of(function)), {})
            exporter.graph.add(emitter.nodes)
        exporter.fill_library(proto, contents.private)
    else:
        signatures = signatures_of(contents.root)
        [key] = choose_signatures([*signatures], choice.signatures, True, contents.root.location)
        _add_signature(exporter, contents, signatures[key], proto)
        exporter.refuse_empty_tables()
    exporter.fill_graph(proto)
    if not contents.is_graphdef:
        _keep_control_flow_whole(proto, exporter)
        # Grappler inlines no function with this mark, and tf2onnx converts no call.
        for written in proto.library.function:
            written.attr.pop("api_implements", None)
    return proto


def _keep_control_flow_whole(proto: Message, exporter: Exporter) -> None:
    """Converters run Grappler first, and cannot follow the v1 nodes that it would lower a loop to.

    Lowering also gives each op a copy of its functions' state, so one that may write is left to it.
    """
    context, in_library = exporter.context, [node for f in proto.library.function for node in f.node_def]
    functions = context.symbols.table(exporter.root).symbols
    for node in [node for node in (*proto.node, *in_library) if _LOWERED in node.attr]:
        names = [f.name for value in node.attr.values() for f in (value.func, *value.list.func) if f.name]
        if names and not any(function_effects(functions.get(name), context).may_write for name in names):
            del node.attr[_LOWERED]


def _add_signature(exporter: Exporter, contents: Contents, function: Operation, proto: Message) -> None:
    contents.refuse_captures(function)
    emitter, bindings = exporter.emitter(), bindings_of(function, exporter.context.symbols)
    for argument, bound in bindings.items():
        if argument.uses and bound.info is ASSET:
            raise _file_refusal(bound)
        if argument.uses:
            raise _variable_refusal(symbol_name(bound) or "", bound.location, contents.root, exporter.context)
    entry = emit_entry(emitter, function, _named_by_keys(exporter, function, keys_of(function)), {})
    contents.left_out += add_computed_defaults(emitter, function, entry.inputs, exporter.context)
    exporter.graph.add(emitter.nodes)
    exporter.fill_library(proto)
    nodes = exporter.graph.nodes() + exporter.library_nodes
    for node in nodes:
        if node.kind.op in VARIABLES:
            name = string_in(node.kind.attrs, "shared_name") or node.name
            raise _variable_refusal(name, node.location, contents.root, exporter.context)
    if any(is_resource(type) or is_reference(element_of(type)) for node in nodes for type in node.types):
        used = {state for node in nodes if (state := state_name(*node.kind[:2]))}
        with table_initializer(contents.root, exporter.context, used) as initializer:
            emitter = exporter.emitter()
            if emit_entry(emitter, initializer, Ends(control_outputs=[TABLE_INITIALIZER]), {}).effects:
                exporter.graph.add(emitter.nodes)
        exporter.fill_library(proto)


def _variable_refusal(name: str, location: Location, root: Operation, context: Context) -> OptError:
    analysis = Variables(root, context.symbols)
    variables = [variable for variable in analysis.variables if variable.name == name]
    # TensorFlow 2 keeps the path of an asset in a variable.
    origins = [*map(Initialization(analysis, context).final_origin, variables)]
    for function in analysis.initializers:
        for value, symbol in bindings_of(function, context.symbols).items():
            if value in origins and symbol.info is ASSET:
                return _file_refusal(symbol)
    if write := next((each.write for each in variables if each.write and each.write.is_certain), None):
        advice = f", which {write.op.name} writes; --emit=saved-model keeps it"
        fed = [each for function in signatures_of(root).values() for each in ends_of(function)[0]]
        if flags := [end.key for end in fed if end.value.type is TensorType((), I1)]:
            advice += f", and if only training writes it, --set-input {flags[0]}=false lets it freeze"
    else:
        advice = "; --freeze makes it a constant, or --explain says why not, and --emit=saved-model keeps it"
    return OptError(f"a GraphDef cannot hold the variable '{name}'{advice}", location)


def _file_refusal(asset: Operation) -> OptError:
    message = f"'{file_name(asset)}' is a file, which a GraphDef cannot hold; use --emit=saved-model"
    return OptError(message, asset.location)


def _named_by_keys(exporter: Exporter, function: Operation, keys: Ends) -> Ends:
    names = node_names(keys)
    for key, name in zip([*keys.inputs, *keys.outputs], [*names.inputs, *names.outputs], strict=True):
        if _valid_tensor(key) != key:
            exporter.context.warn(f"no node can be named '{key}', so it is '{name}'", function.location)
    return names


def node_names(keys: Ends) -> Ends:
    """What the inputs and outputs of a signature are called in a GraphDef."""
    taken: set[tuple[str, int]] = set()

    def tensor_name(key: str, suffix: str, other_nodes: set[str]) -> str:
        node, index = split_tensor_name(_valid_tensor(key))
        while (node, index) in taken or node in other_nodes:
            node += suffix
        taken.add((node, index))
        return f"{node}:{index}" if index else node

    inputs = [tensor_name(key, "_input", set()) for key in keys.inputs]
    fed = {node for node, _ in taken}
    return Ends(inputs, [tensor_name(key, "_output", fed) for key in keys.outputs])


def _valid_tensor(key: str) -> str:
    """A key such as `split:1` is the name of a node's later output."""
    node, index = split_tensor_name(key)
    return key if index and node == valid_name(node) else valid_name(key)
