from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.transforms.flattening import note_v1_graphs
from tfcall_opt.transforms.v1_graphs.functionalizing import functionalize


class TfFunctionalizeControlFlow(Pass):
    """Turn v1 conditionals and loops (Switch, Merge, Enter...) into tf.If, tf.Case and tf.While.

    The rest of their graph becomes plain ops. A part that is not made of nested conditionals and loops, or
    that passes a reference variable, stays a graph, and `--explain` says why.
    """

    works_on = ("tf_executor.graph",)

    def run(self, module: Operation) -> None:
        made, remarks = functionalize(module, self.context)
        self.statistics["ops-made"] += made
        note_v1_graphs([], self.current_run.findings)
        self.current_run.findings.remarks += remarks
