from __future__ import annotations

from tfcall_opt.analysis.effects import ALLOCATES, NONE, Effects, effects_of
from tfcall_opt.dialects.tf.state.variables import ANONYMOUS_NAME
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.rewrite.greedy import GreedyOptions, canonicalize
from tfcall_opt.transforms.merging import Merger
from tfcall_opt.transforms.simplify.idle import HINTS, IDLE_OPS, UNFED_PLACEHOLDERS, is_fed_only_at_arguments
from tfcall_opt.transforms.simplify.regrouping import REGROUPING


def _effects_to_merge_by(op: Operation, context: Context) -> Effects:
    """Each op that names a table gives the same one. tf2onnx needs each loop to fill a list of its own."""
    if op.name == "tf.TensorListReserve":
        return ALLOCATES
    is_named_table = op.name == "tf.HashTableV2" and op.attribute("shared_name") not in ("", ANONYMOUS_NAME)
    return NONE if is_named_table else effects_of(op, context)


class TfRemoveIdleOps(Pass):
    """Remove ops that change nothing, repeat an equal op, or are not used.

    Those are identities, tf.NoOp, assertions that are known to hold, and reshapes, transposes, casts, slices
    and paddings that leave their operand as it is. Activations move across reshapes and concatenations where
    that saves an op. Every bit of each result is kept.
    """

    def run(self, module: Operation) -> None:
        patterns = (IDLE_OPS, REGROUPING, *[UNFED_PLACEHOLDERS] * is_fed_only_at_arguments(module))
        canonicalize(module, self.context, GreedyOptions(-1, patterns=patterns))
        Merger(self.context, _effects_to_merge_by, HINTS).run(module)
