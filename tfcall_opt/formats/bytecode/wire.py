"""The smallest parts of MLIR bytecode: its constants, and its variable-width integers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import TypeVar

from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.locations import ByteLocation

T = TypeVar("T")

MAGIC = b"ML\xefR"
PADDING = b"\xcb"
# Ends the name of the producer if the text of this module should pack booleans.
PACKS_BOOLEANS = " (packed booleans)"
# The size of a dimension, a stride or a bound that is not known.
DYNAMIC = -(1 << 63)

# The version in which each feature came.
DIALECT_VERSIONS = 1
NESTED_SECTIONS = 2
USE_ORDERS = 3
OPTIONAL_ARGUMENT_LOCATIONS = 4
PROPERTIES = 5
SPARSE_SEGMENT_SIZES = 6
LATEST_VERSION = 6

# The parts that an op has.
HAS_ATTRIBUTES = 0x01
HAS_RESULTS = 0x02
HAS_OPERANDS = 0x04
HAS_SUCCESSORS = 0x08
HAS_REGIONS = 0x10
HAS_USE_ORDERS = 0x20
HAS_PROPERTIES = 0x40

IS_ALIGNED = 0x80
_SMALL_NUMBERS = [bytes([2 * value + 1]) for value in range(128)]


class Section(IntEnum):
    STRINGS = 0
    DIALECTS = 1
    ATTRIBUTES = 2
    ATTRIBUTE_SIZES = 3
    OPERATIONS = 4
    RESOURCES = 5
    RESOURCE_SIZES = 6
    DIALECT_VERSION = 7
    PROPERTIES = 8

    def __str__(self) -> str:
        return f"the section of {self.name.lower().replace('_', ' ')}"


class Cursor:
    """Reads `data` from `at` up to `stop`. Offsets count from the start of the file."""

    def __init__(self, data: memoryview, file: str, at: int, stop: int) -> None:
        self.data = data
        self.file = file
        self.at = at
        self.stop = stop

    def error(self, message: str, offset: int | None = None) -> OptError:
        return OptError(message, ByteLocation(self.file, self.at if offset is None else offset))

    def corrupt(self, fault: str) -> OptError:
        return self.error(f"this bytecode is cut or corrupt: {fault}")

    def at_end(self) -> bool:
        return self.at == self.stop

    def expect_end(self, what: object) -> None:
        if self.at != self.stop:
            raise self.corrupt(f"{self.stop - self.at} bytes are left over in {what}")

    def take(self, size: int) -> memoryview:
        start = self.at
        if size > self.stop - start:
            raise self.corrupt(f"{size} bytes are needed here, but {self.stop - start} are left")
        self.at = start + size
        return self.data[start : start + size]

    def part(self, size: int) -> Cursor:
        """Step over some bytes, and give a cursor for them."""
        self.take(size)
        return Cursor(self.data, self.file, self.at - size, self.at)

    def byte(self) -> int:
        if self.at == self.stop:
            raise self.corrupt("it ends too early")
        self.at += 1
        return self.data[self.at - 1]

    def number(self) -> int:
        """The zeros at the low end of the first byte count the bytes that follow it."""
        at = self.at
        first = self.data[at] if at < self.stop else 0
        if first & 1:
            self.at = at + 1
            return first >> 1
        if first & 2 and at + 1 < self.stop:
            self.at = at + 2
            return first >> 2 | self.data[at + 1] << 6
        if not first:
            self.take(1)
            return int.from_bytes(self.take(8), "little")
        size = (first & -first).bit_length()
        return int.from_bytes(self.take(size), "little") >> size

    def signed(self) -> int:
        number = self.number()
        return number >> 1 ^ -(number & 1)

    def flagged(self) -> tuple[int, bool]:
        number = self.number()
        return number >> 1, bool(number & 1)

    def bounded(self, count: int) -> int:
        """A count of things that take a byte or more each."""
        if count > self.stop - self.at:
            raise self.corrupt(f"{count} items cannot fit in the {self.stop - self.at} bytes that are left")
        return count

    def count(self) -> int:
        return self.bounded(self.number())

    def several(self, item: Callable[[], T]) -> tuple[T, ...]:
        return tuple([item() for _ in range(self.count())])

    def pick(self, table: Sequence[T], noun: str, index: int | None = None) -> T:
        """The item at an index, by default the one that is read next."""
        if index is None:
            index = self.number()
        try:
            return table[index]
        except IndexError:
            raise self.corrupt(f"there is no {noun} number {index}") from None

    def align(self, alignment: int) -> None:
        if alignment.bit_count() != 1 or alignment >> 32:
            raise self.corrupt(f"{alignment} is not an alignment")
        if bytes(self.take(-self.at % alignment)).strip(PADDING):
            raise self.corrupt("the padding before this is not padding")

    def section(self) -> tuple[Section, Cursor]:
        header = self.byte()
        kind, size = self.pick([*Section], "section", header & ~IS_ALIGNED), self.number()
        if header & IS_ALIGNED:
            self.align(self.number())
        return kind, self.part(size)

    def expect_section(self, wanted: Section) -> Cursor:
        kind, section = self.section()
        if kind is not wanted:
            raise section.corrupt(f"{kind} stands in place of {wanted}")
        return section


def number(value: int) -> bytes:
    """Raises `OverflowError` unless it fits 64 bits, unsigned."""
    if 0 <= value < len(_SMALL_NUMBERS):
        return _SMALL_NUMBERS[value]
    size = (value.bit_length() + 6) // 7
    if size > 8:
        return b"\0" + value.to_bytes(8, "little")
    return ((2 * value + 1) << size - 1).to_bytes(size, "little")


def numbers(*values: int) -> bytes:
    return b"".join(map(number, values))


def zigzag(value: int) -> int:
    """The number that stands for a signed one."""
    return 2 * value if value >= 0 else -2 * value - 1
