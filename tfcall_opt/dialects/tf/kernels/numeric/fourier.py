"""Fourier transforms of the last axes."""

from __future__ import annotations

import re
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import Array, kernel, sizes, vector

_RANKS = "", "2D", "3D", "ND"


@kernel(*[f"{form}FFT{rank}" for form in ("", "I", "R", "IR") for rank in _RANKS])
def _fourier(x: Array, lengths: Array | None = None, named: Array | None = None, *, name: str) -> Any:
    """Input beyond the lengths is cut off. Padding it is the work of `tf.signal`, not of the op."""
    form, rank = re.split("FFT", name)
    axes = [*range(-1 - _RANKS.index(rank), 0)] if named is None else vector(named)
    wanted = [x.shape[axis] for axis in axes] if lengths is None else [*sizes(lengths)]
    halved = [*wanted[:-1], wanted[-1] and wanted[-1] // 2 + 1]
    taken, given = halved if form == "IR" else wanted, halved if form == "R" else wanted
    require(all(not x.shape[axis] or x.shape[axis] >= size for axis, size in zip(axes, taken, strict=True)))
    if not x.size or 0 in wanted:
        shape = [*x.shape]
        for axis, size in zip(axes, given, strict=True):
            shape[axis] = size
        return numpy.zeros(shape)
    # NumPy 1 computes in float64 only, and answers should not depend on its version.
    exact = x.astype(numpy.promote_types(x.dtype, numpy.float64))
    return getattr(numpy.fft, f"{form.lower()}fftn")(exact, wanted, axes)
