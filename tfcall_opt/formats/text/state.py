"""What the parser and its short cut for remembered lines share."""

from __future__ import annotations

from tfcall_opt.formats.text.attribute_parser import AttributeParser
from tfcall_opt.formats.text.scopes import ValueNames, ValueRef
from tfcall_opt.ir.attributes import DictAttr
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.locations import Location, SourceLocation
from tfcall_opt.ir.opinfo import OPAQUE_PROPERTIES, OpInfo
from tfcall_opt.ir.source import Source
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import Type

# An argument of an entry block, named by custom syntax before the region opens.
Argument = tuple[ValueRef, Type, Location]
_SEGMENT_SIZES = [(f"{kind}SegmentSizes", f"{kind}_segment_sizes") for kind in ("operand", "result")]


class ParserState(AttributeParser):
    def __init__(self, source: Source, context: Context) -> None:
        super().__init__(source, context)
        self.values = ValueNames(self)
        self.region_depth = 0
        # Locations whose aliases may be defined further down, with where each is written.
        self.deferred_locations: list[tuple[SourceLocation, int]] = []
        self._merged_attributes: dict[tuple[OpInfo, Attribute | None, DictAttr], DictAttr] = {}

    def all_attributes(
        self, info: OpInfo, properties: Attribute | None, plain: DictAttr, location: Location
    ) -> DictAttr:
        """All of an op's attributes in one dictionary, with the defaults that MLIR stores."""
        if properties is None and not info.inherent:
            return plain
        merged = self._merged_attributes.get((info, properties, plain))
        if merged is not None:
            return merged
        entries = dict(plain.entries)
        if not info.registered and properties is not None:
            entries[OPAQUE_PROPERTIES] = properties
        elif isinstance(properties, DictAttr):
            entries.update([entry for entry in properties.entries if entry[0] in info.inherent])
        elif properties is not None:
            raise OptError(f"the properties of '{info.name}' must be a dictionary", location)
        for current, former in _SEGMENT_SIZES:
            if former in entries and current in info.inherent:
                entries[current] = entries.pop(former)
        merged = self._merged_attributes[info, properties, plain] = info.with_defaults(DictAttr.of(entries))
        return merged
