"""Special functions. All but the error functions of float32, which GELU needs, are computed in float64."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy

from tfcall_opt.dialects.tf.kernels.base import Array, in_blocks, kernel

# Minimax fits, highest power first. erf(x) = tanh(x p(x²)) up to 4, to a relative error of 1e-7.
_ERF = 1.41851629e-7, -5.66846465e-6, 8.76372561e-5, -6.19784457e-4, -1.91831054e-4, 0.102769056, 1.12837927
# erfc(x) = exp(-x²) t p(t), where t = 1 / (x + 2), from 0 to 10, to 5e-8.
_ERFC = (
    -30.2581005,
    72.8873752,
    -62.3991563,
    17.8178547,
    -0.859471025,
    3.24457169,
    1.94462941,
    1.12951509,
    0.564172439,
)
# The Bernoulli numbers B2 to B14, for asymptotic series that start from `_LARGE`.
_BERNOULLI = 1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6
_LARGE = 12
_MAX_TERMS, _TINY, _PRECISION = 10_000, 1e-300, 1e-16


def _polynomial(coefficients: Sequence[float], x: Array) -> Any:
    total = x * coefficients[0]
    for coefficient in coefficients[1:-1]:
        total += coefficient
        total *= x
    total += coefficients[-1]
    return total


def _one_by_one(function: Callable[..., float], *operands: Array) -> Array:
    """Python raises an error where the answer is not a number."""

    def guarded(*numbers: float) -> float:
        try:
            return math.nan if any(map(math.isnan, numbers)) else function(*numbers)
        except OverflowError:
            return math.inf
        except (ValueError, ZeroDivisionError):
            return math.nan

    spread = numpy.broadcast_arrays(*operands)
    return numpy.array([*map(guarded, *[x.ravel().tolist() for x in spread])]).reshape(spread[0].shape)


def _fast_erf(x: Array) -> Any:
    x = numpy.clip(x, -4, 4)
    x *= _polynomial(_ERF, x * x)
    return numpy.tanh(x, out=x)


def _fast_erfc(x: Array) -> Any:
    # Beyond this, the result would be a denormal, which is slow to compute.
    size = numpy.minimum(abs(x), 9.19)
    t = 1 / (size + 2)
    tail = _polynomial(_ERFC, t)
    tail *= t
    tail *= numpy.exp(-size * size)
    tail *= size < 9.19
    sign = numpy.copysign(numpy.float32(1), x)
    return tail * sign + (1 - sign)


@kernel("Erf")
def _erf(x: Array) -> Array:
    return in_blocks(_fast_erf, x) if x.itemsize == 4 else _one_by_one(math.erf, x)


@kernel("Erfc")
def _erfc(x: Array) -> Array:
    return in_blocks(_fast_erfc, x) if x.itemsize == 4 else _one_by_one(math.erfc, x)


def _is_pole(x: float) -> bool:
    return x <= 0 and (x == -math.inf or x == math.floor(x))


def _log_gamma(x: float) -> float:
    return math.inf if _is_pole(x) else math.lgamma(x)


def _digamma(x: float) -> float:
    if _is_pole(x):
        return math.nan if x else -math.inf
    if x < 0:
        return _digamma(1 - x) - math.pi / math.tan(math.pi * (x - round(x)))
    steps = math.ceil(max(_LARGE - x, 0))
    far = x + steps
    series = sum(b / (2 * k) * far ** (-2 * k) for k, b in enumerate(_BERNOULLI, 1))
    return math.log(far) - 0.5 / far - series - sum(1 / (x + step) for step in range(steps))


def _zeta(s: float, q: float) -> float:
    """Hurwitz's, by the formula of Euler and Maclaurin."""
    if s <= 1 or _is_pole(q) or q < -_MAX_TERMS:
        return math.inf if s == 1 or (s > 1 and s % 2 == 0) else math.nan
    far = q + (steps := math.ceil(max(3 * _LARGE - q, 0)))
    total = sum(math.pow(q + step, -s) for step in range(steps)) + math.pow(far, 1 - s) / (s - 1)
    total += math.pow(far, -s) / 2
    factor = s * math.pow(far, -s - 1) / 2
    for k, b in enumerate(_BERNOULLI, 1):
        total += b * factor
        factor *= (s + 2 * k - 1) * (s + 2 * k) / ((2 * k + 1) * (2 * k + 2) * far * far)
    return total


def _polygamma(order: float, x: float) -> float:
    if order < 0 or order % 1:
        return math.nan
    return (1 if order % 2 else -1) * math.gamma(order + 1) * _zeta(order + 1, x) if order else _digamma(x)


def _continued_fraction(first: float, term: Callable[[int], tuple[float, float]]) -> float:
    """first + a1 / (b1 + a2 / (b2 + ...)), by Lentz's method."""
    value = upper = first or _TINY
    lower = 0.0
    for a, b in map(term, range(1, _MAX_TERMS)):
        upper, lower = (b + a / upper) or _TINY, 1 / ((b + a * lower) or _TINY)
        value *= upper * lower
        if not abs(upper * lower - 1) > 4 * _PRECISION:
            break
    return value


def _incomplete_gamma(is_upper: bool, a: float, x: float) -> float:
    if a <= 0 or x < 0:
        return math.nan if x or is_upper else 0
    if x in (0, math.inf):
        return float(is_upper == (x == 0))
    scale = math.exp(a * math.log(x) - x - math.lgamma(a))
    if x > a + 1:
        upper = scale / _continued_fraction(x + 1 - a, lambda n: (n * (a - n), x + 2 * n + 1 - a))
        return upper if is_upper else 1 - upper
    total = term = 1 / a
    for n in range(1, _MAX_TERMS):
        total += (term := term * x / (a + n))
        if term < total * _PRECISION:
            break
    return 1 - scale * total if is_upper else scale * total


def _incomplete_beta(a: float, b: float, x: float) -> float:
    if min(a, b) < 0 or a == b == 0 or not 0 <= x <= 1:
        return math.nan
    if x in (0, 1) or 0 in (a, b):
        return float(a == 0) if 0 in (a, b) else x
    is_mirrored = x > (a + 1) / (a + b + 2)
    if is_mirrored:
        a, b, x = b, a, 1 - x

    def term(n: int) -> tuple[float, float]:
        m = n // 2
        return x * (-(a + m) * (a + b + m) if n % 2 else m * (b - m)) / ((a + n - 1) * (a + n)), 1

    logarithm = a * math.log(x) + b * math.log1p(-x) + math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    part = math.exp(logarithm) / a / _continued_fraction(1, term)
    return 1 - part if is_mirrored else part


def _normal_quantile(p: float) -> float:
    from statistics import NormalDist

    return math.copysign(math.inf, p - 0.5) if p in (0, 1) else NormalDist().inv_cdf(p)


def _scaled_bessel(order: int, x: float) -> float:
    """exp(-|x|) I(x), by the power series or the asymptotic one."""
    size = abs(x)
    if size < 25:
        total = term = math.exp(-size) * (size / 2) ** order
        for k in range(1, 60):
            total += (term := term * size * size / (4 * k * (k + order)))
    else:
        total = term = 1 / math.sqrt(2 * math.pi * size)
        for k in range(1, 25):
            total += (term := term * ((2 * k - 1) ** 2 - 4 * order) / (8 * k * size))
    return math.copysign(total, x) if order else total


_FUNCTIONS: dict[str, Callable[..., float]] = {
    "BesselI0": lambda x: _scaled_bessel(0, x) * math.exp(abs(x)),
    "BesselI0e": partial(_scaled_bessel, 0),
    "BesselI1": lambda x: _scaled_bessel(1, x) * float(numpy.exp(abs(x))),
    "BesselI1e": partial(_scaled_bessel, 1),
    "Betainc": _incomplete_beta,
    "Digamma": _digamma,
    "Erfinv": lambda x: _normal_quantile((x + 1) / 2) / math.sqrt(2),
    "Igamma": partial(_incomplete_gamma, False),
    "Igammac": partial(_incomplete_gamma, True),
    "Lgamma": _log_gamma,
    "Ndtri": _normal_quantile,
    "Polygamma": _polygamma,
    "Zeta": _zeta,
}
for _name, _function in _FUNCTIONS.items():
    kernel(_name)(partial(_one_by_one, _function))
