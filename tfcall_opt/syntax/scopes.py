"""The names of values and blocks while a file is read, including those used before their definition."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.ir.core import Block, Value
from tfcall_opt.ir.types import Type
from tfcall_opt.syntax.scanner import Scanner

# A value's name as written, and where.
ValueRef = tuple[str, int]


class ValueNames:
    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        # In order of definition, so that leaving a region drops a suffix. `%a#0` is kept as `%a`,
        # and the first of several results as both.
        self.visible: dict[str, Value] = {}
        self.awaited: dict[str, tuple[Value, int]] = {}

    def use(self, reference: ValueRef, type: Type) -> Value:
        name, offset = reference
        name = name.removesuffix("#0")
        value = self.visible.get(name)
        if value is None:
            value = self.awaited.setdefault(name, (Value(type, None, 0), offset))[0]
        if value.type is not type:
            raise self._scanner.error(f"{reference[0]} is used as {type}, but has type {value.type}", offset)
        return value

    def own_types(self, references: Sequence[ValueRef], defaults: Sequence[Type]) -> list[Type]:
        """For syntax that does not state its operands' exact types: theirs, where already defined."""
        known = [self.visible.get(name.removesuffix("#0")) for name, _ in references]
        return [value.type if value else default for value, default in zip(known, defaults, strict=False)]

    def define(self, reference: ValueRef, value: Value) -> None:
        name, offset = reference
        if self.visible.setdefault(name, value) is not value:
            raise self._scanner.error(f"{name} is already defined", offset)
        if name in self.awaited:
            placeholder, use_offset = self.awaited.pop(name)
            if placeholder.type is not value.type:
                message = f"{name} has type {value.type}, but was used as {placeholder.type}"
                raise self._scanner.error(message, max(offset, use_offset))
            placeholder.replace_uses(value)

    def forget_since(self, count: int) -> None:
        """Keep only the first `count` names."""
        visible = self.visible
        if not count:
            visible.clear()
        for _ in range(len(visible) - count):
            visible.popitem()

    def check_all_defined(self) -> None:
        for name, (_, offset) in self.awaited.items():
            raise self._scanner.error(f"{name} is used but never defined", offset)


class BlockNames:
    """The labels of one region."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._blocks: dict[str, Block] = {}
        self._awaited: dict[str, int] = {}

    def use(self, label: str, offset: int) -> Block:
        if label not in self._blocks:
            self._blocks[label] = Block()
            self._awaited[label] = offset
        return self._blocks[label]

    def define(self, label: str, offset: int) -> Block:
        block = self.use(label, offset)
        if self._awaited.pop(label, None) is None:
            raise self._scanner.error(f"block {label} is already defined", offset)
        return block

    def check_all_defined(self) -> None:
        for label, offset in self._awaited.items():
            raise self._scanner.error(f"block {label} is not defined in this region", offset)
