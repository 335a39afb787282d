"""Products of matrices and tensors, and linear algebra."""

from __future__ import annotations

from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any

from tfcall_opt.ir.core import Value
from tfcall_opt.lowering.onnx.extents import (
    Extent,
    are_same,
    positions,
    product,
    reshaped,
    scalar,
    size,
    sizes,
    vector,
)
from tfcall_opt.lowering.onnx.operators import END, ROUND, TRUTH, Onnx, lower, made_by
from tfcall_opt.lowering.onnx.rules.shapes import reshape
from tfcall_opt.rewrite.expressions import need, need_rank
from tfcall_opt.rewrite.match import Term, once
from tfcall_opt.transforms.decompose.arithmetic import is_float


@lower("MatMul")
def matrix_product(onnx: Onnx, x: Value, y: Value, *, transpose_a: bool, transpose_b: bool) -> Value:
    if is_float(x) and (transpose_a or transpose_b):
        return onnx.Gemm(x, y, transA=transpose_a or None, transB=transpose_b or None)
    return onnx.MatMul(
        *[onnx.transposed(z, [1, 0]) if flag else z for z, flag in ((x, transpose_a), (y, transpose_b))]
    )


def _flat_product(tf: Any, x: Term, weights: Term, product: Term, bias: Term) -> Term:
    plain = once(product & tf.MatMul(tf.Reshape(x, ...), weights, transpose_a=False))
    return plain | once(tf["Add AddV2 BiasAdd"](plain, bias))


@lower.fuse(
    lambda tf, x, weights, product, bias, shape: tf.Reshape(
        _flat_product(tf, x, weights, product, bias), shape
    )
)
def last_axis_product(
    onnx: Onnx, x: Value, weights: Value, product: Value, bias: Value | None, shape: Value
) -> Value | None:
    """A dense layer makes its input a matrix, and its result a tensor again. ONNX needs neither."""
    op, wanted = need(product.op, ""), onnx.type.shape
    (_, inner), (_, columns) = (need(z.type.shape, "") for z in (op.operands[0], product))
    if not inner or not columns or not wanted or not x.type.shape or (bias and bias.type.shape != (columns,)):
        return None
    if op.attribute("transpose_b") and len(weights.uses) > 1:
        return None
    if (measuring := made_by(shape, "tf.Shape")) and (twin := made_by(measuring.operands[0], "tf.Reshape")):
        x = twin.result if twin.operands[0] is x else x
    is_kept, is_shaped = wanted[-1] == columns and len(wanted) > 1, False
    had = need(x.type.shape, "")
    if had[-1] != inner or (is_kept and len(had) != len(wanted)):
        if not is_kept:
            return None
        leading = onnx.tf.Slice(shape, [0], [len(wanted) - 1])
        x, is_shaped = onnx.tf.Reshape(x, onnx.tf.ConcatV2(leading, [inner], 0)), True
    y = onnx.tf.BatchMatMulV2(x, weights, adj_y=op.attribute("transpose_b"))
    y = onnx.tf.AddV2(y, bias) if bias else y
    return y if is_shaped or onnx.has_shape(y, shape) else reshape(onnx, y, shape)


@lower("BatchMatMulV2")
def batch_product(onnx: Onnx, x: Value, y: Value, *, adj_x: bool, adj_y: bool) -> Value:
    if (adj_x and x.type.shape is None) or (adj_y and y.type.shape is None):
        return onnx.Einsum(x, y, equation=f"...{'ji' if adj_x else 'ij'},...{'kj' if adj_y else 'jk'}->...ik")
    return onnx.MatMul(_swapped(onnx, x) if adj_x else x, _swapped(onnx, y) if adj_y else y)


def _swapped(onnx: Onnx, x: Value) -> Value:
    *batch, row, column = range(need_rank(x))
    return onnx.transposed(x, [*batch, column, row])


def _spelled_out(equation: str, operands: Sequence[Value]) -> list[str] | None:
    """The labels of each operand and of the result, with a digit for each axis of an ellipsis."""
    inputs, _, output = equation.replace(" ", "").partition("->")
    terms = inputs.split(",")
    if len(terms) != len(operands) or any(x.type.shape is None for x in operands):
        return None
    gaps = [need_rank(x) - len(term.replace("...", "")) for x, term in zip(operands, terms, strict=True)]
    digits = "0123456789"[: max(gaps)]
    if not 0 <= min(gaps) <= max(gaps) <= len(digits):
        return None
    filled = [term.replace("...", digits[len(digits) - gap :]) for term, gap in zip(terms, gaps, strict=True)]
    return [*filled, output.replace("...", digits)]


@lower("Einsum XlaEinsum")
def contraction(onnx: Onnx, *operands: Value, equation: str) -> Value | None:
    """As `MatMul`, which runtimes are faster on, and for which they arrange weights ahead of time."""
    terms = _spelled_out(equation, operands)
    if terms is None or len(terms) != 3 or any(len({*term}) < len(term) for term in terms):
        return None
    (x, y), (left, right, result) = operands, terms
    if ({*left} ^ {*right}) - {*result}:
        return None
    if _moves(right, left, result) < _moves(left, right, result):
        x, y, left, right = y, x, right, left
    batch, rows, inner, columns = _roles(left, right, result)
    extent = dict(zip(right + left, sizes(onnx, y) + sizes(onnx, x), strict=True))

    def arranged(z: Value, labels: str, groups: Sequence[str]) -> Value:
        z = onnx.transposed(z, [labels.index(label) for label in "".join(groups)])
        if all(len(group) == 1 for group in groups):
            return z
        own = dict(zip("".join(groups), sizes(onnx, z), strict=True))
        return _regrouped(onnx, z, [product(onnx, [own[label] for label in group]) for group in groups])

    # Without a batch, the rows of the left side may stay on axes of their own.
    row_groups = [rows] if batch or not rows else [*rows]
    whole = onnx.MatMul(
        arranged(x, left, [*batch, *row_groups, inner]), arranged(y, right, [*batch, inner, columns])
    )
    if len(columns) != 1 or any(len(group) != 1 for group in row_groups):
        kept = len(batch) if len(row_groups[0]) != 1 else len(batch + rows)
        rest = [extent[label] for label in (batch + rows + columns)[kept:]]
        whole = _regrouped(onnx, whole, [*sizes(onnx, whole)[:kept], *rest])
    return onnx.transposed(whole, [(batch + rows + columns).index(label) for label in result])


def _roles(left: str, right: str, result: str) -> tuple[str, str, str, str]:
    """The labels of the batch, the rows, the sum and the columns."""
    return (
        "".join([label for label in result if label in left and label in right]),
        "".join([label for label in left if label not in right]),
        "".join([label for label in left if label in right and label not in result]),
        "".join([label for label in right if label not in left]),
    )


def _moves(left: str, right: str, result: str) -> int:
    batch, rows, inner, columns = _roles(left, right, result)
    return (
        (left != batch + rows + inner)
        + (right != batch + inner + columns)
        + (result != batch + rows + columns)
    )


def _regrouped(onnx: Onnx, x: Value, wanted: Sequence[Extent]) -> Value:
    """With a constant shape, if the open sizes only lead and stay where they are."""
    for axis, extent in enumerate(wanted):
        if isinstance(extent, Value) and not are_same(
            extent, size(onnx, x, axis) if axis < need_rank(x) else 0
        ):
            return reshaped(onnx, x, *wanted)
    if 0 in wanted:
        return reshaped(onnx, x, *wanted)
    return onnx.Reshape(x, [extent if isinstance(extent, int) else 0 for extent in wanted])


@lower("Einsum XlaEinsum")
def einsum(onnx: Onnx, *operands: Value, equation: str) -> Value:
    """Some runtimes take no capital letters."""
    labels = [*dict.fromkeys(filter(str.isalpha, equation))]
    need(len(labels) <= len(ascii_lowercase), "it has more than 26 labels")
    renamed = equation.replace(" ", "").translate(dict(zip(map(ord, labels), ascii_lowercase, strict=False)))
    return onnx.Einsum(*operands, equation=renamed)


@lower("MatrixDeterminant")
def determinant(onnx: Onnx, x: Value) -> Value:
    return onnx.Det(x)


@lower("MatrixInverse")
def inverted(onnx: Onnx, x: Value, *, adjoint: bool) -> Value:
    rows = positions(onnx, size(onnx, x, -1))
    identity = onnx.cast(onnx.Equal(onnx.Unsqueeze(rows, [1]), rows), x)
    return solved(onnx, x, onnx.Expand(identity, onnx.Shape(x)), adjoint=adjoint)


@lower("MatrixTriangularSolve")
def solved_triangle(onnx: Onnx, x: Value, right: Value, *, lower: bool, adjoint: bool) -> Value:
    """Unlike the general op, it broadcasts its batches."""
    batch = onnx.tf.BroadcastArgs(onnx.Shape(x, end=-2), onnx.Shape(right, end=-2))
    x, right = (
        onnx.ranked(onnx.Expand(z, vector(onnx, batch, 1, 1)), max(need_rank(x), need_rank(right)))
        for z in (onnx.Trilu(x, upper=not lower), right)
    )
    return solved(onnx, x, right, adjoint=adjoint)


@lower("MatrixSolve")
def solved(onnx: Onnx, x: Value, right: Value, *, adjoint: bool) -> Value:
    """Gauss-Jordan elimination, with the largest of the remaining rows as each pivot."""
    count = size(onnx, x, -1)
    system = onnx.Concat(_swapped(onnx, x) if adjoint else x, right, axis=-1)
    rows = onnx.Unsqueeze(positions(onnx, count), [1])
    body = onnx.region(ROUND, TRUTH, system.type)
    step, going, current = body.arguments
    at = body.Unsqueeze(step, [0])
    candidates = body.Where(body.Less(rows, step), -1, body.Abs(body.Gather(current, at, axis=-1)))
    best, is_here = body.ArgMax(candidates, axis=-2), body.Equal(rows, step)
    is_best = body.Equal(rows, best)
    pivot = body.ReduceSum(body.Where(is_best, current, 0), axes=[-2])
    swapped = body.Where(is_best, body.Gather(current, at, axis=-2), current)
    unit = body.Div(pivot, body.Gather(pivot, at, axis=-1))
    cleared = body.Sub(swapped, body.Mul(body.Gather(swapped, at, axis=-1), unit))
    body.give(going, body.Where(is_here, unit, cleared))
    result = onnx.Loop(scalar(onnx, count), None, system, types=[system.type], regions=[body])
    return onnx.Slice(result, vector(onnx, count), [END], [-1])
