"""The ml_program dialect: globals, and the ops that load and store them."""

from __future__ import annotations

import re
from collections.abc import Mapping

from tfcall_opt.dialects.known import KnownDialect
from tfcall_opt.inline.rules import INLINE_RULES, InlineRules
from tfcall_opt.ir.attributes import UNIT, StringAttr
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr, to_bytes
from tfcall_opt.ir.symbols import SymbolTables, reference_to, visibility
from tfcall_opt.ir.types import Type
from tfcall_opt.syntax.aliases import AliasedAttr
from tfcall_opt.syntax.attribute_parser import ATTRIBUTE_PARSER, AttributeParser
from tfcall_opt.syntax.forms import Attr, AttrDict, Operand, Piece, ResultTypes, TypeOf
from tfcall_opt.syntax.names import RESULT_NAMES
from tfcall_opt.syntax.parser import OpState, Parser
from tfcall_opt.syntax.printer import Printer

ml_program = KnownDialect("ml_program", has_unknown_forms=True)
ml_program.provide(INLINE_RULES, InlineRules())
_GLOBAL, _LOAD_CONST, _STORE = map(ml_program.op, ("global", "global_load_const", "global_store"))


class _Global(Piece):
    attributes = ("is_mutable", "sym_name", "sym_visibility", "type", "value")

    def parse(self, parser: Parser, state: OpState) -> None:
        state.attrs["sym_visibility"] = StringAttr(parser.keyword("public", "private", "nested"))
        if parser.accept_keyword("mutable"):
            state.attrs["is_mutable"] = UNIT
        state.attrs["sym_name"] = StringAttr(parser.symbol_name())
        if parser.accept("("):
            state.attrs["value"] = parser.attribute()
            parser.expect(")")
        parser.expect(":")
        state.attrs["type"] = parser.type()

    def print(self, printer: Printer, op: Operation) -> None:
        speller, value = printer.speller, op.attrs.get("value")
        printer.write(
            f" {visibility(op)}{' mutable' * ('is_mutable' in op.attrs)} {speller[reference_to(op)]}"
        )
        printer.write(
            ("" if value is None else f"({speller[value]})") + f" : {speller[op.attr('type', Type)]}"
        )


ml_program.form("global", _Global(), AttrDict())
ml_program.form("global_load global_load_const", Attr("global"), ":", ResultTypes(), AttrDict())
ml_program.form("global_store", Attr("global"), "=", Operand(), ":", TypeOf(), AttrDict())


def _parse_attribute(parser: AttributeParser) -> Attribute | None:
    if parser.at("extern<") or not parser.accept_keyword("extern"):
        return None
    return AliasedAttr("ml_program", "extern", parser.type() if parser.accept(":") else None)


ml_program.provide(ATTRIBUTE_PARSER, _parse_attribute)


def _named_after_global(load: Operation) -> Mapping[int, str]:
    reference = load.attr("global", SymbolRefAttr)
    name = to_bytes((reference.name, *reference.nested)[-1].replace(" ", "_"))
    hint = re.sub(rb"[^\w$.-]", lambda found: b"%X" % found[0][0], name).decode()
    # The printer numbers arguments without looking at other names.
    if not hint or re.fullmatch("arg[0-9]+", hint):
        return {}
    return {0: "_" * hint[0].isdigit() + hint}


ml_program.provide(RESULT_NAMES, _named_after_global, "global_load", "global_load_const")


@ml_program.verifies("global")
def _constant_has_a_value(op: Operation, symbols: SymbolTables) -> None:
    if "is_mutable" not in op.attrs and "value" not in op.attrs:
        raise op.error("needs a value, unless it is mutable")


@ml_program.verifies("global_load", "global_load_const", "global_store")
def _access_fits_global(op: Operation, symbols: SymbolTables) -> None:
    reference = op.attr("global", SymbolRefAttr)
    # Unlike a function, a global is also visible from the modules inside its own.
    scopes = [op, *op.ancestors()]
    target = next(filter(None, [symbols.resolve(scope, reference) for scope in scopes]), None)
    if target is None and any(symbols.may_hide(scope, reference) for scope in scopes):
        return
    if target is None or target.info is not _GLOBAL:
        raise op.error(f"names {reference}, which is not a global")
    if op.info is (_LOAD_CONST if "is_mutable" in target.attrs else _STORE):
        raise op.error(f"names {reference}, which is {'not ' * (op.info is _STORE)}mutable")
    [value], declared = op.operands or op.results, target.attr("type", Type)
    if value.type is not declared:
        raise op.error(f"has type {value.type}, but {reference} has type {declared}")
