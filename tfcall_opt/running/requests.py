"""Holding a user's request to what a signature takes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy

from tfcall_opt.interpreter.values import Array
from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.ir.types import Shape, TensorType, shapes_compatible
from tfcall_opt.reports.tables import spelled_shape
from tfcall_opt.running.models import Interface, Tensors
from tfcall_opt.transforms.ends.values import array_for

# The name of the one array in a .npy file.
UNNAMED = ""
# What numpy says of a dtype that another library defines.
_FOREIGN = 2


def described(dtype: numpy.dtype[Any], shape: Shape | None) -> str:
    return f"{dtype_name(dtype)}{spelled_shape(shape)}"


def dtype_name(dtype: numpy.dtype[Any]) -> str:
    return "string" if dtype.kind in "OSU" else dtype.name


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
                + ", or has a default for it" * interface.is_optional(key),
            )
            for key, type in interface.inputs.items()
        ]
        raise OptError(str(error), notes=notes or [Diagnostic("note", "the model takes no input")]) from None


def _by_input(request: Mapping[str, object], interface: Interface) -> dict[str, object]:
    needed = [key for key in interface.inputs if not interface.is_optional(key)]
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
    """Python's numbers and all strings take the input's dtype. An array of numbers must have it already."""
    dtype = type.dtype
    if not isinstance(value, numpy.ndarray | numpy.generic) or (
        dtype.kind == "O" and value.dtype.kind in "OSUV"
    ):
        try:
            return array_for(value, type)
        except ValueError as error:
            raise ValueError(f"the input '{key}' {error}") from None
    array = numpy.array(value, value.dtype.newbyteorder("="))
    # A file knows bfloat16 and its like only as bytes.
    if dtype.isbuiltin == _FOREIGN and array.dtype == numpy.dtype((numpy.void, dtype.itemsize)):
        array = array.view(dtype)
    if array.dtype != dtype or not shapes_compatible(array.shape, type.shape):
        raise ValueError(f"the request has '{key}' as {described(array.dtype, array.shape)}")
    return array
