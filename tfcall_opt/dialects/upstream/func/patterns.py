"""Indirect calls whose callee is known."""

from __future__ import annotations

from tfcall_opt.dialects.upstream.func.ops import build_call, func
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.spelling import SymbolRefAttr
from tfcall_opt.rewrite.folding import constant_of
from tfcall_opt.rewrite.rewriter import Rewriter


@func.canonicalizes("call_indirect")
def call_known_function(call: Operation, rewriter: Rewriter) -> bool:
    callee = constant_of(call.operands[0])
    if not isinstance(callee, SymbolRefAttr):
        return False
    rewriter.replace(call, build_call(rewriter.before(call), callee, call.operands[1:], call.result_types))
    return True
