"""Reading MLIR bytecode: its operations, blocks and regions."""

from __future__ import annotations

import re

from tfcall_opt.formats.bytecode import wire
from tfcall_opt.formats.bytecode.builtin_attributes import ATTRIBUTES
from tfcall_opt.formats.bytecode.builtin_types import TYPES
from tfcall_opt.formats.bytecode.container import Container, OpName
from tfcall_opt.formats.bytecode.entries import Encodings, Entries
from tfcall_opt.formats.bytecode.properties import native_properties
from tfcall_opt.formats.bytecode.resources import read_resources
from tfcall_opt.formats.bytecode.wire import Cursor, Section
from tfcall_opt.ir.attributes import NO_ATTRIBUTES, DictAttr
from tfcall_opt.ir.blob import Buffer
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.limits import MAX_REGION_DEPTH
from tfcall_opt.ir.location_attributes import LocationAttr
from tfcall_opt.ir.locations import ByteLocation
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import NONE
from tfcall_opt.syntax.generic import merged_attributes, named_op

_BUILTIN = Encodings(ATTRIBUTES, TYPES)
# The releases of MLIR whose text packs booleans.
_PACKING_PRODUCER = re.compile(rf"MLIR(?:1[0-9]|2[0-2])\.|.*{re.escape(wire.PACKS_BOOLEANS)}$")


def read_bytecode(data: Buffer, name: str, context: Context) -> Operation:
    """The file's module, or a new one around its operations. It is not verified yet.

    Large constants are views of `data`, which must not change while they live.
    """
    container = Container(data, name)
    context.packs_booleans = bool(_PACKING_PRODUCER.match(container.producer))
    entries = Entries(container, context, read_resources(container, context), _encodings_of)
    reader = _Reader(container, entries, context)
    try:
        root = reader.root()
    except RecursionError:
        raise reader.cursor.error("regions and attributes together nest too deep here") from None
    context.adopt(root)
    return root


def _encodings_of(dialect: str) -> Encodings:
    if dialect == "builtin":
        return _BUILTIN
    from tfcall_opt.formats.bytecode.dialect_encodings import ENCODINGS

    return ENCODINGS.get(dialect, Encodings())


class _Values:
    """The values of an isolated op's regions, by number. Each region takes the next run of numbers."""

    def __init__(self) -> None:
        self.defined: dict[int, Value] = {}
        self.awaited: dict[int, Value] = {}
        # The number of the next value of the region being read, and the end of that region's run.
        self.next = self.stop = 0

    def use(self, cursor: Cursor) -> Value:
        number = cursor.number()
        value = self.defined.get(number)
        if value is not None:
            return value
        if number >= self.stop:
            raise cursor.corrupt(f"there is no value number {number}")
        return self.awaited.setdefault(number, Value(NONE, None, 0))

    def define(self, value: Value, cursor: Cursor) -> None:
        number = self.next
        if number >= self.stop:
            raise cursor.corrupt("a region has more values than it says")
        self.defined[number], self.next = value, number + 1
        if number in self.awaited:
            self.awaited.pop(number).replace_uses(value)


class _Blocks(dict[int, Block]):
    """A region's blocks by number. Each is made when first named, so that a wrong count costs nothing."""

    def __init__(self, count: int) -> None:
        self.count = count

    def __missing__(self, number: int) -> Block:
        block = self[number] = Block()
        return block

    def successor(self, cursor: Cursor) -> Block:
        number = cursor.number()
        if number >= self.count:
            raise cursor.corrupt(f"there is no block number {number}")
        return self[number]


class _Reader:
    def __init__(self, container: Container, entries: Entries, context: Context) -> None:
        self.container = container
        self.entries = entries
        self.context = context
        self.cursor = container.sections[Section.OPERATIONS]
        self.values = _Values()
        self.depth = 0
        self._infos: dict[OpName, OpInfo] = {}
        self._attributes: dict[tuple[OpName, DictAttr, Cursor | None], DictAttr] = {}

    def root(self) -> Operation:
        cursor, block = self.cursor, Block()
        location = ByteLocation(cursor.file, cursor.at)
        self._block(block, _Blocks(0))
        cursor.expect_end(Section.OPERATIONS)
        module, only = self.context.op_info("builtin.module"), block.first
        if only and only is block.last and only.info is module:
            only.detach()
            return only
        return Operation(module, location=location, regions=[Region(block)])

    def _regions(self) -> list[Region]:
        cursor, values = self.cursor, self.values
        count, is_isolated = cursor.flagged()
        if self.depth >= MAX_REGION_DEPTH:
            raise cursor.error(f"regions may nest at most {MAX_REGION_DEPTH} deep")
        if is_isolated and count:
            self.values = _Values()
            if self.container.version >= wire.NESTED_SECTIONS:
                self.cursor = cursor.expect_section(Section.OPERATIONS)
        self.depth += 1
        regions = [self._region() for _ in range(self.cursor.bounded(count))]
        self.depth -= 1
        if self.cursor is not cursor:
            self.cursor.expect_end("the regions of an op")
        self.cursor, self.values = cursor, values
        return regions

    def _region(self) -> Region:
        cursor, values = self.cursor, self.values
        blocks = _Blocks(cursor.count())
        if not blocks.count:
            return Region()
        outer, start = values.next, values.stop
        values.next, values.stop = start, start + cursor.count()
        for number in range(blocks.count):
            self._block(blocks[number], blocks)
        if values.next != values.stop:
            raise cursor.corrupt("a region has fewer values than it says")
        for number in range(start, values.stop):
            del values.defined[number]
        values.next, values.stop = outer, start
        return Region(*[blocks[number] for number in range(blocks.count)])

    def _block(self, block: Block, blocks: _Blocks) -> None:
        cursor = self.cursor
        op_count, has_arguments = cursor.flagged()
        if has_arguments:
            for _ in range(cursor.count()):
                self._argument(block)
            if self.container.version >= wire.USE_ORDERS and cursor.byte():
                _skip_use_orders(cursor, len(block.arguments))
        for _ in range(cursor.bounded(op_count)):
            block.insert(self._operation(blocks), None)

    def _argument(self, block: Block) -> None:
        cursor = self.cursor
        location = ByteLocation(cursor.file, cursor.at)
        is_optional = self.container.version >= wire.OPTIONAL_ARGUMENT_LOCATIONS
        index, has_location = cursor.flagged() if is_optional else (cursor.number(), True)
        type = self.entries.type(cursor, index)
        if has_location:
            location.attribute = self.entries.attribute(cursor, LocationAttr)
        self.values.define(block.add_argument(type, location), cursor)

    def _operation(self, blocks: _Blocks) -> Operation:
        cursor, entries, values = self.cursor, self.entries, self.values
        start, name, parts = cursor.at, cursor.pick(self.container.op_names, "op name"), cursor.byte()
        location = ByteLocation(cursor.file, start, entries.attribute(cursor, LocationAttr))
        info = self._infos.get(name) or self._infos.setdefault(
            name, named_op(self.context, name.name, location)
        )
        plain = entries.attribute(cursor, DictAttr) if parts & wire.HAS_ATTRIBUTES else NO_ATTRIBUTES
        span = (
            cursor.pick(self.container.properties, "set of properties")
            if parts & wire.HAS_PROPERTIES
            else None
        )
        attrs = self._attributes.get((name, plain, span))
        if attrs is None:
            properties = self._properties(name, info, span) if span else None
            attrs = self._attributes[name, plain, span] = merged_attributes(info, properties, plain, location)
        types = [entries.type(cursor) for _ in range(cursor.count())] if parts & wire.HAS_RESULTS else ()
        operands = [values.use(cursor) for _ in range(cursor.count())] if parts & wire.HAS_OPERANDS else ()
        successors = (
            [blocks.successor(cursor) for _ in range(cursor.count())] if parts & wire.HAS_SUCCESSORS else ()
        )
        if parts & wire.HAS_USE_ORDERS:
            _skip_use_orders(cursor, len(types))
        # As in text, the op is made after those inside it, which gives each value's uses the same order.
        regions = self._regions() if parts & wire.HAS_REGIONS else ()
        op = Operation(info, operands, types, attrs, location, regions, successors)
        for result in op.results:
            values.define(result, cursor)
        return op

    def _properties(self, name: OpName, info: OpInfo, span: Cursor) -> Attribute:
        if not name.was_registered:
            return self.entries.attribute(Cursor(span.data, span.file, span.at, span.stop), Attribute)
        if not info.registered:
            raise span.error(
                f"dialect '{info.dialect}' encodes the properties of '{info.name}' in a way that is not"
                " known; bytecode of version 4 or text in generic form would hold them by name"
            )
        return native_properties(info, span, self.entries, self.container.version)


def _skip_use_orders(cursor: Cursor, value_count: int) -> None:
    """The order in which the writer listed each value's uses. Text has none, and reads the same without."""
    for _ in range(cursor.count() if value_count > 1 else 1):
        if value_count > 1:
            cursor.number()
        for _ in range(cursor.bounded(cursor.flagged()[0])):
            cursor.number()
