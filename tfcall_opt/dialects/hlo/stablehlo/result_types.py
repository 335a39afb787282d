"""The result types of StableHLO's simple ops, for the builder. Any other op is given its types."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from tfcall_opt.dialects.hlo.stablehlo.ops import SAME_TYPE, stablehlo
from tfcall_opt.ir.attributes import DictAttr, type_of
from tfcall_opt.ir.builder import RESULT_TYPES
from tfcall_opt.ir.core import Value
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.types import I1, I32, ComplexType, Shape, TensorType, Type, shapes_compatible

S = TypeVar("S")
# From the operands' types, and the attributes by name.
Rule = Callable[..., Type | None]


def dot_shape(left: Sequence[S], right: Sequence[S], numbers: Mapping[str, Sequence[int]]) -> list[S]:
    """The batch axes of a dot_general, then the free axes of each side."""
    shape = [left[axis] for axis in numbers.get("lhs_batching_dimensions", ())]
    for side, sizes in (("lhs", left), ("rhs", right)):
        used = [
            n for kind in ("batching", "contracting") for n in numbers.get(f"{side}_{kind}_dimensions", ())
        ]
        shape += [size for axis, size in enumerate(sizes) if axis not in used]
    return shape


def real_part(element: Type) -> Type:
    return element.element if isinstance(element, ComplexType) else element


def _infers(*names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        def infer(info: OpInfo, operands: Sequence[Value], attrs: DictAttr) -> tuple[list[Type], DictAttr]:
            types = [value.type for value in operands]
            if not all(isinstance(type, TensorType) and type.shape is not None for type in types):
                raise TypeError(f"the operands of {info.name} must be tensors of a known rank")
            for name in {*info.required} - attrs.by_name.keys():
                raise TypeError(f"{info.name} needs attribute '{name}'")
            try:
                result = rule(*types, **{name: attrs.by_name[name] for name in info.required})
            except (IndexError, TypeError):
                result = None
            if result is None:
                raise TypeError(f"{info.name} cannot take ({', '.join(map(str, types))}) with {attrs}")
            return [result], attrs

        stablehlo.provide(RESULT_TYPES, infer, *names)
        return rule

    return register


def _shape(type: TensorType) -> Shape:
    return type.shape or ()


@_infers(*SAME_TYPE.split(), "reverse")
def _same(first: TensorType, *others: TensorType, **_: Any) -> TensorType | None:
    agree = all(
        other.element is first.element and shapes_compatible(other.shape, first.shape) for other in others
    )
    return first if agree else None


@_infers("abs", "real", "imag")
def _real(x: TensorType) -> Type:
    return TensorType(x.shape, real_part(x.element))


@_infers("compare", "is_finite")
def _predicate(*operands: TensorType, **_: Any) -> Type | None:
    return _same(*operands) and TensorType(operands[0].shape, I1)


@_infers("select")
def _select(condition: TensorType, chosen: TensorType, other: TensorType) -> Type | None:
    return _same(chosen, other) if condition.element is I1 else None


@_infers("clamp")
def _clamp(low: TensorType, x: TensorType, high: TensorType) -> Type | None:
    return x if low.element is x.element is high.element else None


@_infers("constant")
def _constant(*, value: Any) -> Type | None:
    return type_of(value)


@_infers("get_dimension_size")
def _dimension_size(x: TensorType, *, dimension: Any) -> Type:
    return TensorType((), I32)


@_infers("transpose")
def _transpose(x: TensorType, *, permutation: Any) -> Type:
    return TensorType(tuple([_shape(x)[axis] for axis in permutation.values]), x.element)


@_infers("dot_general")
def _dot(left: TensorType, right: TensorType, *, dot_dimension_numbers: Any) -> Type:
    shape = dot_shape(_shape(left), _shape(right), dict(dot_dimension_numbers.fields))
    return TensorType(tuple(shape), left.element)
