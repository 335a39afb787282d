"""Kernels that turn sound into the features of speech models."""

from __future__ import annotations

import io
import math
import wave
from typing import Any

import numpy
from numpy.lib.stride_tricks import sliding_window_view

from tfcall_opt.dialects.tf.geometry import NotEvaluableError, require
from tfcall_opt.dialects.tf.kernels.base import Array, kernel, scalar


@kernel("DecodeWav")
def _decode_wav(contents: Array, *, desired_channels: int, desired_samples: int) -> list[Any]:
    """Missing samples are zeros, and missing channels repeat the last."""
    try:
        with wave.open(io.BytesIO(scalar(contents))) as file:
            channels, width, rate, count, *_ = file.getparams()
            data = file.readframes(count)
    except (wave.Error, EOFError, RuntimeError):
        raise NotEvaluableError("cannot read the WAV file") from None
    require(width == 2 and len(data) == 2 * count * channels, "needs a whole WAV file of 16-bit samples")
    samples = numpy.frombuffer(data, "<i2").reshape(count, channels) / numpy.float32(1 << 15)
    if desired_samples >= 0:
        samples = numpy.pad(samples, [(0, max(desired_samples - count, 0)), (0, 0)])[:desired_samples]
    return [
        samples.take(numpy.arange(channels if desired_channels < 0 else desired_channels), 1, mode="clip"),
        rate,
    ]


@kernel("AudioSpectrogram")
def _spectrogram(x: Array, *, window_size: int, stride: int, magnitude_squared: bool) -> Any:
    require(x.ndim == 2 and window_size > 1 and stride > 0)
    length = 1 << (window_size - 1).bit_length()
    if len(x) < window_size:
        return numpy.zeros((x.shape[1], 0, length // 2 + 1))
    frames = sliding_window_view(x.T, window_size, 1)[:, ::stride]
    magnitudes = abs(numpy.fft.rfft(frames * numpy.hanning(window_size + 1)[:-1], length))
    return magnitudes**2 if magnitude_squared else magnitudes


def _mels(hertz: Any) -> Any:
    return 1127 * numpy.log1p(hertz / 700)


@kernel("Mfcc")
def _cepstrum(
    powers: Array,
    rate: Array,
    *,
    lower_frequency_limit: float,
    upper_frequency_limit: float,
    filterbank_channel_count: int,
    dct_coefficient_count: int,
) -> Any:
    """Triangular filters, evenly spaced in mels; then the cosine transform of the logarithms."""
    low, high, channels = lower_frequency_limit, upper_frequency_limit, filterbank_channel_count
    require(powers.ndim == 3 and powers.shape[2] > 1 and scalar(rate) > 0)
    require(0 <= low < high and 0 < dct_coefficient_count <= channels)
    bins, hertz_per_bin = numpy.arange(powers.shape[2]), scalar(rate) / 2 / (powers.shape[2] - 1)
    first, last = int(1.5 + low / hertz_per_bin), int(high / hertz_per_bin)
    require(last < len(bins), "has an upper frequency above half the sample rate")
    places = (_mels(bins * hertz_per_bin) - _mels(low)) / (_mels(high) - _mels(low)) * (channels + 1)
    filters = numpy.maximum(1 - abs(places[:, None] - numpy.arange(1, channels + 1)), 0)
    energies = numpy.sqrt(powers[..., first : last + 1], dtype=numpy.float64) @ filters[first : last + 1]
    angles = (
        numpy.outer(numpy.arange(channels) + 0.5, numpy.arange(dct_coefficient_count)) * math.pi / channels
    )
    return numpy.log(numpy.maximum(energies, 1e-12)) @ numpy.cos(angles) * math.sqrt(2 / channels)
