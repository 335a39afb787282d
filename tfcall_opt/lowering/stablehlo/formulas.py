"""Open sizes as formulas in the sizes of a function's arguments.

A formula is a polynomial whose unknowns are atoms: an argument's size, or what no polynomial can say, such
as a quotient. Formulas that are equal mostly compare equal, and those that compare equal always are.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from itertools import count
from weakref import WeakValueDictionary

from tfcall_opt.ir.core import Value

# StableHLO gives a size as an int32.
LARGEST = 2**31 - 1
_serials = count()


class Atom:
    """`kind` is a key of `_FUNCTIONS`, or "axis"."""

    def __init__(self, kind: str, parts: tuple[Dim, ...], low: int, high: int) -> None:
        self.kind, self.parts, self.low, self.high = kind, parts, low, high
        self.serial = next(_serials)
        self.axes: frozenset[Axis] = frozenset().union(*map(axes_of, parts))


class Axis(Atom):
    """The size of `value` along `axis`."""

    def __init__(self, value: Value, axis: int) -> None:
        super().__init__("axis", (), 0, LARGEST)
        self.value, self.axis, self.axes = value, axis, frozenset([self])


# A product of atoms, oldest first.
Monomial = tuple[Atom, ...]


class Formula:
    """Arithmetic gives an int wherever the atoms cancel."""

    __slots__ = ("_hash", "terms")

    def __init__(self, terms: Mapping[Monomial, int]) -> None:
        self.terms = dict(sorted(terms.items(), key=lambda term: [-atom.serial for atom in term[0]] or [1]))
        self._hash = hash(tuple(self.terms.items()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self.terms == other.terms

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return "?"

    def __add__(self, other: Dim) -> Dim:
        return _summed([*self.terms.items(), *_terms(other).items()])

    def __mul__(self, other: Dim) -> Dim:
        return _summed(
            (tuple(sorted(first + second, key=lambda atom: atom.serial)), a * b)
            for first, a in self.terms.items()
            for second, b in _terms(other).items()
        )

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Dim:
        return self * -1

    def __sub__(self, other: Dim) -> Dim:
        return self + -other

    def __rsub__(self, other: Dim) -> Dim:
        return -self + other

    def __floordiv__(self, other: Dim) -> Dim:
        return quotient(self, other)

    def __rfloordiv__(self, other: Dim) -> Dim:
        return quotient(other, self)

    def __mod__(self, other: Dim) -> Dim:
        return self - quotient(self, other) * other

    def __rmod__(self, other: Dim) -> Dim:
        return other - quotient(other, self) * self


Dim = int | Formula
Dims = tuple[Dim, ...]
_atoms: WeakValueDictionary[tuple[str, Dims], Atom] = WeakValueDictionary()


def of_atom(atom: Atom) -> Formula:
    return Formula({(atom,): 1})


def as_atom(dim: Dim) -> Atom | None:
    match [*_terms(dim).items()]:
        case [((atom,), 1)]:
            return atom
    return None


def axes_of(dim: Dim) -> frozenset[Axis]:
    return frozenset().union(*[atom.axes for monomial in _terms(dim) for atom in monomial])


def _terms(dim: Dim) -> Mapping[Monomial, int]:
    return dim.terms if isinstance(dim, Formula) else {(): int(dim)}


def _summed(terms: Iterable[tuple[Monomial, int]]) -> Dim:
    total: dict[Monomial, int] = {}
    for monomial, factor in terms:
        total[monomial] = total.get(monomial, 0) + factor
    total = {monomial: factor for monomial, factor in total.items() if factor}
    return Formula(total) if any(total) else total.get((), 0)


def _applied(kind: str, parts: Dims, low: int, high: int) -> Dim:
    return low if low == high else of_atom(_atoms.setdefault((kind, parts), Atom(kind, parts, low, high)))


def bounds(dim: Dim) -> tuple[int, int]:
    """The least and the most that it may be."""
    low = high = 0
    for monomial, factor in _terms(dim).items():
        ends = [factor]
        for atom in monomial:
            ends = [end * side for end in (min(ends), max(ends)) for side in (atom.low, atom.high)]
        low, high = low + min(ends), high + max(ends)
    return low, high


def is_at_least(first: Dim, second: Dim, depth: int = 2) -> bool:
    """Whether that is certain. A maximum is at least each of its parts, and a minimum at most."""
    difference = first - second
    return bounds(difference)[0] >= 0 or any(
        is_at_least(difference + (part - of_atom(monomial[0])) * factor, 0, depth - 1)
        for monomial, factor in _terms(difference).items()
        if depth and len(monomial) == 1 and monomial[0].kind == ("maximum" if factor > 0 else "minimum")
        for part in monomial[0].parts
    )


def _extreme(kind: str, pick: Callable[[int, int], int], first: Dim, second: Dim) -> Dim:
    low, high = map(pick, bounds(first), bounds(second))
    return _applied(kind, (second, first) if isinstance(first, int) else (first, second), low, high)


def maximum(first: Dim, second: Dim) -> Dim:
    if is_at_least(first, second):
        return first
    return second if is_at_least(second, first) else _extreme("maximum", max, first, second)


def minimum(first: Dim, second: Dim) -> Dim:
    if is_at_least(first, second):
        return second
    return first if is_at_least(second, first) else _extreme("minimum", min, first, second)


def clamped(dim: Dim, low: Dim, high: Dim) -> Dim:
    return minimum(maximum(dim, low), high)


def quotient(dividend: Dim, divisor: Dim) -> Dim:
    """Rounded down. An open divisor is taken not to be zero. Raises `ZeroDivisionError` for a known one."""
    if isinstance(divisor, Formula):
        return _open_quotient(dividend, divisor)
    if isinstance(dividend, int):
        return dividend // divisor
    if divisor < 0:
        return quotient(-dividend, -divisor)
    # What is left over has no negative factor, and so is seldom negative.
    whole = _summed((monomial, factor // divisor) for monomial, factor in dividend.terms.items())
    rest = dividend - whole * divisor
    offset = _terms(rest).get((), 0)
    inner = as_atom(rest - offset)
    if inner and inner.kind == "quotient" and isinstance(earlier := inner.parts[1], int):
        return whole + quotient(inner.parts[0] + offset * earlier, divisor * earlier)
    low, high = bounds(rest)
    return whole + _applied("quotient", (rest, divisor), low // divisor, high // divisor)


def _open_quotient(dividend: Dim, divisor: Formula) -> Dim:
    if dividend in (0, divisor):
        return int(dividend == divisor)
    if len(divisor.terms) == 1:
        [(monomial, factor)] = divisor.terms.items()
        terms, common = _terms(dividend), Counter(monomial)
        if all(Counter(each) >= common for each in terms):
            rest = _summed((tuple((Counter(each) - common).elements()), n) for each, n in terms.items())
            return quotient(rest, factor)
    low, high = bounds(dividend)
    most = max(-low, high)
    return _applied("quotient", (dividend, divisor), 0 if min(low, bounds(divisor)[0]) >= 0 else -most, most)


def ceiling(dividend: Dim, divisor: int) -> Dim:
    """The quotient by a positive number, rounded up."""
    return quotient(dividend + (divisor - 1), divisor)


def towards_zero(dividend: Dim, divisor: Dim) -> Dim:
    """The quotient as C rounds it."""
    dividend_sign, divisor_sign = (1 - 2 * is_less(dim, 0) for dim in (dividend, divisor))
    return quotient(dividend * dividend_sign, divisor * divisor_sign) * dividend_sign * divisor_sign


def product(dims: Iterable[Dim]) -> Dim:
    result: Dim = 1
    for dim in dims:
        result *= dim
    return result


def is_less(first: Dim, second: Dim) -> Dim:
    """One or zero, as are all truth values here."""
    return clamped(second - first, 0, 1)


def is_equal(first: Dim, second: Dim) -> Dim:
    return 1 - maximum(is_less(first, second), is_less(second, first))


def chosen(truth: Dim, first: Dim, second: Dim) -> Dim:
    return second + truth * (first - second)


def broadcast(first: Dim, second: Dim) -> Dim:
    """Of two sizes that are equal unless one of them is 1."""
    if first == second or second == 1:
        return first
    if first == 1 or isinstance(second, int):
        return second
    if isinstance(first, int):
        return first
    sides = [
        atom.parts if (atom := as_atom(dim)) and atom.kind == "broadcast" else (dim,)
        for dim in (first, second)
    ]
    if {*sides[0]} <= {*sides[1]}:
        return second
    return _applied("broadcast", tuple(dict.fromkeys([*sides[0], *sides[1]])), 0, LARGEST)


_FUNCTIONS: dict[str, Callable[[Dim, Dim], Dim]] = {
    "maximum": maximum,
    "minimum": minimum,
    "quotient": lambda dividend, divisor: quotient(dividend, divisor or 1),
    "broadcast": broadcast,
}


def substituted(dim: Dim, size_of: Callable[[Axis], Dim]) -> Dim:
    done: dict[Atom, Dim] = {}

    def of(atom: Atom) -> Dim:
        if isinstance(atom, Axis):
            return size_of(atom)
        if atom not in done:
            done[atom] = reduce(_FUNCTIONS[atom.kind], map(whole, atom.parts))
        return done[atom]

    def whole(part: Dim) -> Dim:
        return sum([product(map(of, monomial)) * factor for monomial, factor in _terms(part).items()], 0)

    return whole(dim)
