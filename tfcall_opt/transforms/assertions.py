"""Removing assertions and numeric checks, with all that only they need."""

from __future__ import annotations

from tfcall_opt.analysis.callgraph import functions_in
from tfcall_opt.dialects.tf.executor.ops import ISLAND
from tfcall_opt.dialects.tf.ops import replace_results
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.symbols import has_body
from tfcall_opt.rewrite.dead_symbols import erase_dead_symbols
from tfcall_opt.transforms.lifting import lift_graphs
from tfcall_opt.transforms.unused import erase_unused_ops
from tfcall_opt.transforms.v1_graphs.simplifying import simplify_v1_graphs

ASSERTIONS = ("tf.Assert", "tf.CheckNumerics", "tf.CheckNumericsV2")


def strip_assertions(module: Operation, context: Context) -> int:
    """Returns how many went. Graphs are lifted, since their control edges would keep what led to one."""
    if not module.find(*ASSERTIONS):
        return 0
    lift_graphs(module, context)
    checks = module.find(*ASSERTIONS)
    for check in checks:
        handed_on = check.operands[: len(check.results)]
        if check.parent and check.parent.info is ISLAND:
            # Other nodes may wait for this one.
            stand_in = "tf.Identity" if handed_on else "tf.NoOp"
            handed_on = Builder.before(check).op(stand_in, *handed_on, types=check.result_types)
        replace_results(check, handed_on)
    context.forget_analyses()
    for function in filter(has_body, functions_in(module)):
        simplify_v1_graphs(function, context)
        for op in function.walk_inner_first():
            for region in op.regions if op.info.dialect != "tf_executor" else ():
                for block in region.blocks:
                    erase_unused_ops(block, context)
    erase_dead_symbols(module, context.symbols)
    context.forget_analyses()
    return len(checks)
