"""The builtin dialect: modules and unrealized casts."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.known import KnownDialect
from tfcall_opt.inline.rules import INLINE_RULES, InlineRules
from tfcall_opt.ir.attributes import StringAttr
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.ir.spelling import quote_if_needed
from tfcall_opt.ir.symbols import SymbolTables
from tfcall_opt.syntax.forms import AttrDict, Operands, Optional, Piece, ResultTypes, TypeOf
from tfcall_opt.syntax.parser import OpState, Parser
from tfcall_opt.syntax.printer import Printer

builtin = KnownDialect("builtin")
builtin.provide(INLINE_RULES, InlineRules())
MODULE = builtin.op("module")


class _ModuleName(Piece):
    attributes = ("sym_name",)

    def parse(self, parser: Parser, state: OpState) -> None:
        if parser.at("@"):
            state.attrs["sym_name"] = StringAttr(parser.symbol_name())

    def print(self, printer: Printer, op: Operation) -> None:
        if name := op.get("sym_name", StringAttr):
            printer.write(" @" + quote_if_needed(name.value))


class _ModuleBody(Piece):
    def parse(self, parser: Parser, state: OpState) -> None:
        region = parser.region(state.info)
        if not region.blocks:
            region.insert([Block()])
        state.regions.append(region)

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(" ")
        printer.region(op.regions[0], entry_label=False)


builtin.form("module", _ModuleName(), AttrDict("attributes"), _ModuleBody())
builtin.form(
    "unrealized_conversion_cast", Optional(Operands(), ":", TypeOf()), "to", ResultTypes(), AttrDict()
)


@builtin.verifies("module")
def _attributes_have_a_dialect(module: Operation, symbols: SymbolTables) -> None:
    for name, _ in module.attrs.entries:
        if "." not in name and name not in MODULE.inherent:
            raise module.error(f"may only have attributes with a dialect's prefix, not '{name}'")


@builtin.verifies("unrealized_conversion_cast")
def _has_a_result(cast: Operation, symbols: SymbolTables) -> None:
    if not cast.results:
        raise cast.error("needs at least one result")


@builtin.folds("unrealized_conversion_cast")
def _cast_to_the_same_types(cast: Operation) -> Sequence[Value] | None:
    if cast.operand_types == cast.result_types:
        return cast.operands
    source = cast.operands[0].op if cast.operands else None
    undoes = source and source.info is cast.info and source.results == cast.operands
    return source.operands if source and undoes and source.operand_types == cast.result_types else None
