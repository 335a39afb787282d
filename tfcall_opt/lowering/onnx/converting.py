"""From a model of tf ops to a module with one function of onnx ops."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib import import_module

from tfcall_opt.dialects.onnx.library import library
from tfcall_opt.dialects.onnx.ops import LOOP, OPSET, opset_of
from tfcall_opt.dialects.onnx.runtime import DEFAULT_OPSET, FIRST_OPSET, LAST_OPSET
from tfcall_opt.dialects.tf.saved_model import EXPORTED_NAMES
from tfcall_opt.dialects.tf.shapes.inference import KnownSizes
from tfcall_opt.dialects.tf.signatures import choose_signatures, signatures_of
from tfcall_opt.dialects.upstream.func.ops import RETURN
from tfcall_opt.ir.attributes import DictAttr, IntegerAttr
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.symbols import PRIVATE
from tfcall_opt.ir.types import Shape
from tfcall_opt.lowering.layout import decide_layout
from tfcall_opt.lowering.onnx.control import nest_control_flow
from tfcall_opt.lowering.onnx.following import OnnxLayout
from tfcall_opt.lowering.onnx.fusing import fusing
from tfcall_opt.lowering.onnx.interface import name_ends, put_channels_first, restate_signature
from tfcall_opt.lowering.onnx.operators import Settings, lower
from tfcall_opt.lowering.onnx.stacking import stack_lists
from tfcall_opt.lowering.onnx.tidying import finishing, tidy
from tfcall_opt.lowering.preparing import prepare
from tfcall_opt.pipeline.findings import Findings
from tfcall_opt.rewrite.conversion import Rules, Target, convert, refusal
from tfcall_opt.rewrite.dead_symbols import erase_dead_symbols
from tfcall_opt.transforms.decompose.table import decompositions
from tfcall_opt.transforms.unused import erase_unused_ops

TARGET = "ONNX"


@cache
def rules() -> Rules:
    """With every family loaded."""
    for file in sorted(os.listdir(os.path.join(os.path.dirname(__file__), "rules"))):
        if file.endswith(".py"):
            import_module(f"{__package__}.rules.{file.removesuffix('.py')}")
    return lower


def convert_to_onnx(
    module: Operation,
    context: Context,
    findings: Findings,
    *,
    signatures: Sequence[str] = (),
    opset: int = DEFAULT_OPSET,
    channels_first: Sequence[str] = (),
    input_shapes: Mapping[str, Shape] | None = None,
    flatten: Callable[[Operation], object] | None = None,
) -> None:
    """Does nothing to a module that is converted already."""
    if not FIRST_OPSET <= opset <= LAST_OPSET:
        raise OptError(f"opset must be from {FIRST_OPSET} to {LAST_OPSET}, not {opset}")
    library()
    if opset_of(module) is not None:
        return
    _keep_one_signature(module, context, signatures)
    prepared = prepare(
        module, context, findings, TARGET, input_shapes=input_shapes, through_boundaries=True, flatten=flatten
    )
    function = next(iter(prepared.values()))
    if len(function.regions[0].blocks) > 1:
        raise OptError(f"a function of several blocks cannot be converted to {TARGET}", function.location)
    settings = Settings(opset, KnownSizes(context), {}, {})
    ends = name_ends(function, context)
    _lower(function, context, settings)
    ends = put_channels_first(function, ends, channels_first, settings)
    tidy(function, context, settings)
    decide_layout(function, OnnxLayout(settings))
    tidy(function, context, settings, finishing, fusing)
    restate_signature(function, ends)
    for op in module.body:
        if op is not function:
            op.discard()
    module.attrs = DictAttr.of({OPSET: IntegerAttr(opset)})
    context.forget_analyses()
    for name, op in settings.narrowed.items():
        context.warn(f"{name} is computed in float32: ONNX Runtime has no kernel for float64", op.location)


def _keep_one_signature(module: Operation, context: Context, wanted: Sequence[str]) -> None:
    """Another might write a variable that this one only reads."""
    signatures = signatures_of(module)
    chosen = [signatures[key] for key in choose_signatures([*signatures], wanted, True, module.location)]
    for function in {*signatures.values()} - {*chosen}:
        function.attrs = function.attrs.without(EXPORTED_NAMES).updated({"sym_visibility": PRIVATE})
    erase_dead_symbols(module, context.symbols)


def _is_legal(op: Operation) -> bool:
    return op.info.dialect == "onnx" or op.info is RETURN


def _lower(function: Operation, context: Context, settings: Settings) -> None:
    nest_control_flow(function.body, settings)
    _erase_unused(function, context)
    for loop in function.find(LOOP.name)[::-1]:
        stack_lists(loop, settings)
    _erase_unused(function, context)
    leftovers = convert(function, context, Target(TARGET, _is_legal, [rules(), decompositions()], settings))
    _erase_unused(function, context)
    if leftovers := [leftover for leftover in leftovers if leftover.op.block is not None]:
        raise refusal(leftovers, TARGET, function.location)


def _erase_unused(function: Operation, context: Context) -> None:
    for holder in function.walk_inner_first():
        for region in holder.regions if holder.info.dialect != "tf_executor" else ():
            erase_unused_ops(region.blocks[0], context)
