"""A tensor array as a local variable that holds its buffer, and one more for each of its gradients."""

from __future__ import annotations

from math import prod
from typing import ClassVar

from tfcall_opt.dialects.tf.shapes.lattice import held_type
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import F32, I64, TensorType, Type
from tfcall_opt.rewrite.folding import dense_constant
from tfcall_opt.transforms.state.buffers import SIZE_TYPE, Emitter, buffer_type, rows_type, sizes_of
from tfcall_opt.transforms.state.stores import Store, StoreWalk, local_store
from tfcall_opt.transforms.state.walk import entry_functions

_KINDS = ("", "Read", "Write", "Gather", "Scatter", "Concat", "Split", "Size", "Grad", "Close")
ARRAY_OPS = tuple([f"tf.TensorArray{kind}V3" for kind in _KINDS])


def decompose_tensor_arrays(module: Operation, context: Context) -> None:
    _Arrays(module, context).run(entry_functions(module, ARRAY_OPS))


def first_of_run(indices: Value) -> int | None:
    """Where constant indices begin, if each is one more than the one before."""
    constant = dense_constant(indices)
    numbers = [*constant.values()] if constant is not None else []
    return numbers[0] if numbers and numbers == [*range(numbers[0], numbers[0] + len(numbers))] else None


class _Arrays(StoreWalk):
    noun = "tensor array"
    suffix = "tensorarray_decomposed"
    hides_public_callees = True
    accesses: ClassVar = {
        "tf.TensorArrayWriteV3": (2, 0),
        "tf.TensorArrayScatterV3": (2, 1),
        "tf.TensorArrayGatherV3": (None, 1),
    }

    def __init__(self, module: Operation, context: Context) -> None:
        super().__init__(module, context)
        self.rules = {
            "tf.TensorArrayV3": self._make,
            "tf.TensorArrayReadV3": self._read,
            "tf.TensorArrayWriteV3": self._write,
            "tf.TensorArrayGatherV3": self._gather,
            "tf.TensorArrayScatterV3": self._scatter,
            "tf.TensorArrayConcatV3": self._concat,
            "tf.TensorArraySplitV3": self._split,
            "tf.TensorArraySizeV3": self._size,
            "tf.TensorArrayGradV3": self._gradient,
            "tf.TensorArrayCloseV3": Operation.discard,
        }

    def _make(self, op: Operation) -> None:
        if op.attribute("dynamic_size"):
            raise op.error("has a dynamic size, which a buffer cannot follow")
        dtype, emit = op.attr("dtype", Type), Emitter(op)
        type = buffer_type(op, op.operands[0], self._element_shape(op), dtype)
        zeros, array = emit.zeros(type), local_store(emit, type)
        array.write(emit, zeros)
        self.replace(op, [array, emit.scalar(0, F32)])

    def _element_shape(self, op: Operation) -> tuple[int, ...]:
        for type in (TensorType(op.attribute("element_shape"), F32), held_type(op.result.type)):
            if type and type.sizes is not None:
                return type.sizes
        if accessed := self.accessed_type(op.result):
            return sizes_of(accessed)
        raise op.error("has an unknown element shape; try --tf-shape-inference first")

    def _read(self, op: Operation) -> None:
        array, emit = self.first_operand(op), Emitter(op)
        array.check_fit(op, op.result)
        element = emit.read(array.read(emit), emit.reshaped(op.operands[1], (1,)))
        for user, index in [*op.result.uses]:
            if user.name == "func.return" and element.type is not op.result.type:
                user.set_operand(index, emit.build.op("tensor.cast", element, types=[op.result.type])[0])
        self.replace(op, [element])

    def _write(self, op: Operation) -> None:
        array, emit, (_, position, element, flow) = self.first_operand(op), Emitter(op), op.operands
        array.check_fit(op, element)
        buffer, index = array.read(emit), emit.reshaped(position, (1,))
        old = emit.row(buffer, index) if array.accumulates else None
        row = emit.as_row(buffer, element)
        array.write(emit, emit.with_row(buffer, index, emit.sum(row, old) if old else row))
        self.replace(op, [flow])

    def _gather(self, op: Operation) -> None:
        array, emit, indices = self.first_operand(op), Emitter(op), op.operands[1]
        array.check_fit(op, op.result, leading=1)
        buffer, first, sizes = array.read(emit), first_of_run(indices), sizes_of(array.type)
        if first is None or indices.type.shape is None or None in indices.type.shape:
            return self.replace(op, [emit.gathered(buffer, indices)])
        type = rows_type(array.type, prod(sizes_of(indices.type)))
        if type is array.type and not first:
            return self.replace(op, [buffer])
        start = emit.vector([first, *[0] * (len(sizes) - 1)])
        return self.replace(op, [emit.op("Slice", type, buffer, start, emit.vector(sizes_of(type)))])

    def _scatter(self, op: Operation) -> None:
        """Adding serves every array: one that does not accumulate may be written only once at an index."""
        array, emit, (_, indices, rows, flow) = self.first_operand(op), Emitter(op), op.operands
        array.check_fit(op, rows, leading=1)
        buffer = array.read(emit)
        if first_of_run(indices) == 0 and rows.type is array.type:
            buffer = emit.sum(buffer, rows)
        else:
            buffer = _with_rows_added(op, emit, buffer, indices, rows)
        array.write(emit, buffer)
        self.replace(op, [flow])

    def _concat(self, op: Operation) -> None:
        array, emit = self.first_operand(op), Emitter(op)
        count, length, *rest = _with_length(op, array)
        joined = emit.reshaped(array.read(emit), (count * length, *rest))
        self.replace(op, [joined, emit.vector([length] * count, I64)])

    def _split(self, op: Operation) -> None:
        array, emit, (_, joined, _, flow) = self.first_operand(op), Emitter(op), op.operands
        rows = emit.reshaped(joined, _with_length(op, array))
        array.write(emit, emit.sum(array.read(emit), rows))
        self.replace(op, [flow])

    def _size(self, op: Operation) -> None:
        self.replace(op, [Emitter(op).scalar(sizes_of(self.first_operand(op).type)[0])])

    def _gradient(self, op: Operation) -> None:
        self.replace(op, [self.companion(self.first_operand(op), op.attribute("source"), op), op.operands[1]])


def _with_length(op: Operation, array: Store) -> tuple[int, ...]:
    if len(sizes := sizes_of(array.type)) < 2:
        raise op.error("needs elements that are not scalars")
    return sizes


def _with_rows_added(op: Operation, emit: Emitter, buffer: Value, indices: Value, rows: Value) -> Value:
    counts = [value.type.shape[0] for value in (indices, rows) if value.type.shape]
    count = next((count for count in counts if count is not None), None)
    if count is None:
        raise op.error("needs a static number of indices; try --tf-shape-inference first")
    type = rows_type(buffer.type, 1)
    sizes = emit.vector(sizes_of(type))
    for position in range(count):
        index = emit.op("Slice", SIZE_TYPE, indices, emit.vector([position]), emit.vector([1]))
        old = emit.row(buffer, index)
        start = emit.vector([position, *[0] * (len(sizes_of(type)) - 1)])
        buffer = emit.with_row(buffer, index, emit.sum(old, emit.op("Slice", type, rows, start, sizes)))
    return buffer
