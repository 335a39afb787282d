"""The attributes that hold what a model has and TensorFlow's dialects lack, so that text holds it too."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tfcall_opt.ir.attributes import ArrayAttr, DictAttr, StringAttr
from tfcall_opt.ir.core import Operation

PREFIX = "tfcall."
# On the module.
TAGS = "tfcall.tags"
FOLDER = "tfcall.folder"  # where the asset files are
CUSTOM_OPS = "tfcall.custom_ops"  # a serialized OpList
STATED_DEFAULTS = "tfcall.stated_defaults"  # each "Op.attribute" that the model gave its default value
VERSIONS = "tf.versions"
# On a function.
ENTRY = "tf.entry_function"
METHOD_NAME = "tfcall.method_name"
FEEDS_CHOSEN = "tfcall.feeds_chosen"  # --inputs was given, so nothing else is fed
PINNED = "tfcall.pinned"  # its tf._noinline is ours: it has an op whose outputs only a function can name
IS_STATEFUL = "tf.signature.is_stateful"
GRADIENT = "tf.gradient"
# On an argument or result.
TENSOR_INFO = "tfcall.tensor_info"  # on the first part of a sparse or composite tensor: its TensorInfo
DEFAULT = "tfcall.default"  # the value of a PlaceholderWithDefault that is an input
SIGNATURE_DEFAULT = "tfcall.signature_default"  # from SignatureDef.defaults
# On a result of a library function, on a placeholder that is no argument, and on a seeded random op.
NAME = "tfcall.name"
# On an op.
NAMED_BY_NODE = "tfcall.named_by_node"  # its shared_name was empty (true) or absent (false)
OUTPUT_NAMES = "tfcall.output_names"  # of an op without a definition, in a function: each as "name:index"
OUTPUT_SHAPES = "_output_shapes"

INIT_SIGNATURE = "__saved_model_init_op"
DEFAULT_SIGNATURE = "serving_default"
TABLE_INITIALIZER = "init_all_tables"
# Up to this producer, a placeholder's scalar shape means any shape.
LAST_PRODUCER_WITHOUT_SCALAR_PLACEHOLDERS = 21


class Ends(NamedTuple):
    """The tensors that a function is fed and fetched at, and the nodes that are run for their effects."""

    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    control_outputs: Sequence[str] = ()

    @staticmethod
    def of(function: Operation) -> Ends:
        stated = function.get(ENTRY, DictAttr)
        lists = [stated.get(field) if stated else None for field in Ends._fields]
        return Ends(
            *[text.value.split(",") if isinstance(text, StringAttr) and text.value else () for text in lists]
        )

    def attribute(self) -> DictAttr:
        return DictAttr.of({field: StringAttr(",".join(names)) for field, names in self._asdict().items()})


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


def split_tensor_name(name: str) -> tuple[str, int]:
    """`node:1` as the node and the output's index. `node` is its first output."""
    node, colon, index = name.rpartition(":")
    return (node, int(index)) if colon and index.isdecimal() and len(index) < 10 else (name, 0)


def listing(names: Iterable[str]) -> str:
    """For an error that says what there is."""
    quoted = [f"'{name}'" for name in names]
    return ", ".join(quoted[:20]) + (f" and {len(quoted) - 20} more" if len(quoted) > 20 else "") or "none"
