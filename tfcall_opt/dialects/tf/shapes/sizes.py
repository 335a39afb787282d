"""Sizes that may be unknown, and the arithmetic on them that all rules share."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import zip_longest

from tfcall_opt.ir.core import Value
from tfcall_opt.ir.types import Shape


class ContradictionError(Exception):
    """An op would fail on every operand of these shapes. The message continues "'tf.Name' op ..."."""


class Unknown:
    """An integer that only a run can tell. Arithmetic on it gives what can be said all the same."""

    __slots__ = ()

    def __repr__(self) -> str:
        return "?"

    def __add__(self, other: Size) -> Size:
        return self if other == 0 else UNKNOWN

    def __mul__(self, other: Size) -> Size:
        return self if other == 1 else 0 if other == 0 else UNKNOWN

    def __floordiv__(self, other: Size) -> Size:
        return self if other == 1 else UNKNOWN

    def __mod__(self, other: Size) -> Size:
        return 0 if other == 1 else UNKNOWN

    def __rsub__(self, other: Size) -> Size:
        return UNKNOWN

    __radd__ = __sub__ = __add__
    __rmul__ = __mul__
    __rfloordiv__ = __rmod__ = __rsub__


class AxisSize(Unknown):
    """The size of `value` along `axis`. Two that compare equal are the same number, and none is negative."""

    __slots__ = ("axis", "value")

    def __init__(self, value: Value, axis: int) -> None:
        self.value = value
        self.axis = axis

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AxisSize) and self.value is other.value and self.axis == other.axis

    def __hash__(self) -> int:
        return hash((self.value, self.axis))


# Unlike an `AxisSize`, this may stand for another number each time that it occurs.
UNKNOWN = Unknown()
Size = int | Unknown
Sizes = tuple[Size, ...]


def from_shape(shape: Shape | None) -> Sizes | None:
    return None if shape is None else tuple([UNKNOWN if size is None else size for size in shape])


def spell(shape: Iterable[Size]) -> str:
    return f"[{', '.join(map(str, shape))}]"


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise ContradictionError(complaint)


def known(sizes: Iterable[Size] | None) -> list[int] | None:
    """The sizes, if none is unknown."""
    if sizes is None:
        return None
    listed = [*sizes]
    numbers = [size for size in listed if isinstance(size, int)]
    return numbers if len(numbers) == len(listed) else None


def product(sizes: Iterable[Size]) -> Size:
    result: Size = 1
    for size in sizes:
        result *= size
    return result


def total(sizes: Iterable[Size]) -> Size:
    result: Size = 0
    for size in sizes:
        result += size
    return result


def divided(size: Size, parts: Size) -> Size:
    """A division that must leave nothing over."""
    if isinstance(parts, int) and (parts <= 0 or (isinstance(size, int) and size % parts)):
        raise ContradictionError(f"cannot divide a size of {size} by {parts}")
    return size // parts


def axis_in(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ContradictionError(f"has axis {axis}, which is out of range for rank {rank}")
    return axis % rank


def replaced(shape: Sizes, axis: int, *sizes: Size) -> Sizes:
    """With any number of sizes in place of one."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def equal_size(first: Size, second: Size) -> Size:
    """The best that is known of two sizes that must be equal."""
    if isinstance(first, int):
        if isinstance(second, int) and first != second:
            raise ContradictionError(f"needs two sizes to be equal, but they are {first} and {second}")
        return first
    return second if first is UNKNOWN or isinstance(second, int) else first


def equal_shape(*shapes: Sizes | None) -> Sizes | None:
    """The best that is known of shapes that must be equal."""
    best = None
    for shape in shapes:
        if best is None:
            best = shape
        elif shape is not None and shape != best:
            if not may_be_equal(best, shape):
                raise ContradictionError(f"needs {spell(best)} and {spell(shape)} to be the same shape")
            best = tuple(map(equal_size, best, shape))
    return best


def within(shape: Sizes | None, allowed: Sizes | None) -> Sizes | None:
    """The best that is known of what passed a check against `allowed`. What fails it is never seen."""
    fits = shape is None or allowed is None or may_be_equal(shape, allowed)
    return equal_shape(shape, allowed) if fits else allowed


def may_be_equal(first: Sizes, second: Sizes) -> bool:
    return len(first) == len(second) and all(
        a == b or isinstance(a, Unknown) or isinstance(b, Unknown) for a, b in zip(first, second, strict=True)
    )


def either_size(first: Size, second: Size) -> Size:
    return first if first == second else UNKNOWN


def either_shape(first: Sizes | None, second: Sizes | None) -> Sizes | None:
    """What holds for a value that has one shape or the other."""
    if first is None or second is None or len(first) != len(second):
        return None
    return tuple(map(either_size, first, second))


def broadcast(first: Sizes | None, second: Sizes | None) -> Sizes | None:
    if first is None or second is None:
        return None
    if not second or first == second:
        return first
    sizes: list[Size] = []
    for a, b in zip_longest(reversed(first), reversed(second), fillvalue=1):
        if b == 1 or a == b:
            sizes.append(a)
        elif a == 1:
            sizes.append(b)
        elif isinstance(a, int) and isinstance(b, int):
            raise ContradictionError(f"cannot broadcast {spell(first)} with {spell(second)}")
        else:
            sizes.append(a if isinstance(a, int) else b if isinstance(b, int) else UNKNOWN)
    return tuple(reversed(sizes))
