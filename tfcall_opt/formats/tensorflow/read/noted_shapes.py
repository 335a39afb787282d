"""Whether the shapes that TensorFlow noted in a model can be believed. One wrong note spreads to others."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.executor.ops import ISLAND
from tfcall_opt.dialects.tf.shapes.facts import Fact, Facts, stated_fact, type_fact
from tfcall_opt.dialects.tf.shapes.rules import inferred_facts
from tfcall_opt.dialects.tf.shapes.sizes import ContradictionError
from tfcall_opt.formats.tensorflow.conventions import OUTPUT_SHAPES
from tfcall_opt.formats.tensorflow.proto.attributes import attributes_from_proto
from tfcall_opt.formats.tensorflow.proto.schema import Message
from tfcall_opt.formats.tensorflow.proto.tensors import shape_from_proto
from tfcall_opt.formats.tensorflow.read.templates import shapes_in
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.ir.types import IntegerType, Shape, TensorType, element_of, shapes_compatible


def has_edited_placeholder(graph: Message) -> bool:
    """Whether one was given another shape after the shapes of the graph were noted."""
    for node in graph.node:
        if node.op == "Placeholder" and "shape" in node.attr:
            [noted] = shapes_in(attributes_from_proto(node.attr).get(OUTPUT_SHAPES), 1)
            shape = shape_from_proto(node.attr["shape"].shape)
            if noted is not None and shape != () and shape != noted:
                return True
    return False


def has_impossible_shape(module: Operation) -> bool:
    """Whether our own rules show that some op cannot give what its type says.

    A type that only says more than they do is believed, since `set_shape` makes such promises.
    """
    seen = set()
    for op in module.walk():
        if op.operands and op.results and op.info.dialect == "tf" and not op.attrs.symbols:
            operands = [*map(_past_island, op.operands)]
            key = op.info, op.attrs, op.results[0].type, *map(_what_is_known, operands)
            if key not in seen:
                seen.add(key)
                if _is_impossible(op, [*map(stated_fact, operands)]):
                    return True
    return False


def _past_island(value: Value) -> Value:
    return value.op.body.terminator.operands[value.index] if value.op and value.op.info is ISLAND else value


def _what_is_known(value: Value) -> object:
    if value.op and value.op.info.is_constant and isinstance(element_of(value.type), IntegerType):
        return value.op.attrs
    return value.type


def _is_impossible(op: Operation, operands: list[Fact]) -> bool:
    """Some of TensorFlow's rules count an open size as -1, and so note less than an empty operand gives."""
    noted = [result.type.shape for result in op.results]
    if not all(map(shapes_compatible, noted, _shapes_from(op, operands))):
        return True
    emptied = [*map(_emptied, operands)]
    return emptied != operands and any(map(_is_smaller, noted, _shapes_from(op, emptied)))


def _emptied(operand: Fact) -> Fact:
    type = operand.type
    if not isinstance(type, TensorType) or None not in (type.shape or ()):
        return operand
    return type_fact(TensorType(tuple([size or 0 for size in type.shape or ()]), type.element))


def _is_smaller(noted: Shape | None, least: Shape | None) -> bool:
    if noted is None or least is None or len(noted) != len(least):
        return False
    return any(size is not None and size < (bound or 0) for size, bound in zip(noted, least, strict=True))


def _shapes_from(op: Operation, operands: Sequence[Fact]) -> list[Shape | None]:
    """What its rule gives, when it is told nothing of the results."""
    block, facts = Block(), Facts()
    facts.update({block.add_argument(operand.type, op.location): operand for operand in operands})
    types = [TensorType(None, element_of(type)) for type in op.result_types]
    try:
        return [
            fact.type.shape for fact in inferred_facts(Operation(op.info, [*facts], types, op.attrs), facts)
        ]
    except ContradictionError:
        return []
