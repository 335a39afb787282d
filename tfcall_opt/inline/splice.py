"""Putting a callee's body in place of one call. Whether and when to do so is the inliner's business."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.inline.rules import Placement, rules_of
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.cloning import clone_region
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.locations import InlinedLocation, Location
from tfcall_opt.ir.symbols import function_type


def splice_call(
    call: Operation, callee: Operation, context: Context, placement: Placement | None, *, move: bool
) -> tuple[list[Operation], list[Operation]]:
    """Replace `call` by the callee's body, or by a copy.

    Returns the ops that came, at any depth, and the ops beside them that were made or got new operands.
    """
    rules, signature = rules_of(call, context), function_type(callee)
    arguments = [
        value if value.type is type else rules.cast(Builder.before(call), value, type)
        for value, type in zip(call.operands, signature.inputs, strict=True)
    ]
    fed = [new.op for new, old in zip(arguments, call.operands, strict=True) if new is not old and new.op]
    after = Builder.after(call)
    for result, type in zip(call.results, signature.results, strict=True):
        if result.type is not type:
            users = [*result.uses]
            cast = rules.cast(after, result, result.type)
            for user, index in reversed(users):
                user.set_operand(index, cast)
    fed += [user for result in call.results for user, _ in result.uses]
    body = _take_body(callee, arguments) if move else _copy_body(callee, arguments)
    ops = body.walk()
    if lifted := [op for op in ops if op.regions and rules_of(op, context).needs_lifting(op)]:
        for op in reversed(lifted):
            rules_of(op, context).lift(op)
        ops = body.walk()
    _record_call_site(body, ops, call.location)
    if placement:
        placement.place(ops)
    if len(body.blocks) == 1:
        _splice_block(call, body.blocks[0])
    else:
        _splice_blocks(call, body, callee, context)
    return ops, fed


def _take_body(callee: Operation, arguments: Sequence[Value]) -> Region:
    for parameter, argument in zip(callee.body.arguments, arguments, strict=True):
        parameter.replace_uses(argument)
    return Region(*callee.regions[0].take_blocks())


def _copy_body(callee: Operation, arguments: Sequence[Value]) -> Region:
    return clone_region(callee.regions[0], dict(zip(callee.body.arguments, arguments, strict=True)))


def _record_call_site(body: Region, ops: Sequence[Operation], call_site: Location) -> None:
    blocks = body.blocks[1:]
    for op in ops:
        op.location = InlinedLocation(op.location, call_site)
        if op.regions:
            blocks += [block for region in op.regions for block in region.blocks]
    for block in blocks:
        for argument in block.arguments:
            argument.location = InlinedLocation(argument.location, call_site)


def _splice_block(call: Operation, body: Block) -> None:
    assert call.block is not None
    end = body.terminator
    call.block.splice(body, call)
    call.replace_with(end.operands)
    end.erase()


def _splice_blocks(call: Operation, body: Region, callee: Operation, context: Context) -> None:
    """Each return becomes a branch to a new block, which holds what followed the call."""
    head = call.block
    assert head is not None and head.region is not None
    join = head.split_after(call)
    for block in body.blocks:
        end = block.terminator
        if rules_of(end, context).is_return(end):
            rules_of(end, context).branch_before(end, join, context)
            end.erase()
    call.replace_with([join.add_argument(type, call.location) for type in function_type(callee).results])
    entry, *others = body.take_blocks()
    head.splice(entry, None)
    head.region.insert(others, after=head)
