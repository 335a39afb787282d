"""Tensor lists. They are values: an op that changes one gives a new one."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy

from tfcall_opt.interpreter.state import elements
from tfcall_opt.interpreter.state.base import Site, runs
from tfcall_opt.interpreter.state.elements import demand_within, merged, shape_in
from tfcall_opt.interpreter.values import Array, boxed, demand, integer
from tfcall_opt.ir.types import Shape


class TensorList:
    def __init__(self, items: list[Any], element_shape: Shape | None, limit: int = -1) -> None:
        self.items = items
        self.element_shape = element_shape
        self.limit = limit

    def holding(self, items: list[Any]) -> TensorList:
        return TensorList(items, self.element_shape, self.limit)

    def shape_given(self, sizes: Array) -> Shape | None:
        return merged(self.element_shape, shape_in(sizes))

    def item(self, index: int, sizes: Array, dtype: numpy.dtype[Any]) -> Any:
        """An unset element is zeros. Where its shape is open, the other elements tell."""
        if (found := self.items[demand_within(index, len(self.items))]) is not None:
            return found
        shape = self.shape_given(sizes)
        is_open = shape is None or None in shape
        return elements.zeros(elements.shape_among(self.items, shape) if is_open else shape, dtype)

    def with_items(self, pairs: Iterable[tuple[int, Any]], *, may_grow: bool) -> TensorList:
        items = self.items.copy()
        for index, item in pairs:
            merged(self.element_shape, boxed(item).shape)
            items += [None] * (index + 1 - len(items)) * may_grow
            items[demand_within(index, len(items))] = item
        return self.holding(items)


def _unset(count: Array) -> list[Any]:
    demand(integer(count, "size") >= 0, "a list cannot have a negative size")
    return [None] * integer(count, "size")


@runs("EmptyTensorList")
def _empty(site: Site, sizes: Array, limit: Array) -> TensorList:
    return TensorList([], shape_in(sizes), integer(limit, "limit"))


@runs("TensorListReserve")
def _reserve(site: Site, sizes: Array, count: Array) -> TensorList:
    return TensorList(_unset(count), shape_in(sizes))


@runs("TensorListFromTensor")
def _from_tensor(site: Site, tensor: Array, sizes: Array) -> TensorList:
    merged(shape_in(sizes), tensor.shape[1:])
    return TensorList(elements.unstacked(tensor), shape_in(sizes))


@runs("TensorListSplit")
def _split(site: Site, tensor: Array, sizes: Array, lengths: Array) -> TensorList:
    return TensorList(elements.pieces(tensor, lengths), shape_in(sizes))


@runs("TensorListScatter", "TensorListScatterV2")
def _scatter(site: Site, tensor: Array, indices: Array, sizes: Array, *count: Array) -> TensorList:
    is_sized = bool(count) and integer(count[0], "size") != -1
    held = TensorList(_unset(*count) if is_sized else [], shape_in(sizes))
    return held.with_items(elements.rows_at(indices, tensor), may_grow=not is_sized)


@runs("TensorListScatterIntoExistingList")
def _scatter_into(site: Site, held: TensorList, tensor: Array, indices: Array) -> TensorList:
    return held.with_items(elements.rows_at(indices, tensor), may_grow=True)


@runs("TensorListSetItem")
def _set(site: Site, held: TensorList, index: Array, item: Any) -> TensorList:
    may_grow = site.attr("resize_if_index_out_of_bounds", False)
    return held.with_items([(integer(index, "index"), item)], may_grow=may_grow)


@runs("TensorListPushBack")
def _push(site: Site, held: TensorList, item: Any) -> TensorList:
    demand(held.limit < 0 or len(held.items) < held.limit, f"the list is full at {held.limit} elements")
    return held.with_items([(len(held.items), item)], may_grow=True)


@runs("TensorListPopBack")
def _pop(site: Site, held: TensorList, sizes: Array) -> list[Any]:
    demand(held.items, "the list is empty")
    last = held.items[-1]
    last = elements.zeros(held.shape_given(sizes), site.op.results[1].type.dtype) if last is None else last
    return [held.holding(held.items[:-1]), last]


@runs("TensorListResize")
def _resize(site: Site, held: TensorList, count: Array) -> TensorList:
    unset = _unset(count)
    return held.holding((held.items + unset)[: len(unset)])


@runs("TensorListConcatLists")
def _concatenate_lists(site: Site, first: TensorList, second: TensorList) -> TensorList:
    return first.holding(first.items + second.items)


@runs("TensorListLength")
def _length(site: Site, held: TensorList) -> Array:
    return numpy.array(len(held.items), numpy.int32)


@runs("TensorListElementShape")
def _element_shape(site: Site, held: TensorList) -> Array:
    shape = held.element_shape
    return numpy.array(-1 if shape is None else [-1 if n is None else n for n in shape], site.dtype)


@runs("TensorListGetItem")
def _get(site: Site, held: TensorList, index: Array, sizes: Array) -> Any:
    return held.item(integer(index, "index"), sizes, site.dtype)


@runs("TensorListGather")
def _gather(site: Site, held: TensorList, indices: Array, sizes: Array) -> Array:
    items = [held.items[demand_within(index, len(held.items))] for index in indices.reshape(-1).tolist()]
    return elements.stacked(items, held.shape_given(sizes), site.dtype)


@runs("TensorListStack")
def _stack(site: Site, held: TensorList, sizes: Array) -> Array:
    count = site.attr("num_elements", -1)
    demand(count in (-1, len(held.items)), f"the list has {len(held.items)} elements, not {count}")
    return elements.stacked(held.items, held.shape_given(sizes), site.dtype)


@runs("TensorListConcat", "TensorListConcatV2")
def _concatenate(site: Site, held: TensorList, *hints: Array) -> list[Array]:
    """An unset element is as long as the shape says, or else as its entry among the leading sizes."""
    stated = shape_in(hints[0]) if hints else site.attr("element_shape")
    lengths = hints[1].tolist() if hints else []
    written = [item for item in held.items if item is not None]
    shape = merged(held.element_shape, stated and (None, *stated[1:]))
    first, row_shape = (None, None) if shape is None else (shape[0], shape[1:])
    first = stated[0] if first is None and stated else first
    if first is None and len({item.shape[:1] for item in written}) == 1 and not lengths:
        first = written[0].shape[0] if written[0].ndim else None
    for item in written:
        row_shape = merged(row_shape, item.shape[1:])
    items = []
    for index, item in enumerate(held.items):
        length = lengths[index] if first is None and index < len(lengths) else first
        unset_shape = None if row_shape is None else (length, *row_shape)
        items.append(elements.zeros(unset_shape, site.dtype) if item is None else item)
    return elements.joined(items, row_shape, site.dtype)
