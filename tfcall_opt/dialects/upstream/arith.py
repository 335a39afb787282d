"""The arith dialect: constants, and the scalar arithmetic that TensorFlow programs use."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from tfcall_opt.dialects.enums import Enum, numbered
from tfcall_opt.dialects.known import KnownDialect
from tfcall_opt.inline.rules import INLINE_RULES, InlineRules
from tfcall_opt.ir.attributes import DialectAttr, FloatAttr, IntegerAttr, type_of
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.symbols import SymbolTables
from tfcall_opt.ir.types import I1, INDEX, ShapedType, TensorType, Type, VectorType
from tfcall_opt.syntax.forms import (
    Attr,
    AttrDict,
    Operands,
    Piece,
    ResultTypes,
    ShortTypes,
    TypeOf,
    same_type,
)
from tfcall_opt.syntax.names import RESULT_NAMES
from tfcall_opt.syntax.parser import OpState, Parser
from tfcall_opt.syntax.printer import Printer

arith = KnownDialect("arith", has_unknown_forms=True)
arith.provide(INLINE_RULES, InlineRules())


def _constant_name(op: Operation) -> Mapping[int, str]:
    value = op.get("value", IntegerAttr)
    if value is None:
        return {0: "cst"}
    if value.type is I1:
        return {0: str(value)}
    return {0: f"c{value.value}" if value.type is INDEX else f"c{value.value}_{value.type}"}


arith.provide(RESULT_NAMES, _constant_name, "constant")


class TypedValue(Attr):
    """A constant's value, which also gives the type of its result."""

    def parse(self, parser: Parser, state: OpState) -> None:
        start = parser.pos
        super().parse(parser, state)
        type = type_of(state.attrs[self.name])
        if type is None:
            raise parser.error("expected a value with a type", start)
        state.result_types.append(type)

    def fits(self, op: Operation) -> bool:
        return type_of(op.attrs.by_name[self.name]) is op.result.type


class _Flags(Attr):
    """`fastmath<fast>` or `overflow<nsw, nuw>`. The attribute is there even when no flag is set."""

    def __init__(self, name: str, keyword: str, separator: str) -> None:
        super().__init__(name)
        self.keyword = keyword
        self.separator = separator
        self.none = DialectAttr("arith", f"{keyword}<none>")

    def parse(self, parser: Parser, state: OpState) -> None:
        flags = parser.bracketed("<", parser.keyword) if parser.accept_keyword(self.keyword) else ["none"]
        state.attrs[self.name] = DialectAttr("arith", f"{self.keyword}<{self.separator.join(flags)}>")

    def print(self, printer: Printer, op: Operation) -> None:
        if (flags := op.get(self.name, DialectAttr)) and flags is not self.none:
            printer.write(" " + flags.body)

    def fits(self, op: Operation) -> bool:
        flags = str(op.attrs.by_name.get(self.name, self.none))
        return bool(re.fullmatch(rf"#arith\.{self.keyword}<[a-z]+(?:, ?[a-z]+)*>", flags))


def _comparison_types(types: Sequence[Type], count: int) -> tuple[Sequence[Type], Sequence[Type]]:
    compared = types[0]
    if isinstance(compared, VectorType):
        return [compared] * 2, [VectorType(compared.shape, I1, compared.scalable_axes)]
    return [compared] * 2, [TensorType(compared.shape, I1) if isinstance(compared, TensorType) else I1]


class _SelectTypes(Piece):
    def parse(self, parser: Parser, state: OpState) -> None:
        first = parser.type()
        condition, chosen = (first, parser.type()) if parser.accept(",") else (I1, first)
        state.operand_types, state.result_types = [condition, chosen, chosen], [chosen]

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(" " + printer.types(op.operands[op.operands[0].type is I1 : 2]))

    def fits(self, op: Operation) -> bool:
        return op.operand_types[1:] == op.result_types * 2


_FASTMATH = _Flags("fastmath", "fastmath", ",")
_OVERFLOW = _Flags("overflowFlags", "overflow", ", ")
_COMPARED = ShortTypes(lambda op: op.operand_types[:1], _comparison_types)
_INTEGER_PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge"
_FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"

arith.form("constant", AttrDict(), TypedValue("value"))
arith.form("addi subi muli shli", Operands(), _OVERFLOW, AttrDict(), ":", same_type())
arith.form(
    "andi ori xori divsi divui ceildivsi ceildivui floordivsi remsi remui"
    " shrsi shrui maxsi maxui minsi minui",
    *(Operands(), AttrDict(), ":", same_type()),
)
arith.form(
    "addf subf mulf divf remf negf maximumf minimumf maxnumf minnumf",
    *(Operands(), _FASTMATH, AttrDict(), ":", same_type()),
)
arith.form(
    "cmpi",
    Enum("predicate", numbered(_INTEGER_PREDICATES.split())),
    ",",
    Operands(),
    AttrDict(),
    ":",
    _COMPARED,
)
arith.form(
    "cmpf",
    Enum("predicate", numbered(_FLOAT_PREDICATES.split())),
    ",",
    Operands(),
    _FASTMATH,
    AttrDict(),
    ":",
    _COMPARED,
)
arith.form("select", Operands(), AttrDict(), ":", _SelectTypes())
arith.form(
    "index_cast index_castui bitcast extsi extui extf truncf sitofp uitofp fptosi fptoui",
    *(Operands(), AttrDict(), ":", TypeOf(), "to", ResultTypes()),
)
arith.form("trunci", Operands(), _OVERFLOW, AttrDict(), ":", TypeOf(), "to", ResultTypes())


@arith.verifies("constant")
def _value_has_the_result_type(op: Operation, symbols: SymbolTables) -> None:
    value = op.attrs.by_name["value"]
    if type_of(value) is not op.result.type:
        raise op.error(f"has a value of type {type_of(value)}, but a result of type {op.result.type}")
    if not isinstance(value, IntegerAttr | FloatAttr) and not isinstance(op.result.type, ShapedType):
        raise op.error("needs an integer, a float or a tensor constant")
