from __future__ import annotations

from tfcall_opt.dialects.tf.calls import kept_markers
from tfcall_opt.dialects.tf.compiled import compiled_ops, is_compiled, why_it_needs_xla
from tfcall_opt.dialects.tf.ops import LEGACY_CALL, LOCAL_CALLS, device_of
from tfcall_opt.dialects.upstream.func.ops import build_call
from tfcall_opt.inline.rules import kept_attributes
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.spelling import SymbolRefAttr
from tfcall_opt.ir.symbols import has_body
from tfcall_opt.ir.types import FunctionType
from tfcall_opt.pipeline.base import Pass, option


class TfLegalizeCalls(Pass, anchor="func.func"):
    """Turn TensorFlow's calls into func.call where their types are exactly the callee's.

    A func.call has no device or markers, so a call stays if it names a device, if its callee needs XLA, or if
    keep-jit or keep-attr in the same pipeline would keep it. tf._noinline does not apply to a func.call.
    """

    works_on = tuple([call.name for call in LOCAL_CALLS])

    skip_partitioned_calls: bool = option(False, "Convert only tf.LegacyCall.")

    def run(self, function: Operation) -> None:
        kinds = (LEGACY_CALL,) if self.skip_partitioned_calls else LOCAL_CALLS
        for call in function.find(*[kind.name for kind in kinds]):
            reference, callee = call.attr("f", SymbolRefAttr), self.context.symbols.callee(call)
            signature = FunctionType(call.operand_types, call.result_types)
            if not callee or callee.attrs.get("function_type") is not signature or reference.nested:
                continue
            if not device_of(call) and not self._is_marked(call, callee):
                call.replace_with(
                    build_call(Builder.before(call), reference, call.operands, call.result_types)
                )
                self.statistics["calls-converted"] += 1

    def _is_marked(self, call: Operation, callee: Operation) -> bool:
        if is_compiled(call, callee) and has_body(callee):
            keeps_jit = "_XlaMustCompile" in self.context.analysis(kept_attributes)
            if keeps_jit or any(map(why_it_needs_xla, compiled_ops(callee, self.context))):
                return True
        return bool(kept_markers(call, self.context))
