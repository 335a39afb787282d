from __future__ import annotations

from tfcall_opt.analysis.guards import Guarded
from tfcall_opt.dialects.tf.control_flow import FUNCTIONAL_FORMS
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.transforms.simplify.carried import trim_carried_values


class TfTrimCarriedValues(Pass):
    """Drop the values that loops and branches carry although nothing needs them.

    A small constant that is passed to a branch or loop body is copied into it. Functions that are public, or
    that an op of another kind names too, keep their signatures.
    """

    works_on = (*sorted(FUNCTIONAL_FORMS), "tf.WhileRegion")

    def run(self, module: Operation) -> None:
        with Guarded(module, self.context):
            self.statistics["values-dropped"] += trim_carried_values(module, self.context)
