"""The base of the dialects that we know: facts from the op table, and decorators to add behaviour."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from tfcall_opt.analysis.verify import VERIFIERS, Verifier
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.dialect import Dialect, Hook
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ops.table import describe
from tfcall_opt.rewrite.patterns import FOLDERS, PATTERNS, Folder, Pattern
from tfcall_opt.syntax.forms import Form, Piece
from tfcall_opt.syntax.names import RESULT_NAMES
from tfcall_opt.syntax.parser import FORM_PARSERS
from tfcall_opt.syntax.printer import FORM_PRINTERS

T = TypeVar("T")


class KnownDialect(Dialect):
    def __init__(
        self,
        name: str,
        describe: Callable[[str], OpInfo] = describe,
        *,
        on_demand: Mapping[str, Sequence[str]] | None = None,
        allows_unknown_ops: bool = False,
        has_unknown_forms: bool = False,
        constant_op: str = "",
    ) -> None:
        """The modules of `on_demand` are named from this package."""
        super().__init__(
            name,
            describe,
            allows_unknown_ops=allows_unknown_ops,
            has_unknown_forms=has_unknown_forms,
            constant_op=constant_op,
            on_demand={
                hook: [f"tfcall_opt.dialects.{module}" for module in modules]
                for hook, modules in (on_demand or {}).items()
            },
        )

    def form(self, names: str, *pieces: Piece | str) -> None:
        """Declare the custom syntax of one op, or of several with spaces between their names."""
        form = Form(pieces)
        self.provide(FORM_PARSERS, form.parse, *names.split())
        self.provide(FORM_PRINTERS, form, *names.split())

    def name_results(self, **names: str) -> None:
        """Give the first result of each of these ops a name to print in place of a number."""
        for op_name, name in names.items():
            self.provide(RESULT_NAMES, partial(_always, {0: name}), op_name)

    def verifies(self, *names: str) -> Callable[[Verifier], Verifier]:
        """Register a function that raises `op.error(...)` for a malformed op."""
        return partial(self._register, VERIFIERS, names)

    def folds(self, *names: str) -> Callable[[Folder], Folder]:
        return partial(self._register, FOLDERS, names)

    def canonicalizes(self, *names: str) -> Callable[[Pattern], Pattern]:
        return partial(self._register, PATTERNS, names)

    def pattern_labels(self) -> set[str]:
        self.provided(PATTERNS)
        registered = [patterns for (hook, _), patterns in self._provided.items() if hook is PATTERNS]
        return {pattern.__name__ for patterns in registered for pattern in patterns}

    def _register(self, hook: Hook[tuple[T, ...]], names: Sequence[str], function: T) -> T:
        self.append(hook, function, *names)
        return function


def _always(names: dict[int, str], op: Operation) -> dict[int, str]:
    return names
