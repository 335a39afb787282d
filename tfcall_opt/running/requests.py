"""Holding a user's request to what a signature takes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy

from tfcall_opt.interpreter.values import Array
from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.ir.types import Shape, TensorType, shapes_compatible, spell_size
from tfcall_opt.running.models import Interface, Tensors

# The name of the one array in a .npy file.
UNNAMED = ""


def described(dtype: numpy.dtype[Any], shape: Shape | None) -> str:
    return f"{dtype_name(dtype)}{spelled_shape(shape)}"


def dtype_name(dtype: numpy.dtype[Any]) -> str:
    return "string" if dtype.kind in "OSU" else dtype.name


def spelled_shape(shape: Shape | None) -> str:
    return "[...]" if shape is None else f"[{', '.join(map(spell_size, shape))}]"


def fitted(request: Mapping[str, object], interface: Interface) -> Tensors:
    """A copy, with each array as the model takes it. The error for one that does not fit shows all inputs."""
    try:
        given = _by_input(request, interface)
        return {
            **interface.defaults,
            **{key: _array(key, given[key], interface.inputs[key]) for key in given},
        }
    except ValueError as error:
        notes = [
            Diagnostic(
                "note",
                f"the model takes '{key}' as {described(type.dtype, type.shape)}"
                + ", or has a default for it" * (key in interface.defaults),
            )
            for key, type in interface.inputs.items()
        ]
        raise OptError(str(error), notes=notes or [Diagnostic("note", "the model takes no input")]) from None


def _by_input(request: Mapping[str, object], interface: Interface) -> dict[str, object]:
    needed = [key for key in interface.inputs if key not in interface.defaults]
    if UNNAMED in request:
        if len(only := needed or [*interface.inputs]) != 1:
            raise ValueError("a .npy file serves a model with one input; numpy.savez names several arrays")
        return {only[0]: request[UNNAMED]}
    given = {key if key in interface.inputs else str(key).removesuffix(":0"): request[key] for key in request}
    if len(given) < len(request):
        raise ValueError("the request names an input twice")
    for key in given:
        if key not in interface.inputs:
            raise ValueError(f"the request has '{key}', which is not an input")
    for key in needed:
        if key not in given:
            raise ValueError(f"the request lacks '{key}'")
    return given


def _array(key: str, value: object, type: TensorType) -> Array:
    array = _strings(value) if type.dtype.kind == "O" else _numbers(value, type.dtype)
    if array.dtype != type.dtype or not shapes_compatible(array.shape, type.shape):
        raise ValueError(f"the request has '{key}' as {described(array.dtype, array.shape)}")
    return array


def _strings(value: object) -> Array:
    """numpy's own strings lose their last zero bytes, which an array of objects or of raw bytes keeps."""
    array = numpy.array(value, object)
    items = [item.encode() if isinstance(item, str) else item for item in array.flat]
    if not all(isinstance(item, bytes) for item in items):
        if (plain := numpy.asarray(value)).dtype.kind == "O":
            raise ValueError("the request has an array of objects other than bytes and str")
        return plain
    return numpy.array(items, object).reshape(array.shape)


def _numbers(value: object, dtype: numpy.dtype[Any]) -> Array:
    """Python's numbers take the input's dtype, if it can hold them. An array keeps its own."""
    array = numpy.array(value)
    if isinstance(value, numpy.ndarray | numpy.generic):
        # A file knows bfloat16 and its like only as bytes.
        is_raw = array.dtype == numpy.dtype((numpy.void, dtype.itemsize)) and dtype.isbuiltin == 2
        return array.view(dtype) if is_raw else array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.dtype.kind not in "biufc" or (array.dtype.kind == "c" and dtype.kind != "c"):
        return array
    converted = array.astype(dtype)
    return converted if dtype.kind in "fcV" or numpy.array_equal(converted, array) else array
