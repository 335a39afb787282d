"""Optionals and encoded ragged tensors, and the ordinary ops where they meet a variant or a handle."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy

from tfcall_opt.dialects.tf.kernels.base import zero
from tfcall_opt.interpreter.state.base import Site, runs
from tfcall_opt.interpreter.state.lists import TensorList
from tfcall_opt.interpreter.values import Array, boxed, demand, dtype_of, unboxed


class Optional:
    def __init__(self, components: Sequence[Any] | None) -> None:
        self.components = components


class Ragged:
    def __init__(self, splits: Sequence[Array], values: Array) -> None:
        self.splits = splits
        self.values = values

    def row(self, start: int, stop: int) -> Ragged:
        """The part between two of the outermost splits."""
        splits = []
        for level in self.splits[1:]:
            splits.append(level[start : stop + 1] - level[start])
            start, stop = level[start], level[stop]
        return Ragged(splits, self.values[start:stop])


@runs("OptionalFromValue")
def _optional(site: Site, *components: Any) -> Optional:
    return Optional(components)


@runs("OptionalNone")
def _none(site: Site) -> Optional:
    return Optional(None)


@runs("OptionalHasValue")
def _has_value(site: Site, optional: Optional) -> Array:
    return numpy.array(optional.components is not None)


@runs("OptionalGetValue")
def _value(site: Site, optional: Optional) -> list[Any]:
    demand(optional.components is not None, "the optional has no value")
    return [*(optional.components or ())]


@runs("RaggedTensorToVariant")
def _encode(site: Site, *parts: Array) -> Any:
    whole = Ragged(parts[:-1], parts[-1])
    if not site.attr("batched_input"):
        return whole
    if whole.splits:
        rows = [whole.row(start, stop) for start, stop in pairwise(whole.splits[0].tolist())]
    else:
        rows = [Ragged((), whole.values[index, ...]) for index in range(len(whole.values))]
    return numpy.array(rows, object)


@runs("RaggedTensorFromVariant")
def _decode(site: Site, encoded: Any) -> list[Array]:
    """Each dimension of the encoded tensor becomes a ragged one."""
    encoded, types = boxed(encoded), site.op.result_types
    rows: list[Ragged] = encoded.reshape(-1).tolist()
    depth = len(types) - 1 - encoded.ndim
    if not encoded.ndim:
        splits, values = rows[0].splits, rows[0].values
    elif len(types) == 1 and encoded.ndim == 1:
        splits, values = [], numpy.stack([row.values for row in rows])
    else:
        demand(all(len(row.splits) == depth for row in rows), "a part has another ragged rank")
        outer = [
            numpy.arange(numpy.prod(encoded.shape[: axis + 1]) + 1) * size
            for axis, size in enumerate(encoded.shape[1:])
        ]
        lengths = [[len(row.splits[0]) - 1 if depth else len(row.values) for row in rows]]
        lengths += [[n for row in rows for n in numpy.diff(row.splits[level])] for level in range(depth)]
        splits = [*outer, *[numpy.cumsum([0, *level]) for level in lengths]]
        values = numpy.concatenate([row.values for row in rows]) if rows else numpy.empty(0, types[-1].dtype)
    return [*[level.astype(types[0].dtype) for level in splits], values]


def _zeros_like(value: Any) -> Any:
    if isinstance(value, TensorList):
        return value.holding([*map(_zeros_like, value.items)])
    if isinstance(value, Optional):
        return Optional(value.components and [*map(_zeros_like, value.components)])
    return None if value is None else numpy.broadcast_to(zero(value.dtype), value.shape)


def _sum(first: Any, second: Any) -> Any:
    """An unset element counts as zeros."""
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, TensorList):
        demand(len(first.items) == len(second.items), "the lists differ in length")
        return first.holding([*map(_sum, first.items, second.items)])
    if isinstance(first, Optional):
        return Optional(first.components and [*map(_sum, first.components, second.components)])
    return numpy.asarray(first + second)


# These have kernels, which serve wherever the operands are plain tensors.
@runs("ZerosLike")
def _zeros(site: Site, value: Any) -> Any:
    return _zeros_like(value)


@runs("AddN")
def _add(site: Site, *values: Any) -> Any:
    return reduce(_sum, values)


@runs(
    *("Shape", "ShapeN", "Size", "Rank", "EnsureShape", "Reshape", "ExpandDims", "Squeeze", "Pack", "Unpack"),
    *("ConcatV2", "Slice", "StridedSlice", "GatherV2", "Select", "SelectV2", "ReverseV2", "Transpose"),
)
def _move(site: Site, *operands: Any) -> list[Any]:
    """To a kernel that only moves elements, a variant is like a string."""
    dtypes = [*map(dtype_of, site.op.result_types)]
    results = site.compute(site.op.name.removeprefix("tf."), *map(boxed, operands), dtypes=dtypes)
    return [*map(unboxed, results)]
