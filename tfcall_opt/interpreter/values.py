"""What flows along an edge, and the ways in which a run ends early.

A tensor is an array that nothing writes to. A handle or a variant is the Python object that it stands for.
"""

from __future__ import annotations

from typing import Any

import numpy

from tfcall_opt.dialects.tf.kernels.lookup import KernelError
from tfcall_opt.dialects.tf.types import TfType
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.types import Type, element_type

Array = numpy.ndarray[Any, Any]

# What the untaken side of a v1 Switch gives, and all that waits for it.
DEAD = object()
# The control result of a node that ran.
DONE = object()


class RequestError(OptError):
    """TensorFlow would fail on this request too. Any other error of a run is a limit of ours."""


class FailedAssertionError(RequestError):
    """The op that failed is there only to refuse such requests."""


class RoundsError(RequestError):
    """The loops of a run took more rounds than they were allowed."""


class Variable:
    def __init__(self, name: str, value: Any = None) -> None:
        self.name = name
        self.value = value

    def read(self) -> Any:
        demand(self.value is not None, f"the variable '{self.name}' has no value")
        return self.value


class Reference(Variable):
    """A variable of TensorFlow 1. An op that is not declared to take a reference reads it as it starts."""


def demand(condition: object, message: str) -> None:
    if not condition:
        raise KernelError(message)


def dtype_of(type: Type) -> numpy.dtype[Any]:
    """An array of variants holds them as objects."""
    return type.dtype if type.dtype_name() else numpy.dtype(object)


def element_for(dtype: numpy.dtype[Any]) -> Type:
    return TfType("string") if dtype.kind == "O" else element_type(dtype)


def boxed(value: Any) -> Array:
    """A handle or a variant as a tensor of no dimensions."""
    if isinstance(value, numpy.ndarray):
        return value
    box = numpy.empty((), object)
    box[()] = value
    return box


def unboxed(array: Array) -> Any:
    is_box = array.dtype.kind == "O" and not array.ndim and not isinstance(array.item(), bytes)
    return array.item() if is_box else array


def integer(value: Array, role: str) -> int:
    demand(value.size == 1, f"its {role} must be one number, not of shape {list(value.shape)}")
    return int(value.item())


def truth(value: Array) -> bool:
    """As If and While take it: a tensor with dimensions is true unless it is empty."""
    return bool(value.size if value.ndim else value.item())
