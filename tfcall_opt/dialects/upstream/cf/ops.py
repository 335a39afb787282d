"""The cf dialect: branches between blocks."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.analysis.branches import BRANCHING, Branching
from tfcall_opt.dialects.known import KnownDialect
from tfcall_opt.inline.rules import INLINE_RULES, InlineRules
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.ir.elements import DenseArrayAttr, DenseAttr
from tfcall_opt.ir.symbols import SymbolTables
from tfcall_opt.ir.types import I1, I32, IntegerType, VectorType
from tfcall_opt.syntax.forms import Attr, AttrDict, Operand, Piece, ShortTypes
from tfcall_opt.syntax.parser import OpState, Parser
from tfcall_opt.syntax.printer import Printer

cf = KnownDialect("cf", on_demand={"rewrites": ["upstream.cf.patterns"]})
cf.provide(INLINE_RULES, InlineRules())
BRANCH, COND_BRANCH, SWITCH = cf.op("br"), cf.op("cond_br"), cf.op("switch")


def passed_operands(op: Operation, successor: int) -> range:
    if op.info is BRANCH:
        return range(len(op.operands))
    groups = [*op.groups("operand").values()]
    if op.info is COND_BRANCH or successor == 0:
        return groups[1 + successor]
    sizes = op.attr("case_operand_segments", DenseArrayAttr).values
    return groups[2][sum(sizes[: successor - 1]) : sum(sizes[:successor])]


def retarget(op: Operation, successor: int, block: Block, values: Sequence[Value]) -> None:
    passed = [[op.operands[at] for at in passed_operands(op, index)] for index in range(len(op.successors))]
    passed[successor] = [*values]
    op.successors = [block if index == successor else old for index, old in enumerate(op.successors)]
    op.set_operands([*op.operands[: op.info is not BRANCH], *[value for group in passed for value in group]])
    first, *others = map(len, passed)
    if op.info is not BRANCH:
        op.set("operandSegmentSizes", DenseArrayAttr(I32, (1, first, sum(others))))
    if op.info is SWITCH:
        op.set("case_operand_segments", DenseArrayAttr(I32, tuple(others)))


CF_BRANCHING = Branching(passed_operands, retarget)
cf.provide(BRANCHING, CF_BRANCHING, "br", "cond_br", "switch")


def _parse_target(parser: Parser, state: OpState) -> int:
    """Read `^block(%value : type)`, and return the number of values."""
    state.successors.append(parser.successor())
    if not parser.accept("("):
        return 0
    passed = parser.operands()
    if passed:
        parser.expect(":")
        state.operands += passed
        state.operand_types += parser.types()
    parser.expect(")")
    return len(passed)


def _spell_target(printer: Printer, op: Operation, index: int) -> str:
    passed = [op.operands[at] for at in passed_operands(op, index)]
    label = printer.names.blocks[op.successors[index]]
    return f"{label}({printer.values(passed)} : {printer.types(passed)})" if passed else label


class _Target(Piece):
    def parse(self, parser: Parser, state: OpState) -> None:
        _parse_target(parser, state)

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(" " + _spell_target(printer, op, 0))


class _TwoTargets(Piece):
    attributes = ("operandSegmentSizes", "branch_weights")

    def parse(self, parser: Parser, state: OpState) -> None:
        state.operand_types.append(I1)
        if parser.accept_keyword("weights"):
            parser.expect("(")
            state.attrs["branch_weights"] = DenseArrayAttr(I32, tuple(parser.bracketed("[", parser.integer)))
            parser.expect(")")
        sizes = [1]
        for _ in range(2):
            parser.expect(",")
            sizes.append(_parse_target(parser, state))
        state.attrs["operandSegmentSizes"] = DenseArrayAttr(I32, tuple(sizes))

    def print(self, printer: Printer, op: Operation) -> None:
        if weights := op.get("branch_weights", DenseArrayAttr):
            printer.write(f" weights({list(weights.values)})")
        printer.write(f", {_spell_target(printer, op, 0)}, {_spell_target(printer, op, 1)}")


class _Cases(Piece):
    attributes = ("operandSegmentSizes", "case_operand_segments", "case_values")

    def parse(self, parser: Parser, state: OpState) -> None:
        flag = parser.type()
        if not isinstance(flag, IntegerType):
            raise state.error("needs an integer flag")
        state.operand_types.append(flag)
        parser.expect(",", "[", "default", ":")
        default_size, values, sizes = _parse_target(parser, state), [], []
        while parser.accept(","):
            values.append(parser.integer())
            parser.expect(":")
            sizes.append(_parse_target(parser, state))
        parser.expect("]")
        if values:
            state.attrs["case_values"] = DenseAttr.of(VectorType((len(values),), flag), values)
        state.attrs["case_operand_segments"] = DenseArrayAttr(I32, tuple(sizes))
        state.attrs["operandSegmentSizes"] = DenseArrayAttr(I32, (1, default_size, sum(sizes)))

    def print(self, printer: Printer, op: Operation) -> None:
        labels = ["default", *case_values(op)]
        lines = [
            f"{printer.indent}  {label}: {_spell_target(printer, op, at)}" for at, label in enumerate(labels)
        ]
        printer.write(f" {printer.types(op.operands[:1])}, [\n" + ",\n".join(lines) + f"\n{printer.indent}]")


def case_values(switch: Operation) -> list[int]:
    values = switch.get("case_values", DenseAttr)
    return values.values() if values else []


cf.form("br", _Target(), AttrDict())
cf.form("cond_br", Operand("condition"), _TwoTargets(), AttrDict())
cf.form("switch", Operand("flag"), ":", _Cases(), AttrDict())
cf.form(
    "assert",
    Operand(),
    ",",
    Attr("msg"),
    AttrDict(),
    ShortTypes(lambda _: (), lambda *_: ([I1], []), count=0),
)


@cf.verifies("cond_br", "assert")
def _condition_is_boolean(op: Operation, symbols: SymbolTables) -> None:
    if op.operands[0].type is not I1:
        raise op.error("needs a condition of type i1")


@cf.verifies("switch")
def _one_value_for_each_case(op: Operation, symbols: SymbolTables) -> None:
    sizes, values = op.attr("case_operand_segments", DenseArrayAttr).values, op.get("case_values", DenseAttr)
    fits = min(sizes, default=0) >= 0 and sum(sizes) == len(op.groups("operand")["caseOperands"])
    if not fits or not len(op.successors) - 1 == len(sizes) == (values.type.size if values else 0):
        raise op.error("needs a default, and one value and one list of operands for each case")
    if not isinstance(op.operands[0].type, IntegerType) or (
        values and values.type.element is not op.operands[0].type
    ):
        raise op.error("needs an integer flag, and cases of the same type")
