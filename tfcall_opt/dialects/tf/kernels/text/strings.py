"""Kernels that join, split, cut or measure strings."""

from __future__ import annotations

import base64
import math
import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy

from tfcall_opt.dialects.tf import geometry
from tfcall_opt.dialects.tf.geometry import normalize_axis, require
from tfcall_opt.dialects.tf.kernels.base import Array, int64s, kernel, require_within, scalar, texts, vector
from tfcall_opt.dialects.tf.kernels.sparse.coordinates import require_splits, sparse_rows
from tfcall_opt.ir.spelling import to_bytes

# A byte that starts a character, with those that continue it. Bytes need not be valid UTF-8.
_CHARACTER = re.compile(rb"(?s).[\x80-\xbf]*")


def each(function: Callable[..., Any], *operands: Array) -> Array:
    """Apply a function to Python's values for the elements, which are broadcast."""
    spread = numpy.broadcast_arrays(*operands)
    return texts(map(function, *[x.ravel().tolist() for x in spread]), spread[0].shape)


@kernel("StringJoin")
def _join(*parts: Array, separator: str) -> Array:
    require(len({part.shape for part in parts} - {()}) <= 1)
    between = to_bytes(separator)
    return each(lambda *items: between.join(items), *parts)


@kernel("ReduceJoin")
def _join_along(x: Array, named: Array, *, keep_dims: bool, separator: str) -> Array:
    """The first axis that is named varies fastest."""
    order = [normalize_axis(axis, x.ndim) for axis in reversed(vector(named.reshape(-1)))]
    shape = geometry.reduced(x.shape, geometry.distinct_axes(order, x.ndim), keep_dims)
    moved = numpy.moveaxis(x, order, range(-len(order), 0))
    rows = moved.reshape(math.prod(shape), math.prod(x.shape[axis] for axis in order))
    return texts(map(to_bytes(separator).join, rows.tolist()), shape)


@kernel("UnsortedSegmentJoin")
def _join_segments(x: Array, ids: Array, count: Array, *, separator: str) -> Array:
    require(x.shape[: ids.ndim] == ids.shape)
    require_within(ids, scalar(count))
    rest = x.shape[ids.ndim :]
    segments: list[list[list[bytes]]] = [[[] for _ in range(math.prod(rest))] for _ in range(scalar(count))]
    for at, row in zip(ids.ravel().tolist(), x.reshape(ids.size, math.prod(rest)).tolist(), strict=True):
        for parts, item in zip(segments[at], row, strict=True):
            # No separator follows empty strings at the start.
            parts += [item] * bool(item or parts)
    return texts(
        [to_bytes(separator).join(parts) for row in segments for parts in row], (len(segments), *rest)
    )


@kernel("StringLength")
def _length(x: Array, *, unit: str) -> Array:
    return each(len if unit == "BYTE" else lambda text: sum(byte & 0xC0 != 0x80 for byte in text), x)


@kernel("Substr")
def _substring(x: Array, starts: Array, lengths: Array, *, unit: str) -> Array:
    def cut(text: bytes, start: int, length: int) -> bytes:
        units: Any = text if unit == "BYTE" else _CHARACTER.findall(text)
        require(abs(start) <= len(units), "position {} is out of range for a length of {}", start, len(units))
        if unit == "BYTE":
            return text[start:][: length if length >= 0 else None]
        require(max(start, length) >= 0, "cannot take {} characters from position {}", length, start)
        return b"".join(units[start:][: max(length, 0)])

    require(starts.shape == lengths.shape)
    return each(cut, x, starts, lengths)


@kernel("StringStrip")
def _strip(x: Array) -> Array:
    return each(bytes.strip, x)


@kernel("StringLower", "StringUpper")
def _change_case(x: Array, *, name: str, encoding: str) -> Array:
    require(encoding in ("", "utf-8"), "has no encoding named {!r}", encoding)
    if not encoding:
        return each(bytes.lower if name == "StringLower" else bytes.upper, x)
    change = str.lower if name == "StringLower" else str.upper
    # TensorFlow hands ICU a C string, which ends at a zero.
    return each(lambda text: change(text.partition(b"\0")[0].decode(errors="replace")).encode(), x)


@kernel("StringSplit")
def _split_at_bytes(x: Array, delimiters: Array, *, skip_empty: bool) -> list[Array]:
    """At any of the delimiters; without one, into single bytes."""
    require(x.ndim == 1)
    if not scalar(delimiters):
        return sparse_rows([re.findall(rb"(?s).", text) for text in x.tolist()])
    split = re.compile(b"[%s]" % re.escape(scalar(delimiters))).split
    return sparse_rows(
        [[part for part in split(text) if text and (part or not skip_empty)] for text in x.tolist()]
    )


@kernel("StringSplitV2")
def _split(x: Array, separator: Array, *, maxsplit: int) -> list[Array]:
    require(x.ndim == 1)
    return sparse_rows(
        [text.split(scalar(separator) or None, maxsplit) if maxsplit else [text] for text in x.tolist()]
    )


@kernel("StringNGrams")
def _ngrams(
    x: Array,
    splits: Array,
    *,
    separator: str,
    ngram_widths: list[int],
    left_pad: str,
    right_pad: str,
    pad_width: int,
    preserve_short_sequences: bool,
) -> list[Array]:
    require(x.ndim == splits.ndim == 1 and min(ngram_widths, default=1) > 0)
    if not x.size or not splits.size:
        return [texts([]), numpy.zeros_like(splits)]
    require_splits(splits, len(x))
    join, left, right = to_bytes(separator).join, to_bytes(left_pad), to_bytes(right_pad)

    def grams(words: list[bytes], width: int) -> list[bytes]:
        margin = width - 1 if pad_width < 0 else min(pad_width, width - 1)
        whole = [left] * margin + words + [right] * margin
        return [join(whole[start : start + width]) for start in range(len(whole) - width + 1)]

    found, ends = list[bytes](), [0]
    for start, stop in pairwise(splits.tolist()):
        words = x[start:stop].tolist()
        found += [gram for width in ngram_widths for gram in grams(words, width)]
        if preserve_short_sequences and words and len(found) == ends[-1]:
            found += grams(words, len(words) + 2 * pad_width)
        ends.append(len(found))
    return [texts(found), int64s(ends)]


@kernel("EncodeBase64")
def _to_base64(x: Array, *, pad: bool) -> Array:
    return each(lambda text: base64.urlsafe_b64encode(text).rstrip(b"" if pad else b"="), x)


@kernel("DecodeBase64")
def _from_base64(x: Array) -> Array:
    def decode(text: bytes) -> bytes:
        is_valid = re.fullmatch(rb"([\w-]{4})*([\w-]{2}(==)?|[\w-]{3}=?)?", text)
        require(is_valid, "needs web-safe base64, not {!r:.40}", text)
        return base64.urlsafe_b64decode(text + b"==")

    return each(decode, x)


@kernel("ShardedFilename")
def _shard_name(stem: Array, shard: Array, count: Array) -> bytes:
    return b"%s-%05d-of-%05d" % (scalar(stem), scalar(shard), scalar(count))
