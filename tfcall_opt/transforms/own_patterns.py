"""Running the patterns of one pass as tf-opt does: from the last op to the first, folding on the way."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from tfcall_opt.dialects.tf.patterns.limits import may_fold
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.elements import element_bytes, is_numeric
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import TensorType, Type
from tfcall_opt.rewrite.folding import constant_of
from tfcall_opt.rewrite.greedy import GreedyOptions, canonicalize
from tfcall_opt.rewrite.patterns import CANONICAL, Pattern, PatternSet

# tf-opt folds an op whose results are no larger than this, or than twice its operands.
_SMALL_BYTES = 1 << 13


def apply_patterns(root: Operation, patterns: Mapping[Pattern, Iterable[str]], context: Context) -> None:
    """Each pattern comes with the names of its ops. Of what is canonical, only the folders run."""
    own = PatternSet()
    own.folds(*{op.name for op in root.walk() if op.info.dialect == "tf" and op.operands})(_evaluated)
    for pattern, names in patterns.items():
        own.rewrites(*names)(pattern)
    options = GreedyOptions(
        top_down=False, region_simplify="aggressive", allows=patterns.__contains__, patterns=(own, CANONICAL)
    )
    canonicalize(root, context, options)


def _evaluated(op: Operation) -> Sequence[Attribute] | None:
    if None in map(constant_of, op.operands) or not may_fold(op):
        return None
    if _known_bytes(op.result_types) > max(_SMALL_BYTES, 2 * _known_bytes(op.operand_types)):
        return None
    # Only now, since it loads numpy.
    from tfcall_opt.transforms.folding.constants import evaluate

    return evaluate(op)


def _known_bytes(types: Iterable[Type]) -> int:
    numeric = [type for type in types if isinstance(type, TensorType) and is_numeric(type.element)]
    return sum((type.size or 0) * element_bytes(type.element) for type in numeric)
