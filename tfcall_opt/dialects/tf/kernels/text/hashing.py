"""Hashes of strings: FarmHash's 64-bit fingerprint, SipHash-2-4 and MurmurHash64A."""

from __future__ import annotations

import struct
from collections.abc import Sequence

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import STRING, Array, kernel, scalar
from tfcall_opt.dialects.tf.kernels.text.strings import each

_WORD = 2**64 - 1
_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_MURMUR, _MURMUR_SEED = 0xC6A4A7935BD1E995, 0xDECAFCAFFE

# Sums and products may run over 64 bits: the functions that move bits to the right cut them off first.


def _rotated(x: int, by: int) -> int:
    """To the right."""
    x &= _WORD
    return x >> by | (x << 64 - by) & _WORD


def _mixed(x: int) -> int:
    x &= _WORD
    return x ^ x >> 47


def _of_pair(u: int, v: int, factor: int) -> int:
    return _mixed((v ^ _mixed((u ^ v) * factor)) * factor) * factor & _WORD


def _words(data: bytes, start: int, count: int) -> tuple[int, ...]:
    return struct.unpack_from(f"<{count}Q", data, start)


def _short_fingerprint(data: bytes, factor: int) -> int:
    size = len(data)
    if size >= 8:
        a, b = _words(data, 0, 1)[0] + _K2, _words(data, -8, 1)[0]
        return _of_pair(_rotated(b, 37) * factor + a, (_rotated(a, 25) + b) * factor, factor)
    if size >= 4:
        head, tail = (int.from_bytes(part, "little") for part in (data[:4], data[-4:]))
        return _of_pair(size + (head << 3), tail, factor)
    if size:
        return _mixed((data[0] + (data[size // 2] << 8)) * _K2 ^ (size + (data[-1] << 2)) * _K0) * _K2 & _WORD
    return _K2


def _medium_fingerprint(data: bytes, factor: int) -> int:
    (a, b), (d, c) = _words(data, 0, 2), _words(data, -16, 2)
    a, c = a * (_K1 if len(data) <= 32 else _K2), c * factor
    y = _rotated(a + b, 43) + _rotated(c, 30) + d * _K2
    z = _of_pair(y, a + _rotated(b + _K2, 18) + c, factor)
    if len(data) <= 32:
        return z
    (e, f), (g, h) = _words(data, 16, 2), _words(data, -32, 2)
    e, g, h = e * factor, (y + g) * factor, (z + h) * factor
    return _of_pair(_rotated(e + f, 43) + _rotated(g, 30) + h, e + _rotated(f + a, 18) + g, factor)


def _absorbed(words: Sequence[int], a: int, b: int) -> tuple[int, int]:
    first = a + words[0]
    a = first + words[1] + words[2]
    return a + words[3] & _WORD, _rotated(b + first + words[3], 21) + _rotated(a, 44) + first & _WORD


def _long_fingerprint(data: bytes) -> int:
    """Blocks of 64 bytes. The last one ends with the data, and so may overlap the one before."""
    x, y = 81 * _K2 + _words(data, 0, 1)[0], 81 * _K1 + 113
    z, factor, weight = _mixed(y * _K2 + 113) * _K2, _K1, 1
    v0 = v1 = w0 = w1 = 0
    for start in (*range(0, len(data) - 64, 64), -64):
        if start < 0:
            factor, weight = _K1 + 2 * (z & 0xFF), 9
            w0 += (len(data) - 1) % 64
            v0 += w0
            w0 += v0
        block = _words(data, start, 8)
        x = _rotated(x + y + v0 + block[1], 37) * factor ^ w1 * weight
        y = _rotated(y + v1 + block[6], 42) * factor + v0 * weight + block[5]
        z = _rotated(z + w0, 33) * factor
        (v0, v1), (w0, w1) = (
            _absorbed(block[:4], v1 * factor, x + w0),
            _absorbed(block[4:], z + w1, y + block[2]),
        )
        x, z = z, x
    return _of_pair(_of_pair(v0, w0, factor) + _mixed(y) * _K0 + z, _of_pair(v1, w1, factor) + x, factor)


def fingerprint(data: bytes) -> int:
    if len(data) > 64:
        return _long_fingerprint(data)
    return (_short_fingerprint if len(data) <= 16 else _medium_fingerprint)(data, _K2 + 2 * len(data))


def _murmur_step(state: int, word: int) -> int:
    return (state ^ _mixed(word * _MURMUR) * _MURMUR) * _MURMUR & _WORD


def chained(first: int, second: int) -> int:
    """One fingerprint for two."""
    return _mixed(_mixed(_murmur_step(first ^ _MURMUR, second)) * _MURMUR)


def _murmur(data: bytes) -> int:
    state, whole = _MURMUR_SEED ^ len(data) * _MURMUR, len(data) // 8
    for word in _words(data, 0, whole):
        state = _murmur_step(state, word)
    if rest := data[8 * whole :]:
        state = (state ^ int.from_bytes(rest, "little")) * _MURMUR
    return _mixed(_mixed(state) * _MURMUR)


def keyed_hash(key: Sequence[int], data: bytes) -> int:
    require(len(key) == 2, "needs a key of two numbers")
    constants = struct.unpack(">4Q", b"somepseudorandomlygeneratedbytes")
    a, b, c, d = ((constant ^ half) & _WORD for constant, half in zip(constants, [*key, *key], strict=True))
    padded = data + bytes(7 - len(data) % 8) + bytes([len(data) % 256])
    for word in (*_words(padded, 0, len(padded) // 8), None):
        c, d = (c ^ 0xFF, d) if word is None else (c, d ^ word)
        for _ in range(4 if word is None else 2):
            for first, second in ((13, 16), (17, 21)):
                a, c = a + b & _WORD, c + d & _WORD
                a, b, c, d = c, _rotated(b, 64 - first) ^ a, _rotated(a, 32), _rotated(d, 64 - second) ^ c
        a ^= word or 0
    return int(a ^ b ^ c ^ d)


@kernel("StringToHashBucket", "StringToHashBucketFast")
def _bucket(x: Array, *, name: str, num_buckets: int) -> Array:
    function = fingerprint if name.endswith("Fast") else _murmur
    return each(lambda text: function(text) % num_buckets, x)


@kernel("StringToHashBucketStrong")
def _keyed_bucket(x: Array, *, num_buckets: int, key: list[int]) -> Array:
    return each(lambda text: keyed_hash(key, text) % num_buckets, x)


@kernel("Fingerprint", moves=True)
def _fingerprints(x: Array, method: Array) -> Array:
    """Eight bytes for each row. That of several strings is the fingerprint of their fingerprints."""
    require(scalar(method) == b"farmhash64", "has no method {!r}", scalar(method))
    rows = x.reshape(len(x), x.size // max(len(x), 1))
    if x.dtype.kind == STRING:
        rows = each(fingerprint, rows).astype("<u8")
    if x.dtype.kind != STRING or rows.shape[1] != 1:
        rows = numpy.array([fingerprint(row.tobytes()) for row in rows], "<u8")
    return rows.reshape(-1).view(numpy.uint8).reshape(-1, 8)
