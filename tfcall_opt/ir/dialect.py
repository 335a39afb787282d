"""A dialect: its rows of the op table, and the functions registered for its ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from tfcall_opt.ir.opinfo import OpInfo

if TYPE_CHECKING:
    from tfcall_opt.asm.attribute_parser import AttributeParser
    from tfcall_opt.asm.forms import Piece
    from tfcall_opt.ir.core import Operation
    from tfcall_opt.ir.facts import OpFacts
    from tfcall_opt.ir.spelling import Attribute
    from tfcall_opt.ir.symbols import SymbolTables
    from tfcall_opt.ir.types import Type
    from tfcall_opt.rewrite.inline_rules import InlineRules

Verifier = Callable[["Operation", "SymbolTables"], None]
V = TypeVar("V", bound=Verifier)


class Dialect:
    """Without `facts`, a foreign dialect: its ops are all unregistered."""

    def __init__(
        self,
        name: str,
        facts: Callable[[str], OpFacts | None] | None = None,
        *,
        allows_unknown_ops: bool = False,
        has_unknown_forms: bool = False,
    ) -> None:
        self.name = name
        self.is_foreign = facts is None
        self.allows_unknown_ops = allows_unknown_ops or self.is_foreign
        # Whether ops without a form here have custom syntax all the same.
        self.has_unknown_forms = has_unknown_forms
        self._facts = facts
        self._ops: dict[str, OpInfo] = {}
        self.forms: dict[OpInfo, Sequence[Piece]] = {}
        self.verifiers: dict[OpInfo, list[Verifier]] = {}
        # Checks an op that carries an attribute with this dialect's prefix, itself or on an argument.
        self.verify_attributes: Verifier | None = None
        # Makes the op that holds a folded constant.
        self.make_constant: Callable[[Attribute, Type], Operation] | None = None
        self.inline_rules: InlineRules | None = None
        # Each reads what follows `!dialect.` or `#dialect.`, or returns None to keep it as opaque text.
        self.parse_type: Callable[[AttributeParser], Type | None] | None = None
        self.parse_attribute: Callable[[AttributeParser], Attribute | None] | None = None

    def op(self, name: str) -> OpInfo:
        """The shared record of an op, by its name without the dialect's prefix."""
        info = self._ops.get(name)
        if info is None:
            full_name = f"{self.name}.{name}"
            info = self._ops.setdefault(
                name, OpInfo(full_name, self, self._facts(full_name) if self._facts else None)
            )
        return info

    def load_rewrites(self) -> None:
        """Register the folders and patterns of this dialect's ops. Most runs never need them."""

    def verifies(self, *names: str) -> Callable[[V], V]:
        """Register a function that raises `op.error(...)` for a malformed op."""

        def register(verifier: V) -> V:
            for name in names:
                self.verifiers.setdefault(self.op(name), []).append(verifier)
            return verifier

        return register
