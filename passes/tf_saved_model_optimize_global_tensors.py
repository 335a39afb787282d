from __future__ import annotations

from tfcall_opt.analysis.callgraph import is_call
from tfcall_opt.dialects.tf.saved_model import BOUND_INPUT, exported_names
from tfcall_opt.dialects.tf.state.handles import Use
from tfcall_opt.dialects.tf.state.variables import Variables
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.types import TensorType
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.transforms.initializers import drop_unused_bindings

# Besides calls, all that TensorFlow's pass lets a handle reach. --freeze knows more ops.
_HARMLESS = {
    "tf.ReadVariableOp",
    "tf.If",
    "tf.While",
    "tf.WhileRegion",
    "tf.Yield",
    "tf.BatchFunction",
    "func.return",
}
_HARMLESS_HOLDERS = {"tf.IfRegion", "tf.WhileRegion", "func.func", "builtin.module"}


class TfSavedModelOptimizeGlobalTensors(Pass):
    """Mark the global tensors that nothing writes as immutable, and remove unused ones.

    Bound arguments that a function does not use go too. An exported tensor stays as it is.
    """

    works_on = (BOUND_INPUT,)

    def run(self, module: Operation) -> None:
        drop_unused_bindings(module, self.context)
        analysis = Variables(module, self.context.symbols)
        uses = [use for family in analysis.families for handle in family.handles for use in handle.uses]
        touched = analysis.reaching([use for use in uses if not _is_harmless(use)])
        for variable in analysis.variables:
            tensor = variable.global_tensor
            if tensor is None or tensor.parent is not module or exported_names(tensor):
                continue
            if tensor not in analysis.routes.users:
                self.context.symbols.table(module).erase(tensor)
            elif (
                not variable.write
                and variable not in touched
                and tensor.attr("type", TensorType).sizes is not None
            ):
                tensor.attrs = tensor.attrs.without("is_mutable")


def _is_harmless(use: Use) -> bool:
    op = use[0]
    is_followed = op.name in _HARMLESS or is_call(op)
    return is_followed and all(outer.name in _HARMLESS_HOLDERS for outer in op.ancestors())
