"""What the parser and its short cut for remembered lines share."""

from __future__ import annotations

from tfcall_opt.ir.attributes import DictAttr
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.source import Source
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import Type
from tfcall_opt.syntax.attribute_parser import AttributeParser
from tfcall_opt.syntax.generic import merged_attributes
from tfcall_opt.syntax.scopes import ValueNames, ValueRef

# An argument of an entry block, named by custom syntax before the region opens.
Argument = tuple[ValueRef, Type, Location]


class ParserState(AttributeParser):
    def __init__(self, source: Source, context: Context) -> None:
        super().__init__(source, context)
        self.values = ValueNames(self)
        self.region_depth = 0
        # Locations that hold an alias which is defined further down, with where each is written.
        self.deferred_locations: list[tuple[Location, int]] = []
        self._merged_attributes: dict[tuple[OpInfo, Attribute | None, DictAttr], DictAttr] = {}

    def all_attributes(
        self, info: OpInfo, properties: Attribute | None, plain: DictAttr, location: Location
    ) -> DictAttr:
        if properties is None and not info.inherent:
            return plain
        key = info, properties, plain
        merged = self._merged_attributes.get(key)
        if merged is None:
            merged = self._merged_attributes[key] = merged_attributes(info, properties, plain, location)
        return merged
