from __future__ import annotations

from tfcall_opt.analysis.effects import effects_of
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.rewrite.greedy import GreedyOptions, canonicalize
from tfcall_opt.transforms.merging import Merger
from tfcall_opt.transforms.simplify.idle import IDLE_OPS, UNFED_PLACEHOLDERS, is_fed_only_at_arguments
from tfcall_opt.transforms.simplify.regrouping import REGROUPING


class TfRemoveIdleOps(Pass):
    """Remove ops that change nothing, repeat an equal op, or are not used.

    Those are identities, tf.NoOp, assertions that are known to hold, and reshapes, transposes, casts, slices
    and paddings that leave their operand as it is. Activations move across reshapes and concatenations where
    that saves an op. Every bit of each result is kept.
    """

    def run(self, module: Operation) -> None:
        patterns = (IDLE_OPS, REGROUPING, *[UNFED_PLACEHOLDERS] * is_fed_only_at_arguments(module))
        canonicalize(module, self.context, GreedyOptions(-1, patterns=patterns))
        Merger(self.context, effects_of).run(module)
