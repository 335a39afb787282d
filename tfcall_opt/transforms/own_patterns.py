"""Running the patterns of one pass as tf-opt does: from the last op to the first, folding on the way."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.rewrite.folding import constant_of
from tfcall_opt.rewrite.greedy import GreedyOptions, canonicalize
from tfcall_opt.rewrite.patterns import CANONICAL, Pattern, PatternSet


def apply_patterns(root: Operation, patterns: Mapping[Pattern, Iterable[str]], context: Context) -> None:
    """Each pattern comes with the names of its ops. Of what is canonical, only the folders run."""
    own = PatternSet()
    for pattern, names in patterns.items():
        own.rewrites(*names)(pattern)
    sets = (CANONICAL, *_constant_folders(root), own)
    options = GreedyOptions(
        top_down=False, region_simplify="aggressive", allows=patterns.__contains__, patterns=sets
    )
    canonicalize(root, context, options)


def _constant_folders(root: Operation) -> list[PatternSet]:
    """These load numpy, which only an op on constants alone is worth."""
    if not any(
        op.operands and op.results and None not in map(constant_of, op.operands) for op in root.walk()
    ):
        return []
    from tfcall_opt.dialects.tf.kernels.evaluate import FOLD_CONSTANTS

    return [FOLD_CONSTANTS]
