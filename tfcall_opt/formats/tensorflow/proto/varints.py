"""Numbers of seven bits to a byte, as protobufs and checkpoints store lengths."""

from __future__ import annotations

from tfcall_opt.ir.blob import Buffer

_MAX_BYTES = 10


def varint(number: int) -> bytes:
    digits = bytearray()
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    digits.append(number)
    return bytes(digits)


class Cursor:
    """Reads bytes in order. Raises `ValueError` at what would lead past their end."""

    def __init__(self, data: Buffer, position: int = 0) -> None:
        self.data = data
        self.position = position

    @property
    def remaining(self) -> int:
        return len(self.data) - self.position

    def varint(self) -> int:
        number = 0
        for index, digit in enumerate(self.data[self.position : self.position + _MAX_BYTES]):
            number |= (digit & 0x7F) << 7 * index
            if digit < 0x80:
                self.position += index + 1
                return number
        raise ValueError("a number has no end")

    def take(self, count: int) -> Buffer:
        if count > self.remaining:
            raise ValueError("a length leads past the end of the data")
        self.position += count
        return self.data[self.position - count : self.position]

    def little_endian(self, width: int) -> int:
        return int.from_bytes(self.take(width), "little")

    def lengths(self, count: int) -> list[int]:
        if count > self.remaining:
            raise ValueError(f"there are too few bytes for {count} elements")
        return [self.varint() for _ in range(count)]
