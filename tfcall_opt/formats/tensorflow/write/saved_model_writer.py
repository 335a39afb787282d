"""A module as a SavedModel: one graph with a saver, an init op and signatures."""

from __future__ import annotations

import os
from pathlib import Path

from tfcall_opt.dialects.tf.saved_model import ASSET, BOUND_INPUT
from tfcall_opt.dialects.tf.signatures import (
    DEFAULT_SIGNATURE,
    TABLE_INITIALIZER,
    Ends,
    bindings_of,
    choose_signatures,
    keys_of,
    signatures_of,
    stated_ends,
)
from tfcall_opt.dialects.tf.state.owners import state_name
from tfcall_opt.dialects.tf.types import ShapeAttr, TfType, plain_element
from tfcall_opt.dialects.upstream.func.ops import argument_attributes, result_attributes
from tfcall_opt.formats.tensorflow import conventions
from tfcall_opt.formats.tensorflow.asset_folder import FOLDER, model_folder
from tfcall_opt.formats.tensorflow.assets import copy_files, files_to_copy, name_in_assets
from tfcall_opt.formats.tensorflow.checkpoint.bundle import write_checkpoint
from tfcall_opt.formats.tensorflow.choice import ModelChoice
from tfcall_opt.formats.tensorflow.conventions import string_in, strings_in
from tfcall_opt.formats.tensorflow.definitions import VARIABLES
from tfcall_opt.formats.tensorflow.proto.schema import Message, SavedModel
from tfcall_opt.formats.tensorflow.proto.tensors import STRING, dtype_number, tensor_to_proto
from tfcall_opt.formats.tensorflow.signature_defs import fill_infos
from tfcall_opt.formats.tensorflow.write.contents import Contents
from tfcall_opt.formats.tensorflow.write.defaults import add_computed_defaults
from tfcall_opt.formats.tensorflow.write.emitting import Emitter
from tfcall_opt.formats.tensorflow.write.entries import Entry, constant, emit_entry, placeholder
from tfcall_opt.formats.tensorflow.write.exporter import Exporter
from tfcall_opt.formats.tensorflow.write.node_kinds import shapes_attribute
from tfcall_opt.formats.tensorflow.write.nodes import Claim, Kind, Node, Port, no_op, tensor_name, valid_name
from tfcall_opt.formats.tensorflow.write.saver import Saver, made_node
from tfcall_opt.formats.tensorflow.write.tables import without_tables
from tfcall_opt.formats.tensorflow.write.warmup import WARMUP_FILE, answerable_requests
from tfcall_opt.ir.attributes import DictAttr, StringAttr
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.symbols import function_type, symbol_name
from tfcall_opt.ir.types import TensorType, Type

_PREDICT = "tensorflow/serving/predict"
_TEXT = TensorType((), STRING)
_TOO_LARGE = "without --freeze, weights go to the checkpoint, which has no such limit"


class SavedModelWriter:
    def __init__(self, exporter: Exporter, contents: Contents, choice: ModelChoice) -> None:
        self._exporter = exporter
        self._graph = exporter.graph
        self._contents = contents
        self._choice = choice
        self._root = contents.root
        # The variable that stands for each global tensor, and for each asset that a signature uses.
        self._variables: dict[Operation, Node] = {}
        self._asset_feeds: dict[Operation, Node] = {}

    def write(self, folder: str) -> None:
        model = SavedModel(saved_model_schema_version=1)
        meta, exporter = model.meta_graphs.add(), self._exporter
        signatures, inits = self._functions()
        # The first to ask for a shared tensor's name gets it.
        in_order = sorted(signatures, key=lambda key: key != DEFAULT_SIGNATURE)
        entries = {key: self._add_signature(key, signatures[key]) for key in in_order}
        served = self._graph.nodes()
        with without_tables(self._contents.restore) as (rest, fills):
            init, saver = self._add_init([*fills, *inits]), self._add_saver(rest)
        if conventions.TAGS not in self._root.attrs:
            self._refuse_unset_variables(served)
        exporter.fill_library(meta.graph_def)
        exporter.refuse_empty_tables()
        for node, _ in [self._graph.port(port) for entry in entries.values() for port in entry.outputs]:
            shapes = {conventions.OUTPUT_SHAPES: shapes_attribute(node.types)}
            node.kind = node.kind._replace(attrs=DictAttr.of({**shapes, **node.kind.attrs.by_name}))
        exporter.fill_graph(meta.graph_def)
        for key, entry in entries.items():
            self._describe_signature(signatures[key], entry, meta.signature_def[key])
        self._describe_loading(meta, init, saver)
        serialized = exporter.serialize(model, _TOO_LARGE)
        self._write_assets(folder, meta)
        os.mkdir(os.path.join(folder, "variables"))
        if saver:
            write_checkpoint(os.path.join(folder, "variables", "variables"), saver.tensors)
        with open(os.path.join(folder, "saved_model.pb"), "wb") as file:
            file.writelines(serialized)

    def _write_assets(self, folder: str, meta: Message) -> None:
        files = files_to_copy(self._root, self._exporter.context)
        if FOLDER in self._root.attrs and not os.path.isdir(source := model_folder(self._root)):
            self._contents.left_out.append(f"any assets.extra of {os.path.normpath(source)}, which is gone")
        copy_files(files, folder)
        if os.path.isfile(path := os.path.join(folder, WARMUP_FILE)):
            kept, lost = answerable_requests(Path(path).read_bytes(), meta.signature_def)
            if lost:
                Path(path).write_bytes(kept)
                requests = f"{lost} warm-up request{'s' * (lost > 1)}"
                self._contents.left_out.append(f"{requests} for a signature that is gone or changed")

    def _functions(self) -> tuple[dict[str, Operation], list[Operation]]:
        """The signatures, and what runs at loading. Of a GraphDef, only what gives results is served."""
        contents, signatures, inits = self._contents, signatures_of(self._root), self._contents.inits
        if contents.is_graphdef:
            inits = [f for f in contents.public if TABLE_INITIALIZER in Ends.of(f).control_outputs]
            signatures = {key: f for key, f in signatures.items() if function_type(f).results}
            inits = [function for function in inits if function not in signatures.values()]
        if not signatures:
            raise OptError(
                "this module has no function with results, so it has no signature", self._root.location
            )
        keys = choose_signatures([*signatures], self._choice.signatures, False, self._root.location)
        return {key: signatures[key] for key in keys}, inits

    def _add_signature(self, key: str, function: Operation) -> Entry:
        self._contents.refuse_captures(function)
        emitter, keys = self._exporter.emitter(), keys_of(function)
        fallback = Ends(*[[valid_name(f"{key}_{name}") for name in names] for names in keys[:2]])
        ends = Ends(*stated_ends(function, fallback)[:2])
        entry = emit_entry(emitter, function, ends, self._bind(emitter, function, is_fed_assets=False))
        self._contents.left_out += add_computed_defaults(
            emitter, function, entry.inputs, self._exporter.context
        )
        self._graph.add(emitter.nodes)
        return entry

    def _bind(self, emitter: Emitter, function: Operation, *, is_fed_assets: bool) -> dict[Value, Port]:
        """Loaders feed an asset's path only to the init op, so a signature gets it through a variable."""
        bound: dict[Value, Port] = {}
        for argument, symbol in bindings_of(function, self._exporter.context.symbols).items():
            if symbol.info is not ASSET:
                node = self._variable(symbol, symbol.attr("type", Type))
            elif is_fed_assets:
                node = self._asset_feed(symbol)
            else:
                handle = self._variable(symbol, _TEXT)
                node = emitter.add(
                    made_node("ReadVariableOp", [(handle, 0)], [_TEXT], handle, "asset", dtype=STRING)
                )
            bound[argument] = node, 0
        return bound

    def _variable(self, symbol: Operation, type: Type) -> Node:
        if symbol not in self._variables:
            name = valid_name((symbol_name(symbol) or "").lstrip("_"))
            attrs = {
                "dtype": plain_element(type),
                "shape": ShapeAttr(type.shape),
                "shared_name": StringAttr(f"global/{symbol_name(symbol)}"),
            }
            handle = TensorType((), TfType("resource", (type,)))
            node = Node(
                Kind("VarHandleOp", DictAttr.of(attrs)), [], [handle], symbol.location, name, Claim.OWN
            )
            self._graph.add([node])
            self._variables[symbol] = node
        return self._variables[symbol]

    def _asset_feed(self, asset: Operation) -> Node:
        if asset not in self._asset_feeds:
            name = valid_name(f"assets/{len(self._asset_feeds)}/{name_in_assets(asset)}")
            self._asset_feeds[asset] = placeholder(_TEXT, asset.location, name, Claim.MADE_UP)
            self._graph.add([self._asset_feeds[asset]])
        return self._asset_feeds[asset]

    def _run_initializer(
        self, function: Operation, after: list[Node], *, is_fed_assets: bool
    ) -> tuple[list[Node], list[Node]]:
        """Its nodes, and those to run for its effects."""
        emitter = self._exporter.emitter()
        bound = self._bind(emitter, function, is_fed_assets=is_fed_assets)
        if len(bound) != len(function.body.arguments):
            raise function.error(
                "is an initializer with an argument that nothing feeds, such as the name of a checkpoint,"
                " so this module lacks the model's weights; read the SavedModel itself"
            )
        effects = emit_entry(emitter, function, Ends(), bound).effects
        emitter.gate(emitter.nodes, after, spares_state=True)
        return emitter.nodes, effects or after

    def _add_init(self, functions: list[Operation]) -> Node | None:
        effects: list[Node] = []
        nodes: list[Node] = []
        for function in functions:
            more, effects = self._run_initializer(function, effects, is_fed_assets=True)
            nodes += more
        paths = [_assign(node, self._asset_feed(s)) for s, node in self._variables.items() if s.info is ASSET]
        if not effects and not paths:
            return None
        init = no_op([*effects, *paths], self._root.location, "init")
        self._graph.add([*nodes, *paths, init])
        return init

    def _add_saver(self, restore: Operation | None) -> Saver | None:
        nodes, effects = self._run_initializer(restore, [], is_fed_assets=False) if restore else ([], [])
        for symbol, variable in self._variables.items():
            if symbol.info is not ASSET:
                if "value" not in symbol.attrs:
                    raise symbol.error("has no value, so this module lacks the model's weights")
                value = constant(symbol.attrs.by_name["value"], symbol.location, "value")
                nodes += [value, store := _assign(variable, value)]
                effects.append(store)
        if not effects:
            return None
        saver = Saver(nodes, effects, self._root.location)
        self._graph.add(saver.nodes)
        return saver

    def _refuse_unset_variables(self, served: list[Node]) -> None:
        """A SavedModel that we read may have such variables itself. Other input has lost their values."""
        loaded = {source for node in {*self._graph.nodes()} - {*served} for source in node.sources()}
        set_states = {state_name(*node.kind[:2]) or node for node in loaded}
        for node in served:
            if node.kind.op in VARIABLES and (state_name(*node.kind[:2]) or node) not in set_states:
                raise OptError(
                    f"nothing gives the variable '{node.name}' a value: this input lacks its weights",
                    node.location,
                )

    def _describe_signature(self, function: Operation, entry: Entry, proto: Message) -> None:
        keys, types = keys_of(function), function_type(function)
        fed = [
            pair
            for pair in zip(argument_attributes(function), types.inputs, strict=True)
            if BOUND_INPUT not in pair[0]
        ]
        fetched = [*zip(result_attributes(function), types.results, strict=True)]
        has_method = conventions.METHOD_NAME in function.attrs
        proto.method_name = string_in(function.attrs, conventions.METHOD_NAME) if has_method else _PREDICT
        try:
            for infos, names, ends, ports in (
                (proto.inputs, keys.inputs, fed, entry.inputs),
                (proto.outputs, keys.outputs, fetched, entry.outputs),
            ):
                fill_infos(
                    infos,
                    [
                        (key, attrs, tensor_name(self._graph.port(port)), type)
                        for key, (attrs, type), port in zip(names, ends, ports, strict=True)
                    ],
                )
            for key, (attrs, _) in zip(keys.inputs, fed, strict=True):
                if default := attrs.get(conventions.SIGNATURE_DEFAULT):
                    tensor_to_proto(default, proto.defaults[key])
        except ValueError as error:
            raise function.error(f"cannot be written as a signature: {error}") from None

    def _describe_loading(self, meta: Message, init: Node | None, saver: Saver | None) -> None:
        attrs, info = self._root.attrs, meta.meta_info_def
        stated = strings_in(attrs, conventions.TAGS) if conventions.TAGS in attrs else ["serve"]
        info.tags.extend(filter(None, self._choice.tags or stated))
        info.stripped_op_list.CopyFrom(self._exporter.kinds.custom_ops)
        info.stripped_default_attrs = True
        if saver:
            saver.describe(meta, self._graph, self._exporter.library_nodes)
        if init:
            meta.collection_def["saved_model_main_op"].node_list.value.append(self._graph.node(init).name)
        for asset, feed in self._asset_feeds.items():
            tensor = {"name": tensor_name((self._graph.node(feed), 0)), "dtype": dtype_number(STRING)}
            meta.asset_file_def.add(filename=name_in_assets(asset), tensor_info=tensor)


def _assign(variable: Node, value: Node) -> Node:
    inputs, dtype = [(variable, 0), (value, 0)], plain_element(value.types[0])
    return made_node("AssignVariableOp", inputs, [], variable, f"{variable.name}/Assign", dtype=dtype)
