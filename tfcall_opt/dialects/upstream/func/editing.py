"""Making a function out of a region, copying one, and changing a signature."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.upstream.func.ops import (
    FUNC,
    RETURN,
    argument_attributes,
    result_attributes,
    signature_attributes,
)
from tfcall_opt.ir.attributes import DictAttr, StringAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.cloning import clone_op
from tfcall_opt.ir.core import Operation, Region, Value
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.spelling import SymbolRefAttr
from tfcall_opt.ir.symbols import PRIVATE, SymbolTable, function_type, reference_to
from tfcall_opt.ir.types import FunctionType
from tfcall_opt.ir.verbatim import is_kept_as_text


def outline(region: Region, captured: Sequence[Value], name: str, location: Location) -> Operation:
    """Move a region of one block to a private function, which takes `captured` after its own arguments."""
    (block,) = region.take_blocks()
    body = Region(block)
    replace_in(body, {value: block.add_argument(value.type, location) for value in captured})
    end = block.terminator
    Builder.before(end).create(RETURN, end.operands)
    end.erase()
    signature = FunctionType(block.argument_types, block.terminator.operand_types)
    attrs = DictAttr.of({"sym_name": StringAttr(name), "sym_visibility": PRIVATE, "function_type": signature})
    return Builder(None, None, location).create(FUNC, attrs=attrs, regions=[body])


def replace_in(region: Region, replacements: dict[Value, Value]) -> None:
    for op in region.walk() if replacements else ():
        for index, operand in enumerate(op.operands):
            if operand in replacements:
                op.set_operand(index, replacements[operand])


def private_copy(function: Operation, table: SymbolTable) -> Operation:
    """Add a copy under a new name, at the end of the module."""
    copy = clone_op(function)
    copy.attrs = copy.attrs.without("tf_saved_model.exported_names").updated({"sym_visibility": PRIVATE})
    table.insert(copy)
    return copy


def can_redirect(user: Operation, function: Operation) -> bool:
    """A name inside text that we keep as it is cannot be changed."""
    old = reference_to(function)
    return not is_kept_as_text(user) and old not in user.attrs.with_symbol(old, SymbolRefAttr("")).symbols


def redirect(user: Operation, old: Operation, new: Operation) -> None:
    user.attrs = user.attrs.with_symbol(reference_to(old), reference_to(new))


def select_signature(function: Operation, arguments: Sequence[int], results: Sequence[int]) -> None:
    """Keep these arguments and results, in this order, with their attributes. Calls are not updated."""
    entry = function.body
    for block in function.regions[0].blocks:
        if (end := block.terminator).info is RETURN:
            end.set_operands([end.operands[index] for index in results])
    entry.arguments = [entry.arguments[index] for index in arguments]
    for index, argument in enumerate(entry.arguments):
        argument.index = index
    inputs, outputs = argument_attributes(function), result_attributes(function)
    returned = function_type(function).results
    signature = FunctionType(entry.argument_types, tuple([returned[index] for index in results]))
    attrs = signature_attributes(signature, [inputs[at] for at in arguments], [outputs[at] for at in results])
    function.attrs = function.attrs.without("arg_attrs", "res_attrs").updated(attrs)
