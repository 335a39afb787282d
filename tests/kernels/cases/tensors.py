"""Cases for ops that move, pick or count elements."""

import math

import numpy

from kernels.cases.dice import EDGES, ints, makes
from tfcall_opt.ops.opdefs import op_def


@makes("EnsureShape")
def _ensure_shape(d):
    shape = d.shape()
    return [d.tensor(shape)], {"shape": [d.choice([None, size, size, 2]) for size in shape]}


@makes("Reshape")
def _reshape(d):
    shape = d.shape()
    return [
        d.tensor(shape),
        ints([d.choice([size, size, size, -1]) for size in shape[::-1]] + [1] * d.flag()),
    ]


@makes("Squeeze")
def _squeeze(d):
    x = d.tensor([d.choice([1, size]) for size in d.shape()])
    return [x], {"squeeze_dims": [d.axis(x.ndim) for _ in range(d.randint(0, 2))]}


@makes("Transpose ConjugateTranspose")
def _transpose(d):
    x = d.tensor()
    return [x, ints(d.sample(range(x.ndim), x.ndim))]


@makes("InvertPermutation")
def _permutation(d):
    return [ints(d.sample(range(4), d.choice([4, 4, 3])))]


@makes("BroadcastTo BroadcastArgs BroadcastGradientArgs Fill")
def _spread(d):
    shape = d.shape()
    if d.name == "Fill":
        return [ints(shape), d.tensor([])]
    return [(d.tensor if d.name == "BroadcastTo" else ints)(d.narrowed(shape)), ints(shape)]


@makes("Tile")
def _tile(d):
    x = d.tensor()
    return [x, d.indices([x.ndim], 3)]


@makes("Concat ConcatV2 ConcatOffset")
def _concat(d):
    shape = d.shape(1, 3)
    axis = d.axis(len(shape))
    shapes = [
        [d.randint(0, 3) if at == axis % len(shape) else n for at, n in enumerate(shape)]
        for _ in range(d.randint(2, 3))
    ]
    parts = [*map(ints if d.name == "ConcatOffset" else d.tensor, shapes)]
    return [*parts, ints(axis)] if d.name == "ConcatV2" else [ints(axis), *parts]


@makes("Unpack Split SplitV")
def _split(d):
    x = d.tensor(d.shape(1, 3))
    axis = d.axis(x.ndim)
    size = x.shape[axis % x.ndim]
    if d.name == "Unpack":
        return [x], {"num": max(size, 1), "axis": axis}
    if d.name == "Split":
        return [ints(axis), x], {"num_split": d.randint(1, 3)}
    first = d.below(size + 1)
    return [x, numpy.array([first, d.choice([-1, size - first])], numpy.int64), ints(axis)], {"num_split": 2}


@makes("Slice")
def _slice(d):
    x = d.tensor()
    return [x, ints([*map(d.below, x.shape)]), ints([d.choice([-1, 0, 1, 1, 2]) for _ in x.shape])]


@makes("StridedSlice")
def _strided_slice(d):
    x = d.tensor(d.shape(0, 4))
    count = d.randint(0, x.ndim + 1)
    begin, end, strides = (
        ints(d.choices(pool, k=count)) for pool in (range(-3, 4), range(-6, 6), [1, 1, 1, 2, -1, -2])
    )
    names = "begin", "end", "ellipsis", "new_axis", "shrink_axis"
    return [x, begin, end, strides], {
        f"{name}_mask": d.getrandbits(count + d.flag()) * d.flag() for name in names
    }


@makes("Roll")
def _roll(d):
    x, count = d.tensor(), d.randint(1, 2)
    return [x, ints([d.randint(-7, 7) for _ in range(count)]), ints([d.axis(x.ndim) for _ in range(count)])]


@makes("Pad PadV2 MirrorPad")
def _pad(d):
    x = d.tensor()
    operands = [x, d.indices([x.ndim, 2], 3)] + [d.tensor([])] * (d.name == "PadV2")
    return operands, {"mode": d.choice(["REFLECT", "SYMMETRIC"])} if d.name == "MirrorPad" else {}


@makes("MirrorPadGrad")
def _mirror_gradient(d):
    widths = d.indices([d.randint(1, 2), 2], 3).clip(0, 2)
    return [d.between(-2, 2, widths.sum(1) + d.sizes(len(widths)), "float32"), widths], {
        "mode": d.choice(["REFLECT", "SYMMETRIC"])
    }


@makes("SpaceToDepth DepthToSpace")
def _depth(d):
    return [d.tensor([d.randint(1, 2), 2, d.choice([2, 4, 3]), d.choice([4, 8])])], {"block_size": 2}


@makes("SpaceToBatchND BatchToSpaceND")
def _batch(d):
    blocks = [d.randint(1, 2) for _ in range(d.randint(1, 2))]
    batch = d.randint(1, 2) * (math.prod(blocks) if d.name == "BatchToSpaceND" else 1)
    return [d.tensor([batch, *d.shape(2, 3)]), ints(blocks), d.indices([len(blocks), 2], 2)]


@makes("MatrixBandPart")
def _band(d):
    return [d.tensor(d.shape(2, 3)), ints(d.randint(-1, 2)), ints(d.randint(-1, 2))]


@makes("Gather GatherV2")
def _gather(d):
    x = d.tensor(d.shape(1, 4))
    if d.name == "Gather":
        return [x, d.indices(d.shape(0, 2), len(x))]
    axis = d.axis(x.ndim)
    batch = d.randint(0, axis % x.ndim)
    indices = d.indices([*x.shape[:batch], *d.shape(0, 2)], x.shape[axis % x.ndim])
    return [x, indices, ints(axis)], {"batch_dims": d.choice([batch, batch, batch - indices.ndim])}


@makes("GatherNd ScatterNd TensorScatterAdd TensorScatterSub TensorScatterUpdate")
@makes("ScatterNdNonAliasingAdd TensorScatterMax TensorScatterMin InplaceAdd InplaceSub InplaceUpdate")
def _at_coordinates(d):
    x, count = d.tensor(d.shape(1, 3)), d.randint(0, 3)
    if d.name in ("InplaceAdd", "InplaceSub"):
        x, d.dtype = d.tensor(x.shape, "float32"), "float32"
    depth = 1 if "Inplace" in d.name else d.randint(1, x.ndim)
    indices, updates = d.coordinates(count, x.shape[:depth]), d.tensor([count, *x.shape[depth:]])
    special = {
        "GatherNd": [x, indices],
        "ScatterNd": [indices, updates, ints(x.shape)],
    }
    return special.get(d.name, [x, indices[:, 0] if "Inplace" in d.name else indices, updates])


@makes("SparseToDense")
def _sparse(d):
    shape, count = d.shape(1, 2), d.randint(0, 3)
    operands = [d.coordinates(count, shape), ints(shape), d.tensor(d.choice([[], [count]])), d.tensor([])]
    return operands, {"validate_indices": d.flag()}


@makes("OneHot")
def _one_hot(d):
    indices = d.indices(d.shape(0, 2), 5)
    return [indices, ints(d.below(5)), d.tensor([]), d.tensor([])], {"axis": d.randint(-1, indices.ndim)}


@makes("DynamicStitch ParallelDynamicStitch")
def _stitch(d):
    row, places = d.shape(0, 1), [*d.sample(range(3), 3), d.below(5)]
    return [ints(places[:3]), ints(places[3]), d.tensor([3, *row]), d.tensor(row)]


@makes("DataFormatVecPermute DataFormatDimMap")
def _layout(d):
    return [ints([d.randint(-4, 3) for _ in range(4)])], dict(
        zip(("src_format", "dst_format"), d.sample(["NHWC", "NCHW"], 2), strict=True)
    )


@makes("Range LinSpace")
def _range(d):
    return [d.tensor([]), d.tensor([]), d.tensor([]) if d.name == "Range" else ints(d.below(9))]


@makes("NthElement TopK TopKV2")
def _top_k(d):
    x = d.tensor(d.shape(1, 2) if d.flag() else [20])
    count = d.below(x.shape[-1] + 1)
    if d.name == "TopK":
        return [x], {"k": max(count, 0)}
    return [x, ints(count)], d.flags("reverse") if d.name == "NthElement" else {}


@makes("Unique UniqueWithCounts ListDiff")
def _sets(d):
    return [d.tensor([d.randint(0, 8)]) for _ in op_def(d.name).inputs]


@makes("Bucketize")
def _bucketize(d):
    return [d.tensor()], {"boundaries": sorted(d.sample(EDGES, 3))}


@makes("LowerBound UpperBound")
def _bound(d):
    return [numpy.sort(d.tensor([2, 4])), d.tensor([2, 3])]


def _offsets(d):
    low = d.randint(-2, 2)
    return ints(d.choice([0, 0, low, [low], [low, low + d.randint(0, 2)]]))


def _alignment(d):
    sides = d.choices(["LEFT", "RIGHT"], k=2)
    return {"align": "_".join(sides)} if d.name.endswith("V3") else {}


@makes("MatrixDiagV2 MatrixDiagV3")
def _from_diagonals(d):
    offsets = _offsets(d)
    count = int(offsets.max() - offsets.min()) + 1
    x = d.tensor([*d.shape(0, 1), *[count] * (count > 1), *d.shape(1, 1)])
    return [x, offsets, *[ints(d.choice([-1, -1, 3, 4])) for _ in "rc"], d.tensor([])], _alignment(d)


@makes("MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3 MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3")
def _on_diagonals(d):
    x, offsets = d.tensor(d.shape(2, 3)), _offsets(d) if "V" in d.name else ints(0)
    low, high = int(offsets.min()), int(offsets.max())
    longest = max(min(x.shape[-2] + min(high, 0), x.shape[-1] - max(low, 0)), 0)
    packed = d.tensor([*x.shape[:-2], *[high - low + 1] * (low < high), longest])
    others = [packed, offsets] if "Set" in d.name else [offsets, d.tensor([])]
    return [x, *others][: len(op_def(d.name).inputs)], _alignment(d)


@makes("DiagPart")
def _tensor_diagonal(d):
    return [d.tensor(2 * d.shape(1, 2))]


@makes("Empty")
def _empty(d):
    return [ints(d.shape())], {"dtype": d.dtype, "init": True}


@makes("StridedSliceGrad TensorStridedSliceUpdate")
def _into_slice(d):
    x = d.tensor(d.shape(1, 3))
    index = [slice(d.randint(-3, 3), d.randint(-5, 5), d.choice([1, 1, 2, -1])) for _ in x.shape[:2]]
    bounds = [ints([getattr(part, end) for part in index]) for end in ("start", "stop", "step")]
    shrinks = d.random() < 0.3 and -len(x) <= index[0].start < len(x) and index[0].step > 0
    part = d.tensor(x[(index[0].start if shrinks else index[0], *index[1:], ...)].shape)
    return [ints(x.shape) if "Grad" in d.name else x, *bounds, part], {"shrink_axis_mask": int(shrinks)}


@makes("XlaDynamicSlice XlaDynamicUpdateSlice")
def _dynamic_slice(d):
    x = d.between(0, 9, d.sizes(d.randint(1, 3)), d.choice(["float32", "int32"]))
    starts, lengths = ints([d.randint(-1, 4) for _ in x.shape]), [d.randint(1, size) for size in x.shape]
    return (
        [x, d.between(0, 9, lengths, x.dtype.name), starts]
        if "Update" in d.name
        else [x, starts, ints(lengths)]
    )


@makes("Reverse")
def _reverse(d):
    x = d.tensor(d.sizes(d.randint(0, 3)))
    return [x, d.tensor([x.ndim], "bool")]


@makes("ReverseSequence")
def _reverse_sequences(d):
    x = d.tensor(d.shape(2, 3))
    batch, sequence = d.sample(range(x.ndim), 2)
    return [x, d.indices([x.shape[batch]], x.shape[sequence] + 1)], {"seq_dim": sequence, "batch_dim": batch}


@makes("SpaceToBatch BatchToSpace")
def _square_blocks(d):
    batch = 4 if d.name == "BatchToSpace" else d.randint(1, 2)
    return [d.tensor([batch, *d.sizes(2, 3), d.randint(1, 2)]), d.indices([2, 2], 2)], {"block_size": 2}


@makes("InTopK InTopKV2")
def _in_top_k(d):
    scores, count = d.tensor(d.sizes(2), "float32"), d.randint(0, 3)
    operands = [scores, d.indices([len(scores)], scores.shape[1])]
    return (operands, {"k": count}) if d.name == "InTopK" else [*operands, ints(count)]


@makes("UniqueV2 UniqueWithCountsV2")
def _unique_slices(d):
    x = d.picks([d.element(d.dtype) for _ in "ab"], d.shape(1, 3), d.dtype)
    return [x, ints([d.axis(x.ndim)] * (x.ndim > 1 or d.flag()))]


@makes("DynamicPartition")
def _partition(d):
    x = d.tensor()
    return [x, d.indices(x.shape[: d.randint(0, x.ndim)], 3)], {"num_partitions": 3}


@makes("UnravelIndex")
def _unravel(d):
    shape = d.sizes(d.randint(1, 3))
    return [d.indices(d.shape(0, 1), math.prod(shape)), ints(shape)]


def _source(d):
    """A seed, or a key, a counter and an algorithm."""
    if "key" not in [argument.name for argument in op_def(d.name).inputs]:
        return [d.tensor([2], d.choice(["int32", "int64"]))]
    return [d.tensor([1], "uint64"), d.tensor([2], "uint64"), ints(d.choice([1, 1, 3]))]


@makes("StatelessRandomNormal StatelessRandomUniform StatelessTruncatedNormal")
@makes("StatelessRandomNormalV2 StatelessRandomUniformV2 StatelessTruncatedNormalV2")
def _random_floats(d):
    return [ints(d.shape()), *_source(d)], {"dtype": d.choice(["float16", "bfloat16", "float32", "float64"])}


@makes("StatelessRandomUniformFullInt StatelessRandomUniformFullIntV2")
def _random_bits(d):
    return [ints(d.shape()), *_source(d)], {"dtype": d.choice(["int32", "int64", "uint32", "uint64"])}


@makes("StatelessRandomUniformInt StatelessRandomUniformIntV2")
def _random_integers(d):
    low, high = numpy.sort(d.tensor([2], d.choice(["int32", "int64"])))
    return [ints(d.shape()), *_source(d), numpy.asarray(low), numpy.asarray(high)]


@makes("StatelessMultinomial")
def _random_classes(d):
    return [d.between(-2, 2, d.sizes(2)), ints(d.below(6)), *_source(d)]


@makes("StatelessRandomGammaV2 StatelessRandomGammaV3")
def _random_gamma(d):
    alphas = d.picks([0.2, 0.9, 1, 1.5, 30], d.shape(0, 1), d.choice(["float32", "float64"]))
    return [ints([*d.shape(0, 1), *alphas.shape]), *_source(d), alphas]


@makes("StatelessShuffle")
def _shuffle(d):
    return [d.tensor(), *_source(d)]


makes("StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg")(_source)
