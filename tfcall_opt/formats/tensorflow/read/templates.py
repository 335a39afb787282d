"""From a node's op and attributes to an operation's: all that does not depend on its inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tfcall_opt.dialects.tf.dtypes import BY_NAME, REFERENCE_OFFSET
from tfcall_opt.dialects.tf.ops import LEGACY_CALL, tf
from tfcall_opt.dialects.tf.signatures import NAME
from tfcall_opt.dialects.tf.state.owners import owns_state
from tfcall_opt.dialects.tf.types import ShapeAttr, TfType, plain_element
from tfcall_opt.formats.tensorflow import conventions
from tfcall_opt.formats.tensorflow.conventions import OUTPUT_SHAPES
from tfcall_opt.formats.tensorflow.definitions import (
    EXECUTOR_OPS,
    FUNCTIONAL_CONTROL_FLOW,
    PLACEHOLDERS,
    default_of,
    definition_from_proto,
)
from tfcall_opt.formats.tensorflow.proto.attributes import attributes_from_proto
from tfcall_opt.formats.tensorflow.proto.schema import Message
from tfcall_opt.formats.tensorflow.proto.tensors import dtype_number, element_from_dtype
from tfcall_opt.formats.tensorflow.read.stored import SourceNode
from tfcall_opt.ir.attributes import FALSE, TRUE, UNIT, ArrayAttr, DictAttr, IntegerAttr, StringAttr, type_of
from tfcall_opt.ir.elements import DenseArrayAttr
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr
from tfcall_opt.ir.types import I32, Shape, TensorType, Type
from tfcall_opt.ops.opdefs import ArgDef, OpDef, op_def

_MAX_LIST_LENGTH = 1 << 20
_SHAPED_BY_ATTRIBUTE = ("Placeholder", "PlaceholderV2", "PlaceholderWithDefault", "Variable", "VariableV2")


class Template(NamedTuple):
    info: OpInfo
    attrs: DictAttr
    # None for an op without a definition.
    inputs: list[Type] | None
    types: list[TensorType]
    # By how a function names them.
    outputs: Mapping[str, range]


class Templates:
    """Unless `trusts_shapes`, `_output_shapes` stays an attribute, and says nothing about types."""

    def __init__(
        self,
        functions: Mapping[str, Message],
        custom_ops: Mapping[str, Message],
        producer: int,
        trusts_shapes: bool,
    ) -> None:
        self._functions = functions
        self._custom_ops = custom_ops
        self._producer = producer
        self.trusts_shapes = trusts_shapes
        self._known: dict[bytes, Template] = {}
        self._converted: dict[tuple[str, bytes], dict[str, Attribute]] = {}
        self.stated_defaults: set[str] = set()
        self.used_custom_ops: set[str] = set()

    def of(self, node: SourceNode) -> Template:
        template: Template | None = node.template
        if template is None:
            is_large = node.op == "Const"
            key = b"" if is_large else node.proto.SerializeToString(deterministic=True)
            template = None if is_large else self._known.get(key)
            if template is None:
                try:
                    template = self._known[key] = self._make(node.op, node.proto)
                except ValueError as error:
                    raise node.error(f"in this {node.op}, {error}") from None
            if owns_state(node.op):
                template = _with_shared_name(template, node)
            elif node.op == "TemporaryVariable" and not conventions.string_in(template.attrs, "var_name"):
                template = template._replace(
                    attrs=template.attrs.updated({"var_name": StringAttr(node.name)})
                )
            elif _is_known_by_name(template, node):
                template = template._replace(attrs=template.attrs.updated({NAME: StringAttr(node.name)}))
            node.template = template
        return template

    def attributes(self, values: Message) -> dict[str, Attribute]:
        """Few values differ among a model's nodes, so each is converted once. Raises `ValueError`."""
        attrs: dict[str, Attribute] = {}
        for name in values:
            value = values[name]
            key = name, value.SerializeToString()
            if key not in self._converted:
                self._converted[key] = attributes_from_proto({name: value})
            attrs.update(self._converted[key])
        return attrs

    def _make(self, op: str, proto: Message) -> Template:
        attrs = attributes_from_proto(proto.attr) if op == "Const" else self.attributes(proto.attr)
        if proto.device:
            attrs["device"] = StringAttr(proto.device)
        definition, info = op_def(op), _info(op)
        if definition is None and op in self._functions:
            definition, info = definition_from_proto(self._functions[op].signature), LEGACY_CALL
            attrs["f"] = SymbolRefAttr(op)
        elif definition is None and op in self._custom_ops:
            definition = definition_from_proto(self._custom_ops[op])
            self.used_custom_ops.add(op)
        elif definition is None:
            return Template(info, DictAttr.of(attrs), None, [], {})
        for name, attr in definition.attrs.items():
            # Old writers leave an empty list without any value.
            if attrs.get(name) is UNIT and attr.kind.startswith("list"):
                attrs[name] = ArrayAttr(())
        inputs = [_elements(definition, argument, attrs) for argument in definition.inputs]
        outputs = [_elements(definition, argument, attrs) for argument in definition.outputs]
        types = self._types(op, [element for group in outputs for element in group], attrs)
        if self.trusts_shapes and op not in self.used_custom_ops:
            attrs.pop(OUTPUT_SHAPES, None)
        self._settle_attributes(definition, info, attrs, inputs, outputs)
        return Template(
            info,
            info.with_defaults(DictAttr.of(attrs)),
            [plain_element(element) for group in inputs for element in group],
            types,
            _ranges(definition.outputs, outputs),
        )

    def _types(self, op: str, elements: list[Type], attrs: dict[str, Attribute]) -> list[TensorType]:
        if op == "Const":
            type = type_of(attrs.get("value", UNIT))
            if not isinstance(type, TensorType) or type.element is not elements[0]:
                raise ValueError(f"attribute 'value' must be a tensor of {elements[0]}")
            return [type]
        if op == "VarHandleOp":
            held = TensorType(_shape(attrs.pop("shape", None)), _dtype(attrs.pop("dtype", None), "dtype"))
            return [TensorType((), TfType("resource", (held,)))]
        if op in ("TensorListReserve", "EmptyTensorList"):
            held = TensorType(None, _dtype(attrs.get("element_dtype"), "element_dtype"))
            return [TensorType((), TfType("variant", (held,)))]
        if op in _SHAPED_BY_ATTRIBUTE:
            shape = _shape(attrs.get("shape"))
            is_old = self._producer <= conventions.LAST_PRODUCER_WITHOUT_SCALAR_PLACEHOLDERS
            if shape == () and (op == "Variable" or (op == "Placeholder" and is_old)):
                shape = None
            if shape is not None or op != "Placeholder":
                return [TensorType(shape, elements[0])]
        stated = attrs.get(OUTPUT_SHAPES) if self.trusts_shapes else None
        if op.removeprefix("Stateless") in FUNCTIONAL_CONTROL_FLOW and attrs.get("output_shapes"):
            stated = attrs["output_shapes"]
        return [*map(TensorType, shapes_in(stated, len(elements)), elements)]

    def _settle_attributes(
        self,
        definition: OpDef,
        info: OpInfo,
        attrs: dict[str, Attribute],
        inputs: list[list[Type]],
        outputs: list[list[Type]],
    ) -> None:
        """Drop those that types repeat, and add those that the dialect needs."""
        op, derived = definition.name, definition.derived
        stated = {name for name, value in attrs.items() if value is default_of(definition, name)}
        self.stated_defaults.update([f"{op}.{name}" for name in stated - derived])
        if info.registered and info is not LEGACY_CALL:
            arguments = zip(definition.inputs + definition.outputs, inputs + outputs, strict=True)
            untold = {argument.type_attr for argument, group in arguments if not group}
            for name in derived - stated - untold - info.inherent.keys():
                attrs.pop(name, None)
        if op.removeprefix("Stateless") in FUNCTIONAL_CONTROL_FLOW:
            attrs["is_stateless"] = TRUE if op.startswith("Stateless") else FALSE
            if info.name == "tf.While" and attrs.get("output_shapes"):
                del attrs["output_shapes"]
                attrs["shape_invariant"] = UNIT
        for kind, groups in (("operand", inputs), ("result", outputs)):
            if f"{kind}SegmentSizes" in info.inherent:
                attrs[f"{kind}SegmentSizes"] = DenseArrayAttr(I32, tuple(map(len, groups)))
        for name in info.required:
            if name not in attrs:
                attrs[name] = _value(definition, name, attrs)


def _info(op: str) -> OpInfo:
    plain = op.removeprefix("Stateless")
    return EXECUTOR_OPS.get(op) or tf.op(plain if plain in FUNCTIONAL_CONTROL_FLOW else op)


def _value(definition: OpDef, name: str, attrs: Mapping[str, Attribute]) -> Attribute:
    value = attrs[name] if name in attrs else default_of(definition, name)
    if value is None:
        raise ValueError(f"attribute '{name}' is missing")
    return value


def _dtype(value: Attribute | None, name: str) -> Type:
    if not isinstance(value, Type):
        raise ValueError(f"attribute '{name}' must be a dtype")
    return value


def _elements(definition: OpDef, argument: ArgDef, attrs: Mapping[str, Attribute]) -> list[Type]:
    if name := argument.type_list_attr:
        elements = [_dtype(item, name) for item in _value(definition, name, attrs).parts()]
    elif argument.type:
        elements = [BY_NAME[argument.type].element]
    else:
        elements = [_dtype(_value(definition, argument.type_attr, attrs), argument.type_attr)]
    if argument.is_ref:
        elements = [element_from_dtype(dtype_number(plain_element(e)) + REFERENCE_OFFSET) for e in elements]
    if name := argument.number_attr:
        count = _value(definition, name, attrs)
        if not isinstance(count, IntegerAttr) or not 0 <= count.value <= _MAX_LIST_LENGTH:
            raise ValueError(f"attribute '{name}' must be a count, not {count}")
        elements *= count.value
    return elements


def _shape(value: Attribute | None) -> Shape | None:
    return value.shape if isinstance(value, ShapeAttr) else None


def shapes_in(stated: Attribute | None, count: int) -> list[Shape | None]:
    """A list of shapes, or unknown ones if it does not have that many."""
    return (
        [*map(_shape, stated)] if isinstance(stated, ArrayAttr) and len(stated) == count else [None] * count
    )


def _ranges(arguments: Sequence[ArgDef], groups: list[list[Type]]) -> dict[str, range]:
    ranges, start = {}, 0
    for argument, group in zip(arguments, groups, strict=True):
        ranges[argument.name] = range(start, start + len(group))
        start += len(group)
    return ranges


def _is_known_by_name(template: Template, node: SourceNode) -> bool:
    """Clients feed a placeholder by its name, and signatures that reach a seeded node share its generator."""
    is_seeded = "seed2" in template.attrs and not node.location.function
    return is_seeded or node.op in (*PLACEHOLDERS, "PlaceholderWithDefault")


def _with_shared_name(template: Template, node: SourceNode) -> Template:
    """The node's name is lost in text and in inlining, so where it identifies state it becomes explicit.

    In a function, a table that is not shared belongs to one instance of the function, and gets no name.
    """
    attrs = template.attrs
    is_private = node.op not in ("Variable", "VariableV2") and attrs.get("use_node_name_sharing") is not TRUE
    if conventions.string_in(attrs, "shared_name") or (is_private and node.location.function):
        return template
    was_stated = TRUE if "shared_name" in node.proto.attr else FALSE
    named = {"shared_name": StringAttr(node.name), conventions.NAMED_BY_NODE: was_stated}
    return template._replace(attrs=attrs.updated(named))
