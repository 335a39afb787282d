"""The stablehlo dialect: the custom forms of the ops that TensorFlow programs use."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tfcall_opt.dialects.enums import Enum
from tfcall_opt.dialects.hlo.stablehlo import attributes, kinds, pieces, regions
from tfcall_opt.dialects.known import KnownDialect
from tfcall_opt.inline.rules import INLINE_RULES, InlineRules
from tfcall_opt.ir.core import Operation, Region
from tfcall_opt.ir.types import ComplexType, IntegerType, TensorType, Type, element_of
from tfcall_opt.syntax.attribute_parser import ATTRIBUTE_PARSER
from tfcall_opt.syntax.forms import (
    Attr,
    AttrDict,
    Integer,
    Integers,
    Operands,
    Optional,
    Piece,
    ResultTypes,
    ShortTypes,
    Signature,
    first_result_type,
    same_type,
)
from tfcall_opt.syntax.names import RESULT_NAMES

stablehlo = KnownDialect(
    "stablehlo",
    kinds.StablehloOpInfo,
    has_unknown_forms=True,
    on_demand={"verifiers": ["hlo.stablehlo.verifiers"], "result types": ["hlo.stablehlo.result_types"]},
)
stablehlo.provide(ATTRIBUTE_PARSER, attributes.parse_attribute)

# The elementwise ops whose result has the type of their operands.
SAME_TYPE = """add and atan2 cbrt ceil cosine count_leading_zeros divide exponential exponential_minus_one
    floor log log_plus_one logistic maximum minimum multiply negate not or popcnt power remainder
    round_nearest_afz round_nearest_even rsqrt shift_left shift_right_arithmetic shift_right_logical sign sine
    sqrt subtract tan tanh xor"""


def _complex_types(types: Sequence[Type], count: int) -> tuple[Sequence[Type], Sequence[Type]]:
    result = types[0]
    if isinstance(result, TensorType) and isinstance(result.element, ComplexType):
        return [TensorType(result.shape, result.element.element)] * 2, types
    return [], types


_SAME = same_type(or_signature=True)
_SELECTED = ShortTypes(
    lambda op: op.operand_types[:2],
    lambda types, _: ([*types, types[1]], types[1:]),
    count=2,
    or_signature=True,
)
_PRECISION = Optional(", precision =", pieces.Precisions("precision_config"))


def _form(names: str, *between: Piece | str, types: Piece | None = None) -> None:
    """The usual layout: operands, some attributes, the other attributes, and the types."""
    stablehlo.form(names, Operands(), *between, AttrDict(), ":", types or Signature())


_form(SAME_TYPE, types=_SAME)
_form("abs after_all clamp convert imag real uniform_dequantize uniform_quantize", types=_SAME)
_form("bitcast_convert dynamic_pad dynamic_reshape dynamic_update_slice is_finite real_dynamic_slice reshape")
_form("broadcast", ", sizes =", Integers("broadcast_sizes"))
_form("broadcast_in_dim dynamic_broadcast_in_dim", ", dims =", Integers("broadcast_dimensions"))
_form("cholesky", Optional(", lower =", Attr("lower")), types=_SAME)
_form("complex", types=ShortTypes(first_result_type, _complex_types, or_signature=True))
_form("concatenate get_dimension_size set_dimension_size", ", dim =", Integer("dimension"))
_form("dot", _PRECISION)
_form(
    "dot_general",
    ",",
    pieces.DotDimensions(),
    _PRECISION,
    Optional(", algorithm =", pieces.Algorithm("algorithm")),
)
_form("dynamic_iota", ", dim =", Integer("iota_dimension"))
_form("dynamic_slice", ", sizes =", Integers("slice_sizes"))
_form("einsum", ", config =", Attr("einsum_config"))
_form(
    "fft",
    *(", type =", Enum("fft_type", kinds.FFT_TYPES)),
    *(", length =", Integers("fft_length")),
)
_form("get_tuple_element", pieces.TupleIndex("index"))
_form(
    "pad",
    *(", low =", Integers("edge_padding_low")),
    *(", high =", Integers("edge_padding_high")),
    *(", interior =", Integers("interior_padding")),
)
_form("reduce_precision", ", format =", pieces.FloatWidths(), types=_SAME)
_form(
    "rng",
    ", distribution =",
    Enum("rng_distribution", kinds.DISTRIBUTIONS),
)
_form("reverse", ", dims =", Integers("dimensions"), types=_SAME)
_form("select", types=_SELECTED)
_form("slice", pieces.SliceRanges())
_form("transpose", ", dims =", Integers("permutation"))
_form(
    "tuple", types=ShortTypes(first_result_type, lambda types, _: (getattr(types[0], "members", ()), types))
)

stablehlo.form(
    "compare",
    *(Enum("comparison_direction", kinds.DIRECTIONS), ",", Operands()),
    *(Optional(",", Enum("compare_type", kinds.COMPARISONS)), AttrDict(), ":", Signature()),
)
stablehlo.form(
    "composite",
    Attr("name"),
    Operands(),
    AttrDict(composite_attributes="{}", version="0 : i32"),
    ":",
    Signature(),
)
stablehlo.form("constant", pieces.Constant())
stablehlo.form(
    "convolution",
    *(Operands(brackets="()"), "dim_numbers =", pieces.ConvolutionLayout("dimension_numbers")),
    *(", window =", pieces.Window(), AttrDict(), ":", Signature()),
)
stablehlo.form(
    "custom_call",
    pieces.CallTarget("call_target_name"),
    Operands(brackets="()"),
    AttrDict(
        api_version="1 : i32", called_computations="[]", has_side_effect="false", output_operand_aliases="[]"
    ),
    *(":", Signature()),
)
stablehlo.form("create_token partition_id replica_id", AttrDict(), ":", ResultTypes())
stablehlo.form("iota", "dim =", Integer("iota_dimension"), AttrDict(), ":", ResultTypes())
stablehlo.form("optimization_barrier", AttrDict(), pieces.PassedThrough())
stablehlo.form("reduce", regions.Reduce())
stablehlo.form("return", Operands(), AttrDict(), Optional(":", pieces.ReturnedTypes()))
stablehlo.form("while", regions.While())


def _constant_name(op: Operation) -> Mapping[int, str]:
    return {0: "c" if isinstance(element_of(op.result.type), IntegerType) else "cst"}


stablehlo.provide(RESULT_NAMES, _constant_name, "constant")


class _StablehloRules(InlineRules):
    def accepts_body(self, destination: Operation, body: Region) -> bool:
        return True


stablehlo.provide(INLINE_RULES, _StablehloRules())
