"""Kernels that combine the rows of each segment, or count what falls in each bin."""

from __future__ import annotations

import math
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import (
    INTEGER,
    Array,
    DType,
    kernel,
    limits_of,
    require_within,
    scalar,
)

_COMBINERS: dict[str, numpy.ufunc] = {
    "Max": numpy.maximum,
    "Min": numpy.minimum,
    "Prod": numpy.multiply,
    "Sum": numpy.add,
}


def _start(how: str, dtype: DType) -> Any:
    """An empty segment of a maximum holds the lowest finite number."""
    return (
        _COMBINERS[how].identity
        if how in ("Sum", "Prod")
        else getattr(limits_of(dtype), "min" if how == "Max" else "max")
    )


@kernel(*[f"UnsortedSegment{how}" for how in _COMBINERS])
def _unsorted(x: Array, ids: Array, count: Array, *, name: str, dtype: DType) -> Array:
    """A negative id drops its row."""
    how, is_kept = name.removeprefix("UnsortedSegment"), ids >= 0
    require(x.shape[: ids.ndim] == ids.shape)
    require_within(ids[is_kept], scalar(count))
    result = numpy.full((scalar(count), *x.shape[ids.ndim :]), _start(how, dtype), dtype)
    _COMBINERS[how].at(result, ids[is_kept], x[is_kept].astype(dtype, copy=False))
    return result


def _by_sorted_ids(how: str, x: Array, ids: Array, count: Array | None, empty: Any) -> Array:
    require(ids.ndim == 1 and x.shape[:1] == ids.shape)
    require((ids[:-1] <= ids[1:]).all(), "needs segment ids in ascending order")
    length = int(ids.max(initial=-1)) + 1 if count is None else scalar(count)
    require_within(ids, length)
    result = numpy.full((length, *x.shape[1:]), empty, x.dtype)
    present, starts, counts = numpy.unique(ids, return_index=True, return_counts=True)
    rows = _COMBINERS.get(how, numpy.add).reduceat(x, starts, 0, x.dtype)
    if how not in _COMBINERS:
        divisors = (
            (counts if how == "Mean" else numpy.sqrt(counts)).astype(x.dtype).reshape(-1, *[1] * (x.ndim - 1))
        )
        rows = (rows - numpy.fmod(rows, divisors)) // divisors if x.dtype.kind in INTEGER else rows / divisors
    result[present] = rows
    return result


@kernel("SegmentMean", *[f"Segment{how}{version}" for how in _COMBINERS for version in ("", "V2")])
def _sorted(x: Array, ids: Array, count: Array | None = None, *, name: str, dtype: DType) -> Array:
    how = name.removeprefix("Segment").removesuffix("V2")
    return _by_sorted_ids(how, x, ids, count, int(how == "Prod") if count is None else _start(how, dtype))


@kernel(
    *[f"SparseSegment{how}{form}" for how in ("Sum", "Mean", "SqrtN") for form in ("", "WithNumSegments")]
)
def _of_picked_rows(x: Array, indices: Array, ids: Array, count: Array | None = None, *, name: str) -> Array:
    require_within(indices, len(x))
    how = name.removeprefix("SparseSegment").removesuffix("WithNumSegments")
    return _by_sorted_ids(how, x[indices], ids, count, 0)


def bin_counts(
    rows: Array, height: int, values: Array, size: Array, weights: Array, is_binary: bool
) -> Array:
    """In `height` rows. A value past the last bin is dropped. Without weights, each counts as one."""
    require((values >= 0).all(), "cannot count negative values")
    require(weights.shape == values.shape or not weights.size)
    result, is_kept = numpy.zeros((height, scalar(size)), weights.dtype), values < scalar(size)
    places = numpy.broadcast_to(rows, values.shape)[is_kept], values[is_kept]
    if is_binary:
        result[places] = 1
    else:
        numpy.add.at(result, places, weights[is_kept] if weights.size else 1)
    return result


@kernel("Bincount", "DenseBincount")
def _bin_count(values: Array, size: Array, weights: Array, *, name: str, binary_output: bool = False) -> Any:
    if name == "Bincount" or values.ndim < 2:
        return bin_counts(numpy.array(0), 1, values, size, weights, binary_output)[0]
    require(values.ndim == 2)
    return bin_counts(numpy.arange(len(values))[:, None], len(values), values, size, weights, binary_output)


@kernel("HistogramFixedWidth")
def _histogram(values: Array, span: Array, bins: Array) -> Array:
    (low, high), count = span.tolist(), scalar(bins)
    require(low < high and count > 0 and math.isfinite(high - low) and not numpy.isnan(values).any())
    distances = (numpy.maximum(values, span[0]) - span[0]).astype(numpy.float64).ravel()
    places = numpy.minimum(distances / (high / count - low / count), count - 1)
    return numpy.bincount(places.astype(numpy.intp), minlength=count)
