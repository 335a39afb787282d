"""What a kernel is: a function from arrays to arrays, with a statement of the values that it is sure of."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from enum import Enum
from importlib import import_module
from typing import Any, NamedTuple

import numpy

from tfcall_opt.dialects.tf.geometry import Sizes, require
from tfcall_opt.dialects.tf.opinfo import definition_of
from tfcall_opt.ir.core import Operation

Array = numpy.ndarray[Any, Any]
Compute = Callable[..., Any]

# Sets of dtypes, by numpy's letters for their kinds.
BOOL, INTEGER, FLOAT, COMPLEX, STRING = "b", "iu", "f", "c", "O"
REAL, INEXACT = INTEGER + FLOAT, FLOAT + COMPLEX
NUMBER = REAL + COMPLEX
_PYTHON_TYPES = {"bool": bool, "int": int, "float": float, "string": str}


class Floats(Enum):
    """The floats for which a kernel gives TensorFlow's answer."""

    MOVED = "any bits, since it does not look at them"
    ANY = "infinities and NaN too"
    ORDERED = "no NaN, which TensorFlow's comparisons treat differently from one CPU to the next"
    FINITE = "finite operands and results only"


class Kernel(NamedTuple):
    compute: Compute
    floats: Floats
    kinds: str  # of the first operand; none for any that the OpDef allows
    keeps_splats: bool  # it never spells out the elements of a splat, however many they are


KERNELS: dict[str, Kernel] = {}


def kernel(
    *names: str, floats: Floats = Floats.MOVED, kinds: str = "", keeps_splats: bool = False
) -> Callable[[Compute], Compute]:
    """Register a function of a `Call` and the operands. It gives an array, or a list of one for each result.

    Unless it only moves them, it gets 16-bit floats as float32. Its results are cast to the op's dtypes.
    """

    def register(compute: Compute) -> Compute:
        KERNELS.update({f"tf.{name}": Kernel(compute, floats, kinds, keeps_splats) for name in names})
        return compute

    return register


class Call:
    """One evaluation of an op, whose results may take `budget` bytes."""

    def __init__(self, op: Operation, dtypes: Sequence[numpy.dtype[Any]], budget: int) -> None:
        self.op = op
        self.name = op.info.name.removeprefix("tf.")
        self.dtypes = dtypes
        self.dtype = dtypes[0]
        self.budget = budget

    def attr(self, name: str, absent: object = None) -> Any:
        """An attribute that is as the OpDef demands, or `absent` if this op has none of that name."""
        definition = definition_of(self.op.info)
        declared = definition.attrs.get(name) if definition else None
        if declared is None:
            return absent
        value, kind = self.op.attribute(name), declared.kind
        is_list = kind.startswith("list(")
        require(not is_list or isinstance(value, list))
        wanted = _PYTHON_TYPES[kind[len("list(") : -1] if is_list else kind]
        require(all(type(item) is wanted for item in (value if is_list else [value])))
        require(not declared.allowed or value in declared.allowed)
        return value

    def reserve(self, shape: Sequence[int]) -> Sizes:
        """Give up unless a result of this shape fits. It comes before the work, which may be huge."""
        require(min(shape, default=0) >= 0 and math.prod(shape) * self.dtype.itemsize <= self.budget)
        return tuple(shape)


def is_splat(array: Array) -> bool:
    """Whether one element in memory stands for all."""
    return array.size == 1 or (
        array.size > 0
        and 0 in array.strides
        and all(size == 1 or not stride for size, stride in zip(array.shape, array.strides, strict=True))
    )


def stored(array: Array) -> Array:
    """Of a splat just one element, as a scalar."""
    return array[(0,) * array.ndim + (...,)] if is_splat(array) else array


def splat(value: Array, shape: Sequence[int]) -> Array:
    return numpy.broadcast_to(value, tuple(shape))


def mapped(function: Callable[[Array], Array], array: Array) -> Array:
    """Apply an elementwise function, leaving a splat a splat."""
    return splat(function(stored(array)), array.shape) if is_splat(array) else function(array)


def zero(dtype: numpy.dtype[Any]) -> Array:
    return numpy.array(b"", dtype) if dtype.kind == STRING else numpy.zeros((), dtype)


def is_half(dtype: numpy.dtype[Any]) -> bool:
    """To numpy, bfloat16 is opaque bytes."""
    return dtype.itemsize == 2 and dtype.kind in "fV"


def float_limits(dtype: numpy.dtype[Any]) -> Any:
    """Like `numpy.finfo`, for bfloat16 too."""
    return import_module("ml_dtypes" if dtype.kind == "V" else "numpy").finfo(dtype)


def scalar(array: Array) -> Any:
    require(array.ndim == 0)
    return array.item()


def vector(array: Array) -> list[int]:
    """Sizes or axes. A splat might claim any number of them."""
    require(array.ndim == 1 and array.size <= 1 << 16)
    values: list[int] = array.tolist()
    return values


def pairs(array: Array, count: int) -> list[tuple[int, int]]:
    """How much to add or remove before and after each of `count` axes."""
    require(array.shape == (count, 2) and (array >= 0).all())
    return [(before, after) for before, after in array.tolist()]


def require_within(indices: Array, limits: int | Sequence[int]) -> None:
    require(((indices >= 0) & (indices < numpy.array(limits, numpy.int64))).all())
