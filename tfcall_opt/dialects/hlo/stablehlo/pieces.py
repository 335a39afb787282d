"""Form pieces for the attributes that StableHLO spells in its own way."""

from __future__ import annotations

import re

from tfcall_opt.dialects.hlo.stablehlo.attributes import (
    DimensionNumbers,
    Field,
    convolution_layout,
    dot_algorithm,
)
from tfcall_opt.dialects.hlo.stablehlo.kinds import PRECISIONS
from tfcall_opt.dialects.upstream.arith import TypedValue
from tfcall_opt.ir.attributes import ArrayAttr, DialectAttr, IntegerAttr, StringAttr
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.elements import DenseArrayAttr, DenseAttr, spell_scalar
from tfcall_opt.ir.spelling import quote_if_needed
from tfcall_opt.ir.types import I1, I32, I64, TensorType
from tfcall_opt.syntax.forms import Attr, AttrDict, Piece, Signature, TypeOf
from tfcall_opt.syntax.parser import OpState, Parser
from tfcall_opt.syntax.printer import Printer


def _integers(parser: Parser) -> tuple[int, ...]:
    return tuple(map(I64.wrap, parser.bracketed("[", parser.integer)))


class Constant(Piece):
    """A quantized constant holds its storage type, and so needs the long form with a signature."""

    value = TypedValue("value")

    def parse(self, parser: Parser, state: OpState) -> None:
        is_long = parser.accept("(")
        if is_long:
            parser.expect(")")
        if is_long and parser.accept("<"):
            AttrDict().parse(parser, state)
            parser.expect(">")
        AttrDict().parse(parser, state)
        if is_long:
            parser.expect(":")
        (Signature() if is_long else self.value).parse(parser, state)

    def print(self, printer: Printer, op: Operation) -> None:
        if self.value.fits(op):
            printer.write(printer.dictionary(op.attrs, self.value.attributes))
            self.value.print(printer, op)
        else:
            printer.write(f"(){printer.properties_and_attributes(op)} : {printer.signature(op)}")


class Precisions(Attr):
    def parse(self, parser: Parser, state: OpState) -> None:
        words = parser.bracketed("[", lambda: parser.keyword(*PRECISIONS))
        state.attrs[self.name] = ArrayAttr(tuple([PRECISIONS[word] for word in words]))

    def print(self, printer: Printer, op: Operation) -> None:
        words = {value: word for word, value in PRECISIONS.items()}
        printer.write(f" [{', '.join([words[item] for item in op.attr(self.name, ArrayAttr)])}]")

    def fits(self, op: Operation) -> bool:
        return all(item in PRECISIONS.values() for item in op.attr(self.name, ArrayAttr))


class Algorithm(Attr):
    def parse(self, parser: Parser, state: OpState) -> None:
        state.attrs[self.name] = dot_algorithm(parser)

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(" " + op.attr(self.name, DialectAttr).body.removeprefix("dot_algorithm"))

    def fits(self, op: Operation) -> bool:
        return str(op.attrs.get(self.name)).startswith("#stablehlo.dot_algorithm<")


class DotDimensions(Piece):
    attributes = ("dot_dimension_numbers",)

    def parse(self, parser: Parser, state: OpState) -> None:
        fields: dict[str, Field] = {}
        for kind in ("batching", "contracting") if parser.at("batching_dims") else ("contracting",):
            parser.expect(*[","] * bool(fields), f"{kind}_dims", "=")
            fields[f"lhs_{kind}_dimensions"] = _integers(parser)
            parser.expect("x")
            fields[f"rhs_{kind}_dimensions"] = _integers(parser)
        state.attrs["dot_dimension_numbers"] = DimensionNumbers.of("dot", fields)

    def print(self, printer: Printer, op: Operation) -> None:
        numbers = op.attr("dot_dimension_numbers", DimensionNumbers)
        fields = {name: list(value) for name, value in numbers.fields if isinstance(value, tuple)}
        for kind, ending in (("batching", ","), ("contracting", "")):
            left, right = (fields.get(f"{side}_{kind}_dimensions", []) for side in ("lhs", "rhs"))
            if left or right or kind == "contracting":
                printer.write(f" {kind}_dims = {left} x {right}{ending}")

    def fits(self, op: Operation) -> bool:
        numbers = op.get("dot_dimension_numbers", DimensionNumbers)
        return numbers is not None and numbers.mnemonic == "dot"


class ConvolutionLayout(Attr):
    def parse(self, parser: Parser, state: OpState) -> None:
        state.attrs[self.name] = convolution_layout(parser)

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(" " + op.attr(self.name, DialectAttr).body[len("conv<") : -1])

    def fits(self, op: Operation) -> bool:
        return str(op.attrs.get(self.name)).startswith("#stablehlo.conv<[")


class Window(Piece):
    attributes = ("window_strides", "padding", "lhs_dilation", "rhs_dilation", "window_reversal")
    keywords = ("stride", "pad", "lhs_dilate", "rhs_dilate", "reverse")

    def parse(self, parser: Parser, state: OpState) -> None:
        def flag() -> int:
            return int(
                parser.keyword("true", "false") == "true" if parser.peek_keyword() else parser.integer() != 0
            )

        for _ in parser.items("{", "}"):
            if parser.at("}"):
                continue
            keyword = parser.keyword(*self.keywords)
            name = self.attributes[self.keywords.index(keyword)]
            parser.expect("=")
            if keyword == "pad":
                pairs = parser.bracketed("[", lambda: _integers(parser))
                if any(len(pair) != 2 for pair in pairs):
                    raise state.error("needs a low and a high padding for each dimension")
                state.attrs[name] = DenseAttr.of(
                    TensorType((len(pairs), 2), I64), [n for p in pairs for n in p]
                )
            elif keyword == "reverse":
                state.attrs[name] = DenseArrayAttr(I1, tuple(parser.bracketed("[", flag)))
            else:
                state.attrs[name] = DenseArrayAttr(I64, _integers(parser))

    def print(self, printer: Printer, op: Operation) -> None:
        fields = []
        for keyword, name in zip(self.keywords, self.attributes, strict=True):
            value = op.attrs.get(name)
            if isinstance(value, DenseAttr):
                edges = value.values()
                fields.append(f"{keyword} = {[edges[at : at + 2] for at in range(0, len(edges), 2)]}")
            elif isinstance(value, DenseArrayAttr):
                fields.append(
                    f"{keyword} = [{', '.join([spell_scalar(n, value.element) for n in value.values])}]"
                )
        printer.write(f" {{{', '.join(fields)}}}")

    def fits(self, op: Operation) -> bool:
        padding = op.get("padding", DenseAttr)
        return padding is None or (padding.type.element is I64 and (padding.type.shape or ())[1:] == (2,))


class SliceRanges(Piece):
    attributes = ("start_indices", "limit_indices", "strides")

    def parse(self, parser: Parser, state: OpState) -> None:
        ranges = []
        for _ in parser.items("[", "]"):
            start = parser.integer()
            parser.expect(":")
            ranges.append((start, parser.integer(), parser.integer() if parser.accept(":") else 1))
        for index, name in enumerate(self.attributes):
            state.attrs[name] = DenseArrayAttr(I64, tuple([I64.wrap(bounds[index]) for bounds in ranges]))

    def print(self, printer: Printer, op: Operation) -> None:
        ranges = zip(*[op.attr(name, DenseArrayAttr).values for name in self.attributes], strict=True)
        texts = [
            f"{start}:{limit}" + ("" if stride == 1 else f":{stride}") for start, limit, stride in ranges
        ]
        printer.write(f" [{', '.join(texts)}]")

    def fits(self, op: Operation) -> bool:
        return len({len(op.attr(name, DenseArrayAttr).values) for name in self.attributes}) == 1


class FloatWidths(Piece):
    attributes = ("exponent_bits", "mantissa_bits")

    def parse(self, parser: Parser, state: OpState) -> None:
        widths = parser.token(re.compile("e[0-9]{1,9}m[0-9]{1,9}"), "a format, such as e5m10")[1:].split("m")
        for name, width in zip(self.attributes, widths, strict=True):
            state.attrs[name] = IntegerAttr(int(width), I32)

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(" e{}m{}".format(*[op.attr(name, IntegerAttr).value for name in self.attributes]))


class CallTarget(Attr):
    def parse(self, parser: Parser, state: OpState) -> None:
        state.attrs[self.name] = StringAttr(parser.symbol_name())

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(" @" + quote_if_needed(op.attr(self.name, StringAttr).value))


class TupleIndex(Attr):
    def parse(self, parser: Parser, state: OpState) -> None:
        parser.expect("[")
        state.attrs[self.name] = IntegerAttr(I32.wrap(parser.integer()), I32)
        parser.expect("]")

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(f"[{op.attr(self.name, IntegerAttr).value}]")


class ReturnedTypes(TypeOf):
    def is_present(self, op: Operation) -> bool:
        return bool(op.operands)


class PassedThrough(Piece):
    """Operands, and one type for each operand and its result."""

    def parse(self, parser: Parser, state: OpState) -> None:
        if parser.accept("("):
            parser.expect(")")
            return
        state.operands += parser.operands()
        parser.expect(":")
        state.operand_types = state.result_types = parser.types()

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(
            f" {printer.values(op.operands)} : {printer.types(op.operands)}" if op.operands else "()"
        )

    def fits(self, op: Operation) -> bool:
        return op.operand_types == op.result_types
