from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.transforms.simplify.cleaning import remove_idle_ops


class TfRemoveIdleOps(Pass):
    """Remove ops that change nothing, repeat an equal op, or are not used.

    Those are identities, tf.NoOp, assertions that are known to hold, and reshapes, transposes, casts, slices
    and paddings that leave their operand as it is. Ops in a row that one op can stand for are joined, and a
    tensor list with constant indices goes. Every bit of each result is kept.
    """

    def run(self, module: Operation) -> None:
        remove_idle_ops(module, self.context)
