"""The quantized types, read into their normal spelling. The dialect's ops are foreign."""

from __future__ import annotations

from tfcall_opt.ir.dialect import Dialect
from tfcall_opt.ir.types import F64, DialectType, FloatType, IntegerType, Type
from tfcall_opt.syntax.attribute_parser import TYPE_PARSER, AttributeParser
from tfcall_opt.syntax.elements_parser import NUMBER, scalar_value

quant = Dialect("quant")


def _parse_type(parser: AttributeParser) -> Type | None:
    kind = parser.peek_keyword()
    if kind not in _BODIES:
        return None
    parser.expect(kind, "<")
    body = _BODIES[kind](parser)
    parser.expect(">")
    return DialectType("quant", f"{kind}<{body}>")


def _storage(parser: AttributeParser) -> str:
    """The storage type, and its range unless that is the whole of it."""
    name = parser.keyword()
    full_range = None
    if name.lstrip("sui").isdigit() and len(name) < 6:
        width, is_signed = int(name.lstrip("sui")), name[0] != "u"
        lowest = IntegerType(width, "si").wrap(1 << width >> 1) if is_signed else 0
        full_range = lowest, lowest + (1 << width) - 1
    if not parser.accept("<"):
        return name
    low = parser.integer()
    parser.expect(":")
    high = parser.integer()
    parser.expect(">")
    return name if (low, high) == full_range else f"{name}<{low}:{high}>"


def _double(parser: AttributeParser, rounded_to: FloatType = F64) -> str:
    start = parser.pos
    bits = scalar_value(parser, parser.token(NUMBER, "a float"), F64, start)
    if rounded_to is not F64 and F64.format.is_finite(bits):
        rounded = rounded_to.format.spell(rounded_to.format.from_float(F64.format.to_float(bits)))
        # Bits in hexadecimal would read back as those of a double.
        if "." in rounded:
            return rounded
    return F64.format.spell(bits)


def _scale(parser: AttributeParser, rounded_to: FloatType = F64) -> str:
    scale, zero_point = _double(parser, rounded_to), parser.integer() if parser.accept(":") else 0
    return f"{scale}:{zero_point}" if zero_point else scale


def _block_scales(parser: AttributeParser, expressed: Type) -> str:
    """Unlike other scales, these are held in the expressed type."""
    if not parser.at("{"):
        return _scale(parser, expressed if isinstance(expressed, FloatType) else F64)
    return "{" + ", ".join(parser.bracketed("{", lambda: _block_scales(parser, expressed))) + "}"


def _block_size(parser: AttributeParser) -> str:
    axis = parser.integer()
    parser.expect(":")
    return f"{axis}:{parser.integer()}"


def _uniform(parser: AttributeParser) -> str:
    storage = _storage(parser)
    parser.expect(":")
    expressed = parser.type()
    head = f"{storage}:{expressed}"
    if not parser.accept(":"):
        parser.expect(",")
        return f"{head}, {_scale(parser)}"
    if parser.at("{"):
        blocks = ", ".join(parser.bracketed("{", lambda: _block_size(parser)))
        parser.expect(",")
        return f"{head}:{{{blocks}}}, {_block_scales(parser, expressed)}"
    axis = parser.integer()
    parser.expect(",")
    return f"{head}:{axis}, {{{','.join(parser.bracketed('{', lambda: _scale(parser)))}}}"


def _any(parser: AttributeParser) -> str:
    return _storage(parser) + (f":{parser.type()}" if parser.accept(":") else "")


def _calibrated(parser: AttributeParser) -> str:
    expressed = parser.type()
    parser.expect("<")
    low = _double(parser)
    parser.expect(":")
    high = _double(parser)
    parser.expect(">")
    return f"{expressed}<{low}:{high}>"


_BODIES = {"uniform": _uniform, "any": _any, "calibrated": _calibrated}
quant.provide(TYPE_PARSER, _parse_type)
