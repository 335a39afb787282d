"""The scf dialect: structured branches and loops. Only `if`, `for` and `while` are known in custom form."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.known import KnownDialect
from tfcall_opt.inline.rules import INLINE_RULES, InlineRules
from tfcall_opt.ir.attributes import UNIT
from tfcall_opt.ir.core import Operation, Region, Value
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.symbols import SymbolTables
from tfcall_opt.ir.types import I1, INDEX, IntegerType, Type
from tfcall_opt.ops.table import op_facts
from tfcall_opt.syntax.forms import AttrDict, Operands, Optional, Piece, Signature, TypeOf, end_with
from tfcall_opt.syntax.parser import OpState, Parser
from tfcall_opt.syntax.printer import Printer
from tfcall_opt.syntax.scopes import ValueRef


def _describe(name: str) -> OpInfo:
    facts = op_facts(name)
    if facts and name == "scf.if":
        # Its `else` may have no block at all, so `_check_if` counts them.
        facts["traits"].remove("SingleBlock")
    return OpInfo(name, facts)


scf = KnownDialect("scf", _describe, has_unknown_forms=True)
_YIELD, _CONDITION, _EXECUTE_REGION = map(scf.op, ("yield", "condition", "execute_region"))
_BOUNDS = 3


def _parse_body(parser: Parser, state: OpState, names: Sequence[ValueRef], types: Sequence[Type]) -> Region:
    if len(names) != len(types):
        raise state.error(f"names {len(names)} values, but has types for {len(types)}")
    arguments = [(name, type, parser.location(name[1])) for name, type in zip(names, types, strict=True)]
    state.regions.append(parser.region(state.info, arguments))
    return state.regions[-1]


def _parse_assignments(parser: Parser, state: OpState) -> list[ValueRef]:
    """Read `(%inner = %operand, ...)`."""
    names = []
    for _ in parser.items("(", ")"):
        names.append(parser.new_value())
        parser.expect("=")
        state.operands.append(parser.operand())
    return names


def _assignments(printer: Printer, arguments: Sequence[Value], operands: Sequence[Value]) -> str:
    pairs = zip(arguments, operands, strict=True)
    return (
        f"({', '.join([f'{printer.values([inner])} = {printer.values([outer])}' for inner, outer in pairs])})"
    )


def _loses_nothing(op: Operation) -> bool:
    """Without results the yields are not printed, and so must have no attributes."""
    ends = [block.terminator for region in op.regions for block in region.blocks]
    return bool(op.results) or not any(end.attrs for end in ends)


class _If(Piece):
    def parse(self, parser: Parser, state: OpState) -> None:
        state.operands, state.operand_types = [parser.operand()], [I1]
        if parser.accept("->"):
            state.result_types = parser.result_types()
        end_with(_parse_body(parser, state, (), ()), _YIELD, state)
        if parser.accept_keyword("else"):
            end_with(_parse_body(parser, state, (), ()), _YIELD, state)
        else:
            state.regions.append(Region())

    def print(self, printer: Printer, op: Operation) -> None:
        results = f" -> ({printer.types(op.results)})" if op.results else ""
        for opening, region in zip(
            (f" {printer.values(op.operands)}{results} ", " else "), op.regions, strict=True
        ):
            if region.blocks:
                printer.write(opening)
                printer.region(region, entry_label=False, terminator=bool(op.results))

    def fits(self, op: Operation) -> bool:
        return _loses_nothing(op)


class _For(Piece):
    attributes = ("unsignedCmp",)

    def parse(self, parser: Parser, state: OpState) -> None:
        if parser.accept_keyword("unsigned"):
            state.attrs["unsignedCmp"] = UNIT
        names = [parser.new_value()]
        for keyword in ("=", "to", "step"):
            parser.expect(keyword)
            state.operands.append(parser.operand())
        if parser.accept_keyword("iter_args"):
            names += _parse_assignments(parser, state)
            parser.expect("->")
            state.result_types = parser.result_types()
        counter = parser.type() if parser.accept(":") else INDEX
        state.operand_types = [counter] * _BOUNDS + state.result_types
        end_with(_parse_body(parser, state, names, [counter, *state.result_types]), _YIELD, state)

    def print(self, printer: Printer, op: Operation) -> None:
        outer = printer.names.enter(op.regions[0])
        counter, *carried = op.body.arguments
        names = [printer.values([value]) for value in (counter, *op.operands[:_BOUNDS])]
        printer.write(" unsigned" * ("unsignedCmp" in op.attrs) + " {} = {} to {} step {}".format(*names))
        if carried:
            assignments = _assignments(printer, carried, op.operands[_BOUNDS:])
            printer.write(f" iter_args{assignments} -> ({printer.types(op.results)})")
        printer.write(" " if counter.type is INDEX else f"  : {printer.types([counter])} ")
        printer.blocks(op.regions[0], terminator=bool(carried))
        printer.names.leave(outer)

    def fits(self, op: Operation) -> bool:
        return _loses_nothing(op)


class _While(Piece):
    def parse(self, parser: Parser, state: OpState) -> None:
        names = _parse_assignments(parser, state) if parser.at("(") else []
        parser.expect(":")
        Signature().parse(parser, state)
        _parse_body(parser, state, names, state.operand_types)
        parser.expect("do")
        _parse_body(parser, state, (), ())

    def print(self, printer: Printer, op: Operation) -> None:
        outer = printer.names.enter(op.regions[0])
        if op.operands:
            printer.write(" " + _assignments(printer, op.body.arguments, op.operands))
        printer.write(f" : {printer.signature(op)} ")
        printer.blocks(op.regions[0])
        printer.names.leave(outer)
        printer.write(" do ")
        printer.region(op.regions[1])


class _Predicate(Piece):
    def parse(self, parser: Parser, state: OpState) -> None:
        parser.expect("(")
        state.operands, state.operand_types = [parser.operand()], [I1]
        parser.expect(")")

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(f"({printer.values(op.operands[:1])})")


scf.form("if", _If(), AttrDict())
scf.form("for", _For(), AttrDict())
scf.form("while", _While(), AttrDict("attributes"))
scf.form("yield", AttrDict(), Optional(Operands(), ":", TypeOf()))
scf.form("condition", _Predicate(), AttrDict(), Optional(Operands("args"), ":", TypeOf("args")))


def _check_region(
    op: Operation, index: int, takes: Sequence[Type], terminator: OpInfo, gives: Sequence[Type]
) -> None:
    blocks = op.regions[index].blocks
    if len(blocks) != 1 or blocks[0].terminator.info is not terminator:
        raise op.error(f"needs region #{index} to be one block that ends with '{terminator.name}'")
    if blocks[0].argument_types != tuple(takes):
        raise op.error(f"passes {list(takes)} to a region that takes {list(blocks[0].argument_types)}")
    end = blocks[0].terminator
    if end.operand_types != tuple(gives):
        raise end.error(f"gives {list(end.operand_types)}, but '{op.name}' needs {list(gives)}")


@scf.verifies("if")
def _check_if(op: Operation, symbols: SymbolTables) -> None:
    if op.operand_types != (I1,):
        raise op.error("needs a condition of type i1")
    for index in (0, 1) if op.results or op.regions[1].blocks else (0,):
        _check_region(op, index, (), _YIELD, op.result_types)


@scf.verifies("for")
def _check_for(op: Operation, symbols: SymbolTables) -> None:
    counter = op.operands[0].type
    if not isinstance(counter, IntegerType) or op.operand_types != (counter,) * _BOUNDS + op.result_types:
        raise op.error("needs bounds and a step of one integer type, and an initial value for each result")
    _check_region(op, 0, (counter, *op.result_types), _YIELD, op.result_types)


@scf.verifies("while")
def _check_while(op: Operation, symbols: SymbolTables) -> None:
    _check_region(op, 0, op.operand_types, _CONDITION, (I1, *op.result_types))
    _check_region(op, 1, op.result_types, _YIELD, op.operand_types)


class _ScfRules(InlineRules):
    def accepts_body(self, destination: Operation, body: Region) -> bool:
        return len(body.blocks) == 1 or destination.info is _EXECUTE_REGION


scf.provide(INLINE_RULES, _ScfRules())
