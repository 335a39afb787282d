from __future__ import annotations

from tfcall_opt.dialects.tf.saved_model import GLOBAL_TENSOR, SESSION_INITIALIZER
from tfcall_opt.ir.core import Operation
from tfcall_opt.transforms.flattening import FlatteningPass
from tfcall_opt.transforms.freeze.freezing import freeze

_NO_VALUES = (
    "nothing was frozen, since the input holds no values for its variables;"
    " give a GraphDef's with --checkpoint=PREFIX, or read the SavedModel or the checkpoint's .meta file"
)


class Freeze(FlatteningPass):
    """Flatten, and turn each variable that no signature can write into a constant.

    Handles are followed through calls, branches, loops and dataset functions. A variable that may be
    written stays, and --explain names the write. Unread variables go, with the code that initialized them.
    The options are those of --flatten.
    """

    def run(self, module: Operation) -> None:
        findings, outcomes = self.current_run.findings, freeze(module, self.context, self.flatten)
        findings.add_variables(outcomes)
        self.statistics["variables-frozen"] += sum(not outcome.reason for outcome in outcomes)
        if outcomes and all(outcome.reason for outcome in findings.variables) and not _holds_values(module):
            self.context.warn(_NO_VALUES, outcomes[0].location)


def _holds_values(module: Operation) -> bool:
    return any(op.info in (GLOBAL_TENSOR, SESSION_INITIALIZER) for op in module.body)
