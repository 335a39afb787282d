"""Small questions that many patterns ask of a value, and the constants that they make."""

from __future__ import annotations

import json
from collections.abc import Sequence

from tfcall_opt.dialects.tf.ops import build_constant
from tfcall_opt.dialects.tf.types import MAX_RANK
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.types import (
    I32,
    FloatType,
    IntegerType,
    Shape,
    ShapedType,
    TensorType,
    Type,
    element_of,
    shapes_compatible,
)
from tfcall_opt.ops.table import FACTS, table_path
from tfcall_opt.rewrite.folding import dense_constant
from tfcall_opt.rewrite.rewriter import Rewriter


def made_by(value: Value, name: str) -> Operation | None:
    op = value.op
    return op if op is not None and op.info.name == name else None


def static_shape(value: Value) -> tuple[int, ...] | None:
    return value.type.sizes if isinstance(value.type, ShapedType) else None


def small_integers(value: Value) -> list[int] | None:
    """The elements of a constant of sizes, axes or paddings. One too large for that is not unpacked."""
    constant = dense_constant(value)
    if constant is None or not isinstance(constant.type.element, IntegerType):
        return None
    return constant.values() if (constant.type.size or 0) <= 2 * MAX_RANK else None


def constant_sizes(value: Value) -> tuple[int, ...] | None:
    """A constant vector with an integer for each axis of some tensor."""
    constant, values = dense_constant(value), small_integers(value)
    if constant is None or values is None or constant.type.shape != (len(values),):
        return None
    return tuple(values) if len(values) <= MAX_RANK else None


def filled(op: Operation, number: int, shape: Sequence[int] | None = None) -> list[DenseAttr] | None:
    """What a folder gives if each element of the result is this number. The shape is the result's own."""
    type, sizes = op.result.type, static_shape(op.result) if shape is None else tuple(shape)
    element = element_of(type)
    if sizes is None or min(sizes, default=0) < 0 or not shapes_compatible(sizes, type.shape):
        return None
    if not isinstance(element, IntegerType | FloatType):
        return None
    stored = element.format.from_float(number) if isinstance(element, FloatType) else number
    one = DenseAttr.of(TensorType((), element), [stored])
    return [DenseAttr.from_bytes(TensorType(sizes, element), b"" if 0 in sizes else one.data)]


def new_constant(
    before: Operation, rewriter: Rewriter, shape: Shape, values: Sequence[int], element: Type = I32
) -> Value:
    type = TensorType(shape, element)
    return build_constant(rewriter.before(before), DenseAttr.of(type, values), type)


def permutation_of(transpose: Operation) -> list[int] | None:
    order = small_integers(transpose.operands[1])
    return order if order is not None and sorted(order) == [*range(len(order))] else None


def fits_within(narrow: Value, other: Value) -> bool:
    """Whether broadcasting against `narrow` is sure to leave the shape of the other as it is."""
    return shape_fits_within(narrow.type.shape, other.type.shape)


def shape_fits_within(narrow: Shape | None, shape: Shape | None) -> bool:
    if narrow is None or shape is None or len(narrow) > len(shape):
        return narrow == ()
    sizes = zip(narrow[::-1], shape[::-1], strict=False)
    return all(size is not None and size in (1, known) for size, known in sizes)


def takes_any_shape(user: Operation) -> bool:
    return user.info.dialect == "tf" and not user.info.is_terminator and not user.regions


def ops_with_trait(trait: str) -> list[str]:
    """Decodes only the rows that mention the trait, since every run of `--inline` comes here."""
    with open(table_path(FACTS), encoding="utf-8") as table:
        rows = [json.loads(line) for line in table if trait in line and line.startswith('["tf.')]
    return [name.removeprefix("tf.") for name, facts in rows if trait in facts.get("traits", ())]
