"""The generator Philox4x32-10 of Salmon et al., and the distributions that are drawn from it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import Array, DType, limits_of, scalar

_MULTIPLIERS, _KEY_STEPS = (0xD2511F53, 0xCD9E8D57), (0x9E3779B9, 0xBB67AE85)
_LOW, _WIDTH = numpy.uint64(2**32 - 1), numpy.uint64(32)
# A distribution that rejects some draws has this many words set aside for each element.
WORDS_PER_ELEMENT = 256


class Philox(NamedTuple):
    """A key of 64 bits and a counter of 128. Each value of the counter gives a block of four words."""

    key: int
    counter: int

    def blocks(self, offsets: Array) -> Array:
        """The blocks that are so far ahead, along a new last axis."""
        start, rest = (numpy.uint64(self.counter >> shift & 2**64 - 1) for shift in (0, 64))
        low = offsets.astype(numpy.uint64) + start
        high = (low < start).astype(numpy.uint64) + rest
        a, b, c, d = low & _LOW, low >> _WIDTH, high & _LOW, high >> _WIDTH
        for round in range(10):
            keys = [
                numpy.uint64(((self.key >> 32 * at) + round * step) % 2**32)
                for at, step in enumerate(_KEY_STEPS)
            ]
            first, second = a * numpy.uint64(_MULTIPLIERS[0]), c * numpy.uint64(_MULTIPLIERS[1])
            a, b, c, d = (
                (second >> _WIDTH) ^ b ^ keys[0],
                second & _LOW,
                (first >> _WIDTH) ^ d ^ keys[1],
                first & _LOW,
            )
        return numpy.stack([a, b, c, d], -1).astype(numpy.uint32)

    def words(self, count: int) -> Array:
        return self.blocks(numpy.arange(-(-count // 4))).reshape(-1)[:count]


def _words_each(dtype: DType) -> int:
    return 2 if dtype.itemsize == 8 else 1


def _fractions(words: Array, dtype: DType) -> Any:
    """From zero up to one, with the last bits of a word, or of two, as the mantissa."""
    bits = limits_of(dtype).nmant
    if dtype.itemsize == 8:
        words = words[..., ::2].astype(numpy.uint64) << _WIDTH | words[..., 1::2]
    return (words & words.dtype.type(2**bits - 1)).astype(f"f{words.itemsize}") * 2.0**-bits


def uniform(generator: Philox, shape: Sequence[int], dtype: DType) -> Any:
    return (
        _fractions(generator.words(math.prod(shape) * _words_each(dtype)), dtype).astype(dtype).reshape(shape)
    )


def random_bits(generator: Philox, shape: Sequence[int], dtype: DType) -> Array:
    return generator.words(math.prod(shape) * _words_each(dtype)).view(dtype).reshape(shape)


def uniform_integers(generator: Philox, shape: Sequence[int], low: Array, high: Array) -> Any:
    span, unsigned = scalar(high) - scalar(low), numpy.dtype(f"u{low.itemsize}")
    require(span > 0 or 0 in shape, "needs a minimum below its maximum, not {} and {}", low, high)
    offsets = random_bits(generator, [math.prod(shape)], unsigned) % unsigned.type(max(span, 1))
    return (offsets.view(low.dtype) + low).reshape(shape)


def _gaussians(words: Array, dtype: DType) -> Array:
    """By the method of Box and Muller, along the last axis. 16-bit floats are drawn as float32."""
    fractions = _fractions(words, numpy.dtype(f"f{max(dtype.itemsize, 4)}"))
    radius = numpy.sqrt(-2 * numpy.log(numpy.maximum(fractions[..., ::2], 1e-7)))
    angle = (2 * math.pi * fractions[..., 1::2].astype(numpy.float64)).astype(radius.dtype)
    return numpy.stack([radius * numpy.sin(angle), radius * numpy.cos(angle)], -1).reshape(fractions.shape)


def normal(generator: Philox, shape: Sequence[int], dtype: DType) -> Array:
    count = math.prod(shape)
    words = generator.words((count + count % 2) * _words_each(dtype))
    return _gaussians(words, dtype)[:count].astype(dtype).reshape(shape)


def truncated_normal(generator: Philox, shape: Sequence[int], dtype: DType) -> Array:
    """Each group of elements takes the first draws of its own blocks that are within two deviations."""
    count, size = math.prod(shape), 4 // _words_each(dtype)
    groups = numpy.empty((-(-count // size), size), dtype)
    pending, blocks = numpy.arange(len(groups)), 2
    while len(pending):
        words = generator.blocks(pending[:, None] * (size * WORDS_PER_ELEMENT // 4) + numpy.arange(blocks))
        draws = _gaussians(words.reshape(len(pending), -1), dtype)
        is_near = abs(draws) < 2
        is_done = is_near.sum(1) >= size
        groups[pending[is_done]] = draws[is_near & (is_near.cumsum(1) <= size) & is_done[:, None]].reshape(
            -1, size
        )
        pending, blocks = pending[~is_done], 2 * blocks
    return groups.reshape(-1)[:count].reshape(shape)


def categorical(generator: Philox, logits: Array, count: int) -> Array:
    """A logit that is not finite is never drawn."""
    require(logits.ndim == 2 and logits.shape[1] and count >= 0)
    finite = numpy.where(numpy.isfinite(logits), logits.astype(numpy.float64), -math.inf)
    sums = numpy.nan_to_num(numpy.exp(finite - finite.max(1, keepdims=True))).cumsum(1)
    draws = uniform(generator, (len(logits), count), numpy.dtype(numpy.float64)) * sums[:, -1:]
    return numpy.array(
        [row.searchsorted(drawn, "right") for row, drawn in zip(sums, draws, strict=True)]
    ).reshape(draws.shape)


def shuffled(generator: Philox, x: Array) -> Array:
    """Along the first axis, by the method of Fisher and Yates."""
    if x.size <= 1:
        return x
    order = [*range(len(x))]
    for at, word in enumerate(generator.words(len(x) - 1).tolist()):
        other = at + word % (len(x) - at)
        order[at], order[other] = order[other], order[at]
    return x.take(order, 0)


def _draws(blocks: Iterator[Array], distribution: Callable[[Array, DType], Array]) -> Iterator[float]:
    """A block gives two, and the second is used first."""
    for block in blocks:
        yield from distribution(block, numpy.dtype(numpy.float64))[::-1].tolist()


def _gamma(blocks: Iterator[Array], alpha: float) -> float:
    """By the method of Marsaglia and Tsang, which reaches a shape below one from the shape one higher."""
    normals, fractions = _draws(blocks, _gaussians), _draws(blocks, _fractions)
    if alpha == 1:
        return -math.log1p(-next(fractions))
    d = alpha + (alpha < 1) - 1 / 3
    while True:
        cube = (1 + (x := next(normals)) / (3 * math.sqrt(d))) ** 3
        if cube > 0 and next(fractions) < math.exp(x * x / 2 + d * (1 - cube + math.log(cube))):
            return d * cube * (math.pow(next(fractions), 1 / alpha) if alpha < 1 else 1)


def gamma(generator: Philox, shape: Sequence[int], alphas: Array) -> Array:
    """The shape ends with that of the parameters. All draws for one of them come before the next's."""
    require(tuple(shape[len(shape) - alphas.ndim :]) == alphas.shape)
    require(((alphas > 0) & numpy.isfinite(alphas)).all(), "needs parameters that are finite and above zero")
    repeats, draws = math.prod(shape[: len(shape) - alphas.ndim]), []
    for at, alpha in enumerate(alphas.repeat(repeats).tolist()):
        starts = itertools.count(at * WORDS_PER_ELEMENT, 8)
        blocks = (block for start in starts for block in generator.blocks(numpy.arange(start, start + 8)))
        draws.append(_gamma(blocks, alpha))
    return numpy.array(draws).reshape(alphas.size, repeats).T.reshape(shape)
