from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.flattening import FlatteningPass
from tfcall_opt.transforms.freezing.freezer import Freezer

_BRANCHES = ("tf.If", "tf.Case", "tf.IfRegion", "tf.CaseRegion")


class Freeze(FlatteningPass):
    """Flatten, and turn each variable that no signature can write into a constant.

    Handles are followed through calls, branches, loops and dataset functions. A variable that may be
    written stays, and --explain names the write. Unread variables go, with the code that initialized them.
    The options are those of --flatten.
    """

    def run(self, module: Operation) -> None:
        findings = self.current_run.findings
        frozen = [outcome for outcome in findings.variables if not outcome.reason]
        while True:
            self.flatten(module)
            freezer = Freezer(module, self.context)
            freezer.run()
            frozen += freezer.frozen
            self.statistics["variables-frozen"] += len(freezer.frozen)
            # A new constant may decide against the branch that holds a write.
            if not (freezer.frozen and freezer.staying and module.find(*_BRANCHES)):
                break
        findings.variables = [*frozen, *freezer.staying]
