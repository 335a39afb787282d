"""The result types of a new onnx op, by ONNX's own inference."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from tfcall_opt.dialects.onnx.library import (
    library,
    node_message,
    schema_of,
    tensor_message,
    type_from,
    type_message,
)
from tfcall_opt.dialects.onnx.ops import CONSTANT, NO_VALUE, onnx, operator_of, opset_of
from tfcall_opt.dialects.onnx.runtime import DEFAULT_OPSET
from tfcall_opt.ir.attributes import DictAttr, type_of
from tfcall_opt.ir.builder import RESULT_TYPES
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.types import NONE, Type

# Only such short constants are shapes, axes or paddings.
_MOST_ELEMENTS = 32
# The onnx that installs beside TensorFlow 2.15 to 2.17 infers no types for these.
_TYPED_ALIKE = {"GreaterOrEqual": "Greater", "LessOrEqual": "Less"}


def inferred_types(
    name: str, opset: int, operands: Sequence[Value], attrs: DictAttr, count: int = 1
) -> Sequence[Type]:
    """Raises `ValueError` for an op that ONNX does not allow."""
    types = tuple([operand.type for operand in operands])
    name = _TYPED_ALIKE.get(name, name)
    return _inferred(name, opset, types, tuple(map(_short_constant, operands)), attrs, count)


def _short_constant(value: Value) -> DenseAttr | None:
    dense = value.op.get("value", DenseAttr) if value.op and value.op.info.is_constant else None
    is_short = dense and len(dense.type.shape or ()) <= 1 and (dense.type.size or 0) <= _MOST_ELEMENTS
    return dense if is_short else None


@lru_cache(1 << 12)
def _inferred(
    name: str,
    opset: int,
    types: tuple[Type, ...],
    constants: tuple[DenseAttr | None, ...],
    attrs: DictAttr,
    count: int,
) -> Sequence[Type]:
    schema, onnx = schema_of(name, opset), library()
    if schema is None:
        raise ValueError(f"ONNX has no {name} in opset {opset}")
    inputs = ["" if type is NONE else f"input{index}" for index, type in enumerate(types)]
    outputs = [f"output{index}" for index in range(count)]
    given = {key: type_message(type) for key, type in zip(inputs, types, strict=True) if key}
    data = {key: tensor_message(dense) for key, dense in zip(inputs, constants, strict=True) if dense}
    node = node_message(schema, attrs, inputs, outputs)
    imports = [onnx.OperatorSetIdProto(domain=schema.domain, version=schema.opset)]
    try:
        found = onnx.shape_inference.infer_node_outputs(schema.definition, node, given, data, None, imports)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
        raise ValueError(f"ONNX's {name} does not take it: {' '.join(str(error).split())}") from None
    if len(found) < count:
        raise ValueError(f"the result types of onnx.{name} are not known; give them as types=[...]")
    return [type_from(found[key]) for key in outputs]


def _result_types(
    info: OpInfo, operands: Sequence[Value], attrs: DictAttr
) -> tuple[Sequence[Type], DictAttr]:
    if info is NO_VALUE:
        return [NONE], attrs
    if info is CONSTANT and (type := type_of(attrs.by_name.get("value", attrs))):
        return [type], attrs
    block = operands[0].block if operands else None
    holder: Operation | None = block.region.op if block and block.region else None
    opset = (holder and opset_of(holder)) or DEFAULT_OPSET
    return (() if info.is_terminator else inferred_types(operator_of(info), opset, operands, attrs)), attrs


onnx.provide(RESULT_TYPES, _result_types)
