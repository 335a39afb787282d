from __future__ import annotations

from tfcall_opt.dialects.tf.calls import call_known_branch
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.rewrite.rewriter import Rewriter


class TfCaseToCall(Pass, anchor="func.func"):
    """Turn a tf.Case with a constant index into a call of that branch.

    An index out of range selects the last branch. The call keeps `device` and the attributes that start
    with an underscore. It is a tf.StatefulPartitionedCall if the branch has effects.
    """

    works_on = ("tf.Case",)

    def run(self, function: Operation) -> None:
        rewriter = Rewriter(self.context)
        for case in function.find("tf.Case"):
            self.statistics["cases-resolved"] += call_known_branch(case, rewriter)
