"""Simplifying the blocks of a region: those that nothing reaches, arguments that nothing needs, and twins."""

from __future__ import annotations

from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, BlockArgument, Operation, Region, Value
from tfcall_opt.ir.dominance import reachable_blocks
from tfcall_opt.ir.effects import is_removable
from tfcall_opt.rewrite.folding import is_elided


def erase_unreachable_blocks(region: Region) -> bool:
    reached = set(reachable_blocks(region))
    unreachable = [block for block in region.blocks if block not in reached]
    region.blocks = [block for block in region.blocks if block in reached]
    for block in unreachable:
        for op in block:
            op.erase()
    return bool(unreachable)


def passed_values(branch: Operation, successor: int) -> list[Value]:
    assert branch.info.successor_operands is not None
    return [branch.operands[index] for index in branch.info.successor_operands(branch, successor)]


def _incoming(region: Region) -> dict[Block, list[tuple[Operation, int]]]:
    """The branches to each block, but for the entry and blocks that a branch we cannot edit goes to."""
    edges: dict[Block, list[tuple[Operation, int]]] = {block: [] for block in region.blocks[1:]}
    for block in region.blocks:
        for index, successor in enumerate(block.successors):
            edges[successor].append((block.terminator, index))
    return {block: found for block, found in edges.items() if all(op.info.retarget for op, _ in found)}


def _drop_arguments(block: Block, dropped: set[int], edges: list[tuple[Operation, int]]) -> None:
    for branch, successor in edges:
        assert branch.info.retarget is not None
        kept = [value for index, value in enumerate(passed_values(branch, successor)) if index not in dropped]
        branch.info.retarget(branch, successor, block, kept)
    block.remove_arguments(dropped)


def erase_dead_arguments(region: Region, context: Context) -> bool:
    """Erase the block arguments and ops that only feed one another, as around a loop."""
    incoming = _incoming(region)
    ops = [op for block in region.blocks for op in block]
    live: set[Operation | Value] = set()
    pending: list[Operation | Value] = [op for op in ops if not is_removable(op, context)]
    while pending:
        item = pending.pop()
        if item in live:
            continue
        live.add(item)
        if isinstance(item, BlockArgument):
            pending += [passed_values(*edge)[item.index] for edge in incoming.get(item.owner, ())]
        elif isinstance(item, Value):
            pending += [item.op] if item.op and item.op.block and item.op.block.region is region else []
        else:
            operands = item.info.successor_operands
            edges = [at for at, successor in enumerate(item.successors) if successor in incoming]
            forwarded = {index for at in edges for index in operands(item, at)} if operands else set()
            pending += [value for index, value in enumerate(item.operands) if index not in forwarded]
            pending += [value for inner in item.regions for value in inner.captured_values()]
    dead_ops = [op for op in ops if op not in live]
    changed = bool(dead_ops)
    for block, branches in incoming.items():
        if dead := {argument.index for argument in block.arguments if argument not in live}:
            _drop_arguments(block, dead, branches)
            changed = True
    for op in dead_ops:
        op.erase()
    return changed


def merge_identical_blocks(region: Region) -> bool:
    """Send branches to the first of several blocks that do the very same, and drop uniform arguments."""
    incoming, changed = _incoming(region), False
    first_of: dict[tuple[object, ...], Block] = {}
    for block, edges in incoming.items():
        key = _block_key(block)
        twin = block if key is None else first_of.setdefault(key, block)
        for branch, successor in edges if twin is not block else ():
            assert branch.info.retarget is not None
            branch.info.retarget(branch, successor, twin, passed_values(branch, successor))
            changed = True
    erase_unreachable_blocks(region)
    for block, edges in _incoming(region).items():
        uniform = set()
        for argument in block.arguments:
            sources = {passed_values(*edge)[argument.index] for edge in edges}
            if len(sources) == 1:
                argument.replace_uses(sources.pop())
                uniform.add(argument.index)
        if uniform:
            _drop_arguments(block, uniform, edges)
            changed = True
    return changed


def _block_key(block: Block) -> tuple[object, ...] | None:
    """Equal for blocks that do the same. None if the block has regions or its values are used elsewhere."""
    ops = block.ops()
    values = [*block.arguments, *[result for op in ops for result in op.results]]
    if any(op.regions or is_elided(op.attrs) for op in ops):
        return None
    if any(user.block is not block for value in values for user in value.users()):
        return None
    numbers = {value: index for index, value in enumerate(values)}
    steps = [
        (
            op.info,
            op.attrs,
            op.result_types,
            *op.successors,
            *[numbers.get(value, value) for value in op.operands],
        )
        for op in ops
    ]
    return block.argument_types, *steps
