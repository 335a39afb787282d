"""The forms of StableHLO's ops with regions."""

from __future__ import annotations

from tfcall_opt.ir.core import Block, Operation, Region
from tfcall_opt.ir.types import TensorType, element_of
from tfcall_opt.syntax.forms import AttrDict, Integers, Piece, Signature
from tfcall_opt.syntax.parser import OpState, Parser
from tfcall_opt.syntax.printer import Printer

_DIMENSIONS = Integers("dimensions")


class Reduce(Piece):
    attributes = ("dimensions",)

    def parse(self, parser: Parser, state: OpState) -> None:
        def input_and_start() -> None:
            parser.expect("(")
            state.operands.insert(len(state.operands) // 2, parser.operand())
            parser.expect("init", ":")
            state.operands.append(parser.operand())
            parser.expect(")")

        # With `applies`, the op and all that it stands for are located after its name.
        implied = parser.location()
        parser.separated(input_and_start)
        applied = None
        if parser.accept_keyword("applies"):
            location = parser.location()
            applied = parser.generic_info(parser.keyword(), location)
        parser.expect("across", "dimensions", "=")
        _DIMENSIONS.parse(parser, state)
        AttrDict().parse(parser, state)
        parser.expect(":")
        Signature().parse(parser, state)
        if applied is None:
            parser.expect("reducer")
            pairs = []
            while parser.at("("):
                pairs.append(parser.bracketed("(", parser.argument))
            if any(len(pair) != 2 for pair in pairs):
                raise state.error("needs its reducer's arguments in pairs")
            state.regions.append(parser.region(state.info, [pair[side] for side in (0, 1) for pair in pairs]))
        elif len(state.operand_types) != 2:
            raise state.error("can only apply an op to one input")
        else:
            state.location = implied
            block, scalar = Block(), TensorType((), element_of(state.operand_types[0]))
            arguments = [block.add_argument(scalar, implied) for _ in range(2)]
            step = block.append(Operation(applied, arguments, [scalar], location=implied))
            block.append(
                Operation(parser.context.op_info("stablehlo.return"), step.results, location=implied)
            )
            state.regions.append(Region(block))

    def fits(self, op: Operation) -> bool:
        return len(op.operands) == len(op.body.arguments) > 0 == len(op.operands) % 2

    def print(self, printer: Printer, op: Operation) -> None:
        count, step = len(op.operands) // 2, _applied_op(op)
        names = [printer.values([operand]) for operand in op.operands]
        printer.write(", ".join([f"({names[at]} init: {names[count + at]})" for at in range(count)]))
        printer.write(f" applies {step.name} across dimensions =" if step else " across dimensions =")
        _DIMENSIONS.print(printer, op)
        AttrDict().print(printer, op)
        printer.write(f" : {printer.signature(op)}")
        if step is None:
            outer = printer.names.enter(op.regions[0])
            arguments = [*map(printer.argument, op.body.arguments)]
            pairs = "".join([f"({arguments[at]}, {arguments[count + at]}) " for at in range(count)])
            printer.write(f"\n{printer.indent} reducer{pairs} ")
            printer.blocks(op.regions[0])
            printer.names.leave(outer)


def _applied_op(reduce: Operation) -> Operation | None:
    """The one commutative op that the reducer consists of, if it is that simple."""
    ops, scalar = reduce.body.ops(), TensorType((), element_of(reduce.operands[0].type))
    if len(ops) != 2 or len(reduce.operands) != 2:
        return None
    step, end = ops
    is_plain = (
        step.info.dialect == reduce.info.dialect and "IsCommutative" in step.info.traits and not step.attrs
    )
    is_wired = step.operands == reduce.body.arguments and end.operands == step.results
    is_scalar = {*step.operand_types, *step.result_types} == {scalar}
    return (
        step
        if is_plain and is_wired and is_scalar and end.name == "stablehlo.return" and not end.attrs
        else None
    )


class While(Piece):
    def parse(self, parser: Parser, state: OpState) -> None:
        names = []
        for _ in parser.items("(", ")"):
            names.append(parser.new_value())
            parser.expect("=")
            state.operands.append(parser.operand())
        if names:
            parser.expect(":")
            state.operand_types = state.result_types = parser.types()
        AttrDict("attributes").parse(parser, state)
        for keyword in ("cond", "do"):
            parser.expect(keyword)
            arguments = [
                (name, type, parser.location(name[1]))
                for name, type in zip(names, state.operand_types, strict=False)
            ]
            state.regions.append(parser.region(state.info, arguments))

    def fits(self, op: Operation) -> bool:
        return {op.result_types, *[region.blocks[0].argument_types for region in op.regions]} == {
            op.operand_types
        }

    def print(self, printer: Printer, op: Operation) -> None:
        for keyword, region in zip(("cond", "do"), op.regions, strict=True):
            outer = printer.names.enter(region)
            if keyword == "cond":
                pairs = zip(op.body.arguments, op.operands, strict=True)
                printer.write(f"({', '.join([printer.values(pair).replace(',', ' =') for pair in pairs])})")
                printer.write(f" : {printer.types(op.operands)}" if op.operands else "")
                AttrDict("attributes").print(printer, op)
            printer.write(f"\n{printer.indent}cond " if keyword == "cond" else " do ")
            printer.blocks(region)
            printer.names.leave(outer)
