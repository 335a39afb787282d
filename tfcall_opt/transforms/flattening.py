"""`--flatten` as a function, and the base of the passes that begin with it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import ClassVar, NamedTuple

from tfcall_opt.analysis.callgraph import functions_in
from tfcall_opt.analysis.sealing import sealed
from tfcall_opt.dialects.tf.calls import call_launched_function, carried_attributes
from tfcall_opt.dialects.tf.executor.lifting import v1_control_flow
from tfcall_opt.dialects.tf.patterns.control_flow import resolve_constant_branches
from tfcall_opt.dialects.tf.patterns.readers import FOR_READERS, replacing_attribute
from tfcall_opt.inline.decisions import DecisionLog
from tfcall_opt.inline.legality import Policy
from tfcall_opt.inline.rules import Reason, kept_attributes
from tfcall_opt.inline.schedule import InlineOptions, Inliner
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import Diagnostic
from tfcall_opt.ir.locations import UNKNOWN
from tfcall_opt.ir.symbols import has_body, symbol_name
from tfcall_opt.pipeline.base import option
from tfcall_opt.pipeline.findings import Findings
from tfcall_opt.pipeline.inlining import InliningPass
from tfcall_opt.pipeline.spec import PassSpec, Pipeline, RawOption
from tfcall_opt.rewrite.dead_symbols import erase_dead_symbols
from tfcall_opt.rewrite.greedy import GreedyOptions, canonicalize
from tfcall_opt.transforms.branches import ConstantBranches
from tfcall_opt.transforms.lifting import fetches_nothing, lift_graphs

_NOTHING_FETCHED = (
    "fetches nothing, so it stays whole; name its outputs in its tf_executor.fetch,"
    " or give the GraphDef itself as the input, with --outputs=NAME"
)
_NOTHING_PUBLIC = (
    "no function was public, so nothing is left; remove `private` from the functions to keep,"
    " or give the SavedModel's folder itself as the input"
)
_KEEPING_FORMS = Pipeline([PassSpec("canonicalize", {"keep-forms": RawOption("true", ("true",), UNKNOWN)})])


class Flattened(NamedTuple):
    rounds: list[Inliner]
    # Those that could not be lifted.
    graphs: list[Operation]


def flatten(
    module: Operation,
    context: Context,
    options: InlineOptions | None = None,
    log: DecisionLog | None = None,
    *,
    evaluates: bool = False,
) -> Flattened:
    """Lift graphs, convert launches, resolve constant branches and inline, until nothing changes.

    Without `options`, as `--flatten` does by default. With `evaluates`, a chain of branches that decide one
    another by any arithmetic is resolved in one go.
    """
    context.forget_analyses()
    with sealed(module, context):
        return _flatten(module, context, options, log, evaluates)


def _flatten(
    module: Operation,
    context: Context,
    options: InlineOptions | None,
    log: DecisionLog | None,
    evaluates: bool,
) -> Flattened:
    gentle = GreedyOptions(patterns=(FOR_READERS,))
    options = options or InlineOptions(partial(canonicalize, context=context, options=gentle))
    options = options._replace(
        policy=partial(_keep, options.policy),
        simplify=partial(_clean_up, context=context, options=options),
        branches=ConstantBranches(context, folds=options.canonicalizes, evaluates=evaluates),
    )
    had_functions = any(map(has_body, functions_in(module)))
    graphs = lift_graphs(module, context) if options.lift_graphs else []
    context.analysis(kept_attributes).update(options.kept_attributes)
    for launch in module.find("tf_device.launch_func") if "tf_device" in context.dialects else ():
        call_launched_function(launch, context, carried_attributes(launch, context))
    rounds = _inline_all(module, context, options, log)
    for function in filter(has_body, functions_in(module)) if options.lift_graphs else ():
        if fetches_nothing(function):
            message = f"the graph of @{symbol_name(function)} {_NOTHING_FETCHED}"
            if all(earlier.message != message for earlier in context.warnings):
                context.warn(message, function.body.ops()[0].location)
    if had_functions and not functions_in(module):
        context.warn(_NOTHING_PUBLIC, module.location)
    context.forget_analyses()
    return Flattened(rounds, [graph for graph in graphs if graph.block is not None])


def _keep(chosen: Policy, call: Operation, callee: Operation) -> Reason | None:
    if name := replacing_attribute(callee):
        return Reason(
            "replaceable", "TFLite's converter replaces the callee by an op of its own", callee, name
        )
    return chosen(call, callee)


def _clean_up(function: Operation, context: Context, options: InlineOptions) -> None:
    if fetches_nothing(function):
        return
    if not options.canonicalizes:
        resolve_constant_branches(function, context)
    if options.simplify:
        options.simplify(function)


def _inline_all(
    module: Operation, context: Context, options: InlineOptions, log: DecisionLog | None
) -> list[Inliner]:
    rounds: list[Inliner] = []
    size = None
    while True:
        rounds.append(inliner := Inliner(module, context, options, log))
        inliner.run()
        erase_dead_symbols(module, context.symbols)
        if not inliner.was_cut_short and not inliner.refused:
            return rounds
        # Fewer uses, fewer effects or a broken cycle may let a call go that had to stay.
        earlier, size = size, len(module.walk())
        if size == earlier and not inliner.inlined:
            return rounds
        context.forget_analyses()


class _StaysAGraph(Diagnostic):
    """A remark that holds only until the next one on the same module."""


def note_v1_graphs(graphs: Sequence[Operation], findings: Findings) -> None:
    """Have `--explain` name the functions in which these graphs have v1 control flow, and no others."""
    remarks: dict[str, Diagnostic] = {}
    for graph in graphs:
        function = next(op for op in graph.ancestors() if op.info.is_function)
        if not fetches_nothing(function) and (node := v1_control_flow(graph)):
            message = f"the graph of @{symbol_name(function)} stays a graph: {node.name} is v1 control flow"
            remarks.setdefault(message, _StaysAGraph("remark", message, node.location))
    others = [remark for remark in findings.remarks if not isinstance(remark, _StaysAGraph)]
    findings.remarks[:] = [*others, *remarks.values()]


class FlatteningPass(InliningPass):
    """The base of the passes that take the options of `--flatten`."""

    works_on: ClassVar[Sequence[str]] = ()
    # For a pass that folds constants anyway.
    evaluates: ClassVar[bool] = False

    default_pipeline: Pipeline = option(_KEEPING_FORMS, "The clean-up between rounds; empty for none.")

    def begins_by_lifting(self) -> bool:
        return self.lift_graphs

    def flatten(self, module: Operation) -> bool:
        """Returns whether a call was inlined."""
        self.warn_of_unmatched_globs(module)
        rounds, graphs = flatten(
            module, self.context, self.inline_options(), self.current_run.log, evaluates=self.evaluates
        )
        for inliner in rounds:
            self.account_for(inliner)
        if self.lift_graphs:
            note_v1_graphs(graphs, self.current_run.findings)
        return any(inliner.inlined for inliner in rounds)
