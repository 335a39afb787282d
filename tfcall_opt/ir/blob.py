"""The bytes of a large constant, left where they are until something needs them."""

from __future__ import annotations

import binascii
from collections.abc import Callable, Iterator

Buffer = bytes | memoryview
# A multiple of every element's size.
SAMPLE_BYTES = 256
_HEX_STRIDE = 1 << 15


class Blob:
    """Blobs with the same bytes are equal. They hash by a sample, so only likely twins are read whole."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._sample: bytes | None = None
        self._digest: bytes | None = None

    def check(self) -> None:
        """Raise now the `OptError` that `read` would."""

    def read(self) -> Buffer:
        """All the bytes. Raises `OptError` if they turn out to be corrupt."""
        raise NotImplementedError

    def peek(self, start: int, stop: int) -> bytes:
        """A few of the bytes, unchecked."""
        raise NotImplementedError

    def hex_digits(self) -> Iterator[str]:
        """The bytes in upper case, a little at a time."""
        data = self.read()
        return (data[at : at + _HEX_STRIDE].hex().upper() for at in range(0, self.size, _HEX_STRIDE))

    def sample(self) -> bytes:
        if self._sample is None:
            middle = self.size // 2 // SAMPLE_BYTES * SAMPLE_BYTES
            starts = 0, middle, self.size - SAMPLE_BYTES
            self._sample = b"".join([self.peek(start, start + SAMPLE_BYTES) for start in starts])
        return self._sample

    def digest(self) -> bytes:
        if self._digest is None:
            from hashlib import sha256

            self._digest = sha256(self.read()).digest()
        return self._digest

    def __hash__(self) -> int:
        return hash(self.sample())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Blob) or (self.size, self.sample()) != (other.size, other.sample()):
            return False
        return self is other or self.digest() == other.digest()


class BufferBlob(Blob):
    """Bytes in memory: a range of a mapped file, or an array. `check` runs before they are first read."""

    def __init__(self, data: Buffer, check: Callable[[Buffer], None] | None = None) -> None:
        super().__init__(len(data))
        self._data = data
        self._check = check

    def check(self) -> None:
        if self._check:
            self._check(self._data)
            self._check = None

    def read(self) -> Buffer:
        self.check()
        return self._data

    def peek(self, start: int, stop: int) -> bytes:
        return bytes(self._data[start:stop])


class HexBlob(Blob):
    """A span of text that holds pairs of hexadecimal digits. It is decoded anew for each `read`."""

    def __init__(self, text: str, start: int, stop: int) -> None:
        super().__init__((stop - start) // 2)
        self._text = text
        self._start = start

    def read(self) -> Buffer:
        return self.peek(0, self.size)

    def peek(self, start: int, stop: int) -> bytes:
        return binascii.a2b_hex(self._digits(start, stop))

    def hex_digits(self) -> Iterator[str]:
        for at in range(0, self.size, _HEX_STRIDE):
            yield self._digits(at, min(at + _HEX_STRIDE, self.size)).upper()

    def _digits(self, start: int, stop: int) -> str:
        return self._text[self._start + 2 * start : self._start + 2 * stop]
