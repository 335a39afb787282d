"""The func dialect: functions, calls and returns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from tfcall_opt.dialects.known import KnownDialect
from tfcall_opt.inline.rules import INLINE_RULES, InlineRules, Reason
from tfcall_opt.ir.attributes import NO_ATTRIBUTES, ArrayAttr, DictAttr, StringAttr, spell_entries
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr, quote_if_needed
from tfcall_opt.ir.symbols import SymbolTables, function_type, visibility
from tfcall_opt.ir.types import FunctionType, Type
from tfcall_opt.syntax.forms import (
    Attr,
    AttrDict,
    Operand,
    Operands,
    Optional,
    Piece,
    ResultTypes,
    Signature,
    TypeOf,
)
from tfcall_opt.syntax.parser import OpState, Parser, UnknownSyntaxError
from tfcall_opt.syntax.printer import Printer
from tfcall_opt.syntax.state import Argument

func = KnownDialect("func", on_demand={"rewrites": ["upstream.func.patterns"]})
FUNC, CALL, RETURN = func.op("func"), func.op("call"), func.op("return")
func.name_results(constant="f")

_SIGNATURE_ATTRIBUTES = ("sym_name", "sym_visibility", "function_type", "arg_attrs", "res_attrs")


def build_call(
    build: Builder, callee: SymbolRefAttr, arguments: Sequence[Value], results: Sequence[Type]
) -> list[Value]:
    return build.create(CALL, arguments, results, {"callee": callee}).results


def argument_attributes(function: Operation) -> Sequence[DictAttr]:
    return _dictionaries(function, "arg_attrs", len(function_type(function).inputs))


def result_attributes(function: Operation) -> Sequence[DictAttr]:
    return _dictionaries(function, "res_attrs", len(function_type(function).results))


def _dictionaries(function: Operation, name: str, count: int) -> Sequence[DictAttr]:
    stated = function.get(name, ArrayAttr)
    if stated is None:
        return [NO_ATTRIBUTES] * count
    if len(stated) != count or not {*map(type, stated.items)} <= {DictAttr}:
        raise function.error(f"needs '{name}' to hold {count} dictionaries")
    return cast("Sequence[DictAttr]", stated.items)


def signature_attributes(
    signature: FunctionType, arguments: Sequence[DictAttr], results: Sequence[DictAttr]
) -> dict[str, Attribute]:
    attrs: dict[str, Attribute] = {"function_type": signature}
    for name, dictionaries in (("arg_attrs", arguments), ("res_attrs", results)):
        if dictionaries.count(NO_ATTRIBUTES) != len(dictionaries):
            attrs[name] = ArrayAttr(tuple(dictionaries))
    return attrs


class _Function(Piece):
    def parse(self, parser: Parser, state: OpState) -> None:
        if parser.peek_keyword() in ("public", "private", "nested"):
            state.attrs["sym_visibility"] = StringAttr(parser.keyword())
        state.attrs["sym_name"] = StringAttr(parser.symbol_name())
        arguments, signature = parser.lines.signature(lambda: self._parse_signature(parser))
        state.attrs.update(signature)
        AttrDict("attributes").parse(parser, state)
        if not parser.at("{") or parser.at("{-#"):
            state.regions.append(Region())
            return
        start = parser.pos
        try:
            state.regions.append(parser.region(state.info, arguments))
        except UnknownSyntaxError as unknown:
            unknown.header = {name: state.attrs[name] for name in ("sym_name", "function_type")}
            raise
        if not state.regions[0].blocks:
            raise parser.error("a function's body may not be empty", start)

    def _parse_signature(self, parser: Parser) -> tuple[list[Argument], dict[str, Attribute]]:
        arguments, inputs, input_attrs = self._parse_arguments(parser)
        results: list[tuple[Type, DictAttr]] = []
        if parser.accept("->"):
            if parser.at("("):
                results = parser.bracketed("(", lambda: (parser.type(), parser.optional_dictionary()))
            else:
                results = [(parser.type(), NO_ATTRIBUTES)]
        signature = FunctionType(tuple(inputs), tuple([type for type, _ in results]))
        return arguments, signature_attributes(signature, input_attrs, [attrs for _, attrs in results])

    def _parse_arguments(self, parser: Parser) -> tuple[list[Argument], list[Type], list[DictAttr]]:
        arguments: list[Argument] = []
        types: list[Type] = []
        attrs: list[DictAttr] = []
        for _ in parser.items("(", ")"):
            if len(arguments) == len(types):
                parser.lines.arguments(arguments, attrs)
                types += [argument[1] for argument in arguments[len(types) :]]
            name = parser.new_value() if parser.at("%") else None
            if types and bool(arguments) != bool(name):
                raise parser.error("name all of a function's arguments, or none")
            if name:
                parser.expect(":")
            types.append(parser.type())
            attrs.append(parser.optional_dictionary())
            location = parser.trailing_location(parser.location(name[1] if name else None))
            if name:
                arguments.append((name, types[-1], location))
        return arguments, types, attrs

    def print(self, printer: Printer, op: Operation) -> None:
        signature, body, speller = function_type(op), op.regions[0], printer.speller

        def annotated(types: Sequence[Type], dictionaries: Sequence[DictAttr]) -> list[str]:
            return [
                speller[type] + printer.dictionary(attrs)
                for type, attrs in zip(types, dictionaries, strict=True)
            ]

        outer = printer.names.enter(body)
        if body.blocks:
            arguments = printer.arguments(op.body.arguments, argument_attributes(op))
        else:
            arguments = annotated(signature.inputs, argument_attributes(op))
        if "sym_visibility" in op.attrs:
            printer.write(" " + visibility(op))
        printer.write(f" @{quote_if_needed(op.attr('sym_name', StringAttr).value)}({', '.join(arguments)})")
        if any(result_attributes(op)):
            printer.write(f" -> ({', '.join(annotated(signature.results, result_attributes(op)))})")
        elif signature.results:
            printer.write(" -> " + printer.result_types(signature.results))
        entries = [entry for entry in op.attrs.entries if entry[0] not in _SIGNATURE_ATTRIBUTES]
        if entries:
            entries.sort(key=lambda entry: entry[0] in FUNC.inherent)
            printer.write(" attributes " + spell_entries(entries, speller))
        if body.blocks:
            printer.write(" ")
            printer.blocks(body)
        printer.names.leave(outer)


class _FunctionConstant(Attr):
    def parse(self, parser: Parser, state: OpState) -> None:
        """Before 2022, a bare `constant` of anything but a function meant `arith.constant`."""
        if parser.at("@"):
            super().parse(parser, state)
            parser.expect(":")
            ResultTypes().parse(parser, state)
        else:
            state.info = parser.context.op_info("arith.constant")
            parse = parser.forms[state.info]
            assert parse is not None
            parse(parser, state)

    def print(self, printer: Printer, op: Operation) -> None:
        super().print(printer, op)
        printer.write(" : " + printer.types(op.results))


class _CalleeType(Piece):
    def parse(self, parser: Parser, state: OpState) -> None:
        signature = parser.signature()
        state.operand_types += [signature, *signature.inputs]
        state.result_types += signature.results

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(" " + printer.types(op.operands[:1]))


func.form("func", _Function())
func.form("return", AttrDict(), Optional(Operands(), ":", TypeOf()))
func.form("call", Attr("callee"), Operands(brackets="()"), AttrDict(), ":", Signature())
func.form(
    "call_indirect", Operand("callee"), Operands("callee_operands", "()"), AttrDict(), ":", _CalleeType()
)
func.form("constant", AttrDict(), _FunctionConstant("value"))


def referenced_signature(op: Operation, reference: Attribute, symbols: SymbolTables) -> FunctionType | None:
    """The type of the function that `op` names. None if only text that we kept could define it."""
    if not isinstance(reference, SymbolRefAttr):
        raise op.error(f"needs a symbol, such as @f, in place of {reference}")
    function = symbols.resolve(op, reference)
    signature = function.get("function_type", FunctionType) if function else None
    is_foreign = function is not None and not function.info.registered
    if signature is None and not is_foreign and not symbols.may_hide(op, reference):
        raise op.error(f"names {reference}, which is not {'a function' if function else 'defined'}")
    return signature


def _check_types(
    op: Operation, what: str, found: Sequence[Type], declared: Sequence[Type], owner: object
) -> None:
    if found != declared:
        raise op.error(f"has {what} types {list(found)}, but {owner} has {list(declared)}")


@func.verifies("func")
def _body_matches_signature(function: Operation, symbols: SymbolTables) -> None:
    signature = function_type(function)
    dictionaries = {*argument_attributes(function), *result_attributes(function)}
    if any("." not in name for name in {name for attrs in dictionaries for name, _ in attrs.entries}):
        raise function.error("may only give its arguments and results attributes with a dialect's prefix")
    if function.regions[0].blocks:
        _check_types(
            function, "block argument", function.body.argument_types, signature.inputs, "its signature"
        )
    elif visibility(function) == "public":
        raise function.error("has no body, so it cannot be public")


@func.verifies("return")
def _returns_the_declared_types(op: Operation, symbols: SymbolTables) -> None:
    assert op.parent is not None
    declared = function_type(op.parent).results
    if op.operand_types != declared:
        note = Diagnostic("note", "the function is declared here", op.parent.location)
        message = (
            f"'func.return' op returns {list(op.operand_types)}, but the function declares {list(declared)}"
        )
        raise OptError(message, op.location, [note])


@func.verifies("call", "call_indirect")
def _call_matches_callee(call: Operation, symbols: SymbolTables) -> None:
    arguments = call.operand_types
    if call.info is CALL:
        signature: Type | None = referenced_signature(call, call.attr("callee", SymbolRefAttr), symbols)
    else:
        signature, arguments = arguments[0], arguments[1:]
    if isinstance(signature, FunctionType):
        _check_types(call, "argument", arguments, signature.inputs, "its callee")
        _check_types(call, "result", call.result_types, signature.results, "its callee")
    elif signature is not None:
        raise call.error(f"cannot call a value of type {signature}")


@func.verifies("constant")
def _constant_matches_function(op: Operation, symbols: SymbolTables) -> None:
    if signature := referenced_signature(op, op.attr("value", SymbolRefAttr), symbols):
        _check_types(op, "result", op.result_types, (signature,), "its function")


class _FuncRules(InlineRules):
    def refuse_call(self, call: Operation, callee: Operation) -> Reason | None:
        for op, place in ((call, "call"), (callee, "callee")):
            if "no_inline" in op.attrs:
                return Reason("noinline", f"the {place} is marked no_inline", op, "no_inline")
        return None

    def ignored_markers(self, call: Operation, callee: Operation) -> list[Reason]:
        if "tf._noinline" not in callee.attrs:
            return []
        return [
            Reason("marker-ignored", "tf._noinline does not apply to a func.call", callee, "tf._noinline")
        ]

    def accepts_body(self, destination: Operation, body: Region) -> bool:
        return True

    def is_return(self, terminator: Operation) -> bool:
        return terminator.info is RETURN

    def branch_before(self, terminator: Operation, join: Block, context: Context) -> None:
        Builder.before(terminator).create(context.op_info("cf.br"), terminator.operands, successors=[join])


func.provide(INLINE_RULES, _FuncRules())
