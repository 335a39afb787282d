"""The ops of the tensor dialect that TensorFlow programs use."""

from __future__ import annotations

from tfcall_opt.dialects.known import KnownDialect
from tfcall_opt.inline.rules import INLINE_RULES, InlineRules
from tfcall_opt.ir.types import INDEX, element_of
from tfcall_opt.syntax.forms import (
    AttrDict,
    Operand,
    Operands,
    ResultTypes,
    ShortTypes,
    TypeOf,
    first_result_type,
)

tensor = KnownDialect("tensor", has_unknown_forms=True)
tensor.provide(INLINE_RULES, InlineRules())

_EXTRACTED = ShortTypes(
    lambda op: op.operand_types[:1],
    lambda types, count: ([*types, *[INDEX] * (count - 1)], [element_of(types[0])]),
)
_INSERTED = ShortTypes(
    first_result_type, lambda types, count: ([element_of(types[0]), *types, *[INDEX] * (count - 2)], types)
)
_GATHERED = ShortTypes(first_result_type, lambda types, count: ([element_of(types[0])] * count, types))
_MEASURED = ShortTypes(
    lambda op: op.operand_types[:1], lambda types, count: ([*types, *[INDEX] * (count - 1)], [INDEX])
)
_SIZED = ShortTypes(first_result_type, lambda types, count: ([INDEX] * count, types))

tensor.form("cast bitcast", Operands(), AttrDict(), ":", TypeOf(), "to", ResultTypes())
tensor.form("dim", AttrDict(), Operands(), ":", _MEASURED)
tensor.form("empty", Operands(brackets="()"), AttrDict(), ":", _SIZED)
tensor.form("extract", Operand("tensor"), Operands("indices", "[]"), AttrDict(), ":", _EXTRACTED)
tensor.form("from_elements", Operands(), AttrDict(), ":", _GATHERED)
tensor.form(
    "insert",
    Operand("scalar"),
    "into",
    Operand("dest"),
    Operands("indices", "[]"),
    AttrDict(),
    ":",
    _INSERTED,
)
tensor.form("rank", Operands(), AttrDict(), ":", _MEASURED)

tensor.name_results(
    cast="cast", dim="dim", extract="extracted", from_elements="from_elements", insert="inserted", rank="rank"
)
