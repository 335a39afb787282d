"""When two answers are the same, and when TensorFlow's is no standard."""

import math
import re

import ml_dtypes
import numpy

from kernels.answers import FAILS
from kernels.runs import operands_of

# Ops in which terms may cancel.
SUMS = "AddN|AvgPool|BiasAddGrad|Bilinear|Conv|Einsum|Elu|FFT|Inverse|gamma|LinSpace|MatMul|Mean|Range|Selu|Softmax|Sum"
# What these make of NaN or of an overflow depends on the order in which they combine elements.
ORDER_DEPENDENT = (
    "Conv|Cum|Einsum|FFT|Grad|MatMul|Max|Min|Mean|Norm|NthElement|Prod|Sum|TopK|Bound|Clip|FakeQuant|LinSpace"
)


def _is_float(array):
    return array.dtype.kind in "fcV"


def _wide(array):
    """bfloat16 converts only to float32."""
    return (
        array.astype("float32")
        if array.itemsize == 2
        else array.astype(numpy.result_type(array.dtype, float))
    )


def _largest(array):
    sizes = abs(_wide(array))
    return float(sizes[numpy.isfinite(sizes)].max(initial=0))


@numpy.errstate(all="ignore")
def is_close(ours, theirs, case, scale=0):
    """Floats may differ by a few roundings: their own, those of `scale`, or in a sum those of its terms."""
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        return False
    if not _is_float(ours):
        return ours.tolist() == theirs.tolist()
    limits = ml_dtypes.finfo(ours.real.dtype)
    relative = float(limits.eps) * (4 if limits.bits == 16 else 32)
    if re.search(SUMS, case.name):
        scale = max(scale, math.prod(max(_largest(x), 1) for x in operands_of(case) if _is_float(x)))
    # Below this, TensorFlow's flushing of denormals shows.
    absolute = max(relative * scale, float(limits.smallest_normal) / float(limits.eps))
    return numpy.allclose(_wide(ours), _wide(theirs), relative, absolute, equal_nan=True)


def _defined(results, case):
    """Without the results that TensorFlow leaves unwritten, and the signs of vectors, which are arbitrary."""
    if re.fullmatch(r"FusedBatchNorm(V\d)?", case.name):
        return results[: 5 if case.attrs["is_training"] else 3]
    if case.name in ("Svd", "SelfAdjointEigV2"):
        return [
            results[0],
            *[abs(x) for x in results[1:] if case.attrs.get("compute_uv", case.attrs.get("compute_v"))],
        ]
    return results


@numpy.errstate(all="ignore")
def agree(ours, theirs, case, slack=1):
    if ours is FAILS or theirs is FAILS:
        return ours is theirs
    pairs = [*zip(_defined(ours, case), _defined(theirs, case), strict=True)]
    scale = max([0, *[_largest(x) for _, x in pairs if _is_float(x)]])
    return all(is_close(*pair, case, scale * slack) for pair in pairs)


@numpy.errstate(all="ignore")
def is_extreme(case):
    """Whether an operand holds NaN, an infinity, a denormal, or a number that is near to overflowing."""
    sizes = [abs(_wide(x)) for x in operands_of(case) if _is_float(x)]
    return not all(((x == 0) | ((x > 1e-30) & (x < 6e4))).all() for x in sizes)


def _fits(x, dtype):
    return ((_wide(x).real > numpy.iinfo(dtype).min - 1) & (_wide(x).real < numpy.iinfo(dtype).max)).all()


def _has_denormal(x):
    parts = abs(numpy.stack([_wide(x).real, _wide(x).imag]))
    return ((parts > 0) & (parts < ml_dtypes.finfo(x.real.dtype).smallest_normal)).any()


@numpy.errstate(all="ignore")
def is_settled(case):
    """Whether TensorFlow's CPU kernel gives what the op means. docs/ops.md tells users of the others."""
    name, operands, attrs = case.name, operands_of(case), case.attrs
    kinds, first = {x.dtype.kind for x in operands}, operands[0] if operands else None
    if any(_has_denormal(x) for x in operands if _is_float(x)):
        return False
    if is_extreme(case) and ("c" in kinds or re.search(ORDER_DEPENDENT, name)):
        return False
    is_unwritten = (re.search("Backprop|FFT|MaxPoolGrad", name) and not all(x.size for x in operands)) or (
        name.startswith("Parse") and not first.ndim and any(attrs[key] for key in attrs if "ragged" in key)
    )
    is_unsupported = (
        (re.search("Backprop|Conv3D|Depthwise", name) and {*attrs["dilations"]} != {1})
        or (name == "Conv3D" and operands[1].shape[-2] == 1)
        or (name == "MaxPoolGrad" and "explicit_paddings" in attrs)
        or (name.startswith("QuantizeAndDequantizeV") and attrs["range_given"] and attrs["axis"] >= 0)
        or (name == "BatchMatMulV3" and (first.itemsize == 1 or "u" in kinds))
        or (
            name == "ToBool"
            and not first.ndim
            and first.dtype not in ("float32", "float64", "int32", "int64", "bool", object)
        )
        or (name == "ConjugateTranspose" and "O" in kinds)
        or (name in ("ClipByValue", "Sigmoid") and "c" in kinds)
        or (
            name == "Cast" and _is_float(first) and "int" in attrs["DstT"] and not _fits(first, attrs["DstT"])
        )
        or (name == "FakeQuantWithMinMaxArgs" and 0 < attrs["max"] - attrs["min"] < 1e-30)
    )
    is_stray = (name == "StridedSlice" and any(mask >> len(operands[1]) for mask in attrs.values())) or (
        name.startswith(("Inplace", "MatrixDiagV")) and not first.size
    )
    # A beam that is too narrow for all prefixes is pruned in an order of TensorFlow's own.
    return not (is_unwritten or is_unsupported or is_stray or attrs.get("beam_width", 100) < 100)
