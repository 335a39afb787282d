"""What a kernel is, and the helpers that all families share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

import numpy

from tfcall_opt.dialects.tf.geometry import NotEvaluableError, require

Array = numpy.ndarray[Any, Any]
DType = numpy.dtype[Any]
Compute = Callable[..., Any]
C = TypeVar("C", bound=Compute)

# Sets of dtypes, by numpy's letters for their kinds.
BOOL, INTEGER, FLOAT, COMPLEX, STRING = "b", "iu", "f", "c", "O"
REAL, INEXACT = INTEGER + FLOAT, FLOAT + COMPLEX
NUMBER = REAL + COMPLEX

# An image file of a few bytes can claim any size.
MAX_PIXELS = 1 << 26
# A formula of many steps runs on this many elements at a time, which stay in the CPU's cache.
_BLOCK = 1 << 15


class Kernel(NamedTuple):
    compute: Compute
    moves: bool


KERNELS: dict[str, Kernel] = {}


def kernel(*names: str, moves: bool = False) -> Callable[[C], C]:
    """Register a function of the operands, which gives an array, or a list of one for each result.

    Its keyword-only parameters get the op's attributes of those names, or keep their defaults if the op has
    none. It may also ask for `op`, its `name`, its `layout`, and the results' `dtype` or `dtypes`.

    Unless it only `moves` elements, it gets 16-bit floats as float32. Results are cast to the op's dtypes.
    It never writes to an operand, and raises `NotEvaluableError` where TensorFlow fails.
    """

    def register(compute: C) -> C:
        KERNELS.update({f"tf.{name}": Kernel(compute, moves) for name in names})
        return compute

    return register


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
    return (
        splat(function(stored(array)), array.shape) if array.size > 1 and is_splat(array) else function(array)
    )


def in_blocks(formula: Callable[[Array], Any], x: Array) -> Array:
    """Apply an elementwise formula. It gets a vector, so it may work in place on what it has made."""
    flat, result = x.reshape(-1), numpy.empty(x.size, x.dtype)
    for start in range(0, x.size, _BLOCK):
        result[start : start + _BLOCK] = formula(flat[start : start + _BLOCK])
    return result.reshape(x.shape)


def zero(dtype: DType) -> Array:
    return numpy.array(b"", dtype) if dtype.kind == STRING else numpy.zeros((), dtype)


def is_half(dtype: DType) -> bool:
    """To numpy, bfloat16 is opaque bytes."""
    return dtype.itemsize == 2 and dtype.kind in "fV"


def widened(array: Array) -> Array:
    return mapped(lambda part: part.astype(numpy.float32), array) if is_half(array.dtype) else array


def limits_of(dtype: DType) -> Any:
    """`numpy.iinfo` or `numpy.finfo`, for bfloat16 too."""
    if dtype.kind in INTEGER:
        return numpy.iinfo(dtype)
    return import_module("ml_dtypes" if dtype.kind == "V" else "numpy").finfo(dtype)


def round_half_away(x: Array) -> Any:
    """C's `round`. Adding a half first would carry the float below one half up to one."""
    whole = numpy.trunc(x)
    return whole + numpy.trunc((x - whole) * 2)


def scalar(array: Array) -> Any:
    require(array.ndim == 0, "needs a scalar, not a tensor of shape {}", [*array.shape])
    return array.item()


def vector(array: Array) -> list[int]:
    """Sizes or axes. A splat might claim any number of them."""
    require(array.ndim == 1 and array.size <= 1 << 16, "needs a vector, not shape {}", [*array.shape])
    values: list[int] = array.tolist()
    return values


def sizes(array: Array) -> tuple[int, ...]:
    shape = vector(array)
    require(min(shape, default=0) >= 0, "cannot make a tensor of shape {}", shape)
    return tuple(shape)


def pairs(array: Array, count: int) -> list[tuple[int, int]]:
    """How much to add or remove before and after each of `count` axes."""
    require(array.shape == (count, 2) and (array >= 0).all(), "needs {} pairs of sizes, none negative", count)
    return [(before, after) for before, after in array.tolist()]


def texts(items: Iterable[bytes], shape: Sequence[int] = (-1,)) -> Array:
    return numpy.array([*items], object).reshape(shape)


def int64s(values: Any) -> Array:
    return numpy.asarray(values, numpy.int64)


def require_within(indices: Array, limits: int | Sequence[int]) -> None:
    """`limits` are for the last axis of `indices`, or for all of them."""
    is_outside = (indices < 0) | (indices >= int64s(limits))
    if is_outside.any():
        index, limit = (numpy.broadcast_to(x, indices.shape)[is_outside][0] for x in (indices, limits))
        raise NotEvaluableError(f"index {index} is out of range for a size of {limit}")
