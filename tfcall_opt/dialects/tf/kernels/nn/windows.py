"""The windows that slide over an image, for convolutions, pooling and patches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy
from numpy.lib.stride_tricks import as_strided

from tfcall_opt.dialects.tf.geometry import Sizes, require, window_padding
from tfcall_opt.dialects.tf.kernels.base import Array
from tfcall_opt.dialects.tf.kernels.tensors.rearranging import padded
from tfcall_opt.dialects.tf.layout import Layout


def channels_last(x: Array, layout: Layout) -> Array:
    return x.transpose(layout.permutation_to(Layout.CHANNELS_LAST, x.ndim))


def in_layout(x: Array, layout: Layout) -> Array:
    return x.transpose(Layout.CHANNELS_LAST.permutation_to(layout, x.ndim))


def spatial(values: Sequence[int], layout: Layout, neutral: int = 1) -> Sequence[int]:
    """Of one number for each axis, those for the axes of space. The others must do nothing."""
    require(
        values[0] == values[layout.channel_axis()] == neutral, "cannot slide along the batch or the channels"
    )
    return layout.spatial(values)


class Windows:
    """Over images of `shape`, which has the channels last. `layout` is that of the other arguments."""

    def __init__(
        self,
        shape: Sizes,
        window: Sequence[int],
        layout: Layout,
        strides: Sequence[int],
        padding: str,
        dilations: Sequence[int] = (),
        explicit: Sequence[int] = (),
    ) -> None:
        require(len(shape) == len(strides) == len(window) + 2)
        self.shape, self.window = shape, tuple(window)
        self.strides = spatial(strides, layout)
        self.dilations = spatial(dilations, layout) if dilations else [1] * len(window)
        require(min(*window, *self.strides, *self.dilations) >= 1)
        spans = [(size - 1) * dilation + 1 for size, dilation in zip(window, self.dilations, strict=True)]
        sizes = shape[1:-1]
        require(min(explicit) >= 0 if padding == "EXPLICIT" else not explicit)
        if padding == "EXPLICIT":
            before, after = (spatial(explicit[side::2], layout, 0) for side in (0, 1))
            self.widths = [*zip(before, after, strict=True)]
        else:
            self.widths = (
                [*map(window_padding, sizes, spans, self.strides)]
                if padding == "SAME"
                else [(0, 0)] * len(sizes)
            )
        self.padded_sizes = [size + sum(width) for size, width in zip(sizes, self.widths, strict=True)]
        # A window that is slightly too large gives an empty result.
        reaches = [
            (size - span + step, step)
            for size, span, step in zip(self.padded_sizes, spans, self.strides, strict=True)
        ]
        require(
            all(reach > -step for reach, step in reaches), "cannot fit a window of {} in {}", spans, [*sizes]
        )
        self.counts = tuple([max(reach // step, 0) for reach, step in reaches])

    def result_shape(self, channels: int) -> Sizes:
        return self.shape[0], *self.counts, channels

    def over(self, image: Array, filler: float = 0) -> Array:
        """A view, whose axes are the batch, the windows, the positions within one, and the channels."""
        if any(map(any, self.widths)):
            image = padded(image, [(0, 0), *self.widths, (0, 0)], numpy.array(filler, image.dtype))
        return self._view(numpy.ascontiguousarray(image))

    def blank(self, channels: int, dtype: numpy.dtype[numpy.generic]) -> tuple[Array, Array]:
        """Images of zeros, and a view like that of `over` through which to add to them."""
        whole = numpy.zeros((self.shape[0], *self.padded_sizes, channels), dtype)
        inside = [
            slice(before, before + size)
            for size, (before, _) in zip(self.shape[1:], self.widths, strict=False)
        ]
        return whole[(slice(None), *inside)], self._view(whole)

    def taps(self, view: Array) -> Iterator[tuple[Sizes, Array]]:
        """Each position within a window, with what all the windows hold there."""
        for position in numpy.ndindex(*self.window):
            yield position, view[(..., *position, slice(None))]

    def _view(self, whole: Array) -> Array:
        batch, *space, channel = whole.strides
        between, within = (
            [a * b for a, b in zip(space, steps, strict=True)] for steps in (self.strides, self.dilations)
        )
        shape = (len(whole), *self.counts, *self.window, whole.shape[-1])
        # numpy's strided views do not take the dtypes of ml_dtypes.
        plain = whole.view(f"u{whole.itemsize}") if whole.dtype.kind == "V" else whole
        return as_strided(plain, shape, (batch, *between, *within, channel)).view(whole.dtype)
