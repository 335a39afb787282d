"""Cases for products, linear algebra, Fourier transforms and sound."""

import io
import re
import wave

import numpy

from kernels.cases.dice import floats, ints, makes, strings
from tfcall_opt.ops.opdefs import op_def

EQUATIONS = """
    ab,bc->ac abc,cd->abd ...a,ab->...b ...a,...a->... aa->a ab->ba ab-> ab->aa a,b->ab ab,cb->b
    abc,adc->abd abcd,cdb->ab a...b,b->...a
"""


@makes("MatMul SparseMatMul BatchMatMul BatchMatMulV2 BatchMatMulV3")
def _product(d):
    rows, inner, columns = d.shape(3, 3) if d.random() < 0.9 else (2, 200, 3)
    is_batch = "Batch" in d.name
    batch, attrs = d.shape(0, 2 * is_batch), d.flags("adj_x adj_y" if is_batch else "transpose_a transpose_b")
    sides = zip(
        (batch, batch and d.narrowed(batch)), ([rows, inner], [inner, columns]), attrs.values(), strict=True
    )
    operands = [d.tensor(outer + (sizes[::-1] if flip else sizes)) for outer, sizes, flip in sides]
    return operands, attrs | ({"Tout": d.dtype} if d.name == "BatchMatMulV3" else {})


@makes("Einsum")
def _einsum(d):
    equation, sizes = d.choice(EQUATIONS.split()), dict(zip("abcd.", d.shape(5, 5), strict=True))
    terms = equation.partition("->")[0].replace("...", ".").split(",")
    operands = [d.tensor([sizes[label] if d.random() < 0.95 else 1 for label in term]) for term in terms]
    return operands, {"equation": equation}


@makes("XlaEinsum")
def _einsum_of_two(d):
    rows, inner, columns = d.sizes(3)
    return [d.between(-2, 2, shape, "float32") for shape in ([rows, inner], [columns, inner])], {
        "equation": "ab,cb->ac"
    }


@makes("Cross")
def _cross(d):
    shape = [*d.shape(0, 2), 3 if d.random() < 0.95 else 2]
    return [d.between(-4, 4, shape), d.between(-4, 4, shape)]


def _invertible(d):
    """Far from singular, but not in the order in which pivots are taken."""
    shape = d.shape(0, 1) + 2 * d.shape(1, 1)
    strong = 5 * numpy.eye(shape[-1])[d.sample(range(shape[-1]), shape[-1])]
    return (d.between(-1, 1, shape) + strong).astype(d.dtype)


def _positive(d):
    x = _invertible(d).astype(complex if "complex" in d.dtype else float)
    return (x @ x.swapaxes(-1, -2).conj()).astype(d.dtype)


@makes("MatrixInverse")
def _inverse(d):
    return [_invertible(d) * (d.random() < 0.9)], d.flags("adjoint")


@makes("MatrixDeterminant LogMatrixDeterminant Lu")
def _factored(d):
    return [_invertible(d) * (d.random() < 0.9)]


@makes("Cholesky MatrixSquareRoot")
def _root(d):
    return [_positive(d)]


@makes("MatrixSolve MatrixTriangularSolve")
def _solve(d):
    is_triangular = d.name == "MatrixTriangularSolve"
    a = _positive(d) if is_triangular else _invertible(d)
    return [a, d.between(-2, 2, [*a.shape[:-1], *d.shape(1, 1)])], d.flags(
        "adjoint" + " lower" * is_triangular
    )


@makes("MatrixSolveLs")
def _least_squares(d):
    a = _invertible(d)[..., : d.randint(1, 4), :]
    a = a.swapaxes(-1, -2) if d.flag() else a
    return [a, d.between(-2, 2, [*a.shape[:-1], 2]), floats(d.choice([0, 0.5]), "float64")], d.flags("fast")


@makes("TridiagonalSolve TridiagonalMatMul")
def _tridiagonal(d):
    batch, size = d.sizes(d.randint(0, 1)), d.randint(1, 4)
    bands = [d.between(*span, [*batch, 1, size]) for span in ((-1, 1), (3, 4), (-1, 1))]
    b = d.between(-2, 2, [*batch, size, d.randint(1, 2)])
    return [numpy.concatenate(bands, -2), b] if d.name == "TridiagonalSolve" else [*bands, b]


@makes("Qr Svd")
def _rectangular(d):
    x = d.between(-2, 2, d.shape(0, 1) + d.sizes(2, 3))
    if d.name == "Qr":
        return [x], d.flags("full_matrices")
    return [x], {"compute_uv": d.flag(), "full_matrices": d.flag() and abs(x.shape[-1] - x.shape[-2]) < 2}


@makes("SelfAdjointEigV2")
def _symmetric(d):
    return [d.between(-2, 2, d.shape(0, 1) + 2 * d.sizes(1))], d.flags("compute_v")


@makes(" ".join(f"{form}FFT{rank}" for form in ("", "I", "R", "IR") for rank in ("", "2D", "3D", "ND")))
def _fourier(d):
    form, rank = re.split("FFT", d.name)
    count, is_wide = {"": 1, "3D": 3}.get(rank, 2), d.dtype in ("float64", "complex128")
    x = d.tensor(d.shape(count, 3)) if form in ("", "I") else d.between(-2, 2, d.shape(count, 3))
    lengths = [size if d.flag() or "R" not in form else d.randint(1, size + 1) for size in x.shape[-count:]]
    attrs = {}
    if form == "R":
        attrs = {"Tcomplex": "complex128" if is_wide else "complex64"}
    elif form == "IR":
        lengths[-1], attrs = (
            max(2 * lengths[-1] - d.randint(1, 2), 1),
            {"Treal": "float64" if is_wide else "float32"},
        )
    return [x, ints(lengths), ints(range(-count, 0))][: len(op_def(d.name).inputs)], attrs


@makes("DecodeWav")
def _wav(d):
    content, channels = io.BytesIO(), d.randint(1, 2)
    with wave.open(content, "wb") as file:
        file.setparams((channels, 2, 16000, 0, "NONE", ""))
        file.writeframes(d.tensor([d.randint(1, 5), channels], "int16").tobytes())
    attrs = {"desired_channels": d.choice([-1, 1, 3]), "desired_samples": d.choice([-1, 2, 7])}
    return [strings(content.getvalue()[: d.choice([None] * 9 + [-1, 30])])], attrs


@makes("AudioSpectrogram")
def _spectrogram(d):
    attrs = {"window_size": d.randint(2, 7), "stride": d.randint(1, 4), "magnitude_squared": d.flag()}
    return [d.between(-1, 1, [d.randint(4, 12), d.randint(1, 2)])], attrs


@makes("Mfcc")
def _cepstrum(d):
    attrs = {"filterbank_channel_count": d.choice([4, 10, 40]), "dct_coefficient_count": d.randint(1, 4)}
    return [d.between(0, 9, [*d.sizes(2, 2), d.choice([33, 129])]), ints(d.choice([16000, 22050]))], attrs
