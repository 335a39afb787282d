"""Replacing ops on constants by their results. Importing this loads numpy."""

from __future__ import annotations

from tfcall_opt.dialects.tf.kernels.evaluate import FOLD_CONSTANTS, constant_folders, evaluate
from tfcall_opt.dialects.tf.patterns.limits import DEFAULT_MAX_GROWTH
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.rewrite.greedy import GreedyOptions, canonicalize

__all__ = ["FOLD_CONSTANTS", "constant_folders", "evaluate", "fold_constants"]


def fold_constants(function: Operation, context: Context, max_growth: int = DEFAULT_MAX_GROWTH) -> None:
    options = GreedyOptions(-1, region_simplify="disabled", patterns=(constant_folders(max_growth),))
    # A fold that was too large may fit once the other users of its operand are gone.
    previous = None
    while previous != (left := sum(not op.info.is_constant for op in function.walk())):
        previous = left
        canonicalize(function, context, options)
