"""Binary floating-point formats, and the decimal text that MLIR writes for their values.

A value is always held as its bit pattern, so NaN payloads and signed zeros survive.
"""

from __future__ import annotations

import math
import struct
from typing import Literal

# Which bit patterns are not finite numbers.
Specials = Literal["ieee", "all ones", "negative zero", "none"]

_DOUBLE_DIGITS = 17
_SHORT_DIGITS = 6
_MAX_ZERO_PADDING = 3
# Far outside every format; keeps 1e999999999 from being multiplied out.
_MAX_DECIMAL_EXPONENT = 6000


class FloatFormat:
    def __init__(
        self,
        exponent_bits: int,
        fraction_bits: int,
        specials: Specials = "ieee",
        bias: int | None = None,
        *,
        stores_leading_bit: bool = False,
    ) -> None:
        self.fraction_bits = fraction_bits
        self.specials = specials
        self.bias = (1 << exponent_bits - 1) - 1 if bias is None else bias
        self.stores_leading_bit = stores_leading_bit
        # A format without a fraction holds only powers of two: no sign and no zero.
        self.is_scale = fraction_bits == 0
        self.exponent_shift = fraction_bits + stores_leading_bit
        self.sign_bit = 1 << exponent_bits + self.exponent_shift
        self.width = exponent_bits + self.exponent_shift + (not self.is_scale)
        self.infinity = self.sign_bit - (1 << self.exponent_shift)
        self.quiet_nan = self.infinity | 1 << fraction_bits >> 1

    def is_finite(self, bits: int) -> bool:
        magnitude = bits & ~self.sign_bit
        if self.specials == "ieee":
            return magnitude < self.infinity
        if self.specials == "all ones":
            return magnitude != self.sign_bit - 1
        return self.specials == "none" or bits != self.sign_bit

    def is_normal_power_of_two(self, bits: int) -> bool:
        return (
            self.is_finite(bits) and self.width <= 64 and self.decompose(bits)[0] == 1 << self.fraction_bits
        )

    def decompose(self, bits: int) -> tuple[int, int]:
        """The magnitude of a finite value as (significand, power of two)."""
        exponent = (bits & ~self.sign_bit) >> self.exponent_shift
        significand = bits & (1 << self.exponent_shift) - 1
        if exponent == 0 and not self.is_scale:
            exponent = 1
        elif not self.stores_leading_bit:
            significand |= 1 << self.fraction_bits
        return significand, exponent - self.bias - self.fraction_bits

    def to_float(self, bits: int) -> float:
        """The nearest Python float."""
        sign = -1.0 if bits & self.sign_bit else 1.0
        if not self.is_finite(bits):
            is_infinite = self.specials == "ieee" and not bits & (1 << self.fraction_bits) - 1
            return sign * math.inf if is_infinite else math.nan
        try:
            return sign * math.ldexp(*self.decompose(bits))
        except OverflowError:
            return sign * math.inf

    def from_float(self, value: float) -> int:
        """The bits of the nearest value, ties to even. `value` is not a NaN."""
        if self is SINGLE and abs(value) < 1e38:
            return int.from_bytes(struct.pack(">f", value))
        negative = math.copysign(1.0, value) < 0
        if math.isinf(value):
            return self._overflow(negative)
        return self._round(negative, *abs(value).as_integer_ratio())

    def parse(self, literal: str) -> int:
        """MLIR reads through a double. A literal too precise for one is read exactly, to keep its bits."""
        value = float(literal)
        if self.width <= 64:
            return self.from_float(value)
        mantissa, _, power = literal.lower().partition("e")
        whole, _, fraction = mantissa.lstrip("-").partition(".")
        digits, exponent = whole + fraction, int(power or 0) - len(fraction)
        fits_double = len(digits.strip("0")) <= _DOUBLE_DIGITS and 1e-300 < abs(value) < 1e300
        if fits_double or abs(exponent) > _MAX_DECIMAL_EXPONENT:
            return self.from_float(value)
        return self._round(literal[0] == "-", int(digits) * 10 ** max(exponent, 0), 10 ** max(-exponent, 0))

    def _round(self, negative: bool, numerator: int, denominator: int) -> int:
        exponent = numerator.bit_length() - denominator.bit_length()
        if numerator << max(-exponent, 0) < denominator << max(exponent, 0):
            exponent -= 1
        lowest = (not self.is_scale) - self.bias
        exponent = max(exponent, lowest) if numerator else lowest
        shift = self.fraction_bits - exponent
        denominator <<= max(-shift, 0)
        significand, remainder = divmod(numerator << max(shift, 0), denominator)
        if 2 * remainder + (significand & 1) > denominator:
            significand += 1
        # Adding lets a significand that rounded up carry into the exponent.
        bits = max((exponent + self.bias - 1 << self.fraction_bits) + significand, 0)
        if self.stores_leading_bit and (biased := bits >> self.fraction_bits):
            bits += biased + 1 << self.fraction_bits
        if bits >= self.sign_bit or not self.is_finite(bits):
            return self._overflow(negative)
        has_sign = not self.is_scale and (bits != 0 or self.specials != "negative zero")
        return bits | self.sign_bit * (negative and has_sign)

    def _overflow(self, negative: bool) -> int:
        sign = self.sign_bit * (negative and not self.is_scale)
        if self.specials == "ieee":
            return sign | self.infinity | self.stores_leading_bit << self.fraction_bits
        return self.sign_bit if self.specials == "negative zero" else sign | self.sign_bit - 1

    def spell(self, bits: int) -> str:
        """Six digits if they read back, else as many as the format needs, else hexadecimal."""
        if self.is_finite(bits):
            sign = "-" if bits & self.sign_bit else ""
            significand, power = self.decompose(bits)
            digits, exponent = _decimal(significand, power, _SHORT_DIGITS)
            text = f"{sign}{digits[0]}.{digits[1:]:0<6}e{exponent + len(digits) - 1:+03}"
            if self.parse(text) == bits:
                return text
            precision = 2 + (self.fraction_bits + 1) * 59 // 196
            text = sign + _long_form(*_decimal(significand, power, precision), precision)
            if "." in text and self.parse(text) == bits:
                return text
        return f"0x{bits:X}"


def _decimal(significand: int, power: int, precision: int) -> tuple[str, int]:
    """At most `precision` digits and their power of ten.

    LLVM first truncates to an estimate of the digits needed (59/196 is just under log10(2)) and then
    rounds half up, so its last digit is not always the nearest one.
    """
    if significand == 0:
        return "0", 0
    zeros = (significand & -significand).bit_length() - 1
    significand, power = significand >> zeros, power + zeros
    whole, exponent = (significand << power, 0) if power >= 0 else (significand * 5**-power, power)
    dropped = max(whole.bit_length() - (precision * 196 + 58) // 59, 0) * 59 // 196
    digits = str(whole // 10**dropped)
    exponent += dropped
    if len(digits) > precision:
        exponent += len(digits) - precision
        digits = str(int(digits[:precision]) + (digits[precision] >= "5"))
    trimmed = digits.rstrip("0")
    return trimmed, exponent + len(digits) - len(trimmed)


def _long_form(digits: str, exponent: int, precision: int) -> str:
    whole_digits = len(digits) + exponent
    padding = exponent if exponent >= 0 else 1 - whole_digits
    if padding > _MAX_ZERO_PADDING or whole_digits > precision:
        return f"{digits[0]}.{digits[1:] or 0}E{whole_digits - 1:+}"
    if exponent >= 0:
        return digits + "0" * exponent
    if whole_digits > 0:
        return f"{digits[:whole_digits]}.{digits[whole_digits:]}"
    return f"0.{'0' * -whole_digits}{digits}"


SINGLE = FloatFormat(8, 23)
FORMATS = {
    "f4E2M1FN": FloatFormat(2, 1, "none"),
    "f6E2M3FN": FloatFormat(2, 3, "none"),
    "f6E3M2FN": FloatFormat(3, 2, "none"),
    "f8E3M4": FloatFormat(3, 4),
    "f8E4M3": FloatFormat(4, 3),
    "f8E4M3FN": FloatFormat(4, 3, "all ones"),
    "f8E4M3FNUZ": FloatFormat(4, 3, "negative zero", 8),
    "f8E4M3B11FNUZ": FloatFormat(4, 3, "negative zero", 11),
    "f8E5M2": FloatFormat(5, 2),
    "f8E5M2FNUZ": FloatFormat(5, 2, "negative zero", 16),
    "f8E8M0FNU": FloatFormat(8, 0, "all ones"),
    "bf16": FloatFormat(8, 7),
    "f16": FloatFormat(5, 10),
    "tf32": FloatFormat(8, 10),
    "f32": SINGLE,
    "f64": FloatFormat(11, 52),
    "f80": FloatFormat(15, 63, stores_leading_bit=True),
    "f128": FloatFormat(15, 112),
}
