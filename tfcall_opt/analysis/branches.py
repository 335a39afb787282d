"""What a dialect says about its ops that branch to other blocks."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.ir.dialect import Hook


class Branching(NamedTuple):
    # The operands that go to a successor's arguments, given the successor's index.
    passed: Callable[[Operation, int], range]
    # Sends one successor edge to a block, with these values for its arguments.
    retarget: Callable[[Operation, int, Block, Sequence[Value]], None]

    def values(self, branch: Operation, successor: int) -> list[Value]:
        return [branch.operands[index] for index in self.passed(branch, successor)]


BRANCHING = Hook[Branching | None]("branching", None)
