"""A SignatureDef's tensors as arguments and results, and back. A sparse or composite tensor is several."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfcall_opt.dialects.tf.saved_model import INDEX_PATH
from tfcall_opt.dialects.tf.signatures import TENSOR_INFO
from tfcall_opt.dialects.tf.types import plain_element
from tfcall_opt.formats.tensorflow import conventions
from tfcall_opt.formats.tensorflow.proto.schema import Message, message_class, parse_binary
from tfcall_opt.formats.tensorflow.proto.tensors import (
    dtype_number,
    element_from_dtype,
    shape_from_proto,
    shape_to_proto,
)
from tfcall_opt.ir.attributes import ArrayAttr, DictAttr, IntegerAttr, StringAttr
from tfcall_opt.ir.spelling import Attribute, from_bytes, to_bytes
from tfcall_opt.ir.types import TensorType, Type

_TensorInfo = message_class("TensorInfo")
_SPARSE_PARTS = ("indices", "values", "dense_shape")


class Part(NamedTuple):
    tensor_name: str
    type: TensorType | None
    attrs: dict[str, Attribute]


def parts_of(infos: Message) -> list[Part]:
    """Of a signature's inputs or outputs, by key. Raises `ValueError`."""
    parts = []
    for key in sorted(infos):
        info = infos[key]
        leaves = [*_leaves(info)]
        for index, (holder, field) in enumerate(leaves):
            is_plain = holder is info
            step = StringAttr(_SPARSE_PARTS[index]) if info.HasField("coo_sparse") else IntegerAttr(index)
            attrs: dict[str, Attribute] = {INDEX_PATH: ArrayAttr((StringAttr(key), step)[: 2 - is_plain])}
            if not is_plain and not index:
                attrs[TENSOR_INFO] = StringAttr(from_bytes(info.SerializeToString(deterministic=True)))
            parts.append(
                Part(getattr(holder, field), _declared_type(holder) if field == "name" else None, attrs)
            )
    return parts


def _leaves(info: Message) -> Iterator[tuple[Message, str]]:
    """Each field that names a tensor, with the message that has it."""
    if info.HasField("coo_sparse"):
        yield from ((info.coo_sparse, f"{part}_tensor_name") for part in _SPARSE_PARTS)
    elif info.HasField("composite_tensor"):
        for component in info.composite_tensor.components:
            yield from _leaves(component)
    else:
        yield info, "name"


def _declared_type(info: Message) -> TensorType | None:
    """Signatures that were made by hand often have an empty shape, whatever the tensor's."""
    if not info.dtype:
        return None
    return TensorType(
        shape_from_proto(info.tensor_shape) or None, plain_element(element_from_dtype(info.dtype))
    )


def fill_infos(infos: Message, tensors: Sequence[tuple[str, DictAttr, str, Type]]) -> None:
    """From each tensor's key, attributes, name and type. Raises `ValueError`."""
    leaves: list[tuple[Message, str]] = []
    for key, attrs, name, type in tensors:
        if not leaves:
            path = attrs.get(INDEX_PATH)
            is_composite = TENSOR_INFO in attrs and isinstance(path, ArrayAttr)
            key = next(iter(path.parts())).as_python() if path and is_composite else key
            if key in infos:
                raise ValueError(f"two tensors have the key '{key}'")
            stated = to_bytes(conventions.string_in(attrs, TENSOR_INFO))
            infos[key].CopyFrom(parse_binary(_TensorInfo, stated))
            leaves = [*_leaves(infos[key])]
        holder, field = leaves.pop(0)
        setattr(holder, field, name)
        if field == "name":
            holder.dtype = dtype_number(plain_element(type))
            holder.ClearField("tensor_shape")
            shape_to_proto(type.shape, holder.tensor_shape)
    if leaves:
        raise ValueError("a sparse or composite tensor lacks some of its parts")
