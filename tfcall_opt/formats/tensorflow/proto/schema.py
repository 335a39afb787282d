"""TensorFlow's protobuf messages, in a pool of their own so that TensorFlow can share the process.

The schema is TensorFlow's (Apache License 2.0); `tools/descriptors.py` extracts it.
"""

from __future__ import annotations

import os
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from tfcall_opt.ir.blob import Buffer

# The classes are made at run time, so a type checker knows none of their fields.
Message = Any
MAX_MESSAGE_BYTES = (1 << 31) - 1


def _load_pool() -> descriptor_pool.DescriptorPool:
    pool = descriptor_pool.DescriptorPool()
    with open(os.path.join(os.path.dirname(__file__), "tensorflow.desc"), "rb") as schema:
        for file in descriptor_pb2.FileDescriptorSet.FromString(schema.read()).file:
            pool.AddSerializedFile(file.SerializeToString())
    return pool


_POOL: Any = _load_pool()


def message_class(name: str) -> Any:
    return message_factory.GetMessageClass(_POOL.FindMessageTypeByName(f"tensorflow.{name}"))


AssetFileDef = message_class("AssetFileDef")
AttrValue = message_class("AttrValue")
BundleEntryProto = message_class("BundleEntryProto")
BundleHeaderProto = message_class("BundleHeaderProto")
FunctionDef = message_class("FunctionDef")
GraphDef = message_class("GraphDef")
MetaGraphDef = message_class("MetaGraphDef")
NodeDef = message_class("NodeDef")
SavedModel = message_class("SavedModel")
TensorProto = message_class("TensorProto")
VariableDef = message_class("VariableDef")


class _PackedTypes:
    """What text names inside an `Any`. A type that is not in the schema reads as one without fields."""

    def FindMessageTypeByName(self, name: str) -> Any:
        try:
            return _POOL.FindMessageTypeByName(name)
        except KeyError:
            return _POOL.FindMessageTypeByName("tensorflow.NoneValue")


def parse_binary(kind: Any, data: Buffer) -> Message:
    """Raises `ValueError`."""
    try:
        return kind.FromString(data)
    except DecodeError:
        raise ValueError(
            f"it is not a whole {kind.DESCRIPTOR.name}: it may be cut short or corrupt"
        ) from None


def parse_text(kind: Any, text: str) -> Message:
    """Raises `ValueError`, whose message starts with `line:column` where that is known."""
    from google.protobuf import text_format

    packed_types: Any = _PackedTypes()
    try:
        # The schema leaves out a SavedModel's object graph.
        return text_format.Merge(
            text, kind(), allow_unknown_field=kind in (SavedModel, MetaGraphDef), descriptor_pool=packed_types
        )
    except text_format.ParseError as error:
        raise ValueError(f"{error!s:.300}") from None
    except RecursionError:
        raise ValueError("its messages nest too deeply") from None


def as_text(message: Message) -> str:
    from google.protobuf import text_format

    return text_format.MessageToString(message, descriptor_pool=_POOL)
