"""Matrix products and their generalization, the Einstein sum."""

from __future__ import annotations

import math
import re
from functools import lru_cache
from typing import Any, NamedTuple

import numpy

from tfcall_opt.dialects.tf.geometry import Sizes, broadcast_sizes, require
from tfcall_opt.dialects.tf.kernels.base import COMPLEX, Array, DType, is_half, kernel

_TERM = r"[a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*"


def _for_blas(x: Array) -> Array:
    """BLAS takes whole rows or columns at any distance. On other layouts numpy is a hundred times slower."""
    rows, columns = x.strides[-2:]
    width = x.itemsize
    is_fit = (columns == width and rows >= x.shape[-1] * width) or (
        rows == width and columns >= x.shape[-2] * width
    )
    return x if is_fit and x.flags.aligned else numpy.array(x, order="C")


def product(a: Array, b: Array) -> Any:
    """Of matrices or batches of them. A batch times one matrix is one large product."""
    if a.ndim > b.ndim == 2:
        rows = a.reshape(math.prod(a.shape[:-1]), a.shape[-1])
        return product(rows, b).reshape(*a.shape[:-1], b.shape[-1])
    return _for_blas(a) @ _for_blas(b)


def adjoint(x: Array) -> Array:
    return x.swapaxes(-1, -2).conj() if x.dtype.kind == COMPLEX else x.swapaxes(-1, -2)


@kernel("MatMul", "SparseMatMul")
def matrix_product(a: Array, b: Array, *, transpose_a: bool, transpose_b: bool) -> Any:
    require(a.ndim == b.ndim == 2)
    return product(a.T if transpose_a else a, b.T if transpose_b else b)


@kernel("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
def _batch_product(a: Array, b: Array, *, name: str, dtype: DType, adj_x: bool, adj_y: bool) -> Any:
    require(min(a.ndim, b.ndim) >= 2 and (name != "BatchMatMul" or a.shape[:-2] == b.shape[:-2]))
    # BatchMatMulV3 may give a wider type than it takes.
    a, b = (x.astype(numpy.float32 if is_half(dtype) else dtype, copy=False) for x in (a, b))
    return product(adjoint(a) if adj_x else a, adjoint(b) if adj_y else b)


@kernel("Cross")
def _cross(a: Array, b: Array) -> Any:
    require(a.shape == b.shape and a.shape[-1:] == (3,))
    return numpy.cross(a, b)


class Equation(NamedTuple):
    """A label for each axis of the operands and the result. Those under an ellipsis are negative numbers."""

    terms: list[list[int]]
    output: list[int]
    sizes: dict[int, int]


@lru_cache(maxsize=256)
def einsum_equation(text: str, *shapes: Sizes) -> Equation:
    require(re.fullmatch(rf"{_TERM}(,{_TERM})?->{_TERM}", text), "cannot read the equation {!r}", text)
    *written, result = re.split(",|->", text)

    def labels(term: str, hidden: int) -> list[int]:
        before, ellipsis, after = term.partition("...")
        require(hidden >= 0 if ellipsis else hidden == 0)
        return [*map(ord, before), *range(-hidden, 0), *map(ord, after)]

    terms, batches, sizes = [], [], dict[int, int]()
    for term, shape in zip(written, shapes, strict=True):
        terms.append(labels(term, len(shape) - len(term.replace("...", ""))))
        axes = [*zip(terms[-1], shape, strict=True)]
        require(all(sizes.setdefault(label, size) == size for label, size in axes if label > 0))
        batches.append(tuple([size for label, size in axes if label < 0]))
    batch = broadcast_sizes(*batches)
    output = labels(result, len(batch))
    sizes.update(enumerate(batch, -len(batch)))
    require({*output} <= sizes.keys())
    return Equation(terms, output, sizes)


def _reduced(x: Array, labels: list[int], wanted: list[int]) -> tuple[Any, list[int]]:
    """The diagonals for labels that repeat, and the sums over those that are not wanted."""
    distinct = [*dict.fromkeys(labels)]
    kept = [label for label in distinct if label in wanted]
    if kept != labels:
        x = numpy.asarray(numpy.einsum(x, [*map(distinct.index, labels)], [*map(distinct.index, kept)]))
    return x, kept


def _contracted(
    a: Array, left: list[int], b: Array, right: list[int], output: list[int]
) -> tuple[Any, list[int]]:
    """As one batched matrix product."""
    (a, left), (b, right) = _reduced(a, left, right + output), _reduced(b, right, left + output)
    shared = [label for label in left if label in right]
    batch, inner = ([label for label in shared if (label in output) == is_kept] for is_kept in (True, False))
    rows, columns = ([label for label in side if label not in shared] for side in (left, right))

    def matrices(x: Array, labels: list[int], first: list[int], second: list[int]) -> tuple[Array, Sizes]:
        x = x.transpose([*map(labels.index, batch + first + second)])
        outer, middle = x.shape[: len(batch)], x.shape[len(batch) : len(batch) + len(first)]
        last = x.shape[len(batch) + len(first) :]
        return x.reshape(*outer, math.prod(middle), math.prod(last)), middle if first is rows else last

    (a, row_sizes), (b, column_sizes) = matrices(a, left, rows, inner), matrices(b, right, inner, columns)
    result = product(a, b)
    return result.reshape(result.shape[:-2] + row_sizes + column_sizes), batch + rows + columns


@kernel("Einsum", "XlaEinsum")
def _einsum(*operands: Array, equation: str) -> Any:
    terms, output, sizes = einsum_equation(equation, *[operand.shape for operand in operands])
    if len(operands) == 1:
        x, labels = _reduced(operands[0], terms[0], output)
    else:
        x, labels = _contracted(operands[0], terms[0], operands[1], terms[1], output)
    if len(labels) == len(output):
        return x.transpose([*map(labels.index, output)])
    # A label that the result repeats makes a diagonal.
    result = numpy.zeros([sizes[label] for label in output], x.dtype)
    numpy.einsum(result, [*map(labels.index, output)], [*range(len(labels))])[...] = x
    return result
