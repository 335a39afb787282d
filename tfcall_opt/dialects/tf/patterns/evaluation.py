"""Folding the small ops on constants whose results are exact, without loading numpy."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial

from tfcall_opt.dialects.tf import geometry
from tfcall_opt.dialects.tf.geometry import NotEvaluableError, Sizes, require
from tfcall_opt.dialects.tf.ops import tf
from tfcall_opt.dialects.tf.patterns.limits import SMALLEST_NORMAL, expands_weights, may_fold
from tfcall_opt.dialects.tf.patterns.matching import constant_sizes, filled, made_by, static_shape
from tfcall_opt.dialects.tf.small_tensors import (
    ARITHMETIC,
    ELEMENTWISE,
    MAX_ELEMENTS,
    MOVEMENT,
    Tensor,
    broadcast,
    evaluate,
)
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import (
    F32,
    F64,
    I1,
    FloatType,
    IntegerType,
    TensorType,
    broadcast_shapes,
    element_of,
    shapes_compatible,
)
from tfcall_opt.rewrite.folding import constant_int, dense_constant
from tfcall_opt.rewrite.respelling import respelling

Evaluator = Callable[[Operation, Sequence[Tensor]], list[Tensor]]
# More floats than this are weights, which are left to the kernels.
_MAX_FLOATS = 64
# IEEE 754 rounds these alike everywhere. For float32, going through a double changes nothing.
_FLOAT_ARITHMETIC = {
    "RealDiv": operator.truediv,
    **{name: ELEMENTWISE[name] for name in ("Abs", "Add", "AddV2", "Mul", "Neg", "Sub")},
}


def _fold(evaluator: Evaluator, op: Operation, skipped: int = 0) -> Sequence[Attribute] | None:
    operands = op.operands[skipped:]
    if not _are_constant(op, skipped) or not op.operands or not may_fold(op) or expands_weights(op):
        return None
    tensors = []
    for constant in map(dense_constant, operands):
        # A tensor without elements may still have a huge axis.
        if constant is None or math.prod(filter(None, constant.type.sizes or ())) > MAX_ELEMENTS:
            return None
        if not isinstance(constant.type.element, IntegerType | FloatType):
            return None
        tensors.append(Tensor(constant.type.sizes or (), [*constant.values()]))
    try:
        outputs = evaluator(op, tensors)
    except NotEvaluableError:
        return None
    constants = []
    for output, result in zip(outputs, op.results, strict=False):
        element = element_of(result.type)
        if isinstance(element, IntegerType | FloatType) and shapes_compatible(
            output.shape, result.type.shape
        ):
            constants.append(DenseAttr.of(TensorType(output.shape, element), output.numbers()))
    return constants if len(constants) == len(outputs) == len(op.results) else None


def _are_constant(op: Operation, skipped: int = 0) -> bool:
    for operand in op.operands[skipped:]:
        if operand.op is None or not operand.op.info.is_constant:
            return False
    return True


def _evaluates(*names: str) -> Callable[[Evaluator], Evaluator]:
    def register(evaluator: Evaluator) -> Evaluator:
        tf.folds(*names)(partial(_fold, evaluator))
        return evaluator

    return register


_evaluates(*MOVEMENT)(evaluate)


@tf.folds(*ARITHMETIC)
def _integer_arithmetic(op: Operation) -> Sequence[Attribute] | None:
    """The types are looked at first, to spare decoding weights."""
    elements = (element_of(value.type) for value in op.operands + op.results)
    is_integer = _are_constant(op) and all(isinstance(element, IntegerType) for element in elements)
    return _fold(evaluate, op) if is_integer else None


@tf.folds(*_FLOAT_ARITHMETIC)
@respelling
def _float_arithmetic(op: Operation) -> Sequence[Attribute] | None:
    element = element_of(op.result.type) if _are_constant(op) else None
    if not isinstance(element, FloatType) or element not in (F32, F64):
        return None

    def compute(*stored: int) -> int:
        numbers = [*map(element.format.to_float, stored)]
        require(op.name != "tf.RealDiv" or numbers[1])
        numbers.append(_FLOAT_ARITHMETIC[op.name.removeprefix("tf.")](*numbers))
        # Devices differ over denormals and NaN.
        require(all(not number or SMALLEST_NORMAL <= abs(number) < 1 / SMALLEST_NORMAL for number in numbers))
        return element.format.from_float(numbers[-1])

    def each(op: Operation, tensors: Sequence[Tensor]) -> list[Tensor]:
        operands = broadcast(tensors)
        return [Tensor(operands[0].shape, [*map(compute, *[operand.numbers() for operand in operands])])]

    shapes = [*map(static_shape, op.operands)]
    return _fold(each, op) if all(s is not None and math.prod(s) <= _MAX_FLOATS for s in shapes) else None


@tf.folds(*ARITHMETIC, *MOVEMENT, "Cast", "MatMul", "RealDiv", "Relu", "Reshape")
@respelling
def _without_elements(op: Operation) -> Sequence[Attribute] | None:
    return filled(op, 0) if len(op.results) == 1 and 0 in (op.results[0].type.shape or ()) else None


@_evaluates("Cast")
def _cast(op: Operation, tensors: Sequence[Tensor]) -> list[Tensor]:
    """Between integers with wrap-around; with floats, only where nothing is rounded."""
    source, target = element_of(op.operands[0].type), element_of(op.result.type)

    def convert(stored: int) -> int:
        if source is target:
            return stored
        number = source.format.to_float(stored) if isinstance(source, FloatType) else stored
        require(math.isfinite(number))
        if isinstance(target, FloatType):
            bits = target.format.from_float(float(number))
            require(target.format.to_float(bits) == number and (not number or abs(number) >= SMALLEST_NORMAL))
            return bits
        require(
            isinstance(source, IntegerType)
            or (isinstance(target, IntegerType) and target.wrap(int(number)) == number)
        )
        return number != 0 if target is I1 else int(number)

    require(all(isinstance(type, IntegerType | FloatType) and type.width <= 64 for type in (source, target)))
    return [Tensor(tensors[0].shape, [*map(convert, tensors[0].numbers())])]


@tf.folds("Fill", "BroadcastTo")
def _spread_splat(op: Operation) -> Sequence[Attribute] | None:
    """One value stands for all, so neither the size nor the dtype matters."""
    is_fill = op.name == "tf.Fill"
    shape, value = constant_sizes(op.operands[not is_fill]), dense_constant(op.operands[is_fill])
    if shape is None or value is None or not value.is_splat:
        return None
    own, element = value.type.sizes or (), value.type.element
    if min(shape, default=0) < 0 or (is_fill and own) or broadcast_shapes(own, shape) != shape:
        return None
    if element is not element_of(op.result.type) or not shapes_compatible(shape, op.result.type.shape):
        return None
    return [DenseAttr.from_bytes(TensorType(shape, element), b"" if 0 in shape else value.data)]


@tf.folds("ZerosLike", "OnesLike")
def _filled_like(op: Operation) -> Sequence[Attribute] | None:
    source = dense_constant(op.operands[0])
    return None if source is None else filled(op, int(op.name == "tf.OnesLike"), source.type.sizes)


@tf.folds("Empty")
def _zeros(op: Operation) -> Sequence[Attribute] | None:
    shape = constant_sizes(op.operands[0])
    return filled(op, 0, shape) if shape is not None and op.attribute("init") else None


@tf.folds("Reshape", "ExpandDims", "Squeeze")
def _relabel(op: Operation) -> Sequence[Attribute] | None:
    """The same bytes under another shape, so they need not be decoded."""
    source = dense_constant(op.operands[0])
    if source is None or (source.type.size or 0) > MAX_ELEMENTS or not may_fold(op):
        return None
    try:
        shape = _new_shape(op, source.type.sizes or ())
    except NotEvaluableError:
        return None
    element = element_of(op.result.type)
    is_fitting = element is source.type.element and shapes_compatible(shape, op.result.type.shape)
    return [DenseAttr(TensorType(shape, element), source.content)] if is_fitting else None


def _new_shape(op: Operation, shape: Sizes) -> Sizes:
    if op.name == "tf.Squeeze":
        axes = op.attribute("squeeze_dims")
        require(all(isinstance(axis, int) for axis in axes))
        return geometry.squeezed(shape, axes)
    if op.name == "tf.ExpandDims" and (axis := constant_int(op.operands[1])) is not None:
        return geometry.with_axis(shape, axis)
    if op.name == "tf.Reshape" and (wanted := constant_sizes(op.operands[1])) is not None:
        return geometry.reshaped(shape, wanted)
    raise NotEvaluableError


@tf.folds("StridedSlice")
def _known_sizes(op: Operation) -> Sequence[Attribute] | None:
    """Of a shape that is partly known, a slice may be wholly known."""
    source = made_by(op.operands[0], "tf.Shape")
    shape = source.operands[0].type.shape if source else None
    if shape is None:
        return None

    def slice_sizes(op: Operation, bounds: Sequence[Tensor]) -> list[Tensor]:
        element = element_of(op.result.type)
        taken = evaluate(op, [Tensor((len(shape),), [-1 if n is None else n for n in shape]), *bounds])
        require(
            isinstance(element, IntegerType) and all(0 <= n == element.wrap(n) for n in taken[0].numbers())
        )
        return taken

    return _fold(slice_sizes, op, skipped=1)
