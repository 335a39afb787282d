"""Custom syntax. A form is a sequence of pieces, each able to read and print itself.

A piece prints the space before it. Pieces read operands in the op's own order.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tfcall_opt.ir.attributes import IntegerAttr, StringAttr
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.elements import DenseArrayAttr
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.types import I64, FunctionType, Type
from tfcall_opt.syntax.parser import OpState, Parser
from tfcall_opt.syntax.printer import Printer


class Piece:
    # The attributes that this piece spells, and that `AttrDict` therefore leaves out.
    attributes: Sequence[str] = ()

    def parse(self, parser: Parser, state: OpState) -> None:
        raise NotImplementedError

    def print(self, printer: Printer, op: Operation) -> None:
        raise NotImplementedError

    def fits(self, op: Operation) -> bool:
        """Whether what this piece prints would read back as `op`. If not, the generic form is used."""
        return True

    def starts_here(self, parser: Parser) -> bool:
        """As the first piece of an `Optional`: whether to read it."""
        raise NotImplementedError

    def is_present(self, op: Operation) -> bool:
        """Whether this piece has something to print, so that an `Optional` around it should."""
        return any(name in op.attrs for name in self.attributes)


class Literal(Piece):
    """Keywords and punctuation, spelled with the spaces that print between them."""

    def __init__(self, text: str) -> None:
        self.tokens = text.split()
        self.text = text if text[0] in ",()" else " " + text

    def parse(self, parser: Parser, state: OpState) -> None:
        parser.expect(*self.tokens)

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(self.text)

    def starts_here(self, parser: Parser) -> bool:
        end = parser.end
        found = all(parser.accept_keyword(t) if t[0].isalpha() else parser.accept(t) for t in self.tokens)
        parser.advance(end)
        return found


class Form(Piece):
    """Pieces, one after the other. A string stands for a `Literal`."""

    def __init__(self, pieces: Sequence[Piece | str]) -> None:
        self.pieces = [Literal(piece) if isinstance(piece, str) else piece for piece in pieces]
        self.attributes = [name for piece in self.pieces for name in piece.attributes]

    def parse(self, parser: Parser, state: OpState) -> None:
        for piece in self.pieces:
            piece.parse(parser, state)

    def print(self, printer: Printer, op: Operation) -> None:
        for piece in self.pieces:
            piece.print(printer, op)

    def fits(self, op: Operation) -> bool:
        return all(piece.fits(op) for piece in self.pieces)


class Optional(Form):
    def __init__(self, *pieces: Piece | str) -> None:
        super().__init__(pieces)

    def parse(self, parser: Parser, state: OpState) -> None:
        if self.pieces[0].starts_here(parser):
            super().parse(parser, state)

    def print(self, printer: Printer, op: Operation) -> None:
        if self.is_present(op):
            super().print(printer, op)

    def fits(self, op: Operation) -> bool:
        return not self.is_present(op) or super().fits(op)

    def is_present(self, op: Operation) -> bool:
        return any(piece.is_present(op) for piece in self.pieces)


def _operand_group(op: Operation, group: str | None) -> list[Value]:
    return op.operands if group is None else [op.operands[index] for index in op.groups("operand")[group]]


class Operands(Piece):
    """The operands of one group, or all of them, with commas between."""

    def __init__(self, group: str | None = None, brackets: str = "") -> None:
        self.group = group
        self.brackets = brackets

    def parse(self, parser: Parser, state: OpState) -> None:
        state.operands += (
            parser.bracketed(self.brackets[0], parser.operand) if self.brackets else parser.operands()
        )

    def print(self, printer: Printer, op: Operation) -> None:
        names = printer.values(_operand_group(op, self.group))
        printer.write(
            f"{self.brackets[0]}{names}{self.brackets[1]}" if self.brackets else names and " " + names
        )

    def starts_here(self, parser: Parser) -> bool:
        return parser.at(self.brackets[:1] or "%")

    def is_present(self, op: Operation) -> bool:
        return bool(_operand_group(op, self.group))


class Operand(Operands):
    def parse(self, parser: Parser, state: OpState) -> None:
        state.operands.append(parser.operand())


class TypeOf(Piece):
    """The types of one group of operands, or of all of them."""

    def __init__(self, group: str | None = None) -> None:
        self.group = group

    def parse(self, parser: Parser, state: OpState) -> None:
        state.operand_types += parser.types()

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(" " + printer.types(_operand_group(op, self.group)))


class ResultTypes(Piece):
    def parse(self, parser: Parser, state: OpState) -> None:
        state.result_types += parser.types()

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(" " + printer.types(op.results))


class ShortTypes(Piece):
    """Types that imply all the op's others.

    `expand` makes the op's signature from them, given its number of operands; `shorten` picks them
    from an op. With `or_signature`, an op that they cannot describe has its whole signature instead.
    """

    def __init__(
        self,
        shorten: Callable[[Operation], Sequence[Type]],
        expand: Callable[[Sequence[Type], int], tuple[Sequence[Type], Sequence[Type]]],
        *,
        count: int = 1,
        separator: str = ",",
        or_signature: bool = False,
    ) -> None:
        self.shorten = shorten
        self.expand = expand
        self.count = count
        self.separator = Literal(separator)
        self.or_signature = or_signature

    def parse(self, parser: Parser, state: OpState) -> None:
        if self.or_signature and parser.at("("):
            Signature().parse(parser, state)
            return
        types: list[Type] = []
        for index in range(self.count):
            if index:
                self.separator.parse(parser, state)
            types.append(parser.type())
        operand_types, result_types = self.expand(types, len(state.operands))
        state.operand_types, state.result_types = [*operand_types], [*result_types]

    def _describes(self, op: Operation) -> bool:
        types = self.shorten(op)
        if self.or_signature and isinstance(types[0], FunctionType):
            return False
        operand_types, result_types = self.expand(types, len(op.operands))
        return tuple(operand_types) == op.operand_types and tuple(result_types) == op.result_types

    def fits(self, op: Operation) -> bool:
        return self.or_signature or self._describes(op)

    def print(self, printer: Printer, op: Operation) -> None:
        if self.or_signature and not self._describes(op):
            Signature().print(printer, op)
        else:
            printer.write(
                self.separator.text.join([" " + printer.speller[type] for type in self.shorten(op)])
            )


def first_result_type(op: Operation) -> Sequence[Type]:
    return [op.result.type]


def same_type(*, or_signature: bool = False) -> Piece:
    """One type for the result and all operands."""
    return ShortTypes(
        first_result_type, lambda types, count: ([*types] * count, types), or_signature=or_signature
    )


class Signature(Piece):
    def parse(self, parser: Parser, state: OpState) -> None:
        signature = parser.signature()
        state.operand_types += signature.inputs
        state.result_types += signature.results

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(" " + printer.signature(op))


class Attr(Piece):
    def __init__(self, name: str) -> None:
        self.name = name
        self.attributes = (name,)

    def parse(self, parser: Parser, state: OpState) -> None:
        # A colon after a string belongs to the form, not to the string.
        state.attrs[self.name] = StringAttr(parser.string()) if parser.at('"') else parser.attribute()

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(" " + printer.speller[op.attrs.by_name[self.name]])

    def fits(self, op: Operation) -> bool:
        return self.name in op.attrs


class Integer(Attr):
    """An `i64` attribute, without its type."""

    def parse(self, parser: Parser, state: OpState) -> None:
        state.attrs[self.name] = IntegerAttr(I64.wrap(parser.integer()))

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(f" {op.attr(self.name, IntegerAttr).value}")

    def fits(self, op: Operation) -> bool:
        value = op.get(self.name, IntegerAttr)
        return value is not None and value.type is I64


class Integers(Attr):
    """An `array<i64>` attribute, as a list."""

    def parse(self, parser: Parser, state: OpState) -> None:
        state.attrs[self.name] = DenseArrayAttr(
            I64, tuple(map(I64.wrap, parser.bracketed("[", parser.integer)))
        )

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(f" {list(op.attr(self.name, DenseArrayAttr).values)}")


class AttrDict(Piece):
    """The attributes that no other piece spells. `defaults` are left out when they have that spelling."""

    def __init__(self, keyword: str = "", /, **defaults: str) -> None:
        self.keyword = keyword
        self.defaults = defaults

    def parse(self, parser: Parser, state: OpState) -> None:
        if self.keyword and not parser.accept_keyword(self.keyword):
            return
        start = parser.pos
        for name, value in (parser.dictionary() if self.keyword else parser.optional_dictionary()).entries:
            if name in state.attrs:
                raise parser.error(f"attribute '{name}' is given twice", start)
            state.attrs[name] = value

    def print(self, printer: Printer, op: Operation) -> None:
        if op.attrs.entries:
            form = printer.forms[op.info]
            elided = [*form.attributes] if form else []
            elided += [name for name, text in self.defaults.items() if str(op.attrs.get(name)) == text]
            if text := printer.dictionary(op.attrs, elided):
                printer.write(f" {self.keyword}{text}" if self.keyword else text)


def end_with(region: Region, terminator: OpInfo, state: OpState) -> Operation:
    """The terminator of a single-block region whose syntax lets an empty one be left out."""
    if len(region.blocks) > 1:
        raise state.error("needs exactly one block")
    if not region.blocks:
        region.insert([Block()])
    block = region.blocks[0]
    if block.last is None or not block.last.info.is_terminator:
        block.append(Operation(terminator, location=state.location))
    if block.terminator.info is not terminator:
        raise state.error(f"must end with '{terminator.name}'")
    return block.terminator
