"""The chlo dialect: StableHLO's broadcasting and special functions."""

from __future__ import annotations

from tfcall_opt.dialects.known import KnownDialect
from tfcall_opt.dialects.upstream.arith import TypedValue
from tfcall_opt.inline.rules import INLINE_RULES, InlineRules
from tfcall_opt.syntax.forms import AttrDict, Operands, ResultTypes, Signature, TypeOf

chlo = KnownDialect("chlo", has_unknown_forms=True)
chlo.provide(INLINE_RULES, InlineRules())

_BROADCASTING = """add and atan2 compare complex divide maximum minimum multiply next_after or polygamma power
    remainder select shift_left shift_right_arithmetic shift_right_logical subtract xor zeta"""
_ELEMENTWISE = """acos acosh asin asinh atan atanh bessel_i1e conj cosh digamma erf erf_inv erfc is_inf
    is_neg_inf is_pos_inf lgamma next_after polygamma sinh square tan zeta"""

chlo.form(
    " ".join(f"broadcast_{name}" for name in _BROADCASTING.split()), Operands(), AttrDict(), ":", Signature()
)
chlo.form(_ELEMENTWISE, Operands(), AttrDict(), ":", TypeOf(), "->", ResultTypes())
chlo.form("constant", AttrDict(), TypedValue("value"))
