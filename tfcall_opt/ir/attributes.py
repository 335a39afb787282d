"""The builtin attributes, but for tensor constants (`elements`) and `locations`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from tfcall_opt.ir.interning import lazy
from tfcall_opt.ir.spelling import (
    Attribute,
    Speller,
    SymbolRefAttr,
    quote,
    quote_if_needed,
    spell_dialect_symbol,
)
from tfcall_opt.ir.types import F64, I1, I64, FloatType, IntegerType, Type


class UnitAttr(Attribute):
    def as_python(self) -> Any:
        return True

    def spell(self, speller: Speller) -> str:
        return "unit"


class IntegerAttr(Attribute):
    """An integer, or with type `i1` a boolean. `value` is already wrapped to the type."""

    value: int
    type: IntegerType = I64

    def as_python(self) -> Any:
        return bool(self.value) if self.type is I1 else self.value

    def spell(self, speller: Speller) -> str:
        if self.type is I1:
            return "true" if self.value else "false"
        return f"{self.value} : {speller[self.type]}"


class FloatAttr(Attribute):
    bits: int
    type: FloatType

    @property
    def value(self) -> float:
        return self.type.format.to_float(self.bits)

    def as_python(self) -> Any:
        return self.value

    def spell(self, speller: Speller) -> str:
        return f"{self.type.format.spell(self.bits)} : {speller[self.type]}"


class StringAttr(Attribute):
    value: str
    type: Type | None = None

    def as_python(self) -> Any:
        return self.value

    def spell(self, speller: Speller) -> str:
        return quote(self.value) + _type_suffix(self.type, speller)


class ArrayAttr(Attribute):
    items: tuple[Attribute, ...]

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Attribute]:
        return iter(self.items)

    def __getitem__(self, index: int) -> Attribute:
        return self.items[index]

    def parts(self) -> Iterable[Attribute]:
        return self.items

    def with_symbol(self, old: SymbolRefAttr, new: SymbolRefAttr) -> ArrayAttr:
        return ArrayAttr(tuple([item.with_symbol(old, new) for item in self.items]))

    def as_python(self) -> Any:
        return [item.as_python() for item in self.items]

    def spell(self, speller: Speller) -> str:
        return f"[{', '.join([_without_default_type(item, speller[item]) for item in self.items])}]"


class DictAttr(Attribute):
    """Named attributes. Build one with `DictAttr.of`, which sorts the names."""

    entries: tuple[tuple[str, Attribute], ...]

    @staticmethod
    def of(entries: Mapping[str, Attribute]) -> DictAttr:
        return DictAttr(tuple(sorted(entries.items())))

    @lazy
    def by_name(self) -> Mapping[str, Attribute]:
        return dict(self.entries)

    def get(self, name: str) -> Attribute | None:
        return self.by_name.get(name)

    def __contains__(self, name: str) -> bool:
        return name in self.by_name

    def __len__(self) -> int:
        return len(self.entries)

    def updated(self, entries: Mapping[str, Attribute]) -> DictAttr:
        return DictAttr.of({**self.by_name, **entries})

    def without(self, *names: str) -> DictAttr:
        return DictAttr(tuple([entry for entry in self.entries if entry[0] not in names]))

    def parts(self) -> Iterable[Attribute]:
        return [value for _, value in self.entries]

    def with_symbol(self, old: SymbolRefAttr, new: SymbolRefAttr) -> DictAttr:
        return DictAttr(tuple([(name, value.with_symbol(old, new)) for name, value in self.entries]))

    def as_python(self) -> Any:
        return {name: value.as_python() for name, value in self.entries}

    def spell(self, speller: Speller) -> str:
        return spell_entries(self.entries, speller)


class AffineAttr(Attribute):
    """An `affine_map<...>` or `affine_set<...>`, in its normal spelling."""

    kind: str  # "map" or "set"
    body: str

    def spell(self, speller: Speller) -> str:
        return f"affine_{self.kind}<{self.body}>"


class StridedLayoutAttr(Attribute):
    strides: tuple[str, ...]
    offset: str

    def spell(self, speller: Speller) -> str:
        offset = "" if self.offset == "0" else f", offset: {self.offset}"
        return f"strided<[{', '.join(self.strides)}]{offset}>"


class DistinctAttr(Attribute):
    identity: int
    value: Attribute

    def parts(self) -> Iterable[Attribute]:
        return (self.value,)

    def spell(self, speller: Speller) -> str:
        return f"distinct[{self.identity}]<{'' if self.value is UNIT else speller[self.value]}>"


class DialectAttr(Attribute):
    """An attribute whose inside we do not look at, except for the symbols that it names."""

    dialect: str
    body: str
    type: Type | None = None
    named_symbols: tuple[SymbolRefAttr, ...] = ()

    def parts(self) -> Iterable[Attribute]:
        return self.named_symbols

    def spell(self, speller: Speller) -> str:
        return spell_dialect_symbol("#", self.dialect, self.body) + _type_suffix(self.type, speller)


def spell_entries(entries: Iterable[tuple[str, Attribute]], speller: Speller) -> str:
    spelled = [
        quote_if_needed(name) if value is UNIT else f"{quote_if_needed(name)} = {speller[value]}"
        for name, value in entries
    ]
    return "{" + ", ".join(spelled) + "}"


def _type_suffix(type: Type | None, speller: Speller) -> str:
    return "" if type is None else f" : {speller[type]}"


def _without_default_type(attribute: Attribute, text: str) -> str:
    if isinstance(attribute, IntegerAttr):
        return text.removesuffix(" : i64")
    if isinstance(attribute, FloatAttr) and attribute.type is F64 and not text.startswith("0x"):
        return text.removesuffix(" : f64")
    return text


def type_of(attribute: Attribute) -> Type | None:
    """The type of an attribute that has one: a number, a tensor constant, a typed string."""
    type: Type | None = getattr(attribute, "type", None)
    return type


UNIT = UnitAttr()
TRUE = IntegerAttr(1, I1)
FALSE = IntegerAttr(0, I1)
NO_ATTRIBUTES = DictAttr(())
