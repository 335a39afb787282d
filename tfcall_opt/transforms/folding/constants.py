"""Replacing ops on constants by their results, where those are sure and worth their size."""

from __future__ import annotations

from functools import cache, partial

from tfcall_opt.dialects.tf.patterns.limits import DEFAULT_MAX_GROWTH
from tfcall_opt.dialects.tf.patterns.shapes import (
    known_count,
    known_reduction_axes,
    known_shape,
    known_shapes,
)
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.rewrite.greedy import GreedyOptions, canonicalize
from tfcall_opt.rewrite.patterns import PatternSet
from tfcall_opt.transforms.folding.budgets import budget_for, freed_bytes, is_candidate
from tfcall_opt.transforms.folding.evaluation import constants_within, filled_like
from tfcall_opt.transforms.folding.foldable import FOLDABLE
from tfcall_opt.transforms.folding.whole_expressions import evaluate_expression


def fold_constants(function: Operation, context: Context, max_growth: int = DEFAULT_MAX_GROWTH) -> bool:
    """Returns whether any op went."""

    def count() -> int:
        return sum(not op.info.is_constant for op in function.walk())

    options = GreedyOptions(-1, region_simplify="disabled", patterns=(constant_folders(max_growth),))
    # A fold that was too large may fit once the other users of its operand are gone.
    counts = [count()]
    while len(counts) == 1 or counts[-1] != counts[-2]:
        canonicalize(function, context, options)
        counts.append(count())
    return counts[-1] != counts[0]


def evaluate(op: Operation, max_growth: int = DEFAULT_MAX_GROWTH) -> list[Attribute] | None:
    """A constant for each result, or None if the op is to stay. Edits nothing."""
    if not is_candidate(op):
        return None
    return constants_within(op, budget_for(sum(map(freed_bytes, {*op.operands})), max_growth))


@cache
def constant_folders(max_growth: int = DEFAULT_MAX_GROWTH) -> PatternSet:
    """Folds the ops that may be, and those that only ask about a shape that is known."""
    folders = PatternSet()
    folders.folds("tf.Shape")(known_shape)
    folders.folds("tf.ShapeN")(known_shapes)
    folders.folds("tf.Rank", "tf.Size")(known_count)
    folders.folds("tf.BroadcastGradientArgs")(known_reduction_axes)
    folders.folds("tf.ZerosLike", "tf.OnesLike")(filled_like)
    folders.folds(*FOLDABLE)(partial(evaluate, max_growth=max_growth))
    folders.folds(*FOLDABLE)(partial(evaluate_expression, max_growth=max_growth))
    return folders


FOLD_CONSTANTS = constant_folders(DEFAULT_MAX_GROWTH)
