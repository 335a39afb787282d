"""The result types of a new tf op: dtypes from its OpDef, and shapes from its shape rule."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.dtypes import BY_ELEMENT, BY_NAME
from tfcall_opt.dialects.tf.opinfo import definition_of
from tfcall_opt.dialects.tf.ops import tf
from tfcall_opt.dialects.tf.shapes.lattice import refined
from tfcall_opt.dialects.tf.shapes.rules import inferred_types
from tfcall_opt.dialects.tf.types import without_reference
from tfcall_opt.ir.attributes import ArrayAttr, DictAttr, IntegerAttr, type_of
from tfcall_opt.ir.builder import RESULT_TYPES
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.invariants import check_signature
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import TensorType, Type, element_of
from tfcall_opt.ops.opdefs import ArgDef, OpDef


def _result_types(info: OpInfo, operands: Sequence[Value], attrs: DictAttr) -> tuple[list[Type], DictAttr]:
    definition = definition_of(info)
    if info.is_terminator:
        return [], attrs
    if definition is None:
        raise TypeError(f"{info.name} is not an op that we know; for a custom op, give types=[...]")
    if info.is_constant and (type := type_of(attrs.by_name.get("value", attrs))):
        return [type], attrs
    bound = _bound_by_operands(info, definition, operands, attrs)
    elements = [
        element for output in definition.outputs for element in _elements(info, definition, output, bound)
    ]
    if info.registered:
        attrs = attrs.without(*(definition.derived - info.inherent.keys()))
    trial = Operation(info, operands, [TensorType(None, element) for element in elements], attrs)
    try:
        if info.registered:
            check_signature(trial)
        learned = [*map(refined, trial.result_types, inferred_types(trial))]
    except OptError as error:
        raise TypeError(error.diagnostic.message) from None
    finally:
        trial.discard()
    return [*learned, *trial.result_types[len(learned) :]], attrs


def _bound_by_operands(
    info: OpInfo, definition: OpDef, operands: Sequence[Value], attrs: DictAttr
) -> dict[str, Attribute]:
    """The attributes, with the derived ones that the operands decide."""
    bound, lists = dict(attrs.entries), sum(argument.is_list for argument in definition.inputs)
    singles, start = len(definition.inputs) - lists, 0
    if len(operands) < singles or (len(operands) > singles and not lists):
        raise TypeError(
            f"{info.name} takes {'at least ' * bool(lists)}{singles} operands, not {len(operands)}"
        )
    sizes = getattr(attrs.get("operandSegmentSizes"), "values", None) or [
        (len(operands) - singles) // lists if argument.is_list else 1 for argument in definition.inputs
    ]
    for argument, size in zip(definition.inputs, sizes, strict=True):
        elements = [without_reference(element_of(value.type)) for value in operands[start : start + size]]
        for index, value in enumerate(operands[start : start + size], start):
            _check_operand_type(info, definition, argument, index, value.type)
        start += size
        if argument.number_attr:
            bound[argument.number_attr] = IntegerAttr(size)
        if argument.type_list_attr:
            bound[argument.type_list_attr] = ArrayAttr(tuple(elements))
        for element in elements if argument.type_attr else ():
            first = bound.setdefault(argument.type_attr, element)
            if getattr(first, "name", first) != getattr(element, "name", element):
                raise TypeError(f"{info.name} needs operands of one dtype, not {first} and {element}")
    return bound


def _check_operand_type(info: OpInfo, definition: OpDef, argument: ArgDef, index: int, type: Type) -> None:
    if not isinstance(type, TensorType):
        raise TypeError(f"operand #{index} of {info.name} must be a tensor, not {type}")
    dtype = BY_ELEMENT.get(without_reference(type.element))
    attr = definition.attrs.get(argument.type_attr or argument.type_list_attr)
    allowed = attr.allowed if attr else (argument.type,)
    if dtype and allowed and dtype.name not in allowed:
        raise TypeError(f"operand #{index} of {info.name} must be {' or '.join(allowed)}, not {dtype.name}")


def _elements(info: OpInfo, definition: OpDef, output: ArgDef, bound: dict[str, Attribute]) -> list[Type]:
    def value(name: str) -> Attribute:
        if name in bound:
            return bound[name]
        if definition.attrs[name].default is None:
            raise TypeError(f"the results of {info.name} depend on '{name}'; give it, or types=[...]")
        return info.encode(name, definition.attrs[name].default)

    if output.type_list_attr:
        return [item for item in value(output.type_list_attr).parts() if isinstance(item, Type)]
    element = BY_NAME[output.type].element if output.type else value(output.type_attr)
    if not isinstance(element, Type):
        raise TypeError(f"'{output.type_attr}' of {info.name} must be a dtype, not {element}")
    count = value(output.number_attr).as_python() if output.number_attr else 1
    if count < 0:
        raise ValueError(f"'{output.number_attr}' of {info.name} counts results, so it cannot be {count}")
    return [element] * int(count)


tf.provide(RESULT_TYPES, _result_types)
