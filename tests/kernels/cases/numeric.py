"""Cases for arithmetic, reductions, linear algebra and quantization."""

import numpy

from kernels.cases.dice import DTYPES, INTEGERS, ints, makes
from tfcall_opt.ops.opdefs import op_def


def elementwise(d):
    shape = d.shape() if d.random() < 0.8 else [19]  # long enough for vector instructions
    operands = [d.tensor(d.narrowed(shape)) for _ in op_def(d.name).inputs]
    if d.name in ("Equal", "NotEqual"):
        return operands, {"incompatible_shape_error": d.flag()}
    if d.name == "Complex":
        return operands, {"Tout": "complex64" if d.dtype == "float32" else "complex128"}
    if d.name in ("Real", "Imag", "Angle", "ComplexAbs"):
        return operands, {"Tout": "float32" if d.dtype == "complex64" else "float64"}
    if d.name.endswith("Grad") or d.name == "ApproximateEqual":
        operands = [d.tensor(shape), d.tensor(shape)]
    attrs = {"alpha": d.choice([0.2, -1.0, 3.0]), "tolerance": d.choice([1.0, 2.5]), "message": "no"}
    return operands, {name: attrs[name] for name in attrs if name in op_def(d.name).attrs}


@makes("AccumulateNV2 AddN IdentityN ShapeN Pack StringJoin")
def _alike(d):
    shape, count = d.shape(), d.randint(1, 4)
    attrs = {
        "Pack": {"axis": d.axis(len(shape) + 1)},
        "StringJoin": {"separator": "/"},
        "AccumulateNV2": {"shape": shape},
    }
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


@makes("ExpandDims ArgMax ArgMin Cumsum Cumprod CumulativeLogsumexp")
def _along_an_axis(d):
    x = d.tensor(d.shape(1, 3) if d.random() < 0.9 else [300])
    return [x, ints(d.axis(x.ndim))], {"exclusive": d.flag(), "reverse": d.flag()} if "Cum" in d.name else {}


@makes("Sum Prod Mean Max Min All Any EuclideanNorm ReverseV2")
def _along_axes(d):
    x = d.tensor(d.shape() if d.random() < 0.9 else [d.choice([16, 200, 3000])])
    axes = [d.axis(x.ndim) for _ in range(d.randint(0, 2))]
    if d.name == "ReverseV2":
        return [x, ints(axes)]
    return [x, ints(axes[0] if axes and d.flag() else axes)], {"keep_dims": d.flag()}


@makes("UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum")
def _segments(d):
    x = d.tensor(d.shape(1, 3))
    return [x, d.indices(x.shape[: d.randint(1, x.ndim)], 3), ints(3)]


@makes("FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel")
def _fake_quantize(d):
    x, attrs = d.tensor(d.shape(1, 3)), {"num_bits": d.choice([8, 8, 4, 16]), "narrow_range": d.flag()}
    low, high = numpy.sort(d.tensor([2, *x.shape[-1:] * d.name.endswith("Channel")]), 0)
    low = -high if d.flag() else low
    if d.name.endswith("Args"):
        return [x], attrs | {"min": float(low), "max": float(high)}
    return [x, numpy.asarray(low), numpy.asarray(high)], attrs


@makes("Bincount DenseBincount")
def _bin_count(d):
    values = d.indices(d.shape(0, 2), 5)
    weights = d.tensor(d.choice([[0], values.shape]))
    is_binary = d.name == "DenseBincount" and not weights.size and d.flag()
    return [values, ints(d.below(6)), weights], {"binary_output": True} if is_binary else {}


@makes("HistogramFixedWidth")
def _histogram(d):
    return [
        d.between(-2, 9, d.shape()),
        numpy.array([d.randint(-1, 2), d.randint(2, 7)], d.dtype),
        ints(d.below(6)),
    ]


@makes("SegmentMean SegmentMax SegmentMin SegmentProd SegmentSum")
@makes("SegmentMaxV2 SegmentMinV2 SegmentProdV2 SegmentSumV2")
def _sorted_segments(d):
    x = d.tensor(d.shape(1, 2))
    ids = numpy.sort(d.indices([len(x)], 4))
    return [x, ids.clip(0), ints(5)] if d.name.endswith("V2") else [x, ids]


@makes(" ".join(f"SparseSegment{how} SparseSegment{how}WithNumSegments" for how in ("Sum", "Mean", "SqrtN")))
def _picked_segments(d):
    x, count = d.tensor(d.shape(1, 2)), d.randint(0, 5)
    operands = [x, d.indices([count], len(x)), numpy.sort(d.indices([count], 4)), ints(d.randint(3, 5))]
    return operands[: len(op_def(d.name).inputs)]


@makes("Betainc Igamma Igammac Polygamma Zeta Erfinv Ndtri")
def _special(d):
    shape = d.shape()
    if d.name == "Polygamma":
        return [d.picks(range(4), shape, d.dtype), d.between(0.1, 9, shape)]
    spans = {"Betainc": [(0, 9), (0, 9), (0, 1)], "Erfinv": [(-1.1, 1.1)], "Ndtri": [(-0.1, 1.1)]}
    return [
        d.picks([0, 1, 2], shape, d.dtype) if d.random() < 0.1 else d.between(*span, shape)
        for span in spans.get(d.name, [(-0.5, 9), (0, 20)])
    ]


def _ranges(d, x, axis, dtype):
    shape = [] if axis == -1 else [x.shape[axis]]
    return [d.between(-3, d.choice([0, 0, 1]), shape, dtype), d.between(1, 4, shape, dtype)]


@makes("QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4")
def _quantize_and_back(d):
    x, bits = d.between(-3, 4, d.shape(1, 3), d.choice(["float32", "float64"])), d.choice([8, 8, 4])
    attrs, axis = d.flags("signed_input range_given"), d.randint(-1, x.ndim - 1)
    operands, attrs = (
        [x, *_ranges(d, x, axis, x.dtype.name)],
        attrs | {"axis": axis, "narrow_range": d.flag()},
    )
    if d.name.endswith("V3"):
        return [*operands, ints(bits)], attrs
    return operands, attrs | {"num_bits": bits, "round_mode": d.choice(["HALF_TO_EVEN", "HALF_UP"])}


@makes("QuantizeV2 Dequantize")
def _quantize(d):
    kind, mode = (
        d.choice(["qint8", "quint8", "qint16", "quint16"]),
        d.choice(["MIN_COMBINED", "MIN_FIRST", "SCALED"]),
    )
    shape = d.sizes(d.randint(1, 2))
    x = d.between(-3, 4, shape, "float32") if d.name == "QuantizeV2" else d.tensor(shape, kind[1:])
    axis = -1 if mode == "MIN_FIRST" else d.randint(-1, x.ndim - 1)
    attrs = {"T": kind, "mode": mode, "axis": axis, "narrow_range": d.flag()}
    if d.name == "QuantizeV2" and mode == "SCALED" and d.flag():
        attrs["round_mode"] = "HALF_TO_EVEN"
    return [x, *_ranges(d, x, axis, "float32")], attrs


@makes("UniformQuantize UniformDequantize")
def _quantize_uniformly(d):
    shape, is_forward = d.sizes(d.randint(1, 2)), d.name == "UniformQuantize"
    x, axis = d.between(-9, 9, shape, "float32") if is_forward else d.tensor(shape, "int8"), d.randint(-1, 0)
    each = shape[: axis + 1]
    attrs = {"Tout": "qint8"} if is_forward else {"Tin": "qint8", "Tout": "float32"}
    attrs |= {"quantization_axis": axis, "quantization_min_val": -127, "quantization_max_val": 127}
    return [x, d.between(0.02, 0.3, each, "float32"), d.indices(each, 9)], attrs
