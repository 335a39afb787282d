"""Form pieces for attributes that are one word out of a few."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.ir.attributes import DialectAttr, IntegerAttr
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.syntax.forms import Attr
from tfcall_opt.syntax.parser import OpState, Parser
from tfcall_opt.syntax.printer import Printer


class Enum(Attr):
    def __init__(self, name: str, cases: dict[str, Attribute]) -> None:
        super().__init__(name)
        self.cases = cases
        self.words = {value: word for word, value in cases.items()}

    def parse(self, parser: Parser, state: OpState) -> None:
        state.attrs[self.name] = self.cases[parser.keyword(*self.cases)]

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(" " + self.words[op.attrs.by_name[self.name]])

    def fits(self, op: Operation) -> bool:
        return op.attrs.get(self.name) in self.words


def numbered(words: Sequence[str]) -> dict[str, Attribute]:
    return {word: IntegerAttr(index) for index, word in enumerate(words)}


def tagged(dialect: str, mnemonic: str, words: str) -> dict[str, Attribute]:
    """Cases that are spelled `#dialect<mnemonic WORD>` in generic form."""
    return {word: DialectAttr(dialect, f"{mnemonic} {word}") for word in words.split()}
