"""Restoring as a program: what the saver runs, with the checkpoint's tensors in place of RestoreV2."""

from __future__ import annotations

from collections.abc import Iterable

from tfcall_opt.dialects.tf.ops import build_constant
from tfcall_opt.dialects.tf.signatures import split_tensor_name
from tfcall_opt.dialects.tf.types import plain_element
from tfcall_opt.formats.tensorflow.checkpoint.bundle import Checkpoint
from tfcall_opt.formats.tensorflow.definitions import VARIABLES
from tfcall_opt.formats.tensorflow.proto.schema import Message, NodeDef, VariableDef
from tfcall_opt.formats.tensorflow.proto.tensors import STRING, dtype_number, stored_type, tensor_items
from tfcall_opt.formats.tensorflow.read.stored import SourceGraph, SourceNode
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.elements import DenseStringsAttr
from tfcall_opt.ir.spelling import from_bytes, to_bytes
from tfcall_opt.ir.types import FunctionType
from tfcall_opt.transforms.initializers import drop_plumbing


def fill_from_checkpoint(function: Operation, prefix: str, context: Context) -> None:
    """`function` is flat, and takes the checkpoint's name. Afterwards it takes nothing."""
    checkpoint = None
    for restore in [op for op in function.body if op.name == "tf.RestoreV2"]:
        names, slices = (_strings(restore, operand) for operand in restore.operands[1:])
        build = Builder.before(restore)
        for result, name, part in zip(restore.results, names, slices, strict=True):
            if result.uses:
                checkpoint = checkpoint or Checkpoint(prefix)
                tensor = checkpoint.tensor(name, part)
                type = stored_type(tensor)
                if type.element is not plain_element(result.type):
                    raise OptError(
                        f"'{name}' is restored as {plain_element(result.type)}, but {prefix} holds a {type}",
                        restore.location,
                    )
                result.replace_uses(build_constant(build, tensor, type))
        restore.erase()
    drop_plumbing(function, context)
    for user in function.body.arguments[0].users():
        raise OptError(
            f"this {user.name} restores the model in a way that only TensorFlow can follow:"
            " only RestoreV2 with constant names, outside branches and loops, is understood",
            user.location,
        )
    function.body.remove_arguments([0])
    function.attrs = function.attrs.updated({"function_type": FunctionType((), ())})


def _strings(restore: Operation, operand: Value) -> list[str]:
    value = operand.op.get("value", DenseStringsAttr) if operand.op and operand.op.info.is_constant else None
    if value is None or value.type.size != len(restore.results):
        raise OptError("this RestoreV2 needs a constant name and slice for each tensor", restore.location)
    return [*map(from_bytes, tensor_items(value))]


def saver_by_names(
    graph: SourceGraph, used: Iterable[SourceNode], prefix: str
) -> tuple[SourceNode, SourceNode]:
    """For a GraphDef: restore the used variables by their nodes' names, or else as its own saver does."""
    names = [node.name for node in used if node.op in VARIABLES]
    own, checkpoint = graph.nodes.get("save/restore_all"), Checkpoint(prefix)
    reads = [node for node in graph.needed([own] if own else []) if node.op == "RestoreV2" and node.data]
    if own and reads and not all(name in checkpoint for name in names):
        return reads[0].data[0][0], own
    return add_default_saver(graph, [VariableDef(variable_name=name) for name in names])


def add_default_saver(graph: SourceGraph, variables: Iterable[Message]) -> tuple[SourceNode, SourceNode]:
    """For a model without a saver, such as a TF Hub module: restore each VariableDef by its name.

    Gives the node for the checkpoint's name, and the one to run.
    """
    scope = "restore"
    while any(name.startswith(scope) for name in graph.nodes):
        scope += "_"

    def add(op: str, *inputs: str, **attrs: object) -> str:
        return graph.add(NodeDef(name=f"{scope}/{len(graph.nodes)}", op=op, input=inputs, attr=attrs)).name

    def text(value: str) -> str:
        tensor = {
            "dtype": string["type"],
            "tensor_shape": {"dim": [{"size": 1}]},
            "string_val": [to_bytes(value)],
        }
        return add("Const", dtype=string, value={"tensor": tensor})

    string = {"type": dtype_number(STRING)}
    filename, assigns = add("Placeholder", dtype=string), []
    for variable in variables:
        node = graph.node(split_tensor_name(variable.variable_name)[0], "the collection of variables")
        dtype, info = node.proto.attr["dtype"].type, variable.save_slice_info_def
        name = split_tensor_name(info.full_name)[0] or node.name
        extents = ":".join(
            f"{start},{size}" for start, size in zip(info.var_offset, info.var_shape, strict=False)
        )
        part = " ".join([*map(str, info.full_shape), extents]) if info.full_name else ""
        value = add("RestoreV2", filename, text(name), text(part), dtypes={"list": {"type": [dtype]}})
        op, attr = ("AssignVariableOp", "dtype") if node.op == "VarHandleOp" else ("Assign", "T")
        assigns.append("^" + add(op, node.name, value, **{attr: {"type": dtype}}))
    return graph.nodes[filename], graph.nodes[add("NoOp", *assigns)]
