"""A fed tensor of a graph as an argument, with what is needed to make its placeholder again."""

from __future__ import annotations

from collections.abc import Mapping

from tfcall_opt.dialects.tf.types import plain_element
from tfcall_opt.formats.tensorflow import conventions
from tfcall_opt.formats.tensorflow.definitions import PLACEHOLDERS
from tfcall_opt.formats.tensorflow.proto.attributes import attributes_from_proto
from tfcall_opt.formats.tensorflow.read.bodies import output_indices
from tfcall_opt.formats.tensorflow.read.importer import Feed, Importer
from tfcall_opt.formats.tensorflow.read.stored import Tensor
from tfcall_opt.formats.tensorflow.read.templates import shapes_in
from tfcall_opt.formats.tensorflow.read.undefined import type_undefined_ops
from tfcall_opt.ir.attributes import DictAttr
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import TensorType


def feed_at(
    importer: Importer, tensor: Tensor, attrs: Mapping[str, Attribute], declared: TensorType | None = None
) -> Feed:
    """`declared` is what a signature says of it."""
    node, templates, all_attrs = tensor[0], importer.templates, dict(attrs)
    if templates.of(node).inputs is None:
        users = [] if declared else importer.graph.needed(importer.graph.nodes.values())
        type_undefined_ops(templates, users or [node], [(tensor, declared and declared.element)])
    template = templates.of(node)
    [index] = output_indices(templates, tensor)
    shape = template.types[index].shape
    if node.op in (*PLACEHOLDERS, "PlaceholderWithDefault"):
        kept = [
            (name, value) for name, value in template.attrs.entries if name == "device" or name[:1] == "_"
        ]
        all_attrs.update({f"tf.{name}": value for name, value in kept})
        if shape is None and "shape" in template.attrs:
            all_attrs["tf.shape"] = template.attrs.by_name["shape"]
    elif shape is None:
        stated = attributes_from_proto(node.proto.attr).get(conventions.OUTPUT_SHAPES)
        shape = shapes_in(stated, len(template.types))[index]
    if node.op == "PlaceholderWithDefault":
        importer.graph.connect(node)
        for source, _ in node.data:
            if source.op == "Const":
                all_attrs[conventions.DEFAULT] = templates.of(source).attrs.by_name["value"]
    if shape is None and declared:
        shape = declared.shape
    return Feed(tensor, TensorType(shape, plain_element(template.types[index])), DictAttr.of(all_attrs))


def has_computed_default(feed: Feed) -> bool:
    node = feed.tensor[0]
    return node.op == "PlaceholderWithDefault" and bool(node.data) and conventions.DEFAULT not in feed.attrs
