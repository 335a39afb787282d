"""Exact evaluation of the small ops that compute selectors, shapes and masks.

Arithmetic is evaluated on integers and booleans only. Ops that just move elements work on floats too.
This is the part of `kernels` that inlining needs, on lists, because numpy takes longer to load than most
files take to inline. Both take their index arithmetic from `geometry`.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from tfcall_opt.dialects.tf import geometry
from tfcall_opt.dialects.tf.geometry import NotEvaluableError, Sizes, normalize_axis, require
from tfcall_opt.dialects.tf.ops import tf
from tfcall_opt.dialects.tf.patterns.limits import SMALLEST_NORMAL, expands_weights, may_fold
from tfcall_opt.dialects.tf.patterns.matching import constant_sizes, made_by
from tfcall_opt.dialects.tf.small_tensors import MAX_ELEMENTS, Tensor, broadcast, concatenate
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.elements import DenseAttr, scalar_type
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import (
    I1,
    FloatType,
    IntegerType,
    TensorType,
    broadcast_shapes,
    element_of,
    shapes_compatible,
)
from tfcall_opt.rewrite.folding import constant_int, dense_constant

Kernel = Callable[[Operation, Sequence[Tensor]], Tensor | list[Tensor]]
K = TypeVar("K", bound=Kernel)


def _evaluate(kernel: Kernel, op: Operation, skipped: int = 0) -> Sequence[Attribute] | None:
    operands = op.operands[skipped:]
    for operand in operands:
        if operand.op is None or not operand.op.info.is_constant:
            return None
    if not op.operands or not may_fold(op) or expands_weights(op):
        return None
    tensors = []
    for constant in map(dense_constant, operands):
        # A tensor without elements may still have a huge axis.
        if constant is None or math.prod(filter(None, constant.type.sizes or ())) > MAX_ELEMENTS:
            return None
        if not isinstance(constant.type.element, IntegerType | FloatType):
            return None
        tensors.append(Tensor(constant.type.sizes or (), constant.values()))
    try:
        outcome = kernel(op, tensors)
    except NotEvaluableError:
        return None
    outputs = outcome if isinstance(outcome, list) else [outcome]
    constants = []
    for output, result in zip(outputs, op.results, strict=False):
        element = element_of(result.type)
        if isinstance(element, IntegerType | FloatType) and shapes_compatible(
            output.shape, result.type.shape
        ):
            constants.append(DenseAttr.of(TensorType(output.shape, element), output.values))
    return constants if len(constants) == len(outputs) == len(op.results) else None


def evaluates(*names: str) -> Callable[[K], K]:
    def register(kernel: K) -> K:
        tf.folds(*names)(partial(_evaluate, kernel))
        return kernel

    return register


def computes(*names: str) -> Callable[[K], K]:
    """Like `evaluates`, for integers only. The types are looked at first, to spare decoding weights."""

    def register(kernel: K) -> K:
        tf.folds(*names)(partial(_compute, kernel))
        return kernel

    return register


def _compute(kernel: Kernel, op: Operation) -> Sequence[Attribute] | None:
    for operand in op.operands:
        if operand.op is None or not operand.op.info.is_constant:
            return None
    for value in op.operands + op.results:
        if not isinstance(element_of(value.type), IntegerType):
            return None
    return _evaluate(kernel, op)


def _truncated_quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _truncated_remainder(a: int, b: int) -> int:
    return a - b * _truncated_quotient(a, b)


_DIVISIONS: dict[str, Callable[..., int]] = {
    "Div": _truncated_quotient,
    "TruncateDiv": _truncated_quotient,
    "Mod": _truncated_remainder,
    "TruncateMod": _truncated_remainder,
    "FloorDiv": operator.floordiv,
    "FloorMod": operator.mod,
}
_ELEMENTWISE: dict[str, Callable[..., int]] = {
    **_DIVISIONS,
    "Abs": abs,
    "Add": operator.add,
    "AddN": lambda *terms: sum(terms),
    "AddV2": operator.add,
    "BitwiseAnd": operator.and_,
    "BitwiseOr": operator.or_,
    "BitwiseXor": operator.xor,
    "Equal": operator.eq,
    "Greater": operator.gt,
    "GreaterEqual": operator.ge,
    "Invert": operator.invert,
    "Less": operator.lt,
    "LessEqual": operator.le,
    "LogicalAnd": operator.and_,
    "LogicalNot": operator.not_,
    "LogicalOr": operator.or_,
    "Maximum": max,
    "Minimum": min,
    "Mul": operator.mul,
    "Neg": operator.neg,
    "NotEqual": operator.ne,
    "Sign": lambda a: (a > 0) - (a < 0),
    "Square": lambda a: a * a,
    "SquaredDifference": lambda a, b: (a - b) ** 2,
    "Sub": operator.sub,
}
_REDUCTIONS: dict[str, Callable[[list[int]], int]] = {
    "All": all,
    "Any": any,
    "Max": max,
    "Min": min,
    "Prod": lambda values: math.prod(values) % 2**64 if 0 not in values else 0,
    "Sum": sum,
}


@computes(*_ELEMENTWISE)
def _elementwise(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    name, operands = op.name.removeprefix("tf."), broadcast(tensors)
    if name in _DIVISIONS:
        # Dividing the lowest integer by -1 overflows, which some CPUs trap.
        pairs = [*zip(*[operand.values for operand in operands], strict=True)]
        lowest = -(1 << scalar_type(element_of(op.result.type)).width - 1)
        require(0 not in operands[1].values and (lowest, -1) not in pairs)
    require(name != "AddN" or len({tensor.shape for tensor in tensors}) == 1)
    return Tensor(operands[0].shape, [*map(_ELEMENTWISE[name], *[operand.values for operand in operands])])


@computes(*_REDUCTIONS)
def _reduce(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    source, named = tensors
    axes = geometry.distinct_axes(named.values, source.rank)
    require(named.rank <= 1 and source.values)
    kept = [axis for axis in range(source.rank) if axis not in axes]
    values, width = source.transposed([*kept, *axes]).values, math.prod(source.shape[axis] for axis in axes)
    reduce = _REDUCTIONS[op.name.removeprefix("tf.")]
    shape = geometry.reduced(source.shape, axes, op.attribute("keep_dims"))
    return Tensor(shape, [reduce(values[start : start + width]) for start in range(0, len(values), width)])


@evaluates("Cast")
def _cast(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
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
    return Tensor(tensors[0].shape, [*map(convert, tensors[0].values)])


@evaluates("Select", "SelectV2")
def _select(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    condition, chosen, other = tensors
    if op.name == "tf.Select":
        condition = condition.reshaped(geometry.select_condition(condition.shape, chosen.shape, other.shape))
    condition, chosen, other = broadcast([condition, chosen, other])
    return Tensor(
        chosen.shape, [*map(lambda c, a, b: a if c else b, condition.values, chosen.values, other.values)]
    )


@computes("Range")
def _range(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    values = geometry.integer_range(*[tensor.scalar() for tensor in tensors])
    require(not values[MAX_ELEMENTS:])
    return Tensor((len(values),), [*values])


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


@evaluates("ZerosLike", "OnesLike")
def _filled_like(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    element, value = element_of(op.result.type), int(op.name == "tf.OnesLike")
    stored = element.format.from_float(value) if isinstance(element, FloatType) else value
    return Tensor(tensors[0].shape, [stored] * len(tensors[0].values))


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


@evaluates("Pack")
def _pack(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    axis = op.attribute("axis")
    return concatenate([part.reshaped(geometry.with_axis(part.shape, axis)) for part in tensors], axis)


@evaluates("ConcatV2")
def _concat(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    return concatenate(tensors[:-1], tensors[-1].scalar())


def _gathered(source: Tensor, indices: Tensor, axis: int) -> Tensor:
    axis = normalize_axis(axis, source.rank)
    require(all(0 <= index < source.shape[axis] for index in indices.values))
    picked = source.pick(
        [indices.values if at == axis else range(size) for at, size in enumerate(source.shape)]
    )
    return picked.reshaped(source.shape[:axis] + indices.shape + source.shape[axis + 1 :])


@evaluates("GatherV2")
def _gather(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    require(not op.attribute("batch_dims"))
    return _gathered(tensors[0], tensors[1], tensors[2].scalar())


@evaluates("Unpack")
def _unpack(op: Operation, tensors: Sequence[Tensor]) -> list[Tensor]:
    axis = normalize_axis(op.attribute("axis"), tensors[0].rank)
    return [_gathered(tensors[0], Tensor((), [index]), axis) for index in range(tensors[0].shape[axis])]


@evaluates("Transpose")
def _transpose(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    return tensors[0].transposed(tensors[1].vector())


@evaluates("BroadcastTo")
def _broadcast_to(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    return tensors[0].broadcast_to(tuple(tensors[1].vector()))


@evaluates("Tile")
def _tile(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    source, counts = tensors[0], tensors[1].vector()
    return source.tiled(geometry.tiled(source.shape, counts))


@evaluates("Slice")
def _slice(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    source, starts, sizes = tensors
    return source.indexed(geometry.slice_index(source.shape, starts.vector(), sizes.vector()))


@evaluates("StridedSlice")
def _strided_slice(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    source, *bounds = tensors
    return source.indexed(geometry.strided_index(op, source.shape, *[bound.vector() for bound in bounds]))


@tf.folds("StridedSlice")
def _known_sizes(op: Operation) -> Sequence[Attribute] | None:
    """Of a shape that is partly known, a slice may be wholly known."""
    source = made_by(op.operands[0], "tf.Shape")
    shape = source.operands[0].type.shape if source else None
    if shape is None:
        return None

    def slice_sizes(op: Operation, bounds: Sequence[Tensor]) -> Tensor:
        element = element_of(op.result.type)
        taken = _strided_slice(op, [Tensor((len(shape),), [-1 if n is None else n for n in shape]), *bounds])
        require(isinstance(element, IntegerType) and all(0 <= n == element.wrap(n) for n in taken.values))
        return taken

    return _evaluate(slice_sizes, op, skipped=1)


@evaluates("MatrixBandPart")
def _band_part(op: Operation, tensors: Sequence[Tensor]) -> Tensor:
    source, below, above = tensors[0], tensors[1].scalar(), tensors[2].scalar()
    require(source.rank >= 2 and below <= source.shape[-2] and above <= source.shape[-1])
    rows, columns = source.shape[-2:]

    def in_band(offset: int) -> bool:
        distance = offset % columns - offset // columns % rows
        return (below < 0 or -distance <= below) and (above < 0 or distance <= above)

    return Tensor(
        source.shape, [value if in_band(offset) else 0 for offset, value in enumerate(source.values)]
    )
