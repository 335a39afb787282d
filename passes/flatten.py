from __future__ import annotations

from collections.abc import Callable

from tfcall_opt.dialects.tf.calls import call_launched_function
from tfcall_opt.dialects.tf.patterns.control_flow import resolve_constant_branches
from tfcall_opt.dialects.tf_executor.lifting import lift, v1_control_flow
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.inlining import InliningPass
from tfcall_opt.rewrite.dead_symbols import erase_dead_symbols


class Flatten(InliningPass):
    """Make a model flat: lift graphs, convert launches, resolve constant branches and inline.

    Repeats until nothing changes, and removes dead functions. A graph with v1 control flow stays a graph,
    with the calls in its islands inlined. A function that leads back to itself is never inlined, so a
    second run changes nothing.
    """

    looks_for = InliningPass.looks_for + r"|tf_executor\.graph|tf\.(If|Case)"

    def run(self, module: Operation) -> None:
        self.warn_of_unmatched_globs(module)
        for op in reversed(module.find("tf_executor.graph", "tf_device.launch_func")):
            if not op.regions:
                call_launched_function(op, self.context)
            elif self.lift_graphs and v1_control_flow(op) is None:
                lift(op)
        while True:
            inliner = self.inline(module, unrolls_cycles=False)
            erased = erase_dead_symbols(module, self.context.symbols)
            # Fewer uses or a broken cycle may let a call go that had to stay.
            could_change = inliner.was_cut_short or inliner.refused
            if not could_change or not (inliner.inlined or erased or inliner.changed_references):
                return

    def simplifier(self) -> Callable[[Operation], None] | None:
        clean_up = super().simplifier()
        if any(step.name == "canonicalize" for step in self.clean_up.passes()):
            return clean_up

        def simplify(function: Operation) -> None:
            resolve_constant_branches(function, self.context)
            if clean_up:
                clean_up(function)

        return simplify
