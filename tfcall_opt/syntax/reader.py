"""What the readers of single kinds of attribute may ask of the one that reads them all."""

from __future__ import annotations

from tfcall_opt.ir.context import Context
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.limits import MAX_ATTRIBUTE_DEPTH
from tfcall_opt.ir.source import Source
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import Type
from tfcall_opt.syntax.location_aliases import LocationAliases
from tfcall_opt.syntax.scanner import Scanner


class AttributeReader(Scanner):
    def __init__(self, source: Source, context: Context) -> None:
        super().__init__(source)
        self.context = context
        self.aliases: dict[str, Attribute] = {}
        self.location_aliases = LocationAliases()

    def aliased(self, name: str) -> Attribute | None:
        """What an alias stands for, if it is defined by now."""
        if name in self.location_aliases.definitions:
            return self.location_aliases.use(name).resolve()
        return self.aliases.get(name)

    def attribute(self) -> Attribute:
        raise NotImplementedError

    def type(self) -> Type:
        raise NotImplementedError

    def types(self) -> list[Type]:
        """One or more, with commas between."""
        raise NotImplementedError

    def bracketed_types(self) -> list[Type]:
        self.expect("(")
        types = [] if self.at(")") else self.types()
        if not self.accept(")"):
            raise self.expected("',' or ')'")
        return types

    def result_types(self) -> list[Type]:
        """What follows an arrow: one type, or any number in parentheses."""
        return self.bracketed_types() if self.at("(") else [self.type()]

    def too_deep(self) -> OptError:
        return self.error(f"types and attributes may nest at most {MAX_ATTRIBUTE_DEPTH} deep")
