"""A tensor list as a buffer and a size, and each op on a list as ops on those."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tfcall_opt.dialects.tf.ops import build_constant, tf
from tfcall_opt.dialects.tf.types import TfType
from tfcall_opt.ir.attributes import StringAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import I32, TensorType, Type, element_of
from tfcall_opt.rewrite.folding import constant_int, dense_constant

SIZE_TYPE = TensorType((1,), I32)


class Layout(NamedTuple):
    """What is known of a list before the program runs."""

    capacity: int
    element_shape: tuple[int, ...]
    dtype: Type
    # Whether it always holds `capacity` elements, and so is never pushed on or popped from.
    is_full: bool

    def type(self, *leading: int | None) -> TensorType:
        """Of one element, or with `leading` sizes of several."""
        return TensorType((*leading, *self.element_shape), self.dtype)

    @property
    def buffer_type(self) -> TensorType:
        return self.type(self.capacity)


class Buffered(NamedTuple):
    buffer: Value
    size: Value
    layout: Layout


class Emitter:
    """Makes the ops that stand for one op, in front of it."""

    def __init__(self, op: Operation) -> None:
        self.build = Builder.before(op)

    def op(self, name: str, type: Type, *operands: Value, **attrs: Attribute) -> Value:
        return self.build.create(tf.op(name), operands, [type], attrs).result

    def scalar(self, number: int) -> Value:
        return self._constant(TensorType((), I32), [number])

    def vector(self, numbers: Sequence[int], element: Type = I32) -> Value:
        return self._constant(TensorType((len(numbers),), element), numbers)

    def _constant(self, type: TensorType, numbers: Sequence[int]) -> Value:
        return build_constant(self.build, DenseAttr.of(type, numbers), type)

    def reshaped(self, value: Value, shape: tuple[int, ...]) -> Value:
        return self.op("Reshape", TensorType(shape, element_of(value.type)), value, self.vector(shape))

    def followed_by(self, first: Value, rest: Sequence[int]) -> Value:
        """A vector of one number, made longer."""
        if not rest:
            return first
        return self.op(
            "ConcatV2", TensorType((1 + len(rest),), I32), first, self.vector(rest), self.scalar(0)
        )

    def zeros(self, layout: Layout) -> Value:
        zero = self.scalar(0)
        if layout.dtype is not I32:
            zero = self.op("Cast", TensorType((), layout.dtype), zero)
        return self.op(
            "BroadcastTo", layout.buffer_type, zero, self.vector((layout.capacity, *layout.element_shape))
        )

    def read(self, buffer: Value, index: Value, layout: Layout) -> Value:
        shape = layout.element_shape
        sizes = self.vector((1, *shape))
        row = self.op("Slice", layout.type(1), buffer, self.followed_by(index, [0] * len(shape)), sizes)
        return self.reshaped(row, shape)

    def write(self, buffer: Value, index: Value, element: Value, layout: Layout) -> Value:
        row = self.reshaped(element, (1, *layout.element_shape))
        start = self.followed_by(index, [0] * len(layout.element_shape))
        return self.op("XlaDynamicUpdateSlice", layout.buffer_type, buffer, row, start)


# From an op and the list that is its first operand: what stands for each of its results.
Results = Sequence[Value | Buffered]
Maker = Callable[[Operation, Emitter], Buffered]
User = Callable[[Operation, Emitter, Buffered], Results]


def _empty(op: Operation, emit: Emitter) -> Buffered:
    layout = _declared_layout(op, is_full=False)
    return Buffered(emit.zeros(layout), emit.vector([0]), layout)


def _reserve(op: Operation, emit: Emitter) -> Buffered:
    layout = _declared_layout(op, is_full=True)
    buffer, count = emit.zeros(layout), op.operands[1]
    return Buffered(buffer, emit.reshaped(count, (1,)), layout)


def _from_tensor(op: Operation, emit: Emitter) -> Buffered:
    tensor = op.operands[0]
    sizes = tensor.type.sizes if isinstance(tensor.type, TensorType) else None
    if not sizes:
        raise op.error("needs a tensor of a static shape; try --tf-shape-inference first")
    layout = Layout(sizes[0], sizes[1:], element_of(tensor.type), is_full=True)
    return Buffered(emit.op("Identity", tensor.type, tensor), emit.vector(sizes[:1]), layout)


def _declared_layout(op: Operation, *, is_full: bool) -> Layout:
    variant, (shape, count) = element_of(op.result.type), op.operands
    held = variant.subtypes[0] if isinstance(variant, TfType) and len(variant.subtypes) == 1 else None
    if not isinstance(held, TensorType):
        raise op.error("needs a result type that says what the list holds")
    sizes, stated = held.sizes, dense_constant(shape)
    if sizes is None and stated is not None and min(stated.stored(), default=0) >= 0:
        sizes = tuple(stated.values())
    if sizes is None:
        raise op.error("has an unknown tensor list element shape; try --tf-shape-inference first")
    capacity = constant_int(count)
    if capacity is None or capacity < 0:
        raise op.error("has an unknown max element count; it must be a constant, and not negative")
    if isinstance(held.element, TfType):
        raise op.error(f"makes a list of {held.element}, which no buffer of zeros can stand for")
    return Layout(capacity, sizes, held.element, is_full)


def _push(op: Operation, emit: Emitter, source: Buffered) -> Results:
    if source.layout.is_full:
        raise op.error("cannot push on a fixed-size tensor list")
    buffer = emit.write(source.buffer, source.size, op.operands[1], source.layout)
    return [Buffered(buffer, emit.op("AddV2", SIZE_TYPE, source.size, emit.vector([1])), source.layout)]


def _pop(op: Operation, emit: Emitter, source: Buffered) -> Results:
    if source.layout.is_full:
        raise op.error("cannot pop on a fixed-size tensor list")
    buffer = emit.op("Identity", source.buffer.type, source.buffer)
    size = emit.op("Sub", SIZE_TYPE, source.size, emit.vector([1]))
    return [Buffered(buffer, size, source.layout), emit.read(buffer, size, source.layout)]


def _get(op: Operation, emit: Emitter, source: Buffered) -> Results:
    return [emit.read(source.buffer, emit.reshaped(op.operands[1], (1,)), source.layout)]


def _set(op: Operation, emit: Emitter, source: Buffered) -> Results:
    if op.attribute("resize_if_index_out_of_bounds"):
        raise op.error("may make its list longer, which a buffer cannot follow")
    _, index, element = op.operands
    return [
        source._replace(buffer=emit.write(source.buffer, emit.reshaped(index, (1,)), element, source.layout))
    ]


def _length(op: Operation, emit: Emitter, source: Buffered) -> Results:
    return [emit.scalar(source.layout.capacity) if source.layout.is_full else emit.reshaped(source.size, ())]


def _element_shape(op: Operation, emit: Emitter, source: Buffered) -> Results:
    return [emit.vector(source.layout.element_shape, element_of(op.result.type))]


def _stack(op: Operation, emit: Emitter, source: Buffered) -> Results:
    layout, count = source.layout, (op.result.type.shape or [None])[0]
    if layout.is_full or layout.capacity in (count, op.attribute("num_elements")):
        return [source.buffer]
    start = emit.vector([0] * (1 + len(layout.element_shape)))
    sizes = emit.followed_by(source.size, layout.element_shape)
    return [emit.op("Slice", layout.type(count), source.buffer, start, sizes)]


def _gather(op: Operation, emit: Emitter, source: Buffered) -> Results:
    indices = op.operands[1]
    type = source.layout.type((indices.type.shape or [None])[0])
    return [emit.op("GatherV2", type, source.buffer, indices, emit.scalar(0))]


def _scatter(op: Operation, emit: Emitter, source: Buffered) -> Results:
    if not source.layout.is_full:
        raise op.error("may make its list longer, which a buffer cannot follow")
    _, rows, indices = op.operands
    count = (indices.type.shape or [None])[0]
    shape = emit.vector([-1 if count is None else count, 1])
    column = emit.op("Reshape", TensorType((count, 1), I32), indices, shape)
    buffer = emit.op(
        "TensorScatterUpdate",
        source.buffer.type,
        source.buffer,
        column,
        rows,
        bad_indices_policy=StringAttr(""),
    )
    return [source._replace(buffer=buffer)]


MAKERS: dict[str, Maker] = {
    "tf.EmptyTensorList": _empty,
    "tf.TensorListFromTensor": _from_tensor,
    "tf.TensorListReserve": _reserve,
}
USERS: dict[str, User] = {
    "tf.TensorListElementShape": _element_shape,
    "tf.TensorListGather": _gather,
    "tf.TensorListGetItem": _get,
    "tf.TensorListLength": _length,
    "tf.TensorListPopBack": _pop,
    "tf.TensorListPushBack": _push,
    "tf.TensorListScatterIntoExistingList": _scatter,
    "tf.TensorListSetItem": _set,
    "tf.TensorListStack": _stack,
}
