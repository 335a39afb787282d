"""The parts of sparse and ragged tensors: checking, sorting and making them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import Sizes, require
from tfcall_opt.dialects.tf.kernels.base import Array, int64s, require_within, sizes


def checked_shape(indices: Array, values: Array, shape: Array) -> Sizes:
    """The dense shape, which the indices must be within."""
    require(values.ndim == 1 and indices.shape == (len(values), len(sizes(shape))))
    require_within(indices, sizes(shape))
    return sizes(shape)


def row_major_order(indices: Array) -> Array:
    return numpy.lexsort(indices.T[::-1]) if indices.size else numpy.arange(len(indices))


def distinct_rows(indices: Array) -> tuple[Array, Array]:
    """In order; and for each given row, which of those it is."""
    order = row_major_order(indices)
    rows, is_new, places = indices[order], numpy.ones(len(order), bool), numpy.empty_like(order)
    is_new[1:] = (rows[1:] != rows[:-1]).any(1)
    places[order] = is_new.cumsum() - 1
    return rows[is_new], places


def require_ordered(indices: Array) -> None:
    is_ordered = (distinct_rows(indices)[1] == numpy.arange(len(indices))).all()
    require(is_ordered, "needs indices that are in order and do not repeat")


def require_splits(splits: Array, count: int) -> None:
    is_valid = splits.ndim == 1 and splits.size and splits[0] == 0 and splits[-1] == count
    require(is_valid and (splits[:-1] <= splits[1:]).all(), "needs row splits that rise from 0 to {}", count)


def splits_of(lengths: Any) -> Array:
    return numpy.append(0, int64s(lengths).cumsum())


def places_in_rows(splits: Array) -> tuple[Array, Array]:
    """For each value, its row and its column."""
    rows = numpy.repeat(numpy.arange(len(splits) - 1), numpy.diff(splits))
    return rows, numpy.arange(len(rows)) - splits[rows]


def sparse_rows(rows: Sequence[Sequence[Any]], dtype: Any = object) -> list[Array]:
    """The indices, values and shape of a sparse matrix that has these rows, each pushed to the left."""
    lengths, values = [*map(len, rows)], numpy.array([item for row in rows for item in row], dtype)
    return [
        numpy.stack(places_in_rows(splits_of(lengths)), 1),
        values,
        int64s([len(rows), max(lengths, default=0)]),
    ]
