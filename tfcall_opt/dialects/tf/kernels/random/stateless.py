"""Kernels that draw random numbers from a seed, or from a key and a counter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import Array, DType, kernel, scalar, sizes, vector
from tfcall_opt.dialects.tf.kernels.random import philox
from tfcall_opt.dialects.tf.kernels.random.crops import random_crop
from tfcall_opt.dialects.tf.kernels.random.philox import Philox

_PHILOX, _AUTOMATIC = 1, 3
# With this key, a seed is scrambled into the key and counter that are used.
_SCRAMBLING_KEY = 0x02461E29_3EC8F720
_DISTRIBUTIONS = {
    "StatelessRandomNormal": philox.normal,
    "StatelessRandomUniform": philox.uniform,
    "StatelessRandomUniformFullInt": philox.random_bits,
    "StatelessTruncatedNormal": philox.truncated_normal,
}


def _joined(halves: Sequence[int]) -> int:
    return halves[0] % 2**64 | halves[1] % 2**64 << 64


def _generator(*operands: Array) -> Philox:
    if len(operands) == 3:
        key, counter, algorithm = operands
        require(scalar(algorithm) in (_PHILOX, _AUTOMATIC), "has no algorithm {} on a CPU", algorithm)
        return Philox(key.item(), _joined(vector(counter)))
    [seed] = operands
    require(seed.shape == (2,), "needs a seed of shape [2], not {}", [*seed.shape])
    first, second = Philox(_SCRAMBLING_KEY, _joined(vector(seed))).words(4).view(numpy.uint64).tolist()
    return Philox(first, second << 64)


@kernel(*_DISTRIBUTIONS, *[f"{name}V2" for name in _DISTRIBUTIONS])
def _draw(shape: Array, *source: Array, name: str, dtype: DType) -> Any:
    return _DISTRIBUTIONS[name.removesuffix("V2")](_generator(*source), sizes(shape), dtype)


@kernel("StatelessRandomUniformInt", "StatelessRandomUniformIntV2")
def _draw_integers(shape: Array, *operands: Array) -> Any:
    *source, low, high = operands
    return philox.uniform_integers(_generator(*source), sizes(shape), low, high)


@kernel("StatelessRandomGammaV2", "StatelessRandomGammaV3")
def _draw_gamma(shape: Array, *operands: Array) -> Array:
    *source, alphas = operands
    return philox.gamma(_generator(*source), sizes(shape), alphas)


@kernel("StatelessMultinomial")
def _draw_classes(logits: Array, count: Array, seed: Array) -> Array:
    return philox.categorical(_generator(seed), logits, scalar(count))


@kernel("StatelessSampleDistortedBoundingBox")
def _draw_crop(
    size: Array,
    boxes: Array,
    coverage: Array,
    seed: Array,
    *,
    aspect_ratio_range: list[float],
    area_range: list[float],
    max_attempts: int,
    use_image_if_no_bounding_boxes: bool,
) -> list[Array]:
    settings = aspect_ratio_range, area_range, max_attempts, use_image_if_no_bounding_boxes
    return random_crop(_generator(seed), size, boxes, scalar(coverage), *settings)


@kernel("StatelessShuffle", moves=True)
def _shuffle(x: Array, *source: Array) -> Array:
    return philox.shuffled(_generator(*source), x)


@kernel("StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg")
def _key_and_counter(seed: Array, *, dtypes: list[DType]) -> list[Any]:
    key, counter = _generator(seed)
    return [numpy.array([key], numpy.uint64), numpy.array([0, counter >> 64], numpy.uint64), _PHILOX][
        : len(dtypes)
    ]


@kernel("StatelessRandomGetAlg")
def _algorithm() -> int:
    return _PHILOX
