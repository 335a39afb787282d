"""Regenerate `tensorflow.desc`, the protobuf schema of models, from the TensorFlow wheel.

pip install tensorflow-cpu==2.22.0
python -m tools.descriptors
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf
from google.protobuf import descriptor_pb2
from tensorflow.core.framework import variable_pb2
from tensorflow.core.protobuf import saved_model_pb2, tensor_bundle_pb2

from tools.opdef_table import TENSORFLOW_VERSION

TARGET = Path(__file__).parent.parent / "tfcall_opt/formats/tensorflow/proto/tensorflow.desc"
ROOTS = (
    saved_model_pb2.SavedModel,
    variable_pb2.VariableDef,
    tensor_bundle_pb2.BundleHeaderProto,
    tensor_bundle_pb2.BundleEntryProto,
)
# Python's view of a model. It can be as large as the graph, and a parser skips a field that it does not know.
SKIPPED_FIELD = "object_graph_def"


def outermost(descriptor: Any) -> Any:
    return outermost(descriptor.containing_type) if descriptor.containing_type else descriptor


def fields_within(message: Any) -> Iterator[Any]:
    yield from (field for field in message.fields if field.name != SKIPPED_FIELD)
    for nested in message.nested_types:
        yield from fields_within(nested)


def needed_types() -> list[Any]:
    found = [root.DESCRIPTOR for root in ROOTS]
    for descriptor in found:
        for field in fields_within(descriptor) if hasattr(descriptor, "fields") else ():
            used = field.message_type or field.enum_type
            if used and outermost(used) not in found:
                found.append(outermost(used))
    return sorted(found, key=lambda descriptor: descriptor.full_name)


def descriptor_set() -> descriptor_pb2.FileDescriptorSet:
    """One file for each package, with the one that is imported first."""
    files = descriptor_pb2.FileDescriptorSet()
    standard = files.file.add(name="google/protobuf/any.proto", package="google.protobuf", syntax="proto3")
    own = files.file.add(name="tensorflow.proto", package="tensorflow", syntax="proto3")
    own.dependency.append(standard.name)
    for descriptor in needed_types():
        file = {file.package: file for file in files.file}[descriptor.file.package]
        if not hasattr(descriptor, "fields"):
            descriptor.CopyToProto(file.enum_type.add())
            continue
        descriptor.CopyToProto(message := file.message_type.add())
        for field in [field for field in message.field if field.name == SKIPPED_FIELD]:
            message.field.remove(field)
    return files


if __name__ == "__main__":
    if tf.__version__ != TENSORFLOW_VERSION:
        sys.exit(f"the schema is pinned to TensorFlow {TENSORFLOW_VERSION}, not {tf.__version__}")
    TARGET.write_bytes(descriptor_set().SerializeToString(deterministic=True))
