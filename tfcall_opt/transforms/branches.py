"""Following constants from an inlined call to the branches that they decide."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tfcall_opt.dialects.tf.calls import call_chosen_function, chosen_function
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.rewrite.folding import constant_of, fold
from tfcall_opt.rewrite.patterns import FOLDERS
from tfcall_opt.rewrite.rewriter import Rewriter


class ConstantBranches:
    def __init__(self, context: Context, *, folds: bool) -> None:
        self._context = context
        self._folds = folds

    def decided(self, changed: Sequence[Operation]) -> Iterator[Operation]:
        rewriter, folders = Rewriter(self._context), self._context.hook(FOLDERS)
        pending = [op for op in reversed(changed) if op.operands and not op.regions]
        while pending:
            op = pending.pop()
            if op.block is None:
                continue
            if chosen_function(op):
                yield op
            elif self._folds and folders[op.info] and None not in map(constant_of, op.operands):
                users = [user for result in op.results for user in result.users()]
                if fold(op, folders[op.info], rewriter):
                    pending += users

    def call(self, branch: Operation) -> Operation:
        return call_chosen_function(branch, Rewriter(self._context))
