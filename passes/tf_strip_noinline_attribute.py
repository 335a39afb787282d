from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass


class TfStripNoinlineAttribute(Pass):
    """Remove tf._noinline from every function, so that its calls can be inlined."""

    works_on = ("tf._noinline",)

    def run(self, module: Operation) -> None:
        for op in module.body:
            if op.info.is_function and "tf._noinline" in op.attrs:
                op.attrs = op.attrs.without("tf._noinline")
