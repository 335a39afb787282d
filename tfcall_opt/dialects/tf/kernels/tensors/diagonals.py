"""Kernels on the bands and diagonals of matrices."""

from __future__ import annotations

from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import Sizes, require
from tfcall_opt.dialects.tf.kernels.base import Array, kernel, scalar, splat, zero


@kernel("MatrixBandPart", moves=True)
def _band_part(x: Array, lower: Array, upper: Array) -> Array:
    below, above = scalar(lower), scalar(upper)
    require(x.ndim >= 2 and below <= x.shape[-2] and above <= x.shape[-1])
    if not x.size:
        return x
    distance = numpy.arange(x.shape[-1]) - numpy.arange(x.shape[-2])[:, None]
    is_kept = ((below < 0) | (-distance <= below)) & ((above < 0) | (distance <= above))
    return numpy.where(is_kept, x, zero(x.dtype))


def _offsets(named: Array | None) -> tuple[int, int]:
    """The lowest and the highest diagonal. Those above the main one are positive."""
    given = [0] if named is None else named.ravel().tolist()
    require(len(given) in (1, 2) and given[0] <= given[-1] and (named is None or named.ndim <= 1))
    return given[0], given[-1]


def _require_inside(shape: Sizes, named: Array | None) -> None:
    require(all(-shape[-2] < offset < shape[-1] or not offset for offset in _offsets(named)))


def _packing(shape: Sizes, named: Array | None, align: str) -> tuple[Sizes, Any, Any]:
    """The shape of the packed diagonals, highest first; and their elements' indices there and in `shape`."""
    (low, high), (rows, columns) = _offsets(named), shape[-2:]
    longest = min(rows + min(high, 0), columns - max(low, 0))
    packed = (*shape[:-2], *[high - low + 1] * (low < high), longest)
    offsets = numpy.arange(high, low - 1, -1)[:, None]
    lengths = numpy.minimum(rows + numpy.minimum(offsets, 0), columns - numpy.maximum(offsets, 0))
    upper, lower = (side == "RIGHT" for side in align.split("_"))
    steps = numpy.arange(longest if 0 not in shape else 0) - (longest - lengths) * numpy.where(
        offsets >= 0, upper, lower
    )
    line, place = numpy.nonzero((steps >= 0) & (steps < lengths))
    step, offset = steps[line, place], offsets[line, 0]
    there = (..., line, place) if low < high else (..., place)
    return packed, there, (..., step - numpy.minimum(offset, 0), step + numpy.maximum(offset, 0))


def _placed(x: Array, diagonals: Array, named: Array | None, align: str) -> Array:
    shape, there, here = _packing(x.shape, named, align)
    require(diagonals.shape == shape)
    result = x.copy()
    result[here] = diagonals[there]
    return result


@kernel("MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3", moves=True)
def _set_diagonals(
    x: Array, diagonals: Array, named: Array | None = None, *, align: str = "LEFT_LEFT"
) -> Array:
    _require_inside(x.shape, named)
    return _placed(x, diagonals, named, align)


@kernel("MatrixDiag", "MatrixDiagV2", "MatrixDiagV3", moves=True)
def _from_diagonals(diagonals: Array, *options: Array, align: str = "LEFT_LEFT") -> Array:
    named, background = (options[0], options[3]) if options else (None, zero(diagonals.dtype))
    (low, high), wanted = _offsets(named), [*map(scalar, options[1:3])] or [-1, -1]
    least = [diagonals.shape[-1] - min(high, 0), diagonals.shape[-1] + max(low, 0)]
    if wanted == [-1, -1]:
        wanted = [max(least)] * 2
    matrix = [smallest if size == -1 else size for size, smallest in zip(wanted, least, strict=True)]
    require(background.ndim == 0)
    blank = splat(background, (*diagonals.shape[: -1 - (low < high)], *matrix))
    return _placed(blank, diagonals, named, align)


@kernel("MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3", moves=True)
def _diagonals(
    x: Array, named: Array | None = None, filler: Array | None = None, *, align: str = "LEFT_LEFT"
) -> Array:
    require(filler is None or filler.ndim == 0)
    if filler is None or _offsets(named) == (0, 0):
        return x.diagonal(0, -2, -1)
    _require_inside(x.shape, named)
    shape, there, here = _packing(x.shape, named, align)
    result = splat(filler, shape).copy()
    result[there] = x[here]
    return result


@kernel("Diag", moves=True)
def _diagonal_tensor(x: Array) -> Array:
    require(x.ndim >= 1)
    return _from_diagonals(x.ravel()).reshape(x.shape * 2)


@kernel("DiagPart", moves=True)
def _tensor_diagonal(x: Array) -> Array:
    half = x.shape[: x.ndim // 2]
    require(half and x.shape == half * 2)
    return x.reshape([numpy.prod(half)] * 2).diagonal().reshape(half)
