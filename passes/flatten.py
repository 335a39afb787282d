from __future__ import annotations

from collections.abc import Callable

from tfcall_opt.analysis.callgraph import functions_in
from tfcall_opt.dialects.tf.calls import call_launched_function, carried_attributes
from tfcall_opt.dialects.tf.executor.lifting import v1_control_flow
from tfcall_opt.dialects.tf.patterns.control_flow import resolve_constant_branches
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import Diagnostic
from tfcall_opt.ir.symbols import has_body, symbol_name
from tfcall_opt.pipeline.base import ANY_CALL
from tfcall_opt.pipeline.inlining import InliningPass
from tfcall_opt.rewrite.dead_symbols import erase_dead_symbols
from tfcall_opt.transforms.branches import ConstantBranches
from tfcall_opt.transforms.lifting import fetches_nothing, lift_graphs

_NOTHING_FETCHED = (
    "fetches nothing, so it stays whole; name its outputs in its tf_executor.fetch,"
    " or give the GraphDef itself as the input, with --outputs=NAME"
)
_STAYS = "stays a graph:"
_NOTHING_PUBLIC = (
    "no function was public, so nothing is left; remove `private` from the functions to keep,"
    " or give the SavedModel's folder itself as the input"
)


class Flatten(InliningPass):
    """Make a model flat: lift graphs, convert launches, resolve constant branches and inline.

    Repeats until nothing changes, and removes dead functions. An entry graph keeps only what its fetches
    need. A graph with v1 control flow stays a graph, with the calls in its islands inlined. A function that
    leads back to itself is never inlined, so a second run changes nothing.
    """

    works_on = (ANY_CALL, "tf_executor.graph", "tf.If", "tf.Case", "tf.IfRegion", "tf.CaseRegion")

    def run(self, module: Operation) -> None:
        self.warn_of_unmatched_globs(module)
        functions = [*filter(has_body, functions_in(module))]
        graphs = lift_graphs(module, self.context) if self.lift_graphs else []
        for launch in module.find("tf_device.launch_func") if "tf_device" in self.context.dialects else ():
            call_launched_function(launch, self.context, carried_attributes(launch, self.context))
        self._repeat(module)
        remarks = self.current_run.findings.remarks
        # Those of an earlier run may be about graphs that have gone since.
        remarks[:] = [remark for remark in remarks if _STAYS not in remark.message or not self.lift_graphs]
        for graph in graphs:
            if graph.block is not None:
                self._say_why_it_stayed(graph)
        if functions and not functions_in(module):
            self.context.warn(_NOTHING_PUBLIC, module.location)

    def _repeat(self, module: Operation) -> None:
        size, branches = None, ConstantBranches(self.context, folds=self._canonicalizes)
        while True:
            inliner = self.inline(module, follows_mlir=False, branches=branches)
            erase_dead_symbols(module, self.context.symbols)
            if not inliner.was_cut_short and not inliner.refused:
                return
            # Fewer uses, fewer effects or a broken cycle may let a call go that had to stay.
            earlier, size = size, len(module.walk())
            if size == earlier and not inliner.inlined:
                return
            self.context.forget_analyses()

    def _say_why_it_stayed(self, graph: Operation) -> None:
        function = next(op for op in graph.ancestors() if op.info.is_function)
        subject = f"the graph of @{symbol_name(function)}"
        if fetches_nothing(function):
            warning = Diagnostic("warning", f"{subject} {_NOTHING_FETCHED}", graph.location)
            _add_once(self.context.warnings, warning)
        elif node := v1_control_flow(graph):
            message = f"{subject} {_STAYS} {node.name} is v1 control flow, which has no other form"
            _add_once(self.current_run.findings.remarks, Diagnostic("remark", message, node.location))

    @property
    def _canonicalizes(self) -> bool:
        return any(step.name == "canonicalize" for step in self.clean_up.passes())

    def simplifier(self) -> Callable[[Operation], None] | None:
        clean_up, canonicalizes = super().simplifier(), self._canonicalizes

        def simplify(function: Operation) -> None:
            if fetches_nothing(function):
                return
            if not canonicalizes:
                resolve_constant_branches(function, self.context)
            if clean_up:
                clean_up(function)

        return simplify


def _add_once(diagnostics: list[Diagnostic], new: Diagnostic) -> None:
    """Other passes run this one again and again."""
    if all(old.message != new.message for old in diagnostics):
        diagnostics.append(new)
