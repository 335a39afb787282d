"""A sequence of tensors as the rows of one buffer, and the ops that read and write those."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tfcall_opt.dialects.tf.ops import build_constant
from tfcall_opt.dialects.tf.types import TfType
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.types import I1, I32, TensorType, Type, element_of
from tfcall_opt.rewrite.folding import constant_int

SIZE_TYPE = TensorType((1,), I32)


def sizes_of(type: Type) -> tuple[int, ...]:
    """Of a buffer, or of a part of one."""
    assert isinstance(type, TensorType) and type.sizes is not None
    return type.sizes


def rows_type(buffer: Type, count: int | None) -> TensorType:
    return TensorType((count, *sizes_of(buffer)[1:]), element_of(buffer))


def buffer_type(op: Operation, count: Value, shape: Sequence[int], dtype: Type) -> TensorType:
    """For what `op` makes, which holds at most `count` elements."""
    capacity = constant_int(count)
    if capacity is None or capacity < 0:
        raise op.error("has an unknown max element count; it must be a constant, and not negative")
    if isinstance(dtype, TfType):
        raise op.error(f"holds {dtype}, which no buffer of zeros can stand for")
    return TensorType((capacity, *shape), dtype)


class Emitter:
    """Makes the ops that stand for one op, in front of it. An index is a vector of one number."""

    def __init__(self, op: Operation) -> None:
        self.build = Builder.before(op)

    def op(self, name: str, type: Type, *operands: Value, **attrs: Any) -> Value:
        return self.build.op(f"tf.{name}", *operands, types=[type], **attrs)[0]

    def scalar(self, number: int, element: Type = I32) -> Value:
        return self._constant(TensorType((), element), [number])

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

    def stepped(self, name: str, size: Value) -> Value:
        """One more or one less, by AddV2 or Sub."""
        return self.op(name, SIZE_TYPE, size, self.vector([1]))

    def sum(self, first: Value, second: Value) -> Value:
        return self.op("LogicalOr" if element_of(first.type) is I1 else "AddV2", first.type, first, second)

    def zeros(self, type: TensorType) -> Value:
        zero = self.scalar(0)
        if type.element is not I32:
            zero = self.op("Cast", TensorType((), type.element), zero)
        return self.op("BroadcastTo", type, zero, self.vector(sizes_of(type)))

    def row(self, buffer: Value, index: Value) -> Value:
        """An element, with a first axis of size one."""
        type = rows_type(buffer.type, 1)
        sizes = self.vector(sizes_of(type))
        return self.op("Slice", type, buffer, self._start(buffer, index), sizes)

    def with_row(self, buffer: Value, index: Value, row: Value) -> Value:
        return self.op("XlaDynamicUpdateSlice", buffer.type, buffer, row, self._start(buffer, index))

    def _start(self, buffer: Value, index: Value) -> Value:
        return self.followed_by(index, [0] * (len(sizes_of(buffer.type)) - 1))

    def read(self, buffer: Value, index: Value) -> Value:
        return self.reshaped(self.row(buffer, index), sizes_of(buffer.type)[1:])

    def as_row(self, buffer: Value, element: Value) -> Value:
        return self.reshaped(element, sizes_of(rows_type(buffer.type, 1)))

    def write(self, buffer: Value, index: Value, element: Value) -> Value:
        return self.with_row(buffer, index, self.as_row(buffer, element))

    def gathered(self, buffer: Value, indices: Value) -> Value:
        type = rows_type(buffer.type, (indices.type.shape or [None])[0])
        return self.op("GatherV2", type, buffer, indices, self.scalar(0))
