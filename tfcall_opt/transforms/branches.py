"""Following constants from an inlined call to the branches that they decide."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tfcall_opt.dialects.tf.calls import call_chosen_function, chosen_function
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.elements import ElementsAttr
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.rewrite.folding import constant_of, fold
from tfcall_opt.rewrite.patterns import FOLDERS
from tfcall_opt.rewrite.rewriter import Rewriter

_MOST_ELEMENTS = 64


class ConstantBranches:
    """With `folds` by the canonical rules, and with `evaluates` also by running ops on small constants."""

    def __init__(self, context: Context, *, folds: bool, evaluates: bool) -> None:
        self._context = context
        self._folds = folds
        self._evaluators = [_evaluate_small] if evaluates else []

    def decided(self, changed: Sequence[Operation]) -> Iterator[Operation]:
        rewriter, folders = Rewriter(self._context), self._context.hook(FOLDERS)
        pending = [op for op in reversed(changed) if op.operands and not op.regions]
        while pending:
            op = pending.pop()
            if op.block is None:
                continue
            if chosen_function(op):
                yield op
            elif self._folds and None not in map(constant_of, op.operands):
                users = [user for result in op.results for user in result.users()]
                if fold(op, [*folders[op.info], *self._evaluators], rewriter):
                    pending += users

    def call(self, branch: Operation) -> Operation:
        return call_chosen_function(branch, Rewriter(self._context))


def _evaluate_small(op: Operation) -> Sequence[Attribute] | None:
    """Whether weights are worth folding depends on their other users, which may be yet to come."""
    constants = map(constant_of, op.operands)
    if not all(isinstance(c, ElementsAttr) and (c.type.size or 0) <= _MOST_ELEMENTS for c in constants):
        return None
    # Only now, since it loads numpy.
    from tfcall_opt.transforms.folding.constants import evaluate

    return evaluate(op, max_growth=_MOST_ELEMENTS)
