"""The nodes that restore a written model's variables and tables from its checkpoint, and save them again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from tfcall_opt.dialects.tf.state.owners import state_name
from tfcall_opt.dialects.tf.types import plain_element
from tfcall_opt.formats.tensorflow.conventions import string_in
from tfcall_opt.formats.tensorflow.definitions import VARIABLES
from tfcall_opt.formats.tensorflow.proto.schema import Message, VariableDef
from tfcall_opt.formats.tensorflow.proto.tensors import STRING
from tfcall_opt.formats.tensorflow.write.entries import constant, placeholder
from tfcall_opt.formats.tensorflow.write.nodes import (
    Claim,
    Kind,
    Node,
    NodeSet,
    Port,
    identity,
    no_op,
    tensor_name,
    type_at,
)
from tfcall_opt.ir.attributes import ArrayAttr, DictAttr
from tfcall_opt.ir.elements import DenseStringsAttr
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import TensorType, Type

_TABLE_EXPORTS = {"LookupTableImportV2": "LookupTableExportV2", "LookupTableImport": "LookupTableExport"}
_STORES = ("AssignVariableOp", "Assign", *_TABLE_EXPORTS)
_CHECKPOINT_FORMAT = 2


def made_node(
    op: str, inputs: Sequence[Port], types: Sequence[Type], like: Node, name: str, **attrs: Attribute
) -> Node:
    return Node(Kind(op, DictAttr.of(attrs)), [*inputs], types, like.location, name, Claim.MADE_UP)


class Saver:
    """Takes the nodes of restoring, and moves the constants that they store into `tensors`."""

    def __init__(self, nodes: list[Node], effects: list[Node], location: Location) -> None:
        self.tensors: dict[str, Attribute] = {}
        self._filename = placeholder(TensorType((), STRING), location, "save/filename", Claim.MADE_UP)
        self._restore = made_node("RestoreV2", [], [], self._filename, "save/RestoreV2")
        self._reads: list[Node] = []
        self._saved: list[Port] = []
        # A variable's node, the node that assigns it, and the one that reads it.
        self._variables: list[tuple[Node, Node, Node]] = []
        for node in nodes:
            if node.kind.op in _STORES and all(source.kind.op == "Const" for source, _ in node.inputs[1:]):
                self._move_to_checkpoint(node)
        used = {source for node in nodes for source in node.sources()}
        kept = [node for node in nodes if node.kind.op != "Const" or node in used]
        self._restore_all = no_op(effects, location, "save/restore_all")
        self._done = identity([(self._filename, 0)], location, "save/control_dependency", Claim.MADE_UP)
        ahead, behind = self._checkpoint_nodes() if self.tensors else ([], [])
        self.nodes = [self._filename, *ahead, *kept, self._restore_all, *self._reads, *behind, self._done]

    def _move_to_checkpoint(self, store: Node) -> None:
        handle, *values = store.inputs
        owner, types = handle[0], [*map(type_at, values)]
        stem = string_in(owner.kind.attrs, "shared_name") or owner.name
        elements = [*map(plain_element, types)]
        if store.kind.op in _TABLE_EXPORTS:
            op, suffixes = _TABLE_EXPORTS[store.kind.op], ["-keys", "-values"]
            read = made_node(
                op, [handle], types, store, f"{owner.name}/export", Tkeys=elements[0], Tvalues=elements[1]
            )
        else:
            op, attr = ("Identity", "T") if store.kind.op == "Assign" else ("ReadVariableOp", "dtype")
            read, suffixes = (
                made_node(op, [handle], types, store, f"{owner.name}/read", **{attr: elements[0]}),
                [""],
            )
            if owner.kind.op in VARIABLES:
                self._variables.append((owner, store, read))
        self._reads.append(read)
        for index, ((source, _), suffix) in enumerate(zip(values, suffixes, strict=True)):
            key = stem + suffix
            while key in self.tensors:
                key += "_"
            store.inputs[index + 1] = self._restore, len(self.tensors)
            self.tensors[key] = source.kind.attrs.by_name["value"]
            self._saved.append((read, index))

    def _checkpoint_nodes(self) -> tuple[list[Node], list[Node]]:
        """Those that read the checkpoint, and those that write one."""
        location, type = self._filename.location, TensorType((len(self.tensors),), STRING)
        names = constant(DenseStringsAttr.of(type, [*self.tensors]), location, "save/tensor_names")
        slices = constant(DenseStringsAttr.of(type, [""]), location, "save/shape_and_slices")
        common = [(self._filename, 0), (names, 0), (slices, 0)]
        types = [*map(type_at, self._saved)]
        dtypes = ArrayAttr(tuple(map(plain_element, types)))
        restore = self._restore
        restore.kind, restore.inputs, restore.types = (
            Kind("RestoreV2", DictAttr.of({"dtypes": dtypes})),
            common,
            types,
        )
        self._done.controls = [
            made_node("SaveV2", common + self._saved, [], restore, "save/SaveV2", dtypes=dtypes)
        ]
        return [names, slices, restore], [*self._done.controls]

    def describe(self, meta: Message, graph: NodeSet, library_nodes: list[Node]) -> None:
        """Once the nodes have their names."""
        meta.saver_def.filename_tensor_name = tensor_name((graph.node(self._filename), 0))
        meta.saver_def.save_tensor_name = tensor_name((graph.node(self._done), 0))
        meta.saver_def.restore_op_name = graph.node(self._restore_all).name
        meta.saver_def.version = _CHECKPOINT_FORMAT
        # `tf.saved_model.load` makes a new variable for each listed node, which no second node would find.
        counts = Counter(state_name(*node.kind[:2]) for node in graph.nodes() + library_nodes)
        for owner, store, read in {graph.node(entry[0]): entry for entry in self._variables}.values():
            if counts[state_name(*owner.kind[:2])] == 1:
                variable = VariableDef(
                    variable_name=tensor_name((graph.node(owner), 0)),
                    initializer_name=graph.node(store).name,
                    snapshot_name=tensor_name((graph.node(read), 0)),
                    is_resource=owner.kind.op == "VarHandleOp",
                )
                meta.collection_def["variables"].bytes_list.value.append(variable.SerializeToString())
