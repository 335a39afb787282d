"""The value that a user gives for an input, as an array of that input's type."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from tfcall_opt.dialects.tf.dtypes import BY_NAME, dtype_name
from tfcall_opt.dialects.tf.types import plain_element
from tfcall_opt.ir.spelling import to_bytes
from tfcall_opt.ir.types import FloatType, Type, shapes_compatible

if TYPE_CHECKING:
    import numpy

# By numpy's letter for the kind of a dtype: the kinds of values that it takes.
_ACCEPTED = {"b": "b", "i": "iuf", "u": "iuf", "f": "iuf", "c": "iufc"}


def array_for(value: object, type: Type) -> numpy.ndarray[Any, Any]:
    """Strings become bytes objects. Raises `ValueError`, with a message that follows the input's name."""
    import numpy

    element = plain_element(type)
    if isinstance(value, os.PathLike):
        value = _read(value)
    is_text = element is BY_NAME["string"].element
    dtype = dtype_name(type)
    try:
        given = numpy.array(value, object if is_text else None)
        array = _as_strings(given) if is_text else _as_numbers(given, element)
    except (TypeError, ValueError, OverflowError):
        example = {"string": '"text"', "bool": "false"}.get(dtype, "[1, 2]")
        raise ValueError(f"takes {dtype}, such as {example}, and cannot hold {_shown(value)}") from None
    if not shapes_compatible(array.shape, type.shape):
        wanted = ", ".join(["?" if size is None else str(size) for size in type.shape or ()])
        raise ValueError(f"has the shape [{wanted}], but its value has {[*array.shape]}")
    return array


def _shown(value: object) -> str:
    return f"this array of {value.dtype}" if hasattr(value, "dtype") else f"{value!r:.60}"


def _read(path: os.PathLike[str]) -> object:
    from numpy.lib.format import read_array

    try:
        with open(path, "rb") as file:
            return read_array(file, allow_pickle=False)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ValueError(f"cannot be read from {os.fspath(path)}: {reason!s:.100}") from None


def _as_strings(given: numpy.ndarray[Any, Any]) -> numpy.ndarray[Any, Any]:
    for index, item in enumerate(given.flat):
        if not isinstance(item, str | bytes):
            raise TypeError
        given.flat[index] = to_bytes(item) if isinstance(item, str) else bytes(item)
    return given


def _as_numbers(given: numpy.ndarray[Any, Any], element: Type) -> numpy.ndarray[Any, Any]:
    """Floats are rounded. Nothing else may change, nor may a float overflow."""
    import numpy

    dtype = element.dtype
    kind = "f" if isinstance(element, FloatType) else dtype.kind
    if given.size and given.dtype != dtype and given.dtype.kind not in _ACCEPTED.get(kind, "iu"):
        raise TypeError
    with numpy.errstate(all="ignore"):
        array = given.astype(dtype)
        is_kept = numpy.isfinite(array) == numpy.isfinite(given) if kind in "fc" else array == given
    if not numpy.all(is_kept):
        raise ValueError
    return array
