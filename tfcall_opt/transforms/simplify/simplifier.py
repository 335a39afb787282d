"""`--simplify` as a function: its steps, and the order in which they repeat."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from tfcall_opt.analysis.callgraph import functions_in
from tfcall_opt.analysis.guards import Guarded
from tfcall_opt.dialects.tf.shapes.inference import infer_shapes
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.symbols import has_body
from tfcall_opt.ir.types import Shape
from tfcall_opt.transforms import flattening
from tfcall_opt.transforms.lifting import fetches_nothing
from tfcall_opt.transforms.simplify.carried import trim_carried_values
from tfcall_opt.transforms.simplify.census import fingerprint
from tfcall_opt.transforms.simplify.cleaning import remove_idle_ops
from tfcall_opt.transforms.simplify.input_shapes import argument_shapes
from tfcall_opt.transforms.simplify.shape_arithmetic import ShapeArithmetic
from tfcall_opt.transforms.v1_graphs.simplifying import simplify_v1_graphs


def simplify(
    module: Operation,
    context: Context,
    *,
    input_shapes: Mapping[str, Shape] | None = None,
    exact: bool = False,
    once: bool = False,
    flatten: Callable[[Operation], object] | None = None,
) -> int:
    """Flatten, then infer shapes, fold and clean up until nothing changes, or `once`. Counts the rounds.

    `flatten` stands in for flattening with default options.
    """
    # Here, so that listing the passes does not load numpy.
    from tfcall_opt.transforms.simplify.scales import fold_scales

    flatten = flatten or partial(flattening.flatten, context=context, evaluates=True)
    flatten(module)
    if any(map(fetches_nothing, _functions(module))):
        return 0
    arguments, state, rounds = argument_shapes(module, input_shapes or {}), fingerprint(module), 0
    while True:
        rounds += 1
        # What needs no shapes goes first, since it leaves a fraction of the ops to infer shapes for.
        resolve_constants(module, context)
        context.forget_analyses()
        infer_shapes(module, context, arguments)
        context.forget_analyses()
        for function in _functions(module):
            ShapeArithmetic(context).run(function)
        context.forget_analyses()
        with Guarded(module, context):
            trim_carried_values(module, context)
        for function in () if exact else _functions(module):
            with Guarded(function, context):
                fold_scales(function)
        context.forget_analyses()
        flatten(module)
        context.forget_analyses()
        earlier, state = state, fingerprint(module)
        if once or state == earlier:
            return rounds


def resolve_constants(module: Operation, context: Context) -> None:
    """One round of the steps that need no shapes: v1 branches, idle ops and ops on constants."""
    # Here, so that listing the passes does not load numpy.
    from tfcall_opt.transforms.folding.constants import fold_constants

    context.forget_analyses()
    for function in _functions(module):
        simplify_v1_graphs(function, context)
    context.forget_analyses()
    remove_idle_ops(module, context)
    context.forget_analyses()
    for function in _functions(module):
        fold_constants(function, context)


def _functions(module: Operation) -> list[Operation]:
    return [*filter(has_body, functions_in(module))]
