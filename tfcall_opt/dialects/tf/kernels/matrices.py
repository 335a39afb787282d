"""Kernels on the last axes of a tensor: bands, diagonals, inverses and Fourier transforms."""

from __future__ import annotations

from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import (
    COMPLEX,
    FLOAT,
    INEXACT,
    Array,
    Call,
    Floats,
    kernel,
    scalar,
    splat,
    vector,
    zero,
)
from tfcall_opt.dialects.tf.kernels.reductions import magnitude, require_stable_sum

# An inverse magnifies each rounding by the matrix's condition number.
_MAX_CONDITION = 100
_MAX_INVERTED_ELEMENTS = 1 << 18


@kernel("MatrixBandPart")
def _band_part(call: Call, x: Array, lower: Array, upper: Array) -> Array:
    below, above = scalar(lower), scalar(upper)
    require(x.ndim >= 2 and below <= x.shape[-2] and above <= x.shape[-1])
    call.reserve(x.shape)
    if not x.size:
        return x
    distance = numpy.arange(x.shape[-1]) - numpy.arange(x.shape[-2])[:, None]
    is_kept = ((below < 0) | (-distance <= below)) & ((above < 0) | (distance <= above))
    return numpy.where(is_kept, x, zero(x.dtype))


@kernel("MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3")
def _set_diagonal(call: Call, x: Array, diagonal: Array, offset: Array | None = None) -> Array:
    """Here and below, the main diagonal only."""
    require(x.ndim >= 2 and diagonal.shape == (*x.shape[:-2], min(x.shape[-2:])))
    require(offset is None or offset.item() == 0)
    call.reserve(x.shape)
    result, places = x.copy(), numpy.arange(diagonal.shape[-1] if x.size else 0)
    result[..., places, places] = diagonal[..., places]
    return result


@kernel("Diag", "MatrixDiag", "MatrixDiagV2", "MatrixDiagV3")
def _diagonal_matrix(call: Call, diagonal: Array, *options: Array) -> Any:
    require(diagonal.ndim == 1 if call.name == "Diag" else diagonal.ndim >= 1)
    length, background, offset = diagonal.shape[-1], zero(diagonal.dtype), None
    if options:
        offset, rows, columns, background = options
        require({scalar(rows), scalar(columns)} <= {-1, length} and not background.ndim)
    return _set_diagonal(call, splat(background, (*diagonal.shape, length)), diagonal, offset)


@kernel("MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3", keeps_splats=True)
def _diagonal(call: Call, x: Array, *options: Array) -> Array:
    require(not options or (options[0].item() == 0 and not options[1].ndim))
    return x.diagonal(0, -2, -1)


@kernel("MatrixInverse", floats=Floats.FINITE, kinds=FLOAT)
def _inverse(call: Call, x: Array) -> Any:
    require(x.ndim >= 2 and 0 < x.size <= _MAX_INVERTED_ELEMENTS and call.dtype.itemsize >= 4)
    exact = (x.swapaxes(-1, -2) if call.attr("adjoint") else x).astype(numpy.float64)
    require(numpy.all(numpy.linalg.cond(exact) <= _MAX_CONDITION))
    require_stable_sum(call, x.shape[-1], max(magnitude(x), 1) * magnitude(x))
    return numpy.linalg.inv(exact)


@kernel("FFT", "FFT2D", "IFFT", "IFFT2D", floats=Floats.FINITE, kinds=COMPLEX)
def _fourier(call: Call, x: Array) -> Array:
    axes = (-2, -1) if call.name.endswith("2D") else (-1,)
    require(x.size and call.reserve(x.shape))
    require_stable_sum(call, x.size, magnitude(x))
    transform = numpy.fft.ifftn if call.name.startswith("I") else numpy.fft.fftn
    return transform(x.astype(numpy.complex128), axes=axes)


@kernel("RFFT", floats=Floats.FINITE, kinds=INEXACT)
def _real_fourier(call: Call, x: Array, lengths: Array) -> Array:
    [length] = vector(lengths)
    require(x.ndim and x.size and 0 < length <= x.shape[-1] and call.dtype.itemsize == 2 * x.itemsize)
    call.reserve((*x.shape[:-1], length // 2 + 1))
    require_stable_sum(call, length, magnitude(x))
    return numpy.fft.rfft(x.astype(numpy.float64), length)
