"""Convolution, pooling, normalization and losses."""

from __future__ import annotations

import operator
from collections.abc import Sequence

from tfcall_opt.dialects.tf.layout import Layout, layout_of, layout_rank
from tfcall_opt.dialects.tf.shapes.signatures import signatures
from tfcall_opt.dialects.tf.shapes.site import (
    Learned,
    Site,
    UnsureError,
    rule,
    sure,
    unknown_sizes,
)
from tfcall_opt.dialects.tf.shapes.sizes import (
    UNKNOWN,
    ContradictionError,
    Size,
    broadcast,
    divided,
    equal_shape,
    equal_size,
    expect,
    may_be_equal,
    product,
    replaced,
    spell,
)

signatures(
    {
        "[n h w c] -> [n h w c]": "LRN LRNGrad Dilation2DBackpropInput Conv2DBackpropInputV2",
        "[...] -> [...]": "Conv3DBackpropInput",
        "* [...] -> [...]": "Conv2DBackpropFilterV2 Conv3DBackpropFilter Dilation2DBackpropFilter",
        "[n c] [n] -> [n] [n c]": "SparseSoftmaxCrossEntropyWithLogits",
        "[t n c] -> [n] [t n c]": "CTCLoss CTCLossV2",
        "[? n ?] [n] -> [? 2] [?] [2] [n 1]": "CTCGreedyDecoder",
        "[n ?] [n c] [n c] ->" + " [n c]" * 7: "LSTMBlockCell",
        "* [t n ?] [n c] [n c] ->" + " [t n c]" * 7: "BlockLSTM BlockLSTMV2",
        "[n ?] [n c] ->" + " [n c]" * 4: "GRUBlockCell",
    }
)


class _Layout:
    """Where the channels are: last, or right after the batch."""

    def __init__(self, op: Site) -> None:
        if (layout := layout_of(op)) is None:
            raise UnsureError
        self.channels_first = layout is Layout.CHANNELS_FIRST
        self.rank = 5 if "3D" in op.name or "Volume" in op.name else layout_rank(op)
        self.channels = layout.channel_axis(self.rank)
        self.shape = layout.arranged
        self.space = slice(2, None) if self.channels_first else slice(1, -1)

    def per_axis(self, sizes: Sequence[Size]) -> Sequence[Size]:
        if len(sizes) != self.rank:
            raise UnsureError
        return sizes

    def windows(
        self,
        op: Site,
        sizes: Sequence[Size],
        windows: Sequence[Size],
        strides: Sequence[Size],
        dilations: str = "dilations",
    ) -> list[Size]:
        """How many windows fit along each axis of space."""
        padding = op.attribute("padding")
        rates = self.per_axis(op.attribute(dilations, [1] * self.rank))[self.space]
        added: Sequence[Size] = [0] * self.rank
        if padding == "EXPLICIT":
            explicit = op.attribute("explicit_paddings")
            added = self.per_axis([*map(operator.add, explicit[::2], explicit[1::2])])
        return [
            _window_count(size + extra, (window - 1) * rate + 1, stride, padding)
            for size, extra, window, rate, stride in zip(
                sizes[self.space],
                added[self.space],
                windows,
                rates,
                self.per_axis(strides)[self.space],
                strict=True,
            )
        ]


def _window_count(size: Size, window: Size, stride: Size, padding: str) -> Size:
    if not isinstance(stride, int) or stride <= 0 or padding not in ("SAME", "VALID", "EXPLICIT"):
        return UNKNOWN
    reach = size + (stride - (1 if padding == "SAME" else window))
    if isinstance(reach, int) and reach < 0:
        # The kernels round towards zero, so a window that is slightly too large gives an empty result.
        expect(reach > -stride, f"cannot fit a window of {window} in a size of {size}")
        return 0
    return reach // stride


@rule("Conv2D Conv3D DepthwiseConv2dNative _FusedConv2D _FusedDepthwiseConv2dNative")
def _convolution(op: Site) -> Learned:
    if op.attribute("filter_format", "HWIO") != "HWIO":
        return None
    layout = _Layout(op)
    image, (*window, depth, count) = op.shape(0, layout.rank), op.shape(1, layout.rank)
    channels, is_depthwise = image[layout.channels], "Depthwise" in op.name
    if (
        isinstance(channels, int)
        and isinstance(depth, int)
        and depth
        and (channels != depth if is_depthwise else channels % depth)
    ):
        raise ContradictionError(f"has {channels} channels in {spell(image)}, but a filter for {depth}")
    if is_depthwise:
        count *= equal_size(depth, channels)
    return layout.shape(image[0], layout.windows(op, image, window, op.attribute("strides")), count)


@rule("AvgPool AvgPool3D MaxPool MaxPool3D MaxPoolV2 MaxPoolWithArgmax")
def _pool(op: Site) -> list[Learned]:
    layout = _Layout(op)
    image = op.shape(0, layout.rank)
    if op.name == "MaxPoolV2":
        window, strides = op.integers(1, 4), op.integers(2, 4)
    else:
        window, strides = op.attribute("ksize"), op.attribute("strides")
    space = layout.windows(op, image, layout.per_axis(window)[layout.space], strides)
    channels, depth = image[layout.channels], window[layout.channels]
    # Of the ops here, only these pool across channels.
    if op.name in ("MaxPool", "MaxPoolV2") and depth != 0:
        channels //= depth
    return op.each_result(layout.shape(image[0], space, channels))


@rule("Dilation2D")
def _dilation(op: Site) -> Learned:
    image, (*window, depth) = op.shape(0, 4), op.shape(1, 3)
    return (
        image[0],
        *_Layout(op).windows(op, image, window, op.attribute("strides"), "rates"),
        equal_size(image[3], depth),
    )


@rule("ExtractImagePatches ExtractVolumePatches")
def _patches(op: Site) -> Learned:
    layout = _Layout(op)
    image, window = op.shape(0, layout.rank), layout.per_axis(op.attribute("ksizes"))[layout.space]
    return (
        image[0],
        *layout.windows(op, image, window, op.attribute("strides"), "rates"),
        image[-1] * product(window),
    )


@rule("Conv2DBackpropInput")
def _transposed_convolution(op: Site) -> Learned:
    """The sizes are those of all four axes, or only height and width."""
    layout, batch = _Layout(op), op.shape(2, 4)[0]
    if op.operands[0].shape == (2,):
        return layout.shape(batch, op.integers(0), op.shape(1, 4)[2])
    stated = op.integers(0, 4)
    return (equal_size(stated[0], batch), *stated[1:])


@rule("AvgPoolGrad AvgPool3DGrad Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput")
def _input_of_stated_shape(op: Site) -> Learned:
    return op.integers(0, _Layout(op).rank)


@rule("Conv2DBackpropFilter Conv3DBackpropFilterV2 DepthwiseConv2dNativeBackpropFilter")
def _filter_of_stated_shape(op: Site) -> Learned:
    return op.integers(1, _Layout(op).rank)


@rule("MaxPoolGrad MaxPoolGradV2 MaxPool3DGrad MaxPoolGradWithArgmax")
def _pool_gradient(op: Site) -> Learned:
    return op.shape(0, _Layout(op).rank)


@rule("BiasAdd BiasAddV1")
def _bias(op: Site) -> Learned:
    shape, [length] = op.shape(0, min_rank=2), op.shape(1, 1)
    axis = 1 if _Layout(op).channels_first else len(shape) - 1
    if not may_be_equal((shape[axis],), (length,)):
        raise ContradictionError(f"cannot add a bias of size {length} to axis {axis} of {spell(shape)}")
    return replaced(shape, axis, equal_size(shape[axis], length))


@rule("BiasAddGrad")
def _bias_gradient(op: Site) -> Learned:
    if op.operands[0].shape is None:
        return (UNKNOWN,)
    return (op.shape(0, min_rank=2)[1 if _Layout(op).channels_first else -1],)


@rule("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
def _batch_normalization(op: Site) -> list[Learned]:
    """The sixth result is scratch space, whose shape is up to the device."""
    layout = _Layout(op)
    image = op.shape(0, layout.rank) if op.operands[0].shape is None else op.shape(0, min_rank=4)
    axis = 1 if layout.channels_first else len(image) - 1
    # In training, the mean and variance may be left empty.
    given = [op.shape(index, 1) for index in range(1, 3 if op.attribute("is_training") else 5)]
    channels = sure(equal_shape((image[axis],), *given))
    return [replaced(image, axis, *channels), channels, channels, channels, channels]


@rule("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3")
def _batch_normalization_gradient(op: Site) -> list[Learned]:
    layout = _Layout(op)
    image = equal_shape(*op.shapes[:2]) or unknown_sizes(layout.rank)
    axis = 1 if layout.channels_first and len(image) > 1 else len(image) - 1
    channels = sure(equal_shape((image[axis],), op.shape(2, 1)))
    return [replaced(image, axis, *channels), channels, channels, (0,), (0,)]


@rule("SoftmaxCrossEntropyWithLogits")
def _cross_entropy(op: Site) -> list[Learned]:
    shape = sure(broadcast(*[unknown_sizes(2) if shape is None else shape for shape in op.shapes[:2]]))
    return [shape[:1], shape]


@rule("CTCBeamSearchDecoder")
def _beam_search(op: Site) -> list[Learned]:
    paths = len(op.op.results) // 3
    batch = equal_size(op.shape(0, 3)[1], op.shape(1, 1)[0])
    sparse: list[Learned] = [(UNKNOWN, 2), (UNKNOWN,), (2,)]
    return [*[shape for shape in sparse for _ in range(paths)], (batch, paths)]


@rule("DepthToSpace SpaceToDepth")
def _depth_and_space(op: Site) -> Learned:
    layout, image, block = _Layout(op), op.shape(0, 4), op.attribute("block_size")
    if layout.rank != 4:
        return None
    space, channels = image[layout.space], image[layout.channels]
    if op.name == "DepthToSpace":
        return layout.shape(image[0], [size * block for size in space], divided(channels, block * block))
    return layout.shape(image[0], [divided(size, block) for size in space], channels * block * block)


@rule("SpaceToBatch SpaceToBatchND BatchToSpace BatchToSpaceND")
def _batch_and_space(op: Site) -> Learned:
    blocks = op.integers(1) if op.name.endswith("ND") else (op.attribute("block_size"),) * 2
    edges = op.integers(-1, 2 * len(blocks))
    batch, *sizes = op.shape(0, None if op.name.endswith("ND") else 4, min_rank=1 + len(blocks))
    space = zip(sizes, blocks, map(operator.add, edges[::2], edges[1::2]), strict=False)
    if op.name.startswith("Space"):
        changed = [batch * product(blocks), *[divided(size + edge, block) for size, block, edge in space]]
    else:
        changed = [divided(batch, product(blocks)), *[size * block - edge for size, block, edge in space]]
    return (*changed, *sizes[len(blocks) :])
