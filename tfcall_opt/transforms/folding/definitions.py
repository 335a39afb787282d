"""Whether TensorFlow defines an op for the dtypes that it is given."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy

from tfcall_opt.dialects.tf.dtypes import BY_ELEMENT
from tfcall_opt.dialects.tf.opinfo import definition_of
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.types import Type
from tfcall_opt.ops.opdefs import ArgDef, OpDef


@lru_cache(maxsize=1024)
def result_dtypes(
    info: OpInfo, operands: tuple[Type, ...], results: tuple[Type, ...]
) -> list[numpy.dtype[Any]] | None:
    """numpy's dtypes for the results, if these element types fit the OpDef and numpy has them all."""
    definition = definition_of(info)
    if definition is None or definition.is_stateful or not results:
        return None
    if not all(element in BY_ELEMENT and element.dtype_name() for element in operands + results):
        return None
    # Constants of quantized integers have a form of their own, and are small on purpose.
    if any(BY_ELEMENT[element].name.startswith("q") for element in operands + results):
        return None
    bound: dict[str, str] = {}
    if _fit(definition, definition.inputs, operands, bound) and _fit(
        definition, definition.outputs, results, bound
    ):
        return [element.dtype for element in results]
    return None


def _fit(
    definition: OpDef, declared: tuple[ArgDef, ...], elements: tuple[Type, ...], bound: dict[str, str]
) -> bool:
    lists = sum(argument.is_list for argument in declared)
    length = (len(elements) - len(declared) + lists) // max(lists, 1)
    arguments = [argument for argument in declared for _ in range(length if argument.is_list else 1)]
    if len(arguments) != len(elements) or (lists and length < 1):
        return False
    for argument, element in zip(arguments, elements, strict=True):
        name = BY_ELEMENT[element].name
        if argument.type_attr:
            allowed = definition.attrs[argument.type_attr].allowed
            if bound.setdefault(argument.type_attr, name) != name or (allowed and name not in allowed):
                return False
        elif argument.type and argument.type != name:
            return False
    return True
