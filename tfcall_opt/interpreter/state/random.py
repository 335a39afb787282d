"""Random ops with a generator of their own. With a seed, most give TensorFlow's numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy

from tfcall_opt.dialects.tf.kernels.random import philox
from tfcall_opt.dialects.tf.kernels.random.crops import random_crop
from tfcall_opt.dialects.tf.kernels.random.philox import WORDS_PER_ELEMENT, Philox
from tfcall_opt.interpreter.state.base import Site, runs
from tfcall_opt.interpreter.values import Array, demand, integer

_FLOATS = {
    "RandomUniform": philox.uniform,
    "RandomStandardNormal": philox.normal,
    "TruncatedNormal": philox.truncated_normal,
}
_CROPS = ("SampleDistortedBoundingBox", "SampleDistortedBoundingBoxV2")
_OTHERS = ("RandomUniformInt", "Multinomial", "RandomShuffle", "RandomGamma", "RandomPoissonV2")
RANDOM_OPS = frozenset([f"tf.{name}" for name in (*_FLOATS, *_CROPS, *_OTHERS)])
_WORD = 1 << 64


def _generator(site: Site, blocks: int) -> Philox:
    """The node's next run begins so many blocks later."""
    draws, seeds = site.state.draws, [site.attr("seed", 0), site.attr("seed2", 0)]
    used = site.own(lambda: [0])
    first, used[0] = used[0], used[0] + blocks
    if any(seeds):
        draws.seeded += 1
    else:
        draws.unseeded += 1
        seeds = [draws.seed, 0 if draws.are_alike else draws.unseeded]
    return Philox(seeds[0] % _WORD, seeds[1] % _WORD * _WORD + first)


def _sizes(shape: Array) -> list[int]:
    demand(shape.ndim == 1 and (shape >= 0).all(), f"{shape.tolist()} is no shape")
    return [*shape.tolist()]


@runs(*_FLOATS)
def _floats(site: Site, shape: Array) -> Any:
    sizes, draw = _sizes(shape), _FLOATS[site.op.name.removeprefix("tf.")]
    return draw(_generator(site, math.prod(sizes) * WORDS_PER_ELEMENT), sizes, site.dtype)


@runs("RandomUniformInt")
def _integers(site: Site, shape: Array, low: Array, high: Array) -> Array:
    sizes = _sizes(shape)
    generator = _generator(site, math.prod(sizes) * WORDS_PER_ELEMENT)
    return numpy.asarray(philox.uniform_integers(generator, sizes, low, high))


@runs("Multinomial")
def _classes(site: Site, logits: Array, count: Array) -> Array:
    samples = integer(count, "count")
    reserved = math.ceil(samples / 4) * 4 * (2 if logits.itemsize == 8 else 1)
    generator = _generator(site, len(logits) * reserved * WORDS_PER_ELEMENT)
    return philox.categorical(generator, logits, samples).astype(site.dtype)


@runs("RandomShuffle")
def _shuffle(site: Site, value: Array) -> Array:
    return (
        philox.shuffled(_generator(site, math.ceil((len(value) - 1) / 4)), value) if value.size > 1 else value
    )


@runs("RandomGamma", "RandomPoissonV2")
def _for_each_parameter(site: Site, shape: Array, parameters: Array) -> Array:
    generator = numpy.random.default_rng([*_generator(site, 1)])
    draw = generator.standard_gamma if site.op.name == "tf.RandomGamma" else generator.poisson
    return numpy.asarray(draw(parameters.astype(float), (*_sizes(shape), *parameters.shape))).astype(
        site.dtype
    )


@runs(*_CROPS)
def _crop(site: Site, size: Array, boxes: Array, *given: Array) -> list[Array]:
    names = "aspect_ratio_range", "area_range", "max_attempts", "use_image_if_no_bounding_boxes"
    coverage = given[0].item() if given else site.attr("min_object_covered")
    generator = _generator(site, site.attr("max_attempts"))
    start, sizes, box = random_crop(generator, size, boxes, coverage, *map(site.attr, names))
    return [start.astype(site.dtype), sizes.astype(site.dtype), box]
