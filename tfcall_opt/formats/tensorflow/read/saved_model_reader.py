"""A SavedModel as a module: a function for each signature, one that restores, and one that initializes."""

from __future__ import annotations

import os
from collections.abc import Sequence

from tfcall_opt.dialects.tf import saved_model
from tfcall_opt.dialects.tf.signatures import ENTRY, Ends, choose_signatures, listing, split_tensor_name
from tfcall_opt.formats.tensorflow import conventions
from tfcall_opt.formats.tensorflow.assets import ASSETS, checked_path, files_beside
from tfcall_opt.formats.tensorflow.choice import ModelChoice
from tfcall_opt.formats.tensorflow.conventions import strings_attribute
from tfcall_opt.formats.tensorflow.proto.attributes import attributes_from_proto
from tfcall_opt.formats.tensorflow.proto.schema import AssetFileDef, Message, VariableDef, parse_binary
from tfcall_opt.formats.tensorflow.proto.tensors import STRING, shape_from_proto, tensor_from_proto
from tfcall_opt.formats.tensorflow.read.feeds import feed_at
from tfcall_opt.formats.tensorflow.read.importer import Feed, Fetch, Importer, cut
from tfcall_opt.formats.tensorflow.read.restoring import (
    add_default_saver,
    drop_plumbing,
    fill_from_checkpoint,
)
from tfcall_opt.formats.tensorflow.read.stored import SourceNode
from tfcall_opt.formats.tensorflow.read.templates import shapes_in
from tfcall_opt.formats.tensorflow.signature_defs import parts_of
from tfcall_opt.ir.attributes import NO_ATTRIBUTES, UNIT, ArrayAttr, DictAttr, StringAttr
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.locations import NodeLocation
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr
from tfcall_opt.ir.symbols import reference_to
from tfcall_opt.ir.types import TensorType

_TEXT = TensorType((), STRING)
# Loaders run the first that there is. Only `tf.saved_model.load` falls back on the last.
_INIT_COLLECTIONS = ("saved_model_main_op", "legacy_init_op", "table_initializer")


def import_saved_model(proto: Message, file: str, context: Context, choice: ModelChoice) -> Operation:
    meta = _choose_meta_graph(proto.meta_graphs, choice.tags, NodeLocation(file))
    try:
        return _Reader(meta, file, context, choice).read()
    except ValueError as error:
        raise OptError(f"this model is corrupt: {error}", NodeLocation(file)) from None


def _choose_meta_graph(graphs: Sequence[Message], tags: Sequence[str], location: NodeLocation) -> Message:
    if not graphs:
        raise OptError("this SavedModel holds no graph: it may be empty or corrupt", location)
    if len(graphs) == 1 and not tags:
        return graphs[0]
    for graph in graphs:
        if {*graph.meta_info_def.tags} == {*(tags or ["serve"])}:
            return graph
    there = listing(",".join(graph.meta_info_def.tags) for graph in graphs)
    raise OptError(f"no graph has the tags '{','.join(tags) or 'serve'}'; --tags can be {there}", location)


def _has_stale_shapes(graph: Message) -> bool:
    """Whether a placeholder was given another shape after the shapes of the graph were noted."""
    for node in graph.node:
        if node.op == "Placeholder" and "shape" in node.attr:
            [noted] = shapes_in(attributes_from_proto(node.attr).get(conventions.OUTPUT_SHAPES), 1)
            shape = shape_from_proto(node.attr["shape"].shape)
            if noted is not None and shape != () and shape != noted:
                return True
    return False


class _Reader:
    def __init__(self, meta: Message, file: str, context: Context, choice: ModelChoice) -> None:
        self._meta = meta
        self._folder = os.path.dirname(file) or os.curdir
        self._choice = choice
        self._importer = Importer(
            meta.graph_def,
            file,
            context,
            custom_ops=meta.meta_info_def.stripped_op_list.op,
            trusts_shapes=not _has_stale_shapes(meta.graph_def),
            lifted=choice.lifted,
        )
        self._graph = self._importer.graph
        self._symbols: set[str] = set()

    def read(self) -> Operation:
        importer, choice = self._importer, self._choice
        keys = sorted(key for key in self._meta.signature_def if not key.startswith("__saved_model_"))
        if not keys:
            raise OptError(
                "this SavedModel has no signatures, so nothing in it can be served;"
                " save it again with tf.saved_model.save(model, path, signatures=...)",
                importer.location,
            )
        for key in choose_signatures(keys, choice.signatures, choice.for_graphdef, importer.location):
            self._add_signature(key, self._meta.signature_def[key])
        initializers = [function for function in (self._add_restore(), self._add_init()) if function]
        if initializers:
            attrs = DictAttr.of({"initializers": ArrayAttr(tuple(map(reference_to, initializers)))})
            self._declare(Operation(saved_model.SESSION_INITIALIZER, attrs=attrs, location=importer.location))
        importer.add_library()
        module: dict[str, Attribute] = {
            saved_model.SEMANTICS: UNIT,
            conventions.TAGS: strings_attribute(self._meta.meta_info_def.tags),
        }
        if files_beside(self._folder) or self._asset_files():
            module[conventions.FOLDER] = StringAttr(os.path.abspath(self._folder))
        return importer.finish(module)

    def _declare(self, op: Operation) -> None:
        body = self._importer.module.body
        body.insert(op, next(other for other in body if other.info.is_function))

    def _symbol(self, name: str) -> str:
        symbol = self._importer.unused_symbol(name or "_", self._symbols)
        self._symbols.add(symbol)
        return symbol

    def _add_signature(self, key: str, signature: Message) -> None:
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
        self._importer.add_function(self._symbol(key), cut(self._graph, feeds, fetches, []), attrs)

    def _add_initializer(self, kind: str, feeds: list[Feed], targets: list[SourceNode]) -> Operation:
        name = self._symbol(f"__tf_saved_model_{kind}")
        attrs = {
            saved_model.EXPORTED_NAMES: strings_attribute([name]),
            saved_model.INITIALIZER_TYPE: StringAttr(kind),
        }
        return self._importer.add_function(name, cut(self._graph, feeds, [], targets), attrs, flat=True)[0]

    def _add_restore(self) -> Operation | None:
        saver, graph = self._meta.saver_def, self._graph
        if saver.restore_op_name:
            filename = graph.tensor(saver.filename_tensor_name, "the saver")[0]
            target = graph.node(split_tensor_name(saver.restore_op_name)[0], "the saver")
        elif variables := self._collection("variables").bytes_list.value:
            filename, target = add_default_saver(
                graph, [parse_binary(VariableDef, data) for data in variables]
            )
        else:
            return None
        function = self._add_initializer("restore_op", [Feed((filename, 0), _TEXT, NO_ATTRIBUTES)], [target])
        fill_from_checkpoint(function, os.path.join(self._folder, "variables", "variables"))
        return _unless_empty(function)

    def _add_init(self) -> Operation | None:
        if conventions.INIT_SIGNATURE in self._meta.signature_def:
            names = [
                info.name for info in self._meta.signature_def[conventions.INIT_SIGNATURE].outputs.values()
            ]
        else:
            names = next(
                filter(None, [self._collection(key).node_list.value for key in _INIT_COLLECTIONS]), []
            )
        targets = [self._graph.node(split_tensor_name(name)[0], "the init op") for name in names]
        feeds = [self._add_asset(tensor, name) for tensor, name in self._asset_files().items()]
        function = self._add_initializer("init_op", feeds, targets)
        drop_plumbing(function)
        return _unless_empty(function)

    def _asset_files(self) -> dict[str, str]:
        """By the tensor that is fed the file's path."""
        packed = self._collection("saved_model_assets").any_list.value
        assets = self._meta.asset_file_def or [parse_binary(AssetFileDef, item.value) for item in packed]
        return {asset.tensor_info.name: asset.filename for asset in assets}

    def _add_asset(self, tensor: str, filename: str) -> Feed:
        name, location = os.path.join(ASSETS, filename), self._importer.location
        checked_path(self._folder, name, location)
        symbol = self._symbol(f"__tf_saved_model_asset_{filename}")
        attrs = DictAttr.of({"filename": StringAttr(name), "sym_name": StringAttr(symbol)})
        self._declare(Operation(saved_model.ASSET, attrs=attrs, location=location))
        binding = DictAttr.of({saved_model.BOUND_INPUT: SymbolRefAttr(symbol)})
        return Feed(self._graph.tensor(tensor, f"asset '{filename}'"), _TEXT, binding)

    def _collection(self, key: str) -> Message:
        return self._meta.collection_def[key]


def _unless_empty(function: Operation) -> Operation | None:
    if function.body.first is not function.body.last:
        return function
    function.erase()
    return None
