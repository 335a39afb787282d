"""Products of matrices and tensors, and Fourier transforms."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.geometry import NotEvaluableError
from tfcall_opt.dialects.tf.kernels.numeric.products import einsum_equation
from tfcall_opt.ir.core import Value
from tfcall_opt.lowering.stablehlo.operators import Hlo, are_fixed, lower
from tfcall_opt.lowering.stablehlo.rules.elementwise import conjugate
from tfcall_opt.rewrite.expressions import CannotError, need

# A tensor, and a label for each axis. Those of a batch that broadcasts are negative.
Term = tuple[Value, list[int]]
_ROW, _INNER, _COLUMN = 1, 2, 3


def _without(hlo: Hlo, term: Term, gone: Sequence[int], summed: bool) -> Term:
    x, labels = term
    kept = [axis for axis in range(len(labels)) if axis not in gone]
    x = hlo.reduce("add", x, gone) if summed else hlo.reshape(x, [hlo.shape(x)[axis] for axis in kept])
    return x, [labels[axis] for axis in kept]


def _reduced(hlo: Hlo, term: Term, wanted: Sequence[int]) -> Term:
    """With each label once, and only those that are wanted."""
    x, labels = term
    repeats = [axis for axis, label in enumerate(labels) if labels.index(label) < axis]
    for axis in repeats:
        sides = [hlo.iota(hlo.shape(x), at) for at in (axis, labels.index(labels[axis]))]
        x = hlo.select(hlo.compare("EQ", *sides), x, 0)
    gone = [axis for axis, label in enumerate(labels) if axis in repeats or label not in wanted]
    return _without(hlo, (x, labels), gone, summed=True)


def _batched(hlo: Hlo, first: Term, second: Term) -> list[Term]:
    """A batch axis of size one is dropped from one side, which saves copying that side."""
    terms = [first, second]
    for label in sorted({*first[1]} & {*second[1]} & {*range(-len(first[1]) - len(second[1]), 0)}):
        sizes = [hlo.shape(x)[labels.index(label)] for x, labels in terms]
        if sizes[0] != sizes[1] and 1 in sizes:
            side = sizes.index(1)
            terms[side] = _without(hlo, terms[side], [terms[side][1].index(label)], summed=False)
            continue
        [common] = hlo.common(*[(size,) for size in sizes])
        for side, (x, labels) in enumerate(terms):
            dims = [common if each == label else dim for each, dim in zip(labels, hlo.shape(x), strict=True)]
            terms[side] = hlo.broadcast(x, dims), labels
    return terms


def _contracted(hlo: Hlo, first: Term, second: Term, output: Sequence[int]) -> Value:
    (x, left), (y, right) = _batched(hlo, first, second)
    shared = [label for label in left if label in right]
    kinds = {
        "batching": [a for a in shared if a in output],
        "contracting": [a for a in shared if a not in output],
    }
    numbers = {
        f"{side}_{kind}_dimensions": [labels.index(label) for label in chosen]
        for side, labels in (("lhs", left), ("rhs", right))
        for kind, chosen in kinds.items()
    }
    made = [*kinds["batching"], *[label for label in (*left, *right) if label not in shared]]
    return hlo.transpose(hlo.dot(x, y, numbers), [made.index(label) for label in output])


def _matrices(hlo: Hlo, x: Value, y: Value, turns_x: bool, turns_y: bool) -> Value:
    ranks = hlo.rank(x), hlo.rank(y)
    need(min(ranks) >= 2, "its operands are not matrices")
    left, right, output = ([*range(2 - rank, 0)] for rank in (*ranks, max(ranks)))
    left += [_INNER, _ROW] if turns_x else [_ROW, _INNER]
    right += [_COLUMN, _INNER] if turns_y else [_INNER, _COLUMN]
    return _contracted(hlo, (x, left), (y, right), [*output, _ROW, _COLUMN])


@lower("MatMul SparseMatMul")
def matrix_product(hlo: Hlo, x: Value, y: Value, *, transpose_a: bool, transpose_b: bool) -> Value:
    return _matrices(hlo, hlo.cast(x, hlo.element), hlo.cast(y, hlo.element), transpose_a, transpose_b)


@lower("BatchMatMulV2")
def batch_product(hlo: Hlo, x: Value, y: Value, *, adj_x: bool, adj_y: bool) -> Value:
    return _matrices(hlo, conjugate(hlo, x) if adj_x else x, conjugate(hlo, y) if adj_y else y, adj_x, adj_y)


@lower("Einsum XlaEinsum")
def einsum(hlo: Hlo, *operands: Value, equation: str) -> Value:
    try:
        terms, output, _ = einsum_equation(equation, *[(1,) * hlo.rank(x) for x in operands])
    except (NotEvaluableError, ValueError):
        raise CannotError("its equation does not fit its operands") from None
    distinct = [*dict.fromkeys(output)]
    others = terms[::-1] if terms[1:] else [[]]
    reduced = [
        _reduced(hlo, (x, own), [*distinct, *other])
        for x, own, other in zip(operands, terms, others, strict=True)
    ]
    if reduced[1:]:
        result = _contracted(hlo, reduced[0], reduced[1], distinct)
    else:
        result = hlo.transpose(reduced[0][0], [reduced[0][1].index(label) for label in distinct])
    if len(distinct) == len(output):
        return result
    # A label that the result repeats makes a diagonal.
    dims = [hlo.shape(result)[distinct.index(label)] for label in output]
    result = hlo.broadcast(result, dims, [output.index(label) for label in distinct])
    for axis, label in enumerate(output):
        if (first := output.index(label)) < axis:
            result = hlo.select(hlo.compare("EQ", hlo.iota(dims, axis), hlo.iota(dims, first)), result, 0)
    return result


def _transform_of(hlo: Hlo) -> tuple[str, int]:
    """Its kind, and how many axes it takes."""
    kind = hlo.source.name.removeprefix("tf.")
    return (kind[:-2], int(kind[-2])) if kind.endswith("D") else (kind, 1)


@lower("FFT FFT2D FFT3D IFFT IFFT2D IFFT3D")
def fourier(hlo: Hlo, x: Value) -> Value:
    (kind, count), dims = _transform_of(hlo), hlo.shape(x)
    need(len(dims) >= count and are_fixed(dims[-count:]), "the length of its transform is not fixed")
    return hlo.made("fft", dims, x, fft_type=kind, fft_length=[*dims[-count:]])


@lower("RFFT RFFT2D RFFT3D IRFFT IRFFT2D IRFFT3D")
def real_fourier(hlo: Hlo, x: Value, length: Value) -> Value:
    """Its operand is cut to the length. One that is too short is an error in TensorFlow."""
    (kind, count), dims, lengths = _transform_of(hlo), hlo.shape(x), hlo.integers(length, "length")
    need(len(dims) >= count == len(lengths) and min(lengths) > 0, "its length does not fit its operand")
    halved = [*lengths[:-1], lengths[-1] // 2 + 1]
    taken, given = (lengths, halved) if kind == "RFFT" else (halved, lengths)
    x = hlo.slice(x, {axis: (0, size) for axis, size in enumerate(taken, len(dims) - count)})
    return hlo.made(
        "fft", [*dims[:-count], *given], x, element=hlo.element, fft_type=kind, fft_length=lengths
    )
