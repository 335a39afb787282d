from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.symbols import PRIVATE, symbol_name
from tfcall_opt.pipeline.base import Pass, option


class SymbolPrivatize(Pass):
    """Make the module's symbols private, so that those which end up unused can be removed."""

    exclude: tuple[str, ...] = option((), "Names of the symbols to leave as they are.")

    def run(self, module: Operation) -> None:
        excluded = set(self.exclude)
        for op in module.body:
            name = symbol_name(op)
            if "SymbolOpInterface" in op.info.traits and name is not None and name not in excluded:
                op.set("sym_visibility", PRIVATE)
        for name in self.exclude:
            if name not in self.context.symbols.table(module).symbols:
                self.context.warn(f"exclude={name} names no symbol")
