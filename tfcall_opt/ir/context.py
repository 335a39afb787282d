"""The state that belongs to one input from reading to printing."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import Diagnostic
from tfcall_opt.ir.dialect import Dialect
from tfcall_opt.ir.locations import UNKNOWN, Location
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.symbols import SymbolTables

if TYPE_CHECKING:
    from tfcall_opt.ir.facts import Effects


class Context:
    def __init__(
        self, load_dialect: Callable[[str], Dialect | None], former_names: Mapping[str, str]
    ) -> None:
        self._load_dialect = load_dialect
        # Spellings of older releases, to their current names.
        self.former_names = former_names
        self.dialects: dict[str, Dialect] = {}
        self._rewritable: set[str] = set()
        self.symbols = SymbolTables()
        # The worst that each function may do, where that is known already.
        self.function_effects: dict[Operation, Effects] = {}
        self.warnings: list[Diagnostic] = []
        # The file's `{-# #-}` section: group, then owner, then key, to the value as written.
        self.resources: dict[str, dict[str, dict[str, str]]] = {}
        # Where the digits of each large constant are, so that they print without being spelled again.
        self.weights: dict[Attribute, tuple[str, range]] = {}

    def dialect(self, name: str) -> Dialect:
        """Fetch a dialect on first sight; one that the loader lacks is foreign."""
        if name not in self.dialects:
            self.dialects[name] = self._load_dialect(name) or Dialect(name)
        return self.dialects[name]

    def op_info(self, name: str) -> OpInfo:
        dialect, dot, short_name = name.partition(".")
        return self.dialect(dialect).op(short_name) if dot else OpInfo(name, Dialect(name), None)

    def load_rewrites(self) -> None:
        """Have each dialect seen so far register its folders and patterns."""
        for name in self.dialects.keys() - self._rewritable:
            self.dialects[name].load_rewrites()
            self._rewritable.add(name)

    def forget_analyses(self) -> None:
        """Called before each pass on a module: any earlier one may have changed its functions."""
        self.symbols = SymbolTables()
        self.function_effects = {}

    def warn(self, message: str, location: Location = UNKNOWN) -> None:
        self.warnings.append(Diagnostic("warning", message, location))
