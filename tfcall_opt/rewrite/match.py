"""A structural matcher. A form is written as the expression that it matches.

    SWISH = Form(lambda tf, x: tf.Mul(x, tf.Sigmoid(x)))
    if found := SWISH.match(value): ... found.x ...

The first parameter is named after a dialect, and each other one stands for a value or an attribute; where it
occurs twice, both are the same. The two operands of a commutative op match in either order.

| `tf["Add AddV2"](x, y)` | any of these ops |
| `tf.Sum(x, ..., keep_dims=True)` | `...` is any further operands; an attribute is equal, or is bound |
| `tf.Split(axis, x)[1]` | that result; otherwise any |
| `a | b`, `y & tf.Sigmoid(x)` | either; both, which gives a name to a part |
| `2`, `[0, 1]`, `near(0.7071)` | a constant of that value; a number must not widen its op's result |
| `constant(c)`, `once(a)`, `where(x, test)` | a constant; a value with one use; one that passes a test |
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from math import isclose
from typing import Any

from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.types import FloatType, IntegerType

Bindings = Mapping[object, Any]


class Term:
    """`matches` gives each way to extend the bindings so that a value fits."""

    def __init__(
        self, matches: Callable[[Any, Bindings], Iterator[Bindings]], roots: Sequence[str] = ()
    ) -> None:
        self.matches = matches
        # The ops that may make the value; none for any.
        self.roots = roots

    def __or__(self, other: Term) -> Term:
        def either(value: Value, bound: Bindings) -> Iterator[Bindings]:
            yield from self.matches(value, bound)
            yield from other.matches(value, bound)

        return Term(
            either, [*dict.fromkeys([*self.roots, *other.roots])] if self.roots and other.roots else ()
        )

    def __and__(self, other: Term) -> Term:
        return Term(
            lambda value, bound: _all([self, other], [value, value], bound), self.roots or other.roots
        )

    def __getitem__(self, index: int) -> Term:
        return where(self, lambda value: value.index == index)


class Match:
    """What each parameter stands for, as an attribute. One in a branch that was not taken is None."""

    def __init__(self, names: Sequence[str], bound: Bindings) -> None:
        self.values: list[Any] = [bound.get(name) for name in names]
        self._bound = dict(zip(names, self.values, strict=True))
        # Those that the form spells out, each before its operands' ops.
        self.ops: list[Operation] = [key for key in bound if isinstance(key, Operation)]

    def __getattr__(self, name: str) -> Any:
        if name not in self._bound:
            raise AttributeError(name)
        return self._bound[name]

    @property
    def is_private(self) -> bool:
        """Whether nothing else uses the ops below the root, so that they go with it."""
        return all(
            user in self.ops for op in self.ops[1:] for result in op.results for user in result.users()
        )


class Form:
    def __init__(self, expression: Callable[..., Term]) -> None:
        code = expression.__code__
        dialect, *self._names = code.co_varnames[: code.co_argcount]
        self._term = expression(_Dialect(dialect), *[Term(partial(_bind, name)) for name in self._names])
        self.roots = self._term.roots

    def match(self, subject: Value | Operation) -> Match | None:
        return next(self.matches(subject), None)

    def matches(self, subject: Value | Operation) -> Iterator[Match]:
        """Each way in which it fits. An op stands for its first result."""
        for bound in self._term.matches(subject.result if isinstance(subject, Operation) else subject, {}):
            yield Match(self._names, bound)


def where(term: Term, test: Callable[[Any], object]) -> Term:
    return Term(lambda value, bound: term.matches(value, bound) if test(value) else iter(()), term.roots)


def once(term: Term) -> Term:
    return where(term, lambda value: len(value.uses) == 1)


def constant(term: Term) -> Term:
    return where(term, lambda value: value.op is not None and value.op.info.is_constant)


def near(number: float, tolerance: float = 1e-6) -> Term:
    """A number that programs spell with more or fewer digits."""
    return _Number(number, tolerance)


ANY = Term(lambda value, bound: iter([bound]))


class _Number(Term):
    def __init__(self, number: float, tolerance: float = 0) -> None:
        super().__init__(where(ANY, partial(is_filled_with, number=number, tolerance=tolerance)).matches)


def is_filled_with(value: Value, number: float, tolerance: float = 0) -> bool:
    """Whether each element of a constant is the number, as its dtype rounds that. -0.0 is not 0.0."""
    dense = _dense(value)
    if dense is None or not dense.is_splat:
        return False
    element = dense.type.element
    if isinstance(element, FloatType):
        bits, format = dense.stored()[0], element.format
        is_near = tolerance > 0 and isclose(format.to_float(bits), number, rel_tol=tolerance)
        return is_near or bits == format.from_float(float(number))
    return isinstance(element, IntegerType) and dense.stored()[0] == number


def _dense(value: Value) -> DenseAttr | None:
    return value.op.get("value", DenseAttr) if value.op is not None and value.op.info.is_constant else None


def _holds(numbers: list[int], value: Value) -> bool:
    dense = _dense(value)
    if dense is None or dense.type.shape != (len(numbers),):
        return False
    return isinstance(dense.type.element, IntegerType) and dense.values() == numbers


def _bind(name: str, value: Any, bound: Bindings) -> Iterator[Bindings]:
    if name not in bound:
        yield {**bound, name: value}
    elif bound[name] == value or _are_equal_constants(bound[name], value):
        yield bound


def _are_equal_constants(first: object, second: object) -> bool:
    if not isinstance(first, Value) or not isinstance(second, Value):
        return False
    return _dense(first) is not None and _dense(first) is _dense(second)


def _all(terms: Sequence[Term], values: Sequence[object], bound: Bindings) -> Iterator[Bindings]:
    if not terms:
        yield bound
        return
    for extended in terms[0].matches(values[0], bound):
        yield from _all(terms[1:], values[1:], extended)


class _Dialect:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getitem__(self, names: str) -> Callable[..., Term]:
        return partial(_op_term, [f"{self._name}.{name}" for name in names.split()])

    __getattr__ = __getitem__


def _op_term(names: Sequence[str], /, *operands: Any, **attributes: Any) -> Term:
    is_open = bool(operands) and operands[-1] is ...
    terms = [*map(_operand_term, operands[: -1 if is_open else None])]
    count = len(terms)
    numbers = [at for at, term in enumerate(terms) if isinstance(term, _Number)]
    terms += [value if isinstance(value, Term) else _equal_to(value) for value in attributes.values()]

    def matches(value: Value, bound: Bindings) -> Iterator[Bindings]:
        op = value.op
        if op is None or op.info.name not in names:
            return
        if len(op.operands) == count or (is_open and len(op.operands) > count):
            stated = [op.attribute(name) for name in attributes]
            is_symmetric = op.info.is_commutative and len(op.operands) == 2
            for values in (op.operands, op.operands[::-1])[: 1 + is_symmetric]:
                if not any(_may_widen(values[at], values) for at in numbers):
                    yield from _all(terms, [*values[:count], *stated], {**bound, op: None})

    return Term(matches, names)


def _may_widen(number: Value, operands: Sequence[Value]) -> bool:
    shape = number.type.shape
    rank = max([len(other.type.shape or ()) for other in operands if other is not number], default=0)
    return shape is None or len(shape) > rank or any(size != 1 for size in shape)


def _operand_term(operand: Term | float | list[int]) -> Term:
    if isinstance(operand, list):
        return where(ANY, partial(_holds, operand))
    return operand if isinstance(operand, Term) else _Number(operand)


def _equal_to(wanted: object) -> Term:
    return where(ANY, lambda value: value == wanted)
