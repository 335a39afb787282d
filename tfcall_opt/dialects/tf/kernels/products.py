"""Matrix products and their generalization, the Einstein sum."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import broadcast_sizes, require
from tfcall_opt.dialects.tf.kernels.base import INEXACT, NUMBER, Array, Call, Floats, is_half, kernel
from tfcall_opt.dialects.tf.kernels.reductions import magnitude, require_stable_sum

# A few seconds' worth. Only floats have fast routines.
_MAX_FLOAT_PRODUCTS, _MAX_INTEGER_PRODUCTS = 1 << 35, 1 << 29
_TERM = r"[a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*"


def require_feasible(call: Call, first: Array, second: Array, *, outputs: int, terms: int) -> None:
    """For `outputs` sums of `terms` products each."""
    if first.dtype.kind not in INEXACT:
        require(outputs * terms <= _MAX_INTEGER_PRODUCTS)
        return
    require(outputs * terms <= _MAX_FLOAT_PRODUCTS)
    require_stable_sum(call, terms, magnitude(first) * magnitude(second))


@kernel("MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", floats=Floats.FINITE, kinds=NUMBER)
def _matrix_product(call: Call, a: Array, b: Array) -> Any:
    require(a.ndim == b.ndim == 2 if call.name == "MatMul" else min(a.ndim, b.ndim) >= 2)
    require(call.name != "BatchMatMul" or a.shape[:-2] == b.shape[:-2])
    if call.name == "MatMul":
        a, b = (x.T if call.attr(flag) else x for x, flag in ((a, "transpose_a"), (b, "transpose_b")))
    else:
        a, b = (
            x.swapaxes(-1, -2).conj() if call.attr(flag) else x for x, flag in ((a, "adj_x"), (b, "adj_y"))
        )
    require(a.shape[-1] == b.shape[-2])
    shape = call.reserve((*broadcast_sizes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1]))
    # BatchMatMulV3 may give a wider type than it takes.
    working = numpy.dtype(numpy.float32) if is_half(call.dtype) else call.dtype
    require(numpy.can_cast(a.dtype, working) and numpy.can_cast(b.dtype, working))
    a, b = a.astype(working, copy=False), b.astype(working, copy=False)
    require_feasible(call, a, b, outputs=math.prod(shape), terms=a.shape[-1])
    return a @ b


@kernel("Einsum", floats=Floats.FINITE, kinds=NUMBER)
def _einsum(call: Call, *operands: Array) -> Any:
    equation = call.attr("equation")
    require(re.fullmatch(rf"{_TERM}(,{_TERM})?->{_TERM}", equation))
    *terms, output = re.split(",|->", equation)
    sizes: dict[str, int] = {}
    batches = []
    for term, operand in zip(terms, operands, strict=True):
        before, ellipsis, after = term.partition("...")
        end = operand.ndim - len(after)
        require(end >= len(before) if ellipsis else end == len(before))
        batches.append(operand.shape[len(before) : end])
        named = zip(before + after, operand.shape[: len(before)] + operand.shape[end:], strict=True)
        require(all(sizes.setdefault(label, size) == size for label, size in named))
    kept = output.replace("...", "")
    require({*kept} <= sizes.keys())
    shape = call.reserve([*broadcast_sizes(*batches), *map(sizes.__getitem__, kept)])
    summed = math.prod(size for label, size in sizes.items() if label not in kept)
    second = operands[1] if operands[1:] else numpy.ones(1)
    require_feasible(call, operands[0], second, outputs=math.prod(shape), terms=summed)
    return numpy.einsum(equation, *operands, optimize=True)
