"""Kernels between encoded strings and code points."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from tfcall_opt.dialects.tf.geometry import NotEvaluableError, require
from tfcall_opt.dialects.tf.kernels.base import Array, DType, int64s, kernel, texts
from tfcall_opt.dialects.tf.kernels.sparse.coordinates import require_splits, splits_of
from tfcall_opt.dialects.tf.kernels.text.strings import each

_LAST_CONTROL = 0x1F


def _codec(data: bytes, encoding: str) -> tuple[str, int]:
    """Python's name for it, and the length of the byte order mark. Without one, the high byte comes first."""
    try:
        name = codecs.lookup(encoding).name
    except LookupError:
        raise NotEvaluableError(f"has no encoding named {encoding!r}") from None
    if name not in ("utf-16", "utf-32"):
        return name, 0
    marks = {order: "\ufeff".encode(order) for order in (f"{name}-le", f"{name}-be")}
    return next(
        ((order, len(mark)) for order, mark in marks.items() if data.startswith(mark)), (f"{name}-be", 0)
    )


def _decoded(
    data: bytes, encoding: str, errors: str, replacement: int, replaces_controls: bool
) -> Iterator[tuple[int, int]]:
    """Each code point, with its offset."""
    codec, at = _codec(data, encoding)
    while at < len(data):
        try:
            text, resumed = data[at:].decode(codec), None
        except UnicodeDecodeError as error:
            require(errors != "strict", "cannot read {!r:.40} as {}", data, encoding)
            text, resumed = data[at : at + error.start].decode(codec), at + error.end
        for character in text:
            is_replaced = replaces_controls and ord(character) <= _LAST_CONTROL
            if not is_replaced or errors != "ignore":
                yield replacement if is_replaced else ord(character), at
            at += len(character.encode(codec))
        if resumed is None:
            return
        if errors == "replace":
            yield replacement, at
        at = resumed


def _is_character(code: int) -> bool:
    return 0 <= code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF


@kernel("UnicodeDecode", "UnicodeDecodeWithOffsets")
def _decode(
    x: Array,
    *,
    dtypes: list[DType],
    input_encoding: str,
    errors: str,
    replacement_char: int,
    replace_control_characters: bool,
) -> list[Any]:
    rows = [
        [*_decoded(data, input_encoding, errors, replacement_char, replace_control_characters)]
        for data in x.flat
    ]
    codes, offsets = int64s([pair for row in rows for pair in row]).reshape(-1, 2).T
    return [splits_of([*map(len, rows)]), codes, offsets][: len(dtypes)]


@kernel("UnicodeEncode")
def _encode(
    codes: Array, splits: Array, *, errors: str, output_encoding: str, replacement_char: int
) -> Array:
    def character(code: int) -> str:
        if _is_character(code):
            return chr(code)
        require(errors != "strict", "cannot encode {}, which is no character", code)
        return chr(replacement_char) if errors == "replace" else ""

    require(codes.ndim == 1)
    require_splits(splits, len(codes))
    characters = [*map(character, codes.tolist())]
    return texts(
        ["".join(characters[start:stop]).encode(output_encoding) for start, stop in pairwise(splits.tolist())]
    )


@kernel("UnicodeTranscode")
def _transcode(
    x: Array,
    *,
    input_encoding: str,
    output_encoding: str,
    errors: str,
    replacement_char: int,
    replace_control_characters: bool,
) -> Array:
    def transcoded(data: bytes) -> bytes:
        if errors == "strict" and replace_control_characters:
            codes = [code for code, _ in _decoded(data, input_encoding, errors, replacement_char, False)]
            require(min(codes, default=32) > _LAST_CONTROL, "finds a control character in {!r:.40}", data)
        found = _decoded(data, input_encoding, errors, replacement_char, replace_control_characters)
        return "".join([chr(code) for code, _ in found]).encode(output_encoding)

    return each(transcoded, x)
