"""Simplifying the blocks of a region: those that nothing reaches, arguments that nothing needs, and twins."""

from collections.abc import Sequence
from typing import NamedTuple

from tfcall_opt.analysis.branches import BRANCHING, Branching
from tfcall_opt.analysis.dominance import reachable_blocks
from tfcall_opt.analysis.effects import is_removable
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, BlockArgument, Operation, Region, Value
from tfcall_opt.rewrite.folding import is_elided


def erase_unreachable_blocks(region: Region) -> bool:
    reached = set(reachable_blocks(region))
    unreachable = [block for block in region.blocks if block not in reached]
    region.blocks = [block for block in region.blocks if block in reached]
    for block in unreachable:
        for op in block:
            op.discard()
    return bool(unreachable)


class _Edge(NamedTuple):
    branch: Operation
    successor: int
    branching: Branching

    def values(self) -> list[Value]:
        return self.branching.values(self.branch, self.successor)

    def retarget(self, block: Block, values: Sequence[Value]) -> None:
        self.branching.retarget(self.branch, self.successor, block, values)


def _incoming(region: Region, context: Context) -> dict[Block, list[_Edge]]:
    """The branches to each block, but for the entry and blocks that a branch we cannot edit goes to."""
    edges: dict[Block, list[_Edge]] = {block: [] for block in region.blocks[1:]}
    for branch in [block.terminator for block in region.blocks if block.successors]:
        branching = context.hook(BRANCHING)[branch.info]
        for index, successor in enumerate(branch.successors):
            if branching is None:
                edges.pop(successor, None)
            elif successor in edges:
                edges[successor].append(_Edge(branch, index, branching))
    return edges


def _drop_arguments(block: Block, dropped: set[int], edges: list[_Edge]) -> None:
    for edge in edges:
        edge.retarget(block, [value for index, value in enumerate(edge.values()) if index not in dropped])
    block.remove_arguments(dropped)


def erase_dead_arguments(region: Region, context: Context) -> bool:
    """Erase the block arguments and ops that only feed one another, as around a loop."""
    incoming = _incoming(region, context)
    ops = [op for block in region.blocks for op in block]
    live: set[Operation | Value] = set()
    pending: list[Operation | Value] = [op for op in ops if not is_removable(op, context)]
    while pending:
        item = pending.pop()
        if item in live:
            continue
        live.add(item)
        if isinstance(item, BlockArgument):
            pending += [edge.values()[item.index] for edge in incoming.get(item.owner, ())]
        elif isinstance(item, Value):
            pending += [item.op] if item.op and item.op.block and item.op.block.region is region else []
        else:
            branching = context.hook(BRANCHING)[item.info]
            edges = [at for at, successor in enumerate(item.successors) if successor in incoming]
            forwarded = (
                {index for at in edges for index in branching.passed(item, at)} if branching else set()
            )
            pending += [value for index, value in enumerate(item.operands) if index not in forwarded]
            pending += [value for inner in item.regions for value in inner.captured_values()]
    dead_ops = [op for op in ops if op not in live]
    changed = bool(dead_ops)
    for block, branches in incoming.items():
        if dead := {argument.index for argument in block.arguments if argument not in live}:
            _drop_arguments(block, dead, branches)
            changed = True
    for op in dead_ops:
        op.discard()
    return changed


def merge_identical_blocks(region: Region, context: Context) -> bool:
    """Send branches to the first of several blocks that do the very same, and drop uniform arguments."""
    incoming, changed = _incoming(region, context), False
    first_of: dict[tuple[object, ...], Block] = {}
    for block, edges in incoming.items():
        key = _block_key(block)
        twin = block if key is None else first_of.setdefault(key, block)
        for edge in edges if twin is not block else ():
            edge.retarget(twin, edge.values())
            changed = True
    erase_unreachable_blocks(region)
    for block, edges in _incoming(region, context).items():
        uniform = set()
        for argument in block.arguments:
            sources = {edge.values()[argument.index] for edge in edges}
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
