"""ONNX's own library, which is an extra: its schemas, and our types and attributes as its messages."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from tfcall_opt.dialects.tf.shapes.lattice import held_type, is_variant
from tfcall_opt.dialects.tf.types import TfType
from tfcall_opt.ir.attributes import DictAttr
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.elements import DenseAttr, DenseStringsAttr, ElementsAttr
from tfcall_opt.ir.spelling import Attribute, to_bytes
from tfcall_opt.ir.types import F32, F64, I1, FloatType, IntegerType, TensorType, Type, element_of

Message = Any
MACHINE_LEARNING, MACHINE_LEARNING_OPSET = "ai.onnx.ml", 2
# By the names of `TensorProto.DataType`, which schemas spell in lower case.
_ELEMENTS: dict[str, Type] = {
    "BOOL": I1,
    "FLOAT": F32,
    "DOUBLE": F64,
    "FLOAT16": FloatType("f16"),
    "BFLOAT16": FloatType("bf16"),
    "STRING": TfType("string"),
    **{f"INT{width}": IntegerType(width) for width in (8, 16, 32, 64)},
    **{f"UINT{width}": IntegerType(width, "ui") for width in (8, 16, 32, 64)},
}
_NAMES = {element.dtype_name(): name for name, element in _ELEMENTS.items()}


@cache
def library() -> Any:
    try:
        return import_module("onnx")
    except ImportError:
        raise OptError("ONNX needs an extra: run pip install '.[onnx]' in your clone of tfcall-opt") from None


class Parameter(NamedTuple):
    name: str
    variable: str  # Those with the same one have the same type.
    dtypes: frozenset[str]


class Schema(NamedTuple):
    name: str
    domain: str
    opset: int
    inputs: Sequence[Parameter]
    outputs: Sequence[Parameter]
    attributes: dict[str, int]  # the `AttributeProto.AttributeType` of each
    definition: Any

    def position(self, name: str) -> int | None:
        return next((at for at, parameter in enumerate(self.inputs) if parameter.name == name), None)


def parameter_at(parameters: Sequence[Parameter], index: int) -> Parameter:
    """The last one may be variadic."""
    return parameters[min(index, len(parameters) - 1)]


@cache
def schema_of(name: str, opset: int) -> Schema | None:
    definitions = library().defs
    for domain, version in (("", opset), (MACHINE_LEARNING, MACHINE_LEARNING_OPSET)):
        if definitions.has(name, version, domain):
            found = definitions.get_schema(name, version, domain)
            inputs, outputs = ([*map(_parameter, side)] for side in (found.inputs, found.outputs))
            attributes = {key: int(attribute.type) for key, attribute in found.attributes.items()}
            return Schema(name, domain, version, inputs, outputs, attributes, found)
    return None


def _parameter(formal: Any) -> Parameter:
    dtypes = [dtype for dtype, name in _NAMES.items() if dtype and f"tensor({name.lower()})" in formal.types]
    return Parameter(formal.name, formal.type_str, frozenset(dtypes))


def is_sequence(type: Type) -> bool:
    return is_variant(type)


def data_type(type: Type) -> int:
    """Raises `ValueError` for elements that ONNX Runtime has no tensors of."""
    if type.dtype_name() not in _NAMES:
        raise ValueError(f"ONNX Runtime has no tensors of {type.dtype_name() or element_of(type)}")
    code: int = getattr(library().TensorProto, _NAMES[type.dtype_name()])
    return code


def element_with(code: int) -> Type:
    return _ELEMENTS[library().TensorProto.DataType.Name(code)]


@cache
def type_message(type: Type, size_names: tuple[str, ...] = ()) -> Message:
    """Shared, so do not change it."""
    message = library().TypeProto()
    if is_sequence(type):
        if (held := held_type(type)) is None:
            raise ValueError("the dtype of a list's elements is not known")
        message.sequence_type.elem_type.tensor_type.elem_type = data_type(held)
        return message
    message.tensor_type.elem_type = data_type(type)
    if type.shape is not None:
        message.tensor_type.shape.SetInParent()
        for axis, size in enumerate(type.shape):
            dimension = message.tensor_type.shape.dim.add()
            if size is not None:
                dimension.dim_value = size
            elif axis < len(size_names) and size_names[axis]:
                dimension.dim_param = size_names[axis]
    return message


def type_from(message: Message) -> TensorType:
    if message.HasField("sequence_type"):
        return TensorType((), TfType("variant", (type_from(message.sequence_type.elem_type),)))
    tensor = message.tensor_type
    sizes = [size.dim_value if size.HasField("dim_value") else None for size in tensor.shape.dim]
    return TensorType(tuple(sizes) if tensor.HasField("shape") else None, element_with(tensor.elem_type))


def tensor_header(type: Type, name: str = "") -> Message:
    return library().TensorProto(name=name, dims=type.shape, data_type=data_type(type))


def tensor_message(value: ElementsAttr, name: str = "") -> Message:
    message, repeats = tensor_header(value.type, name), (value.type.size or 0) if value.is_splat else 1
    if isinstance(value, DenseStringsAttr):
        message.string_data.extend([*map(to_bytes, value.strings)] * repeats)
    elif isinstance(value, DenseAttr):
        message.raw_data = bytes(value.data) * repeats
    else:
        raise ValueError("the elements of this constant are not at hand")
    return message


def node_message(schema: Schema, attrs: DictAttr, inputs: Iterable[str], outputs: Iterable[str]) -> Message:
    """Attributes with a dialect's prefix stay behind. Raises `ValueError` for any other that ONNX lacks."""
    node = library().NodeProto(
        op_type=schema.name, input=inputs, output=outputs, domain=schema.domain or None
    )
    for name, value in attrs.entries:
        if name in schema.attributes:
            node.attribute.append(_attribute_message(name, value, schema.attributes[name]))
        elif "." not in name:
            raise ValueError(f"{schema.name} has no attribute '{name}' in opset {schema.opset}")
    return node


@cache
def _attribute_message(name: str, value: Attribute, kind: int) -> Message:
    messages = library().AttributeProto
    plain: Any = value.as_python()
    items = plain.tolist() if isinstance(value, ElementsAttr) else plain
    try:
        if kind == messages.TENSOR and isinstance(value, ElementsAttr):
            return messages(name=name, type=kind, t=tensor_message(value))
        if kind == messages.INT:
            return messages(
                name=name, type=kind, i=data_type(value) if isinstance(value, Type) else int(plain)
            )
        if kind == messages.STRING:
            return messages(name=name, type=kind, s=to_bytes(plain))
        if kind == messages.STRINGS:
            items = [item if isinstance(item, bytes) else to_bytes(item) for item in items]
        field = "f" if kind == messages.FLOAT else messages.AttributeType.Name(kind).lower()
        return messages(name=name, type=kind, **{field: items})
    except (TypeError, AttributeError):
        wanted = messages.AttributeType.Name(kind).lower()
        raise ValueError(f"attribute '{name}' must be of ONNX's kind {wanted}") from None
