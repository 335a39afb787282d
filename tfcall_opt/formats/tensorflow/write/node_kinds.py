"""From an operation's name, attributes and types to a node's op and attributes."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tfcall_opt.analysis.effects import effects_of
from tfcall_opt.dialects.tf.control_flow import REGION_FORMS
from tfcall_opt.dialects.tf.ops import LEGACY_CALL
from tfcall_opt.dialects.tf.saved_model import SEMANTICS
from tfcall_opt.dialects.tf.signatures import NAME
from tfcall_opt.dialects.tf.types import ShapeAttr, TfType, is_reference, is_resource, plain_element
from tfcall_opt.dialects.upstream.func.ops import CALL, result_attributes
from tfcall_opt.formats.tensorflow import conventions
from tfcall_opt.formats.tensorflow.choice import STATED_DEFAULTS
from tfcall_opt.formats.tensorflow.conventions import NAMED_BY_NODE, OUTPUT_SHAPES, string_in, strings_in
from tfcall_opt.formats.tensorflow.definitions import (
    EXECUTOR_OPS,
    FUNCTIONAL_CONTROL_FLOW,
    OpList,
    default_of,
    definition_from_proto,
)
from tfcall_opt.formats.tensorflow.proto.schema import parse_binary
from tfcall_opt.formats.tensorflow.write.nodes import Kind
from tfcall_opt.ir.attributes import FALSE, TRUE, ArrayAttr, DictAttr, IntegerAttr, StringAttr
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.elements import DenseArrayAttr
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr, to_bytes
from tfcall_opt.ir.types import TensorType, Type, element_of, shapes_compatible
from tfcall_opt.ops.opdefs import ArgDef, OpDef, op_def

# What only the dialect has.
_DIALECT_ATTRIBUTES = (
    *("is_stateless", "shape_invariant", "operandSegmentSizes", "resultSegmentSizes"),
    *("arg_attrs", "res_attrs", "name", "strtemplate"),
)
_NO_DEVICE = StringAttr("")
_REMEDIES = {
    **dict.fromkeys(REGION_FORMS, "--tf-region-control-flow-to-functional"),
    "tf_device.launch": "--tf-launch-to-device-attribute",
    "tf_device.launch_func": "--tf-device-convert-launch-func-to-tf-call",
}


def cannot_write(op: Operation) -> OptError:
    remedy = f"; run {_REMEDIES[op.name]} first" if op.name in _REMEDIES else ""
    return op.error(f"has no form in a TensorFlow graph{remedy}")


def shapes_attribute(types: Sequence[Type]) -> ArrayAttr:
    return ArrayAttr(tuple([ShapeAttr(type.shape) for type in types]))


def drop_stale_shapes(attrs: dict[str, Attribute], types: Sequence[Type]) -> None:
    noted = attrs.get(OUTPUT_SHAPES)
    if noted is not None:
        shapes = [item.shape for item in noted.parts() if isinstance(item, ShapeAttr)]
        if len(shapes) != len(types) or not all(
            map(shapes_compatible, shapes, [type.shape for type in types])
        ):
            del attrs[OUTPUT_SHAPES]


def result_names(function: Operation) -> list[str]:
    """Of a library function."""
    names = [string_in(attrs, NAME) for attrs in result_attributes(function)]
    are_good = len({*names}) == len(names) and all(re.fullmatch(r"[^:^]+", name) for name in names)
    return names if are_good else [f"output_{index}" for index in range(len(names))]


class Kinds:
    def __init__(self, root: Operation, context: Context) -> None:
        self._context = context
        self._is_copy = STATED_DEFAULTS in root.attrs and SEMANTICS not in root.attrs
        self._stated_defaults = {*strings_in(root.attrs, STATED_DEFAULTS)}
        self._known: dict[object, Kind] = {}
        try:
            self.custom_ops = parse_binary(OpList, to_bytes(string_in(root.attrs, conventions.CUSTOM_OPS)))
            self._custom = {op.name: definition_from_proto(op) for op in self.custom_ops.op}
        except ValueError as error:
            raise root.error(f"has an unreadable '{conventions.CUSTOM_OPS}': {error}") from None

    def of(self, op: Operation, operands: tuple[Type, ...], results: tuple[Type, ...]) -> Kind:
        """The types are those of its data."""
        key = op.info, op.attrs, operands, results
        kind = self._known.get(key)
        if kind is None:
            try:
                kind = self._known[key] = self._make(op, operands, results)
            except ValueError as error:
                raise op.error(f"cannot be written as a node: {error}") from None
        return kind

    def with_old_defaults(self, kind: Kind) -> Kind:
        """Some readers know no defaults, and old runtimes refuse the attributes that came after them."""
        definition = op_def(kind.op)
        if definition is None or self._is_copy:
            return kind
        absent = [key for key, attr in definition.attrs.items() if attr.is_old and key not in kind.attrs]
        defaults = {key: value for key in absent if (value := default_of(definition, key)) is not None}
        return kind._replace(attrs=kind.attrs.updated(defaults))

    def _make(self, op: Operation, operands: tuple[Type, ...], results: tuple[Type, ...]) -> Kind:
        for type in operands + results:
            if not isinstance(type, TensorType):
                raise ValueError(f"{type} is not a tensor")
        name, attrs = self._op_name(op, results), _node_attributes(op)
        if conventions.OUTPUT_NAMES not in op.attrs:
            drop_stale_shapes(attrs, results)
        if op.info is LEGACY_CALL:
            return self._function_node(op, attrs)
        if op.info is CALL:
            attrs = {key: value for key, value in attrs.items() if key[0] == "_"} | {"f": attrs["callee"]}
        definition = op_def(name) or self._custom.get(name)
        if definition is None:
            if op.info.registered:
                raise cannot_write(op)
            is_named = conventions.OUTPUT_NAMES in op.attrs
            names = (*strings_in(op.attrs, conventions.OUTPUT_NAMES),) if is_named else None
            return Kind(name, DictAttr.of(attrs), names)
        if "strtemplate" in attrs:
            attrs.setdefault("template", attrs["strtemplate"])
        for key in _DIALECT_ATTRIBUTES:
            if key not in definition.attrs:
                attrs.pop(key, None)
        stated = {*attrs}
        _derive(op, "operand", definition.inputs, operands, attrs)
        outputs = _derive(op, "result", definition.outputs, results, attrs)
        _state_shapes(op, definition, results, attrs)
        _check_read_only_inputs(attrs, operands)
        derived = definition.derived
        for key in definition.attrs:
            if key in attrs and attrs[key] is default_of(definition, key):
                was_stated = key in stated if key in derived else f"{name}.{key}" in self._stated_defaults
                if not (self._is_copy and was_stated):
                    del attrs[key]
            elif key not in attrs and not definition.attrs[key].has_default and op.info.registered:
                attrs[key] = _from_results(definition, key, results)
        return Kind(name, DictAttr.of(attrs), outputs)

    def _op_name(self, op: Operation, results: tuple[Type, ...]) -> str:
        dialect, _, name = op.name.partition(".")
        if op.regions:
            raise cannot_write(op)
        if op.info is CALL:
            return "PartitionedCall" if effects_of(op, self._context).is_pure else "StatefulPartitionedCall"
        if op.name == "arith.constant":
            return "Const"
        if dialect == "tf_executor":
            name = name.removesuffix(".Source")
            has_twin = f"Ref{name}" in EXECUTOR_OPS
            return f"Ref{name}" if has_twin and is_reference(element_of(results[0])) else name
        if dialect != "tf":
            raise cannot_write(op)
        is_stateless = name in FUNCTIONAL_CONTROL_FLOW and op.attrs.get("is_stateless") is TRUE
        return f"Stateless{name}" if is_stateless else name

    def _function_node(self, call: Operation, attrs: dict[str, Attribute]) -> Kind:
        callee = self._context.symbols.callee(call)
        if callee is None:
            raise ValueError("its callee is not in the module")
        kept = {key: value for key, value in attrs.items() if key[0] == "_" or key == "device"}
        if kept.get("_disable_call_shape_inference") is FALSE:
            del kept["_disable_call_shape_inference"]
        name = call.attr("f", SymbolRefAttr).name
        if op_def(name):
            raise ValueError(f"its callee has the name of the op {name}")
        return Kind(name, DictAttr.of(kept), tuple([f"{result}:0" for result in result_names(callee)]))


def _node_attributes(op: Operation) -> dict[str, Attribute]:
    """A name with a dot is a dialect's, unless it belongs to a function attribute."""
    return {
        name: value
        for name, value in op.attrs.entries
        if (name and "." not in name)
        or name == NAMED_BY_NODE
        or op.get(name.partition(".")[0], SymbolRefAttr)
        if name != "device" or (isinstance(value, StringAttr) and value is not _NO_DEVICE)
    }


def _derive(
    op: Operation, side: str, arguments: Sequence[ArgDef], types: Sequence[Type], attrs: dict[str, Attribute]
) -> tuple[str, ...]:
    """Set the attributes that count these arguments and give their dtypes. Returns a name for each tensor."""
    segments = op.get(f"{side}SegmentSizes", DenseArrayAttr)
    sizes = [*segments.values] if segments else _sizes(arguments, len(types), attrs)
    if sum(sizes) != len(types) or len(sizes) != len(arguments) or min(sizes, default=0) < 0:
        raise ValueError(f"TensorFlow's op does not have {len(types)} {side}s")
    names: list[str] = []
    for argument, size in zip(arguments, sizes, strict=True):
        elements = tuple(map(plain_element, types[len(names) : len(names) + size]))
        names += [f"{argument.name}:{index}" for index in range(size)]
        if argument.number_attr:
            attrs[argument.number_attr] = IntegerAttr(size)
        if argument.type_list_attr:
            attrs[argument.type_list_attr] = ArrayAttr(elements)
        if argument.type_attr and elements:
            attrs[argument.type_attr] = elements[0]
    return tuple(names)


def _sizes(arguments: Sequence[ArgDef], count: int, attrs: dict[str, Attribute]) -> list[int]:
    """A lone list takes what is left. Of several, those that no attribute counts are equally long."""
    sizes: list[int | None] = [None if argument.is_list else 1 for argument in arguments]
    if sizes.count(None) > 1:
        for index, argument in enumerate(arguments):
            stated = attrs.get(argument.number_attr or argument.type_list_attr)
            if isinstance(stated, IntegerAttr | ArrayAttr):
                sizes[index] = stated.value if isinstance(stated, IntegerAttr) else len(stated)
    share = (count - sum(filter(None, sizes))) // max(sizes.count(None), 1)
    return [share if size is None else size for size in sizes]


def _state_shapes(
    op: Operation, definition: OpDef, results: Sequence[Type], attrs: dict[str, Attribute]
) -> None:
    """The attributes that give TensorFlow the shapes of results, which passes may have changed."""
    name, is_ranked = op.info.name, any(type.shape is not None for type in results)
    if name == "tf.While":
        attrs.pop("output_shapes", None)
        if "shape_invariant" in op.attrs:
            attrs["output_shapes"] = shapes_attribute(results)
    elif name in ("tf.If", "tf.Case") and (attrs.get("output_shapes") or is_ranked):
        attrs["output_shapes"] = shapes_attribute(results)
    elif definition.name == "Placeholder" and is_ranked:
        attrs["shape"] = ShapeAttr(results[0].shape)


def _check_read_only_inputs(attrs: dict[str, Attribute], operands: Sequence[Type]) -> None:
    """This hint counts operands, so it goes when a pass has removed some."""
    handles = {IntegerAttr(index) for index, type in enumerate(operands) if is_resource(type)}
    if not {*attrs.get("_read_only_resource_inputs", _NO_DEVICE).parts()} <= handles:
        del attrs["_read_only_resource_inputs"]


def _from_results(definition: OpDef, name: str, results: Sequence[Type]) -> Attribute:
    """An attribute that the dialect keeps in the results' types, or in what a handle's type holds."""
    kind, element = definition.attrs[name].kind, element_of(results[0]) if results else None
    held = element.subtypes if isinstance(element, TfType) else ()
    is_handle = isinstance(element, TfType) and element.name in ("resource", "variant")
    described = held if is_handle and "IteratorGetNext" not in definition.name else results
    if kind == "list(shape)" and described:
        return shapes_attribute(described)
    if kind == "shape" and described:
        return ShapeAttr(described[0].shape)
    if kind == "type" and held:
        return plain_element(held[0])
    raise ValueError(f"attribute '{name}' is missing")
