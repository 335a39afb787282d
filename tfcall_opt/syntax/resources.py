"""The values in a file's `{-# #-}` section."""

from __future__ import annotations

import binascii

from tfcall_opt.ir.blob import Blob, Buffer, BufferBlob

DIALECT_GROUP = "dialect_resources"
EXTERNAL_GROUP = "external_resources"
_ALIGNMENT_BYTES = 4


class ResourceBlob(BufferBlob):
    def __init__(self, data: Buffer, alignment: int) -> None:
        super().__init__(data)
        self.alignment = alignment

    def alignment_digits(self) -> str:
        """What text puts before the digits of the bytes."""
        return self.alignment.to_bytes(_ALIGNMENT_BYTES, "little").hex().upper()


def resource_blob(value: str | Blob) -> ResourceBlob | None:
    """The blob that a resource is, or spells. None for a string or a boolean."""
    if not isinstance(value, str):
        return value if isinstance(value, ResourceBlob) else None
    try:
        data = binascii.a2b_hex(value[3:-1]) if value.startswith('"0x') else b""
    except ValueError:
        return None
    alignment = int.from_bytes(data[:_ALIGNMENT_BYTES], "little")
    is_blob = len(data) >= _ALIGNMENT_BYTES and alignment.bit_count() == 1
    return ResourceBlob(memoryview(data)[_ALIGNMENT_BYTES:], alignment) if is_blob else None
