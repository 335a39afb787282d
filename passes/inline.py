from __future__ import annotations

from tfcall_opt.inline import schedule
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.inlining import InliningPass


class Inliner(InliningPass, name="inline"):
    """Replace calls by the bodies of their callees.

    Takes tf.PartitionedCall, tf.StatefulPartitionedCall, tf.LegacyCall and func.call. Callees go first,
    each is cleaned up between rounds, and private functions that end up unused are removed. The call's
    device fills in what the inlined ops leave open. `--explain` says why a call stayed.
    """

    def run(self, module: Operation) -> None:
        self.warn_of_unmatched_globs(module)
        if self.lift_graphs and "tf_executor" in self.context.dialects:
            # Only now, so that inlining plain functions loads less.
            from tfcall_opt.transforms.unrun import drop_unrun_effects

            drop_unrun_effects(module, self.context, lifts_branches=False)
        options = self.inline_options()._replace(follows_mlir=True)
        inliner = schedule.Inliner(module, self.context, options, self.current_run.log)
        inliner.run()
        self.account_for(inliner)
