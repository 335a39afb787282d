"""Opening the calls that only TensorFlow has a reason to keep, for a lowering to another runtime."""

from __future__ import annotations

from tfcall_opt.analysis.callgraph import is_call
from tfcall_opt.dialects.tf.compiled import compiled_ops, draws_from_seed, is_compiled
from tfcall_opt.dialects.tf.patterns.readers import API_IMPLEMENTS, IMPLEMENTS
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.symbols import has_body


def open_boundaries(module: Operation, context: Context) -> None:
    """Let `flatten` inline through `tf._noinline`, `jit_compile=True` and what TFLite would replace.

    A boundary around seeded random numbers stays, since only XLA draws those.
    """
    ops, kept = module.walk(), set[Operation]()
    for call in filter(is_call, ops):
        callee = context.symbols.callee(call)
        is_boundary = callee is not None and has_body(callee) and is_compiled(call, callee)
        if callee and is_boundary and any(map(draws_from_seed, compiled_ops(callee, context))):
            kept |= {call, callee}
    for op in [op for op in ops if op not in kept]:
        if op.info.is_function:
            op.attrs = op.attrs.without("tf._noinline", "tf._XlaMustCompile", IMPLEMENTS, API_IMPLEMENTS)
        elif "_XlaMustCompile" in op.attrs:
            op.attrs = op.attrs.without("_XlaMustCompile")
    context.forget_analyses()
