"""Booleans packed eight to a byte, lowest bit first.

Bytecode always holds them so. So does the hexadecimal text of MLIR 22, while TensorFlow's gives each a byte.
"""

from __future__ import annotations

from tfcall_opt.ir.blob import Buffer
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.types import IntegerType, Type

_TO_DIGITS = b"01" * 128
_FROM_DIGITS = bytes.maketrans(b"01", b"\0\1")


def is_boolean(element: Type) -> bool:
    return isinstance(element, IntegerType) and element.width == 1


def unpack_booleans(data: Buffer, count: int) -> bytes | None:
    """A byte for each boolean, or one for a splat. None if `data` is not `count` packed booleans."""
    if data in (b"\x00", b"\xff"):
        return bytes([data[0] & 1])
    if not count or len(data) != (count + 7) // 8:
        return None
    digits = f"{int.from_bytes(data, 'little'):0{count}b}"
    return digits[: -count - 1 : -1].encode().translate(_FROM_DIGITS)


def pack_booleans(constant: DenseAttr) -> bytes:
    data = bytes(constant.data)
    if constant.is_splat:
        return b"\xff" if data[0] & 1 else b"\x00"
    return int(data[::-1].translate(_TO_DIGITS) or b"0", 2).to_bytes((len(data) + 7) // 8, "little")
