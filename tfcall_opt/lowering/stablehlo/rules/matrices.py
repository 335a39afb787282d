"""Factoring matrices, and solving with them."""

from __future__ import annotations

from tfcall_opt.dialects.hlo.stablehlo.result_types import real_part
from tfcall_opt.ir.core import Value
from tfcall_opt.ir.types import ComplexType, element_of
from tfcall_opt.lowering.stablehlo.operators import Hlo, lower
from tfcall_opt.lowering.stablehlo.rules.elementwise import conjugate
from tfcall_opt.lowering.stablehlo.rules.reductions import first_extreme, repeated, widened
from tfcall_opt.rewrite.expressions import need


def _grid(hlo: Hlo, x: Value) -> tuple[Value, Value]:
    """Each element's row and column."""
    dims = hlo.shape(x)
    need(len(dims) >= 2, "its operand is not a matrix")
    return hlo.iota(dims, len(dims) - 2), hlo.iota(dims, len(dims) - 1)


@lower("Cholesky")
def cholesky(hlo: Hlo, x: Value) -> Value:
    """StableHLO leaves open what lies above the diagonal."""
    is_low = hlo.compare("GE", *_grid(hlo, x))
    return hlo.select(is_low, hlo.made("cholesky", hlo.shape(x), x, lower=True), 0)


@lower("MatrixTriangularSolve")
def triangular_solve(hlo: Hlo, x: Value, right: Value, *, lower: bool, adjoint: bool) -> Value:
    batch = hlo.common(hlo.shape(x)[:-2], hlo.shape(right)[:-2])
    x, right = (hlo.broadcast(z, [*batch, *hlo.shape(z)[-2:]]) for z in (x, right))
    turn = "ADJOINT" if isinstance(element_of(x.type), ComplexType) else "TRANSPOSE"
    return hlo.made(
        *("triangular_solve", hlo.shape(right), x, right),
        left_side=True,
        lower=lower,
        unit_diagonal=False,
        transpose_a=turn if adjoint else "NO_TRANSPOSE",
    )


def _eliminated(hlo: Hlo, system: Value) -> list[Value]:
    """Makes its leading square upper triangular, by rows that change places and are subtracted.

    Also gives -1 for a matrix with an odd count of exchanges, and 1 for any other.
    """
    (*batch, height, width), element = hlo.form(system)
    (rows, _), down = _grid(hlo, system), len(batch)

    def step(inner: Hlo, at: Value, current: Value, sign: Value) -> list[Value]:
        def column(x: Value) -> Value:
            return inner.window(x, [*[0] * (down + 1), at], [*batch, inner.shape(x)[-2], 1])

        places = inner.iota([*batch, height, 1], down)
        sizes = inner.elementwise("abs", column(current), element=real_part(element))
        best = first_extreme(inner, "maximum", inner.select(inner.compare("LT", places, at), -1, sizes), down)
        is_best = inner.compare("EQ", rows, inner.reshape(best, [*batch, 1, 1]))
        pivot = inner.reshape(
            inner.reduce("add", inner.select(is_best, current, 0), [down]), [*batch, 1, width]
        )
        own = inner.window(current, [*[0] * down, at, 0], [*batch, 1, width])
        swapped = inner.select(inner.compare("EQ", rows, at), pivot, inner.select(is_best, own, current))
        # Below a pivot of zero there are only zeros.
        divisor = inner.select(inner.compare("EQ", column(pivot), 0), 1, column(pivot))
        cleared = inner.subtract(swapped, inner.multiply(inner.divide(column(swapped), divisor), pivot))
        stays = inner.compare("EQ", inner.reshape(best, batch), at)
        return [
            inner.select(inner.compare("GT", rows, at), cleared, swapped),
            inner.select(stays, sign, inner.negate(sign)),
        ]

    return repeated(hlo, height, step, system, hlo.filled(batch, 1, element))


@lower("MatrixSolve")
def solve(hlo: Hlo, x: Value, right: Value, *, adjoint: bool) -> Value:
    rank = hlo.rank(_grid(hlo, x)[0])
    if adjoint:
        x = conjugate(hlo, hlo.transpose(x, [*range(rank - 2), rank - 1, rank - 2]))
    system, _ = _eliminated(hlo, widened(hlo, hlo.concatenate([x, right], rank - 1)))
    size, width = hlo.shape(x)[-1], hlo.shape(system)[-1]
    upper, known = (hlo.slice(system, {rank - 1: ends}) for ends in ((0, size), (size, width)))
    return hlo.cast(triangular_solve(hlo, upper, known, lower=False, adjoint=False), hlo.element)


@lower("MatrixInverse")
def inverse(hlo: Hlo, x: Value, *, adjoint: bool) -> Value:
    return solve(hlo, x, hlo.cast(hlo.compare("EQ", *_grid(hlo, x)), hlo.element), adjoint=adjoint)


@lower("MatrixDeterminant")
def determinant(hlo: Hlo, x: Value) -> Value:
    upper, sign = _eliminated(hlo, widened(hlo, x))
    diagonal, rank = hlo.select(hlo.compare("EQ", *_grid(hlo, x)), upper, 1), hlo.rank(x)
    return hlo.cast(hlo.multiply(hlo.reduce("multiply", diagonal, [rank - 2, rank - 1]), sign), hlo.element)
