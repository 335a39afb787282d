from __future__ import annotations

from tfcall_opt.dialects.tf.ops import LEGACY_CALL, LOCAL_CALLS
from tfcall_opt.dialects.upstream.func.ops import build_call
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.spelling import SymbolRefAttr
from tfcall_opt.ir.types import FunctionType
from tfcall_opt.pipeline.base import Pass, option


class TfLegalizeCalls(Pass, anchor="func.func"):
    """Turn TensorFlow's calls into func.call where their types are exactly the callee's.

    A func.call has no device, and tf._noinline does not apply to it.
    """

    works_on = tuple([call.name for call in LOCAL_CALLS])

    skip_partitioned_calls: bool = option(False, "Convert only tf.LegacyCall.")

    def run(self, function: Operation) -> None:
        kinds = (LEGACY_CALL,) if self.skip_partitioned_calls else LOCAL_CALLS
        for call in function.find(*[kind.name for kind in kinds]):
            reference, callee = call.attr("f", SymbolRefAttr), self.context.symbols.callee(call)
            signature = FunctionType(call.operand_types, call.result_types)
            if callee and callee.attrs.get("function_type") is signature and not reference.nested:
                call.replace_with(
                    build_call(Builder.before(call), reference, call.operands, call.result_types)
                )
                self.statistics["calls-converted"] += 1
