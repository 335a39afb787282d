"""Decoding PNG files."""

from __future__ import annotations

import struct
import zlib
from collections import defaultdict
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import MAX_PIXELS, Array, DType

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PALETTE = 3
_SAMPLES_BY_COLOUR_TYPE = {0: 1, 2: 3, _PALETTE: 1, 4: 2, 6: 4}
# The first row and column of each pass of an interlaced file, and the steps between them.
_PASSES = (0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)
# The shares of red, green and blue in grey, out of 2**15.
_LUMA = 9797, 19234, 3737


def _chunks(data: bytes) -> dict[bytes, bytearray]:
    """Those of one kind are joined."""
    chunks, at = defaultdict[bytes, bytearray](bytearray), len(SIGNATURE)
    while b"IEND" not in chunks:
        length, kind = struct.unpack_from(">I4s", data, at)
        end = at + 8 + length
        is_whole = (zlib.crc32(data[at + 4 : end]),) == struct.unpack_from(">I", data, end)
        require(is_whole or kind[:1].islower(), "cannot read a PNG file whose checksum is wrong")
        chunks[kind] += data[at + 8 : end]
        at = end + 4
    return dict(chunks)


def _unfiltered(lines: Array, step: int) -> Array:
    """A byte depends on those to its left and above it, so all those of a rising diagonal go together."""
    height, width = len(lines), (lines.shape[1] - 1) // step
    kinds, whole = lines[:, :1], numpy.zeros((height + 1, width + 1, step), numpy.int16)
    whole[1:, 1:] = lines[:, 1:].reshape(height, width, step)
    for diagonal in range(height + width - 1):
        y = numpy.arange(max(diagonal - width + 1, 0), min(diagonal + 1, height))
        x = diagonal - y
        left, above, corner = whole[y + 1, x], whole[y, x + 1], whole[y, x]
        neighbours = numpy.stack([left, above, corner])
        nearest = abs(neighbours - (left + above - corner)).argmin(0).choose(neighbours)
        guess = kinds[y].choose([0 * left, left, above, (left + above) >> 1, nearest])
        whole[y + 1, x + 1] = (whole[y + 1, x + 1] + guess) & 255
    return whole[1:, 1:].reshape(height, -1).astype(numpy.uint8)


def _samples(packed: bytes, shape: tuple[int, int, int], bits: int, is_interlaced: bool) -> Array:
    image, stream = numpy.empty(shape, numpy.uint16), zlib.decompressobj()
    for top, left, down, across in _PASSES if is_interlaced else [(0, 0, 1, 1)]:
        if not (part := image[top::down, left::across]).size:
            continue
        length = 1 + -(-part[0].size * bits // 8)
        lines = numpy.frombuffer(stream.decompress(packed, len(part) * length), numpy.uint8)
        packed = stream.unconsumed_tail
        rows = _unfiltered(lines.reshape(len(part), length), max(shape[2] * bits // 8, 1))
        if bits < 8:
            rows = (rows[..., None] >> numpy.arange(8 - bits, -1, -bits) & (1 << bits) - 1).reshape(
                len(rows), -1
            )
        part[...] = (rows.view(">u2") if bits == 16 else rows)[:, : part[0].size].reshape(part.shape)
    return image


def _with_alpha(samples: Array, bits: int, kind: int, chunks: dict[bytes, bytearray]) -> tuple[Any, Any]:
    """The colours and their opacity, in 8 bits or 16."""
    transparent = bytes(chunks.get(b"tRNS", b""))
    # TensorFlow takes the highest sample for opaque, also where that has fewer than 8 bits.
    opaque = numpy.full_like(samples[..., :1], (1 << bits) - 1)
    if kind == _PALETTE:
        palette = numpy.frombuffer(chunks[b"PLTE"].ljust(3 * 256, b"\0"), numpy.uint8).reshape(-1, 3)
        alphas = numpy.frombuffer(transparent.ljust(256, b"\xff"), numpy.uint8)
        return palette[samples[..., 0]], alphas[samples] if transparent else opaque
    if samples.shape[2] % 2 == 0:
        return samples[..., :-1], samples[..., -1:]
    full = (1 << max(bits, 8)) - 1
    if transparent:
        opaque = (samples != numpy.frombuffer(transparent, ">u2")).any(-1, keepdims=True) * full
    return samples * (full // ((1 << bits) - 1)), opaque


def decoded(data: bytes, channels: int, dtype: DType) -> Array:
    """With the channels that the file has, if none are asked for."""
    chunks = _chunks(data)
    width, height, bits, kind, _, _, is_interlaced = struct.unpack(">IIBBBBB", chunks[b"IHDR"])
    require(0 < width * height <= MAX_PIXELS, "cannot hold an image of {} by {} pixels", width, height)
    require(bits in (1, 2, 4, 8, 16) and channels in (0, 1, 3, 4))
    shape = height, width, _SAMPLES_BY_COLOUR_TYPE[kind]
    samples = _samples(bytes(chunks[b"IDAT"]), shape, bits, is_interlaced)
    colours, alpha = _with_alpha(samples, bits, kind, chunks)
    channels = channels or (3 + (b"tRNS" in chunks) if kind == _PALETTE else shape[2])
    if channels < 3 == colours.shape[2]:
        is_plain = not chunks.keys() & {b"cHRM", b"gAMA", b"iCCP", b"sRGB"}
        require(is_plain, "makes a PNG file with a colour profile grey, which only TensorFlow can do")
        colours = (colours @ numpy.array(_LUMA)[:, None] + (bits == 16) * 2**14) >> 15
    colours = numpy.broadcast_to(colours, (height, width, 3 if channels >= 3 else 1))
    pixels = numpy.concatenate([colours, alpha], -1)[..., :channels].astype(numpy.uint16)
    wide = pixels if bits == 16 else pixels * 257
    return (wide >> 8 if dtype.itemsize == 1 else wide).astype(dtype)
