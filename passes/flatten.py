from __future__ import annotations

from collections.abc import Callable

from tfcall_opt.dialects.tf.calls import call_launched_function
from tfcall_opt.dialects.tf.device.ops import tf_device
from tfcall_opt.dialects.tf.executor.lifting import lift, v1_control_flow
from tfcall_opt.dialects.tf.executor.ops import GRAPH
from tfcall_opt.dialects.tf.patterns.control_flow import resolve_constant_branches
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import ANY_CALL
from tfcall_opt.pipeline.inlining import InliningPass
from tfcall_opt.rewrite.dead_symbols import erase_dead_symbols

_LAUNCH = tf_device.op("launch_func")


class Flatten(InliningPass):
    """Make a model flat: lift graphs, convert launches, resolve constant branches and inline.

    Repeats until nothing changes, and removes dead functions. A graph with v1 control flow stays a graph,
    with the calls in its islands inlined. A function that leads back to itself is never inlined, so a
    second run changes nothing.
    """

    works_on = (ANY_CALL, "tf_executor.graph", "tf.If", "tf.Case", "tf.IfRegion", "tf.CaseRegion")

    def run(self, module: Operation) -> None:
        self.warn_of_unmatched_globs(module)
        self._prepare(module)
        size = None
        while True:
            inliner = self.inline(module, unrolls_cycles=False)
            erase_dead_symbols(module, self.context.symbols)
            if not inliner.was_cut_short and not inliner.refused:
                return
            # Fewer uses, fewer effects or a broken cycle may let a call go that had to stay.
            earlier, size = size, len(module.walk())
            if size == earlier and not inliner.inlined:
                return
            self.context.forget_analyses()

    def _prepare(self, holder: Operation) -> None:
        """Outer graphs go first, so that their islands are never walked."""
        for block in [block for region in holder.regions for block in region.blocks]:
            op = block.first
            while op is not None:
                before = op.prev
                if op.info is GRAPH and self.lift_graphs and v1_control_flow(op) is None:
                    lift(op)
                elif op.regions:
                    self._prepare(op)
                    before = op
                elif op.info is not _LAUNCH or not call_launched_function(op, self.context):
                    before = op
                op = before.next if before else block.first

    def simplifier(self) -> Callable[[Operation], None] | None:
        clean_up = super().simplifier()
        if any(step.name == "canonicalize" for step in self.clean_up.passes()):
            return clean_up

        def simplify(function: Operation) -> None:
            resolve_constant_branches(function, self.context)
            if clean_up:
                clean_up(function)

        return simplify
