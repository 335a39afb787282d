"""The attributes that hold what a model has and TensorFlow's dialects lack, so that text holds it too."""

from __future__ import annotations

from collections.abc import Iterable

from tfcall_opt.ir.attributes import ArrayAttr, DictAttr, StringAttr

PREFIX = "tfcall."
# On the module.
TAGS = "tfcall.tags"
LEFT_OUT = "tfcall.left_out"  # what the model had besides, in words
CUSTOM_OPS = "tfcall.custom_ops"  # a serialized OpList
VERSIONS = "tf.versions"
# On a function.
METHOD_NAME = "tfcall.method_name"
FEEDS_CHOSEN = "tfcall.feeds_chosen"  # --inputs was given, so nothing else is fed
PINNED = "tfcall.pinned"  # its tf._noinline is ours: it has an op whose outputs only a function can name
IS_STATEFUL = "tf.signature.is_stateful"
GRADIENT = "tf.gradient"
# On an argument or result.
DEFAULT = "tfcall.default"  # the value of a PlaceholderWithDefault that is an input
COMPUTED_DEFAULT = "tfcall.computed_default"  # the function that gives it, from other inputs
SIGNATURE_DEFAULT = "tfcall.signature_default"  # from SignatureDef.defaults
# On an op.
NAMED_BY_NODE = "tfcall.named_by_node"  # its shared_name was empty (true) or absent (false)
OUTPUT_NAMES = "tfcall.output_names"  # of an op without a definition, in a function: each as "name:index"
OUTPUT_SHAPES = "_output_shapes"

INIT_SIGNATURE = "__saved_model_init_op"
# Up to this producer, a placeholder's scalar shape means any shape.
LAST_PRODUCER_WITHOUT_SCALAR_PLACEHOLDERS = 21


def strings_attribute(strings: Iterable[str]) -> ArrayAttr:
    return ArrayAttr(tuple([StringAttr(string) for string in strings]))


def strings_in(attrs: DictAttr, name: str) -> list[str]:
    array = attrs.get(name)
    return (
        [item.value for item in array if isinstance(item, StringAttr)] if isinstance(array, ArrayAttr) else []
    )


def string_in(attrs: DictAttr, name: str) -> str:
    text = attrs.get(name)
    return text.value if isinstance(text, StringAttr) else ""
