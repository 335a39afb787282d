"""A stack as two local variables: its buffer and its size."""

from __future__ import annotations

from typing import ClassVar

from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.transforms.state.buffers import SIZE_TYPE, Emitter, buffer_type, sizes_of
from tfcall_opt.transforms.state.stores import SIZE, StoreWalk, local_store
from tfcall_opt.transforms.state.walk import entry_functions

STACK_OPS = ("tf.StackV2", "tf.StackPushV2", "tf.StackPopV2", "tf.StackCloseV2")


def decompose_stacks(module: Operation, context: Context) -> None:
    _Stacks(module, context).run(entry_functions(module, STACK_OPS))


class _Stacks(StoreWalk):
    noun = "stack"
    suffix = "stack_decomposed"
    accesses: ClassVar = {"tf.StackPushV2": (1, 0)}
    usual_companions = (SIZE,)

    def __init__(self, module: Operation, context: Context) -> None:
        super().__init__(module, context)
        self.rules = dict(zip(STACK_OPS, (self._make, self._push, self._pop, Operation.discard), strict=True))

    def _make(self, op: Operation) -> None:
        element, emit = self.accessed_type(op.result), Emitter(op)
        if element is None:
            raise op.error("cannot infer element shape of stack: nothing of a static shape is pushed on it")
        type = buffer_type(op, op.operands[0], sizes_of(element), element.element)
        zeros, stack, size = emit.zeros(type), local_store(emit, type), local_store(emit, SIZE_TYPE)
        size.write(emit, emit.vector([0]))
        stack.write(emit, zeros)
        stack.companions[SIZE] = size
        self.replace(op, [stack])

    def _push(self, op: Operation) -> None:
        stack, element, emit = self.first_operand(op), op.operands[1], Emitter(op)
        stack.check_fit(op, element)
        size = stack.companions[SIZE]
        buffer, index = stack.read(emit), size.read(emit)
        stack.write(emit, emit.write(buffer, index, element))
        size.write(emit, emit.stepped("AddV2", index))
        self.replace(op, [element])

    def _pop(self, op: Operation) -> None:
        stack, emit = self.first_operand(op), Emitter(op)
        size = stack.companions[SIZE]
        buffer, index = stack.read(emit), emit.stepped("Sub", size.read(emit))
        element = emit.read(buffer, index)
        size.write(emit, index)
        self.replace(op, [element])
