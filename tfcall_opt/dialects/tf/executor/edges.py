"""The control edges that keep the effects of a sequence of ops in order, once each op is a node."""

from __future__ import annotations

from tfcall_opt.analysis.effects import NONE, Effects
from tfcall_opt.dialects.tf.state.ordering import is_check
from tfcall_opt.ir.core import Operation, Value


def may_be_expanded(op: Operation) -> bool:
    """A runtime may put other nodes in its place, each of which waits only for the operands that it needs.

    So a data edge to or from such an op orders no effect. Only a control edge does.
    """
    return bool(op.regions or op.attrs.symbols)


class EffectOrder:
    """Writes form one chain, and a read lies between two of them. No edge is added that operands imply."""

    def __init__(self) -> None:
        self._writes: list[Operation] = []
        # The length of the chain at the last write that a read could notice.
        self._noticeable = 0
        self._reads: dict[Operation, None] = {}
        # How many writes each op is known to follow or be.
        self._follows: dict[Operation, int] = {}

    @property
    def last_write(self) -> list[Operation]:
        """Or none. Once it is done, all are."""
        return self._writes[-1:]

    @property
    def open_reads(self) -> list[Operation]:
        """Those that no write waits for."""
        return [*self._reads]

    def follows_all_writes(self, value: Value) -> bool:
        return self._writes_before(value) == len(self._writes)

    def _writes_before(self, value: Value) -> int:
        return 0 if value.op is None or may_be_expanded(value.op) else self._follows.get(value.op, 0)

    def add(self, op: Operation, effects: Effects) -> list[Operation]:
        """For each op in turn. Returns those from which it needs a control edge."""
        if effects is NONE and not self._writes:
            return []
        operands = () if may_be_expanded(op) else op.operands
        follows, awaited = max(map(self._writes_before, operands), default=0), []
        if effects.may_write:
            if not is_check(op):
                taken = {value.op for value in operands if value.op and not may_be_expanded(value.op)}
                awaited = [read for read in self._reads if read not in taken]
                follows = max([follows, *[self._follows.get(read, 0) for read in awaited]])
                self._reads, self._noticeable = {}, len(self._writes) + 1
            awaited += self.last_write if follows < len(self._writes) else []
            self._writes.append(op)
            follows = len(self._writes)
        elif effects.may_read:
            if follows < self._noticeable:
                awaited, follows = [self._writes[self._noticeable - 1]], self._noticeable
            self._reads[op] = None
        if follows:
            self._follows[op] = follows
        return awaited
