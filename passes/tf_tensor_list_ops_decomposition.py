from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.symbols import has_body
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.transforms.tensor_lists.buffers import MAKERS, USERS
from tfcall_opt.transforms.tensor_lists.flow import decompose_lists


class TfTensorListOpsDecomposition(Pass):
    """Turn each tensor list of @main into a buffer and a size.

    A list needs a constant capacity and a static element shape. Lists are followed through tf.While, tf.If,
    tf.Case, their region forms, and partitioned calls; the sizes become further arguments and results, at the
    end. A callee is decomposed once for each kind of lists that it is given, in a copy if something else
    needs it as it was. tf.Identity, tf.IdentityN and tf.StopGradient are dropped on the way. A list that
    cannot be decomposed, or that reaches any other op, is an error.

    The result is meant for XLA: it writes with tf.XlaDynamicUpdateSlice, which does not check its index.
    """

    works_on = (*MAKERS, *USERS)

    def run(self, module: Operation) -> None:
        main = self.context.symbols.table(module).symbols.get("main")
        if main is None or not has_body(main):
            return
        try:
            decompose_lists(main, module, self.context)
        except RecursionError:
            raise main.error("has calls that nest too deep to follow; try --inline first") from None
