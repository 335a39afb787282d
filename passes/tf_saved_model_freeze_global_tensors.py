from __future__ import annotations

from tfcall_opt.dialects.tf.saved_model import BOUND_INPUT
from tfcall_opt.dialects.tf.state.variables import Family, Variables
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.pipeline.base import Pass, option
from tfcall_opt.transforms.freeze.freezer import obstacles
from tfcall_opt.transforms.freeze.initial_values import stated_value
from tfcall_opt.transforms.freeze.rewriting import FamilyRewriter


class TfSavedModelFreezeGlobalTensors(Pass):
    """Replace each read of an immutable global tensor by a constant, and remove the tensor.

    Its handle leaves the calls, branches and loops that carried it. It is an error if a global tensor is
    mutable, or if anything may write an immutable one.
    """

    works_on = (BOUND_INPUT,)

    allow_mutable_tensors: bool = option(False, "Leave mutable global tensors as they are, without an error.")

    def run(self, module: Operation) -> None:
        analysis = Variables(module, self.context.symbols)
        values = {variable: stated_value(variable) for variable in analysis.variables}
        families = [family for family in analysis.families if self._is_immutable(family)]
        for family in families:
            for outcome in obstacles(family, values):
                raise OptError(
                    f"global tensor @{outcome.name} cannot be frozen: {outcome.message}", outcome.location
                )
            for assignment in [op for variable in family.variables for op in variable.assignments]:
                raise assignment.error("writes a global tensor that is not mutable")
        rewriter = FamilyRewriter(self.context.symbols, shares=False)
        for family in families:
            rewriter.freeze(family, {v: value for v in family.variables if (value := values[v]) is not None})
        rewriter.finish()

    def _is_immutable(self, family: Family) -> bool:
        tensors = [variable.global_tensor for variable in family.variables if variable.global_tensor]
        mutable = [tensor for tensor in tensors if "is_mutable" in tensor.attrs]
        if mutable and not self.allow_mutable_tensors:
            raise mutable[0].error(
                "is mutable; run --tf-saved-model-optimize-global-tensors first,"
                " set allow-mutable-tensors, or use --freeze"
            )
        return bool(tensors) and not mutable
