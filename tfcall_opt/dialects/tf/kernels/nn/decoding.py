"""Decoders for connectionist temporal classification: from scores at each step to sequences of labels."""

from __future__ import annotations

import heapq
import math
from itertools import groupby

import numpy

from tfcall_opt.dialects.tf.geometry import normalize_axis, require
from tfcall_opt.dialects.tf.kernels.base import Array, DType, kernel, require_within
from tfcall_opt.dialects.tf.kernels.nn.normalization import log_softmax
from tfcall_opt.dialects.tf.kernels.sparse.coordinates import sparse_rows

Labels = tuple[int, ...]


def _sequences(scores: Array, lengths: Array) -> list[Array]:
    require(scores.ndim == 3 and len(scores) and lengths.shape == scores.shape[1:2])
    require_within(lengths, len(scores) + 1)
    return [scores[:length, at] for at, length in enumerate(lengths.tolist())]


def _merged(labels: Labels) -> Labels:
    return tuple([label for label, _ in groupby(labels)])


@kernel("CTCGreedyDecoder")
def _decode_greedily(scores: Array, lengths: Array, *, merge_repeated: bool, blank_index: int) -> list[Array]:
    sequences, blank = _sequences(scores, lengths), normalize_axis(blank_index, scores.shape[2])
    paths = [tuple(steps.argmax(1).tolist()) for steps in sequences]
    rows = [
        [label for label in (_merged(path) if merge_repeated else path) if label != blank] for path in paths
    ]
    return [
        *sparse_rows(rows, numpy.int64),
        numpy.array([-steps.max(1).sum() for steps in sequences]).reshape(-1, 1),
    ]


def _best_prefixes(steps: Array, width: int) -> list[tuple[Labels, float]]:
    """With their log probabilities. The last class is the blank."""
    # For each prefix, the log probabilities of the paths that end in a blank, and in its last label.
    beam: dict[Labels, tuple[float, float]] = {(): (0, -math.inf)}
    for step in log_softmax(steps.astype(numpy.float64)):
        prefixes, (blank, label) = [*beam], numpy.array([*beam.values()]).T
        whole, positions = numpy.logaddexp(blank, label), {prefix: at for at, prefix in enumerate(beam)}
        longer = whole[:, None] + step[:-1]
        for at, prefix in enumerate(prefixes):
            if prefix:
                longer[at, prefix[-1]] = blank[at] + step[prefix[-1]]
                label[at] += step[prefix[-1]]
        for at, prefix in enumerate(prefixes):
            if prefix and prefix[:-1] in positions:
                origin = positions[prefix[:-1]], prefix[-1]
                label[at], longer[origin] = numpy.logaddexp(label[at], longer[origin]), -math.inf
        found = dict(zip(prefixes, zip(whole + step[-1], label, strict=True), strict=True))
        for row, last in zip(
            *numpy.unravel_index(numpy.argsort(-longer, None)[:width], longer.shape), strict=True
        ):
            if longer[row, last] > -math.inf:
                found[*prefixes[row], int(last)] = -math.inf, longer[row, last]
        beam = dict(heapq.nlargest(width, found.items(), key=lambda item: numpy.logaddexp(*item[1])))
    return [(prefix, numpy.logaddexp(*ends)) for prefix, ends in beam.items()]


@kernel("CTCBeamSearchDecoder")
def _decode_by_beam(
    scores: Array, lengths: Array, *, dtypes: list[DType], beam_width: int, merge_repeated: bool
) -> list[Array]:
    count = len(dtypes) // 3
    beams = [_best_prefixes(steps, beam_width)[:count] for steps in _sequences(scores, lengths)]
    require(all(len(beam) == count for beam in beams), "finds fewer than {} paths", count)
    paths = [
        sparse_rows(
            [_merged(beam[rank][0]) if merge_repeated else beam[rank][0] for beam in beams], numpy.int64
        )
        for rank in range(count)
    ]
    chances = numpy.array([[chance for _, chance in beam] for beam in beams]).reshape(-1, count)
    return [*[part for parts in zip(*paths, strict=True) for part in parts], chances]
