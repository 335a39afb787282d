"""Evaluating an op on constants with numpy, and deciding whether its results are worth their size."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache, partial

from tfcall_opt.dialects.tf.geometry import NotEvaluableError, require
from tfcall_opt.dialects.tf.kernels import (  # noqa: F401 (each registers its kernels)
    arrays,
    casts,
    elementwise,
    indexing,
    matrices,
    nn,
    products,
    quantization,
    reductions,
    sequences,
    strings,
)
from tfcall_opt.dialects.tf.kernels.base import KERNELS, STRING, Array, Call, is_splat, splat, stored
from tfcall_opt.dialects.tf.kernels.numerics import run
from tfcall_opt.dialects.tf.kernels.signatures import result_dtypes
from tfcall_opt.dialects.tf.patterns.limits import DEFAULT_MAX_GROWTH, expands_weights, may_fold
from tfcall_opt.dialects.tf.patterns.shapes import (
    known_count,
    known_reduction_axes,
    known_shape,
    known_shapes,
)
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr, DenseStringsAttr, ElementsAttr
from tfcall_opt.ir.spelling import Attribute, from_bytes
from tfcall_opt.ir.types import TensorType, element_of, shapes_compatible
from tfcall_opt.rewrite.folding import constant_of
from tfcall_opt.rewrite.patterns import PatternSet

# A splat costs nothing to store, but a kernel that reads every element needs memory and time for each.
_MAX_SPELLED_OUT_BYTES = 1 << 24
# TensorFlow allocates every constant when it loads a graph, in a branch that is never taken too.
_MAX_SPLAT_BYTES = 1 << 31
# Asking every user of a popular constant, for each of them, would take quadratic time.
_MAX_SHARES = 64


def evaluate(op: Operation, max_growth: int = DEFAULT_MAX_GROWTH) -> list[Attribute] | None:
    """A constant for each result, or None if the op is to stay. Edits nothing."""
    if not _is_candidate(op) or expands_weights(op):
        return None
    dtypes = result_dtypes(
        op.info,
        tuple([element_of(operand.type) for operand in op.operands]),
        tuple([element_of(result.type) for result in op.results]),
    )
    if dtypes is None:
        return None
    kernel, freed = KERNELS[op.info.name], sum(map(_freed_bytes, {*op.operands}))
    # The extra quarter lets weights be padded, or joined with a few zeros.
    call = Call(op, dtypes, freed + freed // 4 + max_growth)
    try:
        operands = [*map(_array, op.operands)]
        if not kernel.keeps_splats:
            spelled_out = sum(operand.nbytes for operand in operands if is_splat(operand))
            require(spelled_out <= max(_MAX_SPELLED_OUT_BYTES, call.budget))
        results = run(kernel, call, operands)
        require(_fit(results, call.budget))
        return [*map(_constant, results, op.results)]
    # numpy raises the others for shapes, axes and indices that do not fit, as TensorFlow would.
    except (NotEvaluableError, ValueError, IndexError, OverflowError):
        return None


@cache
def constant_folders(max_growth: int = DEFAULT_MAX_GROWTH) -> PatternSet:
    """Folds every op that has a kernel, and those that only ask about a shape that is known."""
    folders = PatternSet()
    folders.folds("tf.Shape")(known_shape)
    folders.folds("tf.ShapeN")(known_shapes)
    folders.folds("tf.Rank", "tf.Size")(known_count)
    folders.folds("tf.BroadcastGradientArgs")(known_reduction_axes)
    folders.folds("tf.ZerosLike", "tf.OnesLike")(_filled_like)
    folders.folds(*KERNELS)(partial(evaluate, max_growth=max_growth))
    return folders


def _is_candidate(op: Operation) -> bool:
    for operand in op.operands:
        if operand.op is None or not operand.op.info.is_constant:
            return False
    return op.info.name in KERNELS and may_fold(op)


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
    try:
        return [_constant(arrays.filled(op.name, type.sizes, dtypes[0]), op.result)] if dtypes else None
    except (NotEvaluableError, ValueError):
        return None


FOLD_CONSTANTS = constant_folders(DEFAULT_MAX_GROWTH)
