"""The edits that a pattern may make. Each puts the operations that it may affect on a worklist."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Value


class Rewriter:
    def __init__(
        self,
        context: Context,
        root: Operation | None = None,
        has_patterns: Callable[[Operation], object] = bool,
    ) -> None:
        self.context = context
        self._has_patterns = has_patterns
        self._root = root
        # Taken from the end. An op that is already waiting keeps its place.
        self.worklist: dict[Operation, None] = {}
        # The number of branches to each block of the regions that have been asked about.
        self._incoming: dict[Block, int] = {}

    def revisit(self, op: Operation) -> None:
        """Report that `op` changed in place. The ops around it may simplify too."""
        current: Operation | None = op
        while current is not None and current is not self._root:
            self.worklist[current] = None
            current = current.parent

    def before(self, op: Operation) -> Builder:
        """A builder whose ops go before `op`, with its location."""
        return Builder(op.block, op, op.location, self._inserted)

    def _inserted(self, op: Operation) -> None:
        self.count_edges(op, 1)
        self.revisit(op)

    def move(self, op: Operation, before: Operation) -> None:
        self.revisit(op.insert_before(before))

    def set_operands(self, op: Operation, values: Iterable[Value]) -> None:
        dropped = op.operands
        op.set_operands(values)
        self._revisit_definitions(dropped)
        self.revisit(op)

    def replace_uses(self, old: Value, new: Value) -> None:
        for user, _ in reversed(old.uses):
            self.revisit(user)
        old.replace_uses(new)

    def replace(self, op: Operation, values: Sequence[Value]) -> None:
        for result, value in zip(op.results, [*values], strict=True):
            self.replace_uses(result, value)
        self.erase(op)

    def erase(self, op: Operation) -> None:
        dropped = (
            [value for inner in reversed(op.walk()) for value in inner.operands]
            if op.regions
            else op.operands
        )
        self.count_edges(op, -1)
        op.discard()
        self._revisit_definitions(dropped)

    def inline_block(self, block: Block, before: Operation) -> None:
        """Move all of `block` but its terminator in front of `before`."""
        for op in block.ops()[:-1]:
            self.move(op, before)

    def merge_blocks(self, source: Block, destination: Block) -> None:
        """Append a block that nothing branches to any more."""
        assert source.region is not None
        for op in source:
            self.revisit(op)
        destination.splice(source, None)
        source.region.blocks.remove(source)

    def incoming_edges(self, block: Block) -> int:
        if block not in self._incoming:
            assert block.region is not None
            self._incoming.update(
                {target: len(sources) for target, sources in block.region.predecessors().items()}
            )
        return self._incoming[block]

    def count_edges(self, branch: Operation, change: int) -> None:
        """Report that the edges of `branch` come (1) or go (-1)."""
        for successor in branch.successors:
            if successor in self._incoming:
                self._incoming[successor] += change

    def _revisit_definitions(self, values: Iterable[Value]) -> None:
        """What has lost a use may be dead now, or fit a pattern that looks at its users."""
        for value in values:
            op = value.op
            if op is not None and op.block is not None and (len(value.uses) <= 1 or self._has_patterns(op)):
                self.revisit(op)
