"""A vocabulary file's keys and values, as InitializeTableFromTextFile reads them."""

from __future__ import annotations

import numpy

from tfcall_opt.formats.tensorflow.assets import asset_path
from tfcall_opt.formats.tensorflow.checkpoint.bundle import map_file
from tfcall_opt.formats.tensorflow.proto.tensors import STRING, tensor_from_strings
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.locations import NodeLocation
from tfcall_opt.ir.spelling import Attribute, to_bytes
from tfcall_opt.ir.types import I32, FloatType, TensorType, Type

_WHOLE_LINE, _LINE_NUMBER = -2, -1


def read_vocabulary(path: str, op: Operation, elements: tuple[Type, Type]) -> list[Attribute]:
    # TensorFlow drops every carriage return, not only those that end a line.
    lines = bytes(map_file(path)).replace(b"\r", b"").split(b"\n")
    if not lines[-1]:
        lines.pop()
    size = op.attribute("vocab_size")
    try:
        if size > len(lines):
            raise ValueError(f"it has {len(lines)} lines, but its table needs {size}")
        lines = lines if size < 0 else lines[:size]
        if b"" in lines:
            raise ValueError(f"line {lines.index(b'') + 1} is empty")
        indices = op.attribute("key_index"), op.attribute("value_index")
        return [_column(lines, index, op, element) for index, element in zip(indices, elements, strict=True)]
    except (ValueError, OverflowError) as error:
        raise OptError(f"cannot read this vocabulary: {error!s:.200}", NodeLocation(path)) from None


def asset_vocabulary(asset: Operation, op: Operation, elements: tuple[Type, Type]) -> list[Attribute]:
    """The same, from the file of a SavedModel's asset."""
    return read_vocabulary(asset_path([*asset.ancestors()][-1], asset), op, elements)


def _column(lines: list[bytes], index: int, op: Operation, element: Type) -> Attribute:
    if index == _LINE_NUMBER:
        return DenseAttr.from_array(numpy.arange(len(lines)) + op.attribute("offset"), element)
    if index != _WHOLE_LINE:
        rows = [line.split(to_bytes(op.attribute("delimiter"))) for line in lines]
        for number, row in enumerate(rows, 1):
            if not 0 <= index < len(row):
                raise ValueError(f"line {number} has no column {index}")
        lines = [row[index] for row in rows]
    if element is STRING:
        return tensor_from_strings(TensorType((len(lines),), STRING), lines)
    numbers = [*map(float if isinstance(element, FloatType) else int, lines)]
    # TensorFlow adds the offset to a column of int32, and to no other.
    offset = op.attribute("offset") if element is I32 else 0
    return DenseAttr.from_array(numpy.array([number + offset for number in numbers], element.dtype), element)
