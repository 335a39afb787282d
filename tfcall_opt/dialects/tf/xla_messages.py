"""The protobufs of integers that the Xla ops hold as strings. A bad one raises `ValueError`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

from tfcall_opt.ir.attributes import StringAttr
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.spelling import to_bytes

# The fields of XLA's messages by StableHLO's names, in the order of their numbers.
DOT = "lhs_contracting_dimensions rhs_contracting_dimensions lhs_batching_dimensions rhs_batching_dimensions"
GATHER = """offset_dims collapsed_slice_dims start_index_map index_vector_dim operand_batching_dims
    start_indices_batching_dims"""
SCATTER = """update_window_dims inserted_window_dims scatter_dims_to_operand_dims index_vector_dim
    input_batching_dims scatter_indices_batching_dims"""
# For the image, the filter and the result: the numbers of the fields for two labels, and for space.
_CONVOLUTION = (({"b": 7, "f": 8}, 11), ({"i": 3, "o": 4}, 6), ({"b": 9, "f": 10}, 12))
_VARINT, _PACKED = 0, 2


def _varints(data: Iterator[int]) -> Iterator[int]:
    number = shift = 0
    for byte in data:
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if shift > 63:
            raise ValueError("it has an attribute with too large a number")
        if byte < 0x80:
            yield number
            number = shift = 0


def message_fields(op: Operation, name: str) -> dict[int, list[int]]:
    """By field number."""
    stated = op.get(name, StringAttr)
    data, fields = iter(to_bytes(stated.value) if stated else b""), dict[int, list[int]]()
    for tag in _varints(data):
        number = next(_varints(data), None)
        if number is None or tag & 7 not in (_VARINT, _PACKED):
            raise ValueError("it has an attribute that we cannot read")
        fields.setdefault(tag >> 3, []).extend(_varints(islice(data, number)) if tag & 7 else [number])
    return fields


def dimension_numbers(op: Operation, names: str) -> dict[str, Any]:
    """`names` is `DOT`, `GATHER` or `SCATTER`."""
    fields = message_fields(op, "dimension_numbers")
    numbers: dict[str, Any] = {name: fields.get(at, []) for at, name in enumerate(names.split(), 1)}
    if "index_vector_dim" in numbers:
        numbers["index_vector_dim"] = (numbers["index_vector_dim"] or [0])[-1]
    return numbers


def convolution_labels(op: Operation, rank: int) -> list[list[str]]:
    """For each axis of the image, the filter and the result: b, f, i, o, or a number, for space."""
    fields, layouts = message_fields(op, "dimension_numbers"), []
    for labels, space in _CONVOLUTION:
        axes = {fields.get(number, [0])[-1]: label for label, number in labels.items()}
        axes |= {axis: str(index) for index, axis in enumerate(fields.get(space, []))}
        if sorted(axes) != [*range(rank)] or len(fields.get(space, [])) != rank - 2:
            raise ValueError("its dimension numbers do not fit")
        layouts.append([axes[axis] for axis in range(rank)])
    return layouts
