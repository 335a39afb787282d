from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.transforms.assertions import ASSERTIONS, strip_assertions


class TfStripAssertions(Pass):
    """Remove assertions and numeric checks, and the ops that only they needed.

    Valid input gives the same results. Input that the model refused now gives a result that may mean nothing.
    """

    works_on = ASSERTIONS

    def run(self, module: Operation) -> None:
        self.statistics["assertions-removed"] += strip_assertions(module, self.context)
        self.current_run.findings.drops_checks = True
