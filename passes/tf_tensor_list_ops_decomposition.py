from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.transforms.state.lists import LIST_OPS, decompose_lists


class TfTensorListOpsDecomposition(Pass):
    """Turn each tensor list into a buffer and a size.

    It works on @main, on every other entry function, and on all that those run. A list needs a constant
    capacity and a static element shape, which `--tf-shape-inference` may find from its writes. Lists are
    followed through tf.While, tf.If, tf.Case, their region forms, and calls; the sizes become further
    arguments and results, at the end. A callee is decomposed once for each kind of lists that it is given,
    in a copy if something else needs it as it was. tf.Identity, tf.IdentityN and tf.StopGradient are dropped
    on the way. A list that fits no buffer is replaced by its items if all its indices are constants. Any
    other that cannot be decomposed, or that reaches any other op, is an error.

    The result is meant for XLA: it writes with tf.XlaDynamicUpdateSlice, which does not check its index.
    """

    works_on = LIST_OPS

    def run(self, module: Operation) -> None:
        decompose_lists(module, self.context)
