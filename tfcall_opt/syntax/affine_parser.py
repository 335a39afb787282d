"""Reading affine maps and sets into their normal spelling.

Names become d0, s0..., constants are folded and put on the right, and needless parentheses go.
"""

from __future__ import annotations

import operator
from collections.abc import Callable

from tfcall_opt.ir.attributes import AffineAttr
from tfcall_opt.ir.limits import MAX_ATTRIBUTE_DEPTH
from tfcall_opt.syntax.scanner import Scanner


class _Binary:
    def __init__(self, left: Expression, symbol: str, right: Expression) -> None:
        self.left = left
        self.symbol = symbol
        self.right = right


Expression = int | str | _Binary

_EVALUATE: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "*": operator.mul,
    "floordiv": operator.floordiv,
    "ceildiv": lambda a, b: -(-a // b),
    "mod": operator.mod,
}


def affine(scanner: Scanner, kind: str) -> AffineAttr:
    """Read what follows `affine_map<` or `affine_set<`."""
    dimensions = scanner.bracketed("(", scanner.keyword)
    symbols = scanner.bracketed("[", scanner.keyword) if scanner.at("[") else []
    renamed = [
        [f"{letter}{index}" for index in range(len(names))]
        for letter, names in (("d", dimensions), ("s", symbols))
    ]
    reader = _Reader(scanner, dict(zip(dimensions + symbols, renamed[0] + renamed[1], strict=True)))
    separator = "->" if kind == "map" else ":"
    scanner.expect(separator)
    items = scanner.bracketed("(", reader.result if kind == "map" else reader.constraint)
    scanner.expect(">")
    head = f"({', '.join(renamed[0])})" + (f"[{', '.join(renamed[1])}]" if symbols else "")
    return AffineAttr(kind, f"{head} {separator} ({', '.join(items)})")


class _Reader:
    def __init__(self, scanner: Scanner, names: dict[str, str]) -> None:
        self.scanner = scanner
        self.names = names
        self.terms = 0

    def result(self) -> str:
        self.terms = 0
        return _spell(self.sum())

    def constraint(self) -> str:
        self.terms = 0
        left = self.sum()
        relation = next((token for token in (">=", "<=", "==") if self.scanner.accept(token)), None)
        if relation is None:
            raise self.scanner.expected("'>=', '<=' or '=='")
        larger, smaller = (self.sum(), left) if relation == "<=" else (left, self.sum())
        difference = _combine(larger, "+", _combine(smaller, "*", -1))
        return f"{_spell(difference)} {'==' if relation == '==' else '>='} 0"

    def sum(self) -> Expression:
        total = self.product()
        while sign := 1 if self.scanner.accept("+") else -1 if self.scanner.accept("-") else 0:
            total = _combine(total, "+", _combine(self.product(), "*", sign))
        return total

    def product(self) -> Expression:
        scanner, total = self.scanner, self.term()
        while (symbol := "*" if scanner.at("*") else scanner.peek_keyword()) in _EVALUATE:
            scanner.accept(symbol)
            total = _combine(total, symbol, self.term())
        return total

    def term(self) -> Expression:
        scanner, start = self.scanner, self.scanner.pos
        self.terms += 1
        if self.terms > MAX_ATTRIBUTE_DEPTH:
            raise scanner.error(f"an affine expression may nest at most {MAX_ATTRIBUTE_DEPTH} terms")
        if scanner.accept("-"):
            return _combine(self.term(), "*", -1)
        if scanner.accept("("):
            inner = self.sum()
            scanner.expect(")")
            return inner
        if not scanner.peek_keyword():
            if (constant := scanner.integer()) >> 63:
                raise scanner.error("this constant does not fit 64 bits", start)
            return constant
        if (name := scanner.keyword()) not in self.names:
            raise scanner.error(f"'{name}' is not a dimension or symbol of this map", start)
        return self.names[name]


def _has_dimension(expression: Expression) -> bool:
    if isinstance(expression, _Binary):
        return _has_dimension(expression.left) or _has_dimension(expression.right)
    return str(expression).startswith("d")


def _combine(left: Expression, symbol: str, right: Expression) -> Expression:
    commutes = symbol in "+*"
    if isinstance(left, int) and isinstance(right, int):
        return _EVALUATE[symbol](left, right) if commutes or right > 0 else _Binary(left, symbol, right)
    if commutes and (isinstance(left, int) or (_has_dimension(right) and not _has_dimension(left))):
        left, right = right, left
    if (symbol, right) in (("*", 0), ("mod", 1)):
        return 0
    if right == (0 if symbol == "+" else 1):
        return left
    if commutes and isinstance(left, _Binary) and left.symbol == symbol and isinstance(left.right, int):
        if isinstance(right, int):
            return _combine(left.left, symbol, _EVALUATE[symbol](left.right, right))
        return _combine(_combine(left.left, symbol, right), symbol, left.right)
    return _Binary(left, symbol, right)


def _spell(expression: Expression, parenthesize: bool = False) -> str:
    if not isinstance(expression, _Binary):
        return str(expression)
    left, symbol, right = expression.left, expression.symbol, expression.right
    if symbol == "*" and right == -1:
        text = f"-{_spell(left, True)}"
    elif symbol == "+":
        text = f"{_spell(left)} {_spell_addend(right)}"
    else:
        text = f"{_spell(left, True)} {symbol} {_spell(right, True)}"
    return f"({text})" if parenthesize else text


def _spell_addend(addend: Expression) -> str:
    """With its sign: a negative one is subtracted."""
    if isinstance(addend, int) and addend < 0:
        return f"- {-addend}"
    if (
        isinstance(addend, _Binary)
        and addend.symbol == "*"
        and isinstance(addend.right, int)
        and addend.right < 0
    ):
        term, factor = addend.left, -addend.right
        if factor == 1:
            return f"- {_spell(term, isinstance(term, _Binary) and term.symbol == '+')}"
        return f"- {_spell(term, True)} * {factor}"
    return f"+ {_spell(addend)}"
