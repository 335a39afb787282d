"""Replacing ops on constants by their results, where those are sure and worth their size."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial

import numpy

from tfcall_opt.dialects.tf.geometry import NotEvaluableError, require
from tfcall_opt.dialects.tf.kernels.base import STRING, Array, DType, is_splat, splat, stored, widened, zero
from tfcall_opt.dialects.tf.kernels.lookup import KernelError, kernel_for
from tfcall_opt.dialects.tf.patterns.limits import DEFAULT_MAX_GROWTH, expands_weights, may_fold
from tfcall_opt.dialects.tf.patterns.shapes import (
    known_count,
    known_reduction_axes,
    known_shape,
    known_shapes,
)
from tfcall_opt.dialects.tf.shapes.facts import Facts
from tfcall_opt.dialects.tf.shapes.rules import inferred_facts
from tfcall_opt.dialects.tf.shapes.sizes import ContradictionError
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr, DenseStringsAttr, ElementsAttr
from tfcall_opt.ir.spelling import Attribute, from_bytes
from tfcall_opt.ir.types import TensorType, element_of, shapes_compatible
from tfcall_opt.rewrite.folding import constant_of
from tfcall_opt.rewrite.greedy import GreedyOptions, canonicalize
from tfcall_opt.rewrite.patterns import PatternSet
from tfcall_opt.transforms.folding.conditions import CONDITIONS, Fold
from tfcall_opt.transforms.folding.definitions import result_dtypes
from tfcall_opt.transforms.folding.foldable import FOLDABLE, VIEWS
from tfcall_opt.transforms.folding.numerics import sure_results
from tfcall_opt.transforms.folding.splats import is_elementwise, uniform_result

# A splat costs nothing to store, but a kernel that reads every element needs memory and time for each.
_MAX_SPELLED_OUT_BYTES = 1 << 24
# TensorFlow allocates every constant when it loads a graph, in a branch that is never taken too.
_MAX_SPLAT_BYTES = 1 << 31
# Asking every user of a popular constant, for each of them, would take quadratic time.
_MAX_SHARES = 64
_VIEWS = {f"tf.{name}" for name in VIEWS.split()}
# No shape rule can tell how large their results are, but none is much larger than the operands.
_BOUNDED = {
    f"tf.{name}"
    for name in ["DynamicStitch", "Equal", "ListDiff", "NotEqual", "ParallelDynamicStitch", "Unique", "Where"]
}


def fold_constants(function: Operation, context: Context, max_growth: int = DEFAULT_MAX_GROWTH) -> bool:
    """Returns whether any op went."""

    def count() -> int:
        return sum(not op.info.is_constant for op in function.walk())

    options = GreedyOptions(-1, region_simplify="disabled", patterns=(constant_folders(max_growth),))
    # A fold that was too large may fit once the other users of its operand are gone.
    counts = [count()]
    while len(counts) == 1 or counts[-1] != counts[-2]:
        canonicalize(function, context, options)
        counts.append(count())
    return counts[-1] != counts[0]


def evaluate(op: Operation, max_growth: int = DEFAULT_MAX_GROWTH) -> list[Attribute] | None:
    """A constant for each result, or None if the op is to stay. Edits nothing."""
    if not _is_candidate(op) or expands_weights(op):
        return None
    dtypes = result_dtypes(
        op.info,
        tuple([element_of(operand.type) for operand in op.operands]),
        tuple([element_of(result.type) for result in op.results]),
    )
    compute = kernel_for(op) if dtypes else None
    if dtypes is None or compute is None:
        return None
    freed = sum(map(_freed_bytes, {*op.operands}))
    # The extra quarter lets weights be padded, or joined with a few zeros.
    budget = freed + freed // 4 + max_growth
    try:
        with numpy.errstate(all="ignore"):
            results = _results(op, compute, dtypes, budget)
        require(_fit(results, budget))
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


@cache
def constant_folders(max_growth: int = DEFAULT_MAX_GROWTH) -> PatternSet:
    """Folds the ops that may be, and those that only ask about a shape that is known."""
    folders = PatternSet()
    folders.folds("tf.Shape")(known_shape)
    folders.folds("tf.ShapeN")(known_shapes)
    folders.folds("tf.Rank", "tf.Size")(known_count)
    folders.folds("tf.BroadcastGradientArgs")(known_reduction_axes)
    folders.folds("tf.ZerosLike", "tf.OnesLike")(_filled_like)
    folders.folds(*FOLDABLE)(partial(evaluate, max_growth=max_growth))
    return folders


def _is_candidate(op: Operation) -> bool:
    for operand in op.operands:
        if operand.op is None or not operand.op.info.is_constant:
            return False
    return op.info.name in FOLDABLE and may_fold(op)


def _freed_bytes(operand: Value) -> int:
    """One user's share of a constant. It frees nothing while another user needs the constant as it is."""
    if len(operand.uses) > _MAX_SHARES:
        return 0
    constant, users = constant_of(operand), {user for user, _ in operand.uses}
    if len(users) > 1 and not all(map(_is_candidate, users)):
        return 0
    if isinstance(constant, DenseAttr):
        content = constant.content
        return (len(content) if isinstance(content, bytes) else content.size) // len(users)
    return _text_bytes(constant.strings) // len(users) if isinstance(constant, DenseStringsAttr) else 0


def _text_bytes(texts: Iterable[str | bytes]) -> int:
    return sum(len(text) + 1 for text in texts)


def _fit(results: Sequence[Array], budget: int) -> bool:
    """A result may still be a view that takes no memory, and stands for far too many elements."""
    for array in map(stored, results):
        is_text = array.dtype.kind == STRING and array.size <= budget
        budget -= _text_bytes(array.flat) if is_text else array.nbytes
    return budget >= 0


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


def _filled_like(op: Operation) -> Sequence[Attribute] | None:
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


FOLD_CONSTANTS = constant_folders(DEFAULT_MAX_GROWTH)
