"""Replacing the arithmetic that a model does on shapes by what is known of them."""

from __future__ import annotations

from tfcall_opt.dialects.tf.executor.ops import GRAPH
from tfcall_opt.dialects.tf.ops import build_constant, hand_over_uses
from tfcall_opt.dialects.tf.patterns.readers import is_in_idiom
from tfcall_opt.dialects.tf.shapes.inference import KnownSizes
from tfcall_opt.dialects.tf.shapes.sizes import UNKNOWN, Sizes, known
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.ir.elements import DenseAttr, is_numeric
from tfcall_opt.ir.types import I1, I32, I64, TensorType, element_of

# With a result of their first operand's shape, these give that operand.
_IDLE_AT_SAME_SHAPE = ("tf.Reshape", "tf.BroadcastTo", "tf.Tile", "tf.Slice")
# These read nothing of their operand but its shape and dtype.
_LIKE = ("tf.ZerosLike", "tf.OnesLike")


class ShapeArithmetic:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._sizes = KnownSizes(context)
        self.replaced = 0

    def run(self, holder: Operation) -> None:
        """A graph is left alone: there a value also tells whether its node ran."""
        for block in [block for region in holder.regions for block in region.blocks]:
            self._block(block)

    def _block(self, block: Block) -> None:
        first: dict[tuple[object, ...], Value] = {}
        for op in block:
            if op.regions:
                if op.info is not GRAPH:
                    self.run(op)
            elif op.info.dialect == "tf" and not op.info.is_constant and op.is_used():
                if op.name in _IDLE_AT_SAME_SHAPE:
                    self._resizing(op)
                for result in op.results:
                    if result.uses and element_of(result.type) in (I32, I64, I1):
                        self._integers(op, result, first)
        if any(op.name in _LIKE for op in block):
            self._take_earliest_models(block)

    def _take_earliest_models(self, block: Block) -> None:
        """Keras computes a whole step of a recurrent layer only to make zeros of its shape."""
        earliest: dict[tuple[object, ...], Value] = {}
        for op in block:
            for value in op.operands[:1] if op.name in _LIKE else op.results:
                element, shape = element_of(value.type), self._sizes.shape(value)
                if shape is not None and _are_definite(shape) and is_numeric(element) and value.uses:
                    model = earliest.setdefault((element, *shape), value)
                    if op.name in _LIKE and model is not value:
                        op.set_operand(0, model)
                        self.replaced += 1

    def _integers(self, op: Operation, result: Value, first: dict[tuple[object, ...], Value]) -> None:
        """Known numbers become a constant, and sizes that were computed before are not computed again."""
        elements = self._sizes.elements(result)
        shape = None if elements is None else known(self._sizes.shape(result))
        if elements is None or shape is None or not _are_definite(elements):
            return
        type, numbers = TensorType(tuple(shape), element_of(result.type)), known(elements)
        earlier = None if numbers is not None else first.setdefault((type, *elements), result)
        if earlier is result or is_in_idiom(op):
            return
        if earlier is not None and earlier.op and is_in_idiom(earlier.op):
            first[type, *elements] = result
            return
        replacement = earlier or build_constant(Builder.before(op), DenseAttr.of(type, numbers or ()), type)
        hand_over_uses(result, replacement, op)
        self.replaced += 1

    def _resizing(self, op: Operation) -> None:
        source, shape = op.operands[0], self._sizes.shape(op.result)
        if shape is None:
            return
        if _are_definite(shape) and shape == self._sizes.shape(source):
            hand_over_uses(op.result, source, op)
            self.replaced += 1
        elif op.name == "tf.Reshape" and not ((sizes := op.operands[1]).op and sizes.op.info.is_constant):
            # Reshape works out one size by itself, unless the others leave no elements to go by.
            target = [size if isinstance(size, int) else -1 for size in shape]
            if target.count(-1) <= (0 not in target):
                constant = DenseAttr.of(TensorType((len(target),), element_of(sizes.type)), target)
                op.set_operand(1, build_constant(Builder.before(op), constant, constant.type))
                self.replaced += 1


def _are_definite(sizes: Sizes) -> bool:
    return all(size is not UNKNOWN for size in sizes)
