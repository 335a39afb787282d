"""A SavedModel as a module: a function for each signature, one that restores, and one that initializes."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tfcall_opt.dialects.tf import saved_model
from tfcall_opt.dialects.tf.signatures import (
    DEFAULT_SIGNATURE,
    ENTRY,
    TABLE_INITIALIZER,
    Ends,
    choose_signatures,
    listing,
    split_tensor_name,
)
from tfcall_opt.formats.tensorflow import conventions
from tfcall_opt.formats.tensorflow.asset_folder import state_folder
from tfcall_opt.formats.tensorflow.assets import ASSETS, has_files_beside, present_assets
from tfcall_opt.formats.tensorflow.choice import UNTAGGED, ModelChoice
from tfcall_opt.formats.tensorflow.conventions import COMPUTED_DEFAULT, strings_attribute
from tfcall_opt.formats.tensorflow.definitions import PLACEHOLDERS
from tfcall_opt.formats.tensorflow.proto.schema import AssetFileDef, Message, VariableDef, parse_binary
from tfcall_opt.formats.tensorflow.proto.tensors import STRING, tensor_from_proto
from tfcall_opt.formats.tensorflow.read import left_out
from tfcall_opt.formats.tensorflow.read.feeds import feed_at, has_computed_default
from tfcall_opt.formats.tensorflow.read.importer import Cut, Feed, Fetch, Importer, cut
from tfcall_opt.formats.tensorflow.read.noted_shapes import has_edited_placeholder
from tfcall_opt.formats.tensorflow.read.restoring import (
    add_default_saver,
    fill_from_checkpoint,
    saver_by_names,
)
from tfcall_opt.formats.tensorflow.read.stored import SourceNode
from tfcall_opt.formats.tensorflow.read.training import (
    has_nodes,
    likely_outputs,
    outputs_needed,
    refuse_unknown_nodes,
    set_placeholders,
    signature_between,
)
from tfcall_opt.formats.tensorflow.signature_defs import parts_of
from tfcall_opt.ir.attributes import NO_ATTRIBUTES, UNIT, ArrayAttr, DictAttr, StringAttr
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.locations import NodeLocation
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr
from tfcall_opt.ir.symbols import PRIVATE, reference_to
from tfcall_opt.ir.types import TensorType
from tfcall_opt.transforms.initializers import clean_initializers, drop_unused_state, flatten_initializers

_TEXT = TensorType((), STRING)
# Loaders run the first that there is.
_INIT_COLLECTIONS = ("saved_model_main_op", "legacy_init_op")


def import_saved_model(
    proto: Message, file: str, context: Context, choice: ModelChoice, *, trusts_shapes: bool
) -> Operation:
    graphs = [*proto.meta_graphs]
    meta = _choose_meta_graph(graphs, choice.tags, NodeLocation(file))
    prefix = choice.checkpoint or os.path.join(os.path.dirname(file) or os.curdir, "variables", "variables")
    with _refusing_corruption(file):
        reader = _Reader(meta, file, context, choice, prefix, trusts_shapes)
        reader.add_signatures()
        # TensorFlow Serving loads a model without its checkpoint, which serves if no signature needs that.
        is_whole = os.path.exists(f"{prefix}.index")
        module = reader.finish(left_out.of_saved_model(graphs, meta), restores_all=is_whole)
    folder = os.path.dirname(file) or os.curdir
    if has_files_beside(folder) or any(op.info is saved_model.ASSET for op in module.body):
        state_folder(module, context, folder)
        present_assets(module, context)
    return module


def import_training_graph(
    meta: Message, file: str, context: Context, choice: ModelChoice, prefix: str, *, trusts_shapes: bool
) -> Operation:
    """A graph and its checkpoint, as a SavedModel without devices or assets."""
    functions = meta.graph_def.library.function
    for node in (*meta.graph_def.node, *[node for function in functions for node in function.node_def]):
        node.ClearField("device")
    meta.meta_info_def.tags[:] = ["serve"]
    meta.ClearField("asset_file_def")
    meta.collection_def.pop("saved_model_assets", None)
    with _refusing_corruption(file):
        reader = _Reader(meta, file, context, choice, prefix, trusts_shapes)
        reader.add_training_signature()
        return reader.finish([], restores_all=False)


@contextmanager
def _refusing_corruption(file: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise OptError(f"this model is corrupt: {error}", NodeLocation(file)) from None


def _choose_meta_graph(graphs: Sequence[Message], tags: Sequence[str], location: NodeLocation) -> Message:
    if not graphs:
        raise OptError("this SavedModel holds no graph: it may be empty or corrupt", location)
    if len(graphs) == 1 and not tags:
        return graphs[0]
    for graph in graphs:
        if {*graph.meta_info_def.tags} == {*(tags or ["serve"])} - {UNTAGGED}:
            return graph
    there = listing(",".join(graph.meta_info_def.tags) for graph in graphs)
    raise OptError(f"no graph has the tags '{','.join(tags) or 'serve'}'; --tags can be {there}", location)


class _Reader:
    def __init__(
        self,
        meta: Message,
        file: str,
        context: Context,
        choice: ModelChoice,
        prefix: str,
        trusts_shapes: bool,
    ) -> None:
        self._meta = meta
        self._prefix = prefix
        self._choice = choice
        self._importer = Importer(
            meta.graph_def,
            file,
            context,
            custom_ops=meta.meta_info_def.stripped_op_list.op,
            trusts_shapes=trusts_shapes and not has_edited_placeholder(meta.graph_def),
            lifted=True,
        )
        self._graph = self._importer.graph
        self._symbols: set[str] = set()
        self._keys = sorted(key for key in meta.signature_def if not key.startswith("__saved_model_"))
        # The nodes that the signatures run.
        self._used: dict[SourceNode, None] = {}
        # The signatures and their defaults, which are read once the initializers are flat.
        self._planned: list[tuple[str, Cut, dict[str, Attribute]]] = []

    def add_signatures(self) -> None:
        importer, choice = self._importer, self._choice
        keys = choose_signatures(self._keys, choice.signatures, choice.wants_one_signature, importer.location)
        if choice.outputs and self._lie_outside(keys):
            self._add_chosen_signature()
        elif not keys:
            refuse_unknown_nodes(importer, choice)
            raise OptError(
                "this SavedModel has no signatures, so nothing in it can be served;"
                " save it again with tf.saved_model.save(model, path, signatures=...)",
                importer.location,
            )
        else:
            for key in keys:
                self._add_signature(key, self._meta.signature_def[key])

    def _add_chosen_signature(self) -> None:
        graph, choice = self._graph, self._choice
        inputs = *choice.inputs, *set_placeholders(graph, choice)
        self._add_signature(DEFAULT_SIGNATURE, signature_between(graph, inputs, choice.outputs))

    def _lie_outside(self, keys: list[str]) -> bool:
        """Whether the cut is at nodes of the graph, of which one is an output that no signature computes.

        A key, and a name inside a call, outrank such a node.
        """
        graph, outputs = self._graph, self._choice.outputs
        signatures = [self._meta.signature_def[key] for key in keys]
        is_key = any(name in signature.outputs for name in outputs for signature in signatures)
        if is_key or self._choice.signatures or not has_nodes(graph, (*self._choice.inputs, *outputs)):
            return False
        reached: set[SourceNode] = set()
        for signature in signatures:
            fed, fetched = (
                [graph.tensor(part.tensor_name, "a signature") for part in parts_of(infos)]
                for infos in (signature.inputs, signature.outputs)
            )
            reached.update(graph.needed([node for node, _ in fetched], fed), [node for node, _ in fed])
        inner = {node.name for function in self._importer.functions.values() for node in function.node_def}
        nodes = [graph.tensor(name, "--outputs")[0] for name in outputs]
        return any(node not in reached and node.name not in inner for node in nodes)

    def add_training_signature(self) -> None:
        graph, choice = self._graph, self._choice
        if not graph.nodes:
            raise OptError("this graph has no nodes", graph.location)
        if self._keys and not choice.only_to_look:
            self.add_signatures()
        elif not choice.outputs and not choice.only_to_look:
            raise outputs_needed(graph)
        elif choice.outputs and has_nodes(graph, (*choice.inputs, *choice.outputs)):
            self._add_chosen_signature()
        else:
            refuse_unknown_nodes(self._importer, choice)
            everything = [*graph.nodes.values()]
            placeholders = [node.name for node in everything if node.op in PLACEHOLDERS]
            signature = signature_between(graph, placeholders, likely_outputs(graph))
            self._add_signature(DEFAULT_SIGNATURE, signature, also=everything)

    def finish(self, lost: list[str], *, restores_all: bool) -> Operation:
        importer, context = self._importer, self._importer.context
        restore, init = self._add_restore(), self._add_init()
        initializers = [function for function in (restore, init) if function]
        importer.add_library()
        flatten_initializers(importer.module, initializers, context)
        importer.lifted = self._choice.lifted and not self._choice.cuts
        for planned in self._planned:
            importer.module.body.insert(importer.add_function(*planned)[0], initializers[0])
        if init.body.first is init.body.last:
            initializers.remove(init)
            init.erase()
        if initializers:
            attrs = DictAttr.of({"initializers": ArrayAttr(tuple(map(reference_to, initializers)))})
            self._declare(Operation(saved_model.SESSION_INITIALIZER, attrs=attrs, location=importer.location))
        importer.add_library()
        tags = strings_attribute(self._meta.meta_info_def.tags)
        module = importer.finish({saved_model.SEMANTICS: UNIT, conventions.TAGS: tags}, lost)
        if restore:
            if not restores_all:
                drop_unused_state(module, context)
            fill_from_checkpoint(restore, self._prefix, context)
            clean_initializers(module, [restore], context)
        context.forget_analyses()
        return module

    def _declare(self, op: Operation) -> None:
        body = self._importer.module.body
        body.insert(op, next((other for other in body if other.info.is_function), None))

    def _symbol(self, name: str) -> str:
        symbol = self._importer.unused_symbol(name or "_", self._symbols)
        self._symbols.add(symbol)
        return symbol

    def _add_signature(self, key: str, signature: Message, also: Sequence[SourceNode] = ()) -> None:
        role, inputs, outputs = f"signature '{key}'", parts_of(signature.inputs), parts_of(signature.outputs)
        for part in inputs:
            input_key = part.attrs[saved_model.INDEX_PATH].as_python()[0]
            if input_key in signature.defaults:
                part.attrs[conventions.SIGNATURE_DEFAULT] = tensor_from_proto(signature.defaults[input_key])
        feeds = [
            feed_at(self._importer, self._graph.tensor(part.tensor_name, role), part.attrs, part.type)
            for part in inputs
        ]
        fetches = [
            Fetch(self._graph.tensor(part.tensor_name, role), part.type, DictAttr.of(part.attrs))
            for part in outputs
        ]
        ends = Ends(*[[part.tensor_name for part in parts] for parts in (inputs, outputs)])
        attrs = {
            saved_model.EXPORTED_NAMES: strings_attribute([key]),
            ENTRY: ends.attribute(),
            conventions.METHOD_NAME: StringAttr(signature.method_name),
        }
        name, whole = self._symbol(key), cut(self._graph, feeds, fetches, [], also)
        self._used.update(dict.fromkeys(whole.nodes))
        computed = [feed for feed in feeds if has_computed_default(feed)]
        defaults = {feed: self._symbol(f"{key}_default_{feeds.index(feed)}") for feed in computed}
        marked = [
            feed._replace(attrs=feed.attrs.updated({COMPUTED_DEFAULT: SymbolRefAttr(defaults[feed])}))
            if feed in defaults
            else feed
            for feed in feeds
        ]
        self._planned.append((name, whole._replace(feeds=marked), attrs))
        for feed, symbol in defaults.items():
            self._add_default(symbol, feed, dict(zip(ends.inputs, feeds, strict=True)))

    def _add_default(self, symbol: str, feed: Feed, inputs: dict[str, Feed]) -> None:
        """A function from the inputs that it needs, which it names as its signature does."""
        source = feed.tensor[0].data[0]
        part = cut(self._graph, [*inputs.values()], [Fetch(source, None, NO_ATTRIBUTES)], [])
        read = {source, *[tensor for node in part.nodes for tensor in node.data]}
        read |= {(awaited, 0) for node in part.nodes for awaited in node.controls}
        needed = {
            name: each._replace(attrs=NO_ATTRIBUTES) for name, each in inputs.items() if each.tensor in read
        }
        self._used.update(dict.fromkeys(part.nodes))
        attrs = {"sym_visibility": PRIVATE, ENTRY: Ends([*needed], [source[0].name]).attribute()}
        self._planned.append((symbol, part._replace(feeds=[*needed.values()]), attrs))

    def _add_initializer(self, kind: str, feeds: list[Feed], targets: list[SourceNode]) -> Operation:
        name = self._symbol(f"__tf_saved_model_{kind}")
        attrs = {
            saved_model.EXPORTED_NAMES: strings_attribute([name]),
            saved_model.INITIALIZER_TYPE: StringAttr(kind),
        }
        return self._importer.add_function(name, cut(self._graph, feeds, [], targets), attrs)[0]

    def _add_restore(self) -> Operation | None:
        saver, graph = self._meta.saver_def, self._graph
        if saver.restore_op_name:
            filename = graph.tensor(saver.filename_tensor_name, "the saver")[0]
            target = graph.node(split_tensor_name(saver.restore_op_name)[0], "the saver")
        elif variables := self._collection("variables").bytes_list.value:
            filename, target = add_default_saver(
                graph, [parse_binary(VariableDef, data) for data in variables]
            )
        elif self._choice.checkpoint:
            filename, target = saver_by_names(graph, self._used, self._prefix)
        else:
            return None
        return self._add_initializer("restore_op", [Feed((filename, 0), _TEXT, NO_ATTRIBUTES)], [target])

    def _add_init(self) -> Operation:
        targets = [self._graph.node(split_tensor_name(name)[0], "the init op") for name in self._init_ops()]
        feeds = [self._add_asset(tensor, name) for tensor, name in self._asset_files().items()]
        return self._add_initializer("init_op", feeds, targets)

    def _init_ops(self) -> list[str]:
        if conventions.INIT_SIGNATURE in self._meta.signature_def:
            return [
                info.name for info in self._meta.signature_def[conventions.INIT_SIGNATURE].outputs.values()
            ]
        for key in _INIT_COLLECTIONS:
            if stated := self._collection(key).node_list.value:
                return [*stated]
        # Then `tf.saved_model.load` initializes the local variables and the tables.
        local = [
            parse_binary(VariableDef, data) for data in self._collection("local_variables").bytes_list.value
        ]
        tables = [*self._collection("table_initializer").node_list.value]
        if not tables and TABLE_INITIALIZER in self._graph.nodes:
            tables = [TABLE_INITIALIZER]
        used = {node.name for node in self._used}
        return [
            each.initializer_name for each in local if split_tensor_name(each.variable_name)[0] in used
        ] + tables

    def _asset_files(self) -> dict[str, str]:
        """By the tensor that is fed the file's path."""
        packed = self._collection("saved_model_assets").any_list.value
        assets = self._meta.asset_file_def or [parse_binary(AssetFileDef, item.value) for item in packed]
        return {asset.tensor_info.name: asset.filename for asset in assets}

    def _add_asset(self, tensor: str, filename: str) -> Feed:
        name, location = os.path.join(ASSETS, filename).replace(os.sep, "/"), self._importer.location
        symbol = self._symbol(f"__tf_saved_model_asset_{filename}")
        attrs = DictAttr.of({"filename": StringAttr(name), "sym_name": StringAttr(symbol)})
        self._declare(Operation(saved_model.ASSET, attrs=attrs, location=location))
        binding = DictAttr.of({saved_model.BOUND_INPUT: SymbolRefAttr(symbol)})
        return Feed(self._graph.tensor(tensor, f"asset '{filename}'"), _TEXT, binding)

    def _collection(self, key: str) -> Message:
        return self._meta.collection_def[key]
