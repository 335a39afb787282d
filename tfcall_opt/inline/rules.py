"""The questions that the inliner asks of a dialect. A dialect without rules refuses them all."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.dialect import Hook
from tfcall_opt.ir.types import Type


class Reason(NamedTuple):
    """Why a call stayed, or what inlining it gave up."""

    code: str  # stable: reports carry it
    message: str
    culprit: Operation | None = None
    attribute: str | None = None
    flag: str | None = None  # what would change the outcome


class Placement(Protocol):
    """Where a call runs, as far as it passes that on to the ops that replace it."""

    def place(self, ops: Sequence[Operation]) -> None: ...

    def within(self, outer: "Placement") -> "Placement":
        """The same as placing by this one, and then by `outer`."""


def kept_attributes(context: Context) -> set[str]:
    """An analysis that the running pipeline fills: the attributes for which the user wants a call kept."""
    return set()


class InlineRules:
    """By default a dialect's ops may be moved and copied, and its regions take no inlined code."""

    # Asked of the call's dialect.

    def refuse_call(self, call: Operation, callee: Operation) -> Reason | None:
        return None

    def ignored_markers(self, call: Operation, callee: Operation) -> list[Reason]:
        """The attributes that inlining this call drops or overrides."""
        return []

    def jit_boundary(self, call: Operation, callee: Operation) -> Reason | None:
        """What marks this call as the edge of a separately compiled piece, if anything does."""
        return None

    def can_cast(self, source: Type, target: Type) -> bool:
        return False

    def cast(self, build: Builder, value: Value, type: Type) -> Value:
        raise NotImplementedError

    def placement(self, call: Operation) -> Placement | None:
        return None

    def owns_its_state(self, call: Operation, callee: Operation) -> bool:
        """Whether this call, when run, gets a copy of the callee anyway, with a state of its own."""
        return False

    # Asked of the dialect of the op around the call.

    def accepts_body(self, destination: Operation, body: Region) -> bool:
        return False

    # Asked of the dialect of each op in the callee.

    def refuse_op(self, op: Operation) -> Reason | None:
        """Asked only of ops with regions."""
        return None

    def refuse_copy(self, op: Operation) -> Reason | None:
        """The answer may depend only on the op's name and attributes."""
        return None

    def refuse_copy_for_state(self, op: Operation, context: Context) -> Reason | None:
        """Like `refuse_copy`, going by what the op and its functions do and not by what it declares."""
        return self.refuse_copy(op)

    def needs_lifting(self, op: Operation) -> bool:
        """Whether this op with regions must be replaced by its contents on the way into the caller."""
        return False

    def lift(self, op: Operation) -> None:
        raise NotImplementedError

    def is_return(self, terminator: Operation) -> bool:
        return False

    def branch_before(self, terminator: Operation, join: Block, context: Context) -> None:
        """Build what a return becomes in a callee of several blocks."""
        raise NotImplementedError


INLINE_RULES = Hook[InlineRules | None]("inlining", None)


def rules_of(op: Operation, context: Context) -> InlineRules:
    """For an op that is known to have them."""
    rules = context.hook(INLINE_RULES)[op.info]
    assert rules is not None
    return rules
