"""What each kind of node takes and gives: from our table of OpDefs, or from those that a model brings."""

from __future__ import annotations

from collections.abc import Iterable

from tfcall_opt.dialects.tf.dtypes import BY_ELEMENT
from tfcall_opt.dialects.tf.executor.ops import SOURCE, tf_executor
from tfcall_opt.dialects.tf.opinfo import attribute_of_kind
from tfcall_opt.dialects.tf.types import without_reference
from tfcall_opt.formats.tensorflow.proto.attributes import attribute_from_proto
from tfcall_opt.formats.tensorflow.proto.schema import Message, message_class
from tfcall_opt.formats.tensorflow.proto.tensors import element_from_dtype
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ops.opdefs import ArgDef, AttrDef, OpDef

OpList = message_class("OpList")
BACK_EDGES = ("NextIteration", "RefNextIteration")
VARIABLES = ("VarHandleOp", "VariableV2", "Variable")
PLACEHOLDERS = ("Placeholder", "PlaceholderV2")
# Each has a twin whose name starts with Stateless. The dialect has one op for both.
FUNCTIONAL_CONTROL_FLOW = ("If", "While", "Case")
# Each of the first five has a twin for references, whose name starts with Ref.
EXECUTOR_OPS: dict[str, OpInfo] = {
    **{
        ref + name: tf_executor.op(name)
        for name in ("Switch", "Merge", "Enter", "Exit")
        for ref in ("", "Ref")
    },
    **dict.fromkeys(BACK_EDGES, SOURCE),
    **{name: tf_executor.op(name) for name in ("_SwitchN", "LoopCond", "ControlTrigger")},
}


def definition_from_proto(proto: Message) -> OpDef:
    """Of a custom op or a function. Its defaults are attributes. Raises `ValueError`."""
    attrs = {
        attr.name: AttrDef(attr.type, True, attribute_from_proto(attr.default_value))
        if attr.HasField("default_value")
        else AttrDef(attr.type)
        for attr in proto.attr
    }
    return OpDef(
        proto.name, _arguments(proto.input_arg), _arguments(proto.output_arg), attrs, proto.is_stateful
    )


def _arguments(protos: Iterable[Message]) -> tuple[ArgDef, ...]:
    return tuple(
        ArgDef(
            proto.name,
            BY_ELEMENT[without_reference(element_from_dtype(proto.type))].name if proto.type else "",
            proto.type_attr,
            proto.number_attr,
            proto.type_list_attr,
            proto.is_ref,
        )
        for proto in protos
    )


def default_of(definition: OpDef, name: str) -> Attribute | None:
    attr = definition.attrs.get(name)
    if attr is None or not attr.has_default or attr.kind == "func":
        return None
    if isinstance(attr.default, Attribute) or (attr.default is None and attr.kind != "shape"):
        return attr.default
    return attribute_of_kind(attr.default, attr.kind)
