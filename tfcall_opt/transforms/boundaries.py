"""Opening the calls that only TensorFlow has a reason to keep, for a lowering to another runtime."""

from __future__ import annotations

from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation


def open_boundaries(module: Operation, context: Context) -> None:
    """Let `flatten` inline through `tf._noinline` and `jit_compile=True`."""
    for op in module.walk():
        if op.info.is_function:
            op.attrs = op.attrs.without("tf._noinline", "tf._XlaMustCompile")
        elif "_XlaMustCompile" in op.attrs:
            op.attrs = op.attrs.without("_XlaMustCompile")
    context.forget_analyses()
