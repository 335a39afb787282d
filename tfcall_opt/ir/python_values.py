"""From Python's and numpy's values to attributes. `Attribute.as_python` goes the other way."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from tfcall_opt.ir.attributes import (
    FALSE,
    TRUE,
    UNIT,
    ArrayAttr,
    DialectAttr,
    DictAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    type_of,
)
from tfcall_opt.ir.elements import DenseArrayAttr, DenseAttr, ElementsAttr
from tfcall_opt.ir.limits import MAX_ATTRIBUTE_DEPTH
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr, from_bytes, to_bytes
from tfcall_opt.ir.types import F32, I1, I32, I64, IntegerType, ShapedType, Type, element_type

# By MLIR's class name: what an attribute of that kind must be, in words and as a test.
KINDS: dict[str, tuple[str, Callable[[Attribute], bool]]] = {
    "ArrayAttr": ("an array", lambda a: isinstance(a, ArrayAttr)),
    "BoolAttr": ("true or false", lambda a: isinstance(a, IntegerAttr) and a.type is I1),
    "DenseBoolArrayAttr": ("an array<i1>", lambda a: isinstance(a, DenseArrayAttr) and a.element is I1),
    "DenseI32ArrayAttr": ("an array<i32>", lambda a: isinstance(a, DenseArrayAttr) and a.element is I32),
    "DenseI64ArrayAttr": ("an array<i64>", lambda a: isinstance(a, DenseArrayAttr) and a.element is I64),
    "DenseIntElementsAttr": (
        "a dense constant of integers",
        lambda a: isinstance(a, DenseAttr) and isinstance(a.type.element, IntegerType),
    ),
    "DictionaryAttr": ("a dictionary", lambda a: isinstance(a, DictAttr)),
    "ElementsAttr": (
        "a tensor constant",
        lambda a: isinstance(a, ElementsAttr | DialectAttr) and isinstance(a.type, ShapedType),
    ),
    "FlatSymbolRefAttr": ("a symbol, such as @f", lambda a: isinstance(a, SymbolRefAttr) and not a.nested),
    "FloatAttr": ("a float", lambda a: isinstance(a, FloatAttr)),
    "IntegerAttr": ("an integer", lambda a: isinstance(a, IntegerAttr)),
    "StringAttr": ("a string", lambda a: isinstance(a, StringAttr)),
    "SymbolRefAttr": ("a symbol, such as @f", lambda a: isinstance(a, SymbolRefAttr)),
    "TypeAttr": ("a type", lambda a: isinstance(a, Type)),
    "TypedAttr": ("a value with a type", lambda a: type_of(a) is not None),
    "UnitAttr": ("given without a value", lambda a: a is UNIT),
}
_ARRAY_ELEMENTS = {"DenseBoolArrayAttr": I1, "DenseI32ArrayAttr": I32, "DenseI64ArrayAttr": I64}


def to_attribute(value: object, kind: str = "", depth: int = 0) -> Attribute:
    """Raises `TypeError` or `ValueError`, with a message that follows an attribute's name."""
    if depth > MAX_ATTRIBUTE_DEPTH:
        raise ValueError(f"may nest at most {MAX_ATTRIBUTE_DEPTH} deep")
    attribute = value if isinstance(value, Attribute) else _convert(value, kind, depth)
    if isinstance(attribute, StringAttr):
        check_text(attribute.value)
    if kind in KINDS and not KINDS[kind][1](attribute):
        raise TypeError(f"must be {KINDS[kind][0]}, not {value!r:.60}")
    return attribute


def check_text(text: object) -> str:
    if not isinstance(text, str):
        raise TypeError(f"holds {text!r:.60}, but a StringAttr holds a str")
    try:
        to_bytes(text)
    except UnicodeEncodeError:
        raise ValueError("holds a lone surrogate, which no file can hold") from None
    return text


def _convert(value: Any, kind: str, depth: int = 0) -> Attribute:
    if isinstance(value, bool):
        return UNIT if value and kind == "UnitAttr" else TRUE if value else FALSE
    if isinstance(value, float) or (isinstance(value, int) and kind == "FloatAttr"):
        return FloatAttr(F32.format.from_float(value) if value == value else F32.format.quiet_nan, F32)
    if isinstance(value, int):
        return IntegerAttr(_fitting(value, I64))
    if isinstance(value, str | bytes):
        text = check_text(str(value)) if isinstance(value, str) else from_bytes(value)
        return SymbolRefAttr(text) if kind.endswith("SymbolRefAttr") else StringAttr(text)
    if isinstance(value, list | tuple):
        if element := _ARRAY_ELEMENTS.get(kind):
            return DenseArrayAttr(element, tuple([_fitting(item, element) for item in value]))
        return ArrayAttr(tuple([to_attribute(item, "", depth + 1) for item in value]))
    if isinstance(value, dict) and all(isinstance(name, str) and name for name in value):
        return DictAttr.of(
            {check_text(name): to_attribute(item, "", depth + 1) for name, item in value.items()}
        )
    if (attribute := _from_numpy(value, kind)) is not None:
        return attribute
    raise TypeError(
        f"cannot hold a value of type {type(value).__name__}; give a bool, int, float, str, bytes,"
        " numpy array or dtype, or a list or dict of those"
    )


def _from_numpy(value: Any, kind: str) -> Attribute | None:
    # Unless numpy has been imported, this is none of its values.
    numpy = sys.modules.get("numpy")
    if numpy is None:
        return None
    if isinstance(value, numpy.ndarray) or (isinstance(value, numpy.generic) and kind == "ElementsAttr"):
        return DenseAttr.from_array(numpy.asarray(value))
    if isinstance(value, numpy.generic) and not isinstance(value.item(), numpy.generic):
        return _convert(value.item(), kind)
    if isinstance(value, numpy.dtype) or (isinstance(value, type) and issubclass(value, numpy.generic)):
        return element_type(numpy.dtype(value))
    return None


def _fitting(value: Any, type: IntegerType) -> int:
    if not hasattr(value, "__index__") or type.wrap(int(value)) != value:
        raise ValueError(f"cannot hold {value!r:.60}, which is not an integer of type {type}")
    return int(value)
