"""From a model of tf ops to a module of StableHLO."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from tfcall_opt.dialects.tf.executor.ops import GRAPH
from tfcall_opt.dialects.tf.saved_model import SEMANTICS
from tfcall_opt.dialects.tf.shapes.lattice import is_variant
from tfcall_opt.dialects.tf.signatures import DEFAULT_SIGNATURE, ENTRY, keys_of, signatures_of
from tfcall_opt.dialects.tf.state.variables import ASSIGNMENTS, READERS, VARIABLE_OPS
from tfcall_opt.dialects.upstream.func.ops import RETURN
from tfcall_opt.ir.context import Context, context_of
from tfcall_opt.ir.core import Block, Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.types import Shape
from tfcall_opt.lowering.carrying import REFUSE
from tfcall_opt.lowering.preparing import prepare, variables_refusal
from tfcall_opt.lowering.signature import joined, keep_one_signature
from tfcall_opt.lowering.stablehlo import interface
from tfcall_opt.lowering.stablehlo.counting import counting
from tfcall_opt.lowering.stablehlo.measures import Measures
from tfcall_opt.lowering.stablehlo.operators import Callee, Settings, complaint_about, lower
from tfcall_opt.lowering.stablehlo.rules.bodies import V1_CONTROL_FLOW
from tfcall_opt.lowering.stablehlo.rules.lists import LIST_MAKERS
from tfcall_opt.lowering.stablehlo.rules.quantized import is_retyping
from tfcall_opt.pipeline.findings import Findings, VariableOutcome
from tfcall_opt.rewrite.conversion import Leftover, Rules, Target, convert, load_rules, refusal
from tfcall_opt.transforms.decompose.table import decompositions
from tfcall_opt.transforms.simplify.cleaning import remove_idle_ops
from tfcall_opt.transforms.unused import erase_unused_ops

TARGET = "StableHLO"


def rules() -> Rules:
    """With every family loaded."""
    load_rules(f"{__package__}.rules")
    return lower


def convert_to_stablehlo(
    module: Operation,
    context: Context,
    findings: Findings,
    *,
    partial: bool = False,
    state: str = REFUSE,
    input_shapes: Mapping[str, Shape] | None = None,
    flatten: Callable[[Operation], object] | None = None,
) -> None:
    """With `partial`, what cannot be converted stays, and so does all that it needs."""
    if is_graph := _is_graph(module):
        keep_one_signature(module, context, ())
    signatures = prepare(
        *(module, context, findings, TARGET),
        input_shapes=input_shapes,
        state=state,
        keeps_variables=True,
        for_compiler=True,
        flatten=flatten,
    )
    if is_graph and len(signatures) > 1 and not any(outcome.reason for outcome in findings.variables):
        signatures = {DEFAULT_SIGNATURE: _as_one([*signatures.values()], module, context)}
    leftovers: list[Leftover] = []
    calls: dict[Operation, str] = {}
    for function in dict.fromkeys(signatures.values()):
        if not partial:
            interface.check_ranks(function)
        interface.store_quantized_ends(function)
        settings = Settings(
            Measures(function), _convert_block, _convert_function, (function.regions[0],), {}, calls, {}
        )
        leftovers += _convert_body(function, settings)
    variables = [outcome for outcome in findings.variables if outcome.reason and state == REFUSE]
    if (leftovers or variables) and not partial:
        raise _refusal(leftovers, variables, module, next(iter(signatures.values())))
    if not partial:
        for function in signatures.values():
            interface.check_types(function)
    context.forget_analyses()
    interface.publish(module, signatures, findings.carried, context, keeps_rest=bool(leftovers or variables))
    context.forget_analyses()
    interface.restore_names(module, calls, context)
    context.forget_analyses()


def _is_graph(module: Operation) -> bool:
    """A GraphDef has one signature, though it may be read as several functions."""
    parts = signatures_of(module)
    outputs = [name for function in parts.values() for name in keys_of(function).outputs]
    are_nodes = len({*outputs}) == len(outputs) and all(ENTRY in f.attrs for f in parts.values())
    return SEMANTICS not in module.attrs and DEFAULT_SIGNATURE in parts and are_nodes


def _as_one(parts: list[Operation], module: Operation, context: Context) -> Operation:
    """What they have in common is merged again."""
    function = joined(parts)
    for other in parts[1:]:
        other.discard()
    context.forget_analyses()
    remove_idle_ops(module, context)
    return function


def _is_converted(op: Operation) -> bool:
    return op.info.dialect in ("stablehlo", "chlo") or op.info is RETURN


def _is_scaffold(op: Operation) -> bool:
    """It stands for a value that StableHLO has no type for, and goes with its last user."""
    return op.name in LIST_MAKERS or is_retyping(op)


def _convert_block(block: Block, settings: Settings) -> list[Leftover]:
    def is_legal(op: Operation) -> bool:
        is_call = op.name == "func.call" and op in settings.calls
        return is_call or _is_converted(op) or _is_scaffold(op)

    target = Target(TARGET, is_legal, [counting, rules(), decompositions()], settings, in_order=True)
    return convert(block, context_of(block), target)


def _convert_body(function: Operation, settings: Settings) -> list[Leftover]:
    graphs = [Leftover(graph, V1_CONTROL_FLOW) for graph in function.find(GRAPH.name)]
    leftovers = graphs or _convert_block(function.body, settings)
    settings.measures.mark.erase()
    for holder in function.walk_inner_first():
        for region in holder.regions if holder.info.dialect != "tf_executor" else ():
            erase_unused_ops(region.blocks[0], context_of(function.body))
    interface.restate_results(function)
    return [leftover for leftover in leftovers if leftover.op.block is not None] or [
        Leftover(op, f"its result is a {op.result.type}") for op in function.walk() if _is_scaffold(op)
    ]


def _convert_function(function: Operation, outer: Settings) -> Callee | None:
    measures = Measures(function)
    if _convert_body(function, outer._replace(measures=measures)):
        return None
    sides = function.body.arguments, function.body.terminator.operands
    arguments, results = ([*map(measures.shape, values)] for values in sides)
    is_told = all(measures.is_from_arguments(dim) for dims in results for dim in dims)
    return Callee(function, arguments, results) if is_told else None


def _refusal(
    leftovers: list[Leftover], variables: list[VariableOutcome], module: Operation, function: Operation
) -> OptError:
    """One error. A variable is listed in place of its ops."""
    if not variables:
        return refusal(_explained(leftovers), TARGET, function.location)
    error = variables_refusal(variables, module, TARGET)
    if not (others := [leftover for leftover in leftovers if not _is_about_variable(leftover.op)]):
        return error
    first, second = refusal(_explained(others), TARGET, function.location).diagnostic, error.diagnostic
    return OptError(f"{first.message}. Also, {second.message}", first.location, [*first.notes, *second.notes])


def _is_about_variable(op: Operation) -> bool:
    sources = [op, *[x.op for x in op.operands if x.op]]
    return any(source.name in VARIABLE_OPS for source in sources) or op.name in (*READERS, *ASSIGNMENTS)


def _explained(leftovers: list[Leftover]) -> list[Leftover]:
    """Without the ops that stay only because an earlier one hides their operands' ranks or lists."""
    stuck, found = {leftover.op for leftover in leftovers}, []
    for op, reason in leftovers:
        lacking = [
            complaint
            for type in (*op.result_types, *op.operand_types)
            if (complaint := complaint_about(type))
        ]
        if lacking and "variants" not in lacking[0]:
            found.append(Leftover(op, lacking[0]))
        elif not any(x.op in stuck and (x.type.shape is None or is_variant(x.type)) for x in op.operands):
            found.append(Leftover(op, reason))
    return [leftover for leftover in found if not leftover.op.info.is_constant] or leftovers
