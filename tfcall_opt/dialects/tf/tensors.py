"""Small constant tensors as flat lists, and the index arithmetic to evaluate ops on them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tfcall_opt.ir.types import broadcast_shapes

# Evaluating in Python is for selectors, shapes and masks, not for weights.
MAX_ELEMENTS = 1 << 14
Shape = tuple[int, ...]


class NotEvaluableError(Exception):
    """The op would fail at run time, is too large, or is a case that we have no exact rule for."""


def require(condition: object) -> None:
    if not condition:
        raise NotEvaluableError


def checked_size(shape: Sequence[int]) -> int:
    require(all(0 <= size <= MAX_ELEMENTS for size in shape) and math.prod(shape) <= MAX_ELEMENTS)
    return math.prod(shape)


def normalize_axis(axis: int, rank: int) -> int:
    require(-rank <= axis < rank)
    return axis % rank


class Tensor(NamedTuple):
    """Integers, or the bits of floats, in row-major order."""

    shape: Shape
    values: list[int]

    @property
    def rank(self) -> int:
        return len(self.shape)

    def scalar(self) -> int:
        require(self.shape == ())
        return self.values[0]

    def vector(self) -> list[int]:
        require(self.rank == 1)
        return self.values

    def reshaped(self, shape: Iterable[int]) -> Tensor:
        shape = tuple(shape)
        require(checked_size(shape) == len(self.values))
        return Tensor(shape, self.values)

    def pick(self, indices: Sequence[Sequence[int]], order: Sequence[int] | None = None) -> Tensor:
        """The elements at these indices along each axis, with the axes in the given order."""
        axes = range(self.rank) if order is None else order
        shape = tuple([len(indices[axis]) for axis in axes])
        checked_size(shape)
        offsets = [0]
        for axis in axes:
            stride = math.prod(self.shape[axis + 1 :])
            offsets = [offset + index * stride for offset in offsets for index in indices[axis]]
        return Tensor(shape, [self.values[offset] for offset in offsets])

    def transposed(self, order: Sequence[int]) -> Tensor:
        require(sorted(order) == list(range(self.rank)))
        return self.pick([range(size) for size in self.shape], order)

    def broadcast_to(self, shape: Shape) -> Tensor:
        size = checked_size(shape)
        require(broadcast_shapes(self.shape, shape) == shape)
        if len(self.values) in (1, size):
            return Tensor(shape, self.values * (size // max(len(self.values), 1)))
        padded = self.reshaped((1,) * (len(shape) - self.rank) + self.shape)
        return padded.pick(
            [[0] * size if own == 1 else range(size) for own, size in zip(padded.shape, shape, strict=True)]
        )


def broadcast(tensors: Sequence[Tensor]) -> list[Tensor]:
    shape: tuple[int | None, ...] | None = ()
    for tensor in tensors:
        shape = None if shape is None else broadcast_shapes(shape, tensor.shape)
    if shape is None:
        raise NotEvaluableError
    return [tensor.broadcast_to(tuple([size or 0 for size in shape])) for tensor in tensors]


def concatenate(tensors: Sequence[Tensor], axis: int) -> Tensor:
    require(tensors and len({tensor.rank for tensor in tensors}) == 1)
    axis = normalize_axis(axis, tensors[0].rank)
    require(len({(tensor.shape[:axis], tensor.shape[axis + 1 :]) for tensor in tensors}) == 1)
    before, after = tensors[0].shape[:axis], tensors[0].shape[axis + 1 :]
    shape = (*before, sum(tensor.shape[axis] for tensor in tensors), *after)
    checked_size(shape)
    values: list[int] = []
    for row in range(math.prod(before)):
        for tensor in tensors:
            width = math.prod(tensor.shape[axis:])
            values += tensor.values[row * width : (row + 1) * width]
    return Tensor(shape, values)
