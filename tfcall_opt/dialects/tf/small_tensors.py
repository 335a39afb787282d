"""Small tensors as flat lists, and what ops make of them: the arithmetic of selectors, shapes and masks.

Patterns and shape rules share this, since numpy takes longer to load than most files take to inline. An
element may be a size that only a run can tell. The index arithmetic is that of `geometry`, as in `kernels`.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

from tfcall_opt.dialects.tf import geometry
from tfcall_opt.dialects.tf.geometry import Index, NotEvaluableError, Sizes, normalize_axis, require
from tfcall_opt.dialects.tf.shapes.sizes import UNKNOWN, AxisSize, Size, either_size, known
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.types import IntegerType, element_of

# Evaluating in Python is for selectors, shapes and masks, not for weights.
MAX_ELEMENTS = 1 << 14


def checked_size(shape: Sequence[int]) -> int:
    require(all(0 <= size <= MAX_ELEMENTS for size in shape) and math.prod(shape) <= MAX_ELEMENTS)
    return math.prod(shape)


class Tensor(NamedTuple):
    """Integers, or the bits of floats, in row-major order."""

    shape: Sizes
    values: list[Size]

    @property
    def rank(self) -> int:
        return len(self.shape)

    def numbers(self) -> list[int]:
        if (numbers := known(self.values)) is None:
            raise NotEvaluableError
        return numbers

    def scalar(self) -> int:
        require(self.shape == ())
        return self.numbers()[0]

    def vector(self) -> list[int]:
        require(self.rank == 1)
        return self.numbers()

    def reshaped(self, shape: Iterable[int]) -> Tensor:
        shape = tuple(shape)
        require(checked_size(shape) == len(self.values))
        return Tensor(shape, self.values)

    def pick(self, indices: Sequence[Sequence[int]], order: Sequence[int] | None = None) -> Tensor:
        """The elements at these indices along each axis, with the axes in the given order."""
        axes = range(self.rank) if order is None else order
        shape = tuple([len(indices[axis]) for axis in axes])
        if not checked_size(shape):
            return Tensor(shape, [])
        offsets = [0]
        for axis in axes:
            stride = math.prod(self.shape[axis + 1 :])
            offsets = [offset + index * stride for offset in offsets for index in indices[axis]]
        return Tensor(shape, [self.values[offset] for offset in offsets])

    def indexed(self, index: Index) -> Tensor:
        """As numpy would, given an entry for every axis."""
        sizes = iter(self.shape)
        taken = [None if entry is None else range(next(sizes))[entry] for entry in index]
        picked = self.pick([[part] if isinstance(part, int) else part for part in taken if part is not None])
        return picked.reshaped(
            [1 if part is None else len(part) for part in taken if not isinstance(part, int)]
        )

    def transposed(self, order: Sequence[int]) -> Tensor:
        require(sorted(order) == list(range(self.rank)))
        return self.pick([range(size) for size in self.shape], order)

    def tiled(self, shape: Sizes) -> Tensor:
        """Repeated along each axis, to fill a shape of the same rank."""
        if not checked_size(shape):
            return Tensor(shape, [])
        return self.pick(
            [[at % own for at in range(size)] for own, size in zip(self.shape, shape, strict=True)]
        )

    def broadcast_to(self, shape: Sizes) -> Tensor:
        size = checked_size(shape)
        require(geometry.broadcast_sizes(self.shape, shape) == shape)
        if len(self.values) in (1, size):
            return Tensor(shape, self.values * (size // max(len(self.values), 1)))
        return self.reshaped((1,) * (len(shape) - self.rank) + self.shape).tiled(shape)


def broadcast(tensors: Sequence[Tensor]) -> list[Tensor]:
    shape = geometry.broadcast_sizes(*[tensor.shape for tensor in tensors])
    return [tensor.broadcast_to(shape) for tensor in tensors]


def _concatenate(tensors: Sequence[Tensor], axis: int) -> Tensor:
    shape = geometry.concatenated([tensor.shape for tensor in tensors], axis)
    values: list[Size] = []
    for row in range(math.prod(shape[:axis]) if checked_size(shape) else 0):
        for tensor in tensors:
            width = math.prod(tensor.shape[axis:])
            values += tensor.values[row * width : (row + 1) * width]
    return Tensor(shape, values)


Evaluator = Callable[..., Tensor | list[Tensor]]
E = TypeVar("E", bound=Evaluator)
# By the op's name. Each takes the op and a tensor for each operand, and may raise `NotEvaluableError`.
ARITHMETIC: dict[str, Evaluator] = {}
# These only move elements, and so work on the bits of floats too.
MOVEMENT: dict[str, Evaluator] = {}


def _entry(table: dict[str, Evaluator], *names: str) -> Callable[[E], E]:
    def register(evaluator: E) -> E:
        table.update(dict.fromkeys(names, evaluator))
        return evaluator

    return register


def evaluate(op: Operation, tensors: Sequence[Tensor]) -> list[Tensor]:
    name = op.name.removeprefix("tf.")
    outcome = (ARITHMETIC.get(name) or MOVEMENT[name])(op, *tensors)
    return outcome if isinstance(outcome, list) else [outcome]


def _truncated_quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _truncated_remainder(a: int, b: int) -> int:
    return a - b * _truncated_quotient(a, b)


_DIVISIONS: dict[str, Callable[..., Any]] = {
    "Div": _truncated_quotient,
    "TruncateDiv": _truncated_quotient,
    "Mod": _truncated_remainder,
    "TruncateMod": _truncated_remainder,
    "FloorDiv": operator.floordiv,
    "FloorMod": operator.mod,
}
_COMPARISONS: dict[str, Callable[..., Any]] = {
    "Equal": operator.eq,
    "NotEqual": operator.ne,
    "Greater": operator.gt,
    "GreaterEqual": operator.ge,
    "Less": operator.lt,
    "LessEqual": operator.le,
}
# `Unknown` has these operators, and tells what it can: that a product with zero is zero, for one.
_PARTIAL: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "AddN": lambda *terms: sum(terms),
    "AddV2": operator.add,
    "FloorDiv": operator.floordiv,
    "FloorMod": operator.mod,
    "LogicalAnd": operator.mul,
    "Mul": operator.mul,
    "Sub": operator.sub,
}
ELEMENTWISE: dict[str, Callable[..., Any]] = {
    **_DIVISIONS,
    **_COMPARISONS,
    **_PARTIAL,
    "Abs": abs,
    "BitwiseAnd": operator.and_,
    "BitwiseOr": operator.or_,
    "BitwiseXor": operator.xor,
    "Invert": operator.invert,
    "LogicalNot": operator.not_,
    "LogicalOr": operator.or_,
    "Maximum": max,
    "Minimum": min,
    "Neg": operator.neg,
    "Sign": lambda a: (a > 0) - (a < 0),
    "Square": lambda a: a * a,
    "SquaredDifference": lambda a, b: (a - b) ** 2,
}
# The op that joins two elements, and what no elements come to.
_REDUCTIONS = {
    "All": ("LogicalAnd", 1),
    "Any": ("LogicalOr", 0),
    "Max": ("Maximum", None),
    "Min": ("Minimum", None),
    "Prod": ("Mul", 1),
    "Sum": ("Add", 0),
}


def _element(op: Operation, name: str, *numbers: Size) -> Size:
    """One element of the result of `op`, from those of its operands."""
    element, first, last = element_of(op.result.type), numbers[0], numbers[-1]
    if not isinstance(element, IntegerType):
        raise NotEvaluableError
    # Dividing the lowest integer by -1 overflows, which some CPUs trap.
    require(name not in _DIVISIONS or (last != 0 and numbers != (-(1 << element.width - 1), -1)))
    if name in _PARTIAL or known(numbers) is not None:
        result: Size = ELEMENTWISE[name](*numbers)
        return element.wrap(result) if isinstance(result, int) else result
    if isinstance(first, AxisSize) and first == last and name in (*_COMPARISONS, "Maximum", "Minimum"):
        return _COMPARISONS[name](0, 0) if name in _COMPARISONS else first
    return first if name in ("Div", "TruncateDiv") and last == 1 else UNKNOWN


@_entry(ARITHMETIC, *ELEMENTWISE)
def _elementwise(op: Operation, *tensors: Tensor) -> Tensor:
    name, operands = op.name.removeprefix("tf."), broadcast(tensors)
    require(name != "AddN" or len({tensor.shape for tensor in tensors}) == 1)
    return Tensor(operands[0].shape, [*map(partial(_element, op, name), *[each.values for each in operands])])


@_entry(ARITHMETIC, *_REDUCTIONS)
def _reduce(op: Operation, source: Tensor, named: Tensor) -> Tensor:
    (name, neutral), axes = _REDUCTIONS[op.name[3:]], geometry.distinct_axes(named.numbers(), source.rank)
    shape = geometry.reduced(source.shape, axes, op.attribute("keep_dims"))
    kept = [axis for axis in range(source.rank) if axis not in axes]
    values, width = source.transposed([*kept, *axes]).values, math.prod(source.shape[axis] for axis in axes)
    require(named.rank <= 1 and (width or neutral is not None))
    rows = [values[row * width : (row + 1) * width] or [neutral or 0] for row in range(checked_size(shape))]
    return Tensor(shape, [reduce(partial(_element, op, name), row) for row in rows])


@_entry(ARITHMETIC, "Range")
def _range(op: Operation, *bounds: Tensor) -> Tensor:
    values = geometry.integer_range(*[bound.scalar() for bound in bounds])
    require(not values[MAX_ELEMENTS:])
    return Tensor((len(values),), [*values])


@_entry(ARITHMETIC, "InvertPermutation")
def _invert_permutation(op: Operation, source: Tensor) -> Tensor:
    order = source.vector()
    require(sorted(order) == [*range(len(order))])
    return Tensor(source.shape, [*sorted(range(len(order)), key=order.__getitem__)])


@_entry(ARITHMETIC, "ConcatOffset")
def _concat_offsets(op: Operation, named: Tensor, *tensors: Tensor) -> list[Tensor]:
    shapes = [tuple(tensor.vector()) for tensor in tensors]
    rank = len(geometry.concatenated(shapes, named.scalar()))
    axis, start, offsets = named.scalar() % rank, 0, []
    for shape in shapes:
        offsets.append(Tensor((rank,), [start * (at == axis) for at in range(rank)]))
        start += shape[axis]
    return offsets


@_entry(MOVEMENT, "Select", "SelectV2")
def _select(op: Operation, condition: Tensor, chosen: Tensor, other: Tensor) -> Tensor:
    def pick(verdict: Size, first: Size, second: Size) -> Size:
        return (first if verdict else second) if isinstance(verdict, int) else either_size(first, second)

    if op.name == "tf.Select":
        condition = condition.reshaped(geometry.select_condition(condition.shape, chosen.shape, other.shape))
    operands = broadcast([condition, chosen, other])
    return Tensor(operands[0].shape, [*map(pick, *[operand.values for operand in operands])])


@_entry(MOVEMENT, "Pack")
def _pack(op: Operation, *parts: Tensor) -> Tensor:
    axis = op.attribute("axis")
    return _concatenate([part.reshaped(geometry.with_axis(part.shape, axis)) for part in parts], axis)


@_entry(MOVEMENT, "Concat", "ConcatV2")
def _concat(op: Operation, *tensors: Tensor) -> Tensor:
    parts = [*tensors]
    axis = parts.pop(0 if op.name == "tf.Concat" else -1)
    return _concatenate(parts, axis.scalar())


def _gathered(source: Tensor, indices: Tensor, axis: int) -> Tensor:
    axis, numbers = normalize_axis(axis, source.rank), indices.numbers()
    require(all(0 <= index < source.shape[axis] for index in numbers))
    picked = source.pick([numbers if at == axis else range(size) for at, size in enumerate(source.shape)])
    return picked.reshaped(source.shape[:axis] + indices.shape + source.shape[axis + 1 :])


@_entry(MOVEMENT, "Gather", "GatherV2")
def _gather(op: Operation, source: Tensor, indices: Tensor, axis: Tensor | None = None) -> Tensor:
    require(not op.attribute("batch_dims"))
    return _gathered(source, indices, 0 if axis is None else axis.scalar())


@_entry(MOVEMENT, "Unpack")
def _unpack(op: Operation, source: Tensor) -> list[Tensor]:
    axis = normalize_axis(op.attribute("axis"), source.rank)
    require(source.shape[axis] == len(op.results))
    return [_gathered(source, Tensor((), [index]), axis) for index in range(source.shape[axis])]


@_entry(MOVEMENT, "Transpose")
def _transpose(op: Operation, source: Tensor, order: Tensor) -> Tensor:
    return source.transposed(order.vector())


@_entry(MOVEMENT, "ReverseV2")
def _reverse(op: Operation, source: Tensor, named: Tensor) -> Tensor:
    axes = geometry.distinct_axes(named.vector(), source.rank)
    return source.pick([range(size)[:: -1 if at in axes else 1] for at, size in enumerate(source.shape)])


@_entry(MOVEMENT, "BroadcastTo")
def _broadcast_to(op: Operation, source: Tensor, shape: Tensor) -> Tensor:
    return source.broadcast_to(tuple(shape.vector()))


@_entry(MOVEMENT, "Tile")
def _tile(op: Operation, source: Tensor, counts: Tensor) -> Tensor:
    return source.tiled(geometry.tiled(source.shape, counts.vector()))


@_entry(MOVEMENT, "Slice")
def _slice(op: Operation, source: Tensor, starts: Tensor, sizes: Tensor) -> Tensor:
    return source.indexed(geometry.slice_index(source.shape, starts.vector(), sizes.vector()))


@_entry(MOVEMENT, "StridedSlice")
def _strided_slice(op: Operation, source: Tensor, *bounds: Tensor) -> Tensor:
    return source.indexed(geometry.strided_index(op, source.shape, *[bound.vector() for bound in bounds]))


@_entry(MOVEMENT, "MatrixBandPart")
def _band_part(op: Operation, source: Tensor, *widths: Tensor) -> Tensor:
    below, above = [width.scalar() for width in widths]
    require(source.rank >= 2 and below <= source.shape[-2] and above <= source.shape[-1])
    rows, columns = source.shape[-2:]

    def in_band(offset: int) -> bool:
        distance = offset % columns - offset // columns % rows
        return (below < 0 or -distance <= below) and (above < 0 or distance <= above)

    return Tensor(source.shape, [value if in_band(at) else 0 for at, value in enumerate(source.values)])
