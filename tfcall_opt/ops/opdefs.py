"""TensorFlow's OpDefs: what its runtime says of each op's arguments and attributes."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from tfcall_opt.ops.table import row

OPDEFS = "opdefs.jsonl"


class ArgDef(NamedTuple):
    """An input or output. Its dtype is `type`, or the value of `type_attr` or `type_list_attr`."""

    name: str
    type: str = ""  # a dtype's name, such as "float32"
    type_attr: str = ""
    number_attr: str = ""  # if given, this is a list of that many tensors
    type_list_attr: str = ""
    is_ref: bool = False

    @property
    def is_list(self) -> bool:
        return bool(self.number_attr or self.type_list_attr)


class AttrDef(NamedTuple):
    """A default is a Python value: a dtype is its name, and a shape is a list, or None if unranked."""

    kind: str  # such as "int", "type" or "list(shape)"
    has_default: bool = False
    default: Any = None
    allowed: tuple[str, ...] = ()  # dtypes or strings; none means any
    is_old: bool = False  # it has a default, and TensorFlow 1.15 knew it on this op


class OpDef(NamedTuple):
    name: str  # without "tf."
    inputs: tuple[ArgDef, ...]
    outputs: tuple[ArgDef, ...]
    attrs: Mapping[str, AttrDef]
    is_stateful: bool

    @property
    def derived(self) -> set[str]:
        """The attributes that only repeat the number and dtypes of the operands and results."""
        arguments = self.inputs + self.outputs
        return {name for a in arguments for name in (a.type_attr, a.number_attr, a.type_list_attr) if name}


@cache
def op_def(name: str) -> OpDef | None:
    """By the runtime's name for the op, such as "Conv2D"."""
    found = row(OPDEFS, name)
    if found is None:
        return None
    inputs, outputs = (tuple([ArgDef(**fields) for fields in found.get(side, ())]) for side in ("in", "out"))
    attrs = {
        key: AttrDef(
            fields["kind"],
            "default" in fields,
            fields.get("default"),
            (*fields.get("allowed", ()),),
            "old" in fields,
        )
        for key, fields in found.get("attrs", {}).items()
    }
    return OpDef(name, inputs, outputs, attrs, found.get("stateful", False))
