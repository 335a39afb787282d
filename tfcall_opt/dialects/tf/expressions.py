"""tf ops as expressions, and patterns that are written with them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial, wraps
from typing import Any, TypeVar

from tfcall_opt.dialects.tf.casting import fitted
from tfcall_opt.dialects.tf.opinfo import definition_of
from tfcall_opt.dialects.tf.ops import device_of, tf
from tfcall_opt.dialects.tf.types import cast_compatible
from tfcall_opt.ir.attributes import StringAttr
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import I32, TensorType, Type, element_of
from tfcall_opt.rewrite.expressions import (
    CannotError,
    Ops,
    attempt,
    discard_between,
    need,
    need_rank,
    ops_between,
)
from tfcall_opt.rewrite.match import Form, Term
from tfcall_opt.rewrite.patterns import CANONICAL, PatternSet
from tfcall_opt.rewrite.rewriter import Rewriter

F = TypeVar("F", bound=Callable[..., object])
# A size that is known, or an int32 scalar.
Extent = int | Value


class Tf(Ops):
    """New ops keep the source's device.

    A Python number or list takes the dtype that the op's definition gives that operand, or int32 where any
    integer would do. A list that holds values, such as `[n, -1]`, is packed.
    """

    dialect = "tf"

    def inherited(self) -> Mapping[str, Attribute]:
        return {"device": StringAttr(device)} if (device := device_of(self.source)) else {}

    def as_values(
        self, info: OpInfo, operands: Sequence[object], attributes: Mapping[str, Any]
    ) -> list[Value]:
        if all(isinstance(operand, Value) for operand in operands):
            return [operand for operand in operands if isinstance(operand, Value)]
        from tfcall_opt.dialects.tf.dtypes import BY_NAME

        definition = need(definition_of(info), f"{info.name} is not an op that we know")
        lists = sum(argument.is_list for argument in definition.inputs)
        share = (len(operands) - len(definition.inputs) + lists) // max(lists, 1)
        arguments = [a for a in definition.inputs for _ in range(share if a.is_list else 1)]
        need(len(arguments) == len(operands), f"{info.name} does not take {len(operands)} operands")
        bound: dict[str, Type] = {}
        for argument, operand in zip(arguments, operands, strict=True):
            if argument.type_attr and (value := _first_value(operand)):
                bound.setdefault(argument.type_attr, element_of(value.type))
        return [
            self.as_value(
                operand, BY_NAME[argument.type].element if argument.type else bound.get(argument.type_attr)
            )
            for argument, operand in zip(arguments, operands, strict=True)
        ]

    def as_value(self, operand: Any, element: Type | None = None) -> Value:
        if isinstance(operand, Value):
            return operand
        if first := _first_value(operand):
            element = element or element_of(first.type)
            return self.op("Pack", *[self.cast(self.as_value(item, element), element) for item in operand])[0]
        if element is not None:
            return self.constant(operand, element.dtype)
        import numpy

        array = numpy.asarray(operand)
        is_plain = not hasattr(operand, "dtype") and array.dtype.kind in "if"
        narrow = "float32" if array.dtype.kind == "f" and array.size else "int32"
        return self.constant(array, narrow if is_plain else None)

    def like(self, number: object, x: Value) -> Value:
        """A constant of the dtype of `x`."""
        return self.constant(number, x.type.dtype)

    def cast(self, x: Value, dtype: Any) -> Value:
        """To a dtype, an element type, or that of a value. Makes no op if there is nothing to do."""
        wanted = dtype.type if isinstance(dtype, Value) else dtype
        element = (
            element_of(wanted) if isinstance(wanted, Type) else self.build.tensor_type((), wanted).element
        )
        return x if element_of(x.type) is element else self.op("Cast", x, DstT=element)[0]

    def size(self, x: Value, axis: int) -> Extent:
        if x.type.shape is not None and (size := x.type.shape[axis]) is not None:
            return size
        return self.op("StridedSlice", self.Shape(x), [axis], [axis + 1], [1], shrink_axis_mask=1)[0]

    def sizes(self, x: Value) -> list[Extent]:
        return [self.size(x, axis) for axis in range(need_rank(x))]

    def shape(self, x: Value) -> Value:
        """As an int32 vector."""
        sizes = x.type.sizes if isinstance(x.type, TensorType) else None
        return self.op("Shape", x)[0] if sizes is None else self.constant(sizes, I32.dtype)

    def product(self, extents: Sequence[Extent]) -> Extent:
        result: Extent = 1
        for extent in sorted(extents, key=lambda extent: isinstance(extent, Value)):
            if isinstance(result, int) and isinstance(extent, int):
                result *= extent
            else:
                result = extent if result == 1 else self.Mul(result, extent)
        return result


def _first_value(operand: object) -> Value | None:
    if isinstance(operand, list | tuple):
        return next(filter(None, map(_first_value, operand)), None)
    return operand if isinstance(operand, Value) else None


def rewrite(expression: Callable[..., Term], patterns: PatternSet = CANONICAL) -> Callable[[F], F]:
    """Make a pattern of a form and a rule, which takes `Tf` and what the form's parameters stand for.

    The rule gives the value or values that replace the form's root, or None to leave it.
    """
    form = Form(expression)

    def register(function: F) -> F:
        pattern = wraps(function)(partial(_apply, form, function))
        if patterns is CANONICAL:
            tf.canonicalizes(*[name.removeprefix("tf.") for name in form.roots])(pattern)
        else:
            patterns.rewrites(*form.roots)(pattern)
        return function

    return register


def _apply(form: Form, function: Callable[..., object], op: Operation, rewriter: Rewriter) -> bool:
    for found in form.matches(op):
        earlier, build = op.prev, rewriter.before(op)
        try:
            values = attempt(Tf(build, op), function, *found.values)
        except CannotError:
            continue
        # Code that never runs may have types that contradict each other.
        if not all(map(cast_compatible, [value.type for value in values], op.result_types)):
            discard_between(earlier, op)
            continue
        made = ops_between(earlier, op)
        for value, result in zip(values, op.results, strict=True):
            if value.op in made and not value.op.info.is_constant:
                value.type = result.type
        rewriter.replace(op, [fitted(new, old, build) for new, old in zip(values, op.results, strict=True)])
        return True
    return False
