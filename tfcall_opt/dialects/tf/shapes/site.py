"""An op as its shape rule sees it, and the tables that rules are entered in."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, TypeVar

from tfcall_opt.dialects.tf.opinfo import definition_of
from tfcall_opt.dialects.tf.shapes.facts import Fact, Facts
from tfcall_opt.dialects.tf.shapes.sizes import (
    UNKNOWN,
    ContradictionError,
    Size,
    Sizes,
    axis_in,
    known,
    spell,
)
from tfcall_opt.dialects.tf.types import MAX_RANK, ShapeAttr
from tfcall_opt.ir.attributes import ArrayAttr, FloatAttr, IntegerAttr, StringAttr
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.spelling import Attribute

T = TypeVar("T")
_ATTRIBUTE_CLASSES: dict[str, type[Attribute]] = {
    "bool": IntegerAttr,
    "float": FloatAttr,
    "int": IntegerAttr,
    "shape": ShapeAttr,
    "string": StringAttr,
}


class UnsureError(Exception):
    """Too little is known for the rule to say anything."""


def sure(found: T | None) -> T:
    if found is None:
        raise UnsureError
    return found


class Site:
    """Operands are named by their position. A method that cannot answer ends the rule with `UnsureError`."""

    __slots__ = ("facts", "op", "operands")

    def __init__(self, op: Operation, facts: Facts) -> None:
        self.op = op
        self.facts = facts
        self.operands = [facts[operand] for operand in op.operands]

    @property
    def name(self) -> str:
        return self.op.info.name.removeprefix("tf.")

    @property
    def shapes(self) -> list[Sizes | None]:
        return [operand.shape for operand in self.operands]

    def attribute(self, name: str, default: Any = None) -> Any:
        """As a Python value of the kind that the OpDef states. `default` is for ops that lack the name."""
        info = self.op.info
        declared = sure(definition_of(info)).attrs.get(name)
        if declared is None:
            return sure(default)
        value = sure(self.op.attrs.by_name.get(name) or info.default(name))
        is_list = declared.kind.startswith("list(")
        kind = _ATTRIBUTE_CLASSES[declared.kind[len("list(") : -1] if is_list else declared.kind]
        if is_list != isinstance(value, ArrayAttr):
            raise UnsureError
        if not all(isinstance(item, kind) for item in (value.parts() if is_list else (value,))):
            raise UnsureError
        return value.as_python()

    def shape(self, index: int, rank: int | None = None, *, min_rank: int = 0) -> Sizes:
        """Given the rank that it must have, even an unranked operand has a shape."""
        shape = self.operands[index].shape
        if shape is None:
            return unknown_sizes(rank)
        if len(shape) < min_rank or rank not in (None, len(shape)):
            wanted = f"at least {min_rank}" if rank is None else rank
            raise ContradictionError(
                f"needs operand #{index % len(self.operands)} to have rank {wanted}, not shape {spell(shape)}"
            )
        return shape

    def integers(self, index: int, count: int | None = None) -> Sizes:
        """The elements of an operand, as far as they are known. There must be `count`, if that is given."""
        _, shape, elements, _ = self.operands[index]
        if elements is None:
            sizes = known(shape)
            elements = unknown_sizes(count if sizes is None else prod(sizes), 2 * MAX_RANK)
        if count not in (None, len(elements)):
            raise ContradictionError(
                f"needs {count} elements in operand #{index % len(self.operands)}, not {len(elements)}"
            )
        return elements

    def constants(self, index: int) -> list[int] | None:
        return known(self.operands[index].elements)

    def integer(self, index: int) -> Size:
        elements = self.operands[index].elements
        return elements[0] if elements and len(elements) == 1 else UNKNOWN

    def axis(self, index: int, rank: int) -> int | None:
        axis = self.integer(index)
        return axis_in(axis, rank) if isinstance(axis, int) else None

    def each_result(self, learned: Learned) -> list[Learned]:
        return [learned] * len(self.op.results)


def unknown_sizes(count: Size | None, limit: int = MAX_RANK) -> Sizes:
    if not isinstance(count, int) or not 0 <= count <= limit:
        raise UnsureError
    return (UNKNOWN,) * count


# About one result: its shape, all that is known of an operand that it hands on, or nothing.
Learned = Sizes | Fact | None
# A list is for the first so many results.
Rule = Callable[[Site], Learned | list[Learned]]
# Given the static shape of the first result, the elements of all results, one after the other.
ElementRule = Callable[[Site, Sequence[int]], Sequence[Size] | None]

RULES: dict[str, Rule] = {}
ELEMENT_RULES: dict[str, ElementRule] = {}


def _entry(table: dict[str, T], names: Sequence[str]) -> Callable[[T], T]:
    def register(function: T) -> T:
        for name in " ".join(names).split():
            table[name if "." in name else f"tf.{name}"] = function
        return function

    return register


def rule(*names: str) -> Callable[[Rule], Rule]:
    """Each string names ops, with spaces between them. Those of the tf dialect go without its prefix."""
    return _entry(RULES, names)


def element_rule(*names: str) -> Callable[[ElementRule], ElementRule]:
    return _entry(ELEMENT_RULES, names)
