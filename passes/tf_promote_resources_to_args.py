from __future__ import annotations

from tfcall_opt.dialects.tf.saved_model import EXPORTED_NAMES
from tfcall_opt.dialects.tf.signatures import signatures_of
from tfcall_opt.dialects.tf.state.variables import VARIABLE_OPS
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.symbols import has_body
from tfcall_opt.lowering.carrying import carry_variables
from tfcall_opt.pipeline.base import Pass, option
from tfcall_opt.transforms.state.promotion import promote_variables


class TfPromoteResourcesToArgs(Pass):
    """Have a function take the values of the variables that it reads, and give those that it writes.

    This is done for resource arguments and variable ops, through branches, loops and calls; local variables
    disappear. A new argument has `tf.resource_name`, and `tf.aliasing_output` says which result is its new
    value. In a SavedModel's signature, a variable `v` becomes the input `v` and the output `v_out`. Run
    `--flatten` first on a model, or `--freeze`, which leaves only the variables that are written.
    """

    works_on = (*VARIABLE_OPS, "tf.ReadVariableOp", "tf.AssignVariableOp")

    functions: tuple[str, ...] = option(
        (), "The functions to change; by default @main, or else the signatures."
    )

    def run(self, module: Operation) -> None:
        chosen = self._chosen(module)
        exported = [f for f in signatures_of(module).values() if f in chosen and EXPORTED_NAMES in f.attrs]
        if exported:
            # So that --check can hand their values from call to call.
            carried = carry_variables(module, self.context, exported)
            self.current_run.findings.carried = [*self.current_run.findings.carried, *carried]
            self.statistics["variables-promoted"] += len(carried)
        for function in [function for function in chosen if function not in exported]:
            self.statistics["variables-promoted"] += len(promote_variables(function, self.context))

    def _chosen(self, module: Operation) -> list[Operation]:
        symbols = self.context.symbols.table(module).symbols
        for name in self.functions:
            if name not in symbols or not has_body(symbols[name]):
                raise OptError(f"there is no function @{name} with a body", module.location)
        named = [symbols[name] for name in self.functions or ["main"] if name in symbols]
        return [*filter(has_body, dict.fromkeys(named or signatures_of(module).values()))]
