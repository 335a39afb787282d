"""Decoding JPEG files, sequential or progressive: from their segments to coefficients (ITU-T T.81)."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator, MutableSequence, Sequence
from itertools import product
from typing import NamedTuple

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import MAX_PIXELS, Array
from tfcall_opt.dialects.tf.kernels.images.jpeg_pixels import plane_of, to_rgb, upsampled

SIGNATURE = b"\xff\xd8\xff"
_BASELINE, _EXTENDED, _PROGRESSIVE, _HUFFMAN = 0xC0, 0xC1, 0xC2, 0xC4
_END, _SCAN, _QUANTIZATION, _RESTART, _ADOBE = 0xD9, 0xDA, 0xDB, 0xDD, 0xEE
_MARKER, _RESTART_MARKER = re.compile(rb"\xff([^\0\xff\xd0-\xd8])"), re.compile(rb"\xff+[\xd0-\xd7]")

# For each 16 bits that may come next, the length of the code that they start with, and its symbol.
Codes = list[tuple[int, int]]
# The coefficients of a block, in the zigzag order.
Block = MutableSequence[int]


class _Component(NamedTuple):
    down: int  # how many blocks it has in a unit
    across: int
    quantization: int
    shape: tuple[int, int]  # in samples
    blocks: Array


class _Band(NamedTuple):
    """What a scan holds: the first and last coefficient, and the bit at which it continues and ends."""

    first: int
    last: int
    is_refinement: bool
    shift: int


class _Interval:
    """The coded blocks between two restarts."""

    def __init__(self, data: bytes, band: _Band) -> None:
        self._data, self._at, self._band = data.replace(b"\xff\0", b"\xff"), 0, band
        self._levels = dict[int, int]()
        self._finished_blocks = 0

    def _peek(self) -> int:
        start = self._at >> 3
        return int.from_bytes(self._data[start : start + 3].ljust(3, b"\0")) >> 8 - (self._at & 7) & 0xFFFF

    def _bits(self, count: int) -> int:
        value = self._peek() >> 16 - count
        self._at += count
        return value

    def _symbol(self, codes: Codes) -> int:
        length, symbol = codes[self._peek()]
        self._at += length
        return symbol

    def _number(self, size: int) -> int:
        value = self._bits(size)
        return value if not size or value >> size - 1 else value + 1 - (1 << size)

    def read(self, block: Block, component: int, level_codes: Codes, detail_codes: Codes) -> None:
        first, last, is_refinement, shift = self._band
        if not first and is_refinement:
            block[0] |= self._bits(1) << shift
        elif not first:
            self._levels[component] = self._levels.get(component, 0) + self._number(self._symbol(level_codes))
            block[0] = self._levels[component] << shift
        if last:
            self._read_details(block, detail_codes)
        require(self._at <= 8 * len(self._data), "cannot read a JPEG file that is cut short")

    def _read_details(self, block: Block, codes: Codes) -> None:
        first, last, is_refinement, shift = self._band
        at = max(first, 1)
        while at <= last and not self._finished_blocks:
            zeros, size = divmod(self._symbol(codes), 16)
            if not size and zeros < 15:
                self._finished_blocks = (1 << zeros) + self._bits(zeros)
                break
            value = self._number(size) << shift
            at = self._refine(block, at, zeros) if is_refinement else at + zeros
            if value:
                block[at] = value
            at += 1
        if self._finished_blocks:
            self._finished_blocks -= 1
            if is_refinement:
                self._refine(block, at, 64)

    def _refine(self, block: Block, at: int, zeros: int) -> int:
        """Pass so many zeros, and give the place of the next. All others on the way get one more bit."""
        step = 1 << self._band.shift
        while at <= self._band.last and (block[at] or zeros):
            if not block[at]:
                zeros -= 1
            elif self._bits(1):
                block[at] += step if block[at] > 0 else -step
            at += 1
        return at


def _segments(data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Each marker, its parameters, and the coded data that follow."""
    found = _MARKER.search(data)
    while found and (marker := found[1][0]) != _END:
        end = found.end() + struct.unpack_from(">H", data, found.end())[0]
        parameters, found = data[found.end() + 2 : end], _MARKER.search(data, end)
        yield marker, parameters, data[end : found.start() if found else None]


def _huffman_tables(data: bytes) -> Iterator[tuple[int, Codes]]:
    while data:
        lengths = [length for length, count in enumerate(data[1:17], 1) for _ in range(count)]
        codes: Codes = []
        for length, symbol in zip(lengths, data[17:], strict=False):
            codes += [(length, symbol)] * (1 << 16 - length)
            require(len(codes) <= 1 << 16, "cannot read the codes of the JPEG file")
        yield data[0], codes
        data = data[17 + len(lengths) :]


def _quantization_tables(data: bytes) -> Iterator[tuple[int, Array]]:
    while data:
        table = numpy.frombuffer(data, ">u2" if data[0] >> 4 else "u1", 64, 1)
        yield data[0] & 15, table
        data = data[1 + table.nbytes :]


def _frame(data: bytes) -> dict[int, _Component]:
    bits, height, width, count = struct.unpack_from(">BHHB", data)
    require(
        bits == 8 and count in (1, 3), "can only be run on a JPEG file of 8 bits, grey or in three colours"
    )
    require(0 < width * height <= MAX_PIXELS, "cannot hold an image of {} by {} pixels", width, height)
    stated = [
        (name, *divmod(factors, 16), table) for name, factors, table in struct.iter_unpack("3B", data[6:])
    ]
    widest, tallest = (max(entry[at] for entry in stated) for at in (1, 2))
    rows, columns = -(-height // (8 * tallest)), -(-width // (8 * widest))
    components = {}
    for name, across, down, table in stated:
        require(
            0 < across <= widest <= 4 and 0 < down <= tallest <= 4 and widest % across == tallest % down == 0
        )
        shape = -(-height * down // tallest), -(-width * across // widest)
        blocks = numpy.zeros((rows * down, columns * across, 64), numpy.int16)
        components[name] = _Component(down, across, table, shape, blocks)
    return components


def _units(parts: Sequence[_Component]) -> Iterator[list[tuple[int, Array]]]:
    """The blocks that are coded together, each with the position of its component."""
    if len(parts) == 1:
        for place in product(*[range(-(-size // 8)) for size in parts[0].shape]):
            yield [(0, parts[0].blocks[place])]
        return
    rows, columns, _ = parts[0].blocks.shape
    for row, column in product(range(rows // parts[0].down), range(columns // parts[0].across)):
        yield [
            (at, part.blocks[row * part.down + y, column * part.across + x])
            for at, part in enumerate(parts)
            for y, x in product(range(part.down), range(part.across))
        ]


def _scan(
    header: bytes, data: bytes, frame: dict[int, _Component], codes: dict[int, Codes], period: int
) -> None:
    names, choices, (first, last, bits) = header[1:-3:2], header[2:-3:2], header[-3:]
    tables = [(codes.get(choice >> 4, []), codes.get(16 | choice & 15, [])) for choice in choices]
    band = _Band(first, last, bits > 15, bits & 15)
    intervals = [_Interval(part, band) for part in _RESTART_MARKER.split(data)]
    for count, unit in enumerate(_units([frame[name] for name in names])):
        for at, block in unit:
            intervals[count // period if period else 0].read(block.data, at, *tables[at])  # type: ignore[arg-type]


def decoded(data: bytes, channels: int, is_smooth: bool, is_accurate: bool) -> Array:
    """With the channels that the file has, if none are asked for."""
    require(channels in (0, 1, 3), "cannot give a JPEG file {} channels", channels)
    frame, codes, steps = dict[int, _Component](), dict[int, Codes](), dict[int, Array]()
    period, is_rgb, has_scan = 0, False, False
    for marker, parameters, coded in _segments(data):
        if marker in (_BASELINE, _EXTENDED, _PROGRESSIVE):
            frame = _frame(parameters)
        elif marker == _HUFFMAN:
            codes.update(_huffman_tables(parameters))
        elif marker == _QUANTIZATION:
            steps.update(_quantization_tables(parameters))
        elif marker == _RESTART:
            period = int.from_bytes(parameters)
        elif marker == _ADOBE and parameters.startswith(b"Adobe"):
            is_rgb = not parameters[11]
        elif marker == _SCAN:
            require(frame, "can only be run on a sequential or progressive JPEG file with Huffman codes")
            _scan(parameters, coded, frame, codes, period)
            has_scan = True
    require(has_scan, "cannot read a JPEG file that is cut short")
    parts, is_rgb = [*frame.values()], len(frame) == 3 and (is_rgb or bytes(frame) == b"RGB")
    require(channels != 1 or not is_rgb, "makes a JPEG file in RGB grey, which only TensorFlow can do")
    height, width = map(max, zip(*[part.shape for part in parts], strict=True))
    tallest, widest = map(max, zip(*[part[:2] for part in parts], strict=True))
    planes = [
        upsampled(
            plane_of(part.blocks, steps[part.quantization], is_accurate)[: part.shape[0], : part.shape[1]],
            (tallest // part.down, widest // part.across),
            is_smooth,
        )[:height, :width]
        for part in parts[: channels or None]
    ]
    if len(planes) == 1:
        planes *= channels or 1
    elif not is_rgb:
        planes = to_rgb(*planes)
    return numpy.stack(planes, -1).astype(numpy.uint8)
