"""The base of the dialects that we know: facts from the op table, and decorators to add behaviour."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from tfcall_opt.asm.forms import Piece, as_pieces
from tfcall_opt.dialects.table import op_facts
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.dialect import Dialect

if TYPE_CHECKING:
    from tfcall_opt.rewrite.rewriter import Folder, Pattern


class KnownDialect(Dialect):
    def __init__(
        self,
        name: str,
        *,
        rewrites: tuple[str, ...] = (),
        allows_unknown_ops: bool = False,
        has_unknown_forms: bool = False,
    ) -> None:
        """`rewrites` names the modules of this package that hold the dialect's folders and patterns."""
        super().__init__(
            name, op_facts, allows_unknown_ops=allows_unknown_ops, has_unknown_forms=has_unknown_forms
        )
        self._rewrite_modules = rewrites

    def load_rewrites(self) -> None:
        for module in self._rewrite_modules:
            import_module(f"{__package__}.{module}")

    def form(self, names: str, *pieces: Piece | str) -> None:
        """Declare the custom syntax of one op, or of several with spaces between their names."""
        for name in names.split():
            self.forms[self.op(name)] = as_pieces(pieces)

    def name_results(self, **names: str) -> None:
        """Give the first result of each of these ops a name to print in place of a number."""
        for op_name, name in names.items():
            self.op(op_name).result_names = partial(_always, {0: name})

    def folds(self, *names: str) -> Callable[[Folder], Folder]:
        def register(folder: Folder) -> Folder:
            for name in names:
                self.op(name).folders.append(folder)
            return folder

        return register

    def canonicalizes(self, *names: str) -> Callable[[Pattern], Pattern]:
        def register(pattern: Pattern) -> Pattern:
            for name in names:
                self.op(name).patterns.append(pattern)
            return pattern

        return register


def _always(names: dict[int, str], op: Operation) -> dict[int, str]:
    return names
