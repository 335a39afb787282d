"""Cases for decoding images. Those in jpegs/ are random colours, saved with OpenCV."""

import struct
import zlib
from pathlib import Path

from kernels.cases.dice import makes, strings

JPEGS = sorted(Path(__file__).with_name("jpegs").iterdir())
# The pass of an interlaced PNG file that holds each pixel of a tile.
PASSES = ["16462646", "77777777", "56565656", "77777777", "36463646", "77777777", "56565656", "77777777"]


def _png(d):
    """Any bytes are an image under any filter."""
    kind, samples = d.choice([(0, 1), (2, 3), (3, 1), (4, 2), (6, 4)])
    bits = d.choice({0: [1, 2, 4, 8, 16], 3: [1, 2, 4, 8]}.get(kind, [8, 8, 16]))
    (height, width), is_interlaced = d.sizes(2, 6), d.flag()
    widths = [row[:width].count(number) for number in "1234567" for row in PASSES[:height]]
    lines = [
        bytes([d.randrange(5)]) + d.randbytes(-(-count * samples * bits // 8))
        for count in (widths if is_interlaced else [width] * height)
        if count
    ]
    packed = zlib.compress(b"".join(lines))
    chunks = [(b"IHDR", struct.pack(">IIBBBBB", width, height, bits, kind, 0, 0, is_interlaced))]
    chunks += [(b"PLTE", d.randbytes(3 << bits))] if kind == 3 else []
    chunks += [(b"tRNS", bytes([0, 1] * samples))] if kind < 4 and d.flag() else []
    chunks += [(b"IDAT", packed[:7]), (b"IDAT", packed[7:]), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        for name, data in chunks
    )


def _bmp(d):
    (height, width), bits = d.sizes(2), d.choice([8, 24, 32])
    header = struct.pack("<2s8xIIiiHH24x", b"BM", 54, 40, width, height * d.choice([1, -1]), 1, bits)
    return header + d.randbytes(height * ((bits * width + 31) // 32 * 4))


def _jpeg(d):
    return d.choice(JPEGS).read_bytes()


@makes("DecodeBmp DecodeImage DecodeJpeg DecodePng")
def _file(d):
    own = {"DecodeBmp": _bmp, "DecodeJpeg": _jpeg, "DecodePng": _png}
    data = (own[d.name] if d.name in own and d.random() < 0.9 else d.choice([*own.values()]))(d)
    attrs = {"channels": d.choice([0, 0, 3, 3, 4] + [1] * (not data.startswith(b"BM")))}
    if d.name == "DecodeJpeg":
        attrs |= {"fancy_upscaling": d.random() < 0.8, "dct_method": d.choice(["", "INTEGER_ACCURATE"])}
    elif d.name != "DecodeBmp":
        attrs["dtype"] = d.dtype
    return [strings(data if d.random() < 0.95 else data[: len(data) // 2])], attrs
