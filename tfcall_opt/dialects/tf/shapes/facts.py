"""What is known of a value: its type, which of its sizes are those of other values, and what it holds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import NamedTuple

from tfcall_opt.dialects.tf.shapes.lattice import common, refined, refined_element
from tfcall_opt.dialects.tf.shapes.sizes import (
    UNKNOWN,
    AxisSize,
    ContradictionError,
    Size,
    Sizes,
    either_shape,
    either_size,
    from_shape,
    spell,
)
from tfcall_opt.dialects.tf.types import MAX_RANK, is_reference
from tfcall_opt.ir.core import Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.types import IntegerType, Shape, TensorType, Type, shapes_compatible

# The elements of larger tensors are not followed: these are enough for the paddings of any rank.
MAX_ELEMENTS = 2 * MAX_RANK
_MAX_SIZE = 2**63 - 1


class Items(NamedTuple):
    """What a tensor list holds now, which may be narrower than what its type lets it hold."""

    length: Size = UNKNOWN
    # One shape that fits every item that was stored, or none if no item was.
    stored: tuple[Sizes | None, ...] = (None,)

    def with_item(self, shape: Sizes | None) -> Items:
        return Items(self.length, (reduce(either_shape, self.stored, shape),))


class Fact(NamedTuple):
    type: Type
    shape: Sizes | None
    # Of a small tensor of integers or booleans, in row-major order.
    elements: Sizes | None = None
    items: Items | None = None


class Facts(dict[Value, Fact]):
    """What has been learned, over what `outer` or else the IR itself says.

    `resized` is from `resized_variables`. Without it, no variable is trusted to keep its shape.
    """

    def __init__(self, resized: Mapping[Type, Type] | None = None, outer: Facts | None = None) -> None:
        self.resized = resized
        self._outer = outer

    def __missing__(self, value: Value) -> Fact:
        fact = self[value] = stated_fact(value) if self._outer is None else self._outer[value]
        return fact


def stated_fact(value: Value) -> Fact:
    """What a value's type says, and its attribute if it is a constant."""
    type, op, elements = value.type, value.op, None
    constant = op.attrs.by_name.get("value") if op is not None and op.info.is_constant else None
    if isinstance(constant, DenseAttr):
        type = refined(type, constant.type)
        if isinstance(constant.type.element, IntegerType) and (constant.type.size or 0) <= MAX_ELEMENTS:
            elements = tuple(constant.values()) if type.shape == constant.type.shape else None
    shape = from_shape(type.shape)
    if shape is not None and UNKNOWN in shape:
        shape = _named(shape, value)
    return Fact(type, shape, elements)


def type_fact(type: Type) -> Fact:
    return Fact(type, from_shape(type.shape))


def _named(shape: Sizes, value: Value) -> Sizes:
    """A reference has no sizes to name: they may change between two looks at it."""
    if not isinstance(value.type, TensorType) or is_reference(value.type.element):
        return tuple([size if isinstance(size, int) else UNKNOWN for size in shape])
    return tuple([AxisSize(value, axis) if size is UNKNOWN else size for axis, size in enumerate(shape)])


def _static(shape: Sizes) -> Shape:
    return tuple([size if isinstance(size, int) else None for size in shape])


def tensor_type(shape: Sizes | None, element: Type) -> TensorType:
    return TensorType(None if shape is None else _static(shape), element)


def settled(value: Value, learned: Fact | Sizes | None) -> Fact:
    """What was learned about `value` together with its own type, which it must not contradict."""
    stated = value.type
    if not isinstance(stated, TensorType):
        return Fact(stated, None)
    element, elements, items = stated.element, None, None
    if isinstance(learned, Fact):
        source, shape, elements, items = learned
        if source is stated and (shape is None or UNKNOWN not in shape):
            return learned
        if isinstance(source, TensorType) and source.element is not element:
            element = refined_element(element, source.element)
    else:
        shape = learned
    if shape is None or len(shape) > MAX_RANK:
        shape = from_shape(stated.shape)
    if shape is None:
        return Fact(TensorType(None, element, stated.encoding), None, None, items)
    static = _static(shape)
    for size in static:
        if size is not None and not 0 <= size <= _MAX_SIZE:
            raise ContradictionError(f"would give a result of shape {spell(shape)}")
    if stated.shape is not None and stated.shape != static:
        if not shapes_compatible(stated.shape, static):
            raise StatedTypeError(f"gives a result of shape {spell(shape)}, but its type is {stated}")
        shape = tuple([b if a is None else a for a, b in zip(stated.shape, shape, strict=True)])
        static = tuple([b if a is None else a for a, b in zip(stated.shape, static, strict=True)])
    if UNKNOWN in shape:
        shape = _named(shape, value)
    return Fact(TensorType(static, element, stated.encoding), shape, elements, items)


class StatedTypeError(ContradictionError):
    """The op would run, but not give what its type says."""


def settled_or_stated(value: Value, learned: Fact) -> Fact:
    try:
        return settled(value, learned)
    except ContradictionError:
        return stated_fact(value)


def either(first: Fact, second: Fact) -> Fact:
    """What holds for a value that is one or the other."""
    if first == second:
        return first
    elements = either_shape(first.elements, second.elements) if first.shape == second.shape else None
    items = None
    if first.items and second.items:
        length = either_size(first.items.length, second.items.length)
        items = reduce(Items.with_item, second.items.stored, Items(length, first.items.stored))
    return Fact(common(first.type, second.type), either_shape(first.shape, second.shape), elements, items)


def confined(fact: Fact, is_visible: Callable[[AxisSize], bool] = lambda size: False) -> Fact:
    """Without the names of sizes that mean nothing where the fact is going."""

    def hide(size: Size) -> Size:
        return UNKNOWN if isinstance(size, AxisSize) and not is_visible(size) else size

    def hide_all(sizes: Sizes | None) -> Sizes | None:
        return sizes and tuple(map(hide, sizes))

    items = fact.items and Items(hide(fact.items.length), tuple(map(hide_all, fact.items.stored)))
    return Fact(fact.type, hide_all(fact.shape), hide_all(fact.elements), items)


def named_sizes(facts: Iterable[Fact]) -> set[AxisSize]:
    return {
        size
        for fact in facts
        for size in (*(fact.shape or ()), *(fact.elements or ()))
        if isinstance(size, AxisSize)
    }
