from __future__ import annotations

from collections.abc import Mapping

from tfcall_opt.dialects.tf.variables import VARIABLE_OPS
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import PipelineBuilder
from tfcall_opt.pipeline.inlining import InliningPass
from tfcall_opt.pipeline.manager import MODULE
from tfcall_opt.pipeline.spec import PassSpec, Pipeline, RawOption
from tfcall_opt.transforms.freezing.freezer import Freezer

_BRANCHES = ("tf.If", "tf.Case", "tf.IfRegion", "tf.CaseRegion")


class Freeze(InliningPass):
    """Flatten, and turn each variable that no signature can write into a constant.

    Handles are followed through calls, branches, loops and dataset functions. A variable that may be
    written stays, and --explain names the write. Unread variables go, with the code that initialized them.
    The options are those of --flatten.
    """

    works_on = (*sorted(VARIABLE_OPS), "tf_saved_model.bound_input")

    def __init__(self, manager: PipelineBuilder, given: Mapping[str, RawOption]) -> None:
        super().__init__(manager, given)
        self._flatten = manager.build(Pipeline([PassSpec("flatten", given)]), MODULE)

    def run(self, module: Operation) -> None:
        findings = self.current_run.findings
        frozen = [outcome for outcome in findings.variables if not outcome.reason]
        while True:
            self.current_run.steps(self._flatten, module)
            freezer = Freezer(module, self.context)
            freezer.run()
            frozen += freezer.frozen
            self.statistics["variables-frozen"] += len(freezer.frozen)
            # A new constant may decide against the branch that holds a write.
            if not (freezer.frozen and freezer.staying and module.find(*_BRANCHES)):
                break
        findings.variables = [*frozen, *freezer.staying]
