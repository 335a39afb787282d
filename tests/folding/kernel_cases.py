"""Random operands for every kernel: mostly well-formed, with edge values and a few that are malformed."""

import math
import random
from typing import NamedTuple

import ml_dtypes  # noqa: F401 (teaches numpy the name bfloat16)
import numpy

from tfcall_opt.ops.opdefs import op_def

INTEGERS = [f"{sign}int{width}" for sign in ("", "u") for width in (8, 16, 32, 64)]
DTYPES = [*INTEGERS, "bool", "string", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"]
EDGES = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    -0.5,
    1.5,
    2.5,
    0.1,
    6.0,
    20.0,
    -20.0,
    88.0,
    -100.0,
    700.0,
    255.0,
    256.0,
    1e-4,
    1e-20,
]
EXTREMES = [
    math.inf,
    -math.inf,
    math.nan,
    1e-40,
    -1e-40,
    1e-310,
    3e38,
    -3e38,
    65504.0,
    2.0**31,
    2.0**63,
    1e10,
]
MAKERS = {}


class Case(NamedTuple):
    name: str
    operands: list
    attrs: dict


def numpy_dtype(name):
    return numpy.dtype(object if name == "string" else name)


class Dice(random.Random):
    def __init__(self, name, seed):
        super().__init__(f"{name} {seed}")
        self.name = name
        definition = op_def(name)
        attr = next(
            (
                definition.attrs[key]
                for key in ("T", "Tparams", "Tidx", "Ta", "SrcT", "Treal", "Tcomplex")
                if key in definition.attrs
            ),
            None,
        )
        allowed = (
            [dtype for dtype in DTYPES if not attr.allowed or dtype in attr.allowed]
            if attr
            else [definition.inputs[0].type]
        )
        allowed = ["bool"] if name in ("All", "Any") else allowed
        self.dtype = self.choice(allowed + 2 * [dtype for dtype in allowed if dtype in ("float32", "int32")])
        self.wildness = self.choice([0, 0, 0.3, 0.7])

    def flag(self):
        return self.random() < 0.5

    def shape(self, low=0, high=3):
        return [0 if self.random() < 0.04 else self.randint(1, 4) for _ in range(self.randint(low, high))]

    def axis(self, rank):
        return (
            self.randint(-rank, rank - 1) if rank and self.random() < 0.95 else self.choice([rank, -rank - 1])
        )

    def below(self, limit):
        return self.randrange(limit) if limit and self.random() < 0.98 else self.choice([-1, limit])

    def element(self, dtype):
        is_wild = self.random() < self.wildness
        if dtype == "string":
            return self.choice([b"", b"a", b"bc", b"a\0", b"\xff", "é".encode()])
        if dtype == "bool":
            return self.flag()
        if dtype in INTEGERS:
            limits = numpy.iinfo(dtype)
            edges = [limits.min, limits.max, limits.max // 2 + 1, 0, -1]
            return max(
                limits.min, self.choice(edges) if is_wild else self.choice([1, 1, -1]) * self.randint(1, 9)
            )
        if dtype.startswith("complex"):
            return complex(self.element("float32"), self.element("float32"))
        return (
            self.choice(self.choice([EDGES, EDGES, EXTREMES])) if is_wild else round(self.uniform(-2, 4), 3)
        )

    def tensor(self, shape=None, dtype=None):
        shape, dtype = self.shape() if shape is None else shape, dtype or self.dtype
        count = math.prod(shape)
        values = (
            [self.element(dtype)] * count
            if self.random() < 0.1
            else [self.element(dtype) for _ in range(count)]
        )
        with numpy.errstate(all="ignore"):
            return numpy.array(values, numpy_dtype(dtype)).reshape(shape)

    def indices(self, shape, limit):
        return ints([self.below(limit) for _ in range(math.prod(shape))]).reshape(shape)

    def coordinates(self, count, sizes):
        return ints([[*map(self.below, sizes)] for _ in range(count)]).reshape(count, len(sizes))

    def narrowed(self, shape):
        """A shape that broadcasts to this one, most of the time."""
        if self.random() < 0.05:
            return self.shape()
        return (
            shape
            if self.flag()
            else [self.choice([1, size]) for size in shape[self.randint(0, len(shape)) :]]
        )


def ints(values):
    return numpy.array(values, numpy.int32)


def makes(names):
    return lambda maker: MAKERS.update(dict.fromkeys(names.split(), maker))


def case(name, seed):
    made = MAKERS.get(name, _elementwise)(Dice(name, seed))
    return Case(name, *made) if isinstance(made, tuple) else Case(name, made, {})


def _elementwise(d):
    shape = d.shape() if d.random() < 0.8 else [19]  # long enough for vector instructions
    operands = [d.tensor(d.narrowed(shape)) for _ in op_def(d.name).inputs]
    if d.name in ("Equal", "NotEqual"):
        return operands, {"incompatible_shape_error": d.flag()}
    if d.name == "Complex":
        return operands, {"Tout": "complex64" if d.dtype == "float32" else "complex128"}
    if d.name in ("Real", "Imag", "Angle", "ComplexAbs"):
        return operands, {"Tout": "float32" if d.dtype == "complex64" else "float64"}
    if d.name.endswith("Grad"):
        return [d.tensor(shape), d.tensor(shape)]
    return operands, {"alpha": d.choice([0.2, -1.0, 3.0])} if d.name == "LeakyRelu" else {}


@makes("AddN IdentityN ShapeN Pack StringJoin")
def _alike(d):
    shape, count = d.shape(), d.randint(1, 4)
    attrs = {"Pack": {"axis": d.axis(len(shape) + 1)}, "StringJoin": {"separator": "/"}}
    return [d.tensor(shape) for _ in range(count)], attrs.get(d.name, {})


@makes("Select SelectV2")
def _select(d):
    shape = d.shape()
    return [
        d.tensor(d.choice([d.narrowed(shape), shape[:1]]), "bool"),
        d.tensor(shape),
        d.tensor(d.narrowed(shape)),
    ]


@makes("Cast")
def _cast(d):
    return [d.tensor()], {"DstT": d.choice(DTYPES), "Truncate": d.random() < 0.1}


@makes("Bitcast")
def _bitcast(d):
    return [d.tensor([*d.shape(0, 1), d.choice([1, 2, 4])])], {
        "type": d.choice([*INTEGERS, "float32", "bfloat16"])
    }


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


@makes("ExpandDims ArgMax ArgMin Cumsum Cumprod")
def _along_an_axis(d):
    x = d.tensor(d.shape(1, 3) if d.random() < 0.9 else [300])
    return [x, ints(d.axis(x.ndim))], {"exclusive": d.flag(), "reverse": d.flag()} if "Cum" in d.name else {}


@makes("Sum Prod Mean Max Min All Any ReverseV2")
def _along_axes(d):
    x = d.tensor(d.shape() if d.random() < 0.9 else [d.choice([16, 200, 3000])])
    axes = [d.axis(x.ndim) for _ in range(d.randint(0, 2))]
    if d.name == "ReverseV2":
        return [x, ints(axes)]
    return [x, ints(axes[0] if axes and d.flag() else axes)], {"keep_dims": d.flag()}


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


@makes("BroadcastTo BroadcastArgs Fill")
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


@makes("MatrixDiagV2 MatrixDiagV3")
def _diagonal(d):
    return [
        d.tensor(d.shape(1, 2)),
        ints(d.choice([0, 0, 0, 1])),
        *[ints(d.choice([-1, -1, 3])) for _ in "rc"],
        d.tensor([]),
    ]


@makes("MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3 MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3")
def _on_the_diagonal(d):
    x, offset = d.tensor(d.shape(2, 3)), ints(d.choice([0, 0, 0, 1]))
    others = (
        [d.tensor([*x.shape[:-2], min(x.shape[-2:])]), offset] if "Set" in d.name else [offset, d.tensor([])]
    )
    return [x, *others][: len(op_def(d.name).inputs)]


@makes("MatrixInverse")
def _inverse(d):
    return [d.tensor(d.shape(0, 1) + 2 * d.shape(1, 1))], {"adjoint": d.flag()}


@makes("RFFT")
def _real_fourier(d):
    return [d.tensor(d.shape(1, 2)), ints([d.below(4)])], {
        "Tcomplex": "complex64" if d.dtype == "float32" else "complex128"
    }


@makes("Bincount DenseBincount")
def _bin_count(d):
    return [d.indices([6], 5), ints(d.below(6)), d.tensor([d.choice([0, 6])])]


@makes("Gather GatherV2")
def _gather(d):
    x = d.tensor(d.shape(1, 4))
    if d.name == "Gather":
        return [x, d.indices(d.shape(0, 2), len(x))]
    axis = d.axis(x.ndim)
    batch = d.randint(0, axis % x.ndim)
    indices = d.indices([*x.shape[:batch], *d.shape(0, 2)], x.shape[axis % x.ndim])
    return [x, indices, ints(axis)], {"batch_dims": d.choice([batch, batch, batch - indices.ndim])}


@makes("GatherNd ScatterNd TensorScatterAdd TensorScatterSub TensorScatterUpdate InplaceUpdate")
def _at_coordinates(d):
    x, count = d.tensor(d.shape(1, 3)), d.randint(0, 3)
    depth = 1 if d.name == "InplaceUpdate" else d.randint(1, x.ndim)
    indices, updates = d.coordinates(count, x.shape[:depth]), d.tensor([count, *x.shape[depth:]])
    special = {
        "GatherNd": [x, indices],
        "ScatterNd": [indices, updates, ints(x.shape)],
        "InplaceUpdate": [x, indices[:, 0], updates],
    }
    return special.get(d.name, [x, indices, updates])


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
    return [ints([d.axis(4) for _ in range(4)])], dict(
        zip(("src_format", "dst_format"), d.sample(["NHWC", "NCHW"], 2), strict=True)
    )


@makes("Range LinSpace")
def _range(d):
    return [d.tensor([]), d.tensor([]), d.tensor([]) if d.name == "Range" else ints(d.below(9))]


@makes("TopKV2")
def _top_k(d):
    x = d.tensor(d.shape(1, 2) if d.flag() else [20])
    return [x, ints(d.below(x.shape[-1] + 1))]


@makes("Unique ListDiff")
def _sets(d):
    return [d.tensor([d.randint(0, 8)]) for _ in op_def(d.name).inputs]


@makes("Bucketize")
def _bucketize(d):
    return [d.tensor()], {"boundaries": sorted(d.sample(EDGES, 3))}


@makes("LowerBound UpperBound")
def _bound(d):
    return [numpy.sort(d.tensor([2, 4])), d.tensor([2, 3])]


@makes("UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum")
def _segments(d):
    x = d.tensor(d.shape(1, 3))
    return [x, d.indices(x.shape[: d.randint(1, x.ndim)], 3), ints(3)]


@makes("MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3")
def _product(d):
    rows, inner, columns = d.shape(3, 3) if d.random() < 0.9 else (2, 200, 3)
    batch, flips = [] if d.name == "MatMul" else d.shape(0, 2), (d.flag(), d.flag())
    sides = zip((batch, batch and d.narrowed(batch)), ([rows, inner], [inner, columns]), flips, strict=True)
    attrs = dict(
        zip(("transpose_a", "transpose_b") if d.name == "MatMul" else ("adj_x", "adj_y"), flips, strict=True)
    )
    attrs |= {"Tout": d.dtype} if d.name == "BatchMatMulV3" else {}
    return [d.tensor(outer + (sizes[::-1] if flip else sizes)) for outer, sizes, flip in sides], attrs


@makes("Einsum")
def _einsum(d):
    equation = d.choice(
        [
            "ab,bc->ac",
            "abc,cd->abd",
            "...a,ab->...b",
            "...a,...a->...",
            "aa->a",
            "ab->ba",
            "ab->",
            "ab->aa",
            "a,b->ab",
            "ab,cb->b",
        ]
    )
    sizes = dict(zip("abcd.", d.shape(5, 5), strict=True))
    terms = equation.partition("->")[0].replace("...", ".").split(",")
    return [d.tensor([sizes[label] if d.random() < 0.95 else 1 for label in term]) for term in terms], {
        "equation": equation
    }


@makes("BiasAdd BiasAddV1 BiasAddGrad")
def _bias(d):
    x, layout = d.tensor(d.shape(2, 4)), d.choice(["NHWC", "NCHW"])
    operands = [x, d.tensor([x.shape[1 if layout == "NCHW" else -1]])]
    return operands[: len(op_def(d.name).inputs)], {} if d.name == "BiasAddV1" else {"data_format": layout}


@makes("Conv2D Conv3D DepthwiseConv2dNative AvgPool AvgPool3D MaxPool MaxPool3D")
def _windows(d):
    rank = 3 if "3D" in d.name else 2
    window, strides, dilations = (
        [d.choice(pool) for _ in range(rank)] for pool in ([1, 2, 2, 3], [1, 1, 2], [1] * 6 + [2])
    )
    x = d.tensor([d.randint(1, 2), *[d.randint(2, 7 - rank) for _ in range(rank)], 2])
    attrs = {"strides": [1, *strides, 1], "padding": d.choice(["SAME", "VALID"])}
    if "Pool" in d.name:
        return [x], attrs | {"ksize": [1, *window, 1]}
    if rank == 2 and d.random() < 0.2:
        attrs |= {"padding": "EXPLICIT", "explicit_paddings": [0, 0, *d.choices(range(3), k=4), 0, 0]}
    return [x, d.tensor([*window, d.choice([2, 2, 2, 1]), d.choice([2, 4])])], attrs | {
        "dilations": [1, *dilations, 1]
    }


@makes("ResizeNearestNeighbor ResizeBilinear")
def _resize(d):
    operands = [
        d.tensor([1, d.randint(1, 7), d.randint(1, 5), d.randint(1, 3)]),
        ints([d.randint(1, 9), d.randint(1, 4)]),
    ]
    return operands, {d.choice(["align_corners", "half_pixel_centers"]): d.random() < 0.7}


@makes("FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel")
def _fake_quantize(d):
    x, attrs = d.tensor(d.shape(1, 3)), {"num_bits": d.choice([8, 8, 4, 16]), "narrow_range": d.flag()}
    low, high = numpy.sort(d.tensor([2, *x.shape[-1:] * d.name.endswith("Channel")]), 0)
    low = -high if d.flag() else low
    if d.name.endswith("Args"):
        return [x], attrs | {"min": float(low), "max": float(high)}
    return [x, numpy.asarray(low), numpy.asarray(high)], attrs
