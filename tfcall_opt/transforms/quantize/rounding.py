"""The ways to store a weight in fewer bytes, and how much each damages it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import sqrt
from typing import Any, NamedTuple

import numpy

from tfcall_opt.dialects.tf.patterns.limits import SMALLEST_NORMAL

Array = numpy.ndarray[Any, Any]
# -128 is not used, so that zero is in the middle.
LARGEST_STEP = 127
BLOCK = 16
_LARGEST_MULTIPLIER = 255
_LARGEST_HALF = 1 << 15
_ELEMENTS_AT_ONCE = 1 << 17


class Loss(NamedTuple):
    # The norm of the error, as a share of the weight's.
    error: float
    # The error beside each channel's typical magnitude: a few large elements hide much behind a norm.
    damage: float
    # The largest error of the elements that multiply one input, as a share of their norm.
    input_error: float


class Stored(NamedTuple):
    """The weight is `values * scales * multipliers`, with each multiplier repeated for its block."""

    loss: Loss
    values: Array
    scales: Array | None = None  # one for each channel
    multipliers: Array | None = None

    @property
    def bytes(self) -> int:
        return sum(part.nbytes for part in (self.values, self.scales, self.multipliers) if part is not None)

    @property
    def scale_count(self) -> int:
        return max([part.size for part in (self.scales, self.multipliers) if part is not None], default=0)


class Rounding:
    """Of an array of finite floats with one axis of channels. The longest other axis counts the inputs."""

    def __init__(self, array: Array, axis: int) -> None:
        self.array, self.axis = array, axis
        others = [other for other in range(array.ndim) if other != axis]
        self.input_axis = max(reversed(others), key=array.shape.__getitem__)
        self._inputs = array.shape[self.input_axis]
        self.blocks = numpy.arange(self._inputs, dtype=numpy.int32) // BLOCK

    @property
    def block_count(self) -> int:
        return int(self.array.size // self._inputs * (self.blocks[-1] + 1))

    def to_float16(self) -> Stored:
        with numpy.errstate(over="ignore"):
            values = self.array.astype(numpy.float16)
        return Stored(self._loss(lambda channels, _: self._by_channel(values)[channels]), values)

    def to_scaled_float16(self) -> Stored:
        """For channels that are too small or too large for float16."""
        return self._scaled("float16", _LARGEST_HALF, lambda exact: exact.astype("float16").astype("float32"))

    def to_int8(self) -> Stored:
        return self._scaled("int8", LARGEST_STEP, numpy.rint)

    def _scaled(self, dtype: str, largest: int, nearest: Callable[[Array], Array]) -> Stored:
        values, scales = self._empty(dtype)

        def rounded(channels: slice, part: Array) -> Array:
            scales[channels] = (scale := _scale(part, largest)).ravel()
            self._by_channel(values)[channels] = steps = nearest(part / scale)
            return numpy.asarray(steps * scale)

        return Stored(self._loss(rounded), values, scales)

    def to_int8_blocks(self) -> Stored:
        values, scales = self._empty("int8")
        starts, shape = numpy.arange(0, self._inputs, BLOCK), [*values.shape]
        shape[self.input_axis] = len(starts)
        multipliers = numpy.empty(shape, numpy.uint8)

        def rounded(channels: slice, part: Array) -> Array:
            scales[channels] = (scale := _scale(part, LARGEST_STEP * _LARGEST_MULTIPLIER)).ravel()
            needed = numpy.maximum.reduceat(numpy.abs(part), starts, -1) / (scale * LARGEST_STEP)
            self._by_channel(multipliers)[channels] = whole = numpy.ceil(needed).clip(1, _LARGEST_MULTIPLIER)
            step = (whole * scale)[..., self.blocks]
            self._by_channel(values)[channels] = steps = numpy.rint(part / step)
            return numpy.asarray(steps * step)

        return Stored(self._loss(rounded), values, scales, multipliers)

    def loss_of_one_scale(self, scale: float) -> Loss:
        return self._loss(lambda _, part: numpy.rint(part / scale) * scale)

    def _empty(self, dtype: str) -> tuple[Array, Array]:
        return numpy.empty(self.array.shape, dtype), numpy.empty(self.array.shape[self.axis], "float32")

    def _by_channel(self, array: Array) -> Array:
        return numpy.moveaxis(array, (self.axis, self.input_axis), (0, -1))

    def _parts(self) -> Iterator[tuple[slice, Array]]:
        """A few whole channels at a time, to keep the memory small."""
        moved = self._by_channel(self.array)
        count = max(_ELEMENTS_AT_ONCE // moved[0].size, 1)
        for start in range(0, len(moved), count):
            yield slice(start, start + count), moved[start : start + count].astype("float32", order="C")

    def _loss(self, rounded: Callable[[slice, Array], Array]) -> Loss:
        errors, squares, damage = numpy.zeros(self._inputs), numpy.zeros(self._inputs), 0.0
        with numpy.errstate(all="ignore"):
            for channels, part in self._parts():
                wrong, flat = numpy.square(rounded(channels, part) - part), part.reshape(len(part), -1)
                errors += wrong.reshape(-1, self._inputs).sum(0)
                squares += numpy.square(part).reshape(-1, self._inputs).sum(0)
                # Zeros, as pruning leaves them, are exact and say nothing of what is typical.
                counts = numpy.maximum(numpy.count_nonzero(flat, 1), 1)
                typical = (numpy.sqrt(numpy.abs(flat)).sum(1) / counts) ** 2
                damage += numpy.nansum(wrong.reshape(flat.shape).sum(1) / counts / typical**2)
            worst = numpy.nan_to_num(errors / squares, posinf=numpy.inf).max()
            return Loss(
                sqrt(errors.sum() / squares.sum()), sqrt(damage / self.array.shape[self.axis]), sqrt(worst)
            )


def _scale(part: Array, largest_step: int) -> Array:
    largest = numpy.abs(part).max(tuple(range(1, part.ndim)), keepdims=True)
    return numpy.asarray(numpy.maximum(largest / largest_step, SMALLEST_NORMAL))
