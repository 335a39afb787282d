"""Cases for the layers of networks."""

from kernels.cases.dice import ints, longs, makes
from tfcall_opt.ops.opdefs import op_def


@makes("BiasAdd BiasAddV1 BiasAddGrad")
def _bias(d):
    x, layout = d.tensor(d.shape(2, 4)), d.choice(["NHWC", "NCHW"])
    operands = [x, d.tensor([x.shape[1 if layout == "NCHW" else -1]])]
    return operands[: len(op_def(d.name).inputs)], {} if d.name == "BiasAddV1" else {"data_format": layout}


def _sliding(d, is_convolution):
    """An image of two channels, a window, attributes, and the sizes of space that the result has."""
    rank = 3 if "3D" in d.name or "Volume" in d.name else 2
    window, strides = ([d.choice(pool) for _ in range(rank)] for pool in ([1, 2, 2, 3], [1, 1, 2]))
    dilations = [d.choice([1] * 6 + [2] * is_convolution) for _ in range(rank)]
    if "Depthwise" in d.name:
        strides = strides[:1] * 2
    space, padding = [d.randint(2, 7 - rank) for _ in range(rank)], d.choice(["SAME", "VALID"])
    attrs, margins = {"strides": [1, *strides, 1], "padding": padding}, [0] * 2 * rank
    if rank == 2 and "explicit_paddings" in op_def(d.name).attrs and d.random() < 0.2:
        margins = d.choices(range(3 if is_convolution else 2), k=4)
        attrs |= {"padding": "EXPLICIT", "explicit_paddings": [0, 0, *margins, 0, 0]}
    counts = []
    for at, size in enumerate(space):
        span = 1 if attrs["padding"] == "SAME" else (window[at] - 1) * dilations[at] + 1
        counts.append(max((size + sum(margins[2 * at : 2 * at + 2]) - span) // strides[at] + 1, 0))
    attrs |= {"dilations": [1, *dilations, 1]} if is_convolution else {"ksize": [1, *window, 1]}
    return d.tensor([d.randint(1, 2), *space, 2]), window, attrs, counts


@makes("Conv Conv2D Conv3D DepthwiseConv2dNative")
def _convolution(d):
    x, window, attrs, _ = _sliding(d, True)
    inputs = 2 if d.name == "Conv" else d.choice([2, 2, 2, 1])
    return [x, d.tensor([*window, inputs, d.choice([2, 4] + [1] * (inputs - 1))])], attrs


@makes("Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput")
@makes("Conv2DBackpropFilter Conv3DBackpropFilterV2 DepthwiseConv2dNativeBackpropFilter")
def _convolution_gradient(d):
    x, window, attrs, counts = _sliding(d, True)
    filter = d.tensor([*window, 2, d.randint(1, 2)])
    dy = d.tensor([len(x), *counts, filter.shape[-1] * (1 + ("Depthwise" in d.name))])
    return [ints(x.shape), filter, dy] if "Input" in d.name else [x, ints(filter.shape), dy], attrs


@makes("FusedPadConv2D FusedResizeAndPadConv2D")
def _padded_convolution(d):
    x, filter = (d.between(-2, 2, shape, "float32") for shape in ([1, 3, 4, 2], [*d.sizes(2, 3), 2, 1]))
    margins = ints([[0, 0], *d.indices([2, 2], 3).clip(0, 2), [0, 0]])
    attrs = {
        "mode": d.choice(["REFLECT", "SYMMETRIC"]),
        "strides": [1, *d.sizes(2, 2), 1],
        "padding": d.choice(["SAME", "VALID"]),
    }
    if d.name == "FusedPadConv2D":
        return [x, margins, filter], attrs
    return [x, ints([d.randint(3, 5), 3]), margins, filter], attrs | d.flags("resize_align_corners")


@makes("AvgPool AvgPool3D MaxPool MaxPool3D MaxPoolV2 MaxPoolWithArgmax")
def _pool(d):
    x, _, attrs, _ = _sliding(d, False)
    if d.name == "MaxPoolV2":
        return [x, ints(attrs["ksize"]), ints(attrs["strides"])], {"padding": attrs["padding"]}
    return [x], attrs | d.flags("include_batch_in_index" * d.name.endswith("Argmax"))


@makes("AvgPoolGrad AvgPool3DGrad MaxPoolGrad")
def _pool_gradient(d):
    x, _, attrs, counts = _sliding(d, False)
    dy = d.tensor([len(x), *counts, 2])
    return [x, dy, dy] if d.name == "MaxPoolGrad" else [ints(x.shape), dy], attrs


@makes("Dilation2D ExtractImagePatches ExtractVolumePatches")
def _patches(d):
    x, window, attrs, _ = _sliding(d, True)
    rates = attrs.pop("dilations")
    attrs |= {} if "Volume" in d.name else {"rates": rates}
    return (
        ([x, d.tensor([*window, 2])], attrs)
        if d.name == "Dilation2D"
        else ([x], attrs | {"ksizes": [1, *window, 1]})
    )


@makes("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
def _batch_norm(d):
    layout = d.choice(["NHWC", "NCHW", *["NDHWC", "NCDHW"] * d.name.endswith("V3")])
    x = d.between(-2, 4, d.sizes(len(layout), 3))
    vectors = [d.between(0.1, 2, [x.shape[layout.index("C")]], "float32") for _ in range(4)]
    attrs = {"data_format": layout, "is_training": d.flag(), "exponential_avg_factor": d.choice([1.0, 0.25])}
    return [x, *vectors], attrs | {"epsilon": d.choice([1e-3, 0.1])}


@makes("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3")
def _batch_norm_gradient(d):
    dy, x = d.between(-2, 2, [2, *d.sizes(4, 3)])
    vectors = [d.between(0.1, 2, x.shape[-1:], "float32") for _ in op_def(d.name).inputs[2:]]
    return [dy, x, *vectors], d.flags("is_training")


@makes("BatchNormWithGlobalNormalization")
def _global_batch_norm(d):
    x = d.between(-2, 4, d.sizes(4, 3), "float32")
    vectors = [d.between(0.1, 2, x.shape[-1:], "float32") for _ in range(4)]
    return [x, *vectors], {"variance_epsilon": 0.01, "scale_after_normalization": d.flag()}


@makes("LRN")
def _local_response(d):
    attrs = {"depth_radius": d.randint(0, 3), "bias": 2.0, "alpha": 0.5, "beta": d.choice([0.5, 0.75, 1.0])}
    return [d.between(-2, 4, [*d.sizes(3, 2), d.randint(1, 6)])], attrs


@makes("SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits")
def _cross_entropy(d):
    logits = d.tensor(d.shape(2, 2))
    if d.name.startswith("Sparse"):
        return [logits, d.indices([len(logits)], logits.shape[1])]
    return [logits, d.between(0, 1, [d.choice([1, len(logits)]), logits.shape[1]])]


@makes("CTCGreedyDecoder CTCBeamSearchDecoder")
def _decoder(d):
    scores = d.between(-2, 2, [d.randint(1, 6), d.randint(1, 2), d.randint(2, 4)], "float32")
    operands = [scores, d.indices([scores.shape[1]], len(scores) + 1).clip(0)]
    if d.name == "CTCGreedyDecoder":
        return operands, {"merge_repeated": d.flag(), "blank_index": d.choice([-1, 0, 1])}
    return operands, {
        "merge_repeated": d.flag(),
        "beam_width": d.choice([2, 3, 100]),
        "top_paths": d.randint(1, 2),
    }


@makes("LSTMBlockCell BlockLSTM BlockLSTMV2")
def _lstm(d):
    steps, batch, inputs, units = d.sizes(4, 2)
    shapes = [[batch, units]] * 2 + [[inputs + units, 4 * units]] + [[units]] * 3 + [[4 * units]]
    x, *rest = (d.between(-2, 2, shape, "float32") for shape in [[steps, batch, inputs], *shapes])
    attrs = {"cell_clip": d.choice([-1.0, 0.5]), "use_peephole": d.flag()}
    attrs |= {} if d.name == "BlockLSTMV2" else {"forget_bias": d.choice([0.0, 1.0])}
    return [x[0], *rest] if d.name == "LSTMBlockCell" else [longs(steps), x, *rest], attrs


@makes("GRUBlockCell")
def _gru(d):
    batch, inputs, units = d.sizes(3, 3)
    shapes = (
        [batch, inputs],
        [batch, units],
        [inputs + units, 2 * units],
        [inputs + units, units],
        [2 * units],
        [units],
    )
    return [d.between(-2, 2, shape) for shape in shapes]
