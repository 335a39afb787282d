from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.rewrite.dead_symbols import erase_dead_symbols


class SymbolDCE(Pass):
    """Remove the private functions and other symbols that nothing public leads to."""

    works_on = ("private",)

    def run(self, module: Operation) -> None:
        self.statistics["num-dce'd"] += erase_dead_symbols(module, self.context.symbols)
