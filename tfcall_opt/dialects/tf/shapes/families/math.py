"""Arithmetic, reductions, products and transforms."""

from __future__ import annotations

import re
from functools import reduce

from tfcall_opt.dialects.tf.shapes.signatures import apply_signature, signatures
from tfcall_opt.dialects.tf.shapes.site import (
    Learned,
    Site,
    rule,
    sure,
    unknown_sizes,
)
from tfcall_opt.dialects.tf.shapes.sizes import (
    UNKNOWN,
    ContradictionError,
    Size,
    Sizes,
    axis_in,
    broadcast,
    equal_shape,
    equal_size,
    expect,
    known,
    may_be_equal,
    replaced,
    spell,
)

signatures(
    {
        "[...] -> [...]": """BesselI0 BesselI1 BesselJ0 BesselJ1 BesselK0 BesselK0e BesselK1 BesselK1e
            BesselY0 BesselY1 CheckNumericsV2 ClipByValue Cumprod Cumsum CumulativeLogsumexp Dawsn Dequantize
            Erfinv Expint FFT FFT2D FFT3D FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel FresnelCos
            FresnelSin IFFT IFFT2D IFFT3D InvGrad Ndtri QuantizeAndDequantizeV2 QuantizeAndDequantizeV3
            QuantizeAndDequantizeV4 Spence UniformDequantize UniformQuantize UniformRequantize""",
        "[...] -> [...] [] []": "FakeQuantWithMinMaxVarsGradient",
        "[...] -> [...] * *": "QuantizeV2",
        "-> []": "L2Loss",
        "[... n n] -> [... n n]": """Cholesky MatrixExponential MatrixInverse MatrixLogarithm
            MatrixSquareRoot""",
        "[... n n] -> [...]": "MatrixDeterminant",
        "[... n n] -> [...] [...]": "LogMatrixDeterminant",
        "[... n n] -> [... n n] [... n]": "Lu",
        "[... n n] [... n k] -> [... n k]": "MatrixSolve",
        "[... m n] [... m k] -> [... n k]": "MatrixSolveLs",
        "[n ?] -> [n $1]": "Multinomial StatelessMultinomial",
        "[c n ?] -> [c n =dct_coefficient_count]": "Mfcc",
    }
)


@rule("AddN")
def _same_shapes(op: Site) -> Learned:
    return equal_shape(*op.shapes)


@rule("AddV2 Xlog1py Betainc ApproximateEqual")
def _broadcast(op: Site) -> Learned:
    return reduce(broadcast, op.shapes) if op.operands else None


@rule("Equal NotEqual")
def _comparison(op: Site) -> Learned:
    """One that tolerates shapes which do not broadcast gives a scalar for them."""
    if not op.attribute("incompatible_shape_error"):
        for a, b in zip(reversed(op.shape(0)), reversed(op.shape(1)), strict=False):
            if a != 1 and b != 1 and (a != b or a is UNKNOWN):
                return None
    return broadcast(*op.shapes[:2])


@rule("Select")
def _select(op: Site) -> Learned:
    """The condition is a scalar, has the shape of the others, or picks whole rows."""
    condition, shape = op.operands[0].shape, equal_shape(*op.shapes[1:])
    if not condition:
        return shape
    if len(condition) > 1:
        return equal_shape(shape, condition)
    return shape and (equal_size(shape[0], condition[0]), *shape[1:])


@rule("All Any EuclideanNorm Max Mean Min Prod Sum ReduceJoin")
def _reduce(op: Site) -> Learned:
    shape, named, keeps = op.shape(0), op.constants(1), op.attribute("keep_dims")
    if named is None:
        return unknown_sizes(len(shape)) if keeps else None
    axes = [axis_in(axis, len(shape)) for axis in named] if shape else []
    return tuple(
        [1 if axis in axes else size for axis, size in enumerate(shape) if keeps or axis not in axes]
    )


@rule("ArgMax ArgMin")
def _position_of_extreme(op: Site) -> Learned:
    shape = op.shape(0)
    axis = op.axis(1, len(shape)) if shape else None
    return unknown_sizes(max(len(shape) - 1, 0)) if axis is None else replaced(shape, axis)


def _matrix_product(first: Sizes, second: Sizes, flips_first: bool, flips_second: bool) -> Sizes:
    rows, inner = (first[-1], first[-2]) if flips_first else first[-2:]
    other_inner, columns = (second[-1], second[-2]) if flips_second else second[-2:]
    if not may_be_equal((inner,), (other_inner,)):
        sizes = f"the inner sizes are {inner} and {other_inner}"
        raise ContradictionError(f"cannot multiply {spell(first)} by {spell(second)}: {sizes}")
    return rows, columns


@rule("MatMul SparseMatMul _FusedMatMul")
def _matmul(op: Site) -> Learned:
    return _matrix_product(
        op.shape(0, 2), op.shape(1, 2), op.attribute("transpose_a"), op.attribute("transpose_b")
    )


@rule("BatchMatMul BatchMatMulV2 BatchMatMulV3")
def _batch_matmul(op: Site) -> Learned:
    first, second = op.shape(0, min_rank=2), op.shape(1, min_rank=2)
    batch = broadcast(first[:-2], second[:-2])
    return sure(batch) + _matrix_product(first, second, op.attribute("adj_x"), op.attribute("adj_y"))


@rule("MatrixTriangularSolve")
def _triangular_solve(op: Site) -> Learned:
    matrix, sides = op.shape(0, min_rank=2), op.shape(1, min_rank=2)
    rows = reduce(equal_size, (*matrix[-2:], sides[-2]))
    return (*sure(broadcast(matrix[:-2], sides[:-2])), rows, sides[-1])


@rule("Eig SelfAdjointEigV2")
def _eigenvalues(op: Site) -> list[Learned]:
    return apply_signature("[... n n] -> [... n]" + " [... n n]" * op.attribute("compute_v"), op)


@rule("AudioSpectrogram")
def _spectrogram(op: Site) -> Learned:
    (samples, channels), window, stride = op.shape(0, 2), op.attribute("window_size"), op.attribute("stride")
    if window < 2 or stride < 1:
        return None
    slices = max((samples - window) // stride + 1, 0) if isinstance(samples, int) else UNKNOWN
    return (channels, slices, (1 << (window - 1).bit_length()) // 2 + 1)


@rule("Qr Svd")
def _factors(op: Site) -> list[Learned]:
    *batch, rows, columns = op.shape(0, min_rank=2)
    sides = known([rows, columns])
    least = min(sides) if sides else UNKNOWN
    left, right = (rows, columns) if op.attribute("full_matrices") else (least, least)
    if op.name == "Qr":
        return [(*batch, rows, left), (*batch, left, columns)]
    vectors: list[Learned] = [(*batch, rows, left), (*batch, columns, right)]
    return [(*batch, least), *(vectors if op.attribute("compute_uv") else [])]


@rule("Einsum XlaEinsum")
def _einsum(op: Site) -> Learned:
    term = r"[a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*"
    parts = sure(re.fullmatch(rf"({term}(?:,{term})?)->({term})", op.attribute("equation")))
    *terms, output = [part.replace("...", ".") for part in (*parts[1].split(","), parts[2])]
    expect(len(terms) == len(op.operands), f"has {len(op.operands)} operands for '{parts[0]}'")
    sizes: dict[str, Size] = {}
    batch: Sizes | None = ()
    for index, labels in enumerate(terms):
        if op.operands[index].shape is None:
            batch = None if "." in labels else batch
            continue
        before, dots, after = labels.partition(".")
        shape = op.shape(index, None if dots else len(labels), min_rank=len(before + after))
        end = len(shape) - len(after)
        batch = broadcast(batch, shape[len(before) : end])
        for label, size in zip(before + after, shape[: len(before)] + shape[end:], strict=True):
            if not may_be_equal((sizes.setdefault(label, size),), (size,)):
                raise ContradictionError(
                    f"has the sizes {sizes[label]} and {size} for '{label}' in '{parts[0]}'"
                )
            sizes[label] = equal_size(sizes[label], size)
    return tuple(
        [size for label in output for size in (sure(batch) if label == "." else (sizes.get(label, UNKNOWN),))]
    )


@rule("RFFT RFFT2D RFFT3D IRFFT IRFFT2D IRFFT3D")
def _real_transform(op: Site) -> Learned:
    count = int(op.name[-2]) if op.name.endswith("D") else 1
    *lengths, last = op.integers(1, count)
    if not op.name.startswith("I") and last != 0:
        last = last // 2 + 1
    return (*op.shape(0, min_rank=count)[:-count], *lengths, last)
