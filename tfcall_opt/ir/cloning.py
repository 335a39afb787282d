"""Deep copies of operations and regions."""

from __future__ import annotations

from tfcall_opt.ir.core import Block, Operation, Region, Value


def clone_op(op: Operation, values: dict[Value, Value] | None = None) -> Operation:
    """A detached copy. `values` redirects operands, and learns the copy of each value defined."""
    cloner = _Cloner({} if values is None else values)
    copy = cloner.op(op)
    cloner.fix_early_uses()
    return copy


def clone_region(region: Region, values: dict[Value, Value] | None = None) -> Region:
    """A detached copy. Block arguments that `values` already maps are left out of it."""
    cloner = _Cloner({} if values is None else values)
    copy = cloner.region(region)
    cloner.fix_early_uses()
    return copy


class _Cloner:
    def __init__(self, values: dict[Value, Value]) -> None:
        self.values = values
        self.blocks: dict[Block, Block] = {}
        # Copies that kept an original operand: it is defined outside, or not copied yet.
        self.unmapped: list[Operation] = []

    def op(self, op: Operation) -> Operation:
        values = self.values
        is_mapped = True
        try:
            operands = [values[operand] for operand in op.operands]
        except KeyError:
            operands, is_mapped = [values.get(operand, operand) for operand in op.operands], False
        regions = op.regions and [self.region(region) for region in op.regions]
        successors = op.successors and [self.blocks.get(block, block) for block in op.successors]
        types = [result.type for result in op.results]
        copy = Operation(op.info, operands, types, op.attrs, op.location, regions or (), successors or ())
        for result in op.results:
            values[result] = copy.results[result.index]
        if not is_mapped:
            self.unmapped.append(copy)
        return copy

    def region(self, region: Region) -> Region:
        for block in region.blocks:
            copy = self.blocks[block] = Block()
            for argument in block.arguments:
                if argument not in self.values:
                    self.values[argument] = copy.add_argument(argument.type, argument.location)
        for block in region.blocks:
            copy = self.blocks[block]
            for op in block.ops():
                copy.insert(self.op(op), None)
        return Region(*[self.blocks[block] for block in region.blocks])

    def fix_early_uses(self) -> None:
        copied_blocks = self.blocks
        for op in self.unmapped:
            for index, operand in enumerate(op.operands):
                if operand.block in copied_blocks and operand in self.values:
                    op.set_operand(index, self.values[operand])
