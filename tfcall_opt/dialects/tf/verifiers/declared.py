"""Checking a tf op against its row of constraints, and against its traits."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

from tfcall_opt.analysis.verify import KIND_VERIFIER, Verifier
from tfcall_opt.dialects.tf.dtypes import BY_NAME
from tfcall_opt.dialects.tf.ops import CONST, tf
from tfcall_opt.dialects.tf.types import ShapeAttr, plain_element
from tfcall_opt.ir.attributes import ArrayAttr, FloatAttr, IntegerAttr, StringAttr, type_of
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.symbols import SymbolTables
from tfcall_opt.ir.types import F32, I32, I64, Shape, TensorType, Type, broadcast_shapes, shapes_compatible
from tfcall_opt.ops.constraints import ANY_DTYPE, AttributeLimits, Constraints, ValueLimits, op_constraints

_KINDS: dict[str, Callable[[Attribute], bool]] = {
    "f32": lambda value: isinstance(value, FloatAttr) and value.type is F32,
    "i32": lambda value: isinstance(value, IntegerAttr) and value.type is I32,
    "i64": lambda value: isinstance(value, IntegerAttr) and value.type is I64,
    "shape": lambda value: isinstance(value, ShapeAttr),
    "string": lambda value: isinstance(value, StringAttr),
    "type": lambda value: isinstance(value, Type),
}
_SAME_SHAPE = {
    "OperandsSameAsResultsTypeOrRef",
    "SameOperandsAndResultShape",
    "SameOperandsAndResultTypeResolveRef",
}
_constraints = cache(op_constraints)


def _verify_kind(op: Operation) -> Sequence[Verifier]:
    if constraints := _constraints(op.name):
        for name, limits in constraints["attributes"].items():
            if (value := op.attrs.get(name)) is not None and (wanted := _unmet(value, limits)):
                raise op.error(f"needs attribute '{name}' to be {wanted}, not {value!s:.80}")
        _check_dtypes(op, constraints)
    if op.info is CONST:
        _check_constant(op)
    if not op.info.registered or _is_in_model(op):
        return ()
    return (_check_sizes,) if "HasVerifier" in op.info.traits or _shape_fault(op) else ()


def _unmet(value: Attribute, limits: AttributeLimits) -> str:
    """What the value should have been, if it is not."""
    least = limits.get("least")
    if item := limits.get("item"):
        if not isinstance(value, ArrayAttr) or not all(map(_KINDS[item], value)):
            return f"an array of {item} values"
    elif (kind := limits.get("kind")) and not _KINDS[kind](value):
        return f"of kind {kind}"
    if least is not None and isinstance(value, ArrayAttr) and len(value) < least:
        return f"an array of at least {least}"
    if least is not None and isinstance(value, IntegerAttr) and value.value < least:
        return f"at least {least}"
    choices = limits.get("choices")
    return (
        _alternatives([f'"{each}"' for each in choices])
        if choices and value.as_python() not in choices
        else ""
    )


def _alternatives(items: Sequence[object]) -> str:
    return " or ".join(filter(None, [", ".join(map(str, items[:-1])), str(items[-1])]))


def _limited_types(op: Operation, constraints: Constraints) -> Iterator[tuple[str, Type, ValueLimits]]:
    """Each type in each group of operands and results, with where it first stands and what limits it."""
    limits = iter(constraints["values"])
    for noun, types in (("operand", op.operand_types), ("result", op.result_types)):
        if op.info.fixed_counts:
            groups: Iterable[range] = map(range, range(len(types)), range(1, len(types) + 1))
        else:
            groups = op.groups("operand" if noun == "operand" else "result").values()
        for group, limit in zip(groups, limits, strict=False):
            for type in dict.fromkeys(types[group.start : group.stop]):
                yield f"{noun} #{types.index(type, group.start)}", type, limit


@cache
def _elements(dtypes: str) -> list[Type]:
    return [BY_NAME[name].element for name in (BY_NAME if dtypes == ANY_DTYPE else dtypes.split())]


def _check_dtypes(op: Operation, constraints: Constraints) -> None:
    tied: dict[str, tuple[str, Type]] = {}
    for place, type, limits in _limited_types(op, constraints):
        dtypes, element = limits.get("dtypes"), plain_element(type)
        if dtypes and (element not in _elements(dtypes) or not isinstance(type, TensorType)):
            wanted = "one of TensorFlow's dtypes" if dtypes == ANY_DTYPE else _alternatives(_elements(dtypes))
            raise op.error(f"{place} must be a tensor of {wanted}, but got '{type}'")
        if tie := limits.get("tie"):
            first_place, first = tied.setdefault(tie, (place, element))
            if first is not element:
                raise op.error(f"needs one dtype for {first_place} and {place}, not {first} and {element}")


def _check_constant(op: Operation) -> None:
    held, stated = type_of(op.attr("value", Attribute)), op.result.type
    if not isinstance(held, TensorType):
        raise op.error("needs attribute 'value' to be a tensor constant")
    if plain_element(held) is not plain_element(stated):
        raise op.error(f"holds a {held}, but gives a {stated}")


def _is_in_model(op: Operation) -> bool:
    """A model's sizes are only notes, which its runtime never reads, and which a wrong op that is never
    run may contradict. So they are left to shape inference."""
    return any("tf.versions" in ancestor.attrs for ancestor in op.ancestors())


def _check_sizes(op: Operation, symbols: SymbolTables) -> None:
    # Most runs load no shape rule.
    from tfcall_opt.dialects.tf.verifiers.sizes import may_be_skipped, size_fault

    fault = _shape_fault(op) or size_fault(op, symbols)
    if fault and not _is_in_model(op) and not may_be_skipped(op, symbols):
        raise op.error(fault)


def _shape_fault(op: Operation) -> str:
    """What is wrong with the ranks, or with the shapes of an elementwise op."""
    constraints = _constraints(op.name)
    for place, type, limits in _limited_types(op, constraints) if constraints else ():
        low, high = limits.get("ranks") or (0, None)
        if type.shape is not None and not (low or 0) <= len(type.shape) <= (
            len(type.shape) if high is None else high
        ):
            wanted = low if low == high else f"at least {low}" if high is None else f"{low} to {high}"
            return f"needs {place} to have rank {wanted}, but it is a {type}"
    types = [value.type for value in op.operands + op.results]
    if op.info.traits & _SAME_SHAPE:
        for type in types:
            if other := next((each for each in types if not shapes_compatible(each.shape, type.shape)), None):
                return f"needs one shape for all operands and results, but has {type} and {other}"
    broadcasts = op.name in ("tf.Equal", "tf.NotEqual") and op.attribute("incompatible_shape_error")
    if broadcasts or "ResultsBroadcastableShape" in op.info.traits:
        return _broadcast_fault(op)
    return ""


def _broadcast_fault(op: Operation) -> str:
    shapes = [type.shape for type in op.operand_types if type.shape is not None]
    joint: Shape | None = ()
    for shape in shapes:
        joint = None if joint is None else broadcast_shapes(joint, shape)
    operands = " and ".join(map(str, op.operand_types))
    if joint is None:
        return f"operands don't have broadcast-compatible shapes: {operands}"
    stated = op.result.type.shape
    if stated is not None and len(stated) >= len(joint):
        # tf-opt lets the result have more axes.
        stated = stated[len(stated) - len(joint) :]
    if len(shapes) < len(op.operands):
        joint = tuple([None if size == 1 else size for size in joint])
    return "" if shapes_compatible(stated, joint) else f"cannot broadcast {operands} to {op.result.type}"


tf.provide(KIND_VERIFIER, _verify_kind)
