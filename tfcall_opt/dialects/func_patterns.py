"""Indirect calls whose callee is known."""

from __future__ import annotations

from tfcall_opt.dialects.func import func, new_call
from tfcall_opt.ir.attributes import SymbolRefAttr
from tfcall_opt.ir.core import Operation
from tfcall_opt.rewrite.folding import constant_of
from tfcall_opt.rewrite.rewriter import Rewriter


@func.canonicalizes("call_indirect")
def call_known_function(call: Operation, rewriter: Rewriter) -> bool:
    callee = constant_of(call.operands[0])
    if not isinstance(callee, SymbolRefAttr):
        return False
    rewriter.replace(call, new_call(callee, call.operands[1:], call.result_types, call.location))
    return True
