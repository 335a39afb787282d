from __future__ import annotations

from tfcall_opt.dialects.tf.state.handles import ALIASES
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.flattening import FlatteningPass
from tfcall_opt.pipeline.manager import MODULE
from tfcall_opt.pipeline.spec import PassSpec, Pipeline
from tfcall_opt.transforms.freeze.freezer import Freezer

# For each kind of branch, the operand that selects.
_SELECTORS = {
    **dict.fromkeys(("tf.If", "tf.Case", "tf.IfRegion", "tf.CaseRegion"), 0),
    **dict.fromkeys(("tf_executor.Switch", "tf_executor._SwitchN"), 1),
}
_PASSING_ON = {*ALIASES, "tf.PlaceholderWithDefault", "tf.Squeeze", "tf.LogicalNot"}
_RESOLVE_BRANCHES = Pipeline(
    map(PassSpec, ("tf-simplify-v1-control-flow", "tf-remove-idle-ops", "tf-fold-constants"))
)
# It takes one round to bring a constant to its branch, and one to resolve that.
_MOST_IDLE_ROUNDS = 2


class Freeze(FlatteningPass):
    """Flatten, and turn each variable that no signature can write into a constant.

    Handles are followed through calls, branches, loops and dataset functions. A variable that may be
    written stays, and --explain names the write. Unread variables go, with the code that initialized them.
    The options are those of --flatten.
    """

    def run(self, module: Operation) -> None:
        findings = self.current_run.findings
        frozen = [outcome for outcome in findings.variables if not outcome.reason]
        freezer, idle_rounds = self._freeze(module), 0
        # A write may be in a branch that is never taken, as under an `is_training` that nothing feeds.
        while (
            freezer.staying
            and idle_rounds < _MOST_IDLE_ROUNDS
            and any(map(_has_constant_selector, module.walk()))
        ):
            frozen += freezer.frozen
            self.current_run.steps(self.manager.build(_RESOLVE_BRANCHES, MODULE), module)
            freezer = self._freeze(module)
            idle_rounds = 0 if freezer.frozen else idle_rounds + 1
        findings.variables = [*frozen, *freezer.frozen, *freezer.staying]

    def _freeze(self, module: Operation) -> Freezer:
        self.flatten(module)
        freezer = Freezer(module, self.context)
        freezer.run()
        self.statistics["variables-frozen"] += len(freezer.frozen)
        return freezer


def _has_constant_selector(branch: Operation) -> bool:
    if branch.name not in _SELECTORS:
        return False
    value = branch.operands[_SELECTORS[branch.name]]
    while (op := value.op) and not op.info.is_constant:
        operands = op.body.terminator.operands if op.name == "tf_executor.island" else op.operands
        if not (op.name in _PASSING_ON or op.name == "tf_executor.island") or value.index >= len(operands):
            return False
        value = operands[value.index]
    return op is not None
