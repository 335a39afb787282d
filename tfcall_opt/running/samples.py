"""Making up requests. Nothing says which sizes and values a model accepts, so there are several of each."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy

from tfcall_opt.interpreter.values import Array
from tfcall_opt.ir.types import TensorType
from tfcall_opt.running.models import Tensors

_MOST_OPEN_ELEMENTS = 1 << 20


class Sizes(NamedTuple):
    """What is open has the same size in all inputs, by its axis."""

    by_axis: tuple[int, ...]  # the last serves the rest
    rank: int

    def shape(self, type: TensorType) -> tuple[int, ...]:
        shape = (None,) * self.rank if type.shape is None else type.shape
        sizes = self.by_axis + self.by_axis[-1:] * len(shape)
        return tuple(
            [open_size if size is None else size for size, open_size in zip(shape, sizes, strict=False)]
        )

    def are_modest(self, type: TensorType) -> bool:
        """Many open axes of one size soon fill the memory."""
        fixed = [size for size in type.shape or () if size is not None]
        return math.prod(self.shape(type)) <= math.prod(fixed) * _MOST_OPEN_ELEMENTS


class Values(NamedTuple):
    floats: tuple[float, float]
    integers: tuple[int, int]
    strings: Sequence[bytes]


# First those that tell axes apart, then those for sizes that must be equal, then those for strided layers.
SIZES = (
    *(Sizes((2, 5, 4, 3), 2), Sizes((3, 7, 6, 3), 2), Sizes((3,), 1), Sizes((4,), 2), Sizes((1, 32), 4)),
    *(Sizes((2, 64), 3), Sizes((1,), 0), Sizes((1, 64, 64, 3), 4), Sizes((1, 224, 224, 3), 4)),
)
_WORDS = (b"a", b"the cat", b"Dog", b"b c d")
VALUES = (
    Values((-1.0, 1.0), (0, 3), _WORDS),
    Values((1.0, 3.0), (2, 3), (b"1", b"2", b"35")),
    Values((-3.0, 0.0), (0, 1), _WORDS),
    Values((0.0, 1.0), (1, 1), (b"",)),
)
# A lone number may well choose a branch, or count the rounds of a loop.
_SELECTING = [
    Values((low, low + 1), (number, number), _WORDS) for number, low in ((2, -2), (0, 0), (3, 3), (1, -1))
]


def values_for_decisions(inputs: Mapping[str, TensorType]) -> Sequence[Values]:
    """For a model with branches, loops or assertions."""
    has_lone_number = any(type.size == 1 and type.dtype.kind != "O" for type in inputs.values())
    return [*VALUES, *_SELECTING * has_lone_number]


def made_up(
    inputs: Mapping[str, TensorType], sizes: Sizes, values: Values, known_words: Sequence[bytes], seed: int
) -> Tensors:
    """`known_words` are keys of the model's tables: without them, every lookup would miss."""
    generator = numpy.random.default_rng(seed)
    strings = [*values.strings, *known_words] if values.strings is _WORDS else values.strings
    return {
        name: numpy.asarray(_array(generator, type, sizes.shape(type), values._replace(strings=strings)))
        for name, type in sorted(inputs.items())
    }


def _array(
    generator: numpy.random.Generator, type: TensorType, shape: Sequence[int], values: Values
) -> Array:
    dtype = type.dtype
    if dtype.kind == "O":
        chosen = numpy.array(values.strings, object)[generator.integers(len(values.strings), size=shape)]
        return numpy.array(chosen, object)
    if dtype.kind == "b":
        # A flag is true for some values and false for others.
        return generator.uniform(*values.floats, shape) > 0
    if "int" in dtype.name:
        return generator.integers(*values.integers, shape, endpoint=True).astype(dtype)
    floats = generator.uniform(*values.floats, shape)
    return (floats + 1j * generator.uniform(*values.floats, shape) if dtype.kind == "c" else floats).astype(
        dtype
    )
