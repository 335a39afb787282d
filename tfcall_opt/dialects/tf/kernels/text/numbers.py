"""Kernels that spell numbers, or read them from text or from raw bytes."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import (
    BOOL,
    COMPLEX,
    INTEGER,
    STRING,
    Array,
    DType,
    kernel,
    limits_of,
    scalar,
)
from tfcall_opt.dialects.tf.kernels.text.strings import each
from tfcall_opt.ir.spelling import to_bytes

_INTEGER = re.compile(rb"\s*[+-]?\d+\s*")
_FLOAT = re.compile(rb"(?i)\s*[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?|nan|(?P<hex>0x[\da-f]+))\s*")


@kernel("AsString")
def _spell(x: Array, *, precision: int, scientific: bool, shortest: bool, width: int, fill: str) -> Array:
    """As C's `printf` does."""
    kind = x.dtype.kind
    require(fill in ("", *" +-0#") and not (scientific and shortest), "has an invalid format")
    require(
        kind not in INTEGER + BOOL + STRING or not (scientific or shortest or precision >= 0),
        "has an invalid format",
    )
    if kind == BOOL:
        return each(lambda item: b"true" if item else b"false", x)
    letter = (
        "s" if kind == STRING else "d" if kind in INTEGER else "g" if shortest else "e" if scientific else "f"
    )
    flags = "" if kind == "u" and fill in "+ " else fill
    form = f"%{flags}{width if width > 0 else ''}{f'.{precision}' if precision >= 0 else ''}{letter}".encode()

    def spell(item: Any) -> bytes:
        if kind == COMPLEX and isinstance(item, complex):
            return b"(%s,%s)" % (spell(item.real), spell(item.imag))
        # C pads what is not a number with spaces, never with zeros.
        is_word = isinstance(item, float) and not math.isfinite(item)
        return (form.replace(b"%0", b"%") if is_word else form) % (item,)

    return each(spell, x)


def parsed_number(text: bytes, dtype: DType) -> float:
    if dtype.kind in INTEGER:
        is_valid = _INTEGER.fullmatch(text) and limits_of(dtype).min <= int(text) <= limits_of(dtype).max
        require(
            is_valid and (dtype.kind == "i" or b"-" not in text), "cannot read {!r:.40} as {}", text, dtype
        )
        return int(text)
    match = _FLOAT.fullmatch(text)
    require(match, "cannot read {!r:.40} as {}", text, dtype)
    return float.fromhex(text.decode()) if match and match["hex"] else float(text)


@kernel("StringToNumber")
def _to_number(x: Array, *, dtype: DType) -> Array:
    return each(lambda text: parsed_number(text, dtype), x)


@kernel("DecodeRaw", "DecodePaddedRaw")
def _from_raw(x: Array, fixed: Array | None = None, *, dtype: DType, little_endian: bool) -> Array:
    items = x.ravel().tolist()
    length = max(map(len, items), default=0) if fixed is None else scalar(fixed)
    require(fixed is not None or len({*map(len, items)}) <= 1, "needs strings of one length")
    require(
        length % dtype.itemsize == 0 and (fixed is None or length > 0),
        "cannot read {} bytes as {}",
        length,
        dtype,
    )
    numbers = numpy.frombuffer(b"".join([item[:length].ljust(length, b"\0") for item in items]), dtype)
    return (numbers if little_endian else numbers.byteswap()).reshape(*x.shape, length // dtype.itemsize)


def _fields(record: bytes, delimiter: bytes, has_quotes: bool) -> list[bytes]:
    if not has_quotes:
        require(b"\n" not in record and b"\r" not in record, "cannot read the record {!r:.40}", record)
        return record.split(delimiter) if record else []
    field = re.compile(rb'(?:"((?:[^"]|"")*)"|([^"\r\n%s]*))(%s|\Z)' % ((re.escape(delimiter),) * 2))
    fields, at, goes_on = [], 0, bool(record)
    while goes_on:
        match = field.match(record, at)
        require(match, "cannot read the record {!r:.40}", record)
        assert match
        fields.append(match[2] if match[1] is None else match[1].replace(b'""', b'"'))
        at, goes_on = match.end(), bool(match[3])
    return fields


@kernel("DecodeCSV")
def _from_csv(
    records: Array,
    *defaults: Array,
    field_delim: str,
    use_quote_delim: bool,
    na_value: str,
    select_cols: list[int],
) -> list[Array]:
    """An empty field takes its column's default, and must have one."""
    require(len(to_bytes(field_delim)) == 1 and all(x.size <= 1 and x.ndim <= 1 for x in defaults))
    columns = [numpy.empty(records.size, default.dtype) for default in defaults]
    for row, record in enumerate(records.ravel().tolist()):
        fields = _fields(record, to_bytes(field_delim), use_quote_delim)
        fields = [fields[at] for at in select_cols if at < len(fields)] if select_cols else fields
        require(
            len(fields) == len(columns),
            "needs {} fields, but record {} has {}",
            len(columns),
            row,
            len(fields),
        )
        for at, (column, field, default) in enumerate(zip(columns, fields, defaults, strict=True)):
            if field in (b"", to_bytes(na_value)):
                require(default.size, "needs field {}, which record {} lacks", at, row)
                column[row] = default.item()
            else:
                column[row] = field if column.dtype.kind == STRING else parsed_number(field, column.dtype)
    return [column.reshape(records.shape) for column in columns]
