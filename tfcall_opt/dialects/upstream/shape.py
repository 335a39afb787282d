"""The ops of the shape dialect that TensorFlow programs use."""

from __future__ import annotations

from tfcall_opt.dialects.known import KnownDialect
from tfcall_opt.inline.rules import INLINE_RULES, InlineRules
from tfcall_opt.ir.core import Operation, Region
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.types import I1, INDEX, DialectType, TensorType, Type
from tfcall_opt.syntax.forms import (
    Attr,
    AttrDict,
    Operand,
    Operands,
    Optional,
    Piece,
    ResultTypes,
    ShortTypes,
    TypeOf,
    end_with,
)
from tfcall_opt.syntax.parser import OpState, Parser
from tfcall_opt.syntax.printer import Printer

shape = KnownDialect("shape", has_unknown_forms=True)
_WITNESS = DialectType("shape", "witness")
_YIELD = shape.op("assuming_yield")


class _Result(Piece):
    """A result whose type is always the same, and so not written."""

    def __init__(self, type: Type) -> None:
        self.type = type

    def parse(self, parser: Parser, state: OpState) -> None:
        state.result_types.append(self.type)

    def print(self, printer: Printer, op: Operation) -> None:
        pass

    def fits(self, op: Operation) -> bool:
        return op.result.type is self.type and bool(op.operands)


class _Extents(Attr):
    def parse(self, parser: Parser, state: OpState) -> None:
        extents = parser.bracketed("[", parser.integer)
        state.attrs[self.name] = DenseAttr.of(TensorType((len(extents),), INDEX), extents)

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(f" {op.attr(self.name, DenseAttr).values()}")


class _AssumingBody(Piece):
    def parse(self, parser: Parser, state: OpState) -> None:
        state.operand_types.append(_WITNESS)
        if parser.accept("->"):
            state.result_types += parser.result_types()
        state.regions.append(parser.region(state.info))
        end_with(state.regions[0], _YIELD, state)

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(f" -> ({printer.types(op.results)}) " if op.results else " ")
        printer.region(op.regions[0], terminator=bool(op.results))

    def fits(self, op: Operation) -> bool:
        last = op.body.terminator
        is_implied = not last.operands and not last.attrs
        return op.operands[0].type is _WITNESS and last.info is _YIELD and (bool(op.results) or is_implied)


_WITNESSES = ShortTypes(lambda _: (), lambda _, count: ([_WITNESS] * count, [_WITNESS]), count=0)
_REQUIRED = ShortTypes(lambda _: (), lambda *_: ([I1], [_WITNESS]), count=0)

shape.form(
    "add any broadcast concat div get_extent max min mul num_elements rank"
    " shape_of to_extent_tensor value_as_shape",
    *(Operands(), AttrDict(), ":", TypeOf(), "->", ResultTypes()),
)
shape.form("cstr_broadcastable cstr_eq", Operands(), AttrDict(), ":", TypeOf(), _Result(_WITNESS))
shape.form("is_broadcastable shape_eq", Operands(), AttrDict(), ":", TypeOf(), _Result(I1))
shape.form("const_shape", AttrDict(), _Extents("shape"), ":", ResultTypes())
shape.form("cstr_require", Operand(), ",", Attr("msg"), AttrDict(), _REQUIRED)
shape.form("assuming", Operand(), _AssumingBody(), AttrDict())
shape.form("assuming_all", Operands(), AttrDict(), _WITNESSES)
shape.form("assuming_yield", AttrDict(), Optional(Operands(), ":", TypeOf()))


class _ShapeRules(InlineRules):
    def accepts_body(self, destination: Operation, body: Region) -> bool:
        return True


shape.provide(INLINE_RULES, _ShapeRules())
