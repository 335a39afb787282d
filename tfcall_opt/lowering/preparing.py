"""What every lowering needs before its rules: a flat, frozen and simplified model with shapes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from tfcall_opt.dialects.tf.control_flow import CONTROL_FLOW
from tfcall_opt.dialects.tf.executor.ops import GRAPH
from tfcall_opt.dialects.tf.signatures import DEFAULT_SIGNATURE, signatures_of
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.ir.types import Shape
from tfcall_opt.lowering.carrying import ENDS, REFUSE, carry_variables
from tfcall_opt.pipeline.findings import Findings, VariableOutcome
from tfcall_opt.transforms import flattening
from tfcall_opt.transforms.assertions import strip_assertions
from tfcall_opt.transforms.boundaries import open_boundaries
from tfcall_opt.transforms.freeze.freezing import freeze
from tfcall_opt.transforms.lifting import fetches_nothing
from tfcall_opt.transforms.seed_counters import has_seed_counters, stop_idle_seed_counters
from tfcall_opt.transforms.simplify.simplifier import simplify
from tfcall_opt.transforms.state.array_lists import arrays_to_lists
from tfcall_opt.transforms.v1_graphs.functionalizing import functionalize


def prepare(
    module: Operation,
    context: Context,
    findings: Findings,
    target: str,
    *,
    input_shapes: Mapping[str, Shape] | None = None,
    through_boundaries: bool = False,
    state: str = REFUSE,
    keeps_variables: bool = False,
    for_compiler: bool = False,
    flatten: Callable[[Operation], object] | None = None,
) -> dict[str, Operation]:
    """Returns the signatures by key, the default one first. Initializers stay, for their tables.

    A variable that cannot be frozen is an error, unless `state` makes it an input and an output, or
    `keeps_variables`. `through_boundaries` also inlines what is marked `_noinline` or `jit_compile`, and
    `flatten` stands in for flattening with default options.

    `for_compiler` leaves undone what a compiler does anyway. It copies no weight to fold a scale into it, and
    takes one round over a model that has no branch or loop to resolve.
    """
    _check_signatures(module, target)
    if through_boundaries:
        open_boundaries(module, context)
    flatten = flatten or partial(flattening.flatten, context=context, evaluates=True)
    if has_seed_counters(module):
        flatten(module)
        stop_idle_seed_counters(module, context)
    outcomes = freeze(module, context, flatten)
    findings.add_variables(outcomes)
    if count := strip_assertions(module, context):
        dropped = "1 assertion was" if count == 1 else f"{count} assertions were"
        findings.remarks.append(
            Diagnostic("remark", f"{dropped} dropped: {target} has none", module.location)
        )
    staying = [outcome for outcome in outcomes if outcome.reason]
    if staying and state == REFUSE and not keeps_variables:
        raise variables_refusal(staying, module, target)
    findings.remarks += functionalize(module, context)[1]
    if staying and state == ENDS:
        flatten(module)
        findings.carried = carry_variables(module, context)
    once = for_compiler and not module.find(*CONTROL_FLOW, GRAPH.name)
    simplify(module, context, input_shapes=input_shapes, exact=for_compiler, once=once, flatten=flatten)
    if arrays_to_lists(module, context):
        simplify(module, context, exact=for_compiler, flatten=flatten)
    signatures = dict(sorted(signatures_of(module).items(), key=lambda item: item[0] != DEFAULT_SIGNATURE))
    for function in signatures.values():
        if len(function.regions[0].blocks) > 1:
            raise OptError(f"a function of several blocks cannot be converted to {target}", function.location)
    return signatures


def _check_signatures(module: Operation, target: str) -> None:
    functions = signatures_of(module).values()
    if not functions:
        raise OptError(f"there is no signature or public function to convert to {target}", module.location)
    for function in filter(fetches_nothing, functions):
        raise OptError(
            f"{target} needs to know the model's outputs; name them with --outputs", function.location
        )


def variables_refusal(variables: Sequence[VariableOutcome], module: Operation, target: str) -> OptError:
    notes = [
        Diagnostic(
            "note",
            f"variable '{variable.name}': {variable.message}",
            variable.culprit_location if variable.culprit else variable.location,
        )
        for variable in variables
    ]
    count = "1 variable" if len(variables) == 1 else f"{len(variables)} variables"
    way_out = f"with the option state={ENDS}, each becomes an input and an output"
    return OptError(
        f"{count} cannot be frozen, and {target} has no variables; {way_out}", module.location, notes
    )
