"""Kernels that take the last axis of a tensor for a set or a sequence."""

from __future__ import annotations

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import Sizes, require
from tfcall_opt.dialects.tf.kernels.base import Array, DType, int64s, kernel, sizes
from tfcall_opt.dialects.tf.kernels.sparse.coordinates import checked_shape, require_ordered, sparse_rows

Groups = dict[Sizes, list[Any]]
_OPERATIONS: dict[str, Callable[[set[Any], set[Any]], set[Any]]] = {
    "a-b": operator.sub,
    "b-a": lambda a, b: b - a,
    "intersection": operator.and_,
    "union": operator.or_,
}


def groups_of(indices: Array, values: Array) -> Groups:
    """The values by all their indices but the last."""
    groups: Groups = defaultdict(list)
    for index, value in zip(indices[:, :-1].tolist(), values.tolist(), strict=True):
        groups[*index].append(value)
    return groups


def _sets(parts: Sequence[Array], validates: bool) -> tuple[Groups, Sizes]:
    """Of a dense tensor or the three parts of a sparse one; with the shape before the last axis."""
    shape = parts[0].shape if len(parts) == 1 else checked_shape(*parts)
    require(len(shape) >= 2, "needs a rank of at least 2")
    if len(parts) == 1:
        return groups_of(numpy.argwhere(numpy.ones(shape, bool)), parts[0].ravel()), shape[:-1]
    if validates:
        require_ordered(parts[0])
    return groups_of(*parts[:2]), shape[:-1]


@kernel("DenseToDenseSetOperation", "DenseToSparseSetOperation", "SparseToSparseSetOperation")
def _combine(
    *operands: Array, dtypes: list[DType], set_operation: str, validate_indices: bool
) -> list[Array]:
    cut = 3 if len(operands) == 6 else 1
    (first, shape), (second, other) = (
        _sets(parts, validate_indices) for parts in (operands[:cut], operands[cut:])
    )
    require(shape == other and set_operation.lower() in _OPERATIONS)
    keys, combine = sorted({*first, *second}), _OPERATIONS[set_operation.lower()]
    places, values, (_, width) = sparse_rows(
        [sorted(combine({*first[key]}, {*second[key]})) for key in keys], dtypes[1]
    )
    outer = int64s(keys).reshape(-1, len(shape))[places[:, 0]]
    return [numpy.column_stack([outer, places[:, 1]]), values, int64s([*shape, width])]


@kernel("SetSize")
def _set_size(*parts: Array, validate_indices: bool) -> Array:
    groups, shape = _sets(parts, validate_indices)
    result = numpy.zeros(shape, numpy.int32)
    for key, items in groups.items():
        result[key] = len({*items})
    return result


def _levenshtein(first: Sequence[Any], second: Sequence[Any]) -> int:
    costs: list[int] = [*range(len(second) + 1)]
    for row, item in enumerate(first, 1):
        above, costs = costs, [row]
        for column, other in enumerate(second):
            costs.append(min(costs[-1] + 1, above[column + 1] + 1, above[column] + (item != other)))
    return costs[-1]


@kernel("EditDistance")
def _edit_distance(*operands: Array, normalize: bool) -> Array:
    shapes = sizes(operands[2]), sizes(operands[5])
    require(len(shapes[0]) == len(shapes[1]) >= 2)
    guesses, truths = groups_of(*operands[:2]), groups_of(*operands[3:5])
    result = numpy.zeros([*map(max, *shapes)][:-1], numpy.float32)
    for key in {*guesses, *truths}:
        distance, length = _levenshtein(guesses[key], truths[key]), len(truths[key])
        result[key] = distance if not normalize else distance / length if length else math.inf
    return result
