"""The facts of a tf op: its row of the op table, with the attribute kinds and defaults of its OpDef."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from tfcall_opt.ir.attributes import ArrayAttr
from tfcall_opt.ir.elements import DenseAttr, DenseStringsAttr
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.python_values import check_text, to_attribute
from tfcall_opt.ir.spelling import Attribute, from_bytes
from tfcall_opt.ir.types import TensorType
from tfcall_opt.ops.table import op_facts

# OpDefs and TensorFlow's types are imported where they are used: many runs need neither.
if TYPE_CHECKING:
    from tfcall_opt.ops.opdefs import OpDef

_MLIR_KINDS = {
    "bool": "BoolAttr",
    "float": "FloatAttr",
    "func": "SymbolRefAttr",
    "int": "IntegerAttr",
    "string": "StringAttr",
    "tensor": "ElementsAttr",
    "type": "TypeAttr",
}


class TfOpInfo(OpInfo):
    def __init__(self, name: str) -> None:
        super().__init__(name, op_facts(name))
        self._defaults: dict[str, Attribute | None] = {}

    def default(self, name: str) -> Attribute | None:
        if name not in self._defaults:
            stored = super().default(name)
            self._defaults[name] = self._implied(name) if stored is None else stored
        return self._defaults[name]

    def _implied(self, name: str) -> Attribute | None:
        """A derived attribute has none: the op's types give its value."""
        definition = definition_of(self)
        attr = definition.attrs.get(name) if definition and name not in definition.derived else None
        if attr is None or not attr.has_default or (attr.default is None and attr.kind != "shape"):
            return None
        return attribute_of_kind(attr.default, attr.kind)

    def encode(self, name: str, value: object) -> Attribute:
        definition = definition_of(self)
        attr = definition.attrs.get(name) if definition else None
        if definition and attr is None and name not in self.inherent:
            _refuse_misspelling(name, definition)
        if attr is None or isinstance(value, Attribute):
            return to_attribute(
                _with_strings(value), "StringAttr" if name == "device" else self.inherent.get(name, "")
            )
        encoded = attribute_of_kind(value, attr.kind)
        if attr.kind == "string" and attr.allowed and encoded.as_python() not in attr.allowed:
            raise ValueError(f"must be one of {', '.join(attr.allowed)}, not {value!r:.60}")
        return encoded


def _refuse_misspelling(name: str, definition: OpDef) -> None:
    """An op may carry attributes of any name, but one that is nearly the op's own would be ignored."""
    if name != "device" and not name.startswith("_") and "." not in name:
        from difflib import get_close_matches

        known = {own.lower(): own for own in definition.attrs if len(own) > 1}
        for match in get_close_matches(name.lower(), known, 1, 0.85):
            raise TypeError(f"does not exist; did you mean '{known[match]}'?")


def definition_of(info: OpInfo) -> OpDef | None:
    return _definition(info.name) if info.dialect == "tf" else None


@cache
def _definition(name: str) -> OpDef | None:
    from tfcall_opt.ops.opdefs import op_def

    return op_def(name.removeprefix("tf."))


def attribute_of_kind(value: Any, kind: str) -> Attribute:
    """A Python value, or a default from the table, as an attribute of one of an OpDef's kinds."""
    from tfcall_opt.dialects.tf.dtypes import BY_NAME
    from tfcall_opt.dialects.tf.types import ShapeAttr

    if kind.startswith("list("):
        if getattr(value, "ndim", None) == 1:
            value = value.tolist()
        if not isinstance(value, list | tuple):
            raise TypeError(f"must be a {kind}, not {value!r:.60}")
        return ArrayAttr(tuple([attribute_of_kind(item, kind[len("list(") : -1]) for item in value]))
    if kind == "shape" and not isinstance(value, Attribute):
        if value is not None and not isinstance(value, Iterable):
            raise TypeError(f"must be a shape, such as (2, None), not {value!r:.60}")
        return ShapeAttr(None if value is None else tuple([_size(size) for size in value]))
    if kind == "type" and isinstance(value, str) and value in BY_NAME:
        return BY_NAME[value].element
    if kind == "type" and getattr(value, "kind", None) == "O":
        return BY_NAME["string"].element
    if kind == "tensor" and isinstance(value, dict):
        values, element = value["values"], BY_NAME[value["dtype"]].element
        is_list = isinstance(values, list)
        return DenseAttr.of(
            TensorType((len(values),) if is_list else (), element), values if is_list else [values]
        )
    return to_attribute(_with_strings(value), _MLIR_KINDS.get(kind, ""))


def _size(size: Any) -> int | None:
    if size is not None and (not hasattr(size, "__index__") or size < -1):
        raise ValueError(f"holds {size!r:.60}, but a shape holds sizes and None")
    return None if size in (None, -1) else int(size)


def _with_strings(value: Any) -> object:
    """An array of strings as a constant. Only TensorFlow has an element type for those."""
    if isinstance(value, type) or not hasattr(value, "flat") or value.dtype.kind not in "OSU":
        return value
    from tfcall_opt.dialects.tf.types import TfType

    items = [from_bytes(item) if isinstance(item, bytes) else item for item in value.reshape(-1).tolist()]
    if not all(isinstance(item, str) for item in items):
        raise TypeError("cannot hold an array of objects other than bytes and str")
    return DenseStringsAttr.of(TensorType(value.shape, TfType("string")), [*map(check_text, items)])
