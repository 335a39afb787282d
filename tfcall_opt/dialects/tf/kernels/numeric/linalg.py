"""Solving and factoring batches of matrices, with LAPACK."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import NotEvaluableError, require
from tfcall_opt.dialects.tf.kernels.base import COMPLEX, Array, kernel, scalar
from tfcall_opt.dialects.tf.kernels.numeric import products

# A factor that was not asked for is an empty vector.
_ABSENT = numpy.zeros(0)


def _square(x: Array) -> Array:
    require(x.ndim >= 2 and x.shape[-1] == x.shape[-2], "needs square matrices, not shape {}", [*x.shape])
    return x


def _solved(a: Array, b: Array) -> Array:
    # NumPy 1 takes a right side of lower rank for a batch of vectors.
    require(b.ndim >= 2)
    try:
        return numpy.linalg.solve(_square(a), b[(None,) * (a.ndim - b.ndim)])
    except numpy.linalg.LinAlgError:
        raise NotEvaluableError("the matrix is not invertible") from None


def _each(function: Callable[[Array], Array], x: Array) -> Array:
    matrices = _square(x).reshape(math.prod(x.shape[:-2]), *x.shape[-2:])
    return numpy.array([*map(function, matrices)], x.dtype).reshape(x.shape)


@kernel("MatrixInverse")
def _inverse(x: Array, *, adjoint: bool) -> Array:
    return _solved(products.adjoint(x) if adjoint else x, numpy.eye(x.shape[-1], dtype=x.dtype))


@kernel("MatrixSolve")
def _solve(a: Array, b: Array, *, adjoint: bool) -> Array:
    require(a.shape[:-1] == b.shape[:-1])
    return _solved(products.adjoint(a) if adjoint else a, b)


@kernel("MatrixTriangularSolve")
def _solve_triangular(a: Array, b: Array, *, lower: bool, adjoint: bool) -> Array:
    """By substitution, so that a zero on the diagonal gives infinities, not an error."""
    require(b.ndim >= 2 and _square(a).shape[-1] == b.shape[-2])
    a, step = products.adjoint(a) if adjoint else a, 1 if lower != adjoint else -1
    a, b = a[..., ::step, ::step], b[..., ::step, :]
    x = numpy.zeros(numpy.broadcast_shapes(a.shape[:-2], b.shape[:-2]) + b.shape[-2:], a.dtype)
    for row in range(a.shape[-1]):
        known = products.product(a[..., row : row + 1, :row], x[..., :row, :])[..., 0, :]
        x[..., row, :] = (b[..., row, :] - known) / a[..., row, row, None]
    return x[..., ::step, :]


@kernel("MatrixSolveLs")
def _least_squares(a: Array, b: Array, weight: Array, *, fast: bool) -> Any:
    require(a.ndim >= 2 and a.shape[:-1] == b.shape[:-1])
    if not fast:
        return numpy.linalg.pinv(a, max(a.shape[-2:]) * numpy.finfo(a.dtype).eps) @ b
    flipped, ridge = products.adjoint(a), scalar(weight) * numpy.eye(min(a.shape[-2:]))
    if a.shape[-2] >= a.shape[-1]:
        return _solved(flipped @ a + ridge, flipped @ b)
    return flipped @ _solved(a @ flipped + ridge, b)


@kernel("TridiagonalSolve")
def _solve_tridiagonal(diagonals: Array, b: Array) -> Array:
    require(diagonals.shape == (*b.shape[:-2], 3, b.shape[-2]))
    bands = (diagonals[..., at, :, None] * numpy.eye(b.shape[-2], k=1 - at, dtype=b.dtype) for at in range(3))
    return _solved(numpy.asarray(sum(bands)), b)


@kernel("TridiagonalMatMul")
def _tridiagonal_product(above: Array, main: Array, below: Array, b: Array) -> Any:
    require(above.shape == main.shape == below.shape == (*b.shape[:-2], 1, b.shape[-2]))
    result = main.swapaxes(-1, -2) * b
    result[..., :-1, :] += above[..., 0, :-1, None] * b[..., 1:, :]
    result[..., 1:, :] += below[..., 0, 1:, None] * b[..., :-1, :]
    return result


@kernel("Cholesky")
def _cholesky(x: Array) -> Array:
    def factor(matrix: Array) -> Array:
        try:
            return numpy.linalg.cholesky(matrix)
        except numpy.linalg.LinAlgError:
            return numpy.tril(numpy.full_like(matrix, math.nan))

    return _each(factor, x)


@kernel("MatrixDeterminant")
def _determinant(x: Array) -> Any:
    return numpy.linalg.det(_square(x))


@kernel("LogMatrixDeterminant")
def _log_determinant(x: Array) -> list[Array]:
    return [*numpy.linalg.slogdet(_square(x))]


@kernel("Lu")
def _lower_upper(x: Array) -> list[Array]:
    batch, size = math.prod(x.shape[:-2]), _square(x).shape[-1]
    factors, order = x.reshape(batch, size, size).copy(), numpy.tile(numpy.arange(size), (batch, 1))
    each = numpy.arange(batch)
    for at in range(size):
        pivots = at + abs(factors[:, at:, at]).argmax(1)
        for rows in (factors, order):
            rows[each, at], rows[each, pivots] = rows[each, pivots], rows[each, at]
        require(factors[:, at, at].all(), "the matrix is not invertible")
        factors[:, at + 1 :, at] /= factors[:, at, at, None]
        factors[:, at + 1 :, at + 1 :] -= factors[:, at + 1 :, at, None] * factors[:, None, at, at + 1 :]
    return [factors.reshape(x.shape), order.reshape(x.shape[:-1])]


@kernel("Qr")
def _qr(x: Array, *, full_matrices: bool) -> list[Array]:
    return [*numpy.linalg.qr(x, "complete" if full_matrices else "reduced")]


@kernel("Svd")
def _singular_values(x: Array, *, compute_uv: bool, full_matrices: bool) -> list[Array]:
    """Here and below, a vector's sign is arbitrary, and may not be the one that TensorFlow picks."""
    if not compute_uv:
        return [numpy.linalg.svd(x, compute_uv=False), _ABSENT, _ABSENT]
    left, values, right = numpy.linalg.svd(x, full_matrices)
    return [values, left, products.adjoint(right)]


@kernel("SelfAdjointEigV2")
def _symmetric_eigenvalues(x: Array, *, compute_v: bool) -> list[Array]:
    return [*numpy.linalg.eigh(_square(x))] if compute_v else [numpy.linalg.eigvalsh(_square(x)), _ABSENT]


@kernel("MatrixSquareRoot")
def _square_root(x: Array) -> Array:
    """By the iteration of Denman and Beavers. A root that is not real is NaN."""

    def root(matrix: Array) -> Array:
        y, z = matrix.astype(complex if x.dtype.kind == COMPLEX else float), numpy.eye(len(matrix))
        for _ in range(100):
            if (
                numpy.allclose(y @ y, matrix, 0, 1e-14 * abs(matrix).max(initial=0))
                or not numpy.isfinite(y).all()
            ):
                break
            y, z = (y + numpy.linalg.pinv(z)) / 2, (z + numpy.linalg.pinv(y)) / 2
        return y if numpy.allclose(y @ y, matrix, 0, 1e-6 * abs(matrix).max(initial=0)) else y * math.nan

    return _each(root, x)
