"""Kernels that decode an image file. As in TensorFlow, the content tells the format, whichever op is used."""

from __future__ import annotations

import struct
import zlib
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import NotEvaluableError, require
from tfcall_opt.dialects.tf.kernels.base import FLOAT, Array, DType, kernel, limits_of, scalar
from tfcall_opt.dialects.tf.kernels.images import jpeg, png

_UINT8, _UINT16 = numpy.dtype(numpy.uint8), numpy.dtype(numpy.uint16)


def _bitmap(data: bytes, channels: int) -> Array:
    """Rows are padded to whole words, and run upwards unless the height is negative."""
    start, _, width, height, _, bits = struct.unpack_from("<IIiiHH", data, 10)
    require(bits in (8, 24, 32) and channels in (0, 1, 3, 4) and width > 0 and height)
    depth, stride = bits // 8, (bits * width + 31) // 32 * 4
    rows = numpy.frombuffer(data, _UINT8, stride * abs(height), start).reshape(-1, stride)
    pixels = rows[:: -1 if height > 0 else 1, : width * depth].reshape(-1, width, depth)
    require(channels != 1 or depth == 1, "cannot make a coloured BMP file grey")
    colours = pixels[..., [2, 1, 0] if depth > 1 else [0, 0, 0]]
    alpha = pixels[..., 3:] if depth == 4 else numpy.full_like(pixels[..., :1], 255)
    return numpy.concatenate([colours, alpha], -1)[..., : channels or depth]


@kernel("DecodeBmp", "DecodeImage", "DecodeJpeg", "DecodePng")
def _decode(
    contents: Array,
    *,
    name: str,
    dtype: DType,
    channels: int,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    dct_method: str = "",
) -> Any:
    data = scalar(contents)
    is_bitmap = data.startswith(b"BM")
    require(name == "DecodeImage" or is_bitmap == (name == "DecodeBmp"), "cannot take a file of this format")
    try:
        if data.startswith(png.SIGNATURE):
            pixels = png.decoded(data, channels, _UINT8 if dtype == _UINT8 else _UINT16)
        elif data.startswith(jpeg.SIGNATURE):
            require(ratio == 1, "shrinks a JPEG file while decoding it, which only TensorFlow can do")
            pixels = jpeg.decoded(data, channels, fancy_upscaling, dct_method == "INTEGER_ACCURATE")
        else:
            require(is_bitmap, "can only be run on a JPEG, PNG or BMP file")
            pixels = _bitmap(data, channels)
    except (struct.error, zlib.error, LookupError, ValueError):
        raise NotEvaluableError("cannot read the image, which is damaged or cut short") from None
    if dtype.kind == FLOAT:
        return pixels.astype(dtype) * dtype.type(1 / limits_of(pixels.dtype).max)
    return pixels.astype(dtype) << dtype.type(8 * (dtype.itemsize - pixels.itemsize))
