"""Small constant tensors as flat lists, for the folding that must work without loading numpy."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tfcall_opt.dialects.tf.geometry import Index, Sizes, broadcast_sizes, concatenated, require

# Evaluating in Python is for selectors, shapes and masks, not for weights.
MAX_ELEMENTS = 1 << 14


def checked_size(shape: Sequence[int]) -> int:
    require(all(0 <= size <= MAX_ELEMENTS for size in shape) and math.prod(shape) <= MAX_ELEMENTS)
    return math.prod(shape)


class Tensor(NamedTuple):
    """Integers, or the bits of floats, in row-major order."""

    shape: Sizes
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
        if not checked_size(shape):
            return Tensor(shape, [])
        offsets = [0]
        for axis in axes:
            stride = math.prod(self.shape[axis + 1 :])
            offsets = [offset + index * stride for offset in offsets for index in indices[axis]]
        return Tensor(shape, [self.values[offset] for offset in offsets])

    def indexed(self, index: Index) -> Tensor:
        """As numpy would, given an entry for every axis."""
        sizes = iter(self.shape)
        taken = [None if entry is None else range(next(sizes))[entry] for entry in index]
        picked = self.pick([[part] if isinstance(part, int) else part for part in taken if part is not None])
        return picked.reshaped(
            [1 if part is None else len(part) for part in taken if not isinstance(part, int)]
        )

    def transposed(self, order: Sequence[int]) -> Tensor:
        require(sorted(order) == list(range(self.rank)))
        return self.pick([range(size) for size in self.shape], order)

    def tiled(self, shape: Sizes) -> Tensor:
        """Repeated along each axis, to fill a shape of the same rank."""
        if not checked_size(shape):
            return Tensor(shape, [])
        return self.pick(
            [[at % own for at in range(size)] for own, size in zip(self.shape, shape, strict=True)]
        )

    def broadcast_to(self, shape: Sizes) -> Tensor:
        size = checked_size(shape)
        require(broadcast_sizes(self.shape, shape) == shape)
        if len(self.values) in (1, size):
            return Tensor(shape, self.values * (size // max(len(self.values), 1)))
        return self.reshaped((1,) * (len(shape) - self.rank) + self.shape).tiled(shape)


def broadcast(tensors: Sequence[Tensor]) -> list[Tensor]:
    shape = broadcast_sizes(*[tensor.shape for tensor in tensors])
    return [tensor.broadcast_to(shape) for tensor in tensors]


def concatenate(tensors: Sequence[Tensor], axis: int) -> Tensor:
    shape = concatenated([tensor.shape for tensor in tensors], axis)
    values: list[int] = []
    for row in range(math.prod(shape[:axis]) if checked_size(shape) else 0):
        for tensor in tensors:
            width = math.prod(tensor.shape[axis:])
            values += tensor.values[row * width : (row + 1) * width]
    return Tensor(shape, values)
