"""From a JPEG file's coefficients to pixels. The standard leaves the rounding open; this gives libjpeg's."""

from __future__ import annotations

from typing import Any

import numpy

from tfcall_opt.dialects.tf.kernels.base import Array

# For each place in a block, its position along the zigzag.
_ZIGZAG = numpy.argsort(
    sorted(range(64), key=lambda at: (diagonal := at // 8 + at % 8, at if diagonal % 2 else -at))
).reshape(8, 8)
# The first four samples of each cosine, times 2**13, as they come out of Loeffler's factorization.
_HALF_COSINES = numpy.array(
    [
        [8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260],
        [8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436],
        [8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633],
        [8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363],
    ]
)
_COSINES = numpy.concatenate([_HALF_COSINES, _HALF_COSINES[::-1] * (-1) ** numpy.arange(8)])
# The factors that the fast transform leaves out.
_GAINS = numpy.append(1, numpy.cos(numpy.arange(1, 8) * numpy.pi / 16) * 2**0.5)


def _rounded(x: Array, bits: int) -> Any:
    return (x + (1 << bits - 1)) >> bits


def _times(x: Array, factor: float) -> Any:
    return x * round(factor * 256) >> 8


def _fast_transform(x: Array) -> Array:
    """That of Arai, Agui and Nakajima, along the last axis but one. The result is transposed."""
    c = numpy.moveaxis(x, -2, 0)
    outer = c[2] + c[6]
    inner = _times(c[2] - c[6], 2**0.5) - outer
    even = numpy.stack(
        [c[0] + c[4] + outer, c[0] - c[4] + inner, c[0] - c[4] - inner, c[0] + c[4] - outer], -1
    )
    ends, middle = c[1] - c[7], c[5] - c[3]
    shared = _times(ends + middle, 1.847759)
    first = c[1] + c[3] + c[5] + c[7]
    second = _times(middle, -2.613126) + shared - first
    third = _times(c[1] + c[7] - c[3] - c[5], 2**0.5) - second
    odd = numpy.stack([first, second, third, shared - _times(ends, 1.082392) - third], -1)
    return numpy.concatenate([even + odd, (even - odd)[..., ::-1]], -1)


def plane_of(blocks: Array, steps: Array, is_accurate: bool) -> Any:
    """Of rows of blocks, and the step with which each coefficient was quantized."""
    x, table = blocks[..., _ZIGZAG].astype(numpy.int32), steps[_ZIGZAG].astype(numpy.int32)
    if is_accurate:
        x = _rounded(_rounded(_COSINES @ (x * table), 11) @ _COSINES.T, 18)
    else:
        gains = numpy.rint(numpy.outer(_GAINS, _GAINS) * 2**14).astype(numpy.int32)
        x = _fast_transform(_fast_transform(x * _rounded(table * gains, 12))) >> 5
    return (x + 128).clip(0, 255).swapaxes(1, 2).reshape(8 * len(blocks), -1)


def _doubled(plane: Array, biases: tuple[int, int] = (0, 0)) -> Array:
    """Each new row is three parts of the nearest old one, and one of the next."""
    edged = numpy.concatenate([plane[:1], plane, plane[-1:]])
    halves = 3 * plane + edged[:-2] + biases[0], 3 * plane + edged[2:] + biases[1]
    return numpy.stack(halves, 1).reshape(-1, plane.shape[1])


def upsampled(plane: Array, factors: tuple[int, int], is_smooth: bool) -> Any:
    if is_smooth and factors == (2, 1):
        return _doubled(plane, (1, 2)) >> 2
    if is_smooth and factors == (1, 2) and plane.shape[1] > 2:
        return _doubled(plane.T, (1, 2)).T >> 2
    if is_smooth and factors == (2, 2) and plane.shape[1] > 2:
        return _doubled(_doubled(plane).T, (8, 7)).T >> 4
    return plane.repeat(factors[0], 0).repeat(factors[1], 1)


def to_rgb(luma: Array, blue: Array, red: Array) -> list[Array]:
    shares = (0, 1.402), (-0.34414, -0.71414), (1.772, 0)
    offsets = [(blue - 128) * round(b * 2**16) + (red - 128) * round(r * 2**16) for b, r in shares]
    return [(luma + _rounded(offset, 16)).clip(0, 255) for offset in offsets]
