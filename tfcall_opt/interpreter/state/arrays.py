"""The tensor arrays and stacks of TensorFlow 1. They are resources, and end with their run."""

from __future__ import annotations

from typing import Any

import numpy

from tfcall_opt.interpreter.state import elements
from tfcall_opt.interpreter.state.base import Site, runs
from tfcall_opt.interpreter.state.elements import demand_within, merged
from tfcall_opt.interpreter.values import Array, boxed, demand, dtype_of, integer
from tfcall_opt.ir.types import Shape, Type

_CLEARED = object()


class TensorArray:
    def __init__(self, site: Site, size: int) -> None:
        demand(size >= 0, "an array cannot have a negative size")
        self.items: list[Any] = [None] * size
        self.dtype = dtype_of(site.op.attr("dtype", Type))
        self.element_shape: Shape | None = site.attr("element_shape")
        self.may_grow = site.attr("dynamic_size", False)
        self.is_read_once = site.attr("clear_after_read", True)
        self.has_one_shape = site.attr("identical_element_shapes", False)

    def write(self, index: int, item: Any) -> None:
        self.items += [None] * (index + 1 - len(self.items)) * self.may_grow
        demand(
            self.items[demand_within(index, len(self.items))] is None, f"element {index} was written before"
        )
        shape = merged(self.element_shape, boxed(item).shape)
        self.element_shape = shape if self.has_one_shape else self.element_shape
        self.items[index] = item

    def read(self, index: int) -> Any:
        item = self.items[demand_within(index, len(self.items))]
        demand(item is not _CLEARED, f"element {index} was read before, which cleared it")
        item = elements.zeros(self.element_shape, self.dtype) if item is None else item
        self.items[index] = _CLEARED if self.is_read_once else item
        return item


class Stack:
    def __init__(self, limit: int) -> None:
        self.items: list[Any] = []
        self.limit = limit


@runs("TensorArrayV3")
def _array(site: Site, size: Array) -> list[Any]:
    return [TensorArray(site, integer(size, "size")), numpy.zeros((), numpy.float32)]


@runs("TensorArrayWriteV3")
def _write(site: Site, array: TensorArray, index: Array, item: Any, flow: Array) -> Array:
    array.write(integer(index, "index"), item)
    return flow


@runs("TensorArrayScatterV3")
def _scatter(site: Site, array: TensorArray, indices: Array, tensor: Array, flow: Array) -> Array:
    for index, item in elements.rows_at(indices, tensor):
        array.write(index, item)
    return flow


@runs("TensorArraySplitV3")
def _split(site: Site, array: TensorArray, tensor: Array, lengths: Array, flow: Array) -> Array:
    for index, item in enumerate(elements.pieces(tensor, lengths)):
        array.write(index, item)
    return flow


@runs("TensorArrayReadV3")
def _read(site: Site, array: TensorArray, index: Array, flow: Array) -> Any:
    return array.read(integer(index, "index"))


@runs("TensorArrayGatherV3")
def _gather(site: Site, array: TensorArray, indices: Array, flow: Array) -> Array:
    array.element_shape = merged(array.element_shape, site.attr("element_shape"))
    return elements.stacked([*map(array.read, indices.tolist())], array.element_shape, array.dtype)


@runs("TensorArrayConcatV3")
def _concatenate(site: Site, array: TensorArray, flow: Array) -> list[Array]:
    items = [*map(array.read, range(len(array.items)))]
    return elements.joined(items, site.attr("element_shape_except0"), array.dtype)


@runs("TensorArraySizeV3")
def _size(site: Site, array: TensorArray, flow: Array) -> Array:
    return numpy.array(len(array.items), numpy.int32)


@runs("TensorArrayCloseV3", "StackCloseV2")
def _close(site: Site, container: TensorArray | Stack) -> None:
    container.items = []


@runs("StackV2")
def _stack(site: Site, limit: Array) -> Stack:
    return Stack(integer(limit, "limit"))


@runs("StackPushV2")
def _push(site: Site, stack: Stack, item: Any) -> Any:
    demand(stack.limit < 0 or len(stack.items) < stack.limit, f"the stack is full at {stack.limit} elements")
    stack.items.append(item)
    return item


@runs("StackPopV2")
def _pop(site: Site, stack: Stack) -> Any:
    demand(stack.items, "the stack is empty")
    return stack.items.pop()
