"""What tensor lists and tensor arrays share: elements that are unset until written, and their shape."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from tfcall_opt.dialects.tf.kernels.base import zero
from tfcall_opt.interpreter.values import Array, boxed, demand, unboxed
from tfcall_opt.ir.types import Shape, shapes_compatible, spell_size


def shape_in(sizes: Array) -> Shape | None:
    """A scalar stands for any shape, and -1 for any size."""
    demand(sizes.ndim <= 1, "the shape of an element is a list of sizes")
    return tuple([None if size < 0 else size for size in sizes.tolist()]) if sizes.ndim else None


def merged(first: Shape | None, second: Shape | None) -> Shape | None:
    if first is None or second is None or first == second:
        return second if first is None else first
    demand(
        shapes_compatible(first, second), f"an element has shape {_spelled(second)}, not {_spelled(first)}"
    )
    return tuple([b if a is None else a for a, b in zip(first, second, strict=True)])


def _spelled(shape: Shape) -> str:
    return f"[{', '.join(map(spell_size, shape))}]"


def shape_among(items: Sequence[Any], shape: Shape | None) -> Shape | None:
    for item in items:
        shape = shape if item is None else merged(shape, boxed(item).shape)
    return shape


def zeros(shape: Shape | None, dtype: numpy.dtype[Any]) -> Array:
    sizes = [size for size in shape or () if size is not None]
    demand(shape is not None and len(sizes) == len(shape), "the shape of an unset element is not known")
    return numpy.broadcast_to(zero(dtype), sizes)


def stacked(items: Sequence[Any], shape: Shape | None, dtype: numpy.dtype[Any]) -> Array:
    unset = zeros(shape_among(items, shape), dtype)
    if not items:
        return numpy.empty((0, *unset.shape), dtype)
    return numpy.stack([unset if item is None else boxed(item) for item in items])


def unstacked(tensor: Array) -> list[Any]:
    demand(tensor.ndim, "it needs a tensor with at least one dimension")
    return [unboxed(tensor[index, ...]) for index in range(len(tensor))]


def rows_at(indices: Array, tensor: Array) -> list[tuple[int, Any]]:
    demand(indices.shape == tensor.shape[:1], "it needs one index for each row")
    return [*zip(indices.tolist(), unstacked(tensor), strict=True)]


def joined(items: Sequence[Array], row_shape: Shape | None, dtype: numpy.dtype[Any]) -> list[Array]:
    """The elements along their first axis, and the length of each."""
    demand(all(item.ndim for item in items), "scalars cannot be joined")
    for item in items:
        row_shape = merged(row_shape, item.shape[1:])
    tensor = numpy.concatenate(items) if items else stacked((), row_shape, dtype)
    return [tensor, numpy.array([*map(len, items)], numpy.int64)]


def pieces(tensor: Array, lengths: Array) -> list[Array]:
    is_whole = tensor.ndim and lengths.ndim == 1 and (lengths >= 0).all() and lengths.sum() == len(tensor)
    demand(is_whole, "its lengths must add up to the tensor's first size")
    return numpy.split(tensor, numpy.cumsum(lengths))[:-1]


def demand_within(index: int, count: int) -> int:
    demand(0 <= index < count, f"there is no element {index} among {count}")
    return index
