"""StableHLO's dimension numbers, read into their normal spelling."""

from __future__ import annotations

from collections.abc import Mapping

from tfcall_opt.ir.attributes import DialectAttr
from tfcall_opt.ir.spelling import Attribute, Speller
from tfcall_opt.syntax.attribute_parser import AttributeParser

Field = int | tuple[int, ...]

FIELDS = {
    "dot": """lhs_batching_dimensions rhs_batching_dimensions
        lhs_contracting_dimensions rhs_contracting_dimensions""",
    "gather": """offset_dims collapsed_slice_dims operand_batching_dims start_indices_batching_dims
        start_index_map index_vector_dim""",
    "scatter": """update_window_dims inserted_window_dims input_batching_dims scatter_indices_batching_dims
        scatter_dims_to_operand_dims index_vector_dim""",
}
_ALGORITHM_FIELDS = """lhs_precision_type rhs_precision_type accumulation_type lhs_component_count
    rhs_component_count num_primitive_operations allow_imprecise_accumulation"""


class DimensionNumbers(Attribute):
    mnemonic: str
    fields: tuple[tuple[str, Field], ...]

    @staticmethod
    def of(mnemonic: str, fields: Mapping[str, Field]) -> DimensionNumbers:
        """Fields go in their declared order, without those that are empty or zero."""
        names = FIELDS[mnemonic].split()
        return DimensionNumbers(mnemonic, tuple([(name, fields[name]) for name in names if fields.get(name)]))

    def spell(self, speller: Speller) -> str:
        fields = [
            f"{name} = {value if isinstance(value, int) else list(value)}" for name, value in self.fields
        ]
        return f"#stablehlo.{self.mnemonic}<{', '.join(fields)}>"


def parse_attribute(parser: AttributeParser) -> Attribute | None:
    mnemonic = parser.peek_keyword()
    if mnemonic == "conv":
        parser.expect("conv", "<")
        if parser.at("raw"):
            return None
        layout = convolution_layout(parser)
        parser.expect(">")
        return layout
    if parser.accept_keyword("dot_algorithm"):
        return dot_algorithm(parser)
    if mnemonic not in FIELDS:
        return None
    parser.expect(mnemonic)
    fields: dict[str, Field] = {}
    for _ in parser.items("<", ">"):
        if parser.at(">"):
            continue
        name = parser.keyword(*FIELDS[mnemonic].split())
        parser.expect("=")
        is_single = name == "index_vector_dim"
        fields[name] = parser.integer() if is_single else tuple(parser.bracketed("[", parser.integer))
    return DimensionNumbers.of(mnemonic, fields)


def dot_algorithm(parser: AttributeParser) -> DialectAttr:
    """Read `<lhs_precision_type = tf32, ...>`, whose fields may come in any order."""
    start, names, fields = parser.pos, _ALGORITHM_FIELDS.split(), {}
    for _ in parser.items("<", ">"):
        name = parser.keyword(*names)
        parser.expect("=")
        fields[name] = str(parser.attribute()).removesuffix(" : i64")
    if missing := [name for name in names if name not in fields]:
        raise parser.error(f"this algorithm needs '{missing[0]}'", start)
    stated = ", ".join([f"{name} = {fields[name]}" for name in names])
    return DialectAttr("stablehlo", f"dot_algorithm<{stated}>")


def convolution_layout(parser: AttributeParser) -> DialectAttr:
    """Read `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`."""

    def axis() -> str:
        return (
            "?"
            if parser.accept("?")
            else parser.keyword(*"bfio")
            if parser.peek_keyword()
            else str(parser.integer())
        )

    text = ""
    for separator in ("x", "->", ""):
        text += f"[{', '.join(parser.bracketed('[', axis))}]{separator}"
        parser.expect(*separator.split())
    return DialectAttr("stablehlo", f"conv<{text}>")
