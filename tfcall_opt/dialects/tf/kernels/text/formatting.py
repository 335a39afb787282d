"""Tensors as the text that `tf.print` and `tf.strings.format` show."""

from __future__ import annotations

from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import COMPLEX, FLOAT, STRING, Array, kernel
from tfcall_opt.ir.spelling import from_bytes, to_bytes

_ESCAPES = {code: f"\\{code:03o}" for code in (*range(32), 127)} | {
    ord(character): f"\\{letter}" for character, letter in zip("\n\r\t\"'\\", "nrt\"'\\", strict=True)
}


def _element(item: Any, dtype: numpy.dtype[Any]) -> str:
    """A float gets few digits if those read back as it, and otherwise all."""
    if dtype.kind == STRING:
        return f'"{from_bytes(item).translate(_ESCAPES)}"'
    if dtype.kind == COMPLEX:
        return f"({item.real:g},{item.imag:g})"
    if dtype.kind != FLOAT:
        return str(int(item))
    few, all = (15, 17) if dtype.itemsize == 8 else (6, 9)
    return f"{item:.{few if dtype.type(f'{item:.{few}g}') == item else all}g}"


def _summary(x: Array, ends: int, depth: int = 0) -> str:
    """Along each axis, only so many entries at either end."""
    if not x.ndim:
        return _element(x.item(), x.dtype)
    shown = [*range(ends), None, *range(len(x) - ends, len(x))] if 0 <= 2 * ends < len(x) else range(len(x))
    gap = "\n" * (x.ndim - 1) + " " * (depth + 1) if x.ndim > 1 else " "
    return f"[{gap.join(['...' if at is None else _summary(x[at, ...], ends, depth + 1) for at in shown])}]"


@kernel("StringFormat")
def _format(*operands: Array, template: str, placeholder: str, summarize: int) -> bytes:
    first, *rest = template.split(placeholder)
    require(len(rest) == len(operands), "has {} placeholders for {} tensors", len(rest), len(operands))
    shown = [_summary(x, summarize) if x.size else "[]" for x in operands]
    return to_bytes(first + "".join([text + after for text, after in zip(shown, rest, strict=True)]))
