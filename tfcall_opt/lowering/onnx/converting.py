"""From a model of tf ops to a module with one function of onnx ops."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from tfcall_opt.dialects.onnx.library import library
from tfcall_opt.dialects.onnx.ops import LOOP, OPSET, RECURRENT, opset_of
from tfcall_opt.dialects.onnx.runtime import DEFAULT_OPSET, FIRST_OPSET, LAST_OPSET, TEXT_OPSET
from tfcall_opt.dialects.tf.shapes.inference import KnownSizes
from tfcall_opt.dialects.upstream.func.ops import RETURN
from tfcall_opt.ir.attributes import DictAttr, IntegerAttr
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.types import Shape
from tfcall_opt.lowering.carrying import REFUSE
from tfcall_opt.lowering.layout import decide_layout
from tfcall_opt.lowering.onnx.attention import attention, heads
from tfcall_opt.lowering.onnx.complex_numbers import split_complex_numbers
from tfcall_opt.lowering.onnx.control import nest_control_flow
from tfcall_opt.lowering.onnx.following import OnnxLayout
from tfcall_opt.lowering.onnx.fusing import fusing, gathering
from tfcall_opt.lowering.onnx.interface import name_ends, put_channels_first, restate_signature
from tfcall_opt.lowering.onnx.list_types import read_through_lists, state_item_types
from tfcall_opt.lowering.onnx.loops import drop_unneeded, hoist_constants
from tfcall_opt.lowering.onnx.operators import Settings, is_string, lower
from tfcall_opt.lowering.onnx.ragged_lists import unwrap_ragged_rows
from tfcall_opt.lowering.onnx.recurrences import fuse_cells, join_directions
from tfcall_opt.lowering.onnx.rules.texts import TEXT_OPS
from tfcall_opt.lowering.onnx.stacking import stack_lists
from tfcall_opt.lowering.onnx.stored_weights import keep_products_exact, shrink_splats
from tfcall_opt.lowering.onnx.tables import Vocabulary, constant_tables
from tfcall_opt.lowering.onnx.tidying import finishing, tidy
from tfcall_opt.lowering.preparing import prepare
from tfcall_opt.lowering.signature import joined, keep_one_signature
from tfcall_opt.pipeline.findings import Findings
from tfcall_opt.rewrite.conversion import Rules, Target, convert, load_rules, refusal
from tfcall_opt.transforms.decompose.recurrent_cells import CELLS
from tfcall_opt.transforms.decompose.table import decompositions
from tfcall_opt.transforms.unused import erase_unused_ops

TARGET = "ONNX"


def rules() -> Rules:
    """With every family loaded."""
    load_rules(f"{__package__}.rules")
    return lower


def convert_to_onnx(
    module: Operation,
    context: Context,
    findings: Findings,
    vocabulary: Vocabulary,
    *,
    signatures: Sequence[str] = (),
    opset: int = 0,
    state: str = REFUSE,
    channels_first: Sequence[str] = (),
    input_shapes: Mapping[str, Shape] | None = None,
    flatten: Callable[[Operation], object] | None = None,
) -> None:
    """Does nothing to a module that is converted already. With no opset, it takes the usual one."""
    last = min(LAST_OPSET, library().defs.onnx_opset_version())
    if opset and not FIRST_OPSET <= opset <= last:
        cause = ", the last that the installed onnx knows" * (last < LAST_OPSET)
        raise OptError(f"opset must be from {FIRST_OPSET} to {last}{cause}, not {opset}")
    if opset_of(module) is not None:
        return
    keep_one_signature(module, context, signatures)
    prepared = prepare(
        module,
        context,
        findings,
        TARGET,
        input_shapes=input_shapes,
        state=state,
        through_boundaries=True,
        flatten=flatten,
    )
    function = joined([*prepared.values()])
    opset = opset or (TEXT_OPSET if any(map(_works_on_text, module.walk())) else DEFAULT_OPSET)
    settings = Settings(opset, KnownSizes(context), {}, constant_tables(function, context, vocabulary), set())
    ends = name_ends(function, context)
    _lower(function, context, settings)
    ends = put_channels_first(function, ends, channels_first, settings)
    tidy(function, context, settings, gathering, heads)
    decide_layout(function, OnnxLayout(settings))
    if function.find(*RECURRENT):
        # The reversals around a backward layer have met by now, and kept its transposes from the others.
        tidy(function, context, settings)
        join_directions(function, settings)
        decide_layout(function, OnnxLayout(settings))
    tidy(function, context, settings, finishing, fusing, attention)
    keep_products_exact(function, settings)
    shrink_splats(function, settings)
    _erase_unused(function, context)
    restate_signature(function, ends)
    for op in module.body:
        if op is not function:
            op.discard()
    module.attrs = DictAttr.of({OPSET: IntegerAttr(opset)})
    context.forget_analyses()
    for name, op in settings.narrowed.items():
        context.warn(f"{name} is computed in float32: ONNX Runtime has no kernel for float64", op.location)


def _is_legal(op: Operation) -> bool:
    return op.info.dialect == "onnx" or op.info is RETURN


def _lower(function: Operation, context: Context, settings: Settings) -> None:
    nest_control_flow(function.body, settings)
    _erase_unused(function, context)
    unwrap_ragged_rows(function)
    split_complex_numbers(function, settings)
    if function.find(LOOP.name):
        _open_loops(function, context, settings)
    read_through_lists(function)
    _erase_unused(function, context)
    state_item_types(function, settings)
    leftovers = convert(function, context, Target(TARGET, _is_legal, [rules(), decompositions()], settings))
    _erase_unused(function, context)
    if leftovers := [leftover for leftover in leftovers if leftover.op.block is not None]:
        raise refusal(leftovers, TARGET, function.location)


def _open_loops(function: Operation, context: Context, settings: Settings) -> None:
    """Their lists become tensors and their cells become layers, where they can."""
    if function.find(*CELLS):
        convert(function, context, Target(TARGET, lambda op: op.name not in CELLS, [decompositions()]))
    hoist_constants(function)
    _erase_unused(function, context)
    loops = [op for op in function.walk_inner_first() if op.info is LOOP]
    for loop in loops:
        drop_unneeded(loop, context)
        stack_lists(loop, settings)
    read_through_lists(function)
    for loop in [loop for loop in loops if loop.block]:
        fuse_cells(loop, settings)
        drop_unneeded(loop, context)


def _works_on_text(op: Operation) -> bool:
    if op.name in ("tf.Add", "tf.AddV2"):
        return is_string(op.result)
    if op.name in ("tf.Equal", "tf.NotEqual", "tf.ListDiff"):
        return all(is_string(x) and x.constant() is None for x in op.operands)
    return op.name in TEXT_OPS


def _erase_unused(function: Operation, context: Context) -> None:
    for holder in function.walk_inner_first():
        for region in holder.regions if holder.info.dialect != "tf_executor" else ():
            erase_unused_ops(region.blocks[0], context)
