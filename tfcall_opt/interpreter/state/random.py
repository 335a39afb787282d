"""Random ops with a generator of their own. Each draws as its stateless twin does."""

from __future__ import annotations

from typing import Any

import numpy

from tfcall_opt.interpreter.state.base import Site, runs
from tfcall_opt.interpreter.state.variables import BLOCKS_FOR_A_NUMBER
from tfcall_opt.interpreter.values import Array, demand, integer

_TWINS = {
    "RandomUniform": "StatelessRandomUniformV2",
    "RandomStandardNormal": "StatelessRandomNormalV2",
    "TruncatedNormal": "StatelessTruncatedNormalV2",
    "RandomUniformInt": "StatelessRandomUniformIntV2",
}
_OTHERS = ("Multinomial", "RandomShuffle", "RandomGamma", "RandomPoissonV2")
RANDOM_OPS = frozenset([f"tf.{name}" for name in (*_TWINS, *_OTHERS)])
_PHILOX = numpy.array(1, numpy.int32)
_WORD = 1 << 64


def _reserve(site: Site, count: int) -> list[int]:
    """Three words: the key, and the counter from which the node may draw `count` numbers."""
    draws, seeds = site.state.draws, [site.attr("seed", 0), site.attr("seed2", 0)]
    used = site.own(lambda: [0])
    first, used[0] = used[0], used[0] + count * BLOCKS_FOR_A_NUMBER
    if any(seeds):
        draws.seeded += 1
    else:
        draws.unseeded += 1
        seeds = [draws.seed, 0 if draws.are_alike else draws.unseeded]
    return [word % _WORD for word in (seeds[0], first, seeds[1])]


def _generator(site: Site) -> numpy.random.Generator:
    return numpy.random.default_rng(_reserve(site, 1))


@runs(*_TWINS)
def _draw(site: Site, shape: Array, *limits: Array) -> list[Array]:
    words = numpy.array(_reserve(site, int(shape.prod())), numpy.uint64)
    twin = _TWINS[site.op.name.removeprefix("tf.")]
    return site.compute(twin, shape, words[:1], words[1:], _PHILOX, *limits, dtypes=[site.dtype])


@runs("Multinomial")
def _choose(site: Site, logits: Array, count: Array) -> Any:
    demand(logits.ndim == 2 and logits.shape[1], "its logits must be a matrix with at least one class")
    noise = _generator(site).gumbel(size=(len(logits), integer(count, "count"), logits.shape[1]))
    scores = numpy.where(numpy.isfinite(logits), logits, -numpy.inf).astype(float)
    return (scores[:, None] + noise).argmax(-1).astype(site.dtype)


@runs("RandomShuffle")
def _shuffle(site: Site, value: Array) -> Array:
    return value[_generator(site).permutation(len(value))] if value.ndim else value


@runs("RandomGamma", "RandomPoissonV2")
def _draw_for_each(site: Site, shape: Array, parameters: Array) -> Array:
    generator, sizes = _generator(site), (*shape.tolist(), *parameters.shape)
    draw = generator.standard_gamma if site.op.name == "tf.RandomGamma" else generator.poisson
    return numpy.asarray(draw(parameters.astype(float), sizes)).astype(site.dtype)
