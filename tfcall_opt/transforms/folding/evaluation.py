"""The constants that one op gives, if they are sure and fit in a budget."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy

from tfcall_opt.dialects.tf.geometry import NotEvaluableError, require
from tfcall_opt.dialects.tf.kernels.base import STRING, Array, DType, is_splat, splat, stored, widened, zero
from tfcall_opt.dialects.tf.kernels.lookup import KernelError, kernel_for
from tfcall_opt.dialects.tf.patterns.limits import expands_weights
from tfcall_opt.dialects.tf.shapes.facts import Facts
from tfcall_opt.dialects.tf.shapes.rules import inferred_facts
from tfcall_opt.dialects.tf.shapes.sizes import ContradictionError
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr, DenseStringsAttr, ElementsAttr
from tfcall_opt.ir.spelling import Attribute, from_bytes
from tfcall_opt.ir.types import TensorType, element_of, shapes_compatible
from tfcall_opt.rewrite.folding import constant_of
from tfcall_opt.transforms.folding.budgets import fit
from tfcall_opt.transforms.folding.conditions import CONDITIONS, Fold
from tfcall_opt.transforms.folding.definitions import result_dtypes
from tfcall_opt.transforms.folding.foldable import FOLDABLE, VIEWS
from tfcall_opt.transforms.folding.numerics import sure_results
from tfcall_opt.transforms.folding.splats import is_elementwise, uniform_result

# A splat costs nothing to store, but a kernel that reads every element needs memory and time for each.
_MAX_SPELLED_OUT_BYTES = 1 << 24
# TensorFlow allocates every constant when it loads a graph, in a branch that is never taken too.
_MAX_SPLAT_BYTES = 1 << 31
_VIEWS = {f"tf.{name}" for name in VIEWS.split()}
# No shape rule can tell how large their results are, but none is much larger than the operands.
_BOUNDED = {
    f"tf.{name}"
    for name in ["DynamicStitch", "Equal", "ListDiff", "NotEqual", "ParallelDynamicStitch", "Unique", "Where"]
}


def constants_within(op: Operation, budget: int) -> list[Attribute] | None:
    """For a foldable op on constants. `budget` is in bytes."""
    if expands_weights(op):
        return None
    dtypes = result_dtypes(
        op.info,
        tuple([element_of(operand.type) for operand in op.operands]),
        tuple([element_of(result.type) for result in op.results]),
    )
    compute = kernel_for(op) if dtypes else None
    if dtypes is None or compute is None:
        return None
    try:
        with numpy.errstate(all="ignore"):
            results = _results(op, compute, dtypes, budget)
        require(fit(results, budget))
        return [*map(_constant, results, op.results)]
    # A condition raises numpy's errors for operands that the kernel would refuse.
    except (KernelError, NotEvaluableError, ContradictionError, ValueError, IndexError, OverflowError):
        return None


def _results(
    op: Operation, compute: Callable[..., list[Array]], dtypes: list[DType], budget: int
) -> list[Array]:
    """Sizes are checked before the work, which may be huge."""
    name, operands = op.info.name, [*map(_array, op.operands)]
    floats, kinds = FOLDABLE[name]
    require(not kinds or widened(zero(operands[0].dtype)).dtype.kind in kinds)

    def checked(given: Sequence[Array], size: int = 1) -> list[Array]:
        if name in CONDITIONS:
            CONDITIONS[name](Fold(op, dtypes[0], size, budget), *map(widened, given))
        return sure_results(compute, given, floats)

    if name in _VIEWS:
        return checked(operands)
    if (uniform := uniform_result(op, operands, checked)) is not None:
        return [uniform]
    if not is_elementwise(op):
        require(sum(x.nbytes for x in operands if is_splat(x)) <= max(_MAX_SPELLED_OUT_BYTES, budget))
    sizes = _result_sizes(op)
    require(sum(size * dtype.itemsize for size, dtype in zip(sizes, dtypes, strict=True)) <= budget)
    return checked(operands, sizes[0])


def _result_sizes(op: Operation) -> list[int]:
    types = [fact.type for fact in inferred_facts(op, Facts())]
    sizes = [type.size for type in types if isinstance(type, TensorType) and type.size is not None]
    if len(sizes) == len(op.results):
        return sizes
    require(op.info.name in _BOUNDED)
    return [0] * len(op.results)


def _array(operand: Value) -> Array:
    constant = constant_of(operand)
    is_typed = isinstance(constant, ElementsAttr) and constant.type.element is element_of(operand.type)
    if not is_typed or (array := operand.constant()) is None:
        raise NotEvaluableError
    return array


def _constant(array: Array, result: Value) -> Attribute:
    """Its type is static, although the result's, which its users go by, may say less."""
    require(isinstance(result.type, TensorType) and shapes_compatible(array.shape, result.type.shape))
    element = element_of(result.type)
    if is_splat(array):
        require(array.nbytes <= _MAX_SPLAT_BYTES)
        array = splat(stored(array), array.shape)
    if array.dtype.kind == STRING:
        return DenseStringsAttr.of(TensorType(array.shape, element), [*map(from_bytes, stored(array).flat)])
    return DenseAttr.from_array(array, element, copy=False)


def filled_like(op: Operation) -> Sequence[Attribute] | None:
    """These need only the operand's shape."""
    if len(op.operands) != 1 or not isinstance(type := op.operands[0].type, TensorType) or type.sizes is None:
        return None
    dtypes = result_dtypes(op.info, (type.element,), tuple(map(element_of, op.result_types)))
    if dtypes is None or (compute := kernel_for(op)) is None:
        return None
    try:
        return [_constant(compute(splat(zero(dtypes[0]), type.sizes))[0], op.result)]
    except (KernelError, NotEvaluableError, ValueError):
        return None
